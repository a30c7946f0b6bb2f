"""Runs the RUN lines of each .mlir and .s file with the tools that are on PATH."""

import os
import tempfile

import lit.formats

config = globals()["config"]
config.name = "tla-sim"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".s"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = os.path.join(tempfile.gettempdir(), f"tlasim-lit-{os.getuid()}")
config.environment["PATH"] = os.environ["PATH"]
