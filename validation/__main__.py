"""Simulates published experiments on the Ascend 950, and compares the times with silicon's."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

from tlasim.errors import TlaOptionError

from . import table
from .measurements import left_out, measurements
from .plot import plot
from .predict import Prediction, predict

_PAGE, _PLOT = "validation.md", "validation.svg"


def _override(text: str) -> tuple[str, float]:
    key, _, value = text.partition("=")
    try:
        return key, int(value) if value.isdecimal() else float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected KEY=NUMBER, not {text!r}") from None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m validation", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a row or a family; default: all")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        type=_override,
        metavar="KEY=NUMBER",
        help="override a number of the chip",
    )
    parser.add_argument(
        "-o", "--out", type=Path, metavar="DIR", help=f"write {_PAGE} and {_PLOT} there"
    )
    return parser


def write_report(folder: Path, predictions: Sequence[Prediction]) -> None:
    files = {_PAGE: table.page(predictions, left_out(), _PLOT), _PLOT: plot(predictions)}
    for name, text in files.items():
        draft = folder / f".{name}.draft"
        draft.write_text(text, encoding="utf-8")
        draft.replace(folder / name)


def main(argv: Sequence[str] | None = None) -> None:
    parser = _parser()
    arguments = parser.parse_args(argv)
    try:
        rows = measurements(arguments.names)
        if arguments.out:
            arguments.out.mkdir(parents=True, exist_ok=True)
        predictions = predict(rows, dict(arguments.set))
        if arguments.out:
            write_report(arguments.out, predictions)
    except (ValueError, OSError, TlaOptionError) as error:
        parser.error(str(error))
    print(table.row_table(predictions), table.summary_table(predictions), sep="\n\n")


if __name__ == "__main__":
    main()
