"""The result of a search: ranks, a table and CSV."""

from __future__ import annotations

import collections
import csv
import inspect
import io
import numbers
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import TlaError, entry_point
from ..files import write_whole
from .plot import plot
from .space import Configuration
from .trial import Outcome, Status

_ROWS_IN_TEXT = 20
_LINES_OF_REASON = 2
_CSV_COLUMNS = ("rank", "status", "time_us", "cycles", "bound", "bound_at", "warnings", "reason")


def _shown(value: object) -> str:
    """A type or a function goes by its name."""
    return value.__name__ if inspect.isclass(value) or inspect.isfunction(value) else str(value)


@dataclass(frozen=True, kw_only=True)
class Trial(Outcome):
    """A configuration and its outcome. Ties share a `rank`, and failures have none."""

    configuration: Configuration
    rank: int | None = None

    @property
    def label(self) -> str:
        return " ".join(f"{name}={_shown(value)}" for name, value in self.configuration.items())


def _ranked(pairs: list[tuple[Configuration, Outcome]], tie: float) -> list[Trial]:
    """A tie is measured from its fastest member, so it cannot creep along a slope."""
    trials: list[Trial] = []
    rank, leader = 0, 0.0
    for configuration, outcome in sorted(pairs, key=lambda pair: pair[1].time_us or 0):
        time_us = outcome.time_us or 0
        if not trials or time_us > leader * (1 + tie):
            rank, leader = len(trials) + 1, time_us
        trials.append(Trial(**vars(outcome), configuration=configuration, rank=rank))
    return trials


def _cell(value: object) -> object:
    """A spreadsheet would run text that looks like a formula."""
    if value is None or isinstance(value, numbers.Real):
        return value
    text = _shown(value).replace("\0", "\\x00")
    return "'" + text if text.startswith(tuple("=+-@\t\r")) else text


def _save(path: str | os.PathLike[str], text: str) -> None:
    try:
        write_whole(Path(path), text.encode(errors="backslashreplace"))
    except OSError as error:
        raise TlaError(f"{os.fspath(path)}: cannot write: {error.strerror}") from error


class Tuning:
    """`ranked` has the configurations that work, fastest first, and `failed` the others."""

    def __init__(
        self, configurations: Sequence[Configuration], outcomes: Sequence[Outcome], tie: float
    ) -> None:
        pairs = list(zip(configurations, outcomes, strict=True))
        self.tie = tie
        self.ranked = _ranked([pair for pair in pairs if pair[1].status == "ok"], tie)
        self.failed = [Trial(**vars(o), configuration=c) for c, o in pairs if o.status != "ok"]

    @property
    def best(self) -> Trial:
        """The fastest configuration."""
        if not self.ranked:
            raise TlaError(f"no configuration works; the first fails so: {self.failed[0].reason}")
        return self.ranked[0]

    @entry_point
    def save_csv(self, path: str | os.PathLike[str]) -> None:
        """Writes a row for each configuration."""
        trials = self.ranked + self.failed
        names = list(dict.fromkeys(name for trial in trials for name in trial.configuration))
        headings = [f"configuration.{name}" if name in _CSV_COLUMNS else name for name in names]
        rows: list[list[object]] = [[*headings, *_CSV_COLUMNS]]
        for trial in trials:
            figures = (getattr(trial, column) for column in _CSV_COLUMNS)
            rows.append([*map(trial.configuration.get, names), *figures])
        text = io.StringIO()
        csv.writer(text).writerows(map(_cell, row) for row in rows)
        _save(path, text.getvalue())

    @entry_point
    def save_plot(self, path: str | os.PathLike[str]) -> None:
        """Draws the times in order, as SVG."""
        _save(path, self._repr_svg_())

    def _repr_svg_(self) -> str:
        return plot([(t.time_us or 0, t.bound, t.label) for t in self.ranked], self.tie)

    def _table(self) -> list[str]:
        sharing = collections.Counter(trial.rank for trial in self.ranked)
        lines = [f"{'rank':>5} {'time_us':>10}  {'bound by':<32}  configuration"]
        for trial in self.ranked[:_ROWS_IN_TEXT]:
            rank = f"{'=' if sharing[trial.rank] > 1 else ''}{trial.rank}"
            bound = " at ".join(filter(None, (trial.bound, trial.bound_at)))
            warned = f" ({trial.warnings} warnings)" if trial.warnings else ""
            lines.append(f"{rank:>5} {trial.time_us:>10.2f}  {bound:<32}  {trial.label}{warned}")
        if len(self.ranked) > _ROWS_IN_TEXT:
            lines.append(f"and {len(self.ranked) - _ROWS_IN_TEXT} more")
        if len(sharing) < len(self.ranked):
            lines.append(f"= marks a tie: within {100 * self.tie:g}% of the first with that rank")
        return lines

    def _failures(self) -> list[str]:
        """Reasons that differ only in their figures are listed once."""
        alike: dict[tuple[Status, str], list[Trial]] = collections.defaultdict(list)
        for trial in self.failed:
            gist = "\n".join(trial.reason.splitlines()[:_LINES_OF_REASON])
            alike[trial.status, re.sub(r"(?<![:\d])\d[\d.,e+-]*", "", gist)].append(trial)
        groups, lines = list(alike.values()), []
        for first, *others in groups[:_ROWS_IN_TEXT]:
            more = f" and {len(others)} more" if others else ""
            lines.append(f"{first.status}: {first.label}{more}")
            lines += [f"    {line}" for line in first.reason.splitlines()[:_LINES_OF_REASON]]
        if rest := groups[_ROWS_IN_TEXT:]:
            lines.append(f"and {sum(map(len, rest))} more failures")
        return lines

    def __str__(self) -> str:
        return "\n".join((self._table() if self.ranked else []) + self._failures())

    __repr__ = __str__
