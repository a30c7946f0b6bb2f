"""Searches the tilings of matmul.py for one size, and compares the winner with the default."""

import argparse
import functools
from typing import Any

import matmul
import tlasim

SIDES = [32, 64, 96, 128, 192, 256]
SPACE = {"tile_m": SIDES, "tile_n": SIDES, "tile_k": [64, 128, 256], "l0_k": [32, 64]}


def build(**parameters: Any) -> tuple[Any, ...]:
    problem = matmul.prepare(**parameters)
    return problem.compiled, problem.arguments, problem.block_num


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("m", 1024), ("n", 1536), ("k", 1024), ("blocks", 32)):
        parser.add_argument(f"--{name}", type=int, default=default, help=f"[{default}]")
    parser.add_argument("--out", default="tuning", help="for the CSV, the plot and resuming")
    parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler to use")
    size = vars(parser.parse_args())
    out, cluster = size.pop("out"), size.pop("cluster")

    default_tiling = matmul.prepare(**size)
    expected = default_tiling.reference(*default_tiling.float_inputs())
    tuning = tlasim.tune(
        functools.partial(build, **size), SPACE, expected, out=out, cluster=cluster
    )
    print(tuning)
    before = default_tiling.launch().time_us
    print(
        f"The default tiling takes {before:.2f} us, and the fastest {tuning.best.time_us:.2f} us."
    )


if __name__ == "__main__":
    main()
