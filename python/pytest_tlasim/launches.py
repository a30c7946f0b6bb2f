"""The launches of one test, held in a temporary folder until its outcome is known."""

from __future__ import annotations

import hashlib
import re
import shlex
import shutil
import tempfile
import threading
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tlasim.host.comparison import Comparison
    from tlasim.host.result import TlaExecutionResult

_MIB = 1 << 20
_PICTURE = "mismatches.svg"
# Bounds the number of folders, for a test that loops over tiny launches.
_LEAST_CHARGE = _MIB // 4


def _folder_name(test: str) -> str:
    """Readable, short, and different for each test."""
    digest = hashlib.sha256(test.encode(errors="replace")).hexdigest()[:8]
    words = re.findall(r"\w+", test.rpartition("/")[2], re.ASCII)
    return f"{'-'.join(words)[:80]}-{digest}"


def _replay_commands(folder: Path, flags: list[str]) -> list[str]:
    kernel, case, trace = (folder / name for name in ("kernel.bin", "case.h5", "trace.h5"))
    commands = [["tla-sim", kernel, "--case", case, *flags]] if case.exists() else []
    commands += [["tla-view", trace, "-o", folder / "page.html"]] if trace.exists() else []
    return [shlex.join(map(str, command)) for command in commands]


class Launches:
    """What tlasim.host.listeners calls a RunningTest."""

    def __init__(self, keep_mib: float, strict: bool) -> None:
        self.cycles: dict[str, int] = {}
        self.warnings: dict[str, None] = {}
        self.last: TlaExecutionResult | None = None
        # Pytest would cut its text short, and put it on one line.
        self.mismatch: Comparison | None = None
        self._strict = ["--strict"] if strict else []
        # By the name of each launch's folder.
        self._flags: dict[str, list[str]] = {}
        self._is_keeping = keep_mib > 0
        self._room = keep_mib * _MIB
        self._left_out = 0
        self._is_last_captured = False
        self._scratch: Path | None = None
        self._lock = threading.Lock()

    def capture_folder(self, tensor_bytes: int) -> str | None:
        with self._lock:
            charge = max(tensor_bytes, _LEAST_CHARGE)
            self._is_last_captured = charge <= self._room
            if not self._is_last_captured:
                self._left_out += 1
                return None
            self._room -= charge
            self._scratch = self._scratch or Path(tempfile.mkdtemp(prefix="tlasim-"))
            return str(self._scratch)

    def launched(self, result: TlaExecutionResult, flags: list[str]) -> None:
        kernel = result.artifact.entrypoint
        with self._lock:
            self.last = result
            for folder in self._scratch.iterdir() if self._scratch else ():
                self._flags.setdefault(folder.name, list(dict.fromkeys(flags + self._strict)))
            self.cycles[kernel] = self.cycles.get(kernel, 0) + result.cycles
            if all(finding.severity == "warning" for finding in result.findings):
                self.warnings.update(dict.fromkeys(map(str, result.findings)))

    def compared(self, report: Comparison) -> None:
        if not report:
            self.mismatch = report

    def keep(self, root: Path, test: str) -> str:
        """Moves the launches to the test's folder, and says how to replay them."""
        if not self._is_keeping or (self._scratch is None and not self._left_out):
            return ""
        folder = root / _folder_name(test)
        try:
            self._move_to(folder)
        except (OSError, RuntimeError) as error:
            return f"cannot keep the launches in {folder}: {error}"
        in_order = sorted(folder.iterdir(), key=lambda path: path.name.partition("-")[0].zfill(4))
        lines = [
            command
            for launch in in_order
            for command in _replay_commands(launch, self._flags.pop(launch.name, []))
        ]
        if self.mismatch is not None:
            lines.append(f"the mismatches are drawn in {folder / _PICTURE}")
        if self._left_out:
            lines.append(f"{self._left_out} more had no room for a case; raise --tlasim-keep-mib")
        self._left_out = 0
        return "\n".join(lines)

    def _move_to(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        if self._scratch is not None:
            shutil.move(self._scratch, folder)
            self._scratch = None
        if self.last is not None and not self._is_last_captured:
            # These need no tensors, so they can still be made.
            (folder / "last").mkdir(parents=True)
            self.last.artifact.save(folder / "last" / "kernel.bin")
            self.last.save_trace(folder / "last" / "trace.h5")
        if self.mismatch is not None:
            self.mismatch.save_picture(folder / _PICTURE)

    def discard(self) -> None:
        if self._scratch is not None:
            shutil.rmtree(self._scratch, ignore_errors=True)
