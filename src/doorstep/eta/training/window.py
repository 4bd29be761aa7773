"""The part of history that a model learns from, and the time scales that suit it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property, partial

import numpy as np
import polars as pl
import polars.selectors as cs

from doorstep.core.postcodes import padded, usual_digits
from doorstep.core.settings import Settings
from doorstep.core.settings.eta import Unit
from doorstep.core.spellings import in_one_spelling
from doorstep.eta.data.log import OrderLog, event_times
from doorstep.eta.data.timeline import Timeline
from doorstep.eta.data.transit import since_tracking, with_assumed_deliveries
from doorstep.eta.features.encoding import HORIZON_JOURNEYS
from doorstep.eta.features.fields import ManyOrders
from doorstep.eta.live.ticks import Ticks
from doorstep.history.clock import end_of_business

LEAST_DELIVERIES = 30
NETWORK_DELIVERIES = 2000
"""With fewer, `blend` leaves its network out."""
MEMORY_DAYS = 450
MAX_ORDERS = 2_000_000
MAX_TICKS = 20_000
_NAMES = cs.string() - cs.by_name("order_id", "customer_id", require_all=False)
_TICK_MINUTES = (5, 10, 15, 30, 60, 120, 240, 480, 1440)
_PARCEL_DAYS, _PARCELS_A_DAY, _MOST_FOR_FEW = 10, 10, 3
"""Time scales stretch for journeys longer than this, and up to threefold for fewer orders."""


@dataclass(frozen=True)
class TrainingWindow:
    log: OrderLog
    moment: datetime
    known: pl.DataFrame
    history: pl.DataFrame
    """The `known` orders of ticks that are over, without that tick's events."""
    tracked: int
    """The real deliveries. With too few, those in `history` are assumed from ship dates."""
    timeline: Timeline
    typical: float
    horizon: int
    stretch: float
    """What memories and half-lives are multiplied by."""

    @classmethod
    def before(cls, log: OrderLog, moment: datetime) -> "TrainingWindow":
        settings, known = log.settings, log.as_of(moment).frame
        tracked = known["delivered_at"].count()
        if tracked >= LEAST_DELIVERIES:
            known = since_tracking(known)

        def learnable(orders: pl.DataFrame, until: datetime) -> pl.DataFrame:
            if tracked < LEAST_DELIVERIES and settings.eta.model != "rules":
                orders = with_assumed_deliveries(orders, settings)
            return OrderLog(orders, settings).as_of(until).frame

        median, slow, slowest = _journey_days(learnable(known, moment))
        timeline = _timeline(log.unit, settings, median)
        by_rules = tracked < LEAST_DELIVERIES or settings.eta.model == "rules"
        longest_rule = settings.eta.rules.longest if by_rules else 0
        reach = max(HORIZON_JOURNEYS * slow, 1.3 * slowest, 2 * longest_rule)
        stretch = max(median / _PARCEL_DAYS, 1)
        if known.height:
            # The silence after a stale export's last event says nothing about deliveries.
            last = end_of_business(event_times(known, "placed_at", "delivered_at"))
            moment = min(moment, last + timeline.tick_length)
            lately = known.filter(pl.col("placed_at") >= last - timedelta(days=90)).height / 90
            stretch = max(stretch, min(_PARCELS_A_DAY / max(lately, 1), _MOST_FOR_FEW))
            memory = min(timedelta(days=MEMORY_DAYS * stretch), MAX_TICKS * timeline.tick_length)
            recent = known.filter(pl.col("placed_at") >= last - memory)
            if recent["delivered_at"].count() >= min(tracked, LEAST_DELIVERIES):
                known = recent
            known = OrderLog(known, settings).as_of(moment).frame.tail(MAX_ORDERS)
            known = _spelt_alike(known)

        now = timeline.tick_at(moment) * timeline.tick
        history = known.head(int((timeline.positions(known["placed_at"]) < now).sum()))
        history = learnable(history, timeline.moment(now))
        typical = max(median * timeline.per_day, 1)
        horizon = max(int(reach * timeline.per_day), 30)
        return cls(log, moment, known, history, tracked, timeline, typical, horizon, stretch)

    @cached_property
    def delivered(self) -> int:
        return self.history["delivered_at"].count()

    @property
    def can_learn(self) -> bool:
        return self.delivered >= LEAST_DELIVERIES * 0.8

    @property
    def is_calibrated(self) -> bool:
        return self.can_learn and self.tracked >= LEAST_DELIVERIES

    @property
    def method(self) -> str:
        asked = self.log.settings.eta.model
        if not self.can_learn:
            return "rules"
        return "boosted" if asked == "blend" and self.delivered < NETWORK_DELIVERIES else asked

    @property
    def day(self) -> float:
        """A day in steps, stretched."""
        return self.timeline.per_day * self.stretch

    @property
    def ticks(self) -> Ticks:
        first = self.history["placed_at"][0] if self.history.height else self.moment
        return Ticks(
            self.timeline.tick_at(first), self.timeline.tick_at(self.moment), self.timeline.tick
        )

    def remarks(self) -> Iterator[str]:
        eta = self.log.settings.eta
        if not self.is_calibrated:
            basis = "ship dates and eta.transit" if self.can_learn else "the [eta.rules] table"
            yield (
                f"{self.tracked:,} orders had been delivered by {self.moment:%Y-%m-%d}, and a "
                f"chance needs {LEAST_DELIVERIES}. The dates come from {basis}, and state none. "
                "Add delivery times as they come, or a tracking export with --shipments, and train "
                "again"
            )
            return
        if self.method != eta.model:
            yield (
                f"{self.delivered:,} deliveries are too few for the network in blend, which is "
                f"therefore boosted trees alone"
            )
        if self.delivered * (1 - eta.on_time) < 10:
            yield (
                f"{self.delivered:,} deliveries cannot support a target of {eta.on_time:.1%}, "
                f"which needs {10 / (1 - eta.on_time):,.0f}: the real rate may be well off it"
            )


def _journey_days(orders: pl.DataFrame) -> list[float]:
    """The median, 99th and 99.9th percentile journey, or a guess at them."""
    took = (orders["delivered_at"] - orders["placed_at"]).drop_nulls().dt.total_seconds() / 86_400
    if len(took) < LEAST_DELIVERIES:
        return [5, 20, 20]
    return [float(days) for days in np.quantile(took.to_numpy(), [0.5, 0.99, 0.999])]


def _timeline(unit: Unit, settings: Settings, typical_days: float) -> Timeline:
    """State advances daily for parcels, and otherwise about three times in a typical journey."""
    timeline = Timeline(unit, settings.calendar.timezone)
    minutes = min(_TICK_MINUTES, key=lambda tick: abs(tick - typical_days * 1440 / 3))
    return replace(timeline, tick=max(minutes * timeline.per_day // 1440, 1))


def _spelt_alike(orders: pl.DataFrame) -> pl.DataFrame:
    if (codes := orders.get_column("dest_postcode", default=None)) is not None:
        # Beside zeros that were kept, a short postcode may be another country's.
        is_abroad = "dest_country" in orders and orders["dest_country"].drop_nulls().n_unique() > 1
        digits = usual_digits(codes)
        if digits and not (is_abroad and codes.str.starts_with("0").any()):
            orders = ManyOrders(orders).respelt("dest_postcode", partial(padded, digits)).frame
    # A new order's names are only folded, so a closing full stop must still tell two apart.
    return orders.with_columns(in_one_spelling(n, ignored="") for n in orders.select(_NAMES))
