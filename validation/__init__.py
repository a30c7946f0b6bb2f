"""Holds the simulator's times to published measurements of silicon."""
