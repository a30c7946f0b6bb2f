"""Checks that the tensors which tla-sim saved for the example matmul satisfy c = a @ b."""

import sys

import h5py
import numpy as np


def main(path: str) -> None:
    with h5py.File(path) as tensors:
        a, b, c = (tensors[name][()] for name in "abc")
    expected = a.astype(np.float64) @ b.astype(np.float64)
    scale = np.abs(expected).max()
    error = np.abs(c - expected).max()
    tolerance = scale * max(float(np.finfo(c.dtype).eps), 1e-5)
    # Strict, so that inputs of all zeros prove nothing.
    if not error < tolerance:
        sys.exit(f"{path}: c differs from NumPy's a @ b by {error:.3g}; allowed: {tolerance:.3g}")
    print(f"tla-sim agrees with NumPy: the largest error is {error:.2g}, in values to {scale:.3g}")


if __name__ == "__main__":
    main(sys.argv[1])
