"""The decorators and `compile`, as release 2.1 has them."""

from tlasim.tla import TlaJitFunction, compile, jit, kernel

__all__ = ["TlaJitFunction", "compile", "jit", "kernel"]
