"""Track records: how quickly each vendor hands over, and how long each area's deliveries take."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from doorstep.arrays import Floats, Ints
from doorstep.eta.groups import NETWORK, UNKNOWN, Groups
from doorstep.eta.journeys import Orders, Outcomes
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
    """Counters are `[kind, (total, count), slot]`. The backlog totals its orders' positions."""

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

    def read(self, counters: Floats, slots: Ints, now: float) -> Floats:
        """Each group's shrunk distance from the network's mean log time, and the vendor's load."""
        kinds, columns = self._wanted
        total, count = counters[kinds, :, slots[:, columns]].T
        overall = counters[kinds, 0, NETWORK] / (counters[kinds, 1, NETWORK] + 1e-9)
        inputs = np.empty((len(self.names), len(slots)), np.float32)
        inputs[:-3] = (total - count * overall[:, None]) / (count + _SHRINKAGE[kinds, None])
        vendor = slots[:, self._vendor[0]] if self._vendor else np.zeros(len(slots), np.int64)
        placed, waiting = counters[_BACKLOG][:, vendor]
        inputs[-3] = counters[_HANDOVER, 1, vendor]
        inputs[-2] = waiting
        inputs[-1] = (now * waiting - placed) / np.maximum(waiting, 1)
        return inputs.T

    def sweep(
        self, counters: Floats, orders: Orders, outcomes: Outcomes, ticks: Ticks
    ) -> tuple[Floats, Floats]:
        """The records that each order met when it was placed, and the counters at the end."""
        counters = widened(counters, len(self.groups))
        slots = np.column_stack([orders.slots, np.full(len(orders), NETWORK)])
        handed = outcomes.handed_over
        left = np.minimum(np.minimum(handed, outcomes.ended), orders.placed + self.patience)
        left = np.maximum(left, orders.placed)
        queued = np.floor(orders.start * 64) / 64  # exact in sums, so the backlog cannot drift
        handover, delivery = (
            np.log(orders.elapsed(at).clip(0) + self.patience / 50)
            for at in (handed, outcomes.delivered)
        )
        columns = {kind: [*self.groups.columns_of(*names), -1] for kind, names in _READ.items()}
        columns[_BACKLOG] = self._vendor

        def count(kind: int, rows: Ints, values: Floats, sign: float = 1.0) -> None:
            if len(rows):
                where = slots[rows][:, columns[kind]].ravel()
                np.add.at(counters[kind, 0], where, sign * values[rows].repeat(len(columns[kind])))
                np.add.at(counters[kind, 1], where, sign)
                counters[kind, :, UNKNOWN] = 0

        counters[_BACKLOG] = 0
        count(
            _BACKLOG, np.flatnonzero((orders.placed < ticks.begin) & (left >= ticks.begin)), queued
        )
        fading = ticks.fading(_HALF_LIVES_DAYS * self.per_day)[:, None, None]
        met = np.zeros((len(orders), len(self.names)), np.float32)
        events = map(ticks.rows, (orders.placed, left, handed, outcomes.delivered))
        for end, placed, gone, shipped, arrived in zip(ticks.ends(), *events, strict=True):
            if len(placed):
                met[placed] = self.read(counters, orders.slots[placed], end - ticks.steps)
            counters[:_BACKLOG] *= fading
            count(_BACKLOG, placed, queued)
            count(_BACKLOG, gone, queued, -1.0)
            count(_LATELY, shipped, handover)
            count(_HANDOVER, shipped, handover)
            count(_DELIVERY, arrived, delivery)
        return met, counters

    @cached_property
    def _wanted(self) -> Ints:
        """The kind and the column of slots behind each input."""
        pairs = [
            (kind, at) for kind, names in _READ.items() for at in self.groups.columns_of(*names)
        ]
        return np.array(pairs, np.int64).reshape(-1, 2).T

    @cached_property
    def _vendor(self) -> list[int]:
        return self.groups.columns_of("vendor")
