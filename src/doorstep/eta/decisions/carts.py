"""Carts: orders of several lines, which wait for the slowest."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from doorstep.core.arrays import Ints
from doorstep.core.errors import DoorstepError
from doorstep.eta.decisions.promiser import Promiser, Quote, promise_table
from doorstep.eta.features.encoding import batches
from doorstep.eta.features.orders import Orders
from doorstep.eta.forecast.survival import Forecasts, SurvivalCurves
from doorstep.eta.policy import Promises

MAX_LINES = 100
MAX_SERVICES = 20


def cart_promises(promiser: Promiser, forecasts: Forecasts, cart: Ints, target: float) -> Promises:
    """A promise for each cart, whose lines are together and numbered by `cart` from 0.

    One sender's lines travel together, and different senders' parcels are independent. No date is
    sooner than any line's own.
    """
    curves = forecasts.survival()
    own_steps, alone = curves.steps, promiser.decide(curves, target)
    starts = np.flatnonzero(np.diff(cart, prepend=-1))
    slowest = np.lexsort([own_steps[:, -1], own_steps[:, 0], alone.latest, cart])
    steps = own_steps[slowest[np.append(starts[1:], len(cart)) - 1]]

    sender = senders(promiser, forecasts.completed.orders)
    by_parcel = np.lexsort([sender, cart])
    is_first = np.diff(cart[by_parcel], prepend=-1) | np.diff(sender[by_parcel], prepend=-1) != 0
    parcels = np.maximum.reduceat(forecasts.risk(steps[cart])[by_parcel], np.flatnonzero(is_first))
    firsts = np.flatnonzero(np.diff(cart[by_parcel][is_first], prepend=-1))
    risk = 1 - np.multiply.reduceat(1 - parcels.astype(float), firsts)
    flags = (np.logical_or.reduceat(each, starts) for each in (curves.is_far, curves.is_vague))
    survival = SurvivalCurves(steps, risk, *flags)
    return promiser.no_sooner(survival, np.maximum.reduceat(alone.latest, starts), target)


def senders(promiser: Promiser, lines: Orders) -> Ints:
    """A number for each line's sender. Those that the model does not know count as one."""
    return np.asarray(lines.slots[:, promiser.encoder.groups.columns_of("vendor")].sum(axis=1))


def with_carts(promiser: Promiser, table: pl.DataFrame, lines: pl.DataFrame) -> pl.DataFrame:
    """A table of promises, with those of the orders that have `lines` made as carts."""
    lines = lines.sort("order_id", maintain_order=True)
    parts = []
    for ids in lines["order_id"].unique(maintain_order=True).to_frame().iter_slices(500):
        some = lines.join(ids, "order_id", "semi", maintain_order="left")
        forecasts = promiser.forecast(promiser.encoder.encode(some))
        cart = some["order_id"].rle_id().to_numpy().astype(np.int64)
        promised = {
            target: cart_promises(promiser, forecasts, cart, target)
            for target in table["on_time"].unique()
        }
        parts.append(promise_table(ids, promised, promiser.timeline))
    return table.update(pl.concat(parts), on=["order_id", "on_time"], include_nulls=True)


def cart_options(
    promiser: Promiser,
    shared: Mapping[str, Any],
    lines: Sequence[Mapping[str, Any]],
    services: Sequence[str] | None,
    target: float,
) -> list[Quote]:
    """A quote under each service: by default the order's own, or else all that the model knows."""
    known = promiser.encoder.labels.get("service")
    if known and not (services or shared.get("service") or shared.get("carrier")):
        services = known.words[:MAX_SERVICES]
    names: list[str | None] = [*(services or ())] or [shared.get("service")]
    if not 0 < len(lines) <= MAX_LINES or len(names) > MAX_SERVICES:
        raise DoorstepError(f"a cart takes 1 to {MAX_LINES} lines and {MAX_SERVICES} services")
    own = [{n: x for n, x in line.items() if x is not None and n != "placed_at"} for line in lines]
    each = [{**shared, **line, "service": name} for name in names for line in own]
    quotes = _cart_quotes(promiser, each, len(names), target)
    return [Quote(service=name, **quote) for name, quote in zip(names, quotes, strict=True)]


def _cart_quotes(
    promiser: Promiser, lines: Sequence[Mapping[str, Any]], services: int, target: float
) -> list[Quote]:
    """For the same checked lines under each service in turn: a quote, with its `parcels`."""
    encoded, size = promiser.encoder.encode_few(lines), len(lines) // services
    together: dict[Any, list[int]] = {}
    waits = encoded.ready > encoded.placed
    for number, key in enumerate(zip(senders(promiser, encoded)[:size], waits[:size], strict=True)):
        together.setdefault(key, []).append(number)
    splits = list(together.values())
    groups = [list(range(size)), *splits] if len(splits) > 1 else splits
    members, sizes = np.concatenate(groups), [len(group) for group in groups]

    def decide(orders: Orders) -> Promises:
        starts = np.arange(0, len(orders), size)
        forecasts = promiser.forecast(orders)[np.add.outer(starts, members).ravel()]
        cart = np.arange(len(starts) * len(groups)).repeat(sizes * len(starts))
        return cart_promises(promiser, forecasts, cart, target)

    quotes = promiser.quoted(encoded, decide, np.arange(services * len(groups)) % len(groups) == 0)
    options = []
    for part in batches(len(quotes), len(groups)):
        whole, *parts = quotes[part]
        pairs = zip(parts or [whole], splits, strict=True)
        options.append(Quote(whole, parcels=[Quote(each, lines=split) for each, split in pairs]))
    return options
