"""Minutes by outlet, hour and order size, for systems that cannot call a model."""

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats
from doorstep.core.settings.prep import PrepSettings
from doorstep.prep.data.orders import OrderArrays
from doorstep.prep.forecast.distribution import RANGE
from doorstep.prep.live.feedback import DAY

_SIZES = pl.DataFrame({"items_from": [1, 2, 3, 5], "items_to": [1, 2, 4, None]})
_TERMS = (
    ["items_from"],
    ["hour"],
    ["vendor_id"],
    ["vendor_id", "items_from"],
    ["vendor_id", "hour"],
)
_PRIOR_ORDERS = (5, 20, 4, 30, 30)
_HALF_LIFE = 28 * DAY
_FACTORS = np.exp(np.linspace(-0.3, 1.6, 191))
_ORDERS_TO_JUDGE = 20_000


def timetable(arrays: OrderArrays, minutes: Floats, settings: PrepSettings) -> pl.DataFrame:
    """A row for each size in each hour that an outlet has had orders.

    Effects on log time add up, each shrunk towards zero. Ranges and quotes are set by how the
    effects learned on odd days do on even ones, and the reverse.
    """
    counts = arrays.item_count
    sizes = (
        pl.DataFrame({"items_from": [1], "items_to": [None]}, _SIZES.schema)
        if np.isnan(counts).all()
        else _SIZES
    )
    counts = np.nan_to_num(counts, nan=1 if np.isnan(counts).all() else np.nanmedian(counts))
    starts = sizes["items_from"].to_numpy()
    orders = pl.DataFrame(
        {
            "vendor_id": arrays.texts["vendor_id"],
            "hour": arrays.hour.astype(np.int64),
            "items_from": starts[np.searchsorted(starts[1:], counts, side="right")],
        }
    )
    cells = orders.select("vendor_id", "hour").unique().join(sizes, how="cross").sort(pl.all())
    both = pl.concat([orders, cells.select(orders.columns)])
    groups = [both.select(pl.struct(term).rank("dense")).to_series().to_numpy() for term in _TERMS]

    known = ~np.isnan(minutes)
    typical = np.median(minutes[known])
    logs = np.clip(np.log(np.where(known, minutes, typical) / typical), -1, 1)
    weight = np.exp2((arrays.placed - np.quantile(arrays.placed, 0.99)).clip(max=0) / _HALF_LIFE)

    def learned_from(rows: Flags) -> Floats:
        return np.asarray(typical * np.exp(_additive(groups, logs, weight * (rows & known))))

    is_odd = arrays.placed // DAY % 2 == 1
    unseen = np.where(is_odd, *(learned_from(rows)[: len(orders)] for rows in (~is_odd, is_odd)))
    unseen, actual = (values[known][-_ORDERS_TO_JUDGE:] for values in (unseen, minutes))
    low, high, middle = np.quantile(actual / unseen, [*RANGE, 0.5])
    usual = learned_from(known)[len(orders) :]
    seen = orders.group_by(pl.all()).len("past_orders")
    return (
        cells.with_columns(
            prep_quote=_whole(usual * _best_factor(unseen, actual, settings)).astype(np.int64),
            prep_median=(usual * middle).round(1),
            prep_low=(usual * low).round(1),
            prep_high=(usual * high).round(1),
        )
        .join(seen, orders.columns, "left", maintain_order="left")
        .with_columns(pl.col("past_orders").fill_null(0))
    )


def _additive(groups: list[Floats], logs: Floats, weight: Floats) -> Floats:
    """Backfitting. `groups` run on past the orders, through the cells that are wanted."""
    effects = np.zeros((len(groups), len(groups[0])))
    for _ in range(4):
        for term, (group, prior) in enumerate(zip(groups, _PRIOR_ORDERS, strict=True)):
            effects[term] = 0
            left = logs - effects[:, : len(logs)].sum(axis=0)
            sums, counts = (
                np.bincount(group[: len(logs)], values, group.max() + 1)
                for values in (weight * left, weight)
            )
            effects[term] = (sums / (counts + prior))[group]
    return np.asarray(effects.sum(axis=0))


def _best_factor(usual: Floats, actual: Floats, settings: PrepSettings) -> float:
    overrun = actual - _whole(_FACTORS[:, None] * usual)
    accuracy = (abs(overrun) <= settings.within).mean(axis=1)
    excess = np.maximum((overrun > settings.within).mean(axis=1) - settings.breach, 0)
    return float(_FACTORS[np.lexsort((-accuracy, excess))[0]])


def _whole(minutes: Floats) -> Floats:
    return np.maximum(np.round(minutes), 1)
