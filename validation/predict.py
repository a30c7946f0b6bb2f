"""Simulates the experiments. Each kernel is compiled once, however often it is timed."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import tlasim
from tlasim.host.result import TlaExecutionResult

from .experiments import EXPERIMENTS
from .folds import Folds
from .measurements import Measurement
from .targets import Target, overrides_of
from .workload import Workload


@dataclass(frozen=True)
class Prediction:
    """A simulated figure, in the unit of the measured one. It includes `offset_us`."""

    measured: Measurement
    value: float
    labels: tuple[str, ...] = ()
    units_per_us: float = 1
    offset_us: float = 0

    @property
    def error(self) -> float:
        """As a share of the measured figure; positive if we predict too long a time."""
        return self.value / self.measured.value - 1


def predict(
    rows: Iterable[Measurement], overrides: Mapping[str, float] | None = None
) -> list[Prediction]:
    """Times the rows without values or checks, with chip numbers such as `{"l2.mib": 64}`."""

    @functools.cache
    def launch(workload: Workload, arch: str, chip: str, l2: str) -> TlaExecutionResult:
        values = dict(overrides or {})
        with tlasim.options(chip=chip, l2=l2, set=values, timing_only=True, check=False):
            return workload.launch(arch=arch)

    predictions = []
    for row in rows:
        experiment = EXPERIMENTS[row.id]
        cycles = 0.0
        for workload, weight in experiment.runs:
            result = launch(workload, row.arch, experiment.chip, experiment.l2)
            cycles += weight * _cycles(row, result)
        clock = result.cycles / result.time_us
        value, units_per_us = (cycles, clock) if row.unit == "cycles" else (cycles / clock, 1)
        predictions.append(Prediction(row, value, experiment.labels, units_per_us))
    return predictions


def predict_left_out(
    target: Target, rows: Sequence[Measurement], overrides: Mapping[str, float] | None = None
) -> list[Prediction]:
    """Times each family with the values that were fitted to the other families."""
    folds, predictions = Folds.load(target), []
    for family, members in itertools.groupby(rows, lambda row: row.family):
        values = overrides_of(target.unknowns, folds.leaving_out(family))
        predictions += predict(members, {**values, **(overrides or {})})
    return predictions


def _cycles(row: Measurement, result: TlaExecutionResult) -> float:
    if row.metric == "vector_pipe_busy":
        (vector,) = (pipe for pipe in result._pipes if pipe["pipe"] == "V")
        return float(vector["busy_cycles"] / vector["cores"])
    return float(result.cycles)
