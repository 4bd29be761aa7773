"""A table of days that people can edit, for a shop with no history."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from doorstep.core.arrays import Floats
from doorstep.core.settings import Settings
from doorstep.core.settings.eta import Rules
from doorstep.eta.features.clock import CLOSED_BELOW
from doorstep.eta.features.encoding import COORDINATES, DISTANCE, HOUR, WEEKDAY, Encoder
from doorstep.eta.features.orders import Orders
from doorstep.learn.distribution import DELAYED, LOCATION, SPREAD, TYPICAL
from doorstep.learn.head import Head
from doorstep.learn.vocabulary import Vocabulary

USUAL_CUTOFF = 14 / 24
_INPUTS = (WEEKDAY, HOUR, DISTANCE, *COORDINATES, "dest_region", "carrier")


@dataclass(frozen=True)
class RuleBook:
    """The scores are the log of the table's days, and the spread at which the buffer reaches the
    on-time target. With no history to calibrate them on, they are the distribution itself."""

    rules: Rules
    on_time: float
    cutoff: float
    per_day: int
    method: Literal["rules"] = "rules"

    @classmethod
    def of(cls, settings: Settings, per_day: int) -> Self:
        share = settings.calendar.cutoff_share or USUAL_CUTOFF
        return cls(settings.eta.rules, settings.eta.on_time, share, per_day)

    def reading(self, encoder: Encoder) -> Encoder:
        """The encoder changed to read just what the table asks about."""
        labels = {"dest_region": self._words("region"), "carrier": self._words("carrier")}
        clock = replace(encoder.clock, cutoffs=(self.cutoff,), packing=None)
        return replace(
            encoder, clock=clock, numbers=COORDINATES, flags=(), labels=labels, usual=None
        )

    def head(self, inputs: int) -> Head:
        weights = np.zeros((6, 1 + inputs))
        weights[:, 0] = TYPICAL
        weights[[SPREAD, DELAYED], 0] = 0, -9
        weights[LOCATION, 1] = weights[SPREAD, 2] = 1
        return Head(weights)

    def scores(self, orders: Orders, records: Floats) -> Floats:
        days = np.full(len(orders), max(rule.days for rule in self.rules.table))
        regions = self._words("region").numbers
        carriers = self._words("carrier").numbers
        inputs = dict(zip(_INPUTS, orders.inputs.T, strict=True))
        for rule in reversed(self.rules.table):
            matches = np.ones(len(orders), bool)
            if rule.max_km:
                matches &= inputs[DISTANCE] <= rule.max_km
            if rule.region:
                matches &= inputs["dest_region"] == regions[rule.region]
            if rule.carrier:
                matches &= inputs["carrier"] == carriers[rule.carrier]
            days[matches] = rule.days
        median = (days + self.rules.packing_days) * self.per_day
        if self.per_day == 1:
            today = np.floor(orders.ready)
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
