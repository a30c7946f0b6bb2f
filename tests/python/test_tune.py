"""tlasim.tune, on local processes and on a real Dask cluster."""

import collections
import csv
import functools
import os
import signal
import time
from pathlib import Path
from xml.etree import ElementTree

import distributed
import numpy as np
import pytest

import matmul
import tlasim
import tune_matmul
from tlasim.errors import TlaError, TlaOptionError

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
    names = ["=1+1", '</title><script>"&,\n']
    tune(lambda name: build(), {"name": names}, out="found")
    with open("found/results.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["name"] for row in rows] == ["'=1+1", names[1]]
    assert [row["rank"] for row in rows] == ["1", "1"]
    titles = ElementTree.parse("found/results.svg").findall(".//{*}title")
    assert [title.text.rpartition(":")[0] for title in titles] == [f"name={n}" for n in names]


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
