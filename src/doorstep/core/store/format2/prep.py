"""A preparation model, from format 1 to format 2."""

from typing import Any

import numpy as np
import polars as pl

from doorstep.core.names import folded
from doorstep.core.store.format2.names import folded_apart, key_totals
from doorstep.core.store.stored import Stored, rename

_TABLE = (
    *("usual", "numbers", "item price", "hour", "hour sine", "hour cosine", "weekday", "outlet"),
    *("lines", "no lines", "slowest line", "second line", "mean line", "lasting", "fleeting"),
    "blind",
)


def upgrade(stored: Stored) -> None:
    model = stored.fields
    rename(model["layout"], homes="outlets")
    rename(model["state"], norms="bounds", habits="track_records", counter="pickups")
    model["predictor"]["encoder"]["table"] = _TABLE
    model["feedback"]["grid"] = stored.added(np.linspace(0, 2.5, 24) ** 2)
    _fold_names(stored)
    _add_the_door(stored)
    _widen_the_timetable(stored)

    layout = model["layout"]
    state = model["state"]
    scorers = model["predictor"]["scorers"]
    own = [
        name for name in layout["texts"] if name != "vendor_id" and name not in layout["outlets"]
    ]
    donors = stored.frame(model["recent"]).drop_nulls(["placed_at", "vendor_id"]).tail(600)
    own = [name for name in own if donors[name].n_unique() <= 40]
    donors = donors.select("placed_at", "vendor_id", "lines", *own, *layout["numbers"])
    model["donors"] = stored.added(donors)
    state["bounds"]["sized_by"] = ["item_count", "price"]
    state["priors"] = {"outlet": 4, "categories": {}}
    for scorer in (scorers["shared"], *scorers["by_city"].values()):
        shares = [0.5 if str(target) in scorer["trees"] else 1.0 for target in range(3)]
        scorer["network_shares"] = stored.added(np.array(shares))


def _fold_names(stored: Stored) -> None:
    model = stored.fields
    state, encoder = model["state"], model["predictor"]["encoder"]
    encoder["spellings"] = encoder["dishes"]["words"]
    for vocabulary in (encoder["dishes"], *encoder["categories"].values()):
        vocabulary["words"] = folded_apart(vocabulary["words"])
    names = state["names"]["words"]
    orders = key_totals(stored, state["track_records"], 0, len(names))
    state["names"]["words"] = folded_apart(names, orders, _folded_key)
    outlets, scorers = model["layout"]["outlets"], model["predictor"]["scorers"]
    for field, values in outlets.items():
        outlets[field] = {folded(vendor): folded(value) for vendor, value in values.items()}
    scorers["by_city"] = {folded(city): scorer for city, scorer in scorers["by_city"].items()}


def _folded_key(key: str) -> str:
    """A kind of record, then names, where "None" stands for one that is missing."""
    kind, *names = key.split("\t")
    return "\t".join([kind, *(name if name == "None" else folded(name) for name in names)])


def _add_the_door(stored: Stored) -> None:
    model = stored.fields
    model["predictor"]["door"] = {"legs": {}, "distances": stored.added(np.full(600, np.nan))}
    added = {"speed_kmh": None, "approach_minutes": None, "couriers_as_advised": False}
    model["settings"]["prep"] |= added | {"on_time": 0.9}
    recent = stored.frame(model["recent"])
    kinds: dict[str, Any] = {"vendor_name": pl.String, "distance_km": pl.Float64}
    kinds |= dict.fromkeys(("courier_sent_at", "delivered_at"), recent.schema["placed_at"])
    blanks = {name: pl.lit(None, kind) for name, kind in kinds.items() if name not in recent}
    model["recent"] = stored.added(recent.with_columns(**blanks))


def _widen_the_timetable(stored: Stored) -> None:
    """Quotes for other targets move along the log-logistic tail of each cell's range."""
    model = stored.fields
    cells = stored.frame(model["timetable"])
    target = model["settings"]["prep"]["breach"]
    breaches = np.unique([target, *np.geomspace(0.002, 0.4, 23)])[::-1]
    steps = np.log((1 / breaches - 1) / (1 / target - 1)) / np.log(9)
    tail = (cells["prep_high"] / cells["prep_median"]).to_numpy()[:, None]
    quotes = (cells["prep_quote"].to_numpy()[:, None] * tail**steps).round().clip(1, 30_000)
    model["timetable"] = {
        "cells": stored.added(cells.drop("prep_quote")),
        "quotes": stored.added(quotes.astype(np.int16)),
        "breaches": stored.added(breaches),
    }
