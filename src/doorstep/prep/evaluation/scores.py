"""How quotes did against what happened, beside each outlet's past median."""

import polars as pl

from doorstep.core.settings.prep import PrepSettings
from doorstep.prep.data.outcomes import TARGETS
from doorstep.prep.evaluation.tables import TABLES

_ACTUAL, _DOOR = pl.col("prep_minutes"), pl.col("door_minutes")


def error(target: str, of: str = "median") -> pl.Expr:
    return (pl.col(f"{target}_minutes") - pl.col(f"{target}_{of}")).abs().mean()


def accuracy(within: float, of: str = "quote") -> pl.Expr:
    return ((_ACTUAL - pl.col(f"prep_{of}")).abs() <= within).mean()


def breach(within: float, of: str = "quote") -> pl.Expr:
    return (_ACTUAL - pl.col(f"prep_{of}") > within).mean()


def in_range() -> pl.Expr:
    return _ACTUAL.is_between("prep_low", "prep_high").mean()


def couriers(finished: pl.DataFrame, arrival: str, settings: PrepSettings) -> pl.DataFrame:
    """The mean minutes that a courier who came then would wait, and the food, with their cost."""
    early = _ACTUAL - pl.col(arrival)
    waiting = early.clip(0).mean()
    cooling = (-early).clip(0).mean()
    cost = settings.waiting_cost * waiting + settings.cooling_cost * cooling
    return finished.select(waiting=waiting, cooling=cooling, cost=cost)


def figures(scored: pl.DataFrame, settings: PrepSettings) -> dict[str, float]:
    within = settings.within
    values = scored.select(
        *(error(target).alias(f"{target}_error") for target in TARGETS),
        *(error(target, "baseline").alias(f"baseline_{target}_error") for target in TARGETS),
        *(accuracy(within, name).alias(f"{name}_accuracy") for name in TABLES),
        *(breach(within, name).alias(f"{name}_breach") for name in TABLES),
        orders=_ACTUAL.count(),
        quote_error=error("prep", "quote"),
        door_error=error("door"),
        door_on_time=(pl.col("door_promise") >= _DOOR).mean(),
        door_in_range=_DOOR.is_between("door_low", "door_high").mean(),
        door_mean_promise=pl.mean("door_promise"),
        prep_error_all_labels=(pl.col("prep_recorded") - pl.col("prep_median")).abs().mean(),
        quote_error_all_labels=(pl.col("prep_recorded") - pl.col("prep_quote")).abs().mean(),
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


def errors_by(
    finished: pl.DataFrame, group: list[pl.Expr], within: float, target: float
) -> pl.DataFrame:
    """A row for each group, those with the most breaches beyond the `target` first."""
    table = finished.group_by(group).agg(
        orders=pl.len(),
        median_minutes=_ACTUAL.median(),
        error=error("prep"),
        quote_error=error("prep", "quote"),
        baseline_error=error("prep", "baseline"),
        accuracy=accuracy(within),
        breach=breach(within),
        excess_breaches=pl.len() * (breach(within) - target),
    )
    return table.sort(-pl.col("excess_breaches"), pl.first())
