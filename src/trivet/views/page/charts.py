"""Charts as inline SVG. They hold no style or script, and take their colours from the stylesheet."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

import leather  # type: ignore[import-untyped]
from markupsafe import Markup

Point = tuple[float, float]

WIDTH, HEIGHT = 420, 240
HEADROOM = 20  # which leather leaves for a legend
MOST_STEPS = 5  # along an axis
MOST_POINTS = 200  # of one series
MOST_DOTS = 30  # a longer line has none
COLOURS = 6


class Axis(NamedTuple):
    label: Callable[[float], str] = "{:g}".format
    whole: bool = False  # ticks fall on whole numbers
    ticks: Sequence[float] = ()  # by default, round numbers from 0 to past the largest value


class Chart(NamedTuple):
    title: str
    svg: Markup
    legend: list[tuple[str, str]]  # each a series' name and its CSS class


def chart(title: str, series: Mapping[str, Sequence[Point]], x: Axis, y: Axis, *, lines: bool = True) -> Chart | None:
    """None if there is nothing to draw. With `lines`, each series must be in the order of x."""
    if not (drawn := {name: _thinned(points) if lines else list(points) for name, points in series.items() if points}):
        return None
    every = [point for points in drawn.values() for point in points]
    across, up = _ticks(x, max(point[0] for point in every)), _ticks(y, max(point[1] for point in every))
    figure = leather.Chart()
    figure.add_x_scale(across[0], across[-1])
    figure.add_y_scale(up[0], up[-1])
    figure.add_x_axis(across, lambda value, *_: x.label(value))
    figure.add_y_axis(up, lambda value, *_: y.label(value))
    legend = [(name, f"series-{index % COLOURS}") for index, name in enumerate(drawn)]
    layers = []
    for name, colour in legend:
        if lines:
            layers.append((drawn[name], leather.Line("currentColor"), colour))
        if not lines or len(drawn[name]) <= MOST_DOTS:
            layers.append((drawn[name], leather.Dots("currentColor"), colour))
    for points, shape, _ in layers:
        shape.legend_to_svg = lambda *_: ()  # the page sets the legend in HTML, where it can wrap
        figure.add_series(leather.Series(points), shape)
    ends = "; ".join(f"{name}: {y.label(points[-1][1])} at {x.label(points[-1][0])}" for name, points in drawn.items())
    svg = ElementTree.Element("svg", {"viewBox": f"0 {HEADROOM} {WIDTH} {HEIGHT - HEADROOM}", "role": "img"})
    svg.set("aria-label", f"{title}. {ends}")
    svg.append(figure.to_svg_group(WIDTH, HEIGHT))
    groups = (group for group in svg.iter("g") if group.get("class", "").startswith("series"))
    for group, (*_, colour) in zip(groups, layers, strict=True):
        group.set("class", colour)
    return Chart(title, Markup(ElementTree.tostring(svg, "unicode")), legend)


def _ticks(axis: Axis, largest: float) -> Sequence[float]:
    if axis.ticks:
        return axis.ticks
    least = max((largest or 1) / MOST_STEPS, axis.whole)
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
    return [index * step for index in range(max(math.ceil(largest / step), 1) + 1)]


def _thinned(points: Sequence[Point]) -> list[Point]:
    """Keeps the ends, and the lowest and highest point of each stretch, so that no peak is lost."""
    stride = math.ceil(2 * len(points) / MOST_POINTS)
    stretches = (range(start, min(start + stride, len(points))) for start in range(0, len(points), stride))
    kept = {pick(stretch, key=lambda index: points[index][1]) for stretch in stretches for pick in (min, max)}
    return [points[index] for index in sorted({0, *kept, len(points) - 1})]
