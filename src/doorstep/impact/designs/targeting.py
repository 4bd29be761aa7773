"""`target`: score new rows with a saved model, and choose whom to act on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Config, read_settings
from doorstep.impact.columns import Names, bounded, named, names_in
from doorstep.impact.designs.effect_model import EffectModel
from doorstep.impact.learners.controls import Controls
from doorstep.impact.wording import number
from doorstep.reports import Result, for_people
from doorstep.tables import Schema, Source, Table, read_table

_MUCH_UNKNOWN = 0.2


@dataclass(frozen=True, repr=False)
class Targeting(Result):
    model: EffectModel
    table: Table
    effects: pl.DataFrame
    """A row for each input row. Given a value, it also has `cost`, `net_value` and `act`."""
    value: float | None

    @property
    def chosen(self) -> pl.DataFrame:
        return self.effects.clear() if self.value is None else self.effects.filter("act")

    def headline(self) -> str:
        measure, rows, chosen = self.model.measure, self.effects.height, self.chosen
        if self.value is None:
            clear = self.effects.drop_nulls("message")["effect"]
            return (
                f"Of {rows:,} rows, {(clear > 0).sum():,} can expect a clear rise in "
                f"“{measure.name}” and {(clear < 0).sum():,} a clear fall. To choose among them, "
                "give --value."
            )
        if chosen.is_empty():
            return f"Act on none of the {rows:,} rows: none is worth its cost within the limits."
        effect, low, high, cost, net = (
            chosen["effect", "low", "high", "cost", "net_value"].sum().row(0)
        )
        doubt = " The study cannot rule out that it does nothing." if low <= 0 <= high else ""
        return (
            f"Act on {chosen.height:,} of {rows:,} rows. That should "
            f"{'raise' if effect > 0 else 'lower'} “{measure.name}” by about "
            f"{number(abs(effect))}{' cases' * measure.yes_no} in all, which is worth "
            f"{number(net)} after costs of {number(cost)}.{doubt}"
        )

    def summary(self) -> dict[str, Any]:
        totals = self.chosen.select(pl.col("^(effect|cost|net_value)$").sum()).row(0, named=True)
        return {
            "outcome": self.model.measure.name,
            "rows": self.effects.height,
            "chosen": None if self.value is None else {"rows": self.chosen.height, **totals},
            "curve": self.model.curve.to_dicts(),
        }

    def tables(self) -> dict[str, pl.DataFrame]:
        return {"targets.csv": self.effects} | for_people(gain=self.model.curve)

    def inputs(self) -> Sequence[Table]:
        return [self.table]


def target(
    model: EffectModel | str | Path,
    source: Source,
    config: Config = None,
    *,
    value: float | None = None,
    cost: float | str = 0.0,
    budget: float | None = None,
    limit: int | None = None,
    ids: Names = (),
) -> Targeting:
    """Predict the action's effect for new rows, and choose those that are worth acting on.

    Args:
        model: A file saved by `estimate --save`, or the result's `model()`.
        source: Rows with the study's controls.
        config: A settings file, or a dictionary of the same shape.
        value: What one unit more of the outcome is worth. Negative where less is better.
        cost: Of acting on one row, or the column that holds it.
        budget: The most to spend in all.
        limit: The most rows to act on.
        ids: Columns to copy to the table of effects.

    >>> roles = {"treatment": "followed", "outcome": "sales", "controls": "past_sales,stock_days"}
    >>> model = doorstep.impact.estimate("recommendations.csv", **roles, repeats=1).model()
    >>> chosen = doorstep.impact.target(model, "new_vendors.csv", value=0.3, cost=5, budget=100)
    >>> chosen.effects["act"].sum()
    20
    """
    _check_terms(value, cost, budget, limit)
    model = model if isinstance(model, EffectModel) else EffectModel.load(model)
    ids = names_in(ids)
    roles = {name: named(name, "text") for name in ids}
    roles |= {cost: named(cost, "number")} if isinstance(cost, str) else {}
    roles |= {name: named(name, kind) for name, kind in model.controls.items()}
    table = read_table(source, Schema("rows", tuple(roles.values())), read_settings(config))
    controls = model.encoded(table.frame)
    effects = model.effects(controls)
    if value is not None:
        costs = _costs(table, cost)
        net = value * effects["effect"].to_numpy() - costs
        act = _chosen(np.where(effects["supported"], net, 0), costs, budget, limit)
        effects = effects.with_columns(cost=costs, net_value=net, act=act)
    labels = [table.frame[name] for name in ids if name not in effects.columns]
    table = replace(table, remarks=(*table.remarks, *_remarks(controls, effects)))
    return Targeting(model, table, pl.DataFrame([*labels, *effects]), value)


def _check_terms(
    value: float | None, cost: float | str, budget: float | None, limit: int | None
) -> None:
    if value is None and (cost or budget is not None or limit is not None):
        raise DoorstepError(
            "to choose rows, say what one unit more of the outcome is worth with --value: "
            "such as 0.3 for a margin on sales, or -12 for a lost parcel"
        )
    if value is not None and not 0 < abs(value) < np.inf:
        raise DoorstepError("--value must be a number other than zero")
    for name, amount in {"cost": cost, "budget": budget, "limit": limit}.items():
        if isinstance(amount, int | float) and not 0 <= amount < np.inf:
            raise DoorstepError(f"--{name} must be zero or more")
    if budget is not None and not cost:
        raise DoorstepError("--budget needs --cost. To cap the number of rows, use --limit")


def _costs(table: Table, cost: float | str) -> Floats:
    if not isinstance(cost, str):
        return np.full(table.frame.height, float(cost))
    costs = bounded(table.frame[cost].cast(pl.Float64, strict=False), table.name).to_numpy()
    if bad := int((~(costs >= 0)).sum()):
        raise DoorstepError(f"{table.name}: {cost} is empty or below zero in {bad:,} rows")
    return costs


def _chosen(net: Floats, costs: Floats, budget: float | None, limit: int | None) -> Flags:
    """Greedily, by net value or by its ratio to cost: whichever fills the limits better."""
    worthwhile = np.flatnonzero(net > 0)

    def greedy(priority: Floats) -> Flags:
        order = worthwhile[np.argsort(-priority[worthwhile], kind="stable")]
        left = np.inf if budget is None else budget * (1 + 1e-9)
        taken = []
        for row, cost in zip(order.tolist(), costs[order].tolist(), strict=True):
            if cost <= left:
                left -= cost
                taken.append(row)
        return np.isin(np.arange(len(net)), taken[:limit])

    return max(greedy(net), greedy(net / (costs + 1e-12)), key=lambda act: net[act].sum())


def _remarks(controls: Controls, effects: pl.DataFrame) -> Iterator[str]:
    if unmatched := (~effects["supported"]).sum():
        yield f"{unmatched:,} rows are unlike any that the study measured, so are never chosen"
    for name in controls.too_fine():
        yield f"{name} often holds values that the study saw seldom or never"
    for name, column in zip(controls.names, controls.values.T, strict=True):
        if np.isnan(column).sum() > _MUCH_UNKNOWN * len(column):
            yield f"{name} is empty in {np.isnan(column).mean():.0%} of rows"
