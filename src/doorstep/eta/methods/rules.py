"""A table of days that people can edit, for a shop with no history."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import time
from typing import Literal, Self

import numpy as np

from doorstep.core.arrays import Floats
from doorstep.core.settings import Settings
from doorstep.core.settings.eta import Rules
from doorstep.eta.features.clock import CLOSED_BELOW
from doorstep.eta.features.encoding import COORDINATES, Encoder
from doorstep.eta.features.orders import Orders
from doorstep.learn.distribution import DELAYED, LOCATION, SPREAD, TYPICAL
from doorstep.learn.head import Head
from doorstep.learn.vocabulary import Vocabulary
from doorstep.tables.headers import MissingColumnError

USUAL_CUTOFF = time(14)
_DISTANCE, _REGION, _CARRIER = 2, -2, -1


@dataclass(frozen=True)
class RuleBook:
    """Scores are the distribution itself: its median is the table's days, and the buffer takes
    it to the on-time target. Nothing is learned."""

    rules: Rules
    on_time: float
    cutoff: float
    per_day: int
    method: Literal["rules"] = "rules"

    @classmethod
    def of(cls, settings: Settings, per_day: int) -> Self:
        cutoff = settings.calendar.cutoff or USUAL_CUTOFF
        share = (cutoff.hour + cutoff.minute / 60) / 24
        return cls(settings.eta.rules, settings.eta.on_time, share, per_day)

    def reading(self, encoder: Encoder) -> Encoder:
        """The encoder changed to read just what the table asks about."""
        labels = {"dest_region": self._words("region"), "carrier": self._words("carrier")}
        clock = replace(encoder.clock, cutoffs=(self.cutoff,))
        return replace(encoder, clock=clock, numbers=COORDINATES, labels=labels, usual=None)

    def check(self, columns: Collection[str]) -> None:
        needs = {"max_km": COORDINATES, "region": ("dest_region",), "carrier": ("carrier",)}
        for condition, names in needs.items():
            missing = [name for name in names if name not in columns]
            if missing and any(getattr(rule, condition) for rule in self.rules.table):
                raise MissingColumnError(
                    f"the rules table has {condition} conditions, which need the columns "
                    f"{', '.join(missing)}. Add them, or edit [[eta.rules.table]]"
                )

    def head(self, signals: int) -> Head:
        weights = np.zeros((6, 4 + signals))
        weights[:, 0] = TYPICAL
        weights[[SPREAD, DELAYED], 0] = 0, -9
        weights[LOCATION, 1] = weights[SPREAD, 2] = 1
        return Head(weights)

    def scores(self, orders: Orders, records: Floats) -> Floats:
        days = np.full(len(orders), max(rule.days for rule in self.rules.table))
        regions, carriers = self._words("region").numbers, self._words("carrier").numbers
        for rule in reversed(self.rules.table):
            matches = np.ones(len(orders), bool)
            if rule.max_km:
                matches &= orders.inputs[:, _DISTANCE] <= rule.max_km
            if rule.region:
                matches &= orders.inputs[:, _REGION] == regions[rule.region]
            if rule.carrier:
                matches &= orders.inputs[:, _CARRIER] == carriers[rule.carrier]
            days[matches] = rule.days
        median = (days + self.rules.packing_days) * self.per_day
        if self.per_day == 1:
            today = np.floor(orders.placed)
            is_open = orders.span.at(today + 1) - orders.span.at(today) >= CLOSED_BELOW
            starts_today = is_open & (orders.start - today < self.cutoff)
            # To the middle of the day that the table names.
            median += orders.span.at(today + 1) - orders.span.at(orders.start) + 0.5 - starts_today
        median = np.maximum(median, 0.05)
        reach = np.log1p(self.rules.buffer_days * self.per_day / median)
        odds = max(np.log(self.on_time / (1 - self.on_time)), 0.1)
        return np.column_stack([np.log(median), np.log(np.maximum(reach / odds, 1e-3))])

    def _words(self, condition: str) -> Vocabulary:
        named = (getattr(rule, condition) for rule in self.rules.table)
        return Vocabulary(tuple(dict.fromkeys(filter(None, named))))
