"""Choosing lines and values, what is refused, and watching from the command line."""

import contextvars
import json
import os
import re
import runpy
import shutil
import threading
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
from browser_support import TracePage, chromium
from kernel_helpers import tensor
from tla_sim_support import SAMPLES, SHIFT, build, objdump, report, run
from trace_support import run_tool, view
from watch_support import just_past_ub, line_of, marked, number_of, overrun, shifted_problem

import add
import tlasim
import tlasim.tla as tla
from tlasim.errors import TlaError, TlaOptionError

(VALUE, TILE, RESULT) = marked("value", "tile", "result")
ONES = np.ones((1, 64), np.float32)


def watch(*lines, **options):
    x, _, launch, _ = shifted_problem()
    with tlasim.options(watch=lines, **options):
        return x, launch()


def test_a_line_without_values_names_the_nearest_that_have_some():
    above, below = (number_of(line) for line in marked("tile", "row"))
    nearest = rf"produces no .* nearest lines that do are {above} \(`tla.copy.* and {below} \(`for"
    with pytest.raises(TlaOptionError, match=nearest):
        watch(line_of("# comment!"))
    with pytest.raises(TlaOptionError, match="nearest line that does is"):
        watch("watch_support.py:9999")
    arguments = tensor(ONES), tensor(ONES.copy())
    refusal = pytest.raises(TlaOptionError, match=r"set_flag.*produces no")
    with refusal, tlasim.options(watch=marked("flag")):
        tla.compile(overrun, *arguments)(*arguments)


def test_a_line_need_be_in_only_one_of_the_kernels():
    _, _, launch, _ = shifted_problem()
    other = add.prepare()
    with tlasim.options(watch=VALUE):
        assert len(other.run().watched) == 0
        assert len(launch().watched) == 7
    refusal = pytest.raises(TlaOptionError, match=r"no file whose path ends so; it has add\.py")
    with refusal, tlasim.options(watch=VALUE):
        other.run()
    with pytest.raises(TlaOptionError, match="no kernel was launched"), tlasim.options(watch=VALUE):
        pass
    # The line is another kernel's, and a file's name must match whole.
    with pytest.raises(TlaOptionError, match="which skips it"):
        watch(*marked("mmad"))
    with pytest.raises(TlaOptionError, match="has no file"):
        watch(VALUE.removeprefix("watch_"))


def test_a_block_that_fails_still_says_which_line_it_lacked(capsys):
    with pytest.raises(TlaError, match="no watched value"), tlasim.options(watch="other.py:3"):
        shifted_problem()[2]().watched.one()
    assert "cannot watch other.py:3: kernel 'shifted' has no file" in capsys.readouterr().err
    with pytest.raises(KeyError), tlasim.options(watch=VALUE):
        raise KeyError
    assert capsys.readouterr().err == ""


def test_the_variable_may_have_spaces_between_its_lines(monkeypatch):
    monkeypatch.setenv("TLASIM_WATCH", f"{TILE}, {VALUE},")
    assert shifted_problem()[2]().watched.names == ["tile", "value"]


def test_another_thread_counts_for_the_block():
    _, _, launch, _ = shifted_problem()
    results = []
    with tlasim.options(watch=VALUE):
        work = threading.Thread(
            target=contextvars.copy_context().run, args=[lambda: results.append(launch())]
        )
        work.start()
        work.join()
    assert len(results[0].watched) == 7


@pytest.mark.parametrize(
    "bad", ["fa.py", "fa.py:0", ":3", "fa.py:3:block=", "a.py:3:row=2-1", "\udcff.py:3", 7]
)
def test_a_malformed_line_is_refused(bad):
    with pytest.raises(TlaOptionError, match="such as"):
        tlasim.options(watch=[bad])


def test_what_cannot_be_watched_is_refused():
    with pytest.raises(TlaOptionError, match="timing_only"):
        watch(VALUE, timing_only=True)
    with pytest.raises(TlaOptionError, match="above 0"):
        watch(VALUE, watch_mib=0)
    with pytest.raises(TlaOptionError, match=r"has the variable 'key'; choose by block.* row"):
        watch(VALUE + ":key=1")


def test_a_line_may_choose_its_runs():
    x, result = watch(f"python/{VALUE}:block=1:row=1-2", TILE + ":iteration=1")
    assert [(v.block, v.iteration, v.loops) for v in result.watched] == [
        (1, 1, {"row": 1}),
        (1, 2, {"row": 2}),
    ]
    np.testing.assert_array_equal(result.watched[VALUE].stack()[:, :50], x[5:])
    assert result.watched.notes == [f"{TILE} gave no value: none of its runs is among those chosen"]


def test_a_choice_that_is_not_one_value_says_what_there_is():
    watched = watch(VALUE, TILE)[1].watched
    assert len(watched.select("value", row=range(2), block=np.arange(2))) == 4
    with pytest.raises(TlaError, match="4 watched values match; they differ in row, iteration"):
        watched.one("value", block=0)
    with pytest.raises(TlaError, match=r"(?s)no watched value has 'value', block=5.*7 f32 regis"):
        watched.one("value", block=5)
    with pytest.raises(TlaError, match="have no `key`"):
        watched.select(key=1)
    with pytest.raises(TlaError, match=r"differ: tile: f32 \(4, 50\), tile: f32 \(3, 50\)"):
        watched.stack("tile")


def test_watching_stops_at_its_size_and_says_so(capsys):
    x, result = watch(VALUE + ":block=0", watch_mib=1 / 1024)
    np.testing.assert_array_equal(result.watched.stack()[:, :50], x[:2])
    (note,) = result.watched.notes
    assert "left out 2 values of `value`" in note and "block 0, iteration 2" in note
    assert note in capsys.readouterr().err


def test_a_failed_launch_has_the_values_up_to_its_fault():
    arguments = tensor(ONES), tensor(ONES.copy())
    with pytest.raises(tla.TlaExecutionError) as failure, tlasim.options(watch=marked("doubled")):
        tla.compile(overrun, *arguments)(*arguments)
    watched = failure.value.result.watched
    np.testing.assert_array_equal(watched.stack("doubled"), np.concatenate([2 * ONES, 4 * ONES]))
    assert "the values end at a fault" in watched.notes[0]


def test_values_that_outlive_a_fault_are_called_doubtful():
    arguments = tensor(ONES), tensor(0 * ONES)
    with pytest.raises(tla.TlaExecutionError) as failure, tlasim.options(watch=marked("past")):
        tla.compile(just_past_ub, *arguments)(*arguments)
    (note,) = failure.value.result.watched.notes
    assert f"in doubt after a fault in line {number_of(*marked('past'))}" in note


def read_trace(path):
    with h5py.File(path) as trace:
        index = json.loads(trace["watched/index"][()].tobytes())
        data = trace["watched/data"][()]
    return [
        np.ndarray(v["shape"], index["variables"][v["variable"]]["array_dtype"], data, v["offset"])
        for v in index["values"]
    ]


def test_traces_hold_the_values_and_damage_is_named():
    x, result = watch(TILE, capture="runs")
    result.save_trace("trace.h5")
    for path in ("trace.h5", "runs/0-shifted/trace.h5"):
        np.testing.assert_array_equal(np.concatenate(read_trace(path)), x)
        assert "tile: 2 f32 tiles in ub of 4x50 or 3x50" in view(path)
    with h5py.File("trace.h5", "r+") as trace:
        index = trace["watched/index"]
        index[:] = np.frombuffer(index[()].tobytes().replace(b"[3,50]", b"[9,50]"), np.uint8)
        index.attrs["crc32"] = zlib.crc32(index[()])
    done = run_tool("tla-view", "trace.h5")
    assert done.returncode == 2 and "outside /watched/data" in done.stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"offset":800', '"offset":0', "starts before the end of the one before it"),
        ('"offset":800', '"offset":1e300', "'offset' must be an integer"),
        ("[3,50]", "[3.5,50]", "'shape' must be an integer"),
        ('"block":0', f'"block":{2**63}', "'block' is out of range"),
        ('"notes":', f'"a":{"[" * 10**6}{"]" * 10**6},"b":0,"c":0,"notes":', "nested too deeply"),
    ],
    ids=["overlap", "huge", "fraction", "unsigned", "deep"],
)
def test_an_impossible_index_is_refused(old, new, cause):
    watch(TILE)[1].save_trace("trace.h5")
    with h5py.File("trace.h5", "r+") as trace:
        text = trace["watched/index"][()].tobytes().replace(old.encode(), new.encode())
        del trace["watched/index"]
        trace["watched/index"] = np.frombuffer(text, np.uint8)
        trace["watched/index"].attrs["crc32"] = zlib.crc32(text)
    done = run_tool("tla-view", "trace.h5")
    assert done.returncode == 2 and cause in done.stderr


@pytest.mark.parametrize("chip", ["Ascend950PR_9589", "Ascend910B2"])
def test_tla_sim_watches_a_captured_launch(chip):
    with tlasim.options(capture="runs", chip=chip):
        x, _, launch, _ = shifted_problem()
        cycles = launch().cycles
    replay = "runs/0-shifted/kernel.bin", "--case", "runs/0-shifted/case.h5", "--watch"
    found = report(*replay, RESULT, "--trace", "trace.h5")
    assert found["cycles"] == cycles
    last = found["watched"]["values"][-1]
    assert (last["name"], last["block"], last["loops"]) == ("result", 1, {"row": 2})
    expected = np.where(x[6] > 0, np.exp(2 * x[6] - 1), np.nan)
    np.testing.assert_allclose(list(map(float, last["elements"][:50])), expected, rtol=1e-6)
    np.testing.assert_allclose(read_trace("trace.h5")[-1][:50], expected, rtol=1e-6)
    summary = (
        f"tile: 2 f32 tiles in ub of 4x50 or 3x50, min {x.min():.6g}, max {x.max():.6g}, 0 NaN"
    )
    assert summary in run(*replay, TILE).stdout

    for flags, cause in [
        ([line_of("# comment!")], "nearest lines"),
        (["other.py:3"], "has no file"),
        ([TILE, "--timing-only"], "--timing-only"),
        ([TILE, "--watch-mib", "0"], "above 0"),
    ]:
        done = run(*replay, *flags)
        assert done.returncode == 2 and cause in done.stderr
    assert "recipe" not in objdump(replay[0])


def test_the_first_version_of_a_recipe_and_of_watched_values_still_open():
    """The kernel has `out[i] = i * i` in line 4, for four values of i."""
    values = report(SAMPLES / "kernel-with-recipe-v1.bin", "--watch", "squares.py:4")["watched"]
    assert [(v["name"], v["elements"]) for v in values["values"]] == [
        ("out[i]", [i * i]) for i in range(4)
    ]
    trace = SAMPLES / "trace-with-watched-v1.h5"
    assert "squares.py:4 out[i]: 4 i32 scalars, min 0, max 9" in view(trace)
    assert read_trace(trace) == [0, 1, 4, 9]


def test_tla_sim_watches_mlir_but_not_assembly():
    build(SHIFT)
    done = run("kernel.bin", "--watch", "kernel.s:7")
    assert done.returncode == 2 and "cannot be watched" in done.stderr
    *_, compiled = shifted_problem()
    text = re.sub(r"(?m)^#loc.*\n| loc\(.*?\)+(?=[,)]|$)", "", compiled.tlair_mlir)
    Path("own.mlir").write_text(text)
    assert run_tool("tla-compile", "own.mlir", "-o", "own.bin").returncode == 0
    line = line_of("tla.block_idx", "own.mlir")
    values = report("own.bin", "--block-num", 2, "--watch", line)["watched"]["values"]
    assert [value["elements"] for value in values] == [[0], [1]]


def test_tla_run_prints_a_summary_and_fails_for_a_line_in_no_kernel():
    folder = Path("é 中:1,b")
    folder.mkdir()
    tests = Path(__file__).parent
    for module in (
        tests / "watch_support.py",
        tests / "kernel_helpers.py",
        tests.parents[1] / "examples/tiles.py",
    ):
        shutil.copy(module, folder)
    (folder / "child.py").write_text("import watch_support\nwatch_support.shifted_problem()[2]()")
    script = folder / "main.py"
    script.write_text("import os, sys\nos.system(f'{sys.executable} \"{sys.path[0]}/child.py\"')")
    Path("tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(Path("tmp").resolve())}
    done = run_tool("tla-run", "--watch", f"b/{TILE}", "--watch", RESULT, script, env=environment)
    assert done.returncode == 2 and f"cannot watch b/{TILE}" in done.stderr
    assert "result: 7 f32 registers of 64" in done.stderr and "first NaN: block 0" in done.stderr
    done = run_tool(
        "tla-run", "--watch", RESULT, "--watch", f"{folder}/{TILE}", script, env=environment
    )
    assert (done.returncode, done.stdout) == (0, "") and "tile: 2 f32 tiles" in done.stderr
    script.write_text("import child\nassert False, 'wrong values'")
    done = run_tool("tla-run", "--watch", "other.py:3", script, env=environment)
    assert done.returncode == 1 and "wrong values" in done.stderr
    assert "cannot watch other.py:3" in done.stderr
    assert os.listdir("tmp") == []
    assert run_tool("tla-run", "--watch", "fa.py", script).returncode == 2


def test_the_page_draws_a_heat_map():
    x, _, launch, _ = shifted_problem()
    x[4, :3] = np.nan, np.inf, -np.inf
    with tlasim.options(watch=[TILE, VALUE]):
        launch().save_trace("trace.h5")
    view("trace.h5", "-o", "page.html")
    with chromium() as browser:
        shown = TracePage(browser, "page.html")
        shown.page.click("#tabs >> text=Watched")
        shown.page.select_option("[aria-label='Block and core']", index=1)
        legend = r"(?s)3 . 50.*1 NaN, first at \[0, 0\].*1 \+inf.*1 -inf, first at \[0, 2\]"
        assert re.search(legend, shown.text(".heat-legend"))
        pixels = shown.ask(
            "[...document.querySelector('.heat').getContext('2d').getImageData(0, 0, 50, 3).data]"
        )
        colours = [tuple(pixel) for pixel in np.reshape(pixels, (-1, 4))]
        assert [colours.count(colour) for colour in colours[:3]] == [1, 1, 1]
        lightness = np.reshape(pixels, (-1, 4))[3:, 1]
        assert (np.diff(lightness[np.argsort(x[4:].ravel()[3:])]) >= 0).all()

        def tooltip_at(row, column, rows, columns):
            box = shown.page.locator(".heat").bounding_box()
            across, down = (column + 0.5) / columns, (row + 0.5) / rows
            shown.page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])
            return shown.text("#tooltip")

        assert tooltip_at(2, 17, 3, 50).startswith(f"tile[2, 17] = {x[6, 17]:.7g}")
        assert tooltip_at(0, 2, 3, 50).startswith("tile[0, 2] = -inf")
        shown.page.select_option("[aria-label='Variable']", index=1)
        assert tooltip_at(1, 5, 3, 64) == f"value[5] = {x[5, 5]:.7g}\niteration 1, row=1"
        assert shown.faults == []


def test_the_page_tells_a_full_mask_from_an_empty_one_and_keeps_names_as_text():
    name = "<img src=x onerror=alert(1)>&amp;"
    shutil.copy(Path(__file__).with_name("watch_support.py"), f"{name}.py")
    x, _, launch, _ = runpy.run_path(f"{name}.py")["shifted_problem"](width=64)
    x[:4], x[4:] = 1, -1
    line = number_of(*marked("positive"))
    with tlasim.options(watch=[f"{name}.py:{line}", f"{name}.py:{line}:block=9"]):
        launch().save_trace("trace.h5")
    view("trace.h5", "-o", "page.html")
    with chromium() as browser:
        shown = TracePage(browser, "page.html")
        shown.page.click("#tabs >> text=Watched")
        assert f"{name}.py:{line} positive: i1 mask" in shown.text("[aria-label='Variable']")
        assert f"{name}.py:{line} gave no value" in shown.text("#panel > ul")
        greens = []
        for block in (0, 1):
            shown.page.select_option("[aria-label='Block and core']", index=block)
            pixel = "document.querySelector('.heat').getContext('2d').getImageData(0, 0, 1, 1)"
            greens.append(shown.ask(f"{pixel}.data[1]"))
        assert greens[0] > 200 and greens[1] < 50
        assert shown.faults == []
