"""A kernel's twins: the same kernel with probes for the watched lines."""

from __future__ import annotations

from .. import _native
from .._native import compiler
from ..errors import TlaOptionError
from ..settings import Settings
from ..watch_lines import WatchLines


class Twins:
    """Nothing is made before a launch is watched, saved or captured."""

    def __init__(self, compiled: compiler.Compiled) -> None:
        self._compiled = compiled
        self._with_recipe: _native.Kernel | None = None
        self._last: tuple[object, _native.Kernel | None, list[tuple[str, bool]]] | None = None

    @property
    def with_recipe(self) -> _native.Kernel:
        """The kernel, with the TLA from which `tla-sim --watch` makes a twin."""
        if self._with_recipe is None:
            self._with_recipe = self._compiled.with_recipe()
        return self._with_recipe

    def _twin(self, watch: WatchLines) -> _native.Kernel | None:
        last = self._last
        if last is None or last[0] != watch.lines:
            try:
                twin, outcomes = _native.compile_twin(self.with_recipe, watch.lines)
            except compiler.CompileError as error:
                raise TlaOptionError(f"cannot watch {watch.lines[0]}: {error.args[0]}") from error
            last = self._last = watch.lines, twin, outcomes
        _, twin, outcomes = last
        watch.note([problem for problem, _ in outcomes])
        if certain := [problem for problem, elsewhere in outcomes if problem and not elsewhere]:
            raise TlaOptionError("\n".join(certain))
        return twin

    def watch_for(self, options: Settings) -> _native.Watch | None:
        """What watches one launch; None if the kernel has none of the lines."""
        if options.watch is None:
            return None
        if options.device == "hardware":
            raise TlaOptionError("`watch` needs the simulator, but the device is the hardware")
        if options.timing_only:
            raise TlaOptionError("`watch` needs the values that `timing_only` does not compute")
        twin = self._twin(options.watch)
        return _native.Watch(twin, options.watch.lines, options.watch_mib) if twin else None
