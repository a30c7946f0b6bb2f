"""Simulates published experiments, and compares the times with silicon's."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

from tlasim.errors import TlaOptionError
from tlasim.files import write_whole

from . import table
from .measurements import measurements
from .offsets import predict_both
from .plot import plot
from .targets import DEFAULT_ARCH, TARGETS


def _override(text: str) -> tuple[str, float]:
    key, _, value = text.partition("=")
    try:
        return key, int(value) if value.isdecimal() else float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected KEY=NUMBER, not {text!r}") from None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m validation", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a row or a family; default: all")
    parser.add_argument("--arch", choices=TARGETS, default=DEFAULT_ARCH)
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        type=_override,
        metavar="KEY=NUMBER",
        help="override a number of the chip",
    )
    parser.add_argument(
        "-o", "--out", type=Path, metavar="DIR", help="write the page and its plot there"
    )
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    parser = _parser()
    arguments = parser.parse_args(argv)
    target, overrides = TARGETS[arguments.arch], dict(arguments.set)
    try:
        rows = measurements(arguments.names, target.arch)
        if arguments.out:
            arguments.out.mkdir(parents=True, exist_ok=True)
        left_out, fitted = predict_both(target, rows, overrides)
        if arguments.out:
            write_whole(
                arguments.out / f"{target.page}.md", table.page(target, left_out, fitted).encode()
            )
            write_whole(arguments.out / f"{target.page}.svg", plot(left_out).encode())
    except (ValueError, OSError, TlaOptionError) as error:
        parser.error(str(error))
    print(table.row_table(left_out, fitted), table.summary_table(left_out, fitted), sep="\n\n")


if __name__ == "__main__":
    main()
