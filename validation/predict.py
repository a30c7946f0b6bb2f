"""Simulates the experiments. Each kernel is compiled once, however often it is timed."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import tlasim
from tlasim.host.result import TlaExecutionResult

from .experiments import EXPERIMENTS
from .measurements import Measurement
from .workload import Workload


@dataclass(frozen=True)
class Prediction:
    """A simulated figure, in the unit of the measured one."""

    measured: Measurement
    value: float
    labels: tuple[str, ...] = ()

    @property
    def error(self) -> float:
        """As a share of the measured figure; positive if we predict too long a time."""
        return self.value / self.measured.value - 1


def predict(
    rows: Iterable[Measurement], overrides: Mapping[str, float] | None = None
) -> list[Prediction]:
    """Times the rows without values or checks, with chip numbers such as `{"l2.mib": 64}`."""

    @functools.cache
    def launch(workload: Workload, chip: str, l2: str) -> TlaExecutionResult:
        values = dict(overrides or {})
        with tlasim.options(chip=chip, l2=l2, set=values, timing_only=True, check=False):
            return workload.launch()

    predictions = []
    for row in rows:
        experiment = EXPERIMENTS[row.id]
        value = sum(
            weight * _figure(row, launch(workload, experiment.chip, experiment.l2))
            for workload, weight in experiment.runs
        )
        predictions.append(Prediction(row, value, experiment.labels))
    return predictions


def _figure(row: Measurement, result: TlaExecutionResult) -> float:
    cycles: float = result.cycles
    if row.metric == "vector_pipe_busy":
        (vector,) = (pipe for pipe in result._pipes if pipe["pipe"] == "V")
        cycles = vector["busy_cycles"] / vector["cores"]
    return cycles if row.unit == "cycles" else cycles * result.time_us / result.cycles
