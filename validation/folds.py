"""The fitted values: those from all rows, and for each family those from the other families."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Mapping
from dataclasses import dataclass

from .targets import Target

# The row of a folds file for which no family was left out.
_NONE = "(none)"
_SOURCE = "python -m validation.fit"


@dataclass(frozen=True)
class Folds:
    whole: Mapping[str, float]
    without: Mapping[str, Mapping[str, float]]

    @staticmethod
    def load(target: Target) -> Folds:
        with target.folds_file.open(encoding="utf-8", newline="") as file:
            rows = {cells.pop("left_out"): cells for cells in csv.DictReader(file)}
        if list(rows[_NONE]) != [each.key for each in target.unknowns]:
            raise ValueError(f"{target.folds_file} holds other unknowns; run {_SOURCE}")
        values = {
            name: {each.key: each.rounded(float(cells[each.key])) for each in target.unknowns}
            for name, cells in rows.items()
        }
        return Folds(values.pop(_NONE), values)

    def leaving_out(self, family: str) -> Mapping[str, float]:
        if family not in self.without:
            raise ValueError(f"the family {family} is newer than the fit; run {_SOURCE}")
        return self.without[family]

    def as_csv(self) -> str:
        text = io.StringIO()
        writer = csv.DictWriter(text, ["left_out", *self.whole], lineterminator="\n")
        writer.writeheader()
        for name, values in {_NONE: self.whole, **self.without}.items():
            writer.writerow({"left_out": name, **values})
        return text.getvalue()


def with_fitted(chip_text: str, values: Mapping[str, float]) -> str:
    """A chip file with these numbers in place, labelled as fitted. Each has a line of its own."""
    lines, table, missing = [], "", set(values)
    for line in chip_text.splitlines(keepends=True):
        if heading := re.match(r"\[([\w.]+)\]", line):
            table = heading[1] + "."
        elif (entry := re.match(r"([\w.]+) = ", line)) and (key := table + entry[1]) in values:
            missing.discard(key)
            lines.append(f'{entry[0]}{{ value = {values[key]}, fitted = "{_SOURCE}" }}\n')
            continue
        lines.append(line)
    if missing:
        raise ValueError(f"the chip file has no line for {', '.join(sorted(missing))}")
    return "".join(lines)
