"""A kernel's Ascend C, built for the host, gives the instructions and bits of its kernel.bin."""

import importlib
import subprocess
from pathlib import Path

import numpy as np
import pytest
import random_kernels
import tla_sim_support
from ascendc_support import assert_same_as_ascendc, assert_same_outputs
from test_examples import NAMES

import tlasim
from differential.probes import probed_instructions, probes_for
from tlasim import _native

OBJDUMP = Path(tla_sim_support.TLA_SIM).with_name("tla-objdump")
CASES = [
    ("add", dict(length=2001, chunk=256, blocks=3)),
    ("matmul", dict(m=300, n=130, k=270, blocks=2)),
    ("softmax", dict(rows=11, columns=200, blocks=2)),
    ("rms_norm", dict(rows=7, columns=177, blocks=2)),
    ("matmul_epilogue", dict(m=75, n=99, k=50, blocks=2)),
    ("mx_matmul", dict(m=17, n=150, k=192, dtype="fp4", blocks=1)),
    ("flash_attention", dict(heads=1, length=150, depth=64, causal=True, blocks=2)),
    ("ring_attention", dict(heads=1, length=150, depth=64, blocks=2)),
    ("prefetch", dict(rows=11, columns=64, rounds=2, blocks=2)),
    ("simt_spmv", dict(rows=150, columns=99, blocks=2)),
]


def compare_capture(folder):
    (capture,) = (folder / "captured").iterdir()
    assert assert_same_as_ascendc(capture, folder, tla_sim_support.TLA_SIM) > 0


def ascendc_of(assembly):
    tla_sim_support.build(assembly)
    return subprocess.run([OBJDUMP, "kernel.bin", "--ascendc"], capture_output=True, text=True)


def test_every_example_has_a_case():
    assert sorted(name for name, _ in CASES) == NAMES


@pytest.mark.parametrize("arch", ["3510", "2201"])
def test_every_instruction_that_has_a_probe_has_a_call(arch):
    for probe in filter(probed_instructions, probes_for(_native.default_chip(arch))):
        done = ascendc_of(probe.source(arch))
        assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(("name", "parameters"), CASES, ids=str)
def test_an_example(name, parameters, tmp_path):
    with tlasim.options(capture=tmp_path / "captured"):
        importlib.import_module(name).prepare(**parameters).run()
    compare_capture(tmp_path)


@pytest.mark.filterwarnings("ignore::tlasim.errors.TlaPortabilityWarning")
@pytest.mark.parametrize("seed", range(4))
def test_a_random_kernel(seed, tmp_path):
    with tlasim.options(capture=tmp_path / "captured"):
        assert random_kernels.check(random_kernels.generate(seed)) == []
    compare_capture(tmp_path)


INTEGERS = ["i8", "u8", "i16", "i32", "u32", "i64", "u64"]
FLOATS = ["f16", "bf16", "f32"]
SCALAR_WORK = [
    *(f"{op} r9, {t}, r4, r5" for op in ("add", "mul", "min", "max") for t in INTEGERS + FLOATS),
    *(f"{op} r9, {t}, r4, r6" for op in ("div", "rem") for t in INTEGERS),
    *(f"{op} r9, {t}, r4, r7" for op in ("shl", "shr") for t in INTEGERS),
    *(f"{op} r9, {t}, r4" for op in ("neg", "abs") for t in INTEGERS + FLOATS),
    *(f"cmp r9, {t}, {test}, r4, r5" for test in ("ne", "le") for t in INTEGERS + FLOATS),
    *(f"convert r9, {a}, {b}, r4" for a in INTEGERS + FLOATS for b in ["i32", "u64", *FLOATS]),
    *(f"convert r9, {t}, f32, r4" for t in ("f8e4m3fn", "f8e5m2", "i1")),
    *(f"convert r9, f32, {t}, r4" for t in ("f8e4m3fn", "f8e5m2")),
]


def test_scalar_arithmetic_on_any_bits():
    count, each = 400, len(SCALAR_WORK)
    steps = "".join(f"{s}\nstore i64, gm, r1, r9\nadd r1, i64, r1, 8\n" for s in SCALAR_WORK)
    tla_sim_support.build(
        f""".kernel scalars
        .argument x type=i64 origin=[{count}]
        .argument y type=i64 origin=[{count * each}]
        .function main kind=vector
        arg r0, x, value
        arg r1, y, value
        for r2, 0, {count}, 1
        mov r5, r4
        load r4, i64, gm, r0
        add r0, i64, r0, 8
        or r6, i64, r5, 1
        and r7, i64, r5, 127
        {steps}
        end"""
    )
    rng = np.random.default_rng(0)
    ordinary = (rng.standard_normal(190) * 10.0 ** rng.integers(-9, 6, 190)).astype(np.float32)
    edges = [0, -1, 1, -(1 << 63), -1, 0x7F800000, 0x80000000, 0x7C00, 0x43E80000, 0x1010001]
    anything = rng.integers(-(1 << 63), 1 << 63, 200) >> rng.integers(0, 60, 200)
    np.save("x.npy", np.concatenate([edges, ordinary.view(np.uint32), anything]))
    flags = ["kernel.bin", "--arg", "x=x.npy", "--no-check"]
    wanted, got = (tla_sim_support.outputs(*flags, *more)["y"] for more in ([], ["--ascendc"]))
    differs = (wanted != got).reshape(count, each).any(axis=0)
    assert [step for step, wrong in zip(SCALAR_WORK, differs, strict=True) if wrong] == []


@pytest.mark.parametrize(
    ("bounds", "indices"),
    [("0, r0, 1", range(65_540)), ("131077, 5, -2", range(131_077, 5, -2))],
    ids=["given", "constant"],
)
def test_a_simd_loop_outlasts_the_hardwares_counter(bounds, indices):
    tla_sim_support.build(
        f""".kernel long_loop
        .argument y type=i64 origin=[1]
        .function work kind=simd parameters=1
        for r1, {bounds}
        add r2, i64, r2, r1
        end
        store i64, ub, 0, r2
        .function main kind=vector
        arg r0, y, value
        call_simd work, {len(indices)}
        pipe_barrier ALL
        copy_ub2gm r0, 0, 1, 8, 0, 0, u8"""
    )
    assert assert_same_outputs()["y"].tolist() == [sum(indices)]


@pytest.mark.parametrize(
    ("arch", "core", "work", "qualifiers"),
    [
        ("3510", "vector", "mov r0, 0", "__global__ __vector__"),
        ("2201", "cube", "mov r0, 0", "__global__ __cube__"),
        ("3510", "cube", "cross_set FIX, 0, 1", "__schedmode__(1) __global__ __mix__(1, 0)"),
        ("2201", "vector", "cross_set V, 1, 1", "__global__ __mix__(0, 1)"),
    ],
)
def test_a_kernel_with_cross_core_flags_is_declared_mixed(arch, core, work, qualifiers):
    source = ascendc_of(f".kernel k arch=dav{arch}\n.function main kind={core}\n{work}").stdout
    assert f'extern "C" {qualifiers} void k_global(' in source
    assert ("asc_set_ffts_base_addr" in source) == (arch == "2201" and "cross" in work)


def test_names_paths_and_texts_stay_text():
    done = ascendc_of(
        r""".kernel "a\n#error name"
        .argument "x) { bad(" type=i32 origin=[1]
        .allocation "b\n#error buffer\\" memory=ub bytes=32
        .text "100% \"{i32}\"\\ ??/"
        .function main kind=vector
        .at 0
        addr r0, 0
        print 0, 7
        .location file=0 line=1
        .source "p\"\n#error path"
        "line \\\n"
        """
    )
    assert done.returncode == 0
    assert not [line for line in done.stdout.splitlines() if line.startswith("#error")]
    printed = tla_sim_support.report("kernel.bin", "--ascendc")["prints"]
    assert [line.split("block=0 ")[1] for line in printed] == ['100% "7"\\ ??/']


def test_what_the_api_lacks_is_refused_with_its_line():
    done = ascendc_of(
        """.kernel wide
        .function lanes kind=simd
        vadd v0, i64, v1, v2
        .function main kind=vector
        call_simd lanes"""
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert ":3: the Ascend 950's Ascend C has no call for `vadd v0, i64" in done.stderr


def lane_work(t):
    """Instructions that leave a result in v2, for every form that the API has for this type."""
    bits = 16 if t == "bf16" else int(t[1:])
    binary = ["vadd", "vsub", "vmul", "vmin", "vmax", "vxor", "vselect"]
    unary, scalar = ["vneg", "vabs", "vnot", "vbroadcast", "vsqueeze"], ["vadds", "vmuls", "vmins"]
    binary += ["vdiv"] * (bits > 8) + ["vshl", "vshr"] * (t not in FLOATS)
    unary += ["vexp", "vlog", "vsqrt"] * (t in FLOATS)
    unary += ["vreduce_add", "vreduce_max"] * (bits > 8 and t != "bf16")
    yield from (f"{op} v2, {t}, v0, v1, p0" for op in binary)
    yield from (f"{op} v2, {t}, v0, p0" for op in unary)
    yield from (f"{op} v2, {t}, v0, 0x4041, p0" for op in scalar)
    yield f"vcmp p1, {t}, ne, v0, v1, p0\nvselect v2, {t}, v0, v1, p1"
    yield f"vcmps p1, {t}, lt, v0, 3, p0\nvselect v2, {t}, v0, v1, p1"
    yield f"vinterleave v2, v3, {t}, v0, v1"
    dists = ["unaligned", "broadcast", "unpack", "block"]
    dists += ["upsample"] * (bits < 32) + ["element_to_block"] * (bits > 8)
    yield from (f"vload v2, {t}, {dist}, 32" for dist in dists)
    if t != "bf16":
        yield f"varange v2, {t}, 0, 1"
    if bits > 8:
        yield f"varange v3, i32, 5, 1\nvgather v2, {t}, 0, v3, p0"
    for mask in (f"ptail p1, {t}, 13", f"pset p1, {t}, M4"):
        before = "vstore u8, norm, 512, v1\nvstore u8, norm, 768, v1"
        yield f"{mask}\n{before}\nvstore {t}, unaligned, 516, v0, p1\nvload v2, u8, norm, 512"


def test_every_lane_type_gives_the_same_bits():
    types = ["i8", "u8", "i16", "u16", "i32", "u32", *FLOATS]
    work = [f"pset p0, {t}, M3\n{step}" for t in types for step in lane_work(t)]
    steps = "".join(f"{s}\nvstore u8, norm, {1024 + 256 * i}, v2\n" for i, s in enumerate(work))
    tla_sim_support.build(
        f""".kernel lanes
        .argument x type=u8 origin=[512]
        .argument y type=u8 origin=[{256 * len(work)}]
        .function work kind=simd
        vload v0, u8, norm, 0
        vload v1, u8, norm, 256
        {steps}
        .function main kind=vector
        arg r0, x, value
        arg r1, y, value
        copy_gm2ub 0, r0, 1, 512, 0, 0, u8
        pipe_barrier ALL
        call_simd work
        pipe_barrier ALL
        copy_ub2gm r1, 1024, 1, {256 * len(work)}, 0, 0, u8"""
    )
    np.save("x.npy", np.random.default_rng(0).integers(0, 256, 512, np.uint8))
    flags = ["kernel.bin", "--arg", "x=x.npy", "--no-check"]
    wanted, got = (tla_sim_support.outputs(*flags, *more)["y"] for more in ([], ["--ascendc"]))
    differs = (wanted != got).reshape(len(work), 256).any(axis=1)
    assert [step for step, wrong in zip(work, differs, strict=True) if wrong] == []
