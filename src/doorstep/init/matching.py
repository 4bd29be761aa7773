"""Which header holds which role, what its words mean, and which rows are no deliveries."""

import re
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from doorstep.core.settings.reading import Condition
from doorstep.init.events import match_events
from doorstep.init.export import Export
from doorstep.init.matches import Matches
from doorstep.init.presets import meaning_of
from doorstep.init.wording import OTHERS, SHARED, says
from doorstep.tables import Role
from doorstep.tables.cells.words import FLAGS, STATUSES, word_of
from doorstep.tables.headers import AND

_POSTCODE = (
    r"(?i)^([a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d"
    r"|\d{4} ?[a-z]{2}|\d{5}(-\d{3,4})?)$"
)
"""British, Canadian, Dutch, and those of five digits."""
_MOSTLY = 0.8
_PICKUP = r"(?i)\b(pick.?up|collect|collection)\b"
_TO_A_POINT = r"(?i)point|locker|parcel|cash"
_MOST_WORDS = 60

Mapped = Sequence[tuple[Export, Mapping[str, str]]]
"""The orders export, then any tracking export, each with its headers by role."""


def match(export: Export, roles: Iterable[Role], *, has_start: bool = True) -> Matches:
    """A column named as its role needs no guess, and neither does a recognised export.

    A tracking export has no start: all its times follow the order.
    """
    found = Matches()
    kinds = {role.name: role.kind for role in roles}
    for role in kinds:
        name = export.preset.columns.get(role) if export.preset else role
        header = export.header(name) if name else None
        if kinds[role] in ("time", "date") or header not in (*export.times, *export.bare_clocks):
            found.take(role, header)
    if not export.preset:
        match_events(export, found, has_start=has_start)
        _match_others(export, found, kinds)
    for role, header in found.headers.items():
        if header in export.clocks and kinds.get(role) == "time":
            found.headers[role] = f"{header}{AND}{export.clocks[header]}"
    return found


def status_words(exports: Mapped) -> dict[str, str | None]:
    """The words in the status columns that are not plain, with any meaning that is known."""
    meanings = {word_of(word): meaning for word, meaning in usual_words(exports).items()}
    columns = [(e, found.get(role)) for e, found in exports for role in ("status", "delivered")]
    held = {word_of(w): w for e, header in columns for w in e.every_word(header)[:_MOST_WORDS]}
    return {
        word: meanings.get(key) or meaning_of(word)
        for key, word in held.items()
        if key not in STATUSES | FLAGS
    }


def usual_words(exports: Mapped) -> dict[str, str]:
    """Those of recognised exports, which a later one may hold."""
    listed = (pair for e, _ in exports if e.preset for pair in e.preset.status.items())
    return {word: meaning for meaning, words in listed for word in words.split(", ")}


def unwanted_rows(exports: Mapped, *, only_deliveries: bool) -> dict[str, Condition]:
    conditions: dict[str, Condition] = {}
    for export, found in exports:
        if preset := export.preset:
            listed = {**preset.where, **(preset.where_delivered if only_deliveries else {})}
            conditions |= {h: each for name, each in listed.items() if (h := export.header(name))}
        services = export.words(found.get("service")) if only_deliveries else []
        pickups = [s for s in services if re.search(_PICKUP, s) and not re.search(_TO_A_POINT, s)]
        if pickups:
            conditions[found["service"]] = Condition(never=tuple(pickups[:_MOST_WORDS]))
    return conditions


def _match_others(export: Export, found: Matches, kinds: Mapping[str, str]) -> None:
    timed = {*export.times, *export.clocks.values(), *export.bare_clocks}
    headers = [name for name in export.cells.columns if name not in timed]
    for role, patterns in OTHERS.items():
        free = headers if role in SHARED else found.free(headers)
        fitting = (h for h in free if _fits(export.values.get(h), role, kinds.get(role, "text")))
        found.take(role, patterns.best(fitting))
    for header in found.free(headers):
        words = export.cells[header].drop_nulls().cast(pl.String)
        if _are_postcodes(words) and not says(header, "origin|from|pick|id|no\\b|num|sku|code"):
            found.take("dest_postcode", header, by_values=True)
        elif "orders" not in found.headers and _are_ids(words, export, header):
            found.take("order_id", header, by_values=True)


def _fits(values: pl.Series | None, role: str, kind: str) -> bool:
    if values is None:  # its numbers are ambiguous, which is reported later
        return True
    if values.is_null().all():
        return False
    if kind == "number":
        return values.dtype.is_numeric()
    return values.dtype == pl.String if kind == "status" or role == "items" else True


def _are_postcodes(words: pl.Series) -> bool:
    """Any five-digit number could pass, so one must have a letter, a dash or a leading zero."""
    is_shaped = words.str.contains(_POSTCODE).sum() > _MOSTLY * len(words)
    return is_shaped and words.str.contains(r"^0|\D").any()


def _are_ids(words: pl.Series, export: Export, header: str) -> bool:
    is_code = words.str.contains(r"^#?[\w-]*\d[\w-]*$").all()
    is_first = header in export.cells.columns[:2]
    return is_first and is_code and words.n_unique() == export.cells.height
