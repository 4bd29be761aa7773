"""Telling a feed of events that has gone quiet from deliveries that have stopped."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.eta.features.groups import NETWORK, UNKNOWN, Groups
from doorstep.eta.features.orders import Orders, Outcomes
from doorstep.eta.live.ticks import Ticks, widened

QUIET_AFTER = 12
"""A feed is quiet once this many deliveries were due with no event of any kind."""
_DUE_AGES = (0.5, 3)
"""The ages, in typical journeys, at which an open order should be heard of."""


@dataclass(frozen=True)
class Feeds:
    """The whole network's feed and each carrier's, over a run of ticks."""

    quiet: Flags
    """`[tick, feed]`."""
    feed: Ints
    """Each order's feed, where 0 is the network's."""
    silence: Floats
    """For each slot, the deliveries due since its last event."""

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
        slots = np.array(
            [NETWORK, *(n for n, key in enumerate(groups.keys) if key[0] == "carrier")]
        )
        carrier = orders.slots[:, groups.columns_of("carrier")].max(axis=1, initial=UNKNOWN)
        feed = np.where(carrier == UNKNOWN, 0, slots.searchsorted(carrier))
        count = ticks.last - ticks.first

        def tally(positions: Floats) -> Ints:
            """By feed: what came before the first tick, in each tick, and after the last."""
            tick = (
                np.floor((positions - ticks.begin) / ticks.steps).clip(-1, count).astype(np.int64)
                + 1
            )
            counts = np.bincount(tick * len(slots) + feed, minlength=(count + 2) * len(slots))
            counts = counts.reshape(count + 2, len(slots))
            counts[:, 0] = counts.sum(axis=1)
            return counts

        overdue = np.minimum(outcomes.ended, orders.placed + _DUE_AGES[1] * typical)
        ripe = np.minimum(orders.placed + _DUE_AGES[0] * typical, overdue)
        awaited = (tally(ripe) - tally(overdue)).cumsum(axis=0)[1:-1]
        worked = np.diff(orders.span.at(np.array([ticks.begin, *ticks.ends()])))
        due = awaited * worked[:, None] / typical
        silent = ((tally(outcomes.shipped) + tally(outcomes.delivered))[1:-1] == 0) & (awaited > 0)

        silence = widened(silence, len(groups))
        running, quiet = silence[slots], np.zeros(due.shape, bool)
        for tick in range(count):
            running = (running + due[tick]) * silent[tick]
            quiet[tick] = running > QUIET_AFTER
        silence[slots] = running
        return cls(quiet | quiet[:, :1], feed, silence)

    def unheard(self, tick: int, rows: Ints) -> Flags:
        """Which of `rows` are on a quiet feed in the run's `tick`."""
        return np.asarray(self.quiet[tick][self.feed[rows]])
