"""Seeded random kernels, each with inputs and the outputs that NumPy gives for it.

    program = generate(seed)        # program.source is the kernel's text
    problems = check(program)       # empty if the simulator agrees with NumPy

Another back end needs only `program.kernel()`, `program.arguments()` and `program.compare(...)`.
"""

from .program import Program, check, generate

__all__ = ["Program", "check", "generate"]
