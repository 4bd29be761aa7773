"""Decayed running totals by key, which can be read as they stood at any moment."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints

DAY = 86_400.0
"""In seconds, as all times and half-lives here are."""
_EPOCH = np.datetime64(0, "us")
_TIME_BITS = 34
_TIME_MASK = (1 << _TIME_BITS) - 1


def seconds(times: pl.Series) -> Floats:
    """Seconds since 1970, NaN where empty."""
    return np.asarray((times.to_numpy() - _EPOCH) / np.timedelta64(1, "s"))


@dataclass(frozen=True)
class Tally:
    """Each event adds a row of values to its key's totals, which then fade."""

    stamps: Ints
    """Key and second packed into one sorted integer, so that a look-up is one binary search."""
    totals: Floats
    half_lives: Floats
    """In seconds, one for each column of values. Infinity never fades."""

    @classmethod
    def of(cls, keys: Ints, at: Floats, values: Floats, half_lives: Floats) -> Self:
        """Tally events. One with a negative key or no time is left out."""
        usable = (keys >= 0) & ~np.isnan(at)
        stamps = _stamp(keys[usable], at[usable])
        order = np.argsort(stamps, kind="stable")
        stamps, totals = stamps[order], values[usable][order].astype(np.float64)
        # A prefix scan by doubling: exact for any half-life, with no loop over events.
        reach = 1
        while (rows := np.flatnonzero(_same_key(stamps[reach:], stamps[:-reach]))).size:
            gaps = stamps[rows + reach] - stamps[rows]
            totals[rows + reach] += totals[rows] * np.exp2(-gaps[:, None] / half_lives)
            reach *= 2
        return cls(stamps, totals, half_lives)

    def before(self, keys: Ints, at: Floats) -> Floats:
        """Each key's totals from the events strictly before its time; zero for an unseen key."""
        if not self.stamps.size:
            return np.zeros((len(keys), len(self.half_lives)))
        asked = _stamp(keys, at)
        last = np.searchsorted(self.stamps, asked) - 1
        found = (last >= 0) & _same_key(self.stamps[last], asked)
        gaps = (asked - self.stamps[last]) * found
        faded = self.totals[last] * np.exp2(-gaps[:, None] / self.half_lives)
        return np.asarray(faded * found[:, None])

    def checkpoint(self, at: float) -> Self:
        """One total for each key, standing for all its events before `at`."""
        earlier = np.flatnonzero((self.stamps & _TIME_MASK) < np.floor(at))
        stamps = self.stamps[earlier]
        is_last = np.ones(len(stamps), bool)
        is_last[:-1] = ~_same_key(stamps[:-1], stamps[1:])
        return type(self)(stamps[is_last], self.totals[earlier[is_last]], self.half_lives)

    def extended(self, keys: Ints, at: Floats, values: Floats) -> Self:
        """A checkpoint with later events replayed on top."""
        return self.of(
            np.concatenate([self.stamps >> _TIME_BITS, keys]),
            np.concatenate([self.stamps & _TIME_MASK, at]),
            np.concatenate([self.totals, values]),
            self.half_lives,
        )


def _stamp(keys: Ints, at: Floats) -> Ints:
    return np.asarray((keys.astype(np.int64) << _TIME_BITS) + at.astype(np.int64))


def _same_key(first: Ints, second: Ints) -> Ints:
    return np.asarray(first >> _TIME_BITS == second >> _TIME_BITS)
