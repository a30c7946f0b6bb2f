"""The outcomes so far, in SQLite, so that a kill at any moment loses none that was reported."""

from __future__ import annotations

import collections
import dataclasses
import json
import math
import re
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import get_args, get_type_hints

from ..errors import TlaError
from .space import Configuration
from .trial import Outcome, Status

_VERSION = 1
_FIELD_TYPES = get_type_hints(Outcome) | {"status": str}


def _key(configuration: Configuration) -> str:
    """Without the addresses of functions and objects, which the next process will not share."""
    return re.sub(r" at 0x[0-9a-f]+>", ">", repr(sorted(configuration.items())))


def _outcome(text: str) -> Outcome:
    try:
        outcome = Outcome(**json.loads(text))
    except (ValueError, TypeError, RecursionError) as error:
        raise sqlite3.DatabaseError("an outcome is damaged") from error
    if not (
        all(isinstance(value, _FIELD_TYPES[name]) for name, value in vars(outcome).items())
        and outcome.status in get_args(Status)
        and (outcome.status != "ok" or 0 < (outcome.time_us or 0) < math.inf)
    ):
        raise sqlite3.DatabaseError("an outcome is damaged")
    return outcome


class Journal:
    """Outcomes by the index of their configuration. Without a folder it ends with the search."""

    def __init__(
        self, folder: Path | None, configurations: Sequence[Configuration], conditions: str
    ) -> None:
        self.path = ":memory:" if folder is None else str(folder / "journal.sqlite")
        self._conditions = conditions
        keys = [] if folder is None else list(map(_key, configurations))
        uses = collections.Counter(keys)
        # Values that print alike, such as two lambdas, could get each other's outcomes.
        self._keys = {index: key for index, key in enumerate(keys) if uses[key] == 1}
        self._database = sqlite3.connect(self.path, isolation_level=None)
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        (version,) = self._database.execute("PRAGMA user_version").fetchone()
        if version > _VERSION:
            raise TlaError(f"tlasim.tune: {self.path} is from a later release of tlasim")
        self._database.execute(f"PRAGMA user_version = {_VERSION}")
        self._database.execute(
            "CREATE TABLE IF NOT EXISTS outcomes "
            "(key TEXT, conditions TEXT, json TEXT, PRIMARY KEY (key, conditions))"
        )

    def stored(self) -> dict[int, Outcome]:
        query = "SELECT key, json FROM outcomes WHERE conditions = ?"
        rows = dict(self._database.execute(query, [self._conditions]))
        return {index: _outcome(rows[key]) for index, key in self._keys.items() if key in rows}

    def add(self, index: int, outcome: Outcome) -> None:
        if index in self._keys:
            row = self._keys[index], self._conditions, json.dumps(dataclasses.asdict(outcome))
            self._database.execute("INSERT OR REPLACE INTO outcomes VALUES (?, ?, ?)", row)

    def clear(self) -> None:
        self._database.execute("DELETE FROM outcomes WHERE conditions = ?", [self._conditions])

    def close(self) -> None:
        self._database.close()
