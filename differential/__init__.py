"""The differential suite: the simulator against a board. docs/hardware.md describes it."""
