"""The memories."""

from tlasim.tla import AddressSpace

__all__ = ["AddressSpace"]
