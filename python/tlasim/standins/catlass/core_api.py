"""The operations of kernels, which the vendor defines under this name."""

from .runtime import __getattr__ as __getattr__
