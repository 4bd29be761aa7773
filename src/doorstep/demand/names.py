"""Names of sites, items and ingredients, which people type in more than one way."""

import polars as pl


def in_one_spelling(names: pl.Series) -> pl.Series:
    """Each name in its commonest spelling."""
    counts = names.rename("name").value_counts().sort("count", "name", descending=True)
    return spelled_as(names, counts["name"])


def spelled_as(names: pl.Series, known: pl.Series) -> pl.Series:
    """Each name as the first of `known` that differs only in case, width or a closing full stop."""
    given = names.drop_nulls().unique().to_frame("given").with_columns(_plain("given"))
    usual = known.drop_nulls().to_frame("usual").with_columns(_plain("usual"))
    pairs = given.join(usual.unique("plain", keep="first"), on="plain")
    return names.replace(pairs["given"], pairs["usual"])


def _plain(column: str) -> pl.Expr:
    folded = pl.col(column).str.normalize("NFKC").str.to_lowercase()
    return folded.str.strip_chars_end(".").alias("plain")
