"""Completing an order that lacks fields from past orders like it: hot-deck multiple imputation."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.eta.features.encoding import DISTANCE, STOCK_WAIT, Encoder
from doorstep.eta.features.groups import UNKNOWN
from doorstep.eta.features.orders import WEEKDAY_AND_HOUR, Orders
from doorstep.eta.features.terms import Terms

COMPLETIONS = 16
_DONORS = 10_000
_LATEST = 2000
_ANY_DAY = 20_000
"""On which the donors are encoded: nothing that they give depends on it."""
_USUALLY_KNOWN = 0.9
"""Where a field is missing more often than this allows, the method has learned what that means."""
_BINS = 40
_RELATED, _CLOSELY_RELATED = 0.12, 0.6
"""Cramér's V between a known field and a missing one, from which donors are matched on it."""
_FEWEST, _FEWEST_IF_CLOSE = 100, 5
_Match = tuple[int, int, int]
"""A key, the order's value of it, and the fewest donors to keep."""


@dataclass(frozen=True)
class Completed:
    """Each order's own row and then, if it lacks fields, its completions."""

    rows: Orders
    weight: Floats
    first: Ints
    """Where each order's own row is. Its weight is zero if completions follow."""

    @classmethod
    def whole(cls, orders: Orders) -> Self:
        return cls(orders, np.ones(len(orders)), np.arange(len(orders)))

    def __len__(self) -> int:
        return len(self.first)

    @property
    def is_whole(self) -> bool:
        return len(self.weight) == len(self.first)

    @cached_property
    def owner(self) -> Ints:
        """The order that each row belongs to."""
        return np.repeat(np.arange(len(self)), np.diff(self.first, append=len(self.rows)))

    @cached_property
    def orders(self) -> Orders:
        return self.rows if self.is_whole else self.rows[self.first]

    def picked(self, orders: Ints | slice) -> tuple[Self, Ints]:
        """Some of the orders, and which rows those are."""
        sizes = np.diff(self.first, append=len(self.rows))[orders]
        first = np.cumsum(sizes) - sizes
        rows = np.repeat(self.first[orders] - first, sizes) + np.arange(sizes.sum())
        return type(self)(self.rows[rows], self.weight[rows], first), rows

    def averaged(self, values: Floats, weight: Floats | None = None) -> Floats:
        """Each order's mean of a row of values, by default under the rows' own weights."""
        if self.is_whole:
            return values
        weight = (self.weight if weight is None else weight).astype(values.dtype)[:, None]
        lacking = self.weight[self.first] == 0
        means = values[self.first]
        drawn = np.flatnonzero(lacking[self.owner])
        starts = drawn.searchsorted(self.first[lacking])
        totals = np.add.reduceat(values[drawn] * weight[drawn], starts)
        means[lacking] = totals / np.add.reduceat(weight[drawn], starts)
        return np.asarray(means)


class Donors:
    """The encoder's examples, encoded when first needed."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._plan = lru_cache(256)(self._planned)
        self._pool = lru_cache(4096)(self._matching)
        self._matches = lru_cache(1024)(self._narrowed)
        self._slowness = lru_cache(256)(self._added_by)

    def complete(
        self, orders: Orders, count: int = COMPLETIONS, influence: Floats | float = np.inf
    ) -> Completed:
        """Completions are spread over the donors from quick to slow, more finely among the slow.

        An order needs none while the `influence` of the inputs that it lacks adds up to under 1.
        """
        gaps = np.concatenate([orders.missing, orders.ungrouped], axis=1)
        lacking = np.flatnonzero(gaps @ np.where(self._relied_on, np.minimum(influence, 1), 0) >= 1)
        if not len(lacking):
            return Completed.whole(orders)
        edges = 1 - np.linspace(1, 0, count + 1) ** 2
        donors = self._donors_of(orders[lacking], gaps[lacking], (edges[:-1] + edges[1:]) / 2)
        completions = self._filled(orders[lacking.repeat(count)], donors)

        owner = np.concatenate([np.arange(len(orders)), lacking.repeat(count)])
        weight = np.concatenate([np.ones(len(orders)), np.tile(np.diff(edges), len(lacking))])
        weight[lacking], by_owner = 0, np.argsort(owner, kind="stable")
        first = np.flatnonzero(by_owner < len(orders))
        return Completed(orders.joined(completions)[by_owner], weight[by_owner], first)

    def _donors_of(self, orders: Orders, gaps: Flags, shares: Floats) -> Ints:
        values = np.hstack([orders.inputs, orders.slots])[:, self._keys].astype(np.int64)
        drawn = []
        for own, lacking in zip(values.tolist(), gaps, strict=True):
            pattern = lacking.tobytes()
            wanted = tuple((key, own[key], fewest) for key, fewest in self._plan(pattern))
            pool = self._pool(wanted, pattern)
            drawn.append(pool[(shares * len(pool)).astype(np.int64)])
        return np.concatenate(drawn)

    def _planned(self, lacking: bytes) -> list[tuple[int, int]]:
        """The keys to match on, the most telling first, each with the fewest donors to keep."""
        gaps = np.frombuffer(lacking, bool)
        strength = self._association[:, gaps & self._relied_on].max(axis=1) * ~gaps[self._keys]
        return [
            (key, _FEWEST_IF_CLOSE if strength[key] >= _CLOSELY_RELATED else _FEWEST)
            for key in np.argsort(-strength, kind="stable").tolist()
            if strength[key] >= _RELATED
        ]

    def _matching(self, wanted: tuple[_Match, ...], lacking: bytes) -> Ints:
        """The latest donors that match, in the order of what their missing fields add."""
        pool = self._matches(wanted)[-_LATEST:]
        return np.asarray(pool[np.argsort(self._slowness(lacking)[pool], kind="stable")])

    def _narrowed(self, wanted: tuple[_Match, ...]) -> Ints:
        """By each match in turn, unless it would leave too few."""
        if not wanted:
            return np.arange(len(self.orders))
        pool = self._matches(wanted[:-1])
        key, value, fewest = wanted[-1]
        matching = pool[self._values[self._keys[key]].take(pool) == value]
        return matching if len(matching) >= fewest else pool

    def _added_by(self, lacking: bytes) -> Floats:
        return np.asarray(self._effects[np.frombuffer(lacking, bool)].sum(axis=0))

    def _filled(self, own: Orders, rows: Ints) -> Orders:
        encoder, donors = self._encoder, self.orders[rows]
        inputs = np.where(own.missing, donors.inputs, own.inputs)
        distances = encoder.distances(inputs)
        np.copyto(inputs[:, encoder.column[DISTANCE]], distances, where=distances >= 0)
        # A group of two fields is the donor's only if they agree in the one that the order has.
        differs = ~own.ungrouped & (own.slots != donors.slots)
        is_theirs = own.ungrouped & ~(differs @ self._overlaps)
        ungrouped = dict(zip(encoder.groups.groupings, own.ungrouped.T, strict=True))
        missing = dict(zip(encoder.names, own.missing.T, strict=True))
        carrier = missing.get(encoder.groups.groupings.get("carrier", ("",))[0], False)
        unplaced = np.reshape(carrier | missing.get("dest_region", False), (-1, 1))
        ours, theirs = own.timing.terms, donors.timing.terms
        terms = Terms(
            wait=np.where(missing.get(STOCK_WAIT, False), theirs.wait, ours.wait),
            handling=np.where(ungrouped.get("vendor", False), theirs.handling, ours.handling),
            calendar=np.where(carrier, theirs.calendar, ours.calendar),
            affected=ours.affected | (theirs.affected & unplaced),
        )
        timing = encoder.scheduler.timing(own.placed, terms)
        inputs[WEEKDAY_AND_HOUR] = timing.weekday_and_hour
        slots = np.where(is_theirs, donors.slots, np.where(own.ungrouped, UNKNOWN, own.slots))
        return replace(own, timing=timing, inputs=inputs, slots=slots)

    @cached_property
    def orders(self) -> Orders:
        frame = self._encoder.examples.frame.tail(_DONORS)
        moment = self._encoder.clock.timeline.moment(
            _ANY_DAY * self._encoder.clock.timeline.per_day
        )
        return self._encoder.encode(frame.with_columns(placed_at=pl.repeat(moment, frame.height)))

    @cached_property
    def _relied_on(self) -> Flags:
        if self._encoder.examples.frame.is_empty():
            return np.zeros(len(self._encoder.names) + len(self._encoder.groups.groupings), bool)
        gaps = np.hstack([self.orders.missing, self.orders.ungrouped])
        return np.asarray(gaps.mean(axis=0) <= 1 - _USUALLY_KNOWN)

    @cached_property
    def _keys(self) -> list[int]:
        """The columns that donors are matched on."""
        encoder = self._encoder
        groups = [
            len(encoder.names) + c for c in encoder.groups.columns_of("vendor", "area", "city")
        ]
        return [*(encoder.column[name] for name in (*encoder.flags, *encoder.labels)), *groups]

    @cached_property
    def _values(self) -> Floats:
        """A row for each input and grouping."""
        return np.vstack([self.orders.inputs.T, self.orders.slots.T])

    @cached_property
    def _bins(self) -> Ints:
        """The same, with no more than `_BINS` distinct values in a row."""
        ranks = np.array([np.unique(row, return_inverse=True)[1] for row in self._values])
        return np.asarray(ranks * _BINS // np.maximum(ranks.max(axis=1) + 1, _BINS)[:, None])

    @cached_property
    def _effects(self) -> Floats:
        """For each input and grouping, how much slower than the rest each donor's value is."""
        expected = self._encoder.examples.expected[-_DONORS:]
        gaps = expected - expected.mean()
        return np.array([(np.bincount(b, gaps) / (np.bincount(b) + 10))[b] for b in self._bins])

    @cached_property
    def _association(self) -> Floats:
        keys = (np.unique(self._values[key], return_inverse=True)[1] for key in self._keys)
        found = [[_cramers_v(key, bins) for bins in self._bins] for key in keys]
        return np.array(found).reshape(len(self._keys), len(self._bins))

    @cached_property
    def _overlaps(self) -> Flags:
        """Whether the first of two groupings holds a field of the second."""
        columns = [set(names) for names in self._encoder.groups.groupings.values()]
        overlaps = [[bool(first & second) for second in columns] for first in columns]
        return np.array(overlaps, bool).reshape(len(columns), len(columns))


def _cramers_v(first: Ints, second: Ints) -> float:
    """With Bergsma's correction, so that it is near zero for independent columns."""
    counts = np.bincount(first * _BINS + second, minlength=(first.max() + 1) * _BINS)
    table = counts.reshape(-1, _BINS)
    table = table[:, table.any(axis=0)]
    freedom = np.array(table.shape) - 1
    phi = (table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1
    return float(np.sqrt(max(phi - freedom.prod() / len(first), 0) / max(freedom.min(), 1)))
