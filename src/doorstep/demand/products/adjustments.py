"""A planner's changes to a forecast: other prices or promotions, and overrides."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.arrays import Ints
from doorstep.core.errors import DoorstepError
from doorstep.core.spellings import spelled_as
from doorstep.demand.products.offers import Offers
from doorstep.demand.products.panel import Panel
from doorstep.demand.products.prediction import Prediction
from doorstep.tables import Role, Schema, Table
from doorstep.tables.roles import texts

_KEYS = ("item", "site", "category")
_SCOPE = (*texts(*_KEYS), Role("date", "date"), Role("until", "date"))
WHAT_IF = Schema(
    "what-if",
    (
        *_SCOPE,
        Role("price", "number", low=1e-9),
        Role("discount", "number", low=-10, high=1),
        Role("promotion", "flag"),
    ),
)
OVERRIDES = Schema("overrides", (*_SCOPE, Role("quantity", "number", needed=True, low=0, high=1e9)))
_MOST_DISPERSION = 0.5
"""Of an override, since the model's own may be vast where it expected next to nothing."""


def with_what_if(table: Table, panel: Panel, offers: Offers) -> Offers:
    """The offers with each row's price, discount or promotion in place of the coming ones."""
    given = [name for name in ("price", "discount", "promotion") if name in table.frame]
    if not given:
        raise DoorstepError(f"{table.name} needs a price, discount or promotion column")
    for name in given:
        kind = "promotion" if name == "promotion" else "price"
        if table.frame[name].count() and kind not in offers.effects:
            raise DoorstepError(
                f"{table.name} changes a {kind}, but the sales show none changing, "
                "so its effect is unknown"
            )
    values = {name: each.copy() for name, each in offers.values.items()}
    for row, series, leads in _selected(table, panel.keys, panel.dates[panel.past :], panel.step):
        cells = np.ix_(panel.past + leads, series)
        if row.get("promotion") is not None:
            values["promotion"][cells] = row["promotion"]
        if row.get("price") is not None:
            values["price"][cells] = np.nan_to_num(
                np.log(row["price"]) - offers.usual_price[series]
            )
        if discount := row.get("discount"):
            values["price"][cells] += np.log(max(1 - discount, 0.01))
    return replace(offers, values=values)


def overridden(table: Table, prediction: Prediction) -> Prediction:
    """Each row's quantity is shared among its items, sites and dates as the forecast was."""
    quantity = prediction.quantity
    dispersion = prediction.dispersion.copy()
    for row, series, leads in _selected(table, prediction.keys, prediction.dates, prediction.step):
        cells = np.ix_(series, leads)
        weights = quantity[cells] if quantity[cells].any() else np.ones_like(quantity[cells])
        quantity[cells] = row["quantity"] * weights / weights.sum()
        dispersion[cells] = np.minimum(dispersion[cells], _MOST_DISPERSION)
    mean = np.where(
        quantity == prediction.quantity, prediction.mean, quantity / prediction.unit[:, None]
    )
    return replace(prediction, mean=mean, dispersion=dispersion)


def _selected(
    table: Table, keys: pl.DataFrame, dates: pl.Series, step: int
) -> Iterator[tuple[dict[str, Any], Ints, Ints]]:
    """Each row with its series and leads. An empty name or date stands for all."""
    names = [name for name in _KEYS if name in table.frame]
    frame = table.frame.with_columns(spelled_as(table.frame[n], keys[n].unique()) for n in names)
    for row in frame.iter_rows(named=True):
        named = {name: row[name] for name in names if row[name] is not None}
        series = keys.with_row_index().filter(pl.lit(True), **named)["index"].to_numpy()
        if not len(series):
            what = " and ".join(f'{name} "{value}"' for name, value in named.items())
            raise DoorstepError(f"{table.name}: nothing is forecast for {what}. Check the spelling")
        first = row.get("date") or dates[0]
        last = row.get("until") or row.get("date") or dates[-1]
        is_partial = last >= dates[-1] + timedelta(step) or first < dates[0]
        leads = np.flatnonzero(dates.is_between(first - timedelta(step - 1), last).to_numpy())
        if len(leads) and is_partial and "quantity" in row:
            raise DoorstepError(
                f"{table.name}: the quantity for {first} to {last} lies partly outside the "
                f"forecast, {dates[0]} to {dates[-1]}. Split that row"
            )
        if len(leads):
            yield row, series, leads
