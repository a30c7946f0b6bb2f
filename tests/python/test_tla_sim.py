"""The tla-sim command: reports, samples, --arg and --out."""

import io
import os
import resource
import signal
import subprocess
from pathlib import Path

import h5py
import ml_dtypes
import numpy as np
import pytest
from process_support import await_writing
from tla_sim_support import (
    ENDLESS,
    SHIFT,
    TLA_SIM,
    build,
    idle,
    outputs,
    refusal,
    report,
    run,
    shifted,
)

DYNAMIC_MATRIX = "shape=[?,?] origin=[?,?] coord=[0,0]"


def test_runs_alone_from_the_samples_and_says_so():
    build(SHIFT)
    done = run("kernel.bin")
    numbers = report("kernel.bin")
    assert done.returncode == 0
    assert f"time    {numbers['time_us']:.3f} us\ncycles  {numbers['cycles']}\n" in done.stdout
    assert "one block runs" in done.stderr and "samples: x, y, offset" in done.stderr
    assert numbers["findings"] == []
    busy = {pipe["pipe"]: pipe["busy_cycles"] for pipe in numbers["pipes"]}
    assert busy.pop("S") > 0 and busy == {"MTE2": 0, "MTE3": 0, "V": 0}
    assert outputs("kernel.bin")["y"].tolist() == [7] + [0] * 63


def test_a_saved_block_count_is_used():
    build(SHIFT).save("kernel.bin", block_num=3)
    assert "one block" not in run("kernel.bin").stderr
    assert outputs("kernel.bin")["y"][::16].tolist() == [7, 7, 7, 0]


def test_invented_floats_repeat_and_kept_integers_return():
    floats = [f"{name} type={name} origin=[4096]" for name in ("f32", "f16", "bf16")]
    build(idle(*floats, r'kept type=i16 origin=[2] sample_data="\x05\x00\xff\xff"'))
    first, second = outputs("kernel.bin"), outputs("kernel.bin")
    assert first.pop("kept").tolist() == [5, -1]
    for name, values in first.items():
        assert np.abs(values).max() <= 1 and values.std() == pytest.approx(3**-0.5, rel=0.1)
        np.testing.assert_array_equal(values, second[name])


def test_invented_data_that_steers_suggests_a_case():
    branch = "  arg r0, n, value\n  load r1, i32, gm, r0\n  if r1\n  end\n"
    build(idle("n type=i32 origin=[1]") + branch)
    np.save("n.npy", np.int32([1]))
    assert "--case" in run("kernel.bin").stderr
    assert "--case" not in run("kernel.bin", "--arg", "n=n.npy").stderr


def test_arguments_of_other_sizes_than_the_samples():
    build(SHIFT)
    x, y = np.arange(100, dtype=np.int32), np.full(1600, -1, np.int32)
    np.save("x.npy", x)
    np.save("a=b.npy", y)
    flags = ["kernel.bin", "--arg=x=x.npy", "--arg=y=a=b.npy", "--arg=offset=-0x10"]
    flags += ["--block-num=100"]
    np.testing.assert_array_equal(outputs(*flags)["y"], shifted(x, y, -16))
    np.testing.assert_array_equal(outputs(*flags, "--timing-only")["y"], y)
    assert report(*flags)["cycles"] == report(*flags, "--timing-only", "--no-check")["cycles"]


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("byte_order", "<>")
def test_every_form_of_npy(version, order, byte_order):
    build(idle("t type=f32 shape=[2,3,4] stride=[12,4,1] origin=[2,3,4] coord=[0,0,0]"))
    values = np.arange(24).reshape(2, 3, 4) / 4
    with open("t.npy", "wb") as file:
        np.lib.format.write_array(file, values.astype(byte_order + "f4", order=order), version)
    np.testing.assert_array_equal(outputs("kernel.bin", "--arg", "t=t.npy")["t"], values)


def test_every_element_type_returns_with_its_values():
    plain = {"i1": np.bool_, "f16": np.float16, "f32": np.float32}
    plain |= {f"{k}{8 * n}": np.dtype(f"{k}{n}") for k in "iu" for n in (1, 2, 4, 8)}
    raw = {"f8e4m3fn": ml_dtypes.float8_e4m3fn, "f8e5m2": ml_dtypes.float8_e5m2}
    types = plain | raw | {"bf16": ml_dtypes.bfloat16, "f4e2m1": ml_dtypes.float4_e2m1fn}
    build(idle(*(f"{name} type={name} origin=[2,4]" for name in types)))
    values = np.array([[0, 1, -2, 3], [4, -6, 1, 0]])
    for name, dtype in types.items():
        np.save(name, values.astype(dtype))
    found = outputs("kernel.bin", *(f"--arg={name}={name}.npy" for name in types))
    for name, dtype in plain.items():
        np.testing.assert_array_equal(found[name], values.astype(dtype), strict=True)
    for name, dtype in raw.items():
        np.testing.assert_array_equal(found[name].view(dtype).astype(int), values)
    np.testing.assert_array_equal(found["bf16"], values.astype(np.float32), strict=True)
    assert found["f4e2m1"].tolist() == [[0x20, 0x5C], [0xF6, 0x02]]


def test_column_major_takes_the_transposed_buffer():
    printing = '  arg r0, t, origin, 0\n  arg r1, t, stride, 1\n  print "{i32} {i32}", r0, r1\n'
    build(idle(f"t type=i8 tag=ColumnMajor stride=[1,?] {DYNAMIC_MATRIX}") + printing)
    np.save("t.npy", np.zeros((5, 3), np.int8))
    assert report("kernel.bin", "--arg", "t=t.npy")["prints"][0].endswith(" 3 3")
    assert outputs("kernel.bin", "--arg", "t=t.npy")["t"].shape == (5, 3)


def test_a_sample_with_gaps_takes_a_dense_array():
    view = "t type=i8 shape=[2,3] stride=[8,1] origin=[2,3] coord=[0,0] sample_array=[2,3] "
    view += "sample_shape=[2,3] sample_stride=[8,1] sample_origin=[2,3] sample_coord=[0,0]"
    build(
        idle(view) + "  arg r0, t, value\n  add r0, i64, r0, 9\n  load r1, i8, gm, r0\n"
        '  print "{i8}", r1\n'
    )
    np.save("t.npy", np.int8([[1, 2, 3], [4, 5, 6]]))
    assert report("kernel.bin", "--arg", "t=t.npy")["prints"][0].endswith(" 5")
    assert outputs("kernel.bin", "--arg", "t=t.npy")["t"].tolist() == [[1, 2, 3], [4, 5, 6]]


def test_fractals_come_in_the_samples_shape_or_flat():
    build(idle("t type=f16 tag=zN origin=[32,16] sample_array=[2,16,16]"))
    values = np.arange(512, dtype=np.float16)
    for shape in [(2, 16, 16), (512,)]:
        np.save("t.npy", values.reshape(shape))
        found = outputs("kernel.bin", "--arg", "t=t.npy")["t"]
        np.testing.assert_array_equal(found, values.reshape(shape), strict=True)
    np.save("t.npy", values[1:])
    assert "in shape (2, 16, 16) or flat" in refusal("kernel.bin", "--arg", "t=t.npy")


def test_any_argument_name_makes_one_dataset():
    names = ["t.x", "xs[0]", "a", "a/b", "a%2Fb", "a=b", ".", "张量"]
    build(idle(*(f'"{name}" type=i8 origin=[1]' for name in names)))
    for index in range(len(names)):
        np.save(f"{index}.npy", np.int8([index]))
    found = outputs("kernel.bin", *(f"--arg={name}={i}.npy" for i, name in enumerate(names)))
    assert list(found) == ["t.x", "xs[0]", "a", "a%2Fb", "a%252Fb", "a=b", "%2E", "张量"]
    assert [values[0] for values in found.values()] == list(range(len(names)))
    with h5py.File("out.h5") as file:
        assert [dataset.attrs["argument"].decode() for dataset in file.values()] == names


@pytest.mark.parametrize(
    ("dtype", "text", "printed"),
    [
        ("i8", "-128", "-128"),
        ("i8", "128", None),
        ("u8", "-1", None),
        ("u64", str(2**64 - 1), str(2**64 - 1)),
        ("i64", str(-(2**63)), str(-(2**63))),
        ("i64", str(2**63), None),
        ("i32", "1.5", None),
        ("i32", "", None),
        ("i1", "True", "1"),
        ("i1", "2", None),
        ("f16", "+1.25e0", "1.250000"),
        ("f16", "-0", "-0.000000"),
        ("f16", "-inf", "-inf"),
        ("f16", "1e6", None),
        ("f32", "nan", "nan"),
        ("f32", "1,5", None),
    ],
)
def test_scalar_values(dtype, text, printed):
    build(idle(f"s type={dtype}") + f'  arg r0, s, value\n  print "{{{dtype}}}", r0\n')
    if printed is None:
        assert f"fits {dtype}, got '{text}'" in refusal("kernel.bin", f"--arg=s={text}")
    else:
        first = run("kernel.bin", f"--arg=s={text}").stdout.splitlines()[0]
        assert first.startswith("TLA printf: core=") and first.endswith(f" block=0 {printed}")


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


GOOD = npy(np.zeros((2, 4), np.float32))
BAD_FILES = {
    "expected shape (2, 4), got (4, 2)": npy(np.zeros((4, 2), np.float32)),
    "expected rank 2": npy(np.zeros(8, np.float32)),
    "expected elements of f32, got float64": npy(np.zeros((2, 4))),
    "type '<c8'": npy(np.zeros((2, 4), np.complex64)),
    "type '|O'": npy(np.array([None])),
    "records with fields": npy(np.zeros(2, "f4,f4")),
    "truncated: shape (2, 4)": GOOD[:-1],
    "truncated: it ends after 20 bytes": GOOD[:20],
    "truncated: it ends after 0 bytes": b"",
    "needs 16000000000000 bytes": GOOD.replace(b"(2, 4), }" + b" " * 12, b"(1000000000000, 4), }"),
    "damaged .npy header": GOOD.replace(b"False", b"Maybe"),
    "version is 9": GOOD[:6] + b"\x09" + GOOD[7:],
    "not a .npy file": b"1,2,3,4\n",
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_array_names_the_file_and_the_cause(cause):
    build(idle("t type=f32 origin=[2,4]"))
    Path("t.npy").write_bytes(BAD_FILES[cause])
    message = refusal("kernel.bin", "--arg", "t=t.npy")
    assert "t.npy: " in message and cause in message


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--arg x=none.npy", "none.npy: cannot read"),
        ("--arg x=.", ".: cannot read"),
        ("--arg x=3", "expected a .npy file"),
        ("--arg z=1", "takes 3 arguments (x, y, offset)"),
        ("--arg offset=1 --arg offset=2", "'offset' twice"),
        ("--block-num 0", "from 1 to 65535, got 0"),
        ("--block-num 65536", "from 1 to 65535, got 65536"),
        ("--threads=-1", "threads must be"),
        ("--chip Ascend1", "unknown chip 'Ascend1'"),
        ("--out none/out.h5", "none/out.h5: cannot write"),
        ("--out kernel.bin", "would overwrite"),
        ("--case none.h5", "none.h5: cannot read"),
        ("--case kernel.bin", "kernel.bin: not an HDF5 file"),
    ],
)
def test_bad_usage(flags, cause):
    build(SHIFT)
    assert cause in refusal("kernel.bin", *flags.split())


def test_missing_and_absurd_samples():
    build(idle("s type=i32"))
    assert "kernel.bin: argument 's' is missing" in refusal("kernel.bin")
    build(idle("t type=f32 origin=[4000000,4000000]"))
    assert "kernel.bin: the sample of 't': needs 64000000000000 bytes" in refusal("kernel.bin")


def test_a_fault_gives_status_1_and_its_line():
    build(SHIFT)
    done = run("kernel.bin", "--block-num", 5, "--out", "out.h5")
    line = SHIFT.splitlines().index("  load r5, i32, gm, r1") + 1
    assert (done.returncode, done.stdout) == (1, "")
    assert f"kernel.s:{line}: error: " in done.stderr and "[out_of_bounds]" in done.stderr
    assert os.listdir() == ["kernel.bin"]


def test_a_failed_write_keeps_the_old_file():
    build(idle("t type=f32 origin=[100000]"))
    Path("out.h5").write_text("old")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10000, 10000))

    assert "out.h5: cannot write" in refusal("kernel.bin", "--out", "out.h5", preexec_fn=limit)
    assert sorted(os.listdir()) == ["kernel.bin", "out.h5"] and Path("out.h5").read_text() == "old"


@pytest.mark.parametrize("moment", ["run", "write"])
def test_ctrl_c_leaves_no_file(moment):
    large = f"t type=i8 origin=[{2**29}] sample_array=[{2**29}]"
    build(ENDLESS if moment == "run" else idle(large))
    with subprocess.Popen(
        [TLA_SIM, "kernel.bin", "--out", "out.h5"],
        stderr=subprocess.PIPE,
    ) as process:
        process.stderr.readline()
        if moment == "write":
            await_writing(process)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert os.listdir() == ["kernel.bin"]
