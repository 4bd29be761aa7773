"""Names of sites, items and ingredients, which people type in more than one way."""

import polars as pl

from doorstep.core.names import all_folded


def in_one_spelling(names: pl.Series) -> pl.Series:
    """Each name in its commonest spelling."""
    counts = names.rename("name").value_counts().sort("count", "name", descending=True)
    return spelled_as(names, counts["name"])


def in_latest_spelling(names: pl.Series, dates: pl.Series) -> pl.Series:
    """Each name as it was last written, which is how today's other tables will have it."""
    last = (
        pl.DataFrame({"name": names, "date": dates}).group_by("name").agg(pl.max("date"), pl.len())
    )
    return spelled_as(names, last.sort("date", "len", "name", descending=True)["name"])


def spelled_as(names: pl.Series, known: pl.Series) -> pl.Series:
    """Each name as the first of `known` that folds alike, but for a closing full stop."""
    given, usual = _keyed(names.unique(), "given"), _keyed(known, "usual")
    pairs = given.join(usual.unique("key", keep="first"), on="key")
    pairs = pairs.filter(pl.col("given") != pl.col("usual"))
    return names.replace(pairs["given"], pairs["usual"]) if pairs.height else names


def _keyed(names: pl.Series, column: str) -> pl.DataFrame:
    names = names.drop_nulls()
    return pl.DataFrame({column: names, "key": all_folded(names).str.strip_chars_end(".")})
