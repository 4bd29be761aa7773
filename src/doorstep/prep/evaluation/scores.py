"""How quotes did against what happened, beside each outlet's past median."""

import polars as pl

from doorstep.core.settings.prep import PrepSettings
from doorstep.prep.data.outcomes import TARGETS

_ACTUAL = pl.col("prep_minutes")


def error(target: str, of: str = "median") -> pl.Expr:
    return (pl.col(f"{target}_minutes") - pl.col(f"{target}_{of}")).abs().mean()


def accuracy(within: float, of: str = "quote") -> pl.Expr:
    return ((_ACTUAL - pl.col(f"prep_{of}")).abs() <= within).mean()


def breach(within: float, of: str = "quote") -> pl.Expr:
    return (_ACTUAL - pl.col(f"prep_{of}") > within).mean()


def in_range() -> pl.Expr:
    return _ACTUAL.is_between("prep_low", "prep_high").mean()


def courier_minutes(arrival: str) -> tuple[pl.Expr, pl.Expr]:
    """The mean minutes that a courier who came then would wait, and that the food would."""
    early = _ACTUAL - pl.col(arrival)
    return early.clip(0).mean(), (-early).clip(0).mean()


def figures(scored: pl.DataFrame, settings: PrepSettings) -> dict[str, float]:
    within = settings.within
    values = scored.select(
        *(error(target).alias(f"{target}_error") for target in TARGETS),
        *(error(target, "baseline").alias(f"baseline_{target}_error") for target in TARGETS),
        orders=_ACTUAL.count(),
        prep_error_all_labels=(pl.col("prep_recorded") - pl.col("prep_median")).abs().mean(),
        accuracy=accuracy(within),
        baseline_accuracy=accuracy(within, "baseline"),
        breach=breach(within),
        baseline_breach=breach(within, "baseline"),
        in_range=in_range(),
        unsure_share=pl.col("unsure").mean(),
        unsure_error=(_ACTUAL - pl.col("prep_median")).abs().filter("unsure").mean(),
        sure_error=(_ACTUAL - pl.col("prep_median")).abs().filter(~pl.col("unsure")).mean(),
    )
    return {name: value for name, value in values.row(0, named=True).items() if value is not None}


def errors_by(finished: pl.DataFrame, group: pl.Expr, within: float) -> pl.DataFrame:
    """A row for each group, the busiest first."""
    table = finished.group_by(group).agg(
        orders=pl.len(),
        median_minutes=_ACTUAL.median(),
        error=error("prep"),
        baseline_error=error("prep", "baseline"),
        accuracy=accuracy(within),
        breach=breach(within),
    )
    return table.sort("orders", pl.first(), descending=[True, False])
