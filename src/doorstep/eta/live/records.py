"""Track records: how quickly each vendor hands over, and how long each area's deliveries take."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.eta.features.groups import NETWORK, UNKNOWN, Groups
from doorstep.eta.features.orders import Orders
from doorstep.eta.live.counters import picked, widened
from doorstep.eta.live.run import Run

_HALF_LIVES_DAYS = np.array([7, 60, 120])
_LATELY, _HANDOVER, _DELIVERY, _BACKLOG = range(4)
_KINDS = ("recent hand-over", "hand-over", "delivery time")
_LOAD = ("vendor orders", "vendor backlog", "vendor backlog age")
_SHRINKAGE = (1, 1, 5)
_READ = {
    _LATELY: ("vendor",),
    _HANDOVER: ("vendor", "product"),
    _DELIVERY: ("area", "district", "city", "lane", "vendor"),
}


@dataclass(frozen=True)
class Records:
    """Counters are `[kind, (total, count), slot]`. The backlog totals its orders' ages."""

    names: tuple[str, ...]
    wanted: Ints
    """The kind, and the column of slots, behind each of the first names."""
    vendor: int | None
    half_lives: Floats
    """In steps, for each kind."""
    patience: float
    """The steps after which an order that was never handed over leaves the backlog."""

    @classmethod
    def over(cls, groups: Groups, day: float, typical: float) -> Self:
        """A `day` is in steps, and longer than a real one where journeys are long."""
        groupings = list(groups.groupings)
        pairs = [(kind, at) for kind, names in _READ.items() for at in groups.columns_of(*names)]
        names = [f"{groupings[column]} {_KINDS[kind]}" for kind, column in pairs]
        return cls(
            (*names, *_LOAD),
            np.array(pairs, np.int64).reshape(-1, 2).T,
            next(iter(groups.columns_of("vendor")), None),
            _HALF_LIVES_DAYS * float(day),
            3 * typical,
        )

    def empty(self) -> Floats:
        return np.zeros((4, 2, 0))

    def statistics(self, counters: Floats, slots: Ints) -> Floats:
        """Along a new axis: each kind's shrunk distance from the network's mean, then the load."""
        found = np.empty((*slots.shape, len(_KINDS) + len(_LOAD)), np.float32)
        own = counters.take(slots, axis=2)
        overall = counters[:, 0, NETWORK] / (counters[:, 1, NETWORK] + 1e-9)
        for kind, (total, count) in enumerate(own[:_BACKLOG]):
            found[..., kind] = (total - count * overall[kind]) / (count + _SHRINKAGE[kind])
        ages, waiting = own[_BACKLOG]
        load = own[_HANDOVER, 1], waiting, ages / np.maximum(waiting, 1)
        for column, values in enumerate(load, len(_KINDS)):
            found[..., column] = values
        return found

    def read(self, statistics: Floats) -> Floats:
        """A column for each name, from the statistics of orders' slots."""
        records = picked(statistics, self._cells)
        return records if self.vendor is not None else np.pad(records, ((0, 0), (0, len(_LOAD))))

    def sweep(self, counters: Floats, run: Run, asked: Orders) -> tuple[Floats, Floats]:
        """The records that the `asked` orders met when placed, and the counters at the end."""
        orders, outcomes, ticks, feeds = run.orders, run.outcomes, run.ticks, run.feeds
        counters = widened(counters, run.slots)
        slots = np.column_stack([orders.slots, np.full(len(orders), NETWORK)])
        handed = outcomes.handed_over
        left = np.minimum(np.minimum(handed, outcomes.ended), orders.placed + self.patience)
        handover, delivery = (
            np.log(orders.elapsed(at).clip(0) + self.patience / 50)
            for at in (handed, outcomes.delivered)
        )
        columns = {kind: [*self.wanted[1, self.wanted[0] == kind], -1] for kind in _READ}
        vendor = self._vendors(orders.slots)
        begun = orders.start - orders.wait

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
            np.add.at(counters[_BACKLOG, 0], vendor[queue], now - begun[queue])
            np.add.at(counters[_BACKLOG, 1], vendor[queue], 1.0)
            counters[_BACKLOG][:, kept], counters[_BACKLOG, :, UNKNOWN] = last_known, 0

        queue = np.flatnonzero((orders.placed < ticks.begin) & (left >= ticks.begin))
        fading = ticks.fading(self.half_lives)[:, None, None]
        met = np.zeros((len(asked), len(self.names)), np.float32)
        events = zip(
            ticks.ends(),
            *map(ticks.rows, (asked.placed, orders.placed, handed, outcomes.delivered)),
            strict=True,
        )
        for tick, (end, asking, placed, shipped, arrived) in enumerate(events):
            if len(asking):
                met[asking] = self.read(self.statistics(counters, asked.slots[asking]))
            counters[:_BACKLOG] *= fading
            count(_LATELY, shipped, handover)
            count(_HANDOVER, shipped, handover)
            count(_DELIVERY, arrived, delivery)
            queue = np.concatenate([queue, placed])
            queue = queue[left[queue] >= end]
            recount_backlog(queue, feeds.unheard(tick, queue), end)
        return met, counters

    @cached_property
    def _cells(self) -> Ints:
        (kinds, columns), width = self.wanted, len(_KINDS) + len(_LOAD)
        load = [
            self.vendor * width + n for n in range(len(_KINDS), width) if self.vendor is not None
        ]
        return np.array([*(columns * width + kinds), *load], np.int64)

    def _vendors(self, slots: Ints) -> Ints:
        return np.full(len(slots), UNKNOWN) if self.vendor is None else slots[:, self.vendor]
