"""Predicted against measured times, on logarithmic axes, and their errors below, as SVG."""

from __future__ import annotations

import math
from collections.abc import Sequence
from html import escape

from .predict import Prediction
from .summary import target_of

_SIDE, _LEFT, _TOP, _BELOW, _RIGHT = 520, 70, 20, 50, 30
_STRIP = 200
_COLOURS = {"copy": "#0072b2", "vector": "#009e73", "matmul": "#d55e00", "mixed": "#cc79a7"}


def _decades(p: Prediction) -> tuple[float, float]:
    return math.log10(p.measured.value / p.units_per_us), math.log10(p.value / p.units_per_us)


def _time(decade: int) -> str:
    thousands = min(max(decade // 3, 0), 2)
    return f"{10.0 ** (decade - 3 * thousands):g} {('µs', 'ms', 's')[thousands]}"


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _dot(x: float, y: float, kind: str, title: str) -> str:
    return (
        f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3.5" fill="{_COLOURS[kind]}" fill-opacity="0.75">'
        f"<title>{escape(title)}</title></circle>"
    )


class _Axes:
    def __init__(self, predictions: Sequence[Prediction]) -> None:
        decades = [decade for p in predictions for decade in _decades(p)]
        self.low, self.high = math.floor(min(decades)), math.floor(max(decades)) + 1
        self.close = target_of(predictions).close

    def point(self, measured: float, predicted: float) -> tuple[float, float]:
        step = _SIDE / (self.high - self.low)
        return _LEFT + (measured - self.low) * step, _TOP + (self.high - predicted) * step

    def path(self, style: str, *corners: tuple[float, float]) -> str:
        points = " ".join("{:.1f},{:.1f}".format(*self.point(*corner)) for corner in corners)
        return f'<polyline points="{points}" {style}/>'

    def frame(self) -> list[str]:
        low, high = self.low, self.high
        over, under = math.log10(1 + self.close), math.log10(1 - self.close)
        band = [(low, low), (low, low + over), (high - over, high), (high, high)]
        band += [(high, high + under), (low - under, low)]
        parts = [self.path('fill="#e4e4e4"', *band)]
        for decade in range(low, high + 1):
            x, y = self.point(decade, decade)
            parts += [
                self.path('stroke="#ccc"', (decade, low), (decade, high)),
                self.path('stroke="#ccc"', (low, decade), (high, decade)),
                _text(x, _TOP + _SIDE + 18, _time(decade)),
                _text(_LEFT - 6, y + 4, _time(decade), "end"),
            ]
        return [
            *parts,
            self.path('stroke="#555"', (low, low), (high, high)),
            _text(
                _LEFT + _SIDE / 2, _TOP + _SIDE + 40, f"Measured (the band is ±{self.close:.0%})"
            ),
            f'<g transform="rotate(-90)">{_text(-_TOP - _SIDE / 2, 16, "Predicted")}</g>',
        ]


def _errors(axes: _Axes, predictions: Sequence[Prediction]) -> list[str]:
    """A strip under the same axis, since over so many decades even a large error looks small."""
    steps = math.floor(max(axes.close, *(abs(p.error) for p in predictions)) / axes.close) + 1
    step, middle = _STRIP / 2 / steps, _TOP + _SIDE + _BELOW + _TOP + _STRIP / 2
    parts = [
        f'<path d="M{_LEFT} {middle}h{_SIDE}" stroke="#e4e4e4" stroke-width="{2 * step:.1f}"/>',
        f'<g transform="rotate(-90)">{_text(-middle, 16, "Error")}</g>',
    ]
    for i in range(-steps, steps + 1):
        y = middle - i * step
        parts += [
            f'<path d="M{_LEFT} {y:.1f}h{_SIDE}" stroke="{"#ccc" if i else "#555"}"/>',
            _text(_LEFT - 6, y + 4, f"{i * axes.close:+.0%}" if i else "0", "end"),
        ]
    for p in predictions:
        x, _ = axes.point(*_decades(p))
        parts.append(_dot(x, middle - p.error / axes.close * step, p.measured.kind, _title(p)))
    return parts


def _title(p: Prediction) -> str:
    return f"{p.measured.id}: {p.error:+.1%}"


def plot(predictions: Sequence[Prediction]) -> str:
    axes = _Axes(predictions)
    width, height = _LEFT + _SIDE + _RIGHT, 3 * _TOP + _SIDE + _BELOW + _STRIP
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="sans-serif" font-size="12">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        *axes.frame(),
    ]
    for i, kind in enumerate(_COLOURS):
        y = _TOP + 18 * (i + 1)
        parts += [_dot(_LEFT + 14, y, kind, kind), _text(_LEFT + 24, y + 4, kind, "start")]
    for p in predictions:
        parts.append(_dot(*axes.point(*_decades(p)), p.measured.kind, _title(p)))
    return "\n".join([*parts, *_errors(axes, predictions), "</svg>\n"])
