"""Which header holds which role, going by its words and by its values."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl

from doorstep.init.export import Export
from doorstep.init.wording import LATER, NO_ARRIVAL, NO_EVENT, OTHERS, SHARED, START, Wording, says
from doorstep.tables import Role
from doorstep.tables.headers import AND

_POSTCODE = (
    r"(?i)^([a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}|[a-z]\d[a-z] ?\d[a-z]\d"
    r"|\d{4} ?[a-z]{2}|\d{5}(-\d{3,4})?)$"
)
"""British, Canadian, Dutch, and those of five digits."""
_MOSTLY = 0.8
_DAY = 86_400


@dataclass
class Matches:
    headers: dict[str, str] = field(default_factory=dict)
    """By role."""
    by_values: set[str] = field(default_factory=set)
    """The roles whose headers gave no hint."""

    def free(self, headers: Iterable[str]) -> list[str]:
        return [header for header in headers if header not in self.headers.values()]

    def take(self, role: str, header: str | None, *, by_values: bool = False) -> None:
        if header is not None and role not in self.headers:
            self.headers[role] = header
            self.by_values |= {role} if by_values else set()


def match(export: Export, roles: Iterable[Role], *, has_start: bool = True) -> Matches:
    """A column named as its role needs no guess, and neither does a recognised export.

    A tracking export has no start: all its times follow the order.
    """
    found, kinds = Matches(), {role.name: role.kind for role in roles}
    for role in kinds:
        name = export.preset.columns.get(role) if export.preset else role
        header = export.header(name) if name else None
        if kinds[role] in ("time", "date") or header not in export.times:
            found.take(role, header)
    if not export.preset:
        _match_times(export, found, has_start)
        _match_others(export, found, kinds)
    for role, header in found.headers.items():
        if header in export.clocks and kinds.get(role) == "time":
            found.headers[role] = f"{header}{AND}{export.clocks[header]}"
    return found


def _best(
    wording: Wording, headers: Iterable[str], tie: Callable[[str], float] = len
) -> str | None:
    ranks = {header: rank for header in headers if (rank := wording.rank(header)) is not None}
    return min(ranks, key=lambda header: (ranks[header], tie(header)), default=None)


def _match_times(export: Export, found: Matches, has_start: bool) -> None:
    times = {header: values.dt.epoch("s") for header, values in export.times.items()}
    if not (events := [header for header in times if not says(header, NO_EVENT)]):
        return
    fullest = max(events, key=lambda header: times[header].count())

    def lag(header: str) -> float:
        return float((times[header] - times[fullest]).to_frame().median().item() or 0)

    later = list(times)
    if has_start:
        # An order starts with the first of its events, which nearly every order has.
        filled = [h for h in events if times[h].count() >= times[fullest].count() / 3]
        named = (found.headers.get(role) for role in ("dispatched_at", "date", "week"))
        start = found.headers.get("placed_at") or _best(START, found.free(filled), lag)
        if start is None and any(named):
            return
        if start is None:
            start = min(filled, key=lag)
            if LATER["delivered_at"].rank(start) is not None and len(events) == 1:
                found.take("date", start)
                return
            is_named = len(events) == 1 or says(start, "pick")  # a courier's order starts there
            found.take("placed_at", start, by_values=not is_named)
        found.take("placed_at", start)
        later = [h for h in times if start not in times or _follows(times[h] - times[start])]
    for role, wording in LATER.items():
        found.take(role, _best(wording, found.free(later), lag))
    before = [
        lag(h) for r, h in found.headers.items() if r in ("placed_at", "shipped_at") and h in times
    ]
    unnamed = [h for h in found.free(later) if not says(h, NO_ARRIVAL)]
    unnamed = [header for header in unnamed if before and lag(header) > max(before)]
    found.take("delivered_at", max(unnamed, key=lag, default=None), by_values=True)
    promise = found.headers.get("promised_date", "")
    if promise in times and promise != "promised_date" and _has_hours(export.times[promise]):
        found.take("promised_at", found.headers.pop("promised_date"))


def _follows(seconds: pl.Series) -> bool:
    """A bare date on the day of the order seems up to a day early."""
    took = seconds.drop_nulls()
    return took.is_empty() or ((took > -_DAY).sum() >= _MOSTLY * len(took) and (took > 0).any())


def _has_hours(times: pl.Series) -> bool:
    return times.drop_nulls().dt.time().n_unique() > 2


def _match_others(export: Export, found: Matches, kinds: Mapping[str, str]) -> None:
    timed = {*export.times, *export.clocks.values()}
    headers = [name for name in export.cells.columns if name not in timed]
    for role, wording in OTHERS.items():
        free = headers if role in SHARED else found.free(headers)
        fitting = (h for h in free if _fits(export.values.get(h), role, kinds.get(role, "text")))
        found.take(role, _best(wording, fitting))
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
        return values.dtype.is_numeric() or role == "weight_g"  # where a few cells hold remarks
    return values.dtype == pl.String if kind == "status" or role == "items" else True


def _are_postcodes(words: pl.Series) -> bool:
    """Any five-digit number could pass, so one must have a letter, a dash or a leading zero."""
    is_shaped = words.str.contains(_POSTCODE).sum() > _MOSTLY * len(words)
    return is_shaped and words.str.contains(r"^0|\D").any()


def _are_ids(words: pl.Series, export: Export, header: str) -> bool:
    is_code = words.str.contains(r"^#?[\w-]*\d[\w-]*$").all()
    is_first = header in export.cells.columns[:2]
    return is_first and is_code and words.n_unique() == export.cells.height
