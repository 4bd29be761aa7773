"""The nowcast: deliveries that happened, against those expected of the orders then open."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from doorstep.core.arrays import Floats, Ints
from doorstep.eta.features.groups import UNKNOWN, Groups
from doorstep.eta.features.orders import Orders
from doorstep.eta.live.drift import Drifted
from doorstep.eta.live.run import Run
from doorstep.eta.live.ticks import widened

WATCHED = ("region", "lane", "area", "district", "city", "vendor", "carrier")
HALF_LIVES = np.array([0.2, 1.0, 8.0])
"""In typical journeys."""
SEEN, EXPECTED = range(2)
_PRIOR = 8.0
_ALARM_ERRORS = 2
"""A group this many standard errors behind begins to raise the alarm."""
_STALE_HALF_LIFE = 2.0
_STRONGEST = 1.2
"""A lower log ratio says no more: it is a standstill either way."""
_LEAST_VOLUME = -0.3
"""A rush slows deliveries far more than a lull speeds them."""
_SPANS = ("short", "medium", "long")


@dataclass(frozen=True)
class Pace:
    groups: Floats
    """`[half-life, (seen, expected), slot]`."""
    network: Floats
    """`[half-life, (seen, expected), (young orders, old orders, orders placed)]`."""

    @cached_property
    def shared(self) -> tuple[Floats, Floats]:
        """The signals that all orders share, and the network's ratio at each half-life."""
        seen, expected = self.network.transpose(1, 0, 2).copy()
        expected[:, 2] *= seen[-1, 2] / max(expected[-1, 2], 1)  # volume at its long-run rate
        signals = np.log((seen[:2] + _PRIOR) / (expected[:2] + _PRIOR))
        signals[:, 2] = np.maximum(signals[:, 2], _LEAST_VOLUME)
        overall = (seen[:, :2].sum(axis=1) + _PRIOR) / (expected[:, :2].sum(axis=1) + _PRIOR)
        return signals.ravel(), overall


@dataclass(frozen=True)
class Nowcast:
    watched: dict[str, int]
    """The groupings that have signals of their own, with their columns of slots."""
    typical: float
    """The median journey, in steps."""
    half_lives: Floats
    """In steps."""

    @classmethod
    def over(cls, groups: Groups, typical: float) -> Self:
        watched = {name: groups.columns_of(name)[0] for name in WATCHED if name in groups.groupings}
        return cls(watched, typical, HALF_LIVES * typical)

    @cached_property
    def names(self) -> list[str]:
        network = [f"{who} {span}" for span in _SPANS[:2] for who in ("young", "old", "volume")]
        local = [f"{who} {span}" for span in _SPANS for who in self.watched]
        return [*network, "worst alarm", *local, *(f"{who} unfamiliar" for who in self.watched)]

    def empty(self) -> Pace:
        return Pace(np.zeros((3, 2, 0), np.float32), np.zeros((3, 2, 3)))

    def read(self, pace: Pace, slots: Ints, gap: Floats | None = None) -> Floats:
        """Shrunk log ratios. Positive is quick, and groups are relative to the network.

        The passing signals fade over any `gap` between the pace's time and the order's.
        """
        shared, overall = pace.shared
        counts = pace.groups[:, :, slots[:, self._watched].T]
        expected = counts[:, EXPECTED] * overall[:, None, None].astype(np.float32)
        local = np.log((counts[:, SEEN] + _PRIOR) / (expected + _PRIOR))
        # Zero in calm times, so that a calm history cannot teach the head to ignore it.
        errors = (expected[:2] - counts[:2, SEEN]) / np.sqrt(expected[:2] + 1)
        alarms = local[:2] * np.minimum(np.maximum(errors - _ALARM_ERRORS, 0), 1)
        alarm = alarms.min(axis=(0, 1), initial=0)
        short, medium, long = local
        passing = np.vstack([shared[:, None].repeat(len(slots), axis=1), alarm, short, medium])
        passing = np.maximum(passing, -_STRONGEST)
        if gap is not None:
            passing *= np.exp2(-gap / (_STALE_HALF_LIFE * self.typical))
        return np.vstack([passing, long, 1 / (1 + expected[-1])]).T

    def sweep(self, pace: Pace, run: Run, drifted: Drifted, asked: Orders) -> tuple[Floats, Pace]:
        """Signals for the `asked` orders when placed, and the pace at the end.

        Open orders are held to the drift of each tick, so that it is not counted twice.
        """
        orders, outcomes, ticks, feeds, size = (
            run.orders,
            run.outcomes,
            run.ticks,
            run.feeds,
            run.slots,
        )
        pace = Pace(widened(pace.groups, size), pace.network)
        fading = ticks.fading(np.maximum(self.half_lives, ticks.steps))[:, None, None]
        watched = orders.slots[:, self._watched]
        timed, waiting = orders.timing, run.awaited_at(ticks.begin)
        signals = np.zeros((len(asked), len(self.names)), np.float32)
        events = map(ticks.rows, (orders.placed, asked.placed))
        for tick, (end, placed, asking) in enumerate(zip(ticks.ends(), *events, strict=True)):
            if len(asking):
                signals[asking] = self.read(pace, asked.slots[asking])
            pace.groups[:] *= fading.astype(np.float32)
            pace = Pace(pace.groups, pace.network * fading)
            pace.network[:, SEEN, 2] += len(placed)
            pace.network[:, EXPECTED, 2] += 1
            waiting = np.concatenate([waiting, placed])
            if not len(waiting):
                continue

            expected, edges = drifted.expected(waiting, tick), np.array([[end - ticks.steps, end]])
            before, after = expected.longer_than(timed[waiting].elapsed(edges)).T
            lost = expected.never
            due = (1 - lost) * (before - after) / (lost + (1 - lost) * before)
            arrived = outcomes.delivered[waiting] < end

            due[feeds.unheard(tick, waiting)] = 0
            where, old = watched[waiting].ravel(), before < 0.5
            for kind, values in ((SEEN, arrived), (EXPECTED, due)):
                totals = np.bincount(where, values.repeat(watched.shape[1]), size)
                pace.groups[:, kind] += totals.astype(np.float32)
                pace.network[:, kind, :2] += np.bincount(old, values, 2)
            pace.groups[:, :, UNKNOWN] = 0
            waiting = waiting[run.ended[waiting] >= end]
        return signals, pace

    @cached_property
    def _watched(self) -> Ints:
        return np.array(list(self.watched.values()), np.int64)
