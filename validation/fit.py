"""Fits the unknown numbers of a chip file: once to all rows, and once without each family."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Mapping, Sequence

from tlasim.files import write_whole

from .folds import Folds, with_fitted
from .measurements import Measurement, measurements
from .offsets import offsets_as_csv
from .predict import Prediction, predict, predict_left_out
from .regression import Slopes, solve
from .summary import summarise
from .targets import DEFAULT_ARCH, TARGETS, Unknown, overrides_of

Predictor = Callable[[Sequence[Measurement], Mapping[str, float]], Sequence[Prediction]]

_ROUNDS = 4
_NUDGE = 1.25


def _slopes(
    unknowns: Sequence[Unknown],
    point: Mapping[str, float],
    rows: Sequence[Measurement],
    predictor: Predictor,
) -> list[Slopes]:
    base = predictor(rows, overrides_of(unknowns, point))
    print(f"median error {summarise(base).median:.1%} with {point}", flush=True)
    by_row: list[dict[str, float]] = [{} for _ in base]
    for each in unknowns:
        value = point[each.key]
        nudged = each.rounded(value * _NUDGE)
        nudged = nudged + 1 if nudged == value else nudged
        growth = value / nudged if each.is_rate else nudged / value
        moved = predictor(rows, overrides_of(unknowns, {**point, each.key: nudged}))
        for slopes, before, after in zip(by_row, base, moved, strict=True):
            slopes[each.key] = (after.value / before.value - 1) / (growth - 1)
    return [Slopes(p.measured, 1 + p.error, slopes) for p, slopes in zip(base, by_row, strict=True)]


def fit(
    unknowns: Sequence[Unknown], rows: Sequence[Measurement], predictor: Predictor = predict
) -> Folds:
    """Starts from the guesses, whatever the chip file holds. The last slopes serve every fold."""
    point = {each.key: each.guess for each in unknowns}
    families = sorted({row.family for row in rows})
    rows = [row for row in rows if row.id not in TARGETS[row.arch].slow_rows]
    # Large kernels at the cube's limit are slow to simulate and say little, so they join last.
    telling = [row for row in rows if row.bound != "cube"]
    for _ in range(_ROUNDS - 1):
        point = solve(unknowns, point, _slopes(unknowns, point, telling, predictor))
    slopes = _slopes(unknowns, point, rows, predictor)
    without = {
        family: solve(unknowns, point, [each for each in slopes if each.row.family != family])
        for family in families
    }
    return Folds(solve(unknowns, point, slopes), without)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m validation.fit", description=__doc__)
    parser.add_argument("--arch", choices=TARGETS, default=DEFAULT_ARCH)
    target = TARGETS[parser.parse_args(argv).arch]
    rows = measurements(arch=target.arch)
    folds = fit(target.unknowns, rows)
    fitted = overrides_of(target.unknowns, folds.whole)
    chip_text = target.chip_file.read_text(encoding="utf-8")
    write_whole(target.chip_file, with_fitted(chip_text, fitted).encode())
    write_whole(target.folds_file, folds.as_csv().encode())
    if target.offsets:
        offsets = offsets_as_csv(predict_left_out(target, rows), predict(rows, fitted))
        write_whole(target.offsets_file, offsets.encode())
    print(f"Wrote {target.chip_file} and {target.folds_file}.")
    print(f"Now build, and run: python -m validation --arch {target.arch} --out docs")


if __name__ == "__main__":
    main()
