"""The nowcast: deliveries that happened, against those expected of the orders then open."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from doorstep.core.arrays import Floats, Ints
from doorstep.eta.features.groups import UNKNOWN, Groups
from doorstep.eta.live.counters import widened
from doorstep.eta.live.drift import Drifted
from doorstep.eta.live.run import Run

WATCHED = ("region", "lane", "area", "district", "city", "vendor", "carrier")
HALF_LIVES = np.array([0.2, 1.0, 8.0])
"""In typical journeys."""
SEEN, EXPECTED = range(2)
_ALARM = 4
"""Its place among a slot's statistics, after those that are signals themselves."""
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
        return np.maximum(signals.ravel(), -_STRONGEST), overall.astype(np.float32)

    def statistics(self, slots: Ints) -> Floats:
        """Along a new axis: a log ratio at each half-life, the unfamiliarity, and the alarm.

        The ratios are shrunk, and relative to the network's. Positive is quick.
        """
        seen, expected = self.groups.take(slots, axis=2).swapaxes(0, 1)
        expected = (expected.T * self.shared[1]).T
        ratios = np.log((seen + _PRIOR) / (expected + _PRIOR))
        # Zero in calm times, so that a calm history cannot teach the head to ignore it.
        errors = (expected[:2] - seen[:2]) / np.sqrt(expected[:2] + 1)
        alarm = (ratios[:2] * np.minimum(np.maximum(errors - _ALARM_ERRORS, 0), 1)).min(axis=0)
        short, medium, alarm = (np.maximum(each, -_STRONGEST) for each in (*ratios[:2], alarm))
        return np.stack([short, medium, ratios[2], 1 / (1 + expected[2]), alarm], axis=-1)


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

    def read(self, pace: Pace, statistics: Floats) -> Floats:
        """A column for each name, from the statistics of orders' slots."""
        shared = pace.shared[0]
        local = statistics.take(self._watched, axis=1).swapaxes(1, 2)
        signals = np.empty((len(local), len(self.names)), np.float32)
        signals[:, : len(shared)] = shared
        signals[:, len(shared)] = np.minimum.reduce(local[:, _ALARM], axis=1, initial=0)
        signals[:, len(shared) + 1 :] = local[:, :_ALARM].reshape(
            len(local), _ALARM * len(self.watched)
        )
        return signals

    def faded(self, signals: Floats, gap: Floats) -> Floats:
        """With all but the long signals and the unfamiliarity weakened by a `gap` in the news."""
        passing = signals[:, : len(self.names) - 2 * len(self.watched)]
        passing *= np.exp2(gap / (-_STALE_HALF_LIFE * self.typical))[:, None]
        return signals

    def sweep(
        self, pace: Pace, run: Run, drifted: Drifted, at: Floats, slots: Ints
    ) -> tuple[Floats, Pace]:
        """Signals for rows of `slots`, each `at` its own position, and the pace at the end.

        Open orders are held to the drift of each tick, so that it is not counted twice.
        """
        orders, outcomes, ticks, feeds = run.orders, run.outcomes, run.ticks, run.feeds
        pace = Pace(widened(pace.groups, run.slots), pace.network)
        fading = ticks.fading(np.maximum(self.half_lives, ticks.steps))[:, None, None]
        watched = orders.slots.take(self._watched, axis=1)
        timed, waiting = orders.timing, run.awaited_at(ticks.begin)
        signals = np.zeros((len(at), len(self.names)), np.float32)
        events = map(ticks.rows, (orders.placed, at))
        for tick, (end, placed, asking) in enumerate(zip(ticks.ends(), *events, strict=True)):
            if len(asking):
                signals[asking] = self.read(pace, pace.statistics(slots[asking]))
            pace.groups[:] *= fading.astype(np.float32)
            pace = Pace(pace.groups, pace.network * fading)
            pace.network[:, SEEN, 2] += len(placed)
            pace.network[:, EXPECTED, 2] += 1
            waiting = np.concatenate([waiting, placed])
            if not len(waiting):
                continue

            expected = drifted.expected(waiting, tick)
            edges = np.array([[end - ticks.steps, end]])
            before, after = expected.longer_than(timed[waiting].elapsed(edges)).T
            lost = expected.never
            due = (1 - lost) * (before - after) / (lost + (1 - lost) * before)
            arrived = outcomes.delivered[waiting] < end

            due[feeds.unheard(tick, waiting)] = 0
            where = watched.take(waiting, axis=0).ravel()
            old = before < 0.5
            for kind, values in ((SEEN, arrived), (EXPECTED, due)):
                totals = np.bincount(where, values.repeat(watched.shape[1]))
                pace.groups[:, kind, : len(totals)] += totals.astype(np.float32)
                pace.network[:, kind, :2] += np.bincount(old, values, 2)
            pace.groups[:, :, UNKNOWN] = 0
            waiting = waiting[run.ended[waiting] >= end]
        return signals, pace

    @cached_property
    def _watched(self) -> Ints:
        return np.array(list(self.watched.values()), np.int64)
