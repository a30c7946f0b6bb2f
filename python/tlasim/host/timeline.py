"""Simulated time, which passes only in launches, and the list that `tla-run --summary` prints."""

from __future__ import annotations

import os
import sys
import threading

from .. import _native
from ..errors import environment_switch

_HEADING = ("launch", "kernel", "blocks", "time_us", "cycles", "L2", "L2 hits")

_lock = threading.Lock()
_now_us = 0.0
_rows: list[tuple[str, ...]] = []
_listed_us = 0.0


def now_us() -> float:
    """The sum of the times of this process's launches."""
    return _now_us


def record(kernel: str, blocks: int, l2: str, run: _native.Result) -> None:
    """Lets a launch's time pass."""
    global _now_us, _listed_us
    with _lock:
        _now_us += run.time_us
        if not environment_switch("TLASIM_SUMMARY", default=False):
            return
        if not _rows:
            # Unlike atexit, this also runs in the children of multiprocessing.
            from multiprocessing.util import Finalize

            Finalize(None, _print_summary, exitpriority=0)
        moved = run.l2_hit_bytes + run.l2_miss_bytes
        hits = f"{run.l2_hit_bytes / moved:.1%}" if moved else "-"
        cells = (len(_rows), kernel, blocks, f"{run.time_us:.3f}", run.cycles, l2, hits)
        _rows.append(tuple(map(str, cells)))
        _listed_us += run.time_us


def _print_summary() -> None:
    table = [_HEADING, *_rows, ("total", "", "", f"{_listed_us:.3f}", "", "", "")]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    aligns = (str.ljust, str.ljust, str.rjust, str.rjust, str.rjust, str.ljust, str.rjust)
    for row in table:
        cells = (align(cell, n) for align, cell, n in zip(aligns, row, widths, strict=True))
        print("  ".join(cells).rstrip(), file=sys.stderr)


def _start_anew_in_child() -> None:
    global _lock, _listed_us
    _lock, _listed_us = threading.Lock(), 0.0
    _rows.clear()


os.register_at_fork(after_in_child=_start_anew_in_child)
