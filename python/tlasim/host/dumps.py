"""The files that CATLASS_DSL_KEEP and CATLASS_DSL_PRINT_IR ask for."""

from __future__ import annotations

import os
from pathlib import Path

from ..errors import TlaKernelCompileError
from ..files import write_whole
from .compiled import CompiledKernel


def _kept(kernel: CompiledKernel, print_ir: bool) -> dict[str, bytes]:
    words = set(os.environ.get("CATLASS_DSL_KEEP", "").lower().replace(",", " ").split())
    files = {}
    if words & {"ir", "all"}:
        files[".mlir"] = kernel.tlair_mlir.encode()
    if words & {"ir-debug", "all"}:
        files[".lowered.mlir"] = kernel.lowered_llvm.encode()
    if words & {"kernel", "all"}:
        files[".bin"] = kernel._kernel.to_bytes()
    if print_ir:
        dumps = [f"// after {name}\n{text}" for name, text in kernel._compiled.pass_dumps()]
        files[".passes.mlir"] = "\n".join(dumps).encode()
    return files


def write_dumps(kernel: CompiledKernel, print_ir: bool) -> None:
    """Writes them into CATLASS_DSL_DUMP_DIR, or else beside the binary."""
    for suffix, data in _kept(kernel, print_ir).items():
        folder = Path(os.environ.get("CATLASS_DSL_DUMP_DIR") or kernel.cache_dir).expanduser()
        path = folder / (kernel.entrypoint + suffix)
        try:
            write_whole(path, data)
        except OSError as error:
            raise TlaKernelCompileError(f"cannot write {path}: {error.strerror}") from error
