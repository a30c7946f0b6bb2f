"""The launch offsets: for a target that allows it, one constant for each family, from its rows."""

from __future__ import annotations

import csv
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from .measurements import Measurement
from .predict import Prediction, predict, predict_left_out
from .regression import launch_offset
from .targets import Target

_COLUMNS = ("left_out_us", "fitted_us")


def _estimates(predictions: Sequence[Prediction]) -> dict[str, float]:
    offsets = {}
    for family, group in itertools.groupby(predictions, lambda p: p.measured.family):
        members = list(group)
        ratios = [1 + p.error for p in members]
        offsets[family] = launch_offset([p.measured for p in members], ratios)
    return offsets


def offsets_as_csv(left_out: Sequence[Prediction], fitted: Sequence[Prediction]) -> str:
    """The offsets that suit these predictions, which have none yet."""
    out, within = _estimates(left_out), _estimates(fitted)
    lines = [("family", *_COLUMNS), *((name, out[name], within[name]) for name in out)]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


def _shifted(p: Prediction, offset_us: float) -> Prediction:
    value = p.value + (offset_us - p.offset_us) * p.units_per_us
    return replace(p, value=value, offset_us=offset_us)


def without_offsets(predictions: Sequence[Prediction]) -> list[Prediction]:
    return [_shifted(p, 0) for p in predictions]


def predict_both(
    target: Target, rows: Sequence[Measurement], overrides: Mapping[str, float] | None = None
) -> tuple[list[Prediction], list[Prediction]]:
    """The page's figures, left out and fitted, with the stored offsets if the target has any."""
    both = predict_left_out(target, rows, overrides), predict(rows, overrides)
    if not target.offsets:
        return both
    with target.offsets_file.open(encoding="utf-8", newline="") as file:
        offsets = {cells["family"]: cells for cells in csv.DictReader(file)}
    left_out, fitted = (
        [_shifted(p, float(offsets[p.measured.family][column])) for p in predictions]
        for column, predictions in zip(_COLUMNS, both, strict=True)
    )
    return left_out, fitted
