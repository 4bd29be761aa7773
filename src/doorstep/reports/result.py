"""What every result can do: print, show in a notebook, give its tables and charts, and save."""

import html
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import singledispatch
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import to_jsonable_python

from doorstep.core.atomic import write_text
from doorstep.reports.page import Chart, Report, Section
from doorstep.tables import Table, write_table


def for_people(**frames: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """A table that a person will open is saved as CSV and as xlsx. Empty ones are left out."""
    return {
        f"{name}.{ending}": frame
        for name, frame in frames.items()
        for ending in ("csv", "xlsx")
        if frame.height
    }


class Result(ABC):
    """Subclasses are frozen dataclasses with `repr=False`."""

    @abstractmethod
    def headline(self) -> str:
        """The answer, in a sentence or two."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """The figures for `summary.json`."""

    @abstractmethod
    def tables(self) -> dict[str, pl.DataFrame]:
        """The output tables by file name, such as "predictions.parquet"."""

    @abstractmethod
    def inputs(self) -> Sequence[Table]:
        """The tables that were read."""

    def notes(self) -> list[str]:
        """What the user should know beside the answer."""
        return [note for table in self.inputs() for note in table.notes()]

    def report(self) -> Report:
        """The job's own sections; the account of the input is added to them."""
        return report_of(self)

    def charts(self) -> dict[str, list[Chart]]:
        return self.report().charts()

    def html(self) -> str:
        return self._whole_report().html()

    def save(self, folder: str | Path, *, simulated: bool = False) -> Path:
        """Write the tables, `summary.json` and `report.html`, and return the report's path."""
        folder = Path(folder)
        report = replace(self._whole_report(), simulated=simulated)
        tables = dict(self.tables())
        if set_aside := [table.set_aside for table in self.inputs() if table.set_aside.height]:
            tables["set_aside.csv"] = pl.concat(set_aside)
        else:
            (folder / "set_aside.csv").unlink(missing_ok=True)
        for name, frame in tables.items():
            write_table(frame, folder / name)
        summary = {"headline": self.headline(), **self.summary(), "notes": self.notes()}
        plain = to_jsonable_python(summary, inf_nan_mode="null", fallback=lambda x: x.tolist())
        write_text(folder / "summary.json", json.dumps(plain, indent=2, ensure_ascii=False) + "\n")
        named = (name for name in report.named_files() if (folder / name).is_file())
        files = dict.fromkeys([*named, *tables, "summary.json"])
        write_text(folder / "report.html", report.html(sorted(files)))
        return folder / "report.html"

    def __repr__(self) -> str:
        return "\n".join([self.headline(), *(f"  {note}" for note in self.notes())])

    def _repr_html_(self) -> str:
        page = html.escape(self.html())
        style = "width:100%;height:720px;border:0"
        return f'<iframe title="Report" srcdoc="{page}" sandbox style="{style}"></iframe>'

    def _whole_report(self) -> Report:
        parts = [f"Rows used from {table.name}: {table.frame.height:,}." for table in self.inputs()]
        parts += self.notes()
        if any(table.set_aside.height for table in self.inputs()):
            parts.append("Every value that was set aside is listed in set_aside.csv.")
        report = self.report()
        data = Section("The data, and what was set aside", parts)
        return replace(report, sections=[*report.sections, data])


@singledispatch
def report_of(result: Result) -> Report:
    """Each job's report modules register the page for their kind of result here."""
    raise NotImplementedError(f"no report is registered for {type(result).__name__}")
