"""Searching, sorting and downloading one of the console's lists."""

import tempfile
from pathlib import Path
from typing import Literal

import polars as pl
import polars.selectors as cs
from fastapi.responses import Response
from pydantic import BaseModel, Field

from doorstep.core.errors import check_choice
from doorstep.tables import write_table

_MOST_WORDS = 20


class View(BaseModel):
    search: str = Field("", max_length=200)
    """Each of its words must be somewhere in a row's text."""
    states: str = ""
    """With commas between them."""
    sort: str = ""
    descending: bool = False
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(20, ge=1, le=1000)
    download: Literal["csv", "xlsx"] | None = None
    """Every matching row, as a file."""

    def of(self, rows: pl.DataFrame) -> pl.DataFrame:
        if self.states and "state" in rows:
            rows = rows.filter(pl.col("state").is_in(self.states.split(",")))
        text = pl.concat_str(cs.string(), separator=" ", ignore_nulls=True).str.to_lowercase()
        for word in self.search.lower().split()[:_MOST_WORDS]:
            rows = rows.filter(text.str.contains(word.lstrip("#"), literal=True))
        if self.sort:
            check_choice("sort", self.sort, rows.columns)
            rows = rows.sort(
                self.sort, descending=self.descending, nulls_last=True, maintain_order=True
            )
        return rows


def as_file(rows: pl.DataFrame, name: str) -> Response:
    with tempfile.TemporaryDirectory() as folder:
        write_table(rows.with_columns(cs.float().round(4)), path := Path(folder, name))
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Response(path.read_bytes(), 200, headers, "application/octet-stream")
