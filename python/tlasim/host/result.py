"""What a launch gives back."""

from __future__ import annotations

import functools
import math
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from .. import _native, settings
from ..errors import TlaError, entry_point
from . import listeners
from .board import to_host
from .comparison import Comparison, Tolerance, compare
from .watched import Watched

if TYPE_CHECKING:
    from .compiled import CompiledKernel

# A notebook stores the page with each cell.
_NOTEBOOK_EVENTS = 200_000


@dataclass(frozen=True)
class Location:
    """A line of the kernel's source, with its role in a finding and the calls that led to it.

    If the line ran, `core`, `pipe` and `block` say where, and `iterations` counts the loops around
    it, outermost first.
    """

    file: str
    line: int
    function: str
    text: str
    note: str = ""
    callers: tuple[Location, ...] = ()
    core: str | None = None
    pipe: str | None = None
    block: int | None = None
    iterations: tuple[int, ...] = ()


@dataclass(frozen=True)
class Finding:
    """A fault that a launch found, such as a `race` or a `deadlock`. `str` gives its report.

    `buffer` names the tensor or allocation in question, if any, and `bytes` the range in it.
    """

    kind: str
    severity: Literal["warning", "error"]
    message: str
    locations: tuple[Location, ...]
    fix: str
    count: int
    buffer: str | None
    bytes: range | None
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


def _location(place: _native.FindingLocation) -> Location:
    callers = tuple(
        Location(c["file"], c["line"], c["function"], c["text"]) for c in place["callers"]
    )
    return Location(
        place["file"],
        place["line"],
        place["function"],
        place["text"],
        place["note"],
        callers,
        place.get("core"),
        place.get("pipe"),
        place.get("block"),
        tuple(place.get("iterations", ())),
    )


def _finding(found: _native.Finding) -> Finding:
    return Finding(
        found["kind"],
        found["severity"],
        found["message"],
        tuple(map(_location, found["locations"])),
        found["fix"],
        found["count"],
        found.get("buffer"),
        range(*found["bytes"]) if "bytes" in found else None,
        found["text"].rstrip("\n"),
    )


class TlaExecutionResult:
    """A finished launch: its predicted `time_us` and `cycles` on `chip`, and its `findings`.

    `artifact` is the compiled kernel and `device` the device's number. The vendor's handles are 0.
    `watched` has what the lines of the option `watch` produced.
    On a board, `time_us` is measured, `cycles` is 0, and there are no findings and no trace.
    A PTO tile kernel is neither `timed` nor `checked`: its `time_us` is NaN, and it has no trace.
    """

    binary_handle = module_handle = function_handle = 0

    def __init__(
        self,
        run: _native.Result,
        artifact: CompiledKernel,
        device: int,
        outputs: Mapping[int, _native.TensorArgument] | None = None,
        watch: _native.Watch | None = None,
    ) -> None:
        self.timed = not run.values_only
        self.checked = bool(run.pipes) and settings.option("check")
        self.time_us: float = run.time_us if self.timed else math.nan
        self.cycles: int = run.cycles
        self.chip: str = run.chip
        self.findings: list[Finding] = [_finding(found) for found in run.findings]
        self.artifact = artifact
        self.device = device
        self._pipes = run.pipes
        self._run = run
        self._outputs = outputs
        self._watch = watch
        self.watched = Watched(watch)

    @entry_point
    def compare(
        self,
        expected: Any = None,
        /,
        *,
        rtol: Tolerance = None,
        atol: Tolerance = None,
        ulp: Tolerance = None,
        **named: Any,
    ) -> Comparison:
        """Compares outputs, as they are now, with NumPy arrays or torch tensors, as tla-diff does.

        Name each by its argument, as a keyword or in a dict. `out` also means a kernel's only
        output. A tolerance is a number for all floats, or such as `{"f16": 1e-2}`.
        """
        if self._outputs is None:
            raise TlaError("result.compare needs values, but the launch was `timing_only`")
        if not isinstance(expected, Mapping):
            expected = {} if expected is None else {"out": expected}
        given = [*expected.items(), *named.items()]
        fetch = functools.partial(to_host, device=self.device)
        tolerances = {"rtol": rtol, "atol": atol, "ulp": ulp}
        report = compare(self.artifact._kernel, self._run, self._outputs, fetch, given, tolerances)
        listeners.announce_comparison(report)
        return report

    @entry_point
    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes this launch's trace.h5, for `tla-view`.

        It times the kernel again from what the launch read, so the tensors may be changed or gone.
        """
        if not self.timed:
            raise TlaError("a PTO tile kernel is neither timed nor checked, so it has no trace")
        try:
            self._run.save_trace(self.artifact._kernel, path)
            if self._watch:
                self._watch.add_to_trace(path)
        except _native.InputError as error:
            raise TlaError(str(error)) from error

    def _repr_html_(self) -> str | None:
        if not self._pipes:  # a board tells nothing to draw
            return None
        import html  # these are slow to import, and seldom needed
        import tempfile

        with tempfile.TemporaryDirectory(prefix="tlasim-") as folder:
            trace = os.path.join(folder, "trace.h5")
            self.save_trace(trace)
            page = _native.make_page(trace, _NOTEBOOK_EVENTS)
        return (
            '<iframe title="Pipeline timeline" sandbox="allow-scripts" '
            f'style="width: 100%; height: 720px; border: 0" srcdoc="{html.escape(page)}"></iframe>'
        )

    def __repr__(self) -> str:
        if not self.timed:
            return f"TlaExecutionResult(neither timed nor checked, findings={len(self.findings)})"
        return (
            f"TlaExecutionResult(time_us={self.time_us:.3f}, cycles={self.cycles}, "
            f"chip={self.chip!r}, findings={len(self.findings)})"
        )


def write_prints(run: _native.Result) -> None:
    """Writes scalar prints to descriptor 1 and tensor prints to sys.stdout, as a board does."""
    for kind, line in run.printed:
        if kind == "tensor":
            print(line)
            continue
        if sys.stdout is not None:
            sys.stdout.flush()
        data = (line + "\n").encode()
        while data:
            data = data[os.write(1, data) :]
