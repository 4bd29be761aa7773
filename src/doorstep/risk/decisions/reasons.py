"""Why a dispatch looks risky, in plain words."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.risk.data.contacts import HASHED
from doorstep.risk.data.raw_features import feature
from doorstep.risk.features.encoding import Input

MAX_REASONS = 3
LEAST_LOG_ODDS = 0.1
"""A topic that adds less, about a tenth to the odds, is not worth telling."""
_YES_OR_NO = {
    "address_numbered": ("address has no house number", "address has a number"),
    "order_gap": ("time since their last order", "ordered twice within a day"),
}


def reasons(
    rows: pl.DataFrame, is_risky: Flags, columns: Sequence[Input], matrix: Floats, terms: Floats
) -> pl.Series:
    """The inputs that add most to each risky row's odds of failing, the weightiest first."""
    topics = np.array([feature(column.feature).topic for column in columns])
    chosen = np.full((MAX_REASONS, rows.height), -1)
    chosen[:, is_risky] = _weightiest(terms[is_risky], topics)
    told = pl.repeat(None, chosen.size, dtype=pl.String, eager=True)
    for place in np.unique(chosen[chosen >= 0]):
        slots = np.flatnonzero(chosen == place)
        where, column = slots % rows.height, columns[place]
        told.scatter(slots, _wording(column, rows[column.feature][where], matrix[where, place]))
    ranks = [told.slice(rank * rows.height, rows.height) for rank in range(MAX_REASONS)]
    return pl.select(reasons=pl.concat_str(ranks, separator="; ", ignore_nulls=True)).to_series()


def _weightiest(terms: Floats, topics: Floats) -> Ints:
    """For each rank and row, the leading input of the topic at that rank, or -1."""
    groups = [np.flatnonzero(topics == topic) for topic in np.unique(topics)]
    totals = np.column_stack([terms[:, group].sum(axis=1) for group in groups])
    leaders = np.column_stack([group[terms[:, group].argmax(axis=1)] for group in groups])
    rows, chosen = np.arange(len(terms)), []
    for _ in range(MAX_REASONS):
        best = totals.argmax(axis=1)
        chosen.append(np.where(totals[rows, best] >= LEAST_LOG_ODDS, leaders[rows, best], -1))
        totals[rows, best] = 0
    return np.array(chosen)


def _wording(column: Input, values: pl.Series, inputs: Floats) -> pl.Series:
    """Each distinct value is worded once."""
    if column.feature == "recipient" or column.kind == "word":
        values = pl.Series(inputs > (0.3 if column.kind == "count" else 0))
    elif column.feature == "order_gap":
        values = values.abs() < 24
    plain = values.to_list()
    texts = {value: _sentence(column, value) for value in set(plain)}
    return pl.Series([texts[value] for value in plain], dtype=pl.String)


def _sentence(column: Input, value: str | float | bool | None) -> str:
    label = feature(column.feature).label
    if value is None:
        return f"no {label} given"
    if isinstance(value, bool):
        return _either(column, label)[value]
    if column.feature == "address_length":
        return "short address" if float(value) < column.usual else "long address"
    if not isinstance(value, str):
        number = f"{value:,.2f}".rstrip("0").rstrip(".")
        return f"{label}: {number} (usually {round(column.usual, 2):,g})"
    if value.startswith(HASHED):
        return f"this {label} fails often"
    return f"{label} {value} fails often" if column.kind == "record" else f"{label}: {value}"


def _either(column: Input, label: str) -> tuple[str, str]:
    """What to say when a yes-or-no value is false, and when it is true."""
    when = "before" if column.span == "ever" else column.span
    if column.kind == "record":
        return "recipient's past deliveries", f"recipient has missed deliveries {when}"
    if column.kind == "count":
        return f"no deliveries to this recipient {when}", f"other parcels to this recipient {when}"
    if column.kind == "word":
        return (
            f'address lacks "{column.levels.words[0]}"',
            f'address says "{column.levels.words[0]}"',
        )
    return _YES_OR_NO.get(column.feature, (f"{label}: no", f"{label}: yes"))
