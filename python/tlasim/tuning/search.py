"""The course of a search: its configurations, what can be resumed, and the progress shown."""

from __future__ import annotations

import contextlib
import functools
import math
import numbers
import os
import sqlite3
import sys
import time
from collections.abc import Callable, Generator, Mapping
from pathlib import Path
from typing import Any

from .. import settings
from ..errors import TlaError, TlaOptionError
from ..host.comparison import Tolerance
from ..language.operands import known_int
from .cluster import run_on_cluster
from .journal import Journal
from .local import run_locally
from .report import Tuning
from .space import Configuration, Receiver, configurations_of
from .trial import Job, Outcome

_SECONDS_BETWEEN_LOG_LINES = 10

Engine = Callable[[Mapping[int, Configuration]], Generator[tuple[int, Outcome], None, None]]


def _engine(job: Job, workers: int | None, cluster: Any) -> Engine:
    if cluster is not None:
        if workers is not None:
            raise TlaOptionError("tlasim.tune: `workers` is for local processes, not a `cluster`")
        return functools.partial(run_on_cluster, job, cluster=cluster)
    if workers is not None and (known_int(workers) or 0) < 1:
        raise TlaOptionError(f"tlasim.tune: `workers` must be 1 or more, not {workers!r}")
    return functools.partial(run_locally, job, worker_count=workers or len(os.sched_getaffinity(0)))


def _resume(
    journal: Journal, configurations: list[Configuration], engine: Engine
) -> dict[int, Outcome]:
    """The stored outcomes, if one that works and one that mismatches come out the same again.

    That notices a new kernel, size, reference or release, none of which `build` itself would show.
    The cause of an error or a crash may have passed, so those are never taken.
    """
    stored = {i: o for i, o in journal.stored().items() if o.status not in ("error", "crashed")}
    first_with = {outcome.status: index for index, outcome in reversed(stored.items())}
    if "ok" in first_with:
        witnesses = {first_with["ok"], first_with.get("mismatch", first_with["ok"])}
        again = dict(engine({index: configurations[index] for index in witnesses}))
        if all(again[index] == stored[index] for index in witnesses):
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
            journal.add(index, outcome)
            outcomes[index] = outcome
            show(outcome)
    return [outcomes[index] for index in range(len(configurations))]


def _job(
    build: Callable[..., object],
    reference: Any,
    tolerances: Mapping[str, Tolerance],
    configurations: list[Configuration],
) -> Job:
    options = settings.current()
    if reference is not None and options.timing_only:
        raise TlaOptionError("tlasim.tune: `reference` needs values, but `timing_only` is set")
    if reference is None and any(bound is not None for bound in tolerances.values()):
        raise TlaOptionError("tlasim.tune: a tolerance needs a `reference`")
    receivers = [Receiver("build", build)]
    if callable(reference):
        reference = Receiver("reference", reference, may_ignore_names=True)
        receivers.append(reference)
    for sample in {tuple(c): c for c in configurations}.values():
        for receiver in receivers:
            receiver.arguments(sample)
    # The workers already take every core.
    return Job(receivers[0], reference, tolerances, options._replace(threads=options.threads or 1))


def _folder(out: str | os.PathLike[str] | None) -> Path | None:
    if out is None:
        return None
    if not isinstance(out, str | os.PathLike) or Path(out).suffix in (".csv", ".svg"):
        raise TlaOptionError(
            f"tlasim.tune: `out` must be a folder, for results.csv and results.svg, not {out!r}"
        )
    return Path(out)


def search(
    build: Callable[..., object],
    space: object,
    reference: Any,
    tolerances: Mapping[str, Tolerance],
    out: str | os.PathLike[str] | None,
    workers: int | None,
    cluster: Any,
    tie: float,
    progress: bool,
) -> Tuning:
    """As `tlasim.tune`."""
    if not callable(build):
        raise TlaOptionError(f"tlasim.tune: `build` must be a function, not {build!r}")
    if not isinstance(tie, float | numbers.Real) or not 0 <= float(tie) < 1:
        raise TlaOptionError(f"tlasim.tune: `tie` must be from 0 to below 1, not {tie!r}")
    configurations = configurations_of(space, build)
    job = _job(build, reference, tolerances, configurations)
    engine = _engine(job, workers, cluster)
    folder = _folder(out)
    try:
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
            if not os.access(folder, os.W_OK):  # SQLite would not name the cause
                raise PermissionError("the folder is read-only")
        with contextlib.closing(Journal(folder, configurations, job.conditions)) as journal:
            outcomes = _run_all(journal, configurations, engine, progress)
    except (sqlite3.Error, OSError) as error:
        where = "" if folder is None else f" in {folder}"
        is_damaged = type(error) is sqlite3.DatabaseError
        remedy = "; delete journal.sqlite to start anew" if is_damaged else ""
        raise TlaError(f"tlasim.tune: cannot go on{where}: {error}{remedy}") from error
    tuning = Tuning(configurations, outcomes, float(tie))
    if folder is not None:
        tuning.save_csv(folder / "results.csv")
        tuning.save_plot(folder / "results.svg")
    return tuning
