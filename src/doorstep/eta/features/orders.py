"""Orders as arrays: what is known at checkout, and what happened afterwards."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.eta.data.timeline import Timeline
from doorstep.eta.features.clock import Span
from doorstep.learn.distribution import FOREVER, Durations

FURTHEST = 4
"""In horizons. Past the first, the steps are few, for the rare order that needs them."""


@dataclass(frozen=True)
class DisruptedSpan:
    """A declared disruption: between two steps, the clock loses some of its time."""

    first: int
    last: int
    """The first step after it."""
    lost_share: float
    delay: float


def reach(horizon: int, disruptions: tuple[DisruptedSpan, ...]) -> int:
    """How far ahead promises must be able to go, in open steps."""
    lost = (each.delay + each.lost_share * (each.last - each.first) for each in disruptions)
    return horizon + int(sum(lost))


@dataclass(frozen=True)
class Orders:
    placed: Floats
    start: Floats
    """Where each order's clock starts: the middle of its ordering window."""
    inputs: Floats
    missing: Flags
    """The inputs for which a typical value stands in, or whose label is new."""
    slots: Ints
    """A column for each grouping, giving the order's place in the live counters."""
    affected: Flags
    """A column for each setback."""
    disruptions: tuple[DisruptedSpan, ...]
    span: Span

    def __len__(self) -> int:
        return len(self.placed)

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(
            self.placed[rows],
            self.start[rows],
            self.inputs[rows],
            self.missing[rows],
            self.slots[rows],
            self.affected[rows],
            self.disruptions,
            self.span,
        )

    def elapsed(self, until: Floats) -> Floats:
        """Operating time from each order's start to its position, or row of positions."""
        each: Any = np.s_[:, None] if until.ndim == 2 else np.s_[:]
        begun, ended = self.span.at(self.start)[each], self.span.at(until)
        elapsed = ended - begun
        for disrupted, affected in zip(self.disruptions, self.affected.T, strict=True):
            first, last = self.span.at(np.array([disrupted.first, disrupted.last]))
            since = np.maximum(ended - np.maximum(begun, first), 0) * (begun < last)
            within = np.minimum(since, last - np.maximum(begun, first)).clip(0)
            lost = disrupted.lost_share * within + np.minimum(0.99 * since, disrupted.delay)
            elapsed = elapsed - lost * affected[each]
        return np.asarray(elapsed)

    def open_steps(self, since: Floats, ahead: Ints) -> Ints:
        """The steps that could be promised, a row for each order."""
        steps = self.span.open_steps(since, ahead)
        for disrupted, affected in zip(self.disruptions, self.affected.T, strict=True):
            if disrupted.lost_share > 0.9:
                shut = affected & (since < disrupted.last)
                reopened = self.span.open_steps(np.array([disrupted.last]), ahead)[0]
                beyond = (steps >= disrupted.first) & shut[:, None]
                steps = np.where(beyond, reopened[beyond.cumsum(axis=1) - 1], steps)
        return steps


@dataclass(frozen=True)
class Outcomes:
    """Positions on the timeline, infinite for what has not happened."""

    packed: Floats
    shipped: Floats
    delivered: Floats
    closed: Floats
    """When an order stopped being awaited without arriving."""

    @classmethod
    def of(cls, history: pl.DataFrame, timeline: Timeline) -> Self:
        events = ("packed_at", "shipped_at", "delivered_at", "closed_at")
        return cls(*(timeline.positions(history[event]) for event in events))

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(
            self.packed[rows], self.shipped[rows], self.delivered[rows], self.closed[rows]
        )

    @property
    def ended(self) -> Floats:
        return np.asarray(np.minimum(self.delivered, self.closed))

    @property
    def handed_over(self) -> Floats:
        """When the vendor's part was done."""
        return np.asarray(np.minimum(self.packed, self.shipped))

    def replayable_from(self, position: float) -> Self:
        """An ending from before `position` can no longer be counted, and only ends the wait."""
        missed = self.ended < position
        delivered = np.where(missed, np.inf, self.delivered)
        return replace(self, delivered=delivered, closed=np.where(missed, position, self.closed))

    def arriving(self, orders: Orders, durations: Durations, now: float) -> Floats:
        """The chance, at `now`, that each order has arrived or ever will."""
        waited = orders.elapsed(np.full(len(orders), now))
        coming = (1 - durations.never) * durations.longer_than(waited)
        awaited = np.where(self.closed < now, 0, coming / (coming + durations.never))
        return np.asarray(np.where(self.delivered < now, 1, awaited))

    def bounds(self, orders: Orders, now: float) -> tuple[Floats, Floats]:
        """The operating time between which each order is known, at `now`, to arrive."""
        arrived = self.delivered < now
        low = np.floor(np.where(arrived, self.delivered, np.minimum(self.closed, now)))
        high = np.where(arrived, orders.elapsed(low + 1), FOREVER)
        return orders.elapsed(low).clip(0), high
