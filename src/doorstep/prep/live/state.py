"""The kitchens' live state: a function of the events, which can be read as of any moment."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.history.tally import DAY, Tally
from doorstep.learn.vocabulary import Vocabulary
from doorstep.prep.data.label_bounds import LabelBounds
from doorstep.prep.data.orders import OrderArrays
from doorstep.prep.data.outcomes import HANDOVER, PREP, WAIT, Outcomes
from doorstep.prep.features import track_records
from doorstep.prep.features.queue import BACKLOG, Queue
from doorstep.prep.features.signals import Signals
from doorstep.prep.features.track_records import Priors

_MINUTE, _HOUR = 60.0, 3600.0
_ARRIVALS = np.array([8 * _MINUTE, 30 * _MINUTE, 2 * _HOUR, 7 * DAY])
_PACE = np.array([10 * _MINUTE, 40 * _MINUTE, 3 * _HOUR, DAY, 7 * DAY])
_MINUTES = slice(2)
_HOURS = slice(3)
_DAYS = slice(3, None)
"""The half-lives of the pace and of arrivals that are under an hour, under a day, and longer."""
_SHARE_OF_WEEK = _ARRIVALS[_HOURS] / _ARRIVALS[_DAYS]
_PICKUPS = np.array([_HOUR, DAY, 21 * DAY])
_PACE_COLUMNS = (_PACE, _PACE, _PACE[_DAYS])
"""The half-lives of orders finished, of their gaps, and of the gaps' sizes."""
_HALF_LIVES = (_ARRIVALS, np.concatenate(_PACE_COLUMNS), np.tile(_PICKUPS, 4))
_LEVELS = 3
"""Signals are kept for the outlet, its site and its city."""
_KITCHEN_LEVELS = 2
"""Only the outlet and its site have a queue."""


@dataclass(frozen=True)
class KitchenState:
    bounds: LabelBounds
    priors: Priors
    since: float
    """Events before this second are folded into checkpoints; later ones can be replayed."""
    names: Vocabulary
    track_records: Tally
    arrivals: Tally
    """Orders placed, at each half-life."""
    pace: Tally
    """Orders finished, their log gaps from the usual, and the size of those gaps."""
    pickups: Tally
    """Waits and hand-overs seen, then their log gaps from the typical."""
    queue: Queue
    heard: Floats
    """When recent orders were placed."""

    @classmethod
    def of(
        cls, bounds: LabelBounds, arrays: OrderArrays, outcomes: Outcomes, categories: Iterable[str]
    ) -> Self:
        """All of history replayed, with the records' priors and half-life chosen on it."""
        slowness = bounds.slowness(arrays, bounds.trusted(arrays, outcomes)[:, PREP])
        priors = Priors.of(arrays, slowness, categories)
        half_life = track_records.best_half_life(arrays, outcomes.known[:, PREP], slowness, priors)
        slow = Tally.empty(np.full(len(track_records.TOTALS), half_life))
        arrivals, pace, pickups = map(Tally.empty, _HALF_LIVES)
        keys, none = np.zeros(0, np.int64), np.zeros(0)
        queue = Queue.of(keys, none, none, none, none)
        empty = cls(bounds, priors, 0, Vocabulary(), slow, arrivals, pace, pickups, queue, none)
        return empty.replayed(arrays, outcomes, 0)

    def replayed(self, arrays: OrderArrays, outcomes: Outcomes, since: float) -> Self:
        """The state with all events from `since` on taken from these orders.

        They must reach back two horizons before `since`: an event up to one horizon old is
        measured against the track records of its order's time, which are replayed too.
        """
        bounds, priors, placed = self.bounds, self.priors, arrays.placed
        slow_names = track_records.record_names(arrays, priors.categories)
        level_names = _level_names(arrays)
        names = self.names.extended_by(pl.Series(slow_names + level_names, dtype=pl.String))
        slow_keys, keys = names.codes(slow_names), names.codes(level_names)
        orders = np.tile(np.arange(len(arrays)), _LEVELS)

        minutes = bounds.plausible(arrays, outcomes)
        last = placed + bounds.horizon
        known = np.where((outcomes.known < last[:, None]) & (minutes >= 0), outcomes.known, np.nan)
        doubted = np.where(outcomes.doubted < last, outcomes.doubted, np.nan)
        ready = known[:, PREP]
        by_size = bounds.sizes(arrays) @ bounds.by_size
        slowness = np.log(minutes[:, PREP] / bounds.typical[PREP])

        slow_orders = track_records.record_orders(arrays, len(priors.categories))
        slow = _Events(slow_keys, slow_orders, since - bounds.horizon)
        values = track_records.record_values(bounds.slowness(arrays, minutes[:, PREP]))
        tally = slow.onto(
            self.track_records,
            (ready, values),
            _retractions(ready, values, doubted, self.track_records),
        )
        records = track_records.read_records(tally, slow_keys, arrays, placed, priors)
        usual = by_size + records.slowness

        fast = _Events(keys, orders, since)
        gaps = np.clip(slowness - usual, -0.8, 0.8)[:, None]
        paces = np.hstack([np.ones_like(gaps), gaps, abs(gaps)])
        paces = paces.repeat([len(lives) for lives in _PACE_COLUMNS], axis=1)
        waits = [self._pickup_events(known, minutes, target) for target in (WAIT, HANDOVER)]
        left = np.clip(np.nan_to_num(outcomes.left, nan=np.inf), placed, placed + bounds.stale)
        usual_seconds = 60 * bounds.typical[PREP] * np.exp(usual)
        work = np.array([placed, left, usual_seconds, np.fmax(arrays.item_count, 1)])
        return type(self)(
            bounds,
            priors,
            since,
            names,
            track_records=tally,
            arrivals=fast.onto(self.arrivals, (placed, np.ones((len(placed), len(_ARRIVALS))))),
            pace=fast.onto(
                self.pace, (ready, paces), _retractions(ready, paces, doubted, self.pace)
            ),
            pickups=fast.onto(self.pickups, *waits),
            queue=Queue.of(keys[: _KITCHEN_LEVELS * len(arrays)], *np.tile(work, _KITCHEN_LEVELS)),
            heard=np.append(0, np.sort(np.floor(placed))),
        )

    def signals(self, arrays: OrderArrays) -> Signals:
        count, bounds = len(arrays), self.bounds
        at = np.maximum(arrays.placed, self.since)
        slow_keys = self.names.codes(track_records.record_names(arrays, self.priors.categories))
        slow = track_records.read_records(self.track_records, slow_keys, arrays, at, self.priors)

        keys = self.names.codes(_level_names(arrays))
        times = np.concatenate([at] * _LEVELS)
        arrivals, pace, pickups = (
            tally.before(keys, times).reshape(_LEVELS, count, -1).swapaxes(0, 1)
            for tally in (self.arrivals, self.pace, self.pickups)
        )
        queued = slice(_KITCHEN_LEVELS * count)
        queue = self.queue.signals(keys[queued], times[queued], bounds.stale)
        queue = queue.reshape(_KITCHEN_LEVELS, count, -1).swapaxes(0, 1)
        done, gaps, gap_sizes = np.split(pace, [len(_PACE), 2 * len(_PACE)], axis=-1)
        picked_up, wait_gaps = np.split(pickups, 2, axis=-1)
        behind, waits = gaps / (done + 1), wait_gaps / (picked_up + 2)
        scatter = (gap_sizes + 0.6) / (done[..., _DAYS] + 3)
        # Arrivals are set against the week's, so that growth does not read as a rush.
        expected = arrivals[..., _DAYS] * _SHARE_OF_WEEK
        rush = np.log((arrivals[..., _HOURS] + 0.3) / (expected + 0.3))
        finished = np.log1p(np.maximum(done[..., _HOURS][..., -1], 0))

        def side_by_side(*parts: Floats) -> Floats:
            return np.concatenate([part.reshape(count, -1) for part in parts], axis=1)

        return Signals(
            usual=bounds.sizes(arrays) @ bounds.by_size + slow.slowness,
            track_records=slow,
            # A whole city's slow-moving signals would only teach a model the date.
            lasting=side_by_side(behind[:, :_KITCHEN_LEVELS, _DAYS], scatter[:, :_KITCHEN_LEVELS]),
            fleeting=side_by_side(behind[..., _HOURS], finished, rush, queue),
            strain=side_by_side(behind[:, :_KITCHEN_LEVELS, _MINUTES], queue[..., BACKLOG]),
            pickups=side_by_side(waits),
            scatter=np.log(scatter[:, 0]),
            silent=self.is_silent(at),
        )

    def evidence(self, arrays: OrderArrays) -> tuple[Floats, Floats]:
        """The recent orders of each order's outlet, and of each line's dish."""
        keys = self.names.codes(track_records.novelty_names(arrays))
        at = np.maximum(np.append(arrays.placed, arrays.placed[arrays.lines.order]), self.since)
        orders = self.track_records.before(keys, at)[:, track_records.ORDERS]
        return orders[: len(arrays)], orders[len(arrays) :]

    def effects(self, arrays: OrderArrays) -> dict[str, Floats]:
        """What each order's outlet, lines and categories add to its log time, at the checkpoint."""
        signals = self.signals(replace(arrays, placed=np.full(len(arrays), self.since)))
        records = signals.track_records
        categories = dict(zip(self.priors.categories, records.of_categories, strict=True))
        lines = signals.usual - records.of_outlet
        return categories | {"vendor_id": records.of_outlet, "lines": lines}

    def is_silent(self, at: Floats) -> Flags:
        """Whether no order has been heard of lately, from any kitchen."""
        last = self.heard[np.searchsorted(self.heard, np.floor(at)) - 1]
        return np.asarray(at - last > self.bounds.stale)

    def _pickup_events(self, known: Floats, minutes: Floats, target: int) -> tuple[Floats, Floats]:
        gaps = np.log((minutes[:, target] + 1) / (self.bounds.typical[target] + 1))
        is_target = np.array([WAIT, HANDOVER]) == target
        seen = np.column_stack([np.ones(len(gaps)), np.nan_to_num(gaps)])
        values = np.kron(seen, is_target)
        return known[:, target], np.repeat(values, len(_PICKUPS), axis=1)


@dataclass(frozen=True)
class _Events:
    """Where orders' events are tallied: under each of `keys`, for the order beside it."""

    keys: Ints
    orders: Ints
    since: float

    def onto(self, tally: Tally, *events: tuple[Floats, Floats]) -> Tally:
        """Replace what the tally holds from `since` on with these times and values by order."""
        parts = []
        for at, values in events:
            due = at[self.orders] >= self.since
            parts.append((self.keys[due], at[self.orders[due]], values[self.orders[due]]))
        keys, at, values = map(np.concatenate, zip(*parts, strict=True))
        return tally.checkpoint(self.since).extended(keys, at, values)


def _retractions(
    at: Floats, values: Floats, doubted: Floats, tally: Tally
) -> tuple[Floats, Floats]:
    """Events that take back what is left of a label, once it is marked as bad."""
    gap = doubted - at
    return at + gap, -values * np.exp2(-gap[:, None] / tally.half_lives)


def _level_names(arrays: OrderArrays) -> list[str]:
    """Outlets that share a kitchen, or else a zone, share a site."""
    vendors, kitchens, cities, zones = (
        arrays.texts[name] for name in ("vendor_id", "kitchen_id", "city", "zone")
    )
    sites = zip(kitchens, cities, zones, vendors, strict=True)
    return [
        *(f"outlet\t{vendor}" for vendor in vendors),
        *(f"site\t{city}\t{kitchen or zone or vendor}" for kitchen, city, zone, vendor in sites),
        *(f"city\t{city}" for city in cities),
    ]
