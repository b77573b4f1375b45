"""Lay out a line chart of figures from 0 to 1. Positions are percentages, so the SVG scales and its text does not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_MOST_DOTS = 60
_MOST_LABELS = 12


@dataclass(frozen=True)
class Point:
    value: float
    label: str = ""  # under the axis
    tone: str = "info"  # "bad" and "warn" keep their dots on a crowded chart
    title: str = ""  # the tooltip
    href: str = ""


def lay_out(points: Sequence[Point]) -> dict[str, Any]:
    last = max(len(points) - 1, 1)
    places = [
        {"x": f"{100 * index / last:.2f}", "y": f"{100 * (1 - min(max(point.value, 0), 1)):.2f}", "point": point}
        for index, point in enumerate(points)
    ]
    dots = places
    if len(places) > _MOST_DOTS:
        marked = [place for place, point in zip(places, points, strict=True) if point.tone in ("bad", "warn")]
        dots = _thinned(marked, _MOST_DOTS)
    return {
        "line": " ".join(f"{place['x']},{place['y']}" for place in places),
        "end": places[-1]["x"] if places else "0",
        "dots": dots,
        "labels": _thinned(places, _MOST_LABELS if len(places) < 100 else _MOST_LABELS // 2),
    }


def _thinned(places: list[Any], most: int) -> list[Any]:
    return places[:: max(1, -(-len(places) // most))]
