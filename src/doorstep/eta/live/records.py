"""Track records: how quickly each vendor hands over, and how long each area's deliveries take."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.eta.features.groups import NETWORK, UNKNOWN, Groups
from doorstep.eta.features.orders import Orders, Outcomes
from doorstep.eta.live.feeds import Feeds
from doorstep.eta.live.ticks import Ticks, widened

_HALF_LIVES_DAYS = np.array([7, 60, 120])
_LATELY, _HANDOVER, _DELIVERY, _BACKLOG = range(4)
_SHRINKAGE = np.array([1, 1, 5, 1e-9])
_READ = {
    _LATELY: ("vendor",),
    _HANDOVER: ("vendor", "product"),
    _DELIVERY: ("area", "district", "city", "lane", "vendor"),
}


@dataclass(frozen=True)
class Records:
    """Counters are `[kind, (total, count), slot]`. The backlog totals its orders' ages."""

    groups: Groups
    per_day: int
    patience: float
    """The steps after which an order that was never handed over leaves the backlog."""

    @cached_property
    def names(self) -> list[str]:
        kinds = ("recent hand-over", "hand-over", "delivery time")
        groupings = list(self.groups.groupings)
        names = [f"{groupings[column]} {kinds[kind]}" for kind, column in self._wanted.T]
        return [*names, "vendor orders", "vendor backlog", "vendor backlog age"]

    def empty(self) -> Floats:
        return np.zeros((4, 2, len(self.groups)))

    def read(self, counters: Floats, slots: Ints) -> Floats:
        """Each group's shrunk distance from the network's mean log time, and the vendor's load."""
        kinds, columns = self._wanted
        total, count = counters[kinds, :, slots[:, columns]].T
        overall = counters[kinds, 0, NETWORK] / (counters[kinds, 1, NETWORK] + 1e-9)
        inputs = np.empty((len(self.names), len(slots)), np.float32)
        inputs[:-3] = (total - count * overall[:, None]) / (count + _SHRINKAGE[kinds, None])
        vendor = self._vendors(slots)
        ages, waiting = counters[_BACKLOG][:, vendor]
        inputs[-3] = counters[_HANDOVER, 1, vendor]
        inputs[-2] = waiting
        inputs[-1] = ages / np.maximum(waiting, 1)
        return inputs.T

    def sweep(
        self, counters: Floats, orders: Orders, outcomes: Outcomes, ticks: Ticks, feeds: Feeds
    ) -> tuple[Floats, Floats]:
        """The records that each order met when it was placed, and the counters at the end."""
        counters = widened(counters, len(self.groups))
        slots = np.column_stack([orders.slots, np.full(len(orders), NETWORK)])
        handed = outcomes.handed_over
        left = np.minimum(np.minimum(handed, outcomes.ended), orders.placed + self.patience)
        handover, delivery = (
            np.log(orders.elapsed(at).clip(0) + self.patience / 50)
            for at in (handed, outcomes.delivered)
        )
        columns = {kind: [*self.groups.columns_of(*names), -1] for kind, names in _READ.items()}
        vendor = self._vendors(orders.slots)

        def count(kind: int, rows: Ints, values: Floats) -> None:
            if len(rows):
                where = slots[rows][:, columns[kind]].ravel()
                np.add.at(counters[kind, 0], where, values[rows].repeat(len(columns[kind])))
                np.add.at(counters[kind, 1], where, 1.0)
                counters[kind, :, UNKNOWN] = 0

        def recount_backlog(queue: Ints, unheard: Flags, now: int) -> None:
            """A vendor whose hand-overs go unreported keeps its last known backlog."""
            kept = vendor[queue[unheard]]
            last_known = counters[_BACKLOG][:, kept]
            counters[_BACKLOG] = 0
            np.add.at(counters[_BACKLOG, 0], vendor[queue], now - orders.start[queue])
            np.add.at(counters[_BACKLOG, 1], vendor[queue], 1.0)
            counters[_BACKLOG][:, kept], counters[_BACKLOG, :, UNKNOWN] = last_known, 0

        queue = np.flatnonzero((orders.placed < ticks.begin) & (left >= ticks.begin))
        fading = ticks.fading(_HALF_LIVES_DAYS * self.per_day)[:, None, None]
        met = np.zeros((len(orders), len(self.names)), np.float32)
        events = zip(
            ticks.ends(), *map(ticks.rows, (orders.placed, handed, outcomes.delivered)), strict=True
        )
        for tick, (end, placed, shipped, arrived) in enumerate(events):
            if len(placed):
                met[placed] = self.read(counters, orders.slots[placed])
            counters[:_BACKLOG] *= fading
            count(_LATELY, shipped, handover)
            count(_HANDOVER, shipped, handover)
            count(_DELIVERY, arrived, delivery)
            queue = np.concatenate([queue, placed])
            queue = queue[left[queue] >= end]
            recount_backlog(queue, feeds.unheard(tick, queue), end)
        return met, counters

    @cached_property
    def _wanted(self) -> Ints:
        """The kind and the column of slots behind each input."""
        pairs = [
            (kind, at) for kind, names in _READ.items() for at in self.groups.columns_of(*names)
        ]
        return np.array(pairs, np.int64).reshape(-1, 2).T

    def _vendors(self, slots: Ints) -> Ints:
        column = self._vendor_column
        return np.full(len(slots), UNKNOWN) if column is None else slots[:, column]

    @cached_property
    def _vendor_column(self) -> int | None:
        return next(iter(self.groups.columns_of("vendor")), None)
