"""Why a dispatch looks risky, in plain words."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from doorstep.arrays import Floats
from doorstep.risk.contacts import HASHED
from doorstep.risk.facts import fact
from doorstep.risk.inputs import Input

MAX_REASONS = 3
LEAST_LOG_ODDS = 0.1
"""An input that adds less, about a tenth to the odds, is not worth telling."""


def reasons(
    rows: pl.DataFrame, columns: Sequence[Input], matrix: Floats, terms: Floats
) -> pl.Series:
    """The inputs that add most to each row's odds of failing, the weightiest first."""
    topics = np.unique([fact(column.fact).topic for column in columns], return_inverse=True)[1]
    terms = np.array(terms, order="C")
    chosen = np.full((MAX_REASONS, rows.height), -1)
    for choice in chosen:
        best = terms.argmax(axis=1)
        is_telling = terms[np.arange(rows.height), best] >= LEAST_LOG_ODDS
        choice[is_telling] = best[is_telling]
        terms[topics[best, None] == topics] = 0
    told = pl.repeat(None, chosen.size, dtype=pl.String, eager=True)
    for place in np.unique(chosen[chosen >= 0]):
        slots = np.flatnonzero(chosen == place)
        where, column = slots % rows.height, columns[place]
        told.scatter(slots, _wording(column, rows[column.fact][where], matrix[where, place]))
    ranks = [told.slice(rank * rows.height, rows.height) for rank in range(MAX_REASONS)]
    return pl.select(reasons=pl.concat_str(ranks, separator="; ", ignore_nulls=True)).to_series()


def _wording(column: Input, values: pl.Series, inputs: Floats) -> pl.Series | list[str]:
    """Each distinct value is worded once."""
    if column.fact == "recipient" or column.kind == "word":
        values = pl.Series(inputs > (0.05 if column.kind.startswith("count") else 0))
    values = values.to_list()
    texts = {value: _sentence(column, value) for value in set(values)}
    return pl.Series([texts[value] for value in values], dtype=pl.String)


def _sentence(column: Input, value: str | float | bool | None) -> str:
    label = fact(column.fact).label
    if column.fact == "recipient":
        return _about_recipient(column, bool(value))
    if column.kind == "word":
        return f'address {"says" if value else "lacks"} "{column.levels.words[0]}"'
    if value is None:
        return f"no {label} given"
    if isinstance(value, str):
        named = f"this {label}" if value.startswith(HASHED) else f"{label} {value}"
        return (
            f"{named} fails often"
            if column.kind == "record"
            else named.replace(label, f"{label}:", 1)
        )
    if column.fact == "address_numbered":
        return "address has a number" if value else "address has no house number"
    if column.fact == "address_length":
        return "short address" if value < column.usual else "long address"
    if isinstance(value, bool):
        return f"{label}: {'yes' if value else 'no'}"
    return f"{label}: {value:,.6g} (usually {column.usual:,.6g})"


def _about_recipient(column: Input, is_positive: bool) -> str:
    if column.kind.startswith("count"):
        lately = " lately" if column.kind == "count_lately" else " before"
        return f"recipient has had {'' if is_positive else 'no '}deliveries{lately}"
    if column.kind == "level":
        return "this recipient's record"
    if not is_positive:
        return "recipient's past deliveries"
    return f"recipient has missed deliveries {'before' if column.kind == 'record' else 'lately'}"
