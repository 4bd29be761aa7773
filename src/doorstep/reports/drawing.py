"""A chart as shapes on a plot of 100 by 100, measured from the bottom left.

The page stretches the shapes to any width and sets the text around them, so text never shrinks.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from doorstep.core.arrays import Floats
from doorstep.reports.scales import Scale
from doorstep.reports.templating import render


@dataclass(frozen=True)
class Mark:
    kind: Literal["line", "dashed", "area", "dots", "big-dots", "specks"]
    colour: str
    x: Sequence[float] | Floats
    y: Sequence[float] | Floats

    def path(self) -> str:
        """In SVG's notation. A dot is a line of no length with round ends."""
        known = np.isfinite(self.x) & np.isfinite(self.y)
        points = [f"{x:g} {100 - y:g}" for x, y in np.column_stack([self.x, self.y])[known]]
        if self.kind in ("line", "dashed", "area"):
            return "M" + " ".join(points) if points else ""
        return "".join(f"M{point}h0" for point in points)


@dataclass(frozen=True)
class Plot:
    marks: Sequence[Mark]
    readings: Sequence[tuple[float, str]]
    """The exact values at each place across, from the left, shown on hover or focus."""
    name: str = ""

    def targets(self) -> list[tuple[float, float, str]]:
        """Each reading's place, the width of the strip that is nearest to it, and its text."""
        places = [place for place, _ in self.readings]
        widths = np.diff([0, *(np.add(places[1:], places[:-1]) / 2), 100]).round(3)
        return [(at, width, text) for (at, text), width in zip(self.readings, widths, strict=False)]


@dataclass(frozen=True)
class Chart:
    """One plot with a `y` axis, or a named row for each plot, or `panels` side by side."""

    plots: Sequence[Plot] = ()
    x: Scale = field(default_factory=Scale)
    y: Scale | None = None
    legend: Mapping[str, str] = field(default_factory=dict)
    panels: Sequence["Chart"] = ()
    title: str = ""
    height: int = 220

    def properties(self, *, title: str | None = None, height: int | None = None) -> Self:
        """With another title, or another height in pixels."""
        return replace(self, title=title or self.title, height=height or self.height)

    def html(self) -> str:
        """A `<figure>`, for any page that extends `page.html`."""
        return render("chart.html", chart=self)

    def _repr_html_(self) -> str:
        return f"<style>{render('chart.css')}</style>{self.html()}"
