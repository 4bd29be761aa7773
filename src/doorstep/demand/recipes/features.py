"""What the trees see of an item in a week: its traits, and its record in earlier weeks."""

import numpy as np
import polars as pl

from doorstep.demand.recipes.menus import LABELS

_ON_OFFER = -0.08
"""Log price, against the item's full price, below which it counts as discounted."""
_NEIGHBOURS_WEIGHT = 0.15
"""In weeks of the item's own sales."""

_turn = pl.col("week").dt.ordinal_day() * (2 * np.pi / 365.25)
_winter, _spring = _turn.cos(), _turn.sin()
_attraction = (pl.col("popularity") + pl.col("setting")).exp()
_wanted = (
    pl.when("sold_out")
    .then(_attraction * (pl.col("quantity") / _attraction).filter(~pl.col("sold_out")).mean())
    .otherwise("quantity")
)
"""Within a week: an item's sales, or what they would have been had it not sold out."""
_log_price = (pl.col("price") + pl.col("surcharge").fill_null(0) + 0.01).log()

DIRECTIONS = {
    **dict.fromkeys(("price", "surcharge", "record_surcharge"), -1),
    **{f"record_{name}_price": -1 for name in ("last", "mean", "middle", "full")},
    "record_at_this_price": 1,
}
"""The inputs that may move popularity only one way, so that a cheaper item never loses by it."""

TRAIT_INPUTS = {
    "neighbours": pl.col("neighbours"),
    "rating": pl.col("rating"),
    "price": _log_price - _log_price.median().over("week"),
    "surcharge": pl.col("surcharge"),
    "winter": _winter,
    "spring": _spring,
    **{label: pl.col(label).rank("dense") for label in LABELS},
}


def with_record(rows: pl.DataFrame) -> pl.DataFrame:
    """Add the `record_` inputs and `usual` popularity, from each item's strictly earlier sales.

    `rows` is sorted by week, and its popularity is null in the coming weeks.
    """
    rows = rows.with_columns(log_price=_log_price)
    record = _records(rows.drop_nulls("popularity"))
    rows = rows.join_asof(
        record, on="week", by="item", allow_exact_matches=False, check_sortedness=False
    )
    weeks_sold, price = pl.col("weeks_sold"), pl.col("log_price")
    own = weeks_sold / (weeks_sold + _NEIGHBOURS_WEIGHT)
    usual = own * pl.col("steady") + (1 - own) * pl.col("neighbours")
    discount = price - pl.col("full_price")
    off_offer = pl.coalesce("off_offer", usual)
    on_offer = pl.max_horizontal("on_offer", off_offer)
    at_this_price = pl.when(discount < _ON_OFFER).then(on_offer).otherwise(off_offer)
    levels = ("last", "before_last", "quick", "slow", "middle")
    prices = ("last_price", "mean_price", "middle_price", "full_price")
    inputs = {
        **{name: pl.col(name) - usual for name in levels},
        **{name: price - pl.col(name) for name in prices},
        **{name: pl.col(name) for name in ("swing", "last_discount")},
        "usual": usual,
        "at_this_price": at_this_price - usual,
        "days_away": (pl.col("week") - pl.col("last_sold")).dt.total_days(),
        "rating": pl.col("rating") - pl.col("mean_rating"),
        "surcharge": pl.col("surcharge") - pl.col("mean_surcharge"),
        "winter": _winter - pl.col("mean_winter"),
        "spring": _spring - pl.col("mean_spring"),
    }
    return rows.with_columns(
        *(value.alias(f"record_{name}") for name, value in inputs.items()),
        usual=usual.fill_null(pl.col("neighbours")),
    )


def _records(sales: pl.DataFrame) -> pl.DataFrame:
    """Each item's record just after each of its weeks."""

    def mean(values: pl.Expr, half_life: float = 8) -> pl.Expr:
        return values.ewm_mean(half_life=half_life, ignore_nulls=True).forward_fill()

    popularity, price = pl.col("popularity"), pl.col("log_price")
    full_price = price.rolling_quantile(0.8, window_size=26, min_samples=1)
    sales = sales.with_columns(full_price=full_price.over("item"), picks=_wanted.sum().over("week"))
    discount = price - pl.col("full_price")
    sold = pl.when(~pl.col("sold_out")).then("quantity")
    picks = pl.when(~pl.col("sold_out")).then("picks")
    few = 0.5 / sold.cum_count().clip(1)
    running = {
        "counted_share": (mean(sold, 16) + few) / mean(picks, 16),
        "weeks_sold": popularity.cum_count(),
        "before_last": popularity.shift(),
        "quick": mean(popularity, 2),
        "steady": mean(popularity),
        "slow": mean(popularity, 30),
        "middle": popularity.rolling_median(9, min_samples=1),
        "swing": popularity.ewm_std(half_life=20),
        "on_offer": mean(pl.when(discount < _ON_OFFER).then(popularity), 5),
        "off_offer": mean(pl.when(discount >= _ON_OFFER).then(popularity), 4),
        "mean_price": mean(price),
        "middle_price": price.rolling_median(9, min_samples=1),
        "mean_rating": mean(pl.col("rating")),
        "mean_surcharge": mean(pl.col("surcharge")),
        "mean_winter": mean(_winter),
        "mean_spring": mean(_spring),
    }
    return sales.select(
        "week",
        "item",
        "full_price",
        *(value.over("item").alias(name) for name, value in running.items()),
        last=popularity,
        last_price=price,
        last_discount=discount,
        last_sold="week",
    )
