"""The published figures, which are their authors', and the ones that we leave out."""

from __future__ import annotations

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .targets import DEFAULT_ARCH

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Measurement:
    """A row of measurements.csv, whose columns README.md explains."""

    id: str
    arch: str
    family: str
    series: str
    kind: str
    grade: str
    bound: str
    metric: str
    value: float
    unit: str
    description: str
    source: str
    authors: str


@dataclass(frozen=True)
class LeftOut:
    id: str
    arch: str
    description: str
    reason: str
    source: str


def _read(name: str, arch: str) -> list[dict[str, str]]:
    with (_FOLDER / name).open(encoding="utf-8", newline="") as file:
        return [cells for cells in csv.DictReader(file) if cells["arch"] == arch]


def measurements(names: Iterable[str] = (), arch: str = DEFAULT_ARCH) -> list[Measurement]:
    """The rows with these ids or in these families, or else all. Raises ValueError for others."""
    rows = [
        Measurement(value=float(cells.pop("value")), **cells)
        for cells in _read("measurements.csv", arch)
    ]
    wanted = set(names)
    for name in sorted(wanted - {row.id for row in rows} - {row.family for row in rows}):
        for row in left_out(arch):
            if row.id == name:
                raise ValueError(f"{name} is left out. {row.reason}")
        families = ", ".join(sorted({row.family for row in rows}))
        raise ValueError(f"no row or family is called {name!r}; the families are {families}")
    chosen = [row for row in rows if not wanted or wanted & {row.id, row.family}]
    return sorted(chosen, key=lambda row: (row.family, row.id))


def left_out(arch: str = DEFAULT_ARCH) -> list[LeftOut]:
    return [LeftOut(**cells) for cells in _read("left_out.csv", arch)]
