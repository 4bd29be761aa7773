"""Which of an export's times is which event, going by their words and by which follows which."""

from dataclasses import dataclass

import polars as pl

from doorstep.init.export import Export
from doorstep.init.matches import Matches
from doorstep.init.wording import LATER, NO_ARRIVAL, NO_EVENT, START, says
from doorstep.tables.headers import AND

_MOSTLY = 0.8
_DAY = 86_400
_SAME_TRIP = 4 * 3600


@dataclass(frozen=True)
class _Times:
    seconds: dict[str, pl.Series]
    events: list[str]
    """The headers that could be when an order was placed, sent or delivered."""

    @property
    def fullest(self) -> pl.Series:
        return max((self.seconds[header] for header in self.events), key=pl.Series.count)

    def lag(self, header: str) -> float:
        return float((self.seconds[header] - self.fullest).to_frame().median().item() or 0)

    def follows(self, header: str, start: str) -> bool:
        """A bare date on the day of the order seems up to a day early."""
        took = (self.seconds[header] - self.seconds[start]).drop_nulls()
        return took.is_empty() or ((took > -_DAY).sum() >= _MOSTLY * len(took) and (took > 0).any())


def match_events(export: Export, found: Matches, *, has_start: bool) -> None:
    seconds = {header: values.dt.epoch("s") for header, values in export.times.items()}
    times = _Times(seconds, [header for header in seconds if not says(header, NO_EVENT)])
    if not times.events:
        return
    later = list(seconds)
    if has_start:
        _match_start(times, found)
        if (start := found.headers.get("placed_at", "")) not in seconds:
            return
        later = [header for header in later if times.follows(header, start)]
    for role, patterns in LATER.items():
        found.take(role, patterns.best(found.free(later), times.lag))
    if has_start:
        _match_bare_clocks(export, found, start)

    if sent := found.headers.get("shipped_at") or found.headers.get("placed_at"):
        unnamed = [header for header in found.free(later) if not says(header, NO_ARRIVAL)]
        after = [h for h in unnamed if sent in seconds and times.lag(h) > times.lag(sent)]
        found.take("delivered_at", max(after, key=times.lag, default=None), by_values=True)
    promise = export.times.get(found.headers.get("promised_date", ""))
    if promise is not None and promise.name != "promised_date" and promise.dt.time().n_unique() > 3:
        found.take("promised_at", found.headers.pop("promised_date"))


def _match_start(times: _Times, found: Matches) -> None:
    """An order starts with the first of its events, which most orders have."""
    filled = [h for h in times.events if times.seconds[h].count() >= times.fullest.count() / 3]
    found.take("placed_at", START.best(found.free(filled), times.lag))
    found.take("placed_at", found.headers.get("date"))
    if found.headers.keys() & {"placed_at", "dispatched_at", "week"}:
        return
    first = min(filled, key=times.lag)
    is_alone = len(times.events) == 1
    if is_alone and LATER["delivered_at"].best([first]):
        found.take("date", first)
    else:  # a courier's order starts with its pickup
        found.take("placed_at", first, by_values=not (is_alone or says(first, "pick")))


def _match_bare_clocks(export: Export, found: Matches, start: str) -> None:
    """Times of day with no date of their own, which come soon after the order's."""
    for role in ("ready_at", "delivered_at"):
        if clock := LATER[role].best(export.bare_clocks):
            took = export.bare_clocks[clock] - export.times[start].dt.time().to_physical() // 10**9
            if ((took % _DAY) < _SAME_TRIP).sum() >= _MOSTLY * took.count():
                found.take(role, f"{start}{AND}{clock}")
