"""Checks a range of random kernels: `python -m random_kernels FIRST STOP`, in tests/python."""

import argparse
import sys
import warnings

import tlasim.tla as tla

from . import check, generate


def main():
    parser = argparse.ArgumentParser(prog="random_kernels", description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("stop", type=int, help="the seed after the last")
    parser.add_argument("--options", default="", help="the options of tla.compile")
    parser.add_argument("--show", action="store_true", help="print each kernel")
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.stop)
    if not seeds:
        parser.error("the range holds no seed")
    warnings.simplefilter("ignore", tla.TlaPortabilityWarning)
    failed = 0
    for seed in seeds:
        program = generate(seed)
        if arguments.show:
            print(program.source)
        problems = check(program, arguments.options)
        failed += bool(problems)
        for problem in problems:
            print(f"seed {seed}: {problem}", flush=True)
    print(f"{len(seeds) - failed} of {len(seeds)} programs agree with NumPy")
    return int(failed > 0)


sys.exit(main())
