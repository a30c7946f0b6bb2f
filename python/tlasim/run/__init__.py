"""The `tla-run` command, and the simulated torch device behind its `torch_npu` stand-in."""
