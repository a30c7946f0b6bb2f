"""The outcomes so far, in SQLite, so that a kill at any moment loses none that was reported."""

from __future__ import annotations

import dataclasses
import json
import sqlite3
from pathlib import Path

from ..errors import TlaError
from .trial import Configuration, Outcome

_VERSION = 1


def _key(configuration: Configuration) -> str:
    return repr(sorted(configuration.items()))


class Journal:
    """Without a folder it lasts only as long as the search."""

    def __init__(self, folder: Path | None) -> None:
        self.path = ":memory:" if folder is None else str(folder / "journal.sqlite")
        self._database = sqlite3.connect(self.path, isolation_level=None)
        (version,) = self._database.execute("PRAGMA user_version").fetchone()
        if version > _VERSION:
            self.close()
            raise TlaError(f"tlasim.tune: {self.path} is from a later release of tlasim")
        self._database.execute(f"PRAGMA user_version = {_VERSION}")
        self._database.execute("CREATE TABLE IF NOT EXISTS outcomes (key TEXT PRIMARY KEY, json)")

    def find(self, configuration: Configuration) -> Outcome | None:
        query = "SELECT json FROM outcomes WHERE key = ?"
        row = self._database.execute(query, [_key(configuration)]).fetchone()
        return None if row is None else Outcome(**json.loads(row[0]))

    def add(self, configuration: Configuration, outcome: Outcome) -> None:
        row = _key(configuration), json.dumps(dataclasses.asdict(outcome))
        self._database.execute("INSERT OR REPLACE INTO outcomes VALUES (?, ?)", row)

    def clear(self) -> None:
        self._database.execute("DELETE FROM outcomes")

    def close(self) -> None:
        self._database.close()
