"""Predictions as a Markdown page."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Sequence

from . import measurements
from .folds import Folds
from .offsets import without_offsets
from .predict import Prediction
from .summary import CLOSE_IF_BOUND, DISTINCT, Summary, summarise, target_of
from .targets import Target

_ON_OFFSETS = (
    "\nBoth include one **launch offset** for each family, which is fitted to the family's own "
    "rows and shown\namong the labels. The simulator adds none, so the last column below is what a "
    "new kernel can expect."
)


def _table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        escaped = (re.sub(r"([|<*\\])", r"\\\1", str(cell)) for cell in cells)
        return f"| {' | '.join(escaped)} |"

    return "\n".join([line(heading), "|---" * len(heading) + "|", *map(line, rows)])


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "none to judge"


def _amount(value: float, unit: str) -> str:
    return f"{value:,.{0 if value >= 1000 else 2}f} {unit}"


def summary_table(left_out: Sequence[Prediction], fitted: Sequence[Prediction]) -> str:
    def figures(s: Summary) -> list[str]:
        return [
            f"{s.median:.1%}",
            _share(s.close, s.rows),
            _share(s.bound_close, s.bound_rows),
            _share(s.pairs - len(s.misordered), s.pairs),
            ", ".join(f"{a} and {b}" for a, b in s.misordered) or "none",
        ]

    target = target_of(left_out)
    names = [
        "Median error",
        f"Rows within {target.close:.0%}",
        f"Large cube-bound or HBM-bound kernels within {CLOSE_IF_BOUND:.0%}",
        f"Pairs of steps over {DISTINCT:.0%} apart, in silicon's order",
        "Misordered",
    ]
    cases = {"Family left out": left_out, "Fitted": fitted}
    if target.offsets:
        cases["Family left out, no offset"] = without_offsets(left_out)
    columns = names, *(figures(summarise(each)) for each in cases.values())
    return _table(("Figure", *cases), zip(*columns, strict=True))


def _family_table(left_out: Sequence[Prediction], fitted: Sequence[Prediction]) -> str:
    rows = []
    for family, first in sorted({p.measured.family: p.measured for p in left_out}.items()):
        out, within = (
            summarise([p for p in each if p.measured.family == family])
            for each in (left_out, fitted)
        )
        errors = (f"{error:.1%}" for error in (out.median, out.worst, within.median, within.worst))
        rows.append((family, out.rows, *errors, first.authors, re.sub(r":\d+$", "", first.source)))
    heading = ("Median, left out", "Worst, left out", "Median, fitted", "Worst, fitted")
    return _table(("Family", "Rows", *heading, "Measured by", "Source"), rows)


def row_table(left_out: Sequence[Prediction], fitted: Sequence[Prediction]) -> str:
    def cells(p: Prediction, within: Prediction) -> tuple[str, ...]:
        row = p.measured
        labels = [
            *p.labels,
            *([f"{row.bound}-bound"] if row.bound else []),
            *([row.metric.replace("_", " ")] if row.metric != "task_duration" else []),
            *(["in no fit"] if row.id in target_of(left_out).slow_rows else []),
            *([f"offset {p.offset_us:+.1f} us"] if p.offset_us else []),
        ]
        amounts = _amount(row.value, row.unit), _amount(p.value, row.unit)
        errors = f"{p.error:+.1%}", f"{within.error:+.1%}"
        return row.id, row.family, *amounts, *errors, ", ".join(labels), row.description

    figures = ("Measured", "Predicted, left out", "Error, left out", "Error, fitted")
    return _table(("Row", "Family", *figures, "Labels", "Experiment"), map(cells, left_out, fitted))


def _unknowns_table(target: Target) -> str:
    folds, rows = Folds.load(target), []
    for each in target.unknowns:
        by_value = sorted((values[each.key], family) for family, values in folds.without.items())
        ends = (f"{value:g} without {family}" for value, family in (by_value[0], by_value[-1]))
        keys = ", ".join(f"`{key}`" for key in (each.key, *each.ties))
        rows.append((keys, f"{each.guess:g}", f"{folds.whole[each.key]:g}", *ends))
    return _table(("Key", "Guess", "Fitted", "Least", "Greatest"), rows)


def _omitted_table(rows: Sequence[measurements.LeftOut]) -> str:
    groups = itertools.groupby(sorted(rows, key=lambda row: row.reason), lambda row: row.reason)
    lines = [(", ".join(row.id for row in group), reason) for reason, group in groups]
    return _table(("Rows", "Reason"), lines)


def page(target: Target, left_out: Sequence[Prediction], fitted: Sequence[Prediction]) -> str:
    """The whole report, which shows the plot of the same name."""
    parts = [
        f"# Predicted and measured times on the {target.title}",
        f"`python -m validation --arch {target.arch} --out docs` writes this page. The "
        "measurements are their authors'.\n[validation/README.md](../validation/README.md) "
        "explains the method and the labels, and [Timing](timing.md#how-far-to-trust-a-figure)\n"
        "what follows for your own kernels.",
        "A family is the rows of one source page. A **left out** figure is simulated with numbers "
        "that were fitted\nwithout the row's family. A **fitted** one uses the built-in chip, "
        "whose fit included the row." + (_ON_OFFSETS if target.offsets else ""),
        summary_table(left_out, fitted),
        f"![Predicted against measured times, each family left out of the fit]({target.page}.svg)",
        "## Families",
        _family_table(left_out, fitted),
        "## Rows",
        row_table(left_out, fitted),
        "## Fitted numbers",
        "A number that moves far when one family is left out rests on that family alone.",
        _unknowns_table(target),
        "## Rows not reproduced",
        _omitted_table(measurements.left_out(target.arch)),
    ]
    return "\n\n".join(parts) + "\n"
