"""Choosing one spelling for the names in a column, which people type in more than one way."""

import polars as pl

from doorstep.core.names import all_folded


def in_one_spelling(names: pl.Series, ignored: str = ".") -> pl.Series:
    """Each name in its commonest spelling. A column that is not text is kept."""
    if names.dtype != pl.String:
        return names
    counts = names.rename("name").value_counts().sort("count", "name", descending=True)
    return spelled_as(names, counts["name"], ignored)


def in_latest_spelling(names: pl.Series, dates: pl.Series) -> pl.Series:
    """Each name as it was last written, which is how today's other tables will have it."""
    last = (
        pl.DataFrame({"name": names, "date": dates}).group_by("name").agg(pl.max("date"), pl.len())
    )
    return spelled_as(names, last.sort("date", "len", "name", descending=True)["name"])


def spelled_as(names: pl.Series, known: pl.Series, ignored: str = ".") -> pl.Series:
    """Each name as the first of `known` that folds alike, but for `ignored` signs at its end."""
    given = _keyed(names.unique(), "given", ignored)
    usual = _keyed(known, "usual", ignored)
    pairs = given.join(usual.unique("key", keep="first"), on="key")
    pairs = pairs.filter(pl.col("given") != pl.col("usual"))
    return names.replace(pairs["given"], pairs["usual"]) if pairs.height else names


def _keyed(names: pl.Series, column: str, ignored: str) -> pl.DataFrame:
    names = names.drop_nulls()
    return pl.DataFrame({column: names, "key": all_folded(names).str.strip_chars_end(ignored)})
