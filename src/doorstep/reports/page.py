"""A report as plain data, and its rendering as one offline HTML file with no scripts."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl

from doorstep.reports.style import CHART_STYLE

Chart = Any
"""Any Altair chart."""
# XML cannot hold control characters, and the renderer aborts on one. Each has a visible sign.
_SIGNS = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n\r"}
_SIGNS |= dict.fromkeys((0xFFFE, 0xFFFF), 0xFFFD)


@dataclass(frozen=True)
class Figure:
    """A headline number."""

    value: str
    label: str
    detail: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[str | pl.DataFrame | Chart]
    """Paragraphs, tables and charts, in order. A table's column ending in " %" holds shares."""


@dataclass(frozen=True)
class Report:
    title: str
    headline: str
    lead: str = ""
    figures: Sequence[Figure] = ()
    sections: Sequence[Section] = ()
    simulated: bool = False

    def charts(self) -> dict[str, list[Chart]]:
        found = {
            section.title: [part for part in section.parts if _kind(part) == "chart"]
            for section in self.sections
        }
        return {title: charts for title, charts in found.items() if charts}

    def html(self) -> str:
        return render("report.html", report=self)


def render(template: str, package: str = "doorstep.reports", **values: object) -> str:
    """Fill a template in the package's `templates`, escaping every value. It may extend ours."""
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader(p) for p in (package, "doorstep.reports")]
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"kind": _kind, "picture": _picture, "cell": _cell}
    return pages.get_template(template).render(values)


def _kind(part: object) -> str:
    if isinstance(part, str):
        return "text"
    return "table" if isinstance(part, pl.DataFrame) else "chart"


def _picture(chart: Chart) -> str:
    """The chart as an image address. An SVG shown as an image can run nothing."""
    import altair as alt
    import vl_convert

    with alt.data_transformers.disable_max_rows():
        spec = chart.to_dict(validate=False) | {"config": CHART_STYLE}
    svg = vl_convert.vegalite_to_svg(_drawable(spec), allowed_base_urls=[])
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def _drawable(spec: Any) -> Any:
    if isinstance(spec, dict):
        return {_drawable(name): _drawable(part) for name, part in spec.items()}
    if isinstance(spec, list | tuple):
        return [_drawable(part) for part in spec]
    return spec.translate(_SIGNS) if isinstance(spec, str) else spec


def _cell(value: object, column: str) -> str:
    if value is None or value != value:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float) and column.endswith(" %"):
        return f"{value:.1%}"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        decimals = 0 if abs(value) >= 1000 else 1 if abs(value) >= 10 else 2 + (abs(value) < 1)
        return f"{value:,.{decimals}f}"
    return f"{value:%Y-%m-%d %H:%M}" if isinstance(value, datetime) else str(value)
