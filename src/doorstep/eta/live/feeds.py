"""Telling a feed of events that has gone quiet from deliveries that have stopped."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.eta.features.clock import GENERAL
from doorstep.eta.features.groups import NETWORK, UNKNOWN, Groups
from doorstep.eta.features.orders import Orders, Outcomes
from doorstep.eta.live.counters import widened
from doorstep.eta.live.ticks import Ticks

QUIET_AFTER = 12
"""A feed is quiet once this many deliveries were due with no event of any kind."""
LAGGING_AFTER, LONGEST_LAG = 4, 4
"""It lags once this many were due and none came, for up to this many ticks' worth of them."""
NO_EVENT, NO_DELIVERY, UNHEARD = range(3)
"""Rows of `silence`: the deliveries due since each, and the ticks for which it has been unheard."""
_DUE_AGES = (0.5, 3)
"""The ages, in typical journeys, at which an open order should be heard of."""


@dataclass(frozen=True)
class Feeds:
    """The whole network's feed and each carrier's, over a run of ticks."""

    behind: Ints
    """`[tick, feed]`: the ticks for which it has been quiet or lagging, counting that one."""
    feed: Ints
    """Each order's feed, where 0 is the network's."""
    silence: Floats
    """A column for each slot."""

    @classmethod
    def heard(
        cls,
        silence: Floats,
        groups: Groups,
        orders: Orders,
        outcomes: Outcomes,
        typical: float,
        ticks: Ticks,
    ) -> Self:
        slots = np.array([NETWORK, *groups.names.get("carrier", ())])
        carrier = orders.slots[:, groups.columns_of("carrier")].max(axis=1, initial=UNKNOWN)
        feed = np.where(carrier == UNKNOWN, 0, slots.searchsorted(carrier))
        count = ticks.last - ticks.first

        def tally(positions: Floats) -> Ints:
            """By feed: what came before the first tick, in each tick, and after the last."""
            tick = np.floor((positions - ticks.begin) / ticks.steps)
            tick = tick.clip(-1, count).astype(np.int64) + 1
            counts = np.bincount(tick * len(slots) + feed, minlength=(count + 2) * len(slots))
            counts = counts.reshape(count + 2, len(slots))
            counts[:, 0] = counts.sum(axis=1)
            return counts

        overdue = np.minimum(outcomes.ended, orders.ready + _DUE_AGES[1] * typical)
        ripe = np.minimum(orders.ready + _DUE_AGES[0] * typical, overdue)
        awaited = (tally(ripe) - tally(overdue)).cumsum(axis=0)[1:-1]
        calendars = np.full(len(slots), GENERAL)
        calendars[feed], calendars[0] = orders.timing.terms.calendar, GENERAL
        edges = np.array([ticks.begin, *ticks.ends()])
        due = awaited * np.diff(orders.span.at(edges[:, None], calendars), axis=0) / typical
        delivered, shipped = (tally(at)[1:-1] for at in (outcomes.delivered, outcomes.shipped))
        silent = (
            np.stack([delivered + shipped == 0, delivered == 0], axis=1) & (awaited > 0)[:, None]
        )
        longest_lag = LONGEST_LAG * awaited * ticks.steps / typical

        silence = widened(silence, len(groups))
        running, unheard = silence[:UNHEARD, slots], silence[UNHEARD, slots]
        behind = np.zeros(due.shape, np.int64)
        for tick in range(count):
            running = (running + due[tick]) * silent[tick]
            undelivered = running[NO_DELIVERY]
            lags = (undelivered > LAGGING_AFTER) & (undelivered <= longest_lag[tick])
            behind[tick] = unheard = (unheard + 1) * (lags | (running[NO_EVENT] > QUIET_AFTER))
        silence[:UNHEARD, slots], silence[UNHEARD, slots] = running, unheard
        return cls(np.maximum(behind, behind[:, :1]), feed, silence)

    def unheard(self, tick: int, rows: Ints) -> Flags:
        """Which of `rows` are on a quiet or lagging feed in the run's `tick`."""
        return np.asarray(self.behind[tick][self.feed[rows]] > 0)

    def heard_until(self, ticks: Ticks, tick: int) -> Floats:
        """For each order, how far its feed ran by the end of the run's `tick`."""
        behind = self.behind[tick][self.feed] if len(self.behind) else np.zeros(len(self.feed))
        return np.asarray((ticks.first + tick + 1.0 - behind) * ticks.steps)
