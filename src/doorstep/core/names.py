"""One spelling for a name that people type in many ways."""

import unicodedata

import polars as pl


def folded(name: str) -> str:
    """The same text whatever its letter case, spacing or Unicode form."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def all_folded(names: pl.Series) -> pl.Series:
    distinct = names.drop_nulls().unique()
    return names.replace(distinct, [folded(name) for name in distinct.to_list()])
