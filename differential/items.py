"""What the suite runs. Each item checks the simulator against NumPy, and captures its launch."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import harness
import tlasim
from tlasim import _native

from .probes import Probe, probes_for


@dataclass(frozen=True)
class Item:
    """`simulate` captures into a folder, and gives its problems and the flags for `tla-diff`."""

    group: str
    name: str
    simulate: Callable[[Path], tuple[list[str], list[str]]]
    guess: str = ""
    is_risky: bool = False
    hangs: bool = False


def _example(name: str, folder: Path) -> tuple[list[str], list[str]]:
    problem = importlib.import_module(name).prepare()
    with tlasim.options(capture=folder):
        result = problem.launch()
    expected = problem.reference(*problem.float_inputs())
    problems = [str(finding) for finding in result.findings]
    try:
        problem.check(expected)
    except harness.Mismatch as mismatch:
        problems.append(str(mismatch))
    # Each side may be that far from NumPy.
    return problems, [f"--atol={2 * problem.tolerance * float(abs(expected).max())}"]


def _probe(probe: Probe, chip: _native.Chip, folder: Path) -> tuple[list[str], list[str]]:
    flags = [f"--ulp={probe.ulp}", "--runs=1", *(["--no-check"] if probe.guess else [])]
    return probe.simulate(chip, folder), flags


def _random_kernel(seed: int, folder: Path) -> tuple[list[str], list[str]]:
    kernels = importlib.import_module("random_kernels")
    with tlasim.options(capture=folder):
        return kernels.check(kernels.generate(seed)), ["--ulp=0", "--runs=1"]


def _all_items(chip: _native.Chip, seeds: int) -> Iterator[Item]:
    for probe in probes_for(chip):
        group = "guess" if probe.guess else "instruction"
        run = functools.partial(_probe, probe, chip)
        yield Item(group, probe.name, run, probe.guess, probe.is_risky, probe.hangs)
    for path in sorted(Path(harness.__file__).parent.glob("*.py")):
        if "def prepare(" in path.read_text():
            yield Item("example", path.stem, functools.partial(_example, path.stem))
    for seed in range(seeds):
        yield Item("random", str(seed), functools.partial(_random_kernel, seed))


def items_for(chip: _native.Chip, seeds: int) -> list[Item]:
    """Those that may upset a board come last."""
    return sorted(_all_items(chip, seeds), key=lambda item: (item.hangs, item.is_risky))
