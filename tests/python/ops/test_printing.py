"""What `tla.print` shows, in the vendor's formats."""

import re

import numpy as np
import pytest

import tlasim.tla as tla

from .cube_support import multiply, product, to_l1
from .support import ARITHMETIC, INTEGERS, offsets, run, small, staged, the_910b_has_no, tile


def scalar_lines(capfd):
    text = capfd.readouterr().out
    return re.findall(r"^TLA printf: core=(\d+) block=(\d+) (.*)$", text, re.MULTILINE)


def tensor_lines(capfd):
    lines = re.findall(r"^tla\.print (.*) values=\[(.*)\]$", capfd.readouterr().out, re.MULTILINE)
    return [(head, [float(value) for value in values.split(",")]) for head, values in lines]


@pytest.mark.parametrize("dtype", ARITHMETIC)
def test_a_scalar_alone_and_in_a_format(dtype, capfd):
    @tla.kernel
    def show(x):
        with tla.vector():
            tla.print(x[0])
            tla.print("{{{}}} is 100% {}", x[1], 7)

    whole = dtype in INTEGERS
    x = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max] if whole else [1.25, -np.inf], dtype)
    run(show, x)
    first = f"x={x[0]}" if whole else "v=1.250000"
    assert [text for *_, text in scalar_lines(capfd)] == [first, f"{{{x[1]}}} is 100% 7"]


@the_910b_has_no("SIMT")
def test_each_core_and_thread_prints_for_itself(capfd):
    @tla.kernel
    def show():
        with tla.cube():
            tla.print("cube")
        with tla.vector(), tla.vec.func(mode="simt", thread_block_dim=2):
            tla.print("{} {}", tla.arch.sub_block_idx(), tla.arch.thread_idx()[0])

    run(show, block_num=2)
    lines = scalar_lines(capfd)
    texts = ["0 0", "0 1", "1 0", "1 1", "cube"]
    assert sorted(line[1:] for line in lines) == [(block, t) for block in "01" for t in texts]
    assert len({core for core, block, _ in lines if block == "0"}) == 3


@pytest.mark.parametrize(
    ("dtype", "name"), [(np.float32, "float32"), (np.float16, "f16"), (np.int8, "i8")]
)
@pytest.mark.parametrize("memory", ["gm", "ub"])
def test_a_tile_up_to_a_run_time_length(memory, dtype, name, capfd):
    @tla.kernel(auto_sync="v0")
    def show(x, length):
        with tla.vector():
            part = tile(x, (1, 0), (2, 32))
            tla.print(part if memory == "gm" else staged(part), length)

    x = small((4, 32), dtype, limit=99)
    run(show, x, 40)
    head = f"dtype={name} subblock=0 shape=[2,32] count=40"
    assert tensor_lines(capfd) == [(head, x.ravel()[32:72].tolist())]


def test_tiles_of_the_cube_show_their_fractals(capfd):
    @tla.kernel(auto_sync="v0")
    def show(a):
        with tla.cube():
            local = to_l1(a)
            tla.print(local)
            tla.print(multiply(local, local, a))

    a = small((16, 16), np.float32)
    run(show, a)
    (first, operand), (second, result) = tensor_lines(capfd)
    assert [first, second] == [
        f"call={call} block=0 dtype=float32 shape=[16,16] count=256" for call in (0, 1)
    ]
    assert np.array_equal(np.array(operand)[offsets(tla.arch.zN, 16, 16, np.float32)], a)
    assert result == product(a, a).ravel().tolist()
