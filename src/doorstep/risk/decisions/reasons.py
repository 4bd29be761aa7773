"""Why a dispatch looks risky, in plain words."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.risk.data.columns import Columns, Values, as_floats, mapped, taken
from doorstep.risk.data.contacts import HASHED
from doorstep.risk.data.raw_features import feature
from doorstep.risk.features.encoding import Input

MAX_REASONS = 3
LEAST_LOG_ODDS = 0.1
"""A topic that adds less, about a tenth to the odds, is not worth telling."""
_SOME_PARCELS = 0.3
"""Counts fade, so one parcel some time ago is less than 1."""
_YES_OR_NO = {
    "address_numbered": ("address has no house number", "address has a number"),
    "order_gap": ("time since their last order", "ordered twice within a day"),
}


def reasons(
    rows: Columns, is_risky: Flags, columns: Sequence[Input], matrix: Floats, terms: Floats
) -> list[str | None]:
    """The inputs that add most to each risky row's odds of failing, the largest first."""
    risky = np.flatnonzero(is_risky)
    said = np.full(len(matrix), None)
    if risky.size:
        chosen = _leading_inputs(
            terms[risky], [feature(column.feature).topic for column in columns]
        )
        told = np.full(chosen.shape, "", object)
        for place in np.unique(chosen[chosen >= 0]):
            where, rank = np.nonzero(chosen == place)
            values = taken(rows[columns[place].feature], risky[where])
            told[where, rank] = _wording(columns[place], values, matrix[risky[where], place])
        has_more = chosen[:, 1:] >= 0
        told[:, :-1][has_more] += "; "
        said[risky] = np.where(chosen[:, 0] >= 0, told.sum(axis=1), None)
    return list(said.tolist())


def _leading_inputs(terms: Floats, topics: Sequence[str]) -> Ints:
    """For each row and rank, the leading input of the topic at that rank, or -1."""
    topic = np.unique(topics, return_inverse=True)[1]
    totals = terms @ (topic[:, None] == np.arange(topic.max() + 1))
    rows, chosen = np.arange(len(terms)), []
    for _ in range(MAX_REASONS):
        best = totals.argmax(axis=1)
        leader = np.where(topic == best[:, None], terms, -np.inf).argmax(axis=1)
        chosen.append(np.where(totals[rows, best] >= LEAST_LOG_ODDS, leader, -1))
        totals[rows, best] = 0
    return np.array(chosen).T


def _wording(column: Input, values: Values, inputs: Floats) -> np.ndarray:
    if column.feature == "recipient" or column.kind == "word":
        is_so = inputs > (_SOME_PARCELS if column.kind == "count" else 0)
    elif column.feature == "order_gap":
        is_so = abs(as_floats(values)) < 24
    else:
        return mapped(partial(_sentence, column), values, object)
    return np.array(_either(column), object).take(is_so.astype(int))


def _sentence(column: Input, value: str | float | bool | None) -> str:
    label = feature(column.feature).label
    if value is None:
        return f"no {label} given"
    if isinstance(value, bool):
        return _either(column)[value]
    if column.feature == "address_length":
        return "short address" if float(value) < column.usual else "long address"
    if not isinstance(value, str):
        number = f"{value:,.2f}".rstrip("0").rstrip(".")
        return f"{label}: {number} (usually {round(column.usual, 2):,g})"
    if value.startswith(HASHED):
        return f"this {label} fails often"
    return f"{label} {value} fails often" if column.kind == "record" else f"{label}: {value}"


def _either(column: Input) -> tuple[str, str]:
    """What to say when a yes-or-no value is false, and when it is true."""
    label = feature(column.feature).label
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
