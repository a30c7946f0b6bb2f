"""The fit, on a made-up chip whose numbers are known, and what it leaves in the project."""

import sys
from dataclasses import replace

import pytest

from validation.fit import fit
from validation.folds import Folds, with_fitted
from validation.measurements import measurements
from validation.predict import Prediction
from validation.targets import TARGETS, Unknown, overrides_of

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

UNKNOWNS = (
    Unknown("latency", 100, ties=("twin",)),
    Unknown("rate", 10.0, is_rate=True),
    Unknown("sync", 50),
)
TRUTH = {"latency": 400, "twin": 400, "rate": 4.0, "sync": 200}
# Each row's family, and its counts of waits, bytes and signals. Only one family has signals.
WORK = [(family, waits, size, 0) for family in "ab" for waits in (0, 1, 9) for size in (99, 9999)]
WORK += [("c", 1, 100, signals) for signals in range(3, 9)]


def time_of(number, chip):
    _, waits, size, signals = WORK[number]
    return waits * (chip["latency"] + chip["twin"]) + size / chip["rate"] + signals * chip["sync"]


def fit_to(factors):
    """Fits to the true times, of which some are multiplied by a factor."""
    template = replace(measurements()[0], bound="")
    rows = [
        replace(template, id=str(i), family=work[0], value=time_of(i, TRUTH) * factors.get(i, 1))
        for i, work in enumerate(WORK)
    ]

    def predict(rows, chip):
        return [Prediction(row, time_of(int(row.id), chip)) for row in rows]

    return fit(UNKNOWNS, rows, predict)


def test_the_fit_finds_the_numbers_despite_an_outlier():
    assert overrides_of(UNKNOWNS, fit_to({4: 3}).whole) == pytest.approx(TRUTH, rel=0.02)


def test_a_fold_learns_nothing_from_its_family():
    folds = fit_to({i: 1.1 for i, work in enumerate(WORK) if work[0] == "c"})
    assert folds.without["a"]["sync"] > 1.1 * TRUTH["sync"]
    assert folds.without["c"] == pytest.approx({"latency": 400, "rate": 4, "sync": 50}, rel=0.01)
    with pytest.raises(ValueError, match="newer than the fit"):
        folds.leaving_out("d")


def test_fitted_numbers_replace_only_their_lines():
    text = with_fitted("a = 1\n[t]\na = 2\nb.c = { value = 3, assumed = 'x' }\n", {"t.b.c": 4.5})
    fitted = {"value": 4.5, "fitted": "python -m validation.fit"}
    assert tomllib.loads(text) == {"a": 1, "t": {"a": 2, "b": {"c": fitted}}}
    with pytest.raises(ValueError, match=r"no line for t\.d"):
        with_fitted(text, {"t.d": 1})


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_the_chip_file_holds_the_fit_and_no_other_fitted_number(target):
    folds, text = Folds.load(target), target.chip_file.read_text()
    values = overrides_of(target.unknowns, folds.whole)
    assert with_fitted(text, values) == text
    assert text.count("fitted =") == len(values)
    assert set(folds.without) == {row.family for row in measurements(arch=target.arch)}
