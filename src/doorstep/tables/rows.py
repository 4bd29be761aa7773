"""Typed rows on their way to a table, each still traceable to its place in the file."""

from dataclasses import dataclass, field, replace

import polars as pl

from doorstep.core.errors import DoorstepError, raise_together
from doorstep.core.names import ids_like
from doorstep.core.settings import Settings
from doorstep.parallel import threaded
from doorstep.tables.cells import Column, Spelling, read_column
from doorstep.tables.gather import FILE, ROW, Raw
from doorstep.tables.roles import Role, Schema
from doorstep.tables.table import SET_ASIDE

AT = "\0at"
"""A row's place among the raw cells."""
_WORTH_THREADS = 20_000


@dataclass
class Rows:
    raw: Raw
    schema: Schema
    frame: pl.DataFrame
    faults: list[tuple[Role, str, pl.Series]]
    """Cells that could not be used: their column, the reason and their places."""
    remarks: list[str]
    units: dict[str, str]
    problems: list[DoorstepError]
    """What will stop the run, once all that can be checked has been."""
    entries: list[pl.DataFrame] = field(default_factory=list)

    @property
    def key(self) -> list[str]:
        return [name for name in self.schema.key if name in self.frame]

    def identity(self) -> list[pl.Expr]:
        """What one record's rows share. An id that starts at another time is another record."""
        key, start = self.key or ["order_id"], self.schema.start
        shared = [pl.col(name) for name in key]
        if key == ["order_id"] and start and start in self.frame:
            # A spreadsheet drops the seconds when it saves a file again.
            shared.append(pl.col(start).forward_fill().dt.truncate("1m"))
        return shared

    def place(self, at: int) -> str:
        cells = self.raw.cells
        return f"{self.raw.files[cells[FILE][at]]} row {cells[ROW][at]:,}"

    def written(self, column: str, places: pl.Series) -> pl.Series:
        return self.raw.cells[column].gather(places).cast(pl.String, strict=False)

    def present(self, places: pl.Series) -> pl.Series:
        """Those of `places` that have not been dropped."""
        return places.filter(places.is_in(self.frame[AT].implode()))

    def record(self, places: pl.Series, column: str, reason: str, effect: str) -> None:
        if places.is_empty():
            return
        cells = self.raw.cells
        entry = {
            "file": pl.Series(self.raw.files).gather(cells[FILE].gather(places)),
            "row": cells[ROW].gather(places),
            "id": self.written(self.raw.roles[0].name, places),
            "column": column,
            "value": self.written(column, places),
            "reason": reason,
            "effect": effect,
            AT: places,
        }
        self.entries.append(pl.DataFrame(entry).cast(SET_ASIDE))


def typed_rows(raw: Raw, schema: Schema, spelling: Spelling, settings: Settings) -> Rows:
    """A column that cannot be read is left out, as a problem."""

    def read(role: Role) -> Column | DoorstepError:
        header = raw.headers.get(role.name, "")
        try:
            return read_column(raw.cells[role.name], role, spelling, settings, header)
        except DoorstepError as problem:
            return problem

    is_small = raw.cells.height < _WORTH_THREADS
    results = list(map(read, raw.roles) if is_small else threaded(read, raw.roles))
    problems = [*raw.problems, *(r for r in results if isinstance(r, DoorstepError))]
    by_role = {role: r for role, r in zip(raw.roles, results, strict=True) if isinstance(r, Column)}
    if not by_role:
        raise_together(problems)
    frame = pl.DataFrame({role.name: column.values for role, column in by_role.items()})
    if "order_id" in frame and frame["order_id"].dtype == pl.String:
        frame = frame.with_columns(ids_like(frame["order_id"], frame["order_id"]))
    faults = [(role, *fault) for role, column in by_role.items() for fault in column.faults.items()]
    units = {role.name: column.unit for role, column in by_role.items() if column.unit}
    readable = replace(raw, roles=tuple(by_role))
    return Rows(
        readable, schema, frame.with_row_index(AT), faults, list(raw.remarks), units, problems
    )
