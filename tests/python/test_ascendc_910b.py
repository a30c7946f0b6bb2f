"""The 910B's Ascend C, built for the host, gives the instructions and bits of its kernel.bin."""

import importlib
from pathlib import Path

import numpy as np
import pytest
import random_kernels
import tla_sim_support
from ascendc_support import assert_same_outputs, instructions
from kernel_helpers import tensor
from ops.cube_support import to_l1
from ops.support import Stored, on_chip, run, small, staged
from test_910b import ONLY_ON_950
from test_ascendc import CASES, compare_capture

import tlasim
import tlasim.tla as tla
from tlasim import _native

pytestmark = pytest.mark.filterwarnings("ignore::tlasim.errors.TlaPortabilityWarning")

TRANSPOSED = dict(m=65, n=44, k=104, column_major_a=True, tile_m=64, tile_n=64, blocks=1)
EXAMPLES = [
    *(case for case in CASES if case[0] not in ONLY_ON_950),
    ("matmul", dict(TRANSPOSED, dtype="float32", out_dtype="float32")),
    ("matmul", dict(TRANSPOSED, dtype="int8", out_dtype="int32")),
]


@pytest.fixture(autouse=True)
def captured_on_the_910b(tmp_path):
    with tlasim.options(platform="a2a3sim", capture=tmp_path / "captured"):
        yield


def scalar_addresses(listing, name):
    issued = (entry for core in instructions(listing).values() for entry in core)
    accesses = (access for entry in issued if entry["name"] == name for access in entry["accesses"])
    return {(access["owner"], access["start"]) for access in accesses if access["memory"] == "gm"}


@pytest.mark.parametrize(("name", "parameters"), EXAMPLES, ids=str)
def test_an_example(name, parameters, tmp_path):
    importlib.import_module(name).prepare(**parameters).run()
    compare_capture(tmp_path)
    # A board's pipe buffer is not cleared, so no record may be read that was not written.
    listing = tmp_path / "host.jsonl"
    assert scalar_addresses(listing, "load") <= scalar_addresses(listing, "store")


@pytest.mark.parametrize("seed", range(3))
def test_a_random_kernel(seed, tmp_path):
    assert random_kernels.check(random_kernels.generate(seed)) == []
    compare_capture(tmp_path)


def test_drains_that_take_several_calls(tmp_path):
    @tla.kernel(auto_sync="v0")
    def cubed(c, a):
        with tla.cube():
            left, square = to_l1(a), on_chip(a, "l1")
            total, right = on_chip(a, "l0c"), staged(left, "l0b")
            for source, target in [(left, square), (square, c)]:
                tla.mmad(total, staged(source, "l0a"), right, init_c=True)
                tla.copy(target, total)

    a = small((21, 21), np.float32)
    c = Stored(np.zeros((21, 21), np.float32), tla.arch.zN)
    run(cubed, c, a)
    np.testing.assert_array_equal(c.read(), a @ a @ a)
    compare_capture(tmp_path)


def test_a_launch_frame():
    @tla.kernel
    def kernel(out, columns):
        with tla.ClusterKernel(columns, 2, cluster_dims=2, prelude="#define SPARE 1") as (x, y):
            out[32 * (y * columns + x)] = 10 * y + x

    out = np.zeros(32 * 8, np.int32)
    kernel(tensor(out), 4)()
    assert out[::32].tolist() == [0, 1, 2, 3, 10, 11, 12, 13]
    (capture,) = Path("captured").iterdir()
    flags = capture / "kernel.bin", "--case", capture / "case.h5", "--ascendc", "--allow-native"
    np.testing.assert_array_equal(tla_sim_support.outputs(*flags)["out"], out)


CASTS = {
    "f32": ["f16", "bf16", "i16", "i32", "i64"],
    "f16": ["f32", "i8", "u8", "i16", "i32"],
    "i32": ["f32", "i16", "i64"],
    "i16": ["f16", "f32"],
    **dict.fromkeys(["bf16", "i64"], ("f32", "i32")),
    **dict.fromkeys(["i8", "u8"], ("f16",)),
}


def ub_work():
    """Instructions that write from r0 on, with uneven strides and under an uneven mask."""

    def line(op, t, rest, dst="64, 512", a="a=0, aBlock=96, aRepeat=32, "):
        return f"ub_{op} r0, {t}, 2, 0x7F0F00FFFFFF3FF5, 0x13, {dst}, {a}{rest}".rstrip(", ")

    b, floats = "b=1024, bBlock=32, bRepeat=288", ["f16", "f32"]
    for t in [*floats, "i16", "i32"]:
        yield from (line(op, t, b) for op in ("add", "sub", "mul", "min", "max"))
        yield from (line(op, t, "b=0x4041") for op in ("adds", "muls", "mins", "maxs"))
    for t in floats:
        yield from (line(op, t, "") for op in ("abs", "exp", "log", "sqrt"))
        yield from (line("div", t, b), line("select", t, f"{b}, bits=1536"))
        yield from (line(f"reduce_{op}", t, "", "32, 24") for op in ("add", "max", "min"))
        for test in ("eq", "ne", "lt", "le", "gt", "ge"):
            yield from (line("cmp", t, f"{b}, test={test}"), line("cmps", t, f"b=9, test={test}"))
    for t in ("i16", "u16", "i32", "u32"):
        yield from (line(op, t, f"b={by}") for op in ("shls", "shrs") for by in (3, 70))
        yield from (line("copy", t, ""), line("dup", t, "value=77", a=""))
        yield line("gather", t, "a=64, offsets=2048", "32, 512", a="")
    for t in ("u16", "u32"):
        yield line("brcb", t, "a=32", a="")
        for kept in ("bits", "even", "odd", "fourth0", "fourth1", "fourth2", "fourth3"):
            yield line("compress", t, f"kept={kept}, bits=1536")
    yield from (line("and", "u16", b), line("or", "i16", b), line("not", "u16", ""))
    yield line("cast", "f16", "from=f32, rounding=odd")
    for source, targets in CASTS.items():
        for to in targets:
            for index, rounding in enumerate(("rint", "round", "floor", "ceil", "trunc")):
                yield line("cast", to, f"from={source}, rounding={rounding}, saturate={index % 2}")


def test_every_vector_instruction_and_type_gives_the_same_bits():
    work = list(ub_work())
    steps = "".join(
        f"ub_dup r0, u32, 4, -1, 0, 32, 256, 0\n{step}\npipe_barrier ALL\n"
        "copy_ub2gm r2, r0, 1, 1024, 0, 0, u8\nadd r2, i64, r2, 1024\npipe_barrier ALL\n"
        for step in work
    )
    tla_sim_support.build(
        f""".kernel lanes arch=dav2201
        .argument x type=u8 origin=[3072]
        .argument y type=u8 origin=[{1024 * len(work)}]
        .function main kind=vector
        mov r0, 4096
        arg r1, x, value
        arg r2, y, value
        copy_gm2ub 0, r1, 1, 3072, 0, 0, u8
        pipe_barrier ALL
        {steps}"""
    )
    rng = np.random.default_rng(0)
    offsets = 4 * rng.integers(0, 400, 256, np.uint32)
    np.save("x.npy", np.concatenate([rng.integers(0, 256, 2048, np.uint8), offsets.view("u1")]))
    flags = ["kernel.bin", "--arg", "x=x.npy", "--no-check"]
    wanted, got = (tla_sim_support.outputs(*flags, *more)["y"] for more in ([], ["--ascendc"]))
    differs = (wanted != got).reshape(len(work), 1024).any(axis=1)
    assert [step for step, wrong in zip(work, differs, strict=True) if wrong] == []


@pytest.mark.parametrize(
    ("rows", "size", "stride"),
    [(4100, 32, 32), (16, 20, 50), (16, 32, 0), (3, 20, 70_000), (1, 32, 0)],
)
def test_rows_that_no_one_call_takes_reach_l1(rows, size, stride):
    """The last 16 rows come back as a product with the identity."""
    shown = min(rows, 16)
    tla_sim_support.build(
        """.kernel rows arch=dav2201
        .argument x type=i8 origin=[150000]
        .argument one type=i8 origin=[1024]
        .argument y type=i32 origin=[512]
        .argument rows type=i64
        .argument size type=i64
        .argument stride type=i64
        .function main kind=cube
        arg r0, x, value
        arg r1, one, value
        arg r2, y, value
        arg r3, rows, value
        arg r4, size, value
        arg r5, stride, value
        copy_gm2l1_nd2nz 0, r1, i8, 32, 32, 32, 0
        copy_gm2l1 1024, r0, r3, r4, r5, 32
        pipe_barrier ALL
        min r6, i64, r3, 16
        sub r7, i64, r3, r6
        mul r7, i64, r7, 32
        add r7, i64, r7, 1024
        load_l0a 0, r7, 1, 0, 0
        load_l0b 0, 0, 2, 512, 512
        pipe_barrier ALL
        mmad 0, 0, 0, i8, i8, 16, 32, 32, 1, aLayout=zZ
        pipe_barrier ALL
        copy_l0c2gm r2, 0, i32, i32, r6, 32, 1024, 128"""
    )
    x = np.random.default_rng(0).integers(-128, 128, 150_000, np.int8)
    np.save("x.npy", x)
    np.save("one.npy", np.eye(32, dtype=np.int8).ravel())
    values = f"x=x.npy one=one.npy rows={rows} size={size} stride={stride}".split()
    y = assert_same_outputs(*(f"--arg={value}" for value in values))["y"].reshape(16, 32)
    starts = stride * np.arange(rows - shown, rows)
    np.testing.assert_array_equal(y[:shown, :size], x[starts[:, None] + np.arange(size)])
    assert not y[:shown, size:].any()


@pytest.mark.parametrize(
    ("drain", "lacking"),
    [
        ("copy_l0c2l1 0, 0, f32, f32", "f32 to l1"),
        ("copy_l0c2gm 0, 0, i32, i32", "fractals of i32"),
    ],
)
def test_a_drain_that_the_chip_lacks_is_refused(drain, lacking):
    with pytest.raises(_native.InputError, match=f":3: .* Ascend 910B writes no {lacking}"):
        tla_sim_support.build(
            f".kernel k arch=dav2201\n.function main kind=cube\n{drain}, 16, 16, 1024, 512, nz"
        )
