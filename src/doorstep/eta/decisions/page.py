"""Promises before checkout, when little is known: the product page, and tables to import."""

from datetime import datetime, time, timedelta

import numpy as np
import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.eta.decisions.promiser import Promiser
from doorstep.eta.features.encoding import batches
from doorstep.eta.forecast.survival import SurvivalCurves
from doorstep.eta.policy import Promises

GUESSES = 39
"""The ways in which each order is completed. A real order is later than all but k of them with
a chance of about (k + 1) in 40."""
MAX_AREAS = 5000
_OF_THE_PRODUCT = (
    "product_id",
    "vendor_id",
    "category",
    "weight_g",
    "price",
    "in_stock",
    "restock_days",
)


def completed(partial: pl.DataFrame, examples: pl.DataFrame) -> pl.DataFrame:
    """Each order `GUESSES` times over, its gaps filled from past orders like it.

    What belongs to the product comes from that product's orders, and the rest from orders to the
    same area by the same service. A destination that is given is never mixed with another.
    """
    rows = partial.join(
        pl.DataFrame({"_guess": range(GUESSES)}), how="cross", maintain_order="left_right"
    )
    if examples.is_empty() or rows.is_empty():
        return rows.drop("_guess")
    lacking = (pl.lit(None, kind).alias(n) for n, kind in examples.schema.items() if n not in rows)
    rows = rows.with_columns(lacking)
    product = [pl.col(name) for name in ("product_id", "vendor_id", "category") if name in examples]
    place = [
        pl.col("dest_postcode").str.head(n).str.to_uppercase()
        for n in (3, 2)
        if "dest_postcode" in examples
    ]
    place += [pl.col(name) for name in ("dest_region",) if name in examples]
    carriage = [pl.col(name) for name in ("carrier", "service") if name in examples]
    both = [pl.concat_str(way, area, separator="|") for way in carriage for area in place]
    same_product, same_area = (
        examples[_donors(rows, examples, keys)] for keys in (product, both + carriage + place)
    )
    destination = [name for name in examples.columns if name.startswith("dest_")]
    located = pl.any_horizontal(False, *(pl.col(name).is_not_null() for name in destination))

    def filled(name: str) -> pl.Expr:
        if name in destination:
            return pl.when(located).then(name).otherwise(same_area[name])
        of_product = name in _OF_THE_PRODUCT or name.startswith("origin_")
        return pl.col(name).fill_null((same_product if of_product else same_area)[name])

    return rows.with_columns(map(filled, examples.columns)).drop("_guess")


def page_promises(
    promiser: Promiser, partial: pl.DataFrame, examples: pl.DataFrame, target: float, later: float
) -> Promises:
    """Promises that checkout will put back in at most the share `later` of orders."""
    rank = min(int(np.ceil((1 - later) * (GUESSES + 1))), GUESSES) - 1
    parts = []
    for rows in batches(partial.height, 100):
        survival = promiser.survival(promiser.encoder.encode(completed(partial[rows], examples)))
        checkout = promiser.decide(survival, target)
        latest = np.sort(checkout.latest.reshape(-1, GUESSES))[:, rank]
        average = _averaged(survival)
        alone = promiser.decide(average, target)
        chance = 1 - average.risk_after(latest) * promiser.risk_price(target).inflation[:, 0]
        early, likely = (np.minimum(steps, latest) for steps in (alone.earliest, alone.likely))
        parts.append(Promises(early, likely, latest, chance.clip(0)))
    return Promises.joined(parts)


def promise_grid(
    promiser: Promiser, examples: pl.DataFrame, first: datetime, target: float, digits: int
) -> pl.DataFrame:
    """Promises by area, service and weekday, for an order at the end of each of seven days."""
    timeline = promiser.timeline
    area = next((n for n in ("dest_postcode", "dest_region", "dest_zone") if n in examples), None)
    keys = [pl.col(name) for name in (area, "service") if name in examples.columns]
    if area == "dest_postcode":
        keys[0] = keys[0].str.head(digits).str.strip_chars().str.to_uppercase()
    if timeline.unit != "day":
        raise DoorstepError('a table of days needs a model with eta.unit = "day"')
    days = (first.date() + timedelta(days=ahead) for ahead in range(7))
    cells = pl.DataFrame(
        {"placed_at": [datetime.combine(day, time(23), first.tzinfo) for day in days]}
    )
    for key in reversed(keys):
        values = examples.select(key).drop_nulls().unique().sort(pl.first())
        if values.height > MAX_AREAS:
            raise DoorstepError(f"that makes over {MAX_AREAS:,} areas. Choose fewer --digits")
        cells = values.join(cells, how="cross", maintain_order="left_right")

    parts = []
    for rows in batches(cells.height, 100):
        survival = promiser.survival(promiser.encoder.encode(completed(cells[rows], examples)))
        parts.append(promiser.decide(_averaged(survival), target))
    promised, placed = Promises.joined(parts), np.floor(timeline.positions(cells["placed_at"]))
    return cells.select(
        pl.exclude("placed_at").name.replace("dest_postcode", "postcode_area"),
        weekday=pl.col("placed_at").dt.strftime("%A"),
        order_date=pl.col("placed_at").dt.date(),
        **{
            f"{name}_days": (getattr(promised, name) - placed).astype(np.int64)
            for name in ("earliest", "likely", "latest")
        },
        chance=promised.chance.round(3),
    )


def _donors(rows: pl.DataFrame, examples: pl.DataFrame, keys: list[pl.Expr]) -> pl.Series:
    """For each row, an example that shares the first of `keys` that any does."""
    numbered = examples.with_row_index("_donor")
    choices = []
    for key in [*keys, pl.lit("any")]:
        wanted = rows.select("_guess", _key=key)
        if not wanted["_key"].count():
            continue
        alike = numbered.select("_donor", _key=key).join(
            wanted, "_key", "semi", maintain_order="left"
        )
        # Guesses are spread evenly over the matching examples.
        evenly = pl.col("_donor").gather(pl.int_range(GUESSES) * pl.len() // GUESSES)
        pools = alike.group_by("_key").agg(evenly)
        found = wanted.join(pools, "_key", "left", maintain_order="left")
        choices.append(found.select(pl.col("_donor").list.get("_guess")).to_series())
    return pl.select(pl.coalesce(choices)).to_series()


def _averaged(survival: SurvivalCurves) -> SurvivalCurves:
    """One survival curve for each order, from those of its completions."""
    steps = survival.steps[::GUESSES]
    shared = steps.repeat(GUESSES, axis=0)
    risk = survival.risk
    if (shared != survival.steps).any():  # a closure that touches only some of the guesses
        risk = np.column_stack([survival.risk_after(column) for column in shared.T])
    return SurvivalCurves(steps, risk.reshape(len(steps), GUESSES, steps.shape[1]).mean(axis=1))
