"""Kernels with a known bound, and ways to read what tracing them gives."""

import base64
import json
import re
import subprocess
import sysconfig
import zlib
from pathlib import Path

import h5py
import numpy as np

from tlasim import _native

TLA_VIEW = str(Path(sysconfig.get_path("scripts")) / "tla-view")

# In each kernel, the line that bounds it ends in `; here`.
VECTOR_PARTS = """
.argument x type=f32 origin=[1048576]
.allocation ping memory=ub address=0 bytes=32768
.allocation pong memory=ub address=32768 bytes=32768
.allocation out memory=ub address=65536 bytes=32768
"""


def streaming(name, buffers, exps, mark, sync="flags"):
    """Loads 32 chunks of x into one or two buffers, and takes `exps` exponentials of each."""
    here = {"copy": "", "call": "", "barrier": "", mark: " ; here"}
    wait_free, set_free = "wait_flag MTE2, V, r1", "set_flag V, MTE2, r1"
    prime = "for r1, 0, {0}, 1\n  {1}\n  end"
    before, after = prime.format(buffers, set_free), prime.format(buffers, wait_free)
    arithmetic = "vexp v0, f32, v0, all\n  " * exps
    if sync == "barrier":
        before = after = wait_free = ""
        set_free = "pipe_barrier ALL" + here["barrier"]
    return f"""
.kernel {name}
{VECTOR_PARTS}
.function exps kind=simd parameters=2
  for r2, 0, {32768 if exps else 256}, 256
  add r3, i64, r0, r2
  add r4, i64, r1, r2
  vload v0, f32, norm, r3
  {arithmetic}vstore f32, norm, r4, v0, all
  end
.function main kind=vector
  addr r5, ping
  addr r6, pong
  addr r7, out
  arg r8, x, value
  {before}
  for r0, 0, 32, 1
  rem r1, i64, r0, {buffers}
  select r2, r1, r6, r5
  {wait_free}
  copy_gm2ub r2, r8, 1, 32768, 32768, 32768, f32{here["copy"]}
  set_flag MTE2, V, r1
  wait_flag V, MTE2, r1
  call_simd exps, r2, r7{here["call"]}
  {set_free}
  add r8, i64, r8, 32768
  end
  {after}
"""


CUBE = """
.kernel cube
.argument x type=f16 origin=[16384]
.allocation tile memory=l1 bytes=32768
.allocation a memory=l0a bytes=32768
.allocation b memory=l0b bytes=32768
.allocation c memory=l0c bytes=65536
.function main kind=cube
  arg r0, x, value
  addr r1, tile
  addr r2, a
  addr r3, b
  addr r4, c
  copy_gm2l1 r1, r0, 1, 32768, 32768, 32768
  set_flag MTE2, MTE1, 0
  wait_flag MTE1, MTE2, 0
  copy_l12l0a r2, r1, f16, 8, 8, 4096, 4096, 0
  copy_l12l0b r3, r1, f16, 8, 8, 4096, 4096, 0
  set_flag MTE1, M, 0
  wait_flag M, MTE1, 0
  for r5, 0, 200, 1
  mmad r4, r2, r3, f16, f16, 128, 128, 128, 1, 0, 0, off ; here
  end
"""

SCALAR = f"""
.kernel scalar
{VECTOR_PARTS}
.function main kind=vector
  arg r0, x, value
  addr r1, ping
  for r2, 0, 8, 1
  for r3, 0, 5000, 1 ; here
  mul r4, i64, r4, r3
  end
  copy_gm2ub r1, r0, 1, 256, 256, 256, f32
  add r1, i64, r1, 256
  end
"""

DEADLOCK = f"""
.kernel hangs
{VECTOR_PARTS}
.function main kind=vector
  arg r0, x, value
  addr r1, ping
  copy_gm2ub r1, r0, 1, 256, 256, 256, f32
  wait_flag MTE3, MTE2, 0 ; here
"""

# The third copy starts past the end of x.
OVERRUN = f"""
.kernel overruns
{VECTOR_PARTS}
.function main kind=vector
  arg r0, x, value
  addr r1, ping
  for r2, 0, 3, 1
  copy_gm2ub r1, r0, 1, 256, 256, 256, f32 ; here
  add r0, i64, r0, 2097152
  add r1, i64, r1, 256
  end
"""

BOUND_BY = {
    "MTE2": streaming("loads", 2, 0, "copy"),
    "V": streaming("exps", 2, 8, "call"),
    "no_double_buffer": streaming("single", 1, 1, "copy"),
    "no_overlap": streaming("barrier", 2, 1, "barrier", sync="barrier"),
    "M": CUBE,
    "S": SCALAR,
}


def marked_line(source):
    (number,) = (n for n, line in enumerate(source.split("\n"), 1) if line.endswith("; here"))
    return number


def run_tool(tool, *flags, **options):
    command = [Path(TLA_VIEW).with_name(tool), *map(str, flags)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def trace(source, *flags, path="trace.h5", status=0):
    """Runs assembly text or a kernel's file under `tla-sim --trace`, and gives its report."""
    if isinstance(source, str):
        _native.Kernel.assemble(source).save("kernel.bin")
        source = "kernel.bin"
    done = run_tool("tla-sim", source, "--trace", path, "--json", *flags)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def view(*flags):
    done = run_tool("tla-view", *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout


def analysis(*paths):
    return json.loads(view(*(paths or ["trace.h5"]), "--json"))


def read(path="trace.h5"):
    """The description and the columns."""
    with h5py.File(path) as file:
        columns = {name: column[()].astype(np.int64) for name, column in file["events"].items()}
        return json.loads(file["run"][()].tobytes()), columns


def page_data(html):
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script', html, re.DOTALL)[1])


def unpack(table):
    """The columns of a page's events or path."""
    types = {"u8": "<u1", "u16": "<u2", "i32": "<i4", "f64": "<f8"}
    columns = {}
    for name, column in table.items():
        if name != "count":
            raw = zlib.decompress(base64.b64decode(column["data"], validate=True))
            values = np.frombuffer(raw, types[column["type"]]).astype(np.int64)
            assert len(values) == table["count"]
            columns[name] = values.cumsum() if column["delta"] else values
    return columns
