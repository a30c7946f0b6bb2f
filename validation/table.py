"""Predictions as a Markdown page."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Sequence

from .measurements import LeftOut
from .predict import Prediction
from .summary import CLOSE, CLOSE_IF_BOUND, DISTINCT, summarise


def _table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        escaped = (re.sub(r"([|<*\\])", r"\\\1", str(cell)) for cell in cells)
        return f"| {' | '.join(escaped)} |"

    return "\n".join([line(heading), "|---" * len(heading) + "|", *map(line, rows)])


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "none to judge"


def _amount(value: float, unit: str) -> str:
    return f"{value:,.{0 if value >= 1000 else 2}f} {unit}"


def summary_table(predictions: Sequence[Prediction]) -> str:
    s = summarise(predictions)
    bound = f"Large cube-bound or HBM-bound kernels within {CLOSE_IF_BOUND:.0%}"
    order = f"Pairs of steps over {DISTINCT:.0%} apart, in silicon's order"
    figures = [
        ("Median error", f"{s.median:.1%}"),
        (f"Rows within {CLOSE:.0%}", _share(s.close, s.rows)),
        (bound, _share(s.bound_close, s.bound_rows)),
        (order, _share(s.pairs - len(s.misordered), s.pairs)),
    ]
    if s.misordered:
        figures.append(("Misordered", ", ".join(f"{a} and {b}" for a, b in s.misordered)))
    return _table(("Figure", "Value"), figures)


def _family_table(predictions: Sequence[Prediction]) -> str:
    rows = []
    for family in sorted({p.measured.family for p in predictions}):
        members = [p for p in predictions if p.measured.family == family]
        s, first = summarise(members), members[0].measured
        page = re.sub(r":\d+$", "", first.source)
        rows.append((family, s.rows, f"{s.median:.1%}", f"{s.worst:.1%}", first.authors, page))
    return _table(("Family", "Rows", "Median error", "Worst", "Measured by", "Source"), rows)


def row_table(predictions: Sequence[Prediction]) -> str:
    def cells(p: Prediction) -> tuple[str, ...]:
        row = p.measured
        labels = [
            *p.labels,
            *([f"{row.bound}-bound"] if row.bound else []),
            *([row.metric.replace("_", " ")] if row.metric != "task_duration" else []),
        ]
        amounts = _amount(row.value, row.unit), _amount(p.value, row.unit), f"{p.error:+.1%}"
        return row.id, row.family, *amounts, ", ".join(labels), row.description

    heading = ("Row", "Family", "Measured", "Predicted", "Error", "Labels", "Experiment")
    return _table(heading, map(cells, predictions))


def _left_out_table(rows: Sequence[LeftOut]) -> str:
    groups = itertools.groupby(sorted(rows, key=lambda row: row.reason), lambda row: row.reason)
    lines = [(", ".join(row.id for row in group), reason) for reason, group in groups]
    return _table(("Rows", "Reason"), lines)


def page(predictions: Sequence[Prediction], left_out: Sequence[LeftOut], plot: str) -> str:
    """The whole report, which shows the image file `plot`."""
    parts = [
        "# Predicted and measured times on the Ascend 950",
        "`python -m validation` writes this page. The measurements are their authors'; "
        "validation/README.md explains the method and the labels.",
        summary_table(predictions),
        f"![Predicted against measured times]({plot})",
        "## Families",
        _family_table(predictions),
        "## Rows",
        row_table(predictions),
        "## Rows left out",
        _left_out_table(left_out),
    ]
    return "\n\n".join(parts) + "\n"
