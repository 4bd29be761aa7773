"""Checks on how a trial was split: what was randomised, and whether the arms' sizes are right."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import chdtrc

from doorstep.core.arrays import Floats

_MISMATCH_ALPHA = 0.001
_MOST_SWITCHING = 0.1
_NEAR_TIE = 0.02
_FEWEST_EXPECTED_SWITCHES = 7
_USUAL_SHARES = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 1 / 3, 0.4)


@dataclass(frozen=True)
class Split:
    """The test for a sample ratio mismatch."""

    counts: dict[str, int]
    """Of randomised units, by arm."""
    planned: list[float] | None
    p_value: float
    """Against the planned shares or, with none, against the usual split that fits best."""
    even: bool

    @classmethod
    def of(cls, counts: dict[str, int], planned: Sequence[float]) -> "Split":
        seen = np.array(list(counts.values()))
        even = np.full(len(seen), 1 / len(seen))
        shares = np.array(planned) / sum(planned) if planned else None
        candidates = [even, *_usual_splits(len(seen))] if shares is None else [shares]
        return cls(
            counts,
            None if shares is None else shares.tolist(),
            max(_chi_squared_p_value(seen, candidate) for candidate in candidates),
            _chi_squared_p_value(seen, even) >= _MISMATCH_ALPHA,
        )

    @property
    def broken(self) -> bool:
        return self.p_value < _MISMATCH_ALPHA

    def remark(self) -> str | None:
        sizes = " against ".join(f"{count:,} in “{arm}”" for arm, count in self.counts.items())
        if self.broken:
            planned = " / ".join(f"{share:.0%}" for share in self.planned or ())
            fits = f"does not fit the planned {planned}" if planned else "fits no usual split"
            return (
                f"The split looks broken: {sizes} {fits}. Rows lost from one arm can fake a "
                "difference, so find the cause first"
                + ("." if planned else ", or give the planned shares with --split.")
            )
        if self.planned is None and not self.even:
            return (
                f"The split is uneven: {sizes}. Give the planned shares with --split to check it."
            )
        return None


def randomised_unit(orders: pl.DataFrame, columns: pl.DataFrame) -> str | None:
    """The coarsest of `columns` whose values keep to one arm, as customers do if they were split.

    `orders` has `day` and `arm`.
    """
    switching = {
        column.name: _switching(orders.with_columns(unit=column).drop_nulls("unit"))
        for column in columns
        if _could_name_units(column)
    }
    bar = min(_MOST_SWITCHING, min(switching.values(), default=0) + _NEAR_TIE)
    found = [name for name, rate in switching.items() if rate <= bar]
    return min(found, key=lambda name: columns[name].n_unique(), default=None)


def _could_name_units(column: pl.Series) -> bool:
    if column.dtype.is_float():
        return bool((column == column.round()).all())
    return column.dtype == pl.String or column.dtype.is_integer()


def _switching(orders: pl.DataFrame) -> float:
    """How often a unit's orders differ in arm, against chance. 1 where that cannot be told."""
    # A policy's own label, such as a model's version, keeps to its arm too, but one at a time.
    at_once = orders.group_by("arm", "day").agg(pl.col("unit").n_unique())
    at_once = at_once.group_by("arm").agg(pl.col("unit").median())
    if at_once.height < 2 or (at_once["unit"] < 2).any():
        return 1.0
    shares = orders["arm"].value_counts(normalize=True)["proportion"].to_numpy()
    by_chance = (orders.height - orders["unit"].n_unique()) * (1 - shares @ shares)
    seen = orders.select((1 - pl.len().over("unit", "arm") / pl.len().over("unit")).sum()).item()
    return float(seen / by_chance) if by_chance >= _FEWEST_EXPECTED_SWITCHES else 1.0


def _usual_splits(arms: int) -> list[Floats]:
    """One arm with a round share, and the others even."""
    shares = (*_USUAL_SHARES, 0.5, *(1 - share for share in _USUAL_SHARES))
    return [
        np.where(np.arange(arms) == odd, share, (1 - share) / (arms - 1))
        for odd in range(arms)
        for share in shares
    ]


def _chi_squared_p_value(counts: Floats, shares: Floats) -> float:
    expected = counts.sum() * shares
    return float(chdtrc(len(counts) - 1, ((counts - expected) ** 2 / expected).sum()))
