"""The real on-time rate of each kind of order, and whether a shortfall is more than luck."""

import polars as pl

from doorstep.core.spellings import in_one_spelling
from doorstep.eta.evaluation.scorecard import (
    CLUSTERED_SQUARES,
    LEAST_JUDGED,
    TOOK,
    WEIGHT,
    Scorecard,
    weighted,
    with_residuals,
)

KINDS = {
    "service": "Service",
    "carrier": "Carrier",
    "dest_region": "Region",
    "dest_zone": "Zone",
    "weekday": "Day of the order",
    "stock": "Stock",
    "vendor_history": "Vendor's history",
    "vendor_id": "Vendor",
}
"""The columns that orders are sliced by, with their titles."""
LEAST_ORDERS = 30
_FALSE_ALARMS = 0.05
"""The chance that a table of true promises has any flag (Bonferroni's correction)."""
_LATE = pl.col("latest") < TOOK


def by_slice(card: Scorecard) -> pl.DataFrame:
    """A row for each value of each of `KINDS` that divides the orders."""
    orders = card.judged.with_columns(weekday=pl.col("placed_at").dt.strftime("%A"))
    kinds = [k for k in KINDS if k == "weekday" or (k in orders and orders[k].n_unique() > 1)]
    rates = pl.concat(rates_by(orders, kind) for kind in kinds)
    return flagged(rates, card.target)


def by_fields_known(card: Scorecard, repromised: pl.DataFrame) -> pl.DataFrame:
    """The same for sampled orders, each with a `latest` and `chance` for each set `known`."""
    orders = repromised.join(card.orders.drop("latest", "chance"), "order_id")
    due = orders.filter(pl.col("latest") + 1 <= pl.col("watched"), WEIGHT > 0)
    return flagged(rates_by(due, "known"), card.target).drop("on_time_today")


def by_fold(card: Scorecard) -> pl.DataFrame:
    """The folds with enough orders to judge, the worst first."""
    days = pl.col("placed_at").dt.date()
    folds = card.judged.group_by("fold").agg(
        first_day=days.min(), last_day=days.max(), orders=pl.len(), on_time=1 - weighted(_LATE)
    )
    return folds.filter(pl.col("orders") >= LEAST_ORDERS).sort("on_time", "fold").drop("fold")


def rates_by(orders: pl.DataFrame, kind: str) -> pl.DataFrame:
    """Orders of one day share their luck, so `effective` is their number over the design effect."""
    names = in_one_spelling(orders[kind].cast(pl.String))
    orders = with_residuals(orders.with_columns(name=names.fill_null("not given")), _LATE, "name")
    design_effect = CLUSTERED_SQUARES / pl.col("residual").pow(2).sum()
    has_today = pl.col("current").is_finite()
    rates = orders.group_by("name").agg(
        orders=pl.len(),
        on_time=1 - weighted(_LATE),
        stated=pl.col("chance").cast(pl.Float64).mean(),
        length=weighted(pl.col("latest")),
        on_time_today=pl.when(has_today.sum() >= LEAST_JUDGED).then(
            (WEIGHT * (pl.col("current") >= TOOK)).filter(has_today).sum()
            / WEIGHT.filter(has_today).sum()
        ),
        effective=WEIGHT.sum() / design_effect.fill_nan(1).clip(1),
    )
    enough = rates.filter(pl.col("orders") >= LEAST_ORDERS).sort("on_time", "name")
    return enough.select(pl.lit(kind).alias("kind"), pl.all())


def flagged(rates: pl.DataFrame, target: float) -> pl.DataFrame:
    """`short_of` names what a row misses, by a one-sided binomial test."""
    from scipy.special import betainc  # slow to load, and promising has no need of it

    kept = rates["on_time"].clip(0, 1) * rates["effective"]
    late = rates["effective"] - kept

    def misses(rate: pl.Series | float) -> pl.Series:
        by_luck = pl.Series(betainc(late, kept + 1, 1 - rate))
        return (by_luck.fill_nan(1) < _FALSE_ALARMS / max(rates.height, 1)) & (late > 1e-6)

    short_of = (
        pl.when(misses(rates["stated"]))
        .then(pl.lit("its stated chance"))
        .when(misses(target))
        .then(pl.lit("the target"))
    )
    return rates.drop("effective").with_columns(short_of=short_of)
