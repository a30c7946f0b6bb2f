"""trace.h5: who writes it, what it holds, and what the analysis makes of it."""

import gc
import html
import os
import pickle
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from kernel_helpers import tensor
from process_support import await_writing
from tla_sim_support import SAMPLES, TLA_SIM, build
from tla_sim_support import tensor as native_tensor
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
    view,
)

import tlasim
import tlasim.tla as tla
from tlasim import _native

sys.path.insert(0, str(Path(__file__).parents[2] / "examples"))
import flash_attention
import matmul
import simt_spmv


def assert_accounts_for_all_time(report, cycles):
    path = report["critical_path"]
    assert path["cycles"] == cycles
    assert sum(part["cycles"] for part in path["by_pipe"]) == cycles
    assert sum(part["cycles"] for part in path["by_line"]) == cycles
    for pipe in report["pipes"]:
        stalls = sum(stall["cycles"] for stall in pipe["stalls"])
        assert pipe["busy_cycles"] + stalls == pipe["cores"] * cycles, pipe


def path_share(report, pipe):
    return sum(p["share"] for p in report["critical_path"]["by_pipe"] if p["pipe"] == pipe)


@pytest.mark.parametrize("cause", BOUND_BY)
def test_the_summary_names_the_cause_and_its_line(cause):
    cycles = trace(BOUND_BY[cause])["cycles"]
    report, line = analysis(), marked_line(BOUND_BY[cause])
    assert (report["bound"]["cause"], report["bound"]["line"]) == (cause, line)
    words = {"no_double_buffer": "missing double buffer", "no_overlap": "barrier on all pipes"}
    sentence = view("trace.h5").splitlines()[1]
    assert sentence.startswith("It is bound by") and f":{line} " in sentence
    assert words.get(cause, f"({cause})") in sentence
    assert_accounts_for_all_time(report, cycles)


def test_cube_work_follows_from_the_shapes():
    cycles = trace(BOUND_BY["M"])["cycles"]
    report, (run, _) = analysis(), read()
    assert report["roofline"]["flops"] == 200 * 2 * 128**3
    (cube,) = (limit for limit in report["roofline"]["limits"] if limit["resource"] == "cube")
    assert cube["share"] == pytest.approx(200 * 128**3 / 16**3 / run["chip"]["clusters"] / cycles)
    moved = {route["route"]: route["bytes"] for route in report["routes"]}
    assert moved == {"gm -> l1": 32768, "l1 -> l0a": 32768, "l1 -> l0b": 32768}


def test_l2_hits_balance_and_blocks_that_share_a_core():
    cores = 2 * _native.default_chip().clusters
    cycles = trace(BOUND_BY["V"], "--block-num", cores + 1, "--timing-only")["cycles"]
    report = analysis()
    # Every block reads the same bytes, which come from HBM once.
    assert report["l2"]["hit_rate"] == pytest.approx(cores / (cores + 1))
    (balance,) = report["balance"]
    assert [core["blocks"] for core in balance["cores"]] == [2] + [1] * (cores - 1)
    assert balance["imbalance"] == pytest.approx(1 - (cores + 1) / cores / 2, abs=0.01)
    assert path_share(report, "V") > 0.9
    assert_accounts_for_all_time(report, cycles)


def test_a_vector_function_has_its_pressure_and_issue_rate():
    trace(BOUND_BY["V"])
    (function,) = analysis()["vector_functions"]
    assert (function["calls"], function["vector_registers"], function["spills"]) == (32, 1, 0)
    assert function["issue_rate"] == pytest.approx(32 * 128 * 10 / function["cycles"])


def test_a_bank_conflict_names_its_buffers():
    strided = "vload_blocks v0, r0, 512\n  vstore"
    source = BOUND_BY["MTE2"].replace("vload v0, f32, norm, r3\n  vstore", strided)
    trace(source.replace("for r2, 0, 256,", "for r2, 0, 4096,"))
    (function,) = analysis()["vector_functions"]
    assert {"ping", "pong"} <= {name for pair in function["conflicts"] for name in pair["buffers"]}


def test_each_wait_names_the_set_that_let_it_pass():
    trace(BOUND_BY["no_double_buffer"])
    run, events = read()
    names = np.array(run["operations"])[events["operation"]]
    waits, sets = np.flatnonzero(names == "wait_flag"), np.flatnonzero(names == "set_flag")
    awaited = events["waited_for"][waits]
    assert len(waits) == 65 and sorted(awaited) == sets.tolist()
    assert (events["end"][awaited] <= events["start"][waits]).all()
    assert (events["issue"] <= events["start"] - events["stall"]).all()
    assert events["bytes"][names == "copy_gm2ub"].tolist() == [32768] * 32
    assert set(events["line"][names == "copy_gm2ub"]) == {marked_line(BOUND_BY["no_double_buffer"])}


@pytest.mark.parametrize(
    "prepare",
    [
        lambda: matmul.prepare(300, 300, 300, blocks=3),
        lambda: flash_attention.prepare(heads=2, length=300, blocks=2),
        simt_spmv.prepare,
    ],
    ids=["matmul", "attention", "simt"],
)
def test_a_later_trace_is_the_one_that_the_launch_wrote(prepare):
    problem = prepare()
    with tlasim.options(capture="runs"):
        result = problem.launch()
    for array in (*problem.inputs, problem.output):
        array[...] = 0
    result.save_trace("trace.h5")
    (captured,) = Path("runs").glob("*/trace.h5")
    assert captured.read_bytes() == Path("trace.h5").read_bytes()
    assert not problem.output.any()

    report, (run, events) = analysis(), read()
    assert_accounts_for_all_time(report, result.cycles)
    # A path that lost its way would end in the launch, or in signals.
    first_issue = (events["issue"] - events["scalar"])[events["sequence"] == 0].max()
    assert path_share(report, "launch") <= first_issue / result.cycles
    assert path_share(report, "sync") < 0.25
    is_wait = np.isin(np.array(run["operations"])[events["operation"]], ["wait_flag", "cross_wait"])
    assert (events["waited_for"][is_wait] >= 0).all()
    assert (events["end"][events["waited_for"][is_wait]] <= events["start"][is_wait]).all()


COUNTDOWN = """
.kernel countdown
.argument n type=i32 origin=[1]
.function main kind=vector
  arg r0, n, value
  loop
  load r1, i32, gm, r0
  while r1
  sub r1, i32, r1, 1
  store i32, gm, r0, r1
  end
"""


@pytest.mark.parametrize("count", [5, 140_000], ids=["in memory", "spilled"])
def test_a_later_trace_needs_no_tensor_even_if_data_steers(count):
    kernel, counter = _native.Kernel.assemble(COUNTDOWN), np.int32([count])
    result = _native.launch(kernel, [native_tensor(counter)])
    assert counter[0] == 0
    del counter
    gc.collect()
    result.save_trace(kernel, "trace.h5")
    run, events = read()
    assert run["cycles"] == result.cycles
    assert (np.array(run["operations"])[events["operation"]] == "store").sum() == count
    assert os.path.getsize("trace.h5") < 30_000 + 20 * len(events["start"])


@tla.kernel
def hangs(x: tla.Tensor):
    never = tla.flag("never", tla.pipes.MTE2, tla.pipes.VECTOR)
    with tla.vector():
        tla.wait_flag(never)


def test_a_failed_launch_saves_and_captures_its_trace():
    x = tensor(np.zeros(8, np.float32))
    with tlasim.options(capture="runs"), pytest.raises(tla.TlaExecutionError) as caught:
        tla.compile(hangs, x)(x)
    caught.value.save_trace("trace.h5")
    assert Path("runs/0-hangs/trace.h5").read_bytes() == Path("trace.h5").read_bytes()
    assert analysis()["bound"]["text"] == "tla.wait_flag(never)"
    sent = pickle.loads(pickle.dumps(caught.value))
    assert (str(sent), sent.findings) == (str(caught.value), caught.value.findings)
    with pytest.raises(RuntimeError, match="no kernel ran"):
        sent.save_trace("trace.h5")
    with pytest.raises(RuntimeError, match=r"missing/trace\.h5: cannot write"):
        caught.value.save_trace("missing/trace.h5")


def test_a_result_displays_itself():
    result = matmul.prepare(64, 64, 64).launch()
    frame = result._repr_html_()
    assert frame.startswith("<iframe") and frame.count("<") == 2
    (shown,) = page_data(html.unescape(frame.split('srcdoc="')[1].split('"')[0]))["traces"]
    assert (shown["kernel"], shown["cycles"]) == ("matmul", result.cycles)


def test_a_deadlock_leaves_a_trace_with_its_wait():
    cycles = trace(DEADLOCK, status=1)["cycles"]
    report, (run, events) = analysis(), read()
    assert (report["bound"]["cause"], report["bound"]["line"]) == (
        "deadlock",
        marked_line(DEADLOCK),
    )
    assert not run["finished"] and marked_line(DEADLOCK) in events["line"][-run["unfinished"] :]
    assert_accounts_for_all_time(report, cycles)


def test_a_trace_has_the_findings_of_the_run():
    assert trace(OVERRUN, status=1)["findings"] == analysis()["findings"] != []


BUSY = ".kernel busy\n.function main kind=vector\n  {}\n  pipe_barrier V\n  end\n"


def test_a_trace_that_cannot_be_finished_leaves_no_file():
    build(BUSY.format("for r0, 0, 1000000000, 1"))
    limit = 100_000
    done = run_tool(
        *("tla-sim", "kernel.bin", "--trace", "trace.h5"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert done.returncode == 2 and "trace.h5: cannot write: File too large" in done.stderr
    assert os.listdir() == ["kernel.bin"]

    with subprocess.Popen([TLA_SIM, "kernel.bin", "--trace", "trace.h5"]) as process:
        await_writing(process)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert os.listdir() == ["kernel.bin"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--trace", "kernel.bin"], "--trace would overwrite"),
        (["--trace", "no/trace.h5"], "cannot write"),
        (["--trace", "a.h5", "--out", "./a.h5"], "the same file"),
    ],
)
def test_a_bad_place_for_the_trace_is_refused(flags, cause):
    build(DEADLOCK)
    done = run_tool("tla-sim", "kernel.bin", *flags)
    assert done.returncode == 2 and cause in done.stderr


def test_the_first_version_still_opens():
    report = analysis(SAMPLES / "trace-v1.h5")
    assert (report["kernel"], report["bound"]["cause"]) == ("single", "no_double_buffer")
    assert [route["bytes"] for route in report["routes"]] == [32 * 32768]
