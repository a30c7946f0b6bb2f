"""A generated kernel with its inputs, and the two ways to run it."""

import linecache
from dataclasses import dataclass

import numpy as np
from lane_reference import differences, is_integer, lanes_of

import tlasim.tla as tla
from tlasim.errors import TlaError

from . import eager
from .generator import INPUT_ROWS, LANE_TYPES, Generator


@dataclass(frozen=True)
class Program:
    seed: int
    source: str
    output_sizes: dict

    def kernel(self):
        """The kernel, for `tla.compile`."""
        file = f"<random kernel {self.seed}>"
        linecache.cache[file] = (len(self.source), None, self.source.splitlines(True), file)
        return self.define(tla, file)

    def arguments(self):
        """Fresh arrays and numbers, by name, in the order of the kernel's parameters."""
        rng = np.random.default_rng(self.seed)
        arguments = {}
        for name in LANE_TYPES:
            dtype = eager.DTYPES[name]
            arguments[f"x_{name}"] = _sample(rng, dtype, INPUT_ROWS * lanes_of(dtype))
            arguments[f"y_{name}"] = _sample(rng, dtype, self.output_sizes[name])
        arguments["record"] = np.zeros(self.output_sizes["record"], np.int64)
        return arguments | {name: int(rng.integers(-9, 70)) for name in "ab"}

    def compare(self, arguments):
        """How the arguments after a launch differ from what NumPy makes of the same text."""
        expected = self.arguments()
        with np.errstate(all="ignore"):
            self.define(eager, "<eager>")(*map(eager.argument, expected.values()))
        problems = []
        for name, want in expected.items():
            if isinstance(want, np.ndarray) and (bad := differences(arguments[name], want)).any():
                at = bad.argmax()
                problems.append(f"{name}[{at}] is {arguments[name][at]}, not {want[at]}")
        return problems

    def define(self, language, file):
        """The kernel, over `tla` or over the module `eager`."""
        names = {"tla": language, "__name__": f"random_kernel_{self.seed}"}
        exec(compile(self.source, file, "exec"), names)
        return names["program"]


def _sample(rng, dtype, count):
    if is_integer(dtype):
        return rng.integers(-200, 200, count).astype(dtype)
    values = rng.integers(-4000, 4000, count) / 64
    rare = rng.random(count) < 0.02
    values[rare] = rng.choice([np.nan, np.inf, -np.inf, -0.0, 1e-7, 1e-40], rare.sum())
    return values.astype(dtype)


def generate(seed):
    """The program of a seed."""
    generator = Generator(seed)
    return Program(seed, generator.kernel(), generator.output_sizes)


def check(program, options=""):
    """Compiles and simulates the program, and lists what is wrong."""
    arguments = program.arguments()
    bound = [
        tla.from_dlpack(a, layout_tag=tla.arch.RowMajor) if isinstance(a, np.ndarray) else a
        for a in arguments.values()
    ]
    try:
        result = tla.compile(program.kernel(), *bound, options=options, cache=False)(*bound)
    except TlaError as error:
        return [str(error)]
    finally:
        linecache.cache.pop(f"<random kernel {program.seed}>", None)
    return [*map(str, result.findings), *program.compare(arguments)]
