"""Five bugs in the attention example, each of which the tools must place."""

import importlib.util
import sys
from pathlib import Path

import numpy as np
import pytest
from test_examples import CASES, ONLY_ON_950

import flash_attention
import tlasim
import tlasim.tla as tla

SOURCE = Path(flash_attention.__file__).read_text()


@pytest.fixture(autouse=True, params=["Ascend950PR_9589", "Ascend910B2"])
def each_chip(request):
    with tlasim.options(chip=request.param):
        yield request.param


def line_of(text):
    (number,) = [i for i, line in enumerate(SOURCE.splitlines(), 1) if text in line]
    return number


@pytest.fixture
def planted(tmp_path, monkeypatch):
    def prepare(right, wrong, **parameters):
        assert SOURCE.count(right) == 1
        path = tmp_path / "planted.py"
        path.write_text(SOURCE.replace(right, wrong))
        spec = importlib.util.spec_from_file_location("planted", path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "planted", module)
        spec.loader.exec_module(module)
        return module.prepare(**{"heads": 1, "length": 200, "depth": 64, "blocks": 2} | parameters)

    return prepare


def launch(problem, **options):
    with tlasim.options(**options):
        return problem.launch()


def wrong_rows(problem, result):
    expected = problem.reference(*problem.float_inputs())
    report = result.compare(o=expected.reshape(-1, expected.shape[-1]), rtol=1e-2, atol=2e-3)
    stretches = report.tensors["o"]["rows"]["stretches"]
    return [row for each in stretches for row in range(each["first"], each["last"] + 1)]


def of_kind(result, kind):
    return [found for found in result.findings if found.kind == kind]


def test_a_fully_masked_row(planted):
    problem = planted('key, "ge")', 'key, "gt")', heads=2, causal=True)
    (found,) = launch(problem, check_values=True).findings
    assert found.message == (
        "NaN from -inf - -inf reaches 128 elements of 'o' (rows 0, 200; columns 0 to 63)"
    )
    made, *causes = found.locations
    assert made.line == line_of("factor = tla.exp((old_peak - peak)") and "lane 0" in made.note
    assert [cause.line for cause in causes] == [
        line_of("store(tla.full(-math.inf"),
        line_of("tla.where(sees, value"),
    ]


def test_a_tail_off_by_one(planted):
    problem = planted("min(length - step", "min(length - 1 - step", causal=True)
    with pytest.raises(tla.TlaExecutionError) as failure:
        launch(problem, watch=f"planted.py:{line_of('keys = min(length - step')}")
    result = failure.value.result
    assert wrong_rows(problem, result) == [199]  # the only query that may see the last key
    (found,) = result.findings
    assert found.kind == "uninitialized" and "weights_l1" in found.message
    keys = [result.watched.stack("keys", block=1, sub_block=0, step=step) for step in (0, 1)]
    assert np.ravel(keys).tolist() == [128, 200 - 128 - 1]


def test_a_wrong_stride(planted):
    right = "rows_at(chip.update, LANES, chip.pitch, chip.pitch)"
    problem = planted(right, "rows_at(chip.update, LANES, chip.pitch, chip.depth)", depth=32)
    result = launch(problem)
    assert wrong_rows(problem, result) == [row for row in range(200) if row % 64 != 0]
    (found,) = result.findings
    (read,) = [place for place in found.locations if place.note.startswith("first reads")]
    assert line_of(right) in [caller.line for caller in read.callers]


def test_an_offset_that_wraps(planted):
    problem = planted("head * length, 0", "head * length * 2**24 // 2**24, 0", heads=2, length=256)
    wraps = of_kind(launch(problem), "index_wrap")
    assert {found.message.split(",")[0] for found in wraps} == {"256 * 16777216 wraps Int32 to 0"}
    assert {found.locations[0].line for found in wraps} == {line_of("head * length, 0")}
    assert line_of("tla.copy(part(o, ") in [found.locations[1].line for found in wraps]


def test_a_skipped_last_tile(planted):
    problem = planted("ceil_div(length, TILE)", "length // TILE", heads=2)
    result = launch(problem, check_values=True)
    (found,) = result.findings
    assert found.message == (
        "the kernel never writes 9216 elements of 'o' "
        "(rows 128 to 199, 328 to 399; columns 0 to 63)"
    )
    assert [place.line for place in found.locations] == [line_of("tla.copy(part(o, ")]
    report = result.compare(o=np.zeros((400, 64)), atol=1e9)
    assert report.tensors["o"]["never_written"] == 9216


@pytest.mark.parametrize(("name", "parameters"), CASES, ids=str)
def test_an_unaltered_example_draws_no_warning(each_chip, name, parameters):
    if name in ONLY_ON_950 and "910" in each_chip:
        pytest.skip(f"the 910B has {ONLY_ON_950[name]}")
    problem = importlib.import_module(name).prepare(**parameters)
    assert launch(problem, check_values=True).findings == []
