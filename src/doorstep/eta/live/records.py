"""Track records: how quickly each vendor hands over, and how long each area's deliveries take."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.eta.features.groups import NETWORK, UNKNOWN, Groups
from doorstep.eta.features.orders import Orders
from doorstep.eta.live.run import Run
from doorstep.eta.live.ticks import widened

_HALF_LIVES_DAYS = np.array([7, 60, 120])
_LATELY, _HANDOVER, _DELIVERY, _BACKLOG = range(4)
_KINDS = ("recent hand-over", "hand-over", "delivery time")
_SHRINKAGE = np.array([1, 1, 5, 1e-9])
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
            (*names, "vendor orders", "vendor backlog", "vendor backlog age"),
            np.array(pairs, np.int64).reshape(-1, 2).T,
            next(iter(groups.columns_of("vendor")), None),
            _HALF_LIVES_DAYS * float(day),
            3 * typical,
        )

    def empty(self) -> Floats:
        return np.zeros((4, 2, 0))

    def read(self, counters: Floats, slots: Ints) -> Floats:
        """Each group's shrunk distance from the network's mean log time, and the vendor's load."""
        kinds, columns = self.wanted
        total, count = counters[kinds, :, slots[:, columns]].T
        overall = counters[kinds, 0, NETWORK] / (counters[kinds, 1, NETWORK] + 1e-9)
        means = (total - count * overall[:, None]) / (count + _SHRINKAGE[kinds, None])
        vendor = self._vendors(slots)
        ages, waiting = counters[_BACKLOG][:, vendor]
        load = counters[_HANDOVER, 1, vendor], waiting, ages / np.maximum(waiting, 1)
        return np.concatenate([means, load], dtype=np.float32).T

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
        vendor, begun = self._vendors(orders.slots), orders.start - orders.wait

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
                met[asking] = self.read(counters, asked.slots[asking])
            counters[:_BACKLOG] *= fading
            count(_LATELY, shipped, handover)
            count(_HANDOVER, shipped, handover)
            count(_DELIVERY, arrived, delivery)
            queue = np.concatenate([queue, placed])
            queue = queue[left[queue] >= end]
            recount_backlog(queue, feeds.unheard(tick, queue), end)
        return met, counters

    def _vendors(self, slots: Ints) -> Ints:
        return np.full(len(slots), UNKNOWN) if self.vendor is None else slots[:, self.vendor]
