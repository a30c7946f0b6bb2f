"""The course of a search: its configurations, what can be resumed, and the progress shown."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import os
import sqlite3
import sys
import time
from collections.abc import Callable, Generator, Iterable, Mapping
from pathlib import Path
from typing import Any

from .. import settings
from ..errors import TlaError, TlaOptionError
from .cluster import run_on_cluster
from .journal import Journal
from .local import run_locally
from .report import Tuning
from .trial import Configuration, Job, Outcome

MAX_CONFIGURATIONS = 1_000_000
_SECONDS_BETWEEN_LOG_LINES = 10

Engine = Callable[[Mapping[int, Configuration]], Generator[tuple[int, Outcome], None, None]]


def _at_most_the_limit(name: str, values: object) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise TlaOptionError(f"tlasim.tune: {name} must be a list of choices, not {values!r}")
    taken = list(itertools.islice(values, MAX_CONFIGURATIONS + 1))
    if not 0 < len(taken) <= MAX_CONFIGURATIONS:
        raise TlaOptionError(f"tlasim.tune: {name} must have 1 to {MAX_CONFIGURATIONS} choices")
    return taken


def _configurations(space: object) -> list[Configuration]:
    if isinstance(space, Mapping):
        names = list(space)
        choices = [_at_most_the_limit(f"`{name}`", space[name]) for name in names]
        space = (dict(zip(names, chosen, strict=True)) for chosen in itertools.product(*choices))
    listed = _at_most_the_limit("`space`", space)
    for entry in listed:
        if not isinstance(entry, Mapping) or not all(isinstance(name, str) for name in entry):
            raise TlaOptionError(f"tlasim.tune: a configuration is a dict of names, not {entry!r}")
    return [dict(entry) for entry in listed]


def _engine(job: Job, workers: int | None, cluster: Any) -> Engine:
    if cluster is not None:
        if workers is not None:
            raise TlaOptionError("tlasim.tune: `workers` is for local processes, not a `cluster`")
        return functools.partial(run_on_cluster, job, cluster=cluster)
    if workers is not None and (type(workers) is not int or workers < 1):
        raise TlaOptionError(f"tlasim.tune: `workers` must be 1 or more, not {workers!r}")
    return functools.partial(run_locally, job, worker_count=workers or len(os.sched_getaffinity(0)))


def _resume(
    journal: Journal, configurations: list[Configuration], engine: Engine
) -> dict[int, Outcome]:
    """The stored outcomes, if one of them comes out the same again.

    That notices a new kernel, size, chip or release, none of which `build` itself would show.
    """
    found = ((index, journal.find(c)) for index, c in enumerate(configurations))
    stored = {i: outcome for i, outcome in found if outcome and outcome.status != "crashed"}
    witness = next((index for index, outcome in stored.items() if outcome.status == "ok"), None)
    if witness is not None:
        if dict(engine({witness: configurations[witness]}))[witness] == stored[witness]:
            return stored
        print(f"tlasim.tune: {journal.path} is of another search; starting anew", file=sys.stderr)
    journal.clear()
    return {}


class _Progress:
    def __init__(self, total: int) -> None:
        self._total = total
        self._is_terminal = sys.stderr.isatty()
        self._shown_at = time.monotonic()
        self._failed = self._done = 0
        self._best = math.inf

    def add(self, outcome: Outcome) -> None:
        self._done += 1
        self._failed += outcome.status != "ok"
        self._best = min(self._best, outcome.time_us or math.inf)
        is_last, now = self._done == self._total, time.monotonic()
        if self._is_terminal or is_last or now - self._shown_at > _SECONDS_BETWEEN_LOG_LINES:
            best = f", best {self._best:.2f} us" if self._best < math.inf else ""
            text = f"tlasim.tune: {self._done} of {self._total} done, {self._failed} failed{best}"
            end = "\x1b[K\r" if self._is_terminal and not is_last else "\n"
            print(text, end=end, file=sys.stderr, flush=True)
            self._shown_at = now


def _run_all(
    journal: Journal, configurations: list[Configuration], engine: Engine, progress: bool
) -> list[Outcome]:
    outcomes = _resume(journal, configurations, engine)
    show = _Progress(len(configurations)).add if progress else lambda outcome: None
    for outcome in outcomes.values():
        show(outcome)
    todo = {index: c for index, c in enumerate(configurations) if index not in outcomes}
    with contextlib.closing(engine(todo)) as finishing:
        for index, outcome in finishing:
            journal.add(configurations[index], outcome)
            outcomes[index] = outcome
            show(outcome)
    return [outcomes[index] for index in range(len(configurations))]


def search(
    build: Callable[..., object],
    space: object,
    reference: Any,
    out: str | os.PathLike[str] | None,
    workers: int | None,
    cluster: Any,
    tie: float,
    progress: bool,
) -> Tuning:
    """As `tlasim.tune`."""
    if not callable(build):
        raise TlaOptionError(f"tlasim.tune: `build` must be a function, not {build!r}")
    if not isinstance(tie, int | float) or not 0 <= tie < 1:
        raise TlaOptionError(f"tlasim.tune: `tie` must be from 0 to below 1, not {tie!r}")
    options = settings.current()
    if reference is not None and options.timing_only:
        raise TlaOptionError("tlasim.tune: `reference` needs values, but `timing_only` is set")
    configurations = _configurations(space)
    # The workers already take every core.
    job = Job(build, reference, options._replace(threads=options.threads or 1))
    engine = _engine(job, workers, cluster)
    folder = None if out is None else Path(out)
    try:
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(Journal(folder)) as journal:
            outcomes = _run_all(journal, configurations, engine, progress)
    except (sqlite3.Error, OSError) as error:
        where = "" if folder is None else f" in {folder}"
        raise TlaError(f"tlasim.tune: cannot go on{where}: {error}") from error
    tuning = Tuning(configurations, outcomes, tie)
    if folder is not None:
        tuning.save_csv(folder / "results.csv")
        tuning.save_plot(folder / "results.svg")
    return tuning
