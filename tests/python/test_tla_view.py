"""The tla-view command: the page's data, comparisons, exports and bad input."""

import csv
import itertools
import json
import os
import shutil
import zlib
from collections import defaultdict
from pathlib import Path

import h5py
import numpy as np
import pytest
from kernel_helpers import launch
from tla_sim_support import SAMPLES
from trace_support import (
    BOUND_BY,
    DEADLOCK,
    OVERRUN,
    analysis,
    marked_line,
    page_data,
    read,
    run_tool,
    trace,
    unpack,
    view,
)

import flash_attention
import tlasim.tla as tla
from tlasim import _native

HOSTILE = '=cmd|"</script><!--,@DATA@'


@pytest.fixture(scope="module")
def attention(tmp_path_factory):
    path = tmp_path_factory.mktemp("attention") / "trace.h5"
    flash_attention.prepare(heads=2, length=300, blocks=2).launch().save_trace(path)
    return path


def page(*flags):
    view(*flags, "-o", "page.html")
    return page_data(Path("page.html").read_text())


def refusal(*flags):
    before = sorted(os.listdir())
    done = run_tool("tla-view", *flags)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert sorted(os.listdir()) == before
    return done.stderr


def test_the_page_holds_every_instruction_in_order(attention):
    (data,) = page(attention)["traces"]
    events, path, (_, recorded) = unpack(data["events"]), unpack(data["path"]), read(attention)
    names = np.array([operation["name"] for operation in data["operations"]])[events["operation"]]
    assert (~np.isin(names, ["scalar", "unit_flag"])).sum() == len(recorded["start"])
    assert events["bytes"].sum() == recorded["bytes"].sum()
    for lane in data["lanes"]:
        start, busy = (events[c][lane["first"] :][: lane["count"]] for c in ("start", "busy"))
        assert (np.diff(start) >= 0).all()
        assert ((start + busy)[busy > 0][:-1] <= start[busy > 0][1:]).all(), lane
    assert set(names[events["waited_for"][names == "cross_wait"]]) == {"cross_set"}
    assert [*path["start"], data["cycles"]] == [0, *path["cycles"].cumsum()]
    assert path["event"][0] == -1 and (events["marks"][path["event"][1:]] & 1).all()


def test_findings_point_at_their_events():
    trace(DEADLOCK, status=1)
    (data,) = page("trace.h5")["traces"]
    wait = data["findings"][0]["locations"][0]["event"]
    assert unpack(data["events"])["marks"][wait] & 2

    trace(OVERRUN, status=1)
    (data,) = page("trace.h5")["traces"]
    events = unpack(data["events"])
    place = data["findings"][0]["locations"][0]
    lines = np.array([*(location["line"] for location in data["locations"]), 0])[events["location"]]
    names = np.array([operation["name"] for operation in data["operations"]])[events["operation"]]
    copies = np.flatnonzero((lines == marked_line(OVERRUN)) & (names == "copy_gm2ub"))
    assert (place["event"], place["cycle"]) == (copies[2], events["start"][copies[2]])


@tla.kernel
def doubles_too_soon(x):
    local = tla.allocate(64, tla.Float32, tla.AddressSpace.ub, 32)
    tile = tla.make_tensor_like(local, x, tla.arch.RowMajor)
    with tla.vector():
        tla.copy(tile, x)
        with tla.vec.func():
            tile.store(tile.load() * 2.0)


def test_each_line_of_a_race_has_its_event():
    with pytest.raises(tla.TlaExecutionError) as raised:
        launch(doubles_too_soon, np.ones(64, np.float32))
    raised.value.save_trace("trace.h5")
    (data,) = page("trace.h5")["traces"]
    events = [place["event"] for place in data["findings"][0]["locations"]]
    operations = unpack(data["events"])["operation"][events]
    names = [data["operations"][operation]["name"] for operation in operations]
    assert min(events) >= 0 and names == ["call_simd", "copy_gm2ub", "call_simd"]


def test_two_traces_show_what_changed():
    single = BOUND_BY["no_double_buffer"]
    double = "\n\n" + single.replace("r0, 1\n", "r0, 2\n").replace("r1, 0, 1, 1", "r1, 0, 2, 1")
    before, after = trace(single, path="a.h5"), trace(double, path="b.h5")
    changes = analysis("a.h5", "b.h5")
    assert changes["time_us"] == [before["time_us"], after["time_us"]]
    assert f"{before['cycles'] / after['cycles']:.2f} times as fast" in view("a.h5", "b.h5")
    totals = np.sum([pipe["cycles"] for pipe in changes["by_pipe"]], axis=0)
    assert totals.tolist() == [before["cycles"], after["cycles"]]
    (copy,) = (pair for pair in changes["by_line"] if "copy_gm2ub" in str(pair["lines"]))
    assert [line["line"] for line in copy["lines"]] == [marked_line(single), marked_line(double)]
    assert page("a.h5", "b.h5")["comparison"]["by_line"] == changes["by_line"]


def test_a_part_can_be_chosen_and_a_large_trace_is_cut(attention):
    def cores(data):
        return list(dict.fromkeys(lane["core"] for lane in data["lanes"]))

    (whole,) = page(attention)["traces"]
    assert cores(page(attention, "--cores", "1")["traces"][0]) == ["AIC 1", "AIV 2", "AIV 3"]
    (part,) = page(attention, "--cores", "aic0,AIV2-3", "--time", "5:8")["traces"]
    events, mhz = unpack(part["events"]), part["chip"]["clock_mhz"]
    assert cores(part) == ["AIC 0", "AIV 2", "AIV 3"] and part["analysis"] == whole["analysis"]
    assert 0 < part["window"]["events"] < whole["window"]["events"] / 2
    assert (events["start"] + events["busy"] + events["tail"] >= 5 * mhz - 1).all()

    (cut,) = page_data(_native.make_page(attention, 200))["traces"]
    assert 50 < cut["window"]["events"] <= 200 and cores(cut) == ["AIC 0", "AIV 0", "AIV 1"]
    assert "--cores or --time" in cut["window"]["note"] and not whole["window"]["note"]


def test_perfetto_slices_nest_and_arrows_go_forwards(attention):
    view(attention, "--format", "perfetto", "-o", "out.json")
    tracks, arrows = defaultdict(list), defaultdict(dict)
    for event in json.loads(Path("out.json").read_text())["traceEvents"]:
        if event["ph"] == "X" and event["dur"] > 0:
            start, length = round(1000 * event["ts"]), round(1000 * event["dur"])
            tracks[event["pid"], event["tid"]].append((start, start + length))
        elif event["ph"] in "sf":
            arrows[event["id"]][event["ph"]] = event["ts"]
    assert len(tracks) > 20 and arrows
    for slices in tracks.values():
        assert all(a[1] <= b[0] for a, b in itertools.pairwise(sorted(slices)))
    assert all(arrow["s"] <= arrow["f"] for arrow in arrows.values())


def table(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def test_msprof_has_the_vendors_layout(attention):
    view(attention, "--format", "msprof", "-o", "out/")
    cores = [f"core{c}.{k}" for c in (0, 1) for k in ("cubecore0", "veccore0", "veccore1")]
    assert sorted(os.listdir("out/simulator")) == [*cores, "trace.json"]
    text = Path("out/simulator/trace.json").read_text()
    assert text.index("profilingType") < text.index("[")
    events = json.loads(text)["traceEvents"]
    assert {event["pid"] for event in events} == set(cores)
    phases = [event["ph"] for event in events if event["name"] == "WAIT_INTRA_BLOCK"]
    assert phases and phases == ["B", "E"] * (len(phases) // 2)

    run, recorded = read(attention)
    rows = table(f"out/simulator/{cores[0]}/{cores[0]}_instr_exe.csv")
    assert sum(int(row["call_count"]) for row in rows) == (recorded["core"] == 0).sum()
    (info,) = table("out/OpBasicInfo.csv")
    assert (info["Op Type"], info["Block Dim"]) == ("mix", "2")
    cube = table("out/PipeUtilization.csv")[0]
    busy = recorded["busy"][(recorded["core"] == 0) & (recorded["pipe"] == 4)].sum()
    assert float(cube["aic_cube_time(us)"]) == pytest.approx(busy / run["chip"]["clock_mhz"], 1e-4)
    assert "already exists" in refusal(attention, "--format", "msprof", "-o", "out")


def alter_description(change, path="trace.h5"):
    with h5py.File(path, "r+") as file:
        run = json.loads(file["run"][()].tobytes())
        change(run)
        del file["run"]
        file["run"] = np.frombuffer(json.dumps(run).encode(), np.uint8)
        file["run"].attrs["crc32"] = zlib.crc32(file["run"][()])


def test_names_and_source_stay_text():
    def rename(run):
        run["kernel"] = run["sources"][0]["path"] = HOSTILE
        run["sources"][0]["text"] = HOSTILE + "\x1b[2J"
        run["subjects"][1:] = [HOSTILE] * (len(run["subjects"]) - 1)

    shutil.copy(SAMPLES / "trace-v1.h5", "trace.h5")
    alter_description(rename)
    (data,) = page("trace.h5")["traces"]
    assert data["kernel"] == data["subjects"][1] == HOSTILE
    assert "</script><!--" not in Path("page.html").read_text()
    view("trace.h5", "--format", "perfetto", "-o", "out.json")
    assert json.loads(Path("out.json").read_text())["otherData"]["kernel"] == HOSTILE
    view("trace.h5", "--format", "msprof", "-o", "out")
    cells = [c for path in Path("out").rglob("*.csv") for row in table(path) for c in row.values()]
    assert "'" + HOSTILE in cells and not any(cell.startswith("=") for cell in cells)


def test_a_cut_foreign_or_newer_file_is_refused():
    whole = (SAMPLES / "trace-v1.h5").read_bytes()
    for length in (0, 20, len(whole) // 2, len(whole) - 1):
        Path("cut.h5").write_bytes(whole[:length])
        assert "cut.h5: truncated" in refusal("cut.h5", "-o", "page.html")
    assert "not a tla-sim trace file" in refusal(SAMPLES / "case-v1.h5")
    assert "not an HDF5 file" in refusal(__file__)
    assert "No such file" in refusal(SAMPLES / "trace-v1.h5", "missing.h5")
    Path("trace.h5").write_bytes(whole)
    with h5py.File("trace.h5", "r+") as file:
        file.attrs["version"] = 2
    assert "newer than this release" in refusal("trace.h5")


@pytest.mark.parametrize("column", ["core", "pipe", "waited_for", "end", "location", "dst"])
def test_an_impossible_value_is_refused(column):
    shutil.copy(SAMPLES / "trace-v1.h5", "trace.h5")
    with h5py.File("trace.h5", "r+") as file:
        file["events"][column][3] = np.iinfo(file["events"][column].dtype).max
    assert f"/events/{column} is out of range in row 3" in refusal("trace.h5")


def test_a_damaged_table_is_refused():
    shutil.copy(SAMPLES / "trace-v1.h5", "trace.h5")
    alter_description(lambda run: run["locations"][0].update(caller=0))
    assert "caller 0 does not exist" in refusal("trace.h5")
    with h5py.File("trace.h5", "r+") as file:
        file["events/core"].resize((1 << 40,))
    assert "more than it holds" in refusal("trace.h5")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda run: run.update(block_num=2**62), f"the run has {2**62} blocks"),
        (lambda run: run.update(cycles=2**64 - 1), "'cycles' is out of range"),
        (lambda run: run.update(cycles=2**52, cores=run["cores"] * 999), f"has {2**52} cycles"),
        (lambda run: run["chip"].update(clock_mhz=1e-308), "an impossible rate"),
        (lambda run: run["chip"].update(hbm_gb_per_s=1e308), "an impossible rate"),
    ],
)
def test_a_number_that_would_overflow_is_refused(change, cause):
    shutil.copy(SAMPLES / "trace-v1.h5", "trace.h5")
    alter_description(change)
    assert cause in refusal("trace.h5")


def test_events_whose_sum_would_overflow_are_refused():
    shutil.copy(SAMPLES / "trace-v1.h5", "trace.h5")
    alter_description(lambda run: run.update(cycles=2**52))
    with h5py.File("trace.h5", "r+") as file:
        for name, column in file["events"].items():
            first = column[0]
            column.resize((4096,))
            column[:] = 2**51 if name == "busy" else first
    assert "its events take more than" in refusal("trace.h5")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--format", "pdf", "-o", "x"], "--format must be one of"),
        (["--format", "perfetto"], "needs -o"),
        (["trace.h5", "--format", "msprof", "-o", "x"], "takes one trace"),
        (["-o", "trace.h5"], "would overwrite"),
        (["-o", "no/page.html"], "cannot write"),
        (["-o", "x", "--cores", "cube"], "--cores takes"),
        (["-o", "x", "--cores", "aiv9"], "ran nothing"),
        (["-o", "x", "--time", "5"], "--time takes"),
        (["-o", "x", "--time", "nan:1"], "--time takes"),
        (["-o", "x", "--time", "1e9:"], "the run ends at"),
    ],
)
def test_bad_flags_are_refused(flags, cause):
    shutil.copy(SAMPLES / "trace-v1.h5", "trace.h5")
    assert cause in refusal("trace.h5", *flags)
