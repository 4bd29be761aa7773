"""Which header holds which role, going by its words and by its values."""

from collections.abc import Iterable, Mapping

import polars as pl

from doorstep.init.events import match_events
from doorstep.init.export import Export
from doorstep.init.matches import Matches
from doorstep.init.wording import OTHERS, SHARED, says
from doorstep.tables import Role
from doorstep.tables.headers import AND

_POSTCODE = (
    r"(?i)^([a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d"
    r"|\d{4} ?[a-z]{2}|\d{5}(-\d{3,4})?)$"
)
"""British, Canadian, Dutch, and those of five digits."""
_MOSTLY = 0.8


def match(export: Export, roles: Iterable[Role], *, has_start: bool = True) -> Matches:
    """A column named as its role needs no guess, and neither does a recognised export.

    A tracking export has no start: all its times follow the order.
    """
    found, kinds = Matches(), {role.name: role.kind for role in roles}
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


def _match_others(export: Export, found: Matches, kinds: Mapping[str, str]) -> None:
    timed = {*export.times, *export.clocks.values(), *export.bare_clocks}
    headers = [name for name in export.cells.columns if name not in timed]
    for role, wording in OTHERS.items():
        free = headers if role in SHARED else found.free(headers)
        fitting = (h for h in free if _fits(export.values.get(h), role, kinds.get(role, "text")))
        found.take(role, wording.best(fitting))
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
