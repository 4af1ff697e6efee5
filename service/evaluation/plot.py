"""A report's curve, as SVG."""

from __future__ import annotations

from html import escape
from math import ceil, dist

from dialcoref.service.evaluation.report import Report

_WIDTH, _HEIGHT = 720, 460
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 680, 60, 400
_TICKS, _LABEL_GAP = 5, 34
_BLUE, _ORANGE, _GRID = "#0b62a4", "#b8480b", "#ddd"


def _text(x: float, y: float, text: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" {more}>{escape(text)}</text>'


def _line(points: list[tuple[float, float]], colour: str, more: str = "") -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}" {more}/>'


def curve_svg(report: Report) -> str:
    points = [point for point in report.curve if point.saved]
    highest = max([1, report.max_wrong, *(point.wrong for point in points)])
    top = _TICKS * ceil(highest / _TICKS)

    def at(saved: float, wrong: float) -> tuple[float, float]:
        return _LEFT + (_RIGHT - _LEFT) * saved / 100, _BOTTOM - (_BOTTOM - _TOP) * wrong / top

    title = f"{report.model} on {report.turns} turns, by unsure_below"
    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        _text(_WIDTH / 2, 26, title, more='font-size="16"'),
        _text((_LEFT + _RIGHT) / 2, _BOTTOM + 44, "Calls saved"),
        _text(-(_TOP + _BOTTOM) / 2, 20, "Saved turns that differ", more='transform="rotate(-90)"'),
    ]
    for tick in range(_TICKS + 1):
        saved, wrong = 100 * tick / _TICKS, top * tick / _TICKS
        x, y = at(saved, wrong)
        shapes += [_line([(x, _TOP), (x, _BOTTOM)], _GRID), _line([(_LEFT, y), (_RIGHT, y)], _GRID)]
        shapes += [
            _text(x, _BOTTOM + 20, f"{saved:g}%"),
            _text(_LEFT - 8, y + 4, f"{wrong:g}%", "end"),
        ]
    wanted = [at(0, report.max_wrong), at(100, report.max_wrong)]
    shapes.append(_line(wanted, _ORANGE, 'stroke-dasharray="6 4"'))
    shapes.append(_line([at(p.saved, p.wrong) for p in points], _BLUE, 'stroke-width="2"'))

    notes = {report.unsure_below: " now"}
    if report.recommended:
        notes[report.recommended.unsure_below] = " recommended"
    labelled: list[tuple[float, float]] = []
    for point in sorted(points, key=lambda point: point.unsure_below not in notes):
        x, y = at(point.saved, point.wrong)
        note = notes.get(point.unsure_below, "")
        fill = f'fill="{_ORANGE if note else _BLUE}"'
        shapes.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{5 if note else 3}" {fill}/>')
        is_clear = all(dist((x, y), other) > _LABEL_GAP for other in labelled)
        if note or is_clear:
            labelled.append((x, y))
            above = y - 10 if is_clear else y + 20
            shapes.append(_text(x, above, f"{point.unsure_below:g}{note}", more=fill))
    size = f'width="{_WIDTH}" height="{_HEIGHT}" viewBox="0 0 {_WIDTH} {_HEIGHT}"'
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])
