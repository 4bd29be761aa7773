"""A report as plain data, which becomes one offline HTML file."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from doorstep.reports.cells import Column
from doorstep.reports.drawing import Chart
from doorstep.reports.templating import render

__all__ = ["TO_DO", "Chart", "Figure", "Listing", "Report", "Section"]

TO_DO = "What to do"
"""The title of a report's first section, whose paragraphs are set as numbered steps."""
_MOST_ROWS = 500
_FILE = re.compile(r"([\w-]{1,60}\.(?:csv|xlsx|parquet|json))\b")


@dataclass(frozen=True)
class Figure:
    """A headline number."""

    value: str
    label: str
    detail: str = ""


@dataclass(frozen=True)
class Listing:
    """A whole table, and the saved file that also holds it. A long one opens on a click.

    A column whose name ends in " %" holds shares.
    """

    rows: pl.DataFrame
    file: str = ""

    def columns(self) -> list[Column]:
        return [Column.of(values) for values in self.rows.head(_MOST_ROWS)]

    def note(self) -> str:
        """What is left out, and where to find it."""
        whole = f"{self.file} has them all." if self.file else ""
        if self.rows.height <= _MOST_ROWS:
            return self.file and f"Also in {self.file}."
        return f"These are the first {_MOST_ROWS} of {self.rows.height:,} rows. {whole}"


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[object]
    """Text, frames, `Listing`s and charts, in order. A saved file's name in text is a link."""

    def blocks(self) -> list[object]:
        return [Listing(part) if isinstance(part, pl.DataFrame) else part for part in self.parts]


@dataclass(frozen=True)
class Report:
    title: str
    headline: str
    lead: str = ""
    figures: Sequence[Figure] = ()
    sections: Sequence[Section] = ()
    simulated: bool = False
    """Whether it is a chapter of the demo, whose index is in the folder above."""

    def charts(self) -> dict[str, list[Chart]]:
        found = {
            section.title: [part for part in section.parts if isinstance(part, Chart)]
            for section in self.sections
        }
        return {title: charts for title, charts in found.items() if charts}

    def named_files(self) -> list[str]:
        parts = [self.lead, *(part for section in self.sections for part in section.parts)]
        texts = (part.file if isinstance(part, Listing) else part for part in parts)
        return _FILE.findall(" ".join(text for text in texts if isinstance(text, str)))

    def html(self, files: Collection[str] = ()) -> str:
        """The page, with links to any `files` that are saved beside it."""
        return render("report.html", report=self, files=files, split=_FILE.split, to_do=TO_DO)
