"""A chart's axes: where a value lies, and which values are labelled."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from math import ceil, floor, log10
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from doorstep.core.arrays import Floats

_EPOCH = date(1970, 1, 1)
_MOST_DATES = 7


@dataclass(frozen=True)
class Scale:
    low: float = 0
    high: float = 1
    labels: Sequence[tuple[float, str]] = ()
    title: str = ""

    @classmethod
    def of_numbers(cls, values: ArrayLike, title: str, percent: bool = False) -> Self:
        """From one round number to another, around the values."""
        known = np.ma.masked_invalid(np.asarray(values, float)).compressed()
        low, high = (known.min(), known.max()) if len(known) else (0, 1)
        span = high - low if high - low > 1e-9 * abs(high) else abs(high) / 10 or 1
        power = 10.0 ** floor(log10(span / 6))
        step = next(power * times for times in (1, 2, 5, 10) if span / (power * times) <= 6.001)
        first = floor(low / step + 1e-9)
        ticks = [step * n for n in range(first, max(ceil(high / step - 1e-9), first + 1) + 1)]
        if percent:
            size, suffix = 0.01, "%"
        else:
            size, suffix = (1e6, "M") if step >= 1e6 else (1e3, "k") if step >= 1e4 else (1, "")
        decimals = max(-floor(log10(step / size) + 1e-9), 0)
        labels = [(tick, f"{tick / size:z,.{decimals}f}{suffix}") for tick in ticks]
        return cls(ticks[0], ticks[-1], labels, title)

    @classmethod
    def of_dates(cls, days: pl.Series, margin: float = 0) -> Self:
        """In days since 1970, with a `margin` of days at each end."""
        first, last = days.sort()[0], days.sort()[-1]
        span = (last - first).days
        if span > 180:
            ticks, form = pl.date_range(first, last, eager=True), "%b %Y"
            ticks = ticks.filter(ticks.dt.day() == 1)
        else:
            step = "1w" if span > 20 else "1d"
            ticks = pl.date_range(first, last, step, eager=True)
            form = "%d %b"
        ticks = ticks.gather_every(ceil(len(ticks) / _MOST_DATES))
        labels = list(zip(ticks.to_physical(), ticks.dt.strftime(form), strict=True))
        low = (first - _EPOCH).days
        margin = margin if span else 0.5
        return cls(low - margin, low + span + margin, labels)

    @property
    def is_crowded(self) -> bool:
        """Whether a narrow chart has room for only every other label."""
        return sum(len(text) + 1 for _, text in self.labels) > 25

    def at(self, values: ArrayLike) -> Floats:
        """How far along the axis, out of 100."""
        share: Floats = (np.asarray(values, float) - self.low) / (self.high - self.low)
        return (100 * share).round(2)
