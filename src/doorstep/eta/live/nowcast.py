"""The nowcast: deliveries that happened, against those expected of the orders then open."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from doorstep.core.arrays import Floats, Ints
from doorstep.eta.features.groups import UNKNOWN, Groups
from doorstep.eta.features.orders import Orders, Outcomes
from doorstep.eta.live.feeds import Feeds
from doorstep.eta.live.ticks import Ticks, widened
from doorstep.learn.distribution import Durations

WATCHED = ("region", "lane", "area", "district", "city", "vendor", "carrier")
HALF_LIVES = np.array([0.2, 1.0, 8.0])
"""In typical journeys."""
SEEN, EXPECTED = range(2)
_PRIOR = 8.0
_ALARM_ERRORS = 2
"""A group this many standard errors behind begins to raise the alarm."""
_STALE_HALF_LIFE = 2.0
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
    groups: Groups
    typical: float
    """The median journey, in steps."""
    horizon: int

    @cached_property
    def names(self) -> list[str]:
        groupings = list(self.groups.groupings)
        watched = [groupings[column] for column in self._watched]
        network = [f"{who} {span}" for span in _SPANS[:2] for who in ("young", "old", "volume")]
        local = [f"{who} {span}" for span in _SPANS for who in watched]
        return [*network, "worst alarm", *local, *(f"{who} unfamiliar" for who in watched)]

    def empty(self) -> Pace:
        slots = len(self.groups)
        return Pace(np.zeros((3, 2, slots), np.float32), np.zeros((3, 2, 3)))

    def read(self, pace: Pace, slots: Ints, gap: Floats | None = None) -> Floats:
        """Shrunk log ratios. Positive is quick, and groups are relative to the network.

        The passing signals fade over any `gap` between the pace's time and the order's.
        """
        shared, overall = pace.shared
        counts = pace.groups[:, :, slots[:, self._watched].T]
        expected = counts[:, EXPECTED] * overall[:, None, None].astype(np.float32)
        signals = np.empty((len(self.names), len(slots)))
        width = len(self._watched)
        signals[:6] = shared[:, None]
        local = np.log((counts[:, SEEN] + _PRIOR) / (expected + _PRIOR))
        # Zero in calm times, so that a calm history cannot teach the head to ignore it.
        errors = (expected[:2] - counts[:2, SEEN]) / np.sqrt(expected[:2] + 1)
        alarms = local[:2] * np.minimum(np.maximum(errors - _ALARM_ERRORS, 0), 1)
        signals[6] = alarms.min(axis=(0, 1), initial=0)
        signals[7 : 7 + 3 * width] = local.reshape(3 * width, len(slots))
        signals[7 + 3 * width :] = 1 / (1 + expected[-1])
        if gap is not None:
            signals[: 7 + 2 * width] *= np.exp2(-gap / (_STALE_HALF_LIFE * self.typical))
        return signals.T

    def sweep(
        self,
        pace: Pace,
        orders: Orders,
        outcomes: Outcomes,
        usual: Durations,
        ticks: Ticks,
        feeds: Feeds,
        asked: tuple[Ints, Floats],
    ) -> tuple[Floats, Pace]:
        """Signals for the `asked` rows and positions, and the pace at the end."""
        size = len(self.groups)
        pace = Pace(widened(pace.groups, size), pace.network)
        fading = ticks.fading(np.maximum(HALF_LIVES * self.typical, ticks.steps))[:, None, None]
        watched = orders.slots[:, self._watched]
        never, ended = usual.never, np.minimum(outcomes.ended, orders.placed + self.horizon)
        clock = _RunningClock(orders)

        waiting = np.flatnonzero((orders.placed < ticks.begin) & (ended >= ticks.begin))
        pending = np.ones(len(orders))
        pending[waiting] = usual[waiting].longer_than(clock.elapsed(waiting, ticks.begin))
        signals = np.zeros((len(asked[0]), len(self.names)), np.float32)
        events = map(ticks.rows, (orders.placed, asked[1]))
        for tick, (end, placed, asking) in enumerate(zip(ticks.ends(), *events, strict=True)):
            if len(asking):
                signals[asking] = self.read(pace, orders.slots[asked[0][asking]])
            pace.groups[:] *= fading.astype(np.float32)
            pace = Pace(pace.groups, pace.network * fading)
            pace.network[:, SEEN, 2] += len(placed)
            pace.network[:, EXPECTED, 2] += 1
            waiting = np.concatenate([waiting, placed])
            if not len(waiting):
                continue

            before, lost = pending[waiting], never[waiting]
            pending[waiting] = usual[waiting].longer_than(clock.elapsed(waiting, end))
            due = (1 - lost) * (before - pending[waiting]) / (lost + (1 - lost) * before)
            arrived = outcomes.delivered[waiting] < end

            due[feeds.unheard(tick, waiting)] = 0
            where, old = watched[waiting].ravel(), before < 0.5
            for kind, values in ((SEEN, arrived), (EXPECTED, due)):
                totals = np.bincount(where, values.repeat(watched.shape[1]), size)
                pace.groups[:, kind] += totals.astype(np.float32)
                pace.network[:, kind, :2] += np.bincount(old, values, 2)
            pace.groups[:, :, UNKNOWN] = 0
            waiting = waiting[ended[waiting] >= end]
        return signals, pace

    @cached_property
    def _watched(self) -> Ints:
        return np.array(self.groups.columns_of(*WATCHED), np.int64)


@dataclass(frozen=True)
class _RunningClock:
    orders: Orders

    @cached_property
    def _begun(self) -> Floats:
        return self.orders.span.at(self.orders.start)

    def elapsed(self, rows: Ints, position: int) -> Floats:
        if self.orders.disruptions:
            return self.orders[rows].elapsed(np.full(len(rows), position))
        return np.asarray(self.orders.span.at(np.array([position])) - self._begun[rows])
