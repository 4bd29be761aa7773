"""Promising a sample of orders again with less known, as a product page or a basket would."""

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags
from doorstep.eta.model import EtaModel

_ALWAYS = ("order_id", "placed_at")
_IN_A_BASKET: tuple[str, ...] = ("vendor_id", "dest_postcode")
_ON_A_PAGE = ("product_id", "dest_postcode")


def with_fields_hidden(model: EtaModel, orders: pl.DataFrame) -> pl.DataFrame:
    """For each order and set of fields `known`: the steps to its `latest`, and its `chance`."""
    fields = [name for name in model.examples.columns if name in orders]
    views = {"Every field": fields}
    lesser = {
        "Only the time of the order": [],
        "No carrier or service": [n for n in fields if not n.startswith(("carrier", "service"))],
    }
    if named := [name for name in _IN_A_BASKET if name in fields]:
        words = (name.removesuffix("_id").removeprefix("dest_") for name in named)
        lesser[f"Only the {' and '.join(words)}"] = named
    for title, known in lesser.items():
        if set(known) not in map(set, views.values()):
            views[title] = known

    steps, parts = model.promiser.timeline.steps, []
    for title, known in views.items():
        promises = model.answer(orders.select(*_ALWAYS, *known))
        latest = steps(promises["latest"]) - steps(orders["placed_at"])
        parts.append(promises.select("order_id", "chance", known=pl.lit(title), latest=latest))
    return pl.concat(parts)


def later_than_page(model: EtaModel, orders: pl.DataFrame) -> Flags:
    """Whether checkout put back the date that the product page gave, under one live state."""
    if not set(_ON_A_PAGE) <= set(model.examples.columns):
        return np.empty(0, bool)
    orders = orders.drop_nulls(_ON_A_PAGE)
    page = model.answer(orders.select(*_ALWAYS, *_ON_A_PAGE), page=True)
    return (model.answer(orders)["latest"] > page["latest"]).to_numpy()
