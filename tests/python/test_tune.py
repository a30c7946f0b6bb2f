"""tlasim.tune, on local processes and on a real Dask cluster."""

import collections
import contextlib
import csv
import functools
import itertools
import multiprocessing
import os
import shutil
import signal
import sqlite3
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import distributed
import numpy as np
import pytest
from kernel_helpers import tensor
from process_support import obeying_permissions, run
from tla_sim_support import SAMPLES

import matmul
import tlasim
import tlasim.tla as tla
import tune_matmul
from tlasim.errors import TlaError, TlaOptionError
from tlasim.tuning.journal import Journal

SIZE = {"m": 200, "n": 256, "k": 300, "blocks": 2}
SPACE = {"tile_m": [32, 64, 128], "tile_n": [64, 128]}
build = functools.partial(tune_matmul.build, **SIZE)


def tune(*arguments, **keywords):
    return tlasim.tune(*arguments, **{"progress": False, **keywords})


def product():
    problem = matmul.prepare(**SIZE)
    return np.matmul(*problem.float_inputs())


def cycles_by_label(tuning):
    return {trial.label: trial.cycles for trial in tuning.ranked}


def launched_one_by_one(**size):
    return {
        f"tile_m={m} tile_n={n}": matmul.prepare(**SIZE | size, tile_m=m, tile_n=n).launch().cycles
        for m in SPACE["tile_m"]
        for n in SPACE["tile_n"]
    }


def logged(log, victims, **parameters):
    """Notes each call in a file, and kills its process the first time that it meets a victim."""
    line = f"{parameters['tile_m']} {parameters['tile_n']}"
    is_first = line not in calls(log)
    with open(log, "a") as file:
        print(line, file=file)
    if is_first and line in victims:
        os.kill(os.getpid(), signal.SIGKILL)
    return build(**parameters)


def calls(log):
    return collections.Counter(log.read_text().splitlines() if log.exists() else [])


def test_ranks_follow_the_times_of_plain_launches_under_the_callers_options(capsys):
    with tlasim.options(chip="Ascend950PR_9579", set={"l2.mib": 64}, l2="warm"):
        tuning = tlasim.tune(build, SPACE, product())
        expected = launched_one_by_one()
    assert cycles_by_label(tuning) == expected
    assert [trial.cycles for trial in tuning.ranked] == sorted(expected.values())
    assert tuning.best.rank == 1 and tuning.failed == []
    assert "6 of 6 done, 0 failed" in capsys.readouterr().err


def test_each_failure_has_its_reason():
    def faulty(fault):
        if fault == "dies":
            os._exit(7)
        sizes = {"too large": {"tile_m": 512, "tile_n": 512}, "odd": {"tile_m": 7}}
        return None if fault == "nothing" else build(seed=fault == "wrong", **sizes.get(fault, {}))

    faults = ["none", "too large", "odd", "wrong", "dies", "nothing"]
    tuning = tune(faulty, {"fault": faults}, {"c": product()})
    assert [trial.label for trial in tuning.ranked] == ["fault=none"]
    assert [trial.status for trial in tuning.failed] == [
        *("does_not_fit", "error", "mismatch", "crashed", "error")
    ]
    causes = ["does not fit", "multiples of 16", "differ", "exit status 7", "must launch a kernel"]
    for trial, cause in zip(tuning.failed, causes, strict=True):
        assert cause in trial.reason
    assert "mismatch: fault=wrong" in str(tuning)
    with pytest.raises(TlaError, match=r"no configuration works.*multiples of 16"):
        _ = tune(faulty, [{"fault": "odd"}]).best


def test_a_build_may_launch_for_itself_and_names_its_bound():
    def twice(buffers):
        problem = matmul.prepare(512, 512, 1024, buffers=buffers, blocks=1)
        problem.launch(), problem.launch()

    double, single = tune(twice, {"buffers": [1, 2]}).ranked
    assert double.cycles == 2 * matmul.prepare(512, 512, 1024, blocks=1).launch().cycles
    assert single.bound == "no_double_buffer" != double.bound
    assert single.bound_at.startswith("tiles.py:")


def test_ties_are_measured_from_their_fastest_member():
    tuning = tune(build, {"seed": [0, 1, 2], "tile_m": [16, 128]}, tie=0.01)
    assert [trial.rank for trial in tuning.ranked] == [1, 1, 1, 4, 4, 4]
    assert "=4" in str(tuning)


def test_text_stays_text_in_the_csv_and_the_plot():
    names = ["=1+1", '</title><script>"&,\n', "分块\x1b"]
    tune(lambda name: build(), {"name": names}, out="found")
    with open("found/results.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows] == ["'=1+1", *names[1:]]
    assert [row["rank"] for row in rows] == ["1", "1", "1"]
    titles = ElementTree.parse("found/results.svg").findall(".//{*}title")
    shown = [title.text.rpartition(":")[0] for title in titles]
    assert shown == [f"name={name}" for name in (*names[:2], r"分块\x1b")]


def test_killing_a_local_worker_loses_no_result(tmp_path):
    log = tmp_path / "log"
    tuning = tune(functools.partial(logged, log, ["32 128", "64 64"]), SPACE, workers=2)
    assert cycles_by_label(tuning) == launched_one_by_one()
    assert calls(log).total() == 8


def test_a_killed_search_resumes_and_a_changed_one_does_not(tmp_path):
    log = tmp_path / "log"

    def until_the_fifth(**parameters):
        if calls(log).total() == 4:
            time.sleep(0.5)  # for the fourth to be stored
            os.kill(os.getppid(), signal.SIGKILL)
            os._exit(0)
        return logged(log, [], **parameters)

    if (child := os.fork()) == 0:
        try:
            tune(until_the_fifth, SPACE, out="found", workers=1)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    assert not Path("found/results.csv").exists()

    tuning = tune(functools.partial(logged, log, []), SPACE, out="found")
    assert cycles_by_label(tuning) == launched_one_by_one()
    assert sorted(calls(log).values()) == [1, 1, 1, 1, 1, 2]
    tuning = tune(functools.partial(build, k=500), SPACE, out="found")
    assert cycles_by_label(tuning) == launched_one_by_one(k=500)


def test_a_dask_cluster_gives_the_same_though_a_worker_is_killed(tmp_path):
    log = tmp_path / "log"
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as dask,
        tlasim.options(chip="Ascend950PR_9579", l2="warm"),
    ):
        tuning = tune(functools.partial(logged, log, ["64 64"]), SPACE, product(), cluster=dask)
        assert cycles_by_label(tuning) == launched_one_by_one()
    assert calls(log)["64 64"] >= 2


@pytest.mark.parametrize(
    ("space", "keywords", "cause"),
    [
        ({"tile_m": 64}, {}, "`tile_m` must be a list of choices"),
        ({"tile_m": []}, {}, "`tile_m` must have 1 to"),
        (dict.fromkeys("abcd", range(1000)), {}, "`space` must have 1 to"),
        ([64], {}, "a configuration is a dict"),
        ({}, {}, "`space` is empty"),
        (SPACE, {"out": "results.csv"}, "`out` must be a folder"),
        (SPACE, {"cluster": 4}, "`cluster` must be a Dask client"),
        (SPACE, {"rtol": 0.1}, "a tolerance needs a `reference`"),
        (SPACE, {"reference": lambda a, b: a @ b}, r"as in `def reference\(tile_m, tile_n\)`"),
        (SPACE, {"workers": 0}, "`workers` must be 1 or more"),
        (SPACE, {"tie": 7}, "`tie` must be from 0"),
    ],
)
def test_bad_arguments_are_refused(space, keywords, cause):
    with pytest.raises(TlaOptionError, match=cause):
        tune(build, space, **keywords)


def test_a_damaged_journal_is_named():
    Path("found").mkdir()
    Path("found/journal.sqlite").write_text("not a database" * 100)
    with pytest.raises(TlaError, match="cannot go on in found: file is not a database"):
        tune(build, SPACE, out="found")


@tla.kernel
def count(out: tla.Tensor, step: tla.Constexpr[int]):
    """Wrong unless the step divides 12."""
    for i in tla.range(12 // step):
        for j in tla.range_constexpr(step):
            out[i * step + j] = tla.Float32(i * step + j + 1)


COUNTED = np.arange(1, 13, dtype=np.float32)


def counting(step):
    out = tensor(np.zeros(12, np.float32))
    return tla.compile(count, out, int(step)), (out,), 1


def launch_counting(step):
    compiled, arguments, _ = counting(step)
    return compiled(*arguments)


def statuses(tuning):
    return {trial.label: trial.status for trial in tuning.ranked + tuning.failed}


def test_an_output_does_not_pass_on_what_another_configuration_wrote():
    out = tensor(np.zeros(12, np.float32))

    def sharing(step):
        return tla.compile(count, out, step), (out,), 1

    tuning = tune(sharing, {"step": [2, 5]}, COUNTED, workers=1)
    assert statuses(tuning) == {"step=2": "ok", "step=5": "mismatch"}


def launching_and_returning(step):
    compiled, arguments, _ = built = counting(step)
    compiled(*arguments)
    return built


@pytest.mark.parametrize(
    ("function", "space", "reference"),
    [
        (lambda given: counting(given["step"]), {"step": np.array([2, 5])}, lambda: COUNTED),
        (lambda step: counting(step)[:2], range(2, 6, 3), lambda given: COUNTED),
        (lambda step: [*counting(step)[:2], {"block_num": 1}], [2, 5], {"out": COUNTED}),
        (lambda step: lambda: launch_counting(step), ({"step": s} for s in (2, 5)), COUNTED),
        (lambda step: count(tensor(np.zeros(12, np.float32)), step), [2, 5], COUNTED),
        (lambda step, _: counting(step), itertools.product([2, 5], "a"), lambda step: COUNTED),
        (lambda step: launch_counting(1) and counting(step), [2, 5], COUNTED),
        (launching_and_returning, [2, 5], COUNTED),
    ],
)
def test_each_way_to_write_a_search_gives_the_same(function, space, reference):
    tuning = tune(function, space, reference, workers=np.int64(2))
    assert [(t.configuration["step"], t.cycles) for t in tuning.ranked] == [
        (2, launch_counting(2).cycles)
    ]
    assert [(t.configuration["step"], t.status) for t in tuning.failed] == [(5, "mismatch")]


def test_a_misspelled_or_ambiguous_space_is_refused_before_anything_runs():
    with pytest.raises(TlaOptionError, match="unexpected keyword argument 'stepp'"):
        tune(lambda step=1: counting(step), {"stepp": [2]})
    with pytest.raises(TlaOptionError, match=r"a dict of names, not \(2, 3\)"):
        tune(lambda tile, size=1: None, [(2, 3)])


def test_each_kind_of_failure_is_printed_with_its_line(capfd):
    def failing(step):
        print("trying", step)
        return sys.exit("no good") if step == 1 else {}[step]

    line = failing.__code__.co_firstlineno + 2
    assert str(tune(failing, [1, 2, 3])).splitlines() == [
        "error: step=1",
        f"    {__file__}:{line}: SystemExit: no good",
        "error: step=2 and 1 more",
        f"    {__file__}:{line}: KeyError: 2",
    ]
    assert capfd.readouterr().out.count("trying") == 3


def test_numbers_and_types_of_numpy_are_plain_in_the_csv():
    tune(lambda **_: counting(2), {"shift": [np.int64(-1)], "dtype": [np.float16]}, out="found")
    assert Path("found/results.csv").read_text().splitlines()[1].startswith("-1,float16,1,ok,")


def test_a_search_does_not_resume_under_another_reference_or_tolerance():
    def search(*reference, **keywords):
        return statuses(tune(counting, [2, 5], *reference, out="found", **keywords))["step=5"]

    assert search() == "ok"
    assert search(COUNTED) == "mismatch"
    assert search(COUNTED, atol=12) == "ok"
    assert search(lambda step: np.where(12 // step * step >= COUNTED, COUNTED, 0)) == "ok"


def test_errors_and_values_that_print_alike_run_again():
    def search(space):
        return tune(lambda step: counting(step()), space, COUNTED, out="found")

    def works():
        return 2

    def reads():
        return int(Path("step").read_text())

    alike = [lambda: 5, lambda: 3]
    assert [t.status for t in search([works, reads, *alike]).failed] == ["error", "mismatch"]
    Path("step").write_text("4")
    assert [t.configuration["step"] for t in search([works, reads, *alike]).failed] == alike[:1]


CONDITIONS = (
    '{"device": "simulator", "l2": "cold", "budget": 8000000000, "check": true, "reference": true}'
)


def edit_journal(statement):
    with contextlib.closing(sqlite3.connect("found/journal.sqlite", isolation_level=None)) as file:
        file.execute(statement)


def test_the_sample_journal_resumes_unless_it_is_damaged_or_newer():
    Path("found").mkdir()
    shutil.copy(SAMPLES / "journal-v1.sqlite", "found/journal.sqlite")
    with contextlib.closing(Journal(Path("found"), [{"step": 2}, {"step": 5}], CONDITIONS)) as file:
        assert [outcome.status for outcome in file.stored().values()] == ["ok", "mismatch"]
    for text in "nonsense", "[]", '{"status": "ok"}', '{"status": "error", "reason": 7}':
        edit_journal(f"UPDATE outcomes SET json = '{text}'")
        with pytest.raises(TlaError, match=r"an outcome is damaged; delete journal\.sqlite"):
            tune(counting, [2, 5], COUNTED, out="found")
    edit_journal("PRAGMA user_version = 2")
    with pytest.raises(TlaError, match="from a later release"):
        tune(counting, [2, 5], COUNTED, out="found")


def test_a_read_only_folder_is_refused_before_anything_runs():
    Path("found").mkdir(0o555)
    script = "import tlasim; tlasim.tune(lambda n: print(n), [1], out='found')"
    done = run("python", "-c", script, preexec_fn=obeying_permissions)
    assert done.stdout == "" and "in found: the folder is read-only" in done.stderr


def test_a_worker_of_a_pool_is_told_where_to_search():
    with (
        multiprocessing.get_context("spawn").Pool(1) as pool,
        pytest.raises(TlaError, match="main process"),
    ):
        pool.apply(tlasim.tune, (dict, {"n": [1]}))


SCRIPT = """
import distributed, numpy as np, pytest, tlasim, tlasim.tla as tla

@tla.jit
def put(out, i):
    out[i] = i + 1

@tla.kernel
def count(out: tla.Tensor, length: tla.Constexpr[int]):
    for i in tla.range(length):
        put(out, i)

shared = np.zeros(12, np.int32)

def build(length):
    out = tla.from_dlpack(shared, layout_tag=tla.arch.RowMajor)
    return tla.compile(count, out, length), (out,), 1

built = build(12)
here = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **here) as dask:
    tuning = tlasim.tune(build, [12, 11, 10, 9], np.arange(1, 13), cluster=dask)
    print(tuning.best.label, *(trial.status for trial in tuning.failed))
    with pytest.raises(tlasim.errors.TlaError, match="tla.compile inside `build`"):
        tlasim.tune(lambda length: built, [12], cluster=dask)
"""


def test_a_scripts_own_kernel_and_arrays_go_to_a_cluster():
    Path("script.py").write_text(SCRIPT)
    done = run("python", "script.py")
    assert (done.returncode, done.stdout) == (0, "length=12" + " mismatch" * 3 + "\n"), done.stderr
