"""Columns that a user's table may lack."""

import polars as pl


def optional(name: str, kind: type[pl.DataType]) -> pl.Expr:
    """The column as `kind`, or nulls where the table has none."""
    return pl.coalesce(f"^{name}$", None).cast(kind).alias(name)


def date_column(frame: pl.DataFrame) -> str | None:
    """The column that dates a table of sales."""
    return next((name for name in ("date", "placed_at", "week") if name in frame), None)
