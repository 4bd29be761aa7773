"""Which rows the user means: not blank ones, and not those that the settings leave out."""

import polars as pl

from doorstep.core.distinct import by_distinct
from doorstep.core.settings import Settings
from doorstep.core.settings.reading import Condition
from doorstep.tables.cells.text import read_text
from doorstep.tables.cells.words import FLAGS, word_of
from doorstep.tables.gather import where_column
from doorstep.tables.rows import AT, Rows

_SPARE = "\0spare"


def drop_blank_rows(rows: Rows) -> None:
    names = [role.name for role in rows.raw.roles]
    if all(rows.frame[name].has_nulls() for name in names):
        filled = [pl.col(name).is_not_null() for name in names]
        faulty = [pl.col(AT).is_in(places.implode()) for *_, places in rows.faults]
        rows.frame = rows.frame.filter(pl.any_horizontal(*filled, *faulty))


def continue_orders(rows: Rows) -> None:
    """A line with no id and no time of its own belongs to the order above it."""
    frame, start = rows.frame, rows.schema.start
    if "order_id" not in frame or not frame["order_id"].has_nulls():
        return
    if rows.key == ["order_id"] and start and start in frame:
        is_line = pl.col(start).is_null()
    elif "item" in frame:
        is_line = pl.col("item").is_not_null()
    else:
        return
    order = pl.col("order_id")
    rows.frame = frame.with_columns(order.fill_null(pl.when(is_line).then(order.forward_fill())))


def keep_wanted(rows: Rows, settings: Settings) -> None:
    """Apply `where` and the "ignore" status. An order stays whole if any of its lines passes."""
    for name, condition in settings.reading.where.items():
        if where_column(name) in rows.raw.cells:
            cells = read_text(rows.raw.cells[where_column(name)].gather(rows.frame[AT]))
            passes = _passes(_inherited(rows, cells), condition)
            _keep(rows, passes, f'"{name}" under [reading.where]')
    if "ignore" in settings.status.values():
        for role in rows.raw.roles:
            if role.kind in ("status", "flag"):
                passes = _inherited(rows, rows.frame[role.name]).ne_missing("ignore")
                _keep(rows, passes, '"ignore" under [status]')


def _passes(cells: pl.Series, condition: Condition) -> pl.Series:
    def meaning(cell: str | None) -> str:
        word = word_of(cell or "")
        return FLAGS.get(word, word)

    only = set(map(meaning, condition.only))
    never = set(map(meaning, condition.never))

    def judge(distinct: pl.Series) -> pl.Series:
        words = map(meaning, distinct)
        return pl.Series(
            [w not in never and (w in only or not only) for w in words], dtype=pl.Boolean
        )

    return by_distinct(cells, judge)


def _inherited(rows: Rows, cells: pl.Series) -> pl.Series:
    if "order_id" not in rows.frame or not cells.has_nulls():
        return cells
    lines = rows.frame.with_columns(cells.alias(_SPARE))
    first = pl.col(_SPARE).first(ignore_nulls=True).over(rows.identity())
    return lines.select(pl.col(_SPARE).fill_null(first)).to_series()


def _keep(rows: Rows, passes: pl.Series, setting: str) -> None:
    if passes.all():
        return
    if rows.key == ["order_id"]:
        lines = rows.frame.with_columns(passes.alias(_SPARE))
        passes = lines.select(pl.col(_SPARE).any().over(rows.identity())).to_series()
    if dropped := (~passes).sum():
        rows.frame = rows.frame.filter(passes)
        rows.remarks.append(f"{dropped:,} × row left out by {setting}")
