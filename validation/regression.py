"""Fits the unknowns to a stand-in for the simulator, made from each row's slopes at one point."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .measurements import Measurement
from .targets import TARGETS, Unknown

_Floats = NDArray[np.float64]

# How far a row may be off for reasons that no unknown explains: most rows, and the large ones.
_NOISE, _NOISE_IF_BOUND = 0.05, 0.025
# Beyond so many times its noise a row pulls ever less, lest a missing mechanism bend the unknowns.
_OUTLIER = 3.0
# A guess is taken to be right within this factor.
_SPREAD = math.log(2.5)
# The most that the vendor gives for a launch.
_WIDEST_OFFSET_US = 21
_ITERATIONS, _LONGEST_STEP = 300, 0.2


@dataclass(frozen=True)
class Slopes:
    """A row at one point: predicted over measured, and how that grows with each unknown.

    A slope is the share of the time that is proportional to the unknown, or to a rate's inverse.
    """

    row: Measurement
    ratio: float
    by_key: Mapping[str, float]


def _overheads(rows: Sequence[Measurement]) -> _Floats:
    """By row and family: the share of the row's figure that the family's typical overhead is."""
    families = sorted({row.family for row in rows})
    shares = np.zeros((len(rows), len(families)))
    for i, row in enumerate(rows):
        if (row.metric, row.unit) == ("task_duration", "us"):
            shares[i, families.index(row.family)] = TARGETS[row.arch].overhead_us / row.value
    return shares


def _noise(rows: Sequence[Measurement]) -> _Floats:
    return np.array([_NOISE_IF_BOUND if row.bound else _NOISE for row in rows])


def launch_offset(rows: Sequence[Measurement], ratios: Sequence[float]) -> float:
    """One family's overhead in us, by the loss of `solve`, given predicted over measured."""
    offsets = np.linspace(-_WIDEST_OFFSET_US, _WIDEST_OFFSET_US, 421)
    typical = offsets / TARGETS[rows[0].arch].overhead_us
    moved = np.maximum(np.array(ratios) + np.outer(typical, _overheads(rows)[:, 0]), 0.05)
    residuals = np.log(moved) / _noise(rows) / _OUTLIER
    loss = _OUTLIER**2 * np.log1p(residuals**2).sum(axis=1) + typical**2
    return round(float(offsets[loss.argmin()]), 1)


def solve(
    unknowns: Sequence[Unknown], point: Mapping[str, float], rows: Sequence[Slopes]
) -> dict[str, float]:
    """Minimises a Cauchy loss on the rows' logarithms, with a log-normal prior on each unknown.

    Each family also gets a constant overhead, which is then thrown away. Without it, the way in
    which one page timed its short kernels would count as evidence once for each of its rows.
    """
    count, overheads = len(unknowns), _overheads([each.row for each in rows])
    families = overheads.shape[1]
    here = np.log([point[each.key] for each in unknowns])
    power = np.array([-1.0 if each.is_rate else 1.0 for each in unknowns])
    slopes = np.array([[row.by_key[each.key] for each in unknowns] for row in rows])
    ratios = np.array([each.ratio for each in rows])
    noise = _noise([each.row for each in rows])
    # The variables are the unknowns' logarithms, then the overheads in units of the typical one.
    guess = np.r_[np.log([each.guess for each in unknowns]), np.zeros(families)]
    least = np.r_[np.log([each.least for each in unknowns]), np.full(families, -np.inf)]
    stiffness = np.r_[np.full(count, _SPREAD**-2), np.ones(families)]

    def step_from(x: _Floats) -> _Floats:
        growth = np.exp(power * (x[:count] - here))
        ratio = np.maximum(ratios * (1 + slopes @ (growth - 1)) + overheads @ x[count:], 0.05)
        residual = np.log(ratio) / noise
        jacobian = np.c_[ratios[:, None] * slopes * power * growth, overheads]
        jacobian /= (ratio * noise)[:, None]
        weighted = jacobian.T / (1 + (residual / _OUTLIER) ** 2)
        curvature = weighted @ jacobian + np.diag(stiffness)
        gradient = weighted @ residual + stiffness * (x - guess)
        free = (x > least) | (gradient < 0)
        step = np.zeros_like(x)
        step[free] = -np.linalg.solve(curvature[np.ix_(free, free)], gradient[free])
        return step

    x = guess
    for _ in range(_ITERATIONS):
        step = step_from(x)
        x = np.maximum(x + step / max(2, np.abs(step).max() / _LONGEST_STEP), least)
    return {each.key: each.rounded(math.exp(x[i])) for i, each in enumerate(unknowns)}
