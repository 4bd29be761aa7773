"""Minutes by outlet, hour and order size, for systems that cannot call a model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Frame
from doorstep.core.names import all_folded
from doorstep.history.tally import DAY
from doorstep.learn.effects import shrunk_effects
from doorstep.prep import policy
from doorstep.prep.data.orders import OrderArrays
from doorstep.prep.forecast.distribution import RANGE, Calibration

CELL = ("vendor_id", "hour", "items_from")
_SIZES = pl.DataFrame({"items_from": [1, 2, 3, 5], "items_to": [1, 2, 4, None]})
_PRIOR_ORDERS = {
    ("items_from",): 5,
    ("hour",): 20,
    ("vendor_id",): 4,
    ("vendor_id", "items_from"): 30,
    ("vendor_id", "hour"): 30,
}
_HALF_LIVES = np.array([7, 28, 112]) * DAY
_ORDERS_TO_JUDGE = 20_000
_CELLS_AT_ONCE = 4096


@dataclass(frozen=True)
class Timetable:
    cells: Frame
    """A row for each size in each hour that an outlet has had orders."""
    quotes: Floats
    """Whole minutes for each cell, in a column for each of `breaches`."""
    breaches: Floats
    """The share of past orders that each column would have breached, falling."""

    @classmethod
    def fit(cls, arrays: OrderArrays, vendors: pl.Series, minutes: Floats, within: float) -> Self:
        """Effects on log time add up, at the half-life that best predicts the latest orders.

        Distributions are fitted to how the effects learned on odd days do on even ones, and the
        reverse. Quotes come from them by the model's own policy.
        """
        orders, sizes = cells_of(arrays)
        cells = orders.select("vendor_id", "hour").unique().join(sizes, how="cross").sort(pl.all())
        both = pl.concat([orders, cells.select(CELL)])
        groups = [
            both.select(pl.struct(term).rank("dense")).to_series().to_numpy()
            for term in _PRIOR_ORDERS
        ]
        known, count = ~np.isnan(minutes), len(orders)
        typical = np.median(minutes[known])
        logs = np.clip(np.log(np.where(known, minutes, typical) / typical), -1, 1)

        def learned(values: Floats, rows: Flags, half_life: float, shrinkage: float = 1) -> Floats:
            newest = np.quantile(arrays.placed[rows], 0.99) if rows.any() else 0
            weight = np.exp2((arrays.placed - newest).clip(max=0) / half_life) * (rows & known)
            priors = [shrinkage * prior for prior in _PRIOR_ORDERS.values()]
            effects = shrunk_effects(groups, priors, values, weight)
            return np.asarray(sum(each[group] for each, group in zip(effects, groups, strict=True)))

        def cross_fitted(
            values: Floats, half_life: float, shrinkage: float = 1
        ) -> tuple[Floats, Floats]:
            """For the orders, from the other days alone; and for the cells."""
            is_odd = arrays.placed // DAY % 2 == 1
            halves = (learned(values, rows, half_life, shrinkage) for rows in (~is_odd, is_odd))
            unseen = np.where(is_odd, *(half[:count] for half in halves))
            return unseen, learned(values, known, half_life, shrinkage)[count:]

        is_early = arrays.placed < np.quantile(arrays.placed, 0.8)
        half_life = min(
            _HALF_LIVES,
            key=lambda life: (
                abs(learned(logs, is_early, life)[:count] - logs) @ (known & ~is_early)
            ),
        )
        unseen, usual = cross_fitted(logs, half_life)
        misses = abs(logs - unseen)
        unseen_scatter, scatter = cross_fitted(misses - misses[known].mean(), _HALF_LIVES[-1], 4)

        judged = np.flatnonzero(known)[-_ORDERS_TO_JUDGE:]
        past = typical * np.exp(unseen[judged, None]), unseen_scatter[judged, None]
        calibration = Calibration.fit(*past, minutes[judged, None], [True])

        def quoted(estimates: Floats, scatter: Floats) -> Floats:
            forecast, parts = calibration.forecast(estimates, scatter), []
            for start in range(0, len(estimates), _CELLS_AT_ONCE):
                part = forecast[start : start + _CELLS_AT_ONCE]
                parts.append(policy.quotes(part, within, policy.LOG_PRICES[None]))
            return np.asarray(np.concatenate(parts).round().clip(1, 30_000), np.int16)

        coming = typical * np.exp(usual[:, None]), scatter[:, None]
        low, high, median = calibration.forecast(*coming).quantiles(*RANGE, 0.5).round(1)
        spellings = dict(zip(all_folded(vendors), vendors, strict=True))
        cells = (
            cells.with_columns(prep_median=median, prep_low=low, prep_high=high)
            .join(orders.group_by(CELL).len("past_orders"), CELL, "left", maintain_order="left")
            .with_columns(
                pl.col("past_orders").fill_null(0), pl.col("vendor_id").replace(spellings)
            )
        )
        breaches = (minutes[judged, None] > quoted(*past) + within).mean(axis=0)
        return cls(cells, quoted(*coming), breaches)

    def table(self, breach: float) -> pl.DataFrame:
        """With the quotes that meet that target."""
        levels = np.arange(len(self.breaches))
        level = float(np.interp(-breach, -np.minimum.accumulate(self.breaches), levels))
        lower, upper = self.quotes[:, [int(level), int(np.ceil(level))]].T
        quotes = pl.Series("prep_quote", (lower + level % 1 * (upper - lower)).round()).cast(int)
        return self.cells.clone().insert_column(self.cells.columns.index("prep_median"), quotes)


def cells_of(arrays: OrderArrays) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each order's `CELL`, with its outlet folded, and the sizes that there are."""
    counts, sizes = arrays.item_count, _SIZES
    if np.isnan(counts).all():
        counts = np.ones(len(counts))
        sizes = _SIZES.head(1).with_columns(items_to=pl.lit(None, pl.Int64))
    counts = np.nan_to_num(counts, nan=np.nanmedian(counts))
    starts = sizes["items_from"].to_numpy()
    size = starts[np.searchsorted(starts[1:], counts, side="right")]
    columns = arrays.texts["vendor_id"], arrays.hour.astype(np.int64), size
    return pl.DataFrame(dict(zip(CELL, columns, strict=True))), sizes
