"""The file of cycles that tests must not exceed: by test, the sum for each kernel."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

import pytest

_FORMAT, _VERSION = "tla-sim baseline", 1

Cycles = dict[str, dict[str, int]]


def _read(path: Path) -> Cycles:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != _FORMAT or stored["version"] != _VERSION:
            raise ValueError(f"it is not version {_VERSION} of a {_FORMAT}")
        return {
            test: {kernel: int(count) for kernel, count in kernels.items()}
            for test, kernels in stored["cycles"].items()
        }
    except FileNotFoundError:
        raise pytest.UsageError(f"{path}: no such file; add --tlasim-update-baseline") from None
    except (OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise pytest.UsageError(f"{path}: cannot read the baseline: {error!r}") from None


class Baseline:
    """Also a plugin, which gathers the cycles from the reports and writes them at the end."""

    def __init__(self, config: pytest.Config) -> None:
        self._path = config.invocation_params.dir / config.option.tlasim_baseline
        self._tolerance: float = config.option.tlasim_tolerance
        self._is_updating: bool = config.option.tlasim_update_baseline
        self._is_worker = hasattr(config, "workerinput")
        is_new = self._is_updating and not self._path.exists()
        self._stored = {} if is_new else _read(self._path)
        self._measured: Cycles = {}

    def exceeded_by(self, test: str, cycles: Mapping[str, int]) -> list[str]:
        stored = {} if self._is_updating else self._stored.get(test, {})
        return [
            f"`{kernel}` takes {count} cycles, against {stored[kernel]} in {self._path.name}"
            for kernel, count in cycles.items()
            if kernel in stored and count > stored[kernel] * (1 + self._tolerance / 100)
        ]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if cycles := getattr(report, "tlasim_cycles", None):
            self._measured[report.nodeid] = dict(cycles)

    def pytest_sessionfinish(self) -> None:
        if not self._is_updating or self._is_worker or not self._measured:
            return
        from tlasim.files import write_whole

        content = {"format": _FORMAT, "version": _VERSION, "cycles": self._stored | self._measured}
        try:
            write_whole(self._path, json.dumps(content, indent=2, sort_keys=True).encode() + b"\n")
        except OSError as error:
            pytest.exit(f"{self._path}: cannot write the baseline: {error.strerror}", 2)

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        unknown = [
            test
            for test, cycles in self._measured.items()
            if not cycles.keys() <= self._stored.get(test, {}).keys()
        ]
        if self._is_updating:
            terminalreporter.line(
                f"stored the cycles of {len(self._measured)} tests in {self._path}"
            )
        elif unknown:
            terminalreporter.line(f"{self._path} lacks {len(unknown)} tests, such as {unknown[0]}")
