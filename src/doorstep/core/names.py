"""One spelling for a name that people type in many ways, a phone number and an order's id."""

import re
import unicodedata

import polars as pl

from doorstep.core.distinct import by_distinct

_NOT_DIGITS = re.compile(r"\D+")
_FEWEST_DIGITS, _NATIONAL_DIGITS = 7, 10


def folded(name: str) -> str:
    """The same text whatever its letter case, spacing or Unicode form."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def all_folded(names: pl.Series) -> pl.Series:
    """Each name `folded`. Polars has no case folding, but for printable ASCII it is lower case."""
    names = names.cast(pl.String)
    lowered = names.str.to_lowercase().str.replace_all(" ", "", literal=True)
    others = names.str.contains("[^ -~]").arg_true()
    if others.is_empty():
        return lowered
    return lowered.scatter(others, by_distinct(names.gather(others), _each_folded))


def _each_folded(names: pl.Series) -> pl.Series:
    return pl.Series([folded(name) for name in names])


def phone_number(text: str | None) -> str | None:
    """One spelling for a number, with or without its country code, spaces or first zero."""
    digits = _NOT_DIGITS.sub("", text or "")[-_NATIONAL_DIGITS:]
    return digits if len(digits) >= _FEWEST_DIGITS else None


def bare_id(order_id: str) -> str:
    """The form in which "#1001" is "1001". Letter case is kept, since it can tell ids apart."""
    return order_id.strip().lstrip("# ") or order_id


def ids_like(ids: pl.Series, known: pl.Series) -> pl.Series:
    """`ids` as `known` first spells them, so that the two can be joined. Others are kept."""
    ids, known = ids.cast(pl.String), known.cast(pl.String)
    is_marked = pl.concat([ids, known]).str.starts_with("#")
    if is_marked.all() or not is_marked.any():
        return ids
    bare = known.str.strip_chars_start("# ")
    first = bare.is_first_distinct() & known.is_not_null()
    return ids.str.strip_chars_start("# ").replace_strict(
        bare.filter(first), known.filter(first), default=ids, return_dtype=pl.String
    )
