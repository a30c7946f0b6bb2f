"""The experiment of each measurement, by its id."""

from . import experiments_910b, experiments_950

EXPERIMENTS = {**experiments_950.EXPERIMENTS, **experiments_910b.EXPERIMENTS}
