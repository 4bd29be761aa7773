"""Decayed running totals by key, which can be read as they stood at any moment."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints

DAY = 86_400.0
"""In seconds, as all times and half-lives here are."""
_EPOCH = np.datetime64(0, "us")
_MANY_LOOK_UPS = 1_000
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
    def empty(cls, half_lives: Floats) -> Self:
        return cls(np.empty(0, np.int64), np.empty((0, len(half_lives))), half_lives)

    @classmethod
    def of(cls, keys: Ints, at: Floats, values: Floats, half_lives: Floats) -> Self:
        """Tally events. One with a negative key or no time is left out."""
        usable = np.flatnonzero((keys >= 0) & ~np.isnan(at))
        stamps = _stamp(keys[usable], at[usable])
        order = np.argsort(stamps, kind="stable")
        stamps = stamps[order]
        totals = values.take(usable[order], axis=0).astype(float, copy=False)
        gaps = np.diff(stamps)
        carries = _same_key(stamps[1:], stamps[:-1])
        for half_life in np.unique(half_lives) if carries.any() else ():
            columns = half_lives == half_life
            kept = np.exp2(-gaps * carries / half_life) * carries
            totals[:, columns] = _running_totals(totals[:, columns], kept)
        return cls(stamps, totals, half_lives)

    def before(self, keys: Ints, at: Floats) -> Floats:
        """Each key's totals from the events strictly before its time; zero for an unseen key."""
        if not self.stamps.size:
            return np.zeros((len(keys), len(self.half_lives)))
        if len(keys) > _MANY_LOOK_UPS and len(keys) > keys.max() + 2 and np.ptp(at) == 0:
            every_key = np.arange(-1, keys.max() + 1)  # at one moment, each is looked up once
            return self.before(every_key, at[: len(every_key)]).take(keys + 1, axis=0)
        asked = _stamp(keys, at)
        last = np.searchsorted(self.stamps, asked) - 1
        stamps = self.stamps[last]
        found = (last >= 0) & _same_key(stamps, asked)
        kept = np.exp2((stamps - asked) * found / self.half_lives[:, None]) * found
        return np.asarray(self.totals.take(last, axis=0) * kept.T)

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


def _running_totals(values: Floats, kept: Floats) -> Floats:
    """`total[n] = values[n] + kept[n - 1] * total[n - 1]`, solved as a bidiagonal system."""
    from scipy.linalg.lapack import dtbtrs

    bands = np.ones((2, len(values)), order="F")
    bands[1, :-1] = -kept
    return np.asarray(dtbtrs(bands, values, uplo="L", diag="U")[0])


def _stamp(keys: Ints, at: Floats) -> Ints:
    return np.asarray((keys.astype(np.int64) << _TIME_BITS) + at.astype(np.int64))


def _same_key(first: Ints, second: Ints) -> Ints:
    return np.asarray(first >> _TIME_BITS == second >> _TIME_BITS)
