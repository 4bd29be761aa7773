"""The figures and lists that the console shows of each job."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import polars as pl

from doorstep.eta import RECORD_SPAN, EtaFollower
from doorstep.ledger import Ledger
from doorstep.ledger.outbox import Outbox
from doorstep.prep import PrepFollower
from doorstep.reports import charts
from doorstep.risk import RiskFollower
from doorstep.service.health import is_silent
from doorstep.service.registry import ModelRegistry
from doorstep.workflows.follow import Follower
from doorstep.workflows.notices import dates_told

_LONGEST_KEPT_SECONDS = 60
_ORDERS_A_SECOND = 10_000
"""After news, an overview stands for a second for this many orders that it was made from."""
_STATES = ("late", "at risk", "no news", "on track", "no promise")
_ORDER_COLUMNS = (
    *("order_id", "state", "stage", "vendor_id", "carrier", "place", "placed_at"),
    *("promised", "latest", "breach_chance", "lost_chance"),
)


@dataclass(frozen=True)
class Overview:
    figures: dict[str, Any]
    lists: dict[str, pl.DataFrame]


@dataclass(frozen=True)
class _Cached:
    overview: Overview
    version: str
    position: int
    made_at: float

    def is_fresh(self, live: Follower[Any]) -> bool:
        seconds = _LONGEST_KEPT_SECONDS
        if (live.version, live.position) != (self.version, self.position):
            seconds = min(seconds, live.rows().height // _ORDERS_A_SECOND)
        return time.monotonic() - self.made_at < seconds


class Overviews:
    """Each is made once for all who are looking, so that a large ledger slows no quote."""

    def __init__(self, registry: ModelRegistry) -> None:
        self._registry, self._lock = registry, threading.Lock()
        self._cached: dict[str, _Cached] = {}

    def all(self) -> dict[str, Overview]:
        served = self._registry.served
        return {job: self._of(served[job].live) for job in _MAKERS if job in served}

    def listed(self, name: str) -> pl.DataFrame | None:
        if name in _OF_THE_LEDGER:
            return _OF_THE_LEDGER[name](self._registry)
        served = self._registry.served.get(_JOB_OF.get(name, ""))
        return self._of(served.live).lists[name] if served else None

    def _of(self, live: Follower[Any]) -> Overview:
        with self._lock:
            cached = self._cached.get(live.job)
            if not (cached and cached.is_fresh(live)):
                position = live.position
                overview = _MAKERS[live.job](live, self._registry.ledger)
                cached = _Cached(overview, live.version, position, time.monotonic())
                self._cached[live.job] = cached
            return cached.overview


def _deliveries(live: EtaFollower, ledger: Ledger) -> Overview:
    told = dates_told(Outbox(ledger).latest(live.open_orders()))
    now = live.present()
    orders = live.track_with_state(told)
    model = live.at(now)
    days = live.record(orders, daily=True).drop_nulls("on_time")
    target = model.settings.eta.on_time
    rates = days.select(pl.col("arm").str.to_date(), pl.col("on_time").alias("On time"))
    chart = charts.lines(rates, "On time, by the day promised", percent=True, target=target)
    figures = {
        "as_of": now,
        "unit": live.timeline.unit,
        "target": target,
        "record_days": RECORD_SPAN.days,
        "record": live.record(orders).to_dicts(),
        "states": {state: orders.filter(state=state).height for state in _STATES},
        "chart": chart.html(),
    }
    orders = orders.sort(pl.col("state").cast(pl.Enum(_STATES)), maintain_order=True)
    guesses = pl.col("latest", "breach_chance", "lost_chance")
    orders = orders.with_columns(pl.when(pl.col("state") != "no news").then(guesses))
    state = (
        pl.when(pl.col("quiet") | is_silent(live)).then(pl.lit("quiet")).otherwise(pl.lit("coming"))
    )
    lists = {
        "orders": orders.select(_ORDER_COLUMNS),
        "lanes": model.slow_lanes(),
        "feeds": live.feeds().select("carrier", "heard_at", state=state),
    }
    return Overview(figures, lists)


def _kitchens(live: PrepFollower, _: Ledger) -> Overview:
    quoted = live.quoted()
    today = live.today(quoted)
    waiting = {"waiting": today.filter(state="in the kitchen").height}
    return Overview(live.accuracy(quoted) | waiting, {"kitchens": today})


def _dispatches(live: RiskFollower, _: Ledger) -> Overview:
    today = live.today()
    waiting = {"waiting": today.filter(state="to leave").height}
    return Overview(live.accuracy(live.current()) | waiting, {"dispatches": today})


def _notices(registry: ModelRegistry) -> pl.DataFrame:
    notices = Outbox(registry.ledger).progress(datetime.now(UTC) - RECORD_SPAN)
    return notices.with_columns(pl.col("at").dt.convert_time_zone(registry.zone.key))


def _unmatched(registry: ModelRegistry) -> pl.DataFrame:
    events = [(e.order_id, e.event, e.at) for e in registry.unmatched()]
    time = pl.Datetime("us", registry.zone.key)
    schema = {"order_id": pl.String(), "event": pl.String(), "at": time}
    return pl.DataFrame(events, schema, orient="row").sort("at", "order_id", descending=True)


_MAKERS: dict[str, Callable[[Any, Ledger], Overview]] = {
    "eta": _deliveries,
    "prep": _kitchens,
    "risk": _dispatches,
}
_JOB_OF = {
    "orders": "eta",
    "lanes": "eta",
    "feeds": "eta",
    "kitchens": "prep",
    "dispatches": "risk",
}
_OF_THE_LEDGER = {"notices": _notices, "unmatched": _unmatched}
