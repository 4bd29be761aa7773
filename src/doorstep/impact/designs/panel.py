"""Reading the table for `rollout`: a panel or an order log, as one outcome a unit and period."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints
from doorstep.core.errors import DoorstepError
from doorstep.core.names import all_folded, folded
from doorstep.core.settings import Settings
from doorstep.core.spellings import in_one_spelling
from doorstep.impact.columns import as_outcome, as_yes_no, examples, named
from doorstep.impact.learners.study import is_yes_no
from doorstep.impact.wording import Measure
from doorstep.tables import Schema, Source, Table, read_moment, read_table

PERIODS = {"day": "1d", "week": "1w", "month": "1mo"}
MOST_CELLS = 2_000_000
_DAYS_WORTH_WEEKS = 56


@dataclass(frozen=True)
class PanelLayout:
    unit: str
    date: str
    outcome: str | None
    """None counts rows."""
    treatment: str | None
    starts: Mapping[str, object]
    period: str | None
    total: bool

    def schema(self) -> Schema:
        if bool(self.treatment) == bool(self.starts):
            raise DoorstepError(
                "say where the change was live with one of --treatment COLUMN and --start UNIT=DATE"
            )
        others = [name for name in (self.date, self.outcome, self.treatment) if name]
        if len({self.unit, *others}) <= len(others):
            raise DoorstepError("--unit, --date, --outcome and --treatment need different columns")
        return Schema("panel", (named(self.unit, "text"), *map(named, others)))


@dataclass(frozen=True)
class Panel:
    table: Table
    measure: Measure
    units: pl.Series
    periods: pl.Series
    """Dates, or numbers such as years."""
    outcome: Floats
    """Units by periods, NaN where missing."""
    starts: Ints
    """Each unit's first treated period, or the count of periods if it has none."""


def read_panel(source: Source, layout: PanelLayout, settings: Settings) -> Panel:
    table = read_table(source, layout.schema(), settings)
    for name in (layout.unit, layout.date):
        table = table.setting_aside(pl.col(name).is_null(), name, f"no {name}")
    frame, file = table.frame, table.name
    if frame.is_empty():
        raise DoorstepError(f"{file}: no row has both {layout.unit} and {layout.date}")
    rows = pl.DataFrame(
        {"unit": in_one_spelling(frame[layout.unit]), "date": _dates(frame[layout.date], file)}
    ).with_columns(outcome=as_outcome(frame[layout.outcome], file) if layout.outcome else 1.0)
    rows = _with_starts(rows, frame, layout, settings, file)
    total = layout.total or layout.outcome is None
    rows, remarks = _in_periods(rows, layout.period, total=total)

    units, periods = rows["unit"].unique().sort(), rows["period"].unique().sort()
    if len(periods) < 2:
        raise DoorstepError(f"{file}: a rollout needs whole periods before the change and after")
    if len(units) * len(periods) > MOST_CELLS:
        raise DoorstepError(
            f"{file}: {len(units):,} units × {len(periods):,} periods is past the limit of "
            f"{MOST_CELLS:,}. Choose a coarser --unit or --period"
        )
    outcome, live = _cells(rows, (len(units), len(periods)), total=total)
    starts, part_treated = _first_periods(rows, periods)
    outcome[part_treated, starts[part_treated] - 1] = np.nan
    off = ~live & ~np.isnan(outcome) & (np.arange(len(periods)) >= starts[:, None])
    outcome[off] = np.nan
    left_out = {
        "periods left out because the change began part-way through": part_treated.sum(),
        "periods left out because the change was switched off again": off.sum(),
        "units left out because they had the change from their first period": (
            (~np.isnan(outcome)).argmax(axis=1) >= starts
        ).sum(),
    }
    remarks += [f"{what}: {count:,}" for what, count in left_out.items() if count]
    yes_no = not total and is_yes_no(rows["outcome"].drop_nulls().to_numpy())
    table = replace(table, remarks=(*table.remarks, *remarks))
    return Panel(table, Measure(layout.outcome or "rows", yes_no), units, periods, outcome, starts)


def _dates(column: pl.Series, file: str) -> pl.Series:
    """Days, or numbers such as years. A month may be written 2025-03."""
    if column.dtype in (pl.Date, pl.Datetime):
        return column.dt.date()
    if column.dtype.is_numeric():
        return column
    months = (column.cast(pl.String) + "-01").str.to_date("%Y-%m-%d", strict=False)
    if months.count() < column.count():
        raise DoorstepError(
            f"{file}: {column.name} must hold dates or numbers, but it holds {examples(column)}"
        )
    return months


def _with_starts(
    rows: pl.DataFrame, frame: pl.DataFrame, layout: PanelLayout, settings: Settings, file: str
) -> pl.DataFrame:
    """Add each unit's `start`, empty if it has none, and whether the change was `live`."""
    if layout.treatment is None:
        starts = _named_starts(rows, layout, settings, file)
    else:
        column = as_yes_no(frame[layout.treatment])
        if column.dtype == pl.Boolean or (
            column.dtype.is_numeric() and column.is_in([0.0, 1.0]).all()
        ):
            start = pl.col("date").filter("live").min().over("unit")
            live = column.cast(pl.Boolean).fill_null(False)
            return rows.with_columns(live=live).with_columns(start=start)
        starts = _dates(column, file) if column.dtype != pl.String else column
        if starts.dtype.is_numeric():
            starts = starts.replace(0, None)
    rows = rows.with_columns(start=starts)
    several = rows.select(pl.col("start").drop_nulls().n_unique().over("unit").max()).item() > 1
    if starts.dtype != rows["date"].dtype or several:
        raise DoorstepError(
            f"{file}: the treatment {layout.treatment} must be yes/no, or one start date for each "
            f"{layout.unit}, but it holds {examples(starts)}"
        )
    rows = rows.with_columns(pl.col("start").min().over("unit"))
    return rows.with_columns(live=(pl.col("date") >= pl.col("start")).fill_null(False))


def _named_starts(
    rows: pl.DataFrame, layout: PanelLayout, settings: Settings, file: str
) -> pl.Series:
    units, kind = all_folded(rows["unit"]), rows["date"].dtype
    starts: dict[str, object] = {}
    for unit, start in layout.starts.items():
        if folded(unit) not in units:
            raise DoorstepError(
                f'{file}: {layout.unit} is never "{unit}". It holds {examples(rows["unit"])}'
            )
        if kind == pl.Date:
            starts[folded(unit)] = read_moment(str(start), settings).date()
        elif str(start).isdecimal():
            starts[folded(unit)] = float(str(start))
        else:
            raise DoorstepError(f'{layout.date} holds numbers, so "{start}" cannot be a start')
    return units.replace_strict(starts, default=None, return_dtype=kind)


def _in_periods(
    rows: pl.DataFrame, period: str | None, *, total: bool
) -> tuple[pl.DataFrame, list[str]]:
    """Add `period`. A panel keeps its own dates; a log, with many rows a date, is gathered."""
    date = pl.col("date")
    is_panel = rows.select("unit", "date").is_unique().all()
    is_panel = is_panel or not (rows["date"].to_physical().unique().sort().diff() < 7).any()
    if rows["date"].dtype != pl.Date or (is_panel and period is None):
        return rows.with_columns(period=date), []
    days = rows.select((date.max() - date.min()).dt.total_days()).item()
    period = period or ("week" if days >= _DAYS_WORTH_WEEKS else "day")
    rows = rows.with_columns(period=date.dt.truncate(PERIODS[period]))
    if total:
        last_day = pl.col("period").dt.offset_by(PERIODS[period]).dt.offset_by("-1d")
        rows = rows.filter(pl.col("period") >= date.min(), last_day <= date.max())
    return rows, [f"rows were {'added up' if total else 'averaged'} by unit and {period}"]


def _cells(rows: pl.DataFrame, shape: tuple[int, int], *, total: bool) -> tuple[Floats, Floats]:
    """The outcome, and whether the change was live. A total is zero between a unit's rows."""
    value = pl.col("outcome").sort()
    cells = (
        rows.with_columns(pl.col("unit", "period").rank("dense") - 1)
        .group_by("unit", "period")
        .agg(value.mean() * (value.count() if total else 1), pl.col("live").any())
    )
    at = (cells["unit"].to_numpy(), cells["period"].to_numpy())
    outcome = np.full(shape, np.nan)
    live = np.ones(shape, bool)
    present = np.zeros(shape, bool)
    present[at] = True
    if total:
        outcome[(present.cumsum(axis=1) > 0) & (present[:, ::-1].cumsum(axis=1)[:, ::-1] > 0)] = 0
    outcome[at], live[at] = cells["outcome"].to_numpy(), cells["live"].to_numpy()
    return outcome, live


def _first_periods(rows: pl.DataFrame, periods: pl.Series) -> tuple[Ints, Floats]:
    """Each unit's first wholly treated period, and whether the one before is partly treated."""
    units = rows.group_by("unit").agg(pl.col("start").first(), pl.col("live").any()).sort("unit")
    dates = units["start"].to_physical().cast(pl.Float64).fill_null(np.inf).to_numpy()
    edges = periods.to_physical().to_numpy()
    starts = np.where(units["live"], np.searchsorted(edges, dates), len(edges))
    return starts, units["live"].to_numpy() & (starts > 0) & ~np.isin(dates, edges)
