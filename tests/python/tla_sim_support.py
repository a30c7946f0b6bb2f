"""Small assembly kernels, and ways to run them from the command line and in this process."""

import json
import subprocess
import sysconfig
from pathlib import Path

import h5py
import numpy as np

from tlasim import _native

TLA_SIM = str(Path(sysconfig.get_path("scripts")) / "tla-sim")
SAMPLES = Path(__file__).parent.parent / "samples"

# Block b sets y[16 * b] to x[b] + offset.
SHIFT = r"""
.kernel shift
.argument x type=i32 shape=[?] stride=[1] origin=[?] coord=[0] sample_origin=[4]
.argument y type=i32 shape=[?] stride=[1] origin=[?] coord=[0] sample_origin=[64]
.argument offset type=i32 sample_data="\x07\x00\x00\x00"
.function main kind=vector
  block_idx r0
  arg r1, x, value
  arg r2, y, value
  arg r3, offset, value
  mul r4, i64, r0, 4
  add r1, i64, r1, r4
  mul r4, i64, r0, 64
  add r2, i64, r2, r4
  load r5, i32, gm, r1
  add r5, i32, r5, r3
  store i32, gm, r2, r5
"""

# A random walk, of which nothing can tell whether it will end.
ENDLESS = """
.kernel endless
.function main kind=vector
  loop
    mul r0, i64, r0, 5
    add r0, i64, r0, 1
    while r0
  end
"""


def idle(*arguments):
    """A kernel that leaves these arguments as they are."""
    lines = "".join(f".argument {argument}\n" for argument in arguments)
    return f".kernel idle\n{lines}.function main kind=vector\n  mov r0, 0\n"


def build(source, path="kernel.bin"):
    kernel = _native.Kernel.assemble(source)
    kernel.save(path)
    return kernel


def run(*flags, **options):
    command = [TLA_SIM, *map(str, flags)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


def objdump(*flags):
    command = [Path(TLA_SIM).with_name("tla-objdump"), *flags]
    return subprocess.check_output(command, text=True, timeout=60)


def report(*flags):
    done = run(*flags, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def outputs(*flags):
    report(*flags, "--out", "out.h5")
    with h5py.File("out.h5") as file:
        return {name: dataset[()] for name, dataset in file.items()}


def refusal(*flags, **options):
    """The one line of a run that must end with status 2."""
    done = run(*flags, **options)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    (line,) = (line for line in done.stderr.splitlines() if not line.startswith("tla-sim: note:"))
    return line


def tensor(array, write_protected=False):
    view = _native.DlpackTensor(array)
    layout = _native.packed_layout("RowMajor", view.dtype, view.shape)
    return _native.TensorArgument(
        view.dtype, view.address, array.nbytes, layout, write_protected, view.shape
    )


def launch_shift(x, y, offset, **options):
    arguments = [tensor(x), tensor(y), _native.ScalarArgument("i32", offset)]
    return _native.launch(_native.Kernel.assemble(SHIFT), arguments, **options)


def shifted(x, y, offset):
    expected = y.copy()
    expected[: 16 * len(x) : 16] = x + np.int32(offset)
    return expected
