"""The table of predicted and measured times."""

import re
import statistics
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from validation.__main__ import main
from validation.experiments import EXPERIMENTS
from validation.measurements import left_out, measurements
from validation.offsets import offsets_as_csv, predict_both, without_offsets
from validation.predict import Prediction, predict
from validation.summary import summarise
from validation.targets import ROOT, TARGETS

# These take a second each, and a smaller relative stands in for them.
SLOW = {"mm-03", "mm-04", "mm-25", "mm-26", "pto-07", "pto-08", "tladsl-01"}
SLOW |= {f"mm-{number}" for number in range(16, 22)}
SLOW |= {f"mm-{number:02}" for number in (1, 2, *range(5, 14), 24)} | {"pto-03", "catlass-65"}


def published_errors(target):
    """Each row's errors in the manual: left out, and fitted."""
    page = (ROOT / "docs" / f"{target.page}.md").read_text()
    rows = re.findall(r"^\| ([\w-]+) \|.*?\| ([-+][\d.]+)% \| ([-+][\d.]+)% \|", page, re.M)
    return {name: (float(left_out) / 100, float(fitted) / 100) for name, left_out, fitted in rows}


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_no_error_has_grown_beyond_the_manual(target):
    published, rows = published_errors(target), measurements(arch=target.arch)
    assert sorted(published) == sorted(row.id for row in rows)
    quick = [row for row in rows if row.id not in SLOW]
    for column, predictions in enumerate(predict_both(target, quick)):
        errors = {p.measured.id: (published[p.measured.id][column], p.error) for p in predictions}
        grown = {name: pair for name, pair in errors.items() if abs(pair[1]) > abs(pair[0]) + 0.02}
        assert not grown
        assert statistics.mean(abs(now) - abs(was) for was, now in errors.values()) < 0.003


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_the_readme_quotes_the_manual(target):
    errors = [abs(left_out) for left_out, _ in published_errors(target).values()]
    readme = " ".join((ROOT / "README.md").read_text().split())
    assert f"On {len(errors)} published" in readme
    close = sum(error <= target.close for error in errors)
    assert (
        f"is {statistics.median(errors):.1%}, and {close} are within {target.close:.0%}" in readme
    )


def test_each_measurement_has_an_experiment_or_a_reason():
    ids = [row.id for arch in TARGETS for row in measurements(arch=arch)]
    assert sorted(ids) == sorted(EXPERIMENTS)
    omitted = [row for arch in TARGETS for row in left_out(arch)]
    assert not set(ids) & {row.id for row in omitted}
    assert all(row.reason for row in omitted)


@pytest.mark.parametrize("arch", TARGETS)
def test_a_family_is_one_credited_page(arch):
    rows = measurements(arch=arch)
    pages = {(row.family, row.source.split(":")[1]) for row in rows}
    assert len(pages) == len({family for family, _ in pages}) == len({page for _, page in pages})
    assert all(row.authors and row.grade in ("A", "B") for row in rows)


def test_an_offset_is_the_constant_that_a_family_lacks():
    rows = measurements(["dequant-deep"], "2201")
    early, late = ([Prediction(row, row.value + us) for row in rows] for us in (-7, 2))
    (line,) = offsets_as_csv(early, late).splitlines()[1:]
    family, *offsets = line.split(",")
    assert family == "dequant-deep"
    # The prior draws an offset a little towards zero.
    assert [float(each) for each in offsets] == pytest.approx([7, -2], abs=0.15)


def test_a_family_has_one_offset_and_nothing_else_is_added():
    rows = measurements(["catlass-47", "catlass-49"], "2201")
    _, fitted = predict_both(TARGETS["2201"], rows)
    assert fitted[0].offset_us == fitted[1].offset_us != 0
    simulated = [p.value for p in predict(rows)]
    assert [p.value for p in without_offsets(fitted)] == pytest.approx(simulated)


def test_summary():
    def row(name, measured, predicted, series="steps", bound=""):
        fields = {"id": name, "value": measured, "series": series, "bound": bound}
        return Prediction(replace(measurements()[0], **fields), predicted)

    summary = summarise(
        [
            row("a", 100, 104, bound="cube"),
            row("b", 105, 147),
            row("c", 150, 135, bound="hbm"),
            row("d", 400, 320, series="other"),
            row("e", 800, 800, series=""),
        ]
    )
    assert (summary.median, summary.worst) == pytest.approx((0.1, 0.4))
    assert (summary.rows, summary.close, summary.bound_rows, summary.bound_close) == (5, 4, 2, 1)
    assert (summary.pairs, summary.misordered) == (2, (("b", "c"),))


def test_an_extrapolation_agrees_with_the_whole_run(monkeypatch):
    rows, line = measurements(["add-09"]), EXPERIMENTS["add-09"]
    (extrapolated,) = predict(rows)
    whole = replace(line.runs[0].workload, shape=(1, 8192 * 8192), share=(1, 8192 * 8192))
    monkeypatch.setitem(EXPERIMENTS, "add-09", replace(line, runs=((whole, 1),)))
    assert extrapolated.value == pytest.approx(predict(rows)[0].value, rel=0.01)


def test_an_override_reaches_the_chip():
    (slow,) = predict(measurements(["copy-06"]), {"hbm.gb_per_s": 400})
    assert slow.value == pytest.approx(12288 * 12288 * 2 / 400e3, rel=0.05)


def test_the_command_writes_the_table_and_the_plot(tmp_path):
    main(["softmax-long", "catlass-01", "--out", str(tmp_path)])
    page = (tmp_path / "validation.md").read_text()
    assert "| catlass-01 | tile-order | 14.95 us |" in page
    assert "add-13" in page
    titles = ElementTree.parse(tmp_path / "validation.svg").findall(".//{*}title")
    assert sum(title.text.startswith("softmax-") for title in titles) == 2 * 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing"], "no row or family is called 'nothing'"),
        (["add-13"], "add-13 is left out"),
        (["copy-06", "--set", "l2.mib"], "expected KEY=NUMBER"),
        (["copy-06", "--set", "l3.mib=1"], "l3"),
    ],
)
def test_bad_usage(arguments, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert message in capsys.readouterr().err
