"""The part of history that a model learns from, on its timeline."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.core.settings.eta import Unit
from doorstep.eta.data.log import OrderLog
from doorstep.eta.data.timeline import Timeline
from doorstep.eta.features.clock_learning import declared_clock, learn_clock
from doorstep.eta.features.encoding import HORIZON_JOURNEYS, Encoder
from doorstep.eta.features.orders import Outcomes
from doorstep.eta.live.feeds import Feeds
from doorstep.eta.live.predictor import records_for
from doorstep.eta.live.ticks import Ticks
from doorstep.eta.methods import RuleBook
from doorstep.eta.methods.training_set import TrainingSet
from doorstep.history.clock import end_of_business

LEAST_DELIVERIES = 30
NETWORK_DELIVERIES = 2000
"""With fewer, the default method leaves its network out."""
MEMORY_DAYS = 450
MAX_ORDERS = 2_000_000
MAX_TICKS = 20_000
_TICK_MINUTES = (5, 10, 15, 30, 60, 120, 240, 480, 1440)


@dataclass(frozen=True)
class TrainingWindow:
    log: OrderLog
    moment: datetime
    known: pl.DataFrame
    history: pl.DataFrame
    """The `known` orders of ticks that are over, without that tick's events."""
    timeline: Timeline
    typical: float
    horizon: int

    @classmethod
    def before(cls, log: OrderLog, moment: datetime) -> "TrainingWindow":
        settings = log.settings
        known = log.as_of(moment).frame
        took = (
            (known["delivered_at"] - known["placed_at"]).drop_nulls().dt.total_seconds().to_numpy()
        )
        if len(took) < LEAST_DELIVERIES and settings.eta.model != "rules":
            raise DoorstepError(
                f"only {len(took):,} orders had been delivered by {moment:%Y-%m-%d}, and learning "
                f"needs {LEAST_DELIVERIES}. Give more history, or start with --model rules and "
                f"your own [eta.rules] table"
            )
        enough = len(took) >= LEAST_DELIVERIES
        days = np.quantile(took, [0.5, 0.99, 0.999]) / 86_400 if enough else np.array([5, 20, 20])
        timeline = _timeline(log.unit, settings, days[0])
        typical = max(float(days[0]) * timeline.per_day, 1)
        longest = settings.eta.rules.longest if settings.eta.model == "rules" else 0
        horizon = max(
            int(max(HORIZON_JOURNEYS * days[1], 1.3 * days[2], 2 * longest) * timeline.per_day), 30
        )
        if known.height:
            # The silence after a stale export's last order says nothing about deliveries.
            last = end_of_business(known["placed_at"])
            moment = min(moment, last + timeline.tick_length)
            memory = min(MEMORY_DAYS, MAX_TICKS * timeline.tick / timeline.per_day)
            recent = known.filter(pl.col("placed_at") >= last - timedelta(days=memory))
            enough = recent["delivered_at"].count() >= LEAST_DELIVERIES
            known = (
                OrderLog(recent if enough else known, settings).as_of(moment).frame.tail(MAX_ORDERS)
            )
        now = timeline.tick_at(moment) * timeline.tick
        history = known.head(int((timeline.positions(known["placed_at"]) < now).sum()))
        history = OrderLog(history, settings).as_of(timeline.moment(now)).frame
        return cls(log, moment, known, history, timeline, typical, horizon)

    @property
    def delivered(self) -> int:
        return self.history["delivered_at"].count()

    @property
    def method(self) -> str:
        asked = self.log.settings.eta.model
        return "boosted" if asked == "blend" and self.delivered < NETWORK_DELIVERIES else asked

    @property
    def ticks(self) -> Ticks:
        first = self.history["placed_at"][0] if self.history.height else self.moment
        return Ticks(
            self.timeline.tick_at(first), self.timeline.tick_at(self.moment), self.timeline.tick
        )

    def training_set(self) -> tuple[TrainingSet, Floats, Feeds]:
        """What the methods learn from, with the track records at its end and its feeds."""
        settings, history, timeline = self.log.settings, self.history, self.timeline
        outcomes = Outcomes.of(history, timeline)
        arrived = np.isfinite(outcomes.delivered)
        if arrived.sum() >= LEAST_DELIVERIES // 2:
            placed = timeline.positions(history["placed_at"])[arrived]
            clock = learn_clock(timeline, settings.calendar, placed, outcomes.delivered[arrived])
        elif self.method == "rules":
            clock = declared_clock(
                timeline, settings.calendar, range(self.moment.year - 10, self.moment.year)
            )
        else:
            raise DoorstepError(
                "nearly all the deliveries are from the last day. Give more history"
            )
        encoder = Encoder.of(
            history, self.log.features, clock, self.horizon, self.method == "staged"
        )
        encoder = replace(encoder, disruptions=settings.eta.disruptions)
        if self.method == "rules":
            rules = RuleBook.of(settings, timeline.per_day)
            encoder = rules.reading(encoder)
            if history.height:
                rules.check(history.columns)
        encoder, orders = encoder.learning(history, self.ticks.end)
        records = records_for(encoder, self.typical)
        feeds = Feeds.heard(np.zeros(0), encoder.groups, orders, outcomes, self.typical, self.ticks)
        met, counters = records.sweep(records.empty(), orders, outcomes, self.ticks, feeds)
        return (
            TrainingSet(encoder, orders, outcomes, met, records.names, self.ticks.end, settings),
            counters,
            feeds,
        )

    def remarks(self) -> Iterator[str]:
        eta = self.log.settings.eta
        if self.method == "rules":
            yield "the rules are not learned: each chance is what their buffer assumes"
            return
        if self.method != eta.model:
            yield (
                f"{self.delivered:,} deliveries are too few for the network, so the model is "
                f"boosted trees alone"
            )
        if self.delivered * (1 - eta.on_time) < 10:
            yield (
                f"{self.delivered:,} deliveries cannot support a target of {eta.on_time:.1%}, "
                f"which needs {10 / (1 - eta.on_time):,.0f}: the real rate may be well off it"
            )


def _timeline(unit: Unit, settings: Settings, typical_days: float) -> Timeline:
    """State advances daily for parcels, and otherwise about three times in a typical journey."""
    timeline = Timeline(unit, settings.calendar.timezone)
    minutes = min(_TICK_MINUTES, key=lambda tick: abs(tick - typical_days * 1440 / 3))
    return replace(timeline, tick=max(minutes * timeline.per_day // 1440, 1))
