"""What the tests of the language share."""

import inspect

import numpy as np

import tlasim.tla as tla


def tensor(array, layout_tag=tla.arch.RowMajor):
    return tla.from_dlpack(array, layout_tag=layout_tag)


def launch(kernel, *arguments, block_num=1):
    """Compiles without the cache and launches, with each array as a RowMajor tensor."""
    bound = [tensor(a) if isinstance(a, np.ndarray) else a for a in arguments]
    return kernel(*bound, cache=False)(block_num=block_num)


def outputs(kernel, count, *arguments):
    """The Int32 values that the kernel writes into its first argument."""
    out = np.full(count, -999, np.int32)
    launch(kernel, out, *arguments)
    return out.tolist()


def marked_line(function, mark="# here"):
    """The number and the text of the function's line that ends in the mark."""
    lines, first = inspect.getsourcelines(inspect.unwrap(function))
    (found,) = [(first + i, s.strip()) for i, s in enumerate(lines) if s.rstrip().endswith(mark)]
    return found
