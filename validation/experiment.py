"""The workload, chip and L2 state that stand for a measurement."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .workload import Workload

# The original calls a vendor library, whose inner schedule is not stated.
LIBRARY = "library"


class Run(NamedTuple):
    workload: Workload
    weight: float


@dataclass(frozen=True)
class Experiment:
    """The prediction is the weighted sum of the runs' figures."""

    runs: tuple[Run, ...]
    chip: str = "Ascend950PR_9589"
    l2: Literal["cold", "warm"] = "cold"
    labels: tuple[str, ...] = ()


def whole(workload: Workload, *labels: str) -> Experiment:
    return Experiment((Run(workload, 1),), labels=labels)


def extrapolated(
    of_size: Callable[[int], Workload], small: int, large: int, full: float, *labels: str
) -> Experiment:
    """Follows the line through two sizes out to the full one."""
    reach = (full - small) / (large - small)
    runs = Run(of_size(small), 1 - reach), Run(of_size(large), reach)
    return Experiment(runs, labels=("extrapolated", *labels))
