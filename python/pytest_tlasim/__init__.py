"""The pytest plugin: keeps the launches of a failing test, and holds cycles to a baseline.

It imports nothing of tlasim, whose launches look for `running` instead.
"""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

import pytest

from .baseline import Baseline
from .launches import Launches

running: Launches | None = None

_BASELINE = pytest.StashKey[Baseline]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("tlasim", "launches of TLA kernels").addoption
    add(
        "--tlasim-dir",
        metavar="DIR",
        default="tlasim-failures",
        help="where to keep the launches of failing tests [tlasim-failures]",
    )
    add(
        "--tlasim-keep-mib",
        metavar="N",
        type=float,
        default=32,
        help="save each test's launches until their tensors add up to N MiB; 0 for none [32]",
    )
    add("--tlasim-strict", action="store_true", help="fail a test whose launch draws a warning")
    add("--tlasim-baseline", metavar="FILE", help="fail a test whose cycles exceed this file's")
    add("--tlasim-update-baseline", action="store_true", help="store the cycles of passing tests")
    add(
        "--tlasim-tolerance",
        metavar="PERCENT",
        type=float,
        default=0,
        help="the growth in cycles to allow [0]",
    )


def pytest_configure(config: pytest.Config) -> None:
    options = config.option
    for name in ("keep_mib", "tolerance"):
        if not getattr(options, f"tlasim_{name}") >= 0:
            raise pytest.UsageError(f"--tlasim-{name.replace('_', '-')} must be 0 or more")
    if options.tlasim_baseline is not None:
        baseline = config.stash[_BASELINE] = Baseline(config)
        config.pluginmanager.register(baseline)
    elif options.tlasim_update_baseline:
        raise pytest.UsageError("--tlasim-update-baseline needs --tlasim-baseline FILE")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, Any, None]:
    global running
    options = item.config.option
    outer, launches = running, Launches(options.tlasim_keep_mib, options.tlasim_strict)
    running = launches
    yield
    running = outer
    launches.discard()


@pytest.hookimpl(hookwrapper=True)
def pytest_fixture_setup(request: pytest.FixtureRequest) -> Generator[None, Any, None]:
    """Which test sets up a shared fixture depends on order and workers, so none pays its cycles."""
    launches = running if request.scope != "function" else None
    before = {} if launches is None else dict(launches.cycles)
    yield
    if launches is not None:
        launches.cycles = before


def _forget_in_child() -> None:
    global running
    running = None


os.register_at_fork(after_in_child=_forget_in_child)


def _objections(item: pytest.Item, launches: Launches) -> list[str]:
    found = list(launches.warnings) if item.config.option.tlasim_strict else []
    if _BASELINE in item.config.stash:
        found += item.config.stash[_BASELINE].exceeded_by(item.nodeid, launches.cycles)
    return found


def _append(report: Any, title: str, text: str) -> None:
    """To the failure itself: `--show-capture=no` and JUnit files leave a report's sections out."""
    if hasattr(report.longrepr, "addsection"):
        report.longrepr.addsection(title, text)
    elif isinstance(report.longrepr, str):
        report.longrepr += f"\n{f' {title} ':-^80}\n{text}"
    else:
        report.sections.append((title, text))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if running is None or running.last is None:
        return
    if report.when == "call" and report.passed:
        if objections := _objections(item, running):
            report.outcome, report.longrepr = "failed", "\n".join(objections)
        else:
            # pytest-xdist brings a report's attributes to the controller.
            report.tlasim_cycles = running.cycles
    if report.failed:
        config = item.config
        if running.mismatch is not None:
            _append(report, "tla-sim comparison", str(running.mismatch))
        folder = config.invocation_params.dir / config.option.tlasim_dir
        if text := running.keep(folder, item.nodeid):
            _append(report, "tla-sim launches", text)
