"""The figures by which a set of predictions is judged."""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from .predict import Prediction
from .targets import TARGETS, Target

CLOSE_IF_BOUND = 0.05
# Steps whose times differ by less are not expected in silicon's order.
DISTINCT = 0.10


@dataclass(frozen=True)
class Summary:
    """Errors are magnitudes. `bound` rows are large, and bound by the cube or by HBM."""

    rows: int
    median: float
    worst: float
    close: int
    bound_rows: int
    bound_close: int
    pairs: int
    misordered: tuple[tuple[str, str], ...]


def target_of(predictions: Sequence[Prediction]) -> Target:
    return TARGETS[predictions[0].measured.arch]


def distinct_pairs(predictions: Sequence[Prediction]) -> list[tuple[Prediction, Prediction]]:
    """The steps of one series that differ on silicon, each as the faster and the slower."""
    by_time = sorted((p for p in predictions if p.measured.series), key=lambda p: p.measured.value)
    return [
        (fast, slow)
        for fast, slow in itertools.combinations(by_time, 2)
        if fast.measured.family == slow.measured.family
        and fast.measured.series == slow.measured.series
        and slow.measured.value > fast.measured.value * (1 + DISTINCT)
    ]


def summarise(predictions: Sequence[Prediction]) -> Summary:
    """A pair that we predict to tie counts as misordered."""
    errors = [abs(p.error) for p in predictions]
    bound = [abs(p.error) for p in predictions if p.measured.bound]
    pairs = distinct_pairs(predictions)
    return Summary(
        rows=len(errors),
        median=statistics.median(errors),
        worst=max(errors),
        close=sum(error <= target_of(predictions).close for error in errors),
        bound_rows=len(bound),
        bound_close=sum(error <= CLOSE_IF_BOUND for error in bound),
        pairs=len(pairs),
        misordered=tuple((a.measured.id, b.measured.id) for a, b in pairs if a.value >= b.value),
    )
