"""Which columns with no role could be model inputs, and which look filled in afterwards."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import polars as pl

from doorstep.init.export import Export
from doorstep.tables.headers import AND

_AFTERWARDS = re.compile(
    r"status|refund|return|cancel|reject|complain|rating|rated|review|feedback|penalt|compensat"
    r"|delivered|fulfil|shipped|picked|actual|delay|\blate\b|transit|attempt|\brto\b|\bndr\b"
    r"|remit|tracking|\bawb\b|signed|\bpod\b|\bwait|marked|outstanding|updated|modified|duration"
    r"|promis|estimated|expected|\bedd\b|\beta\b|on time"
)
_PERSONAL = re.compile(
    r"mail|phone|mobile|street|address|\bnotes?\b|(first|last|full|billing|shipping|customer) name"
)
_LEAK_CORRELATION = 0.9
_ENOUGH = 10


@dataclass(frozen=True)
class Candidate:
    header: str
    description: str
    leakage: str | None
    """Why it looks filled in after the order, if it does."""


def candidates(
    export: Export, columns: Mapping[str, str], unused: Collection[str]
) -> list[Candidate]:
    """Leaves out times, personal details, ids and columns that never change."""
    table = pl.DataFrame(export.values)
    if columns.get("order_id") in table.columns:  # an order's own values are on its first line
        ids = export.cells[columns["order_id"]]
        table = table.filter(ids.is_first_distinct() & ids.is_not_null())
    named = {role: header.partition(AND)[0] for role, header in columns.items()}
    held = {role: table[name] for role, name in named.items() if name in table}
    outcome = _outcome(held)
    found = []
    for header, values in table.to_dict().items():
        words = re.sub(r"[\W_]+", " ", header).lower()
        if header not in unused or _PERSONAL.search(words) or values.n_unique() < 2:
            continue
        leakage = _leakage(values, outcome, held.get("placed_at"))
        leakage = leakage or ("its name" if _AFTERWARDS.search(words) else None)
        is_id = re.search(r"\bid$", words) or values.dtype == pl.String
        is_id = is_id and values.n_unique() > max(values.count() / 2, _ENOUGH)
        if leakage or not (is_id or values.dtype.is_temporal()):
            found.append(Candidate(header, _described(values), leakage))
    return found


def _outcome(held: Mapping[str, pl.Series]) -> pl.Series | None:
    """What is to be predicted, as a number."""
    for name in ("delivered_at", "ready_at"):
        if all(role in held and held[role].dtype.is_temporal() for role in (name, "placed_at")):
            return _seconds(held[name]) - _seconds(held["placed_at"])
    given = (held[name] for name in ("prep_minutes", "delivered") if name in held)
    return next((values.cast(pl.Float64, strict=False) for values in given), None)


def _seconds(times: pl.Series) -> pl.Series:
    return times.dt.epoch("s").cast(pl.Float64)


def _leakage(values: pl.Series, outcome: pl.Series | None, start: pl.Series | None) -> str | None:
    if values.dtype.is_temporal() and start is not None and start.dtype.is_temporal():
        later = _seconds(values) > _seconds(start) + 600
        if later.sum() > later.count() / 2:
            return "its times come after the order"
    if outcome is None:
        return None
    is_open, is_filled = outcome.is_null(), values.is_not_null()
    if _ENOUGH <= is_open.sum() <= len(is_open) - _ENOUGH and _are_correlated(is_filled, is_open):
        return "whether it is filled depends on the outcome"
    is_number = values.dtype.is_numeric() or values.dtype == pl.Boolean
    if is_number and _are_correlated(values, outcome):
        return "it follows the outcome too closely"
    return None


def _are_correlated(one: pl.Series, other: pl.Series) -> bool:
    pairs = pl.DataFrame({"one": one, "other": other}).cast(pl.Float64).drop_nulls()
    correlation = pairs.select(pl.corr("one", "other", method="spearman")).item()
    return pairs.height >= _ENOUGH and abs(correlation or 0) > _LEAK_CORRELATION


def _described(values: pl.Series) -> str:
    if values.dtype.is_numeric():
        least, most = values.drop_nulls().sort().gather([0, -1])
        return f"numbers from {least:g} to {most:g}"
    if values.dtype == pl.String:
        return f"text, {values.drop_nulls().n_unique():,} distinct"
    return "yes or no" if values.dtype == pl.Boolean else "times"
