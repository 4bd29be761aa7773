"""Columns that a user's table may lack."""

import polars as pl


def optional(name: str, kind: type[pl.DataType]) -> pl.Expr:
    """The column as `kind`, or nulls where the table has none."""
    return pl.coalesce(f"^{name}$", None).cast(kind).alias(name)
