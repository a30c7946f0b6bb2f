"""The times of a search in order, on a logarithmic axis, as SVG."""

from __future__ import annotations

import html
import itertools
import math
import re
from collections.abc import Sequence

_WIDTH, _HEIGHT, _LEFT, _TOP, _MARGIN = 640, 340, 80, 34, 44
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000")
# With these, colour is never all that tells two bounds apart.
_SHAPES = "●■▲◆▼✚○"


def _escape(text: str) -> str:
    """XML cannot hold most control characters, even as entities."""
    forbidden = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    return html.escape(re.sub(forbidden, lambda found: ascii(found[0])[1:-1], text))


def _text(x: float, y: float, text: str, attributes: str = "", title: str = "") -> str:
    hint = f"<title>{_escape(title)}</title>" if title else ""
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{_escape(text)}{hint}</text>'


def _marks(points: Sequence[tuple[float, str, str]], tie: float) -> list[str]:
    best = points[0][0]
    low, high = math.log(best / 1.1), math.log(points[-1][0] * 1.2)

    def y_of(time_us: float) -> float:
        return _TOP + _HEIGHT * (high - math.log(time_us)) / (high - low)

    top = max(y_of(best * (1 + tie)), _TOP)
    parts = [
        f'<rect x="{_LEFT}" y="{top:.1f}" width="{_WIDTH}" height="{y_of(best) - top:.1f}" '
        'fill="#e4e4e4"/>'
    ]
    for step in range(6):
        time_us = best * (points[-1][0] / best) ** (step / 5)
        parts.append(f'<path d="M{_LEFT} {y_of(time_us):.1f}h{_WIDTH}" stroke="#ccc"/>')
        parts.append(_text(_LEFT - 6, y_of(time_us) + 4, f"{time_us:.4g} µs", 'text-anchor="end"'))
    styles = itertools.cycle(zip(_SHAPES, _COLOURS, strict=True))
    style_of = dict(zip(dict.fromkeys(bound for _, bound, _ in points), styles, strict=False))
    for row, (bound, (shape, colour)) in enumerate(style_of.items(), 1):
        parts.append(_text(_LEFT + 8, _TOP + 16 * row, f"{shape} {bound}", f'fill="{colour}"'))
    for place, (time_us, bound, label) in enumerate(points):
        shape, colour = style_of[bound]
        x = _LEFT + _WIDTH * (place + 0.5) / len(points)
        attributes = f'fill="{colour}" text-anchor="middle"'
        parts.append(_text(x, y_of(time_us) + 4, shape, attributes, f"{label}: {time_us:.2f} µs"))
    return parts


def plot(points: Sequence[tuple[float, str, str]], tie: float) -> str:
    """Each point is a time, what bounds it and its configuration. The fastest comes first."""
    width, height = _LEFT + _WIDTH + _MARGIN, _TOP + _HEIGHT + _MARGIN
    heading = f"Fastest: {points[0][2]}" if points else "No configuration works"
    caption = f"{len(points)} configurations in order, by what bounds them; the band is a tie"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="sans-serif" font-size="12">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        _text(_LEFT, 20, heading, 'font-weight="bold"'),
        *(_marks(points, tie) if points else []),
        _text(_LEFT + _WIDTH / 2, height - 16, caption, 'text-anchor="middle"'),
    ]
    return "\n".join([*parts, "</svg>\n"])
