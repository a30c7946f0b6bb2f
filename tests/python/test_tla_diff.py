"""tla-diff against files, and result.compare, which shares its report."""

import json
import subprocess
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import h5py
import ml_dtypes
import numpy as np
import pytest
from cann_double import SCRIPTS
from kernel_helpers import launch, marked_line, tensor
from ops import cube_support
from ops.support import Stored, small
from tla_sim_support import SAMPLES, build, idle, launch_shift, shifted

import matmul
import tlasim
import tlasim.tla as tla
from tlasim.errors import TlaError

REPLAY = ("0-twice/kernel.bin", "--case", "0-twice/case.h5")
X = np.random.default_rng(0).standard_normal((32, 128), np.float32)


@tla.kernel(auto_sync="v0")
def twice(x: tla.Tensor, y: tla.Tensor) -> None:
    """Block b doubles the tile of 8 x 64 in row b // 2 and column b % 2 of tiles."""
    shape = tla.make_shape(8, 64)
    buffer = tla.allocate(8 * 64, tla.Float32, tla.AddressSpace.ub, 256)
    with tla.vector():
        at = tla.make_coord(tla.arch.block_idx() // 2, tla.arch.block_idx() % 2)
        tile = tla.make_tensor_like(buffer, tla.tile_view(x, shape, at), tla.arch.RowMajor)
        tla.copy(tile, tla.tile_view(x, shape, at))
        with tla.vec.func(mode="simd"):
            for row in tla.range(8):
                line = tla.tile_view(tile, tla.make_shape(1, 64), tla.make_coord(row, 0))
                line.store(line.load() * 2.0)
        tla.copy(tla.tile_view(y, shape, at), tile)  # here


def run_twice(blocks=8):
    return launch(twice, X, np.full_like(X, np.nan), block_num=blocks)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def captured():
    with tlasim.options(capture="."):
        return run_twice()


def diff(*flags):
    command = [SCRIPTS / "tla-diff", *map(str, flags)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def report(*flags):
    done = diff(*flags, "--json")
    found = json.loads(done.stdout or "null")
    assert found and done.returncode == (0 if found["ok"] else 1), done.stderr
    return found


def refusal(*flags):
    done = diff(*flags)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    return done.stderr.splitlines()[-1]


def compare_values(dtype, ours, theirs, *flags):
    """The report on a kernel that leaves `ours` as it is."""
    build(idle(f"y type={dtype} origin=[{len(ours)}]"))
    np.save("ours.npy", ours)
    np.savez("theirs.npz", y=theirs)
    return report("kernel.bin", "--arg", "y=ours.npy", "--against", "theirs.npz", *flags)[
        "tensors"
    ][0]


def wrong(found):
    return [difference["index"][0] for difference in found["first"]]


def save_h5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.create_group("unrelated")
        for name, array in arrays.items():
            file.create_dataset(name, data=array, compression="gzip")


SAVERS = {
    "npz": lambda y: np.savez("theirs.npz", y=y, label=np.array("text"), comment=np.array("more")),
    "compressed.npz": lambda y: np.savez_compressed("theirs.compressed.npz", x=X, y=y),
    "unnamed.npz": lambda y: np.savez("theirs.unnamed.npz", np.asfortranarray(y, ">f8")),
    "npy": lambda y: np.save("theirs.npy", y.ravel()),
    "h5": lambda y: save_h5("theirs.h5", y=y.astype(">f4")),
}


@pytest.mark.parametrize("ending", SAVERS)
def test_one_planted_element_is_found_and_located(captured, ending):
    expected = 2 * X
    SAVERS[ending](expected)
    assert report(*REPLAY, "--against", f"theirs.{ending}")["ok"]
    expected[19, 70] += 0.01
    SAVERS[ending](expected)
    found = report(*REPLAY, "--against", f"theirs.{ending}")
    y = found["tensors"][-1]
    (first,), (tile,), (line,) = y["first"], y["tiles"], y["lines"]
    assert (found["mismatches"], first["index"]) == (1, [19, 70])
    assert (first["got"], first["expected"]) == (2 * X[19, 70], expected[19, 70])
    assert (tile["first"], tile["last"]) == ([16, 64], [23, 127])
    assert (first["writer"]["core"], first["writer"]["block"]) == ("AIV 5", 5)
    assert (line["line"], line["text"], line["cores"]) == (*marked_line(twice), ["AIV 5"])
    assert [y[axis]["stretches"][0]["first"] for axis in ("rows", "columns", "lanes")] == [
        19,
        70,
        6,
    ]


def test_the_text_and_the_picture_show_where(captured):
    expected = 2 * X
    expected[8:10, 64:] = 0
    np.savez("theirs.npz", y=expected, time_us=2 * captured.time_us)
    done = diff(*REPLAY, "--against", "theirs.npz", "--picture", "where.svg")
    assert done.returncode == 1
    place = f"{__file__}:{marked_line(twice)[0]}"
    for part in (
        "y: f32 (32, 128): 128 of 4096 elements differ",
        "rows     8-9 (2 of 32)",
        "columns  64-127 (64 of 128)",
        f"[8:16, 64:128]: 128 of 512 wrong, written at {place} on MTE3 of AIV 3, in block 3",
        f"6 {'.' * 64}\n         8 {'.' * 32}{'#' * 32}\n",
        "-50.0%",
    ):
        assert part in done.stdout
    titles = [title.text for title in ElementTree.parse("where.svg").findall(".//{*}title")]
    assert titles == [f"4 wrong, from row 8 and column {c}" for c in range(64, 128, 2)]


def test_outputs_of_the_simulator_and_the_sample_recording_are_read(captured):
    subprocess.run([SCRIPTS / "tla-sim", *REPLAY, "--out", "out.h5"], check=True)
    assert [t["name"] for t in report(*REPLAY, "--against", "out.h5")["tensors"]] == ["x", "y"]
    x, y = np.arange(10, 14, dtype=np.int32), np.full(64, -1, np.int32)
    launch_shift(x, y.copy(), -7, block_num=4, capture_dir=".")
    sample = SAMPLES / "outputs-v1.h5"
    found = report("1-shift/kernel.bin", "--case", "1-shift/case.h5", "--against", sample)
    assert (found["ok"], found["times"][0]["measured_us"]) == (True, 12.5)
    with h5py.File(sample) as file:
        assert file["y"][()].tolist() == shifted(x, y, -7).tolist()


def test_integers_are_exact_whatever_the_tolerance():
    ours = np.array([2**63 - 1, -(2**63), 5], np.int64)
    found = compare_values("i64", ours, ours - [1, 0, 0], "--rtol", 1)
    assert [(d["got"], d["expected"]) for d in found["first"]] == [(2**63 - 1, 2**63 - 2)]
    assert wrong(compare_values("u8", np.uint8([255, 3, 4]), np.array([-1, 3, 4.5]))) == [0, 2]


@pytest.mark.parametrize(
    ("name", "dtype"), [("f32", np.float32), ("f16", np.float16), ("bf16", ml_dtypes.bfloat16)]
)
def test_the_histogram_counts_steps_between_neighbouring_values(name, dtype):
    steps = np.array([0, 0, 1, 2, 3, 4, 5, 16, 17, 300])
    ours = np.full(len(steps), -1.5, dtype)
    bits = f"u{ours.itemsize}"
    theirs = (ours.view(bits) + steps).astype(bits).view(dtype)
    found = compare_values(name, ours, theirs, "--ulp", 4)
    assert [b["count"] for b in found["ulp_histogram"]] == [2, 1, 1, 2, 2, 1, 1, 0]
    assert [d["ulp"] for d in found["first"]] == [5, 16, 17, 300]


def test_special_values():
    nan, inf, tiny = np.nan, np.inf, 2.0**-24
    ours = np.float16([nan, inf, 0.0, inf, nan, 1, inf, 65504, tiny])
    theirs = np.array([nan, inf, -0.0, 1e6, 1, nan, -inf, inf, -tiny])
    found = compare_values("f16", ours, theirs, "--ulp", 1)
    assert (wrong(found), found["not_finite"]) == ([4, 5, 6, 7, 8], 4)
    assert (found["first"][0]["got"], found["first"][-1]["ulp"]) == ("nan", 2)


def test_tolerances_go_by_type_and_huge_values_hide_nothing():
    theirs = np.float32([1, 1, 1, 100, 1e-9, -1e30, -1e30, -1e30])
    ours = theirs + np.float32([0, 1e-5, 1e-3, 1e-1, 1e-6, 0, 0, 0])
    for flags, places in (
        ((), [2, 3]),
        (("--rtol", "f16=1"), [2, 3]),
        (("--rtol", "1", "--rtol", "f32=0"), [1, 2, 3, 4]),
        (("--rtol", "2e-3", "--atol", "0"), [4]),
        (("--atol", "f32=0.01"), [3]),
    ):
        assert wrong(compare_values("f32", ours, theirs, *flags)) == places, flags


def test_bf16_is_read_from_our_own_files_as_bits_and_as_floats():
    ours = np.array([1.5, -3e38, 1e-40, np.inf], ml_dtypes.bfloat16)
    for theirs in (ours.view(np.int16), ours.astype(np.float32)):
        assert compare_values("bf16", ours, theirs, "--ulp", 0)["mismatches"] == 0
    flags = ("kernel.bin", "--arg", "y=ours.npy")
    subprocess.run([SCRIPTS / "tla-sim", *flags, "--out", "out.h5"], check=True)
    assert report(*flags, "--against", "out.h5", "--ulp", 0)["ok"]


def test_bad_files_and_flags_are_refused_with_the_cause(captured):
    np.savez("shape.npz", y=X.T)
    np.savez("names.npz", a=X, b=X)
    np.savez("text.npz", y=np.array(["a"]))
    np.savez_compressed("good.npz", y=X)
    good = Path("good.npz").read_bytes()
    Path("cut.npz").write_bytes(good[:999])
    Path("flipped.npz").write_bytes(good[:999] + bytes([good[999] ^ 1]) + good[1000:])
    for flags, cause in (
        (("shape.npz",), "shape.npz: expected shape (32, 128) for 'y', got (128, 32)"),
        (("names.npz",), "holds the arrays (a, b), but none of the outputs of 'twice' (y)"),
        (("text.npz",), "text.npz: y.npy: holds elements of type '<U1'"),
        (("cut.npz",), "cut.npz: truncated"),
        (("flipped.npz",), "damaged"),
        (("absent.h5",), "absent.h5: cannot read"),
        ((REPLAY[0],), "not an HDF5, .npz or .npy file"),
        ((REPLAY[2],), "a tla-sim case file, not a tla-sim outputs file"),
        (("good.npz", "--rtol", "i32=1"), "--rtol: 'i32' is not f32"),
        (("good.npz", "--ulp", "0.5"), "--ulp: expected a whole number"),
        (("good.npz", "--record", "r.h5"), "cannot go with --against good.npz"),
        (("good.npz", "--picture", "good.npz"), "would overwrite this input"),
        (("hardware", "--timeout", "nan"), "the timeout must be above 0"),
    ):
        assert cause in refusal(*REPLAY, "--against", *flags)


PIPES = [
    ["block_id", "sub_block_id", "aic_cube_time(us)", "aiv_vec_time(us)", "aiv_mte2_time(us)"],
    ["0", "vector0", "NA", "0.250", "1200.5"],
    ["1", "vector0", "NA", "1.750", "1300.5"],
]


def table(rows, delimiter=",", end="\n"):
    return "".join(delimiter.join(row) + end for row in rows)


def measured(*paths):
    times = report(*REPLAY, *(f"--profile={path}" for path in paths))["times"]
    return {time["what"]: time["measured_us"] for time in times}


def test_profiler_files_are_read_as_users_save_them(captured):
    quoted = [[f'"{cell}"' for cell in row] for row in PIPES]
    for content in (
        table(PIPES).encode(),
        table(PIPES, end="\r\n").encode("utf-8-sig"),
        table(PIPES, "\t", "\r\n").encode("utf-16"),
        ("sep=;\n" + table(PIPES, ";").replace(".", ",")).encode(),
        table([row[::-1] for row in quoted], end=",\r").replace("1200", "1,200").encode(),
        table([["Run of Tuesday"], [], *PIPES, [""] * 5, ["Total", "", "", "2", "2501"]]).encode(),
        table(PIPES, " , ").upper().replace("(US)", " (µs)").encode(),
    ):
        Path("pipes.csv").write_bytes(content)
        assert measured("pipes.csv") == {"vector MTE2": 1250.5, "vector V": 1.0}, content


def test_a_summary_gives_the_median_of_the_kernels_launches(captured):
    rows = [["Op Name", "Task Duration(ms)"], ["Cast", "9"], *(["twice_global", t] for t in "316")]
    Path("op_summary.csv").write_text(table(rows))
    assert measured("op_summary.csv") == {"kernel": 3000}


def test_unclear_profiler_files_are_refused(captured):
    for content, cause in (
        ("a,b\n1,2\n", "has no column such as 'Task Duration(us)'"),
        (table(PIPES[:1]), "holds no times"),
        (table(PIPES)[:-14], "bad.csv:3: the row has 3 cells, but the header has 5"),
        (
            table(PIPES).replace("0.250", "fast"),
            "bad.csv:2: 'fast' under 'aiv_vec_time(us)' is not",
        ),
        ("Op Name;Task Duration(us)\ntwice;1,234\n", "a decimal or a thousands comma"),
        ("Op Name,Task Duration(us)\nAdd,1\nMul,2\n", "which of its kernels (Add, Mul) is 'twice'"),
        ("aiv_vec_time(us),block_id\n1,0\n#DIV/0!,1\n", "bad.csv:3: '#DIV/0!'"),
        ("Task Duration(s)\n1e308\n", "bad.csv:2: '1e308' under 'Task Duration(s)' is no time"),
        ("Task Duration(ns)\n1e-308\n", "is no time that a kernel takes"),
        ("PK\3\4", "save the sheet as CSV"),
    ):
        Path("bad.csv").write_text(content)
        assert cause in refusal(*REPLAY, "--profile", "bad.csv")


def test_our_own_export_in_the_profilers_form_shows_no_error():
    with tlasim.options(capture=".", set={"clusters": 2}):
        matmul.prepare(m=200, n=300, k=100, blocks=5).run()
    (run,) = Path().glob("0-*")
    view = [SCRIPTS / "tla-view", run / "trace.h5", "--format", "msprof", "-o", "OPPROF"]
    subprocess.run(view, check=True)
    times = report(run / "kernel.bin", "--case", run / "case.h5", "--profile", "OPPROF")["times"]
    assert [time["what"].split()[-1] for time in times] == [
        "kernel",
        "S",
        "MTE1",
        "MTE2",
        "M",
        "FIX",
    ]
    assert max(abs(time["error"]) for time in times) < 0.01


def test_compare_gives_the_report_of_tla_diff(captured):
    expected = 2 * X
    expected[3, ::64] = 9
    np.savez("theirs.npz", y=expected)
    comparison = captured.compare(y=expected)
    assert (bool(comparison), comparison.mismatches) == (False, 2)
    assert [comparison.tensors["y"]] == report(*REPLAY, "--against", "theirs.npz")["tensors"]
    assert "y[3, 64]: got" in str(comparison)
    assert "<svg" in comparison._repr_html_()
    assert (
        captured.compare(out=2 * X) and captured.compare(2 * X) and captured.compare({"y": 2 * X})
    )
    assert captured.compare(y=expected, atol={"f32": 20})


def test_compare_takes_torch_and_narrow_references(captured):
    torch = pytest.importorskip("torch")
    doubled = 2 * torch.tensor(X, requires_grad=True)
    assert captured.compare(out=doubled.T.contiguous().T, ulp=0)
    for narrow in (doubled.bfloat16(), (2 * X).astype(ml_dtypes.bfloat16)):
        assert not captured.compare(out=narrow)
        assert captured.compare(out=narrow, rtol=2**-8, atol=0)
    with pytest.raises(TlaError, match="`out` is not an array"):
        captured.compare(out=doubled.to("meta"))


def test_a_tile_that_no_block_wrote_is_named():
    y = run_twice(blocks=7).compare(out=2 * X).tensors["y"]
    assert (y["mismatches"], y["never_written"], y["lines"]) == (512, 512, [])
    assert y["tiles"] == [{"first": [24, 64], "last": [31, 127], "mismatches": 512, "writer": None}]


@pytest.mark.filterwarnings("ignore::tlasim.errors.TlaPortabilityWarning")
def test_a_strided_output_is_compared_in_its_own_rows():
    memory = np.zeros((32, 200), np.float32)
    y = tla.from_dlpack(memory[:, 8:136], layout_tag=tla.arch.RowMajor, origin_shape=(32, 128))
    result = launch(twice, tensor(X), y, block_num=8)
    memory[30, 8] = 77
    (tile,) = result.compare(y=2 * X).tensors["y"]["tiles"]
    assert (tile["first"], tile["last"], tile["writer"]["block"]) == ([24, 0], [31, 63], 6)


@pytest.mark.filterwarnings("ignore::tlasim.errors.TlaPortabilityWarning")
def test_an_output_in_fractals_is_compared_in_its_logical_rows():
    a, b = small((20, 50), np.float16), small((50, 40), np.float16, seed=1)
    c = Stored(np.zeros((20, 40), np.float16), tla.arch.zN)
    result = launch(cube_support.matmul, c.tensor, a, b, {}, tla.params.CopyL0C2DstParams())
    expected = cube_support.product(a, b)
    assert result.compare(c=expected, ulp=0) and result.compare(c=c.memory.copy())
    expected[17, 20] += 1
    found = result.compare(c=expected, ulp=0).tensors["c"]
    assert [difference["index"] for difference in found["first"]] == [[17, 20]]
    (tile,) = found["tiles"]
    assert (tile["first"], tile["last"], tile["writer"]["pipe"]) == ([0, 0], [19, 31], "FIX")


def test_the_last_writer_counts_also_through_an_alias_and_in_a_simt_function():
    @tla.kernel
    def overwrite(y: tla.Tensor, alias: tla.Tensor) -> None:
        with tla.vector():
            for i in tla.range(4):
                y[i] = i  # first
            tla.pipe_barrier(tla.pipes.ALL)
            with tla.vec.func(mode="simt", thread_block_dim=1):
                alias[0] = tla.Int32(7)  # last

    y = np.zeros(4, np.int32)
    with tlasim.options(check=False):
        found = launch(overwrite, y, y[2:]).compare(y=[0, -1, 2, 3]).tensors["y"]
    first, last = (difference["writer"] for difference in found["first"])
    assert (first["line"], first["iterations"]) == (marked_line(overwrite, "# first")[0], [1])
    assert last["line"] == marked_line(overwrite, "# last")[0]


def test_compare_refuses_what_it_cannot_compare(captured):
    for arguments, cause in (
        ({"z": X}, "has no argument `z`; its outputs are: y"),
        ({"x": X}, "never writes `x`"),
        ({"y": X[1:]}, r"expected shape \(32, 128\) for 'y', got \(31, 128\)"),
        ({"y": "text"}, "must be a NumPy array or a torch tensor"),
        ({"y": X, "rtol": -1}, "rtol: expected a number from 0 up"),
        ({"y": X, "out": 2 * X}, "`y` is given twice"),
        ({}, "needs an expected array"),
    ):
        with pytest.raises(TlaError, match=cause):
            captured.compare(**arguments)
    with tlasim.options(timing_only=True), pytest.raises(TlaError, match="timing_only"):
        run_twice().compare(out=X)
