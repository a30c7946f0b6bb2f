"""The lines that `watch` names, and whether any kernel, in any process, turned out to have them."""

from __future__ import annotations

import atexit
import contextlib
import functools
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from . import _native
from .errors import TlaOptionError

LEDGER_VARIABLE = "TLASIM_WATCH_LEDGER"
_BAD_USAGE = 2
# A surrogate stands for a byte that is not UTF-8.
_NOT_IN_A_LINE = re.compile(r"[\0\n\ud800-\udfff]")


class WatchLines(NamedTuple):
    """`ledger` is a file to which each launch adds what it found of the lines."""

    lines: tuple[str, ...]
    ledger: str = ""
    # They come from the command line, so nothing reads `result.watched`.
    prints: bool = False

    def note(self, problems: Sequence[str]) -> None:
        """Takes, for each line, why a kernel lacks it; an empty text if it has it."""
        entry = json.dumps(dict(zip(self.lines, problems, strict=True)))
        _append_once(self.ledger or _own_ledger(self.lines), entry)


def checked(name: str, value: object) -> WatchLines | None:
    """The value of the option, without a ledger."""
    given = [value] if isinstance(value, str) else [] if value is None else value
    if not isinstance(given, list | tuple) or not all(isinstance(line, str) for line in given):
        raise TlaOptionError(f'{name} must be a list such as ["fa.py:708"], not {value!r}')
    for line in given:
        if _NOT_IN_A_LINE.search(line):
            raise TlaOptionError(f"{name}: {line!r} is not a file and a line, such as fa.py:708")
        try:
            _native.parse_watched_line(line)
        except _native.InputError as error:
            raise TlaOptionError(f"{name}: {error}") from None
    return WatchLines(tuple(dict.fromkeys(given))) if given else None


def from_variable(variable: str, text: str) -> WatchLines | None:
    """Commas part the lines, unless line ends do, which lets a path hold a comma."""
    lines = [line.strip() for line in text.split("\n" if "\n" in text else ",")]
    found = checked(variable, [line for line in lines if line])
    return found and WatchLines(found.lines, os.environ.get(LEDGER_VARIABLE, ""), prints=True)


def new_ledger() -> str:
    """The path of an empty one."""
    import tempfile  # slow to import, and seldom needed

    descriptor, path = tempfile.mkstemp(prefix="tlasim-watch-")
    os.close(descriptor)
    return path


@functools.lru_cache(maxsize=256)
def _append_once(ledger: str, entry: str) -> None:
    # Its owner may have ended, or be on another machine.
    with contextlib.suppress(OSError):
        descriptor = os.open(ledger, os.O_WRONLY | os.O_APPEND)
        with open(descriptor, "w") as file:
            file.write(entry + "\n")


def _settle(watch: WatchLines, failure: BaseException | None) -> str:
    """Removes the ledger, and says which lines no kernel had.

    A script that is being debugged usually fails, so only a failure that says more silences it.
    """
    entries: list[dict[str, str]] = []
    with contextlib.suppress(OSError, ValueError), open(watch.ledger) as file:
        os.unlink(watch.ledger)
        entries.extend(map(json.loads, file))
    if isinstance(failure, TlaOptionError) or (failure is not None and not entries):
        return ""
    report: list[str] = []
    for line in watch.lines:
        problems = dict.fromkeys(entry[line] for entry in entries if line in entry)
        if "" not in problems:
            report += problems or [f"cannot watch {line}: no kernel was launched"]
    return "\n".join(report)


@contextlib.contextmanager
def accounted_for(watch: WatchLines) -> Iterator[WatchLines]:
    """Raises at the end of the block if a line was in none of the kernels that it launched."""
    watch = watch._replace(ledger=new_ledger())
    owner = os.getpid()
    try:
        yield watch
    except BaseException as failure:
        if os.getpid() == owner and (report := _settle(watch, failure)):
            print(f"watch: error: {report}", file=sys.stderr)
        raise
    if os.getpid() == owner and (report := _settle(watch, None)):
        raise TlaOptionError(report)


def _report_at_exit(watch: WatchLines, command: str, owner: int) -> None:
    failure = getattr(sys, "last_value", None)
    report = _settle(watch, failure) if os.getpid() == owner else ""
    if not report:
        return
    print(f"{command}: error: {report}", file=sys.stderr, flush=True)
    if command == "tla-run" and failure is None:
        with contextlib.suppress(OSError, ValueError):
            sys.stdout.flush()
        os._exit(_BAD_USAGE)  # nothing else can change the status this late


@functools.cache
def _own_ledger(lines: tuple[str, ...]) -> str:
    ledger = new_ledger()
    atexit.register(_report_at_exit, WatchLines(lines, ledger), "TLASIM_WATCH", os.getpid())
    return ledger


def answer_for_command() -> None:
    """Makes the process that `tla-run --watch` became fail if a line was in no kernel."""
    if watch := from_variable("TLASIM_WATCH", os.environ.get("TLASIM_WATCH", "")):
        atexit.register(_report_at_exit, watch, "tla-run", os.getpid())
