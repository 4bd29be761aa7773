"""Carts: orders of several lines, which wait for the slowest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Ints
from doorstep.core.errors import DoorstepError
from doorstep.eta.decisions.promiser import Promiser, Quote, promise_table
from doorstep.eta.features.orders import Orders
from doorstep.eta.features.rows import batches
from doorstep.eta.forecast.survival import Forecasts, SurvivalCurves
from doorstep.eta.policy import Promises

MAX_LINES = 100
MAX_SERVICES = 20
_SLOWEST_AT = 0.05
"""The risk at which lines are compared, to find whose calendar a cart follows."""


@dataclass(frozen=True)
class Carts:
    """Sets of lines that each wait for their slowest. A line may be in several."""

    lines: SurvivalCurves
    members: Ints
    """The lines of each cart in turn."""
    starts: Ints
    """Where each cart begins among the members."""
    whole: SurvivalCurves

    @classmethod
    def of(cls, promiser: Promiser, forecasts: Forecasts, members: Ints, cart: Ints) -> Self:
        """`cart` numbers each member's from 0.

        One sender's lines travel together, and different senders' parcels are independent.
        """
        lines, starts = forecasts.survival(), _firsts(cart)
        late = lines.step_at(lines.first_within(_SLOWEST_AT))
        by_slowness = np.lexsort([*lines.steps[members][:, [-1, 0]].T, late[members], cart])
        steps = lines.steps[members[by_slowness[np.append(starts[1:], len(cart)) - 1]]]

        sender = senders(promiser, forecasts.completed.orders)[members]
        by_parcel = np.lexsort([sender, cart])
        parcels = _firsts(cart * (sender.max() + 1) + sender[by_parcel])
        risks = np.maximum.reduceat(forecasts[members[by_parcel]].risk(steps[cart]), parcels)
        risk = 1 - np.multiply.reduceat(1 - risks.astype(float), _firsts(cart[parcels]))
        flags = (np.logical_or.reduceat(x[members], starts) for x in (lines.is_far, lines.is_vague))
        return cls(lines, members, starts, SurvivalCurves(steps, risk, *flags))

    def promises(self, promiser: Promiser, target: float) -> Promises:
        """No date is sooner than any line's own."""
        alone = promiser.decide(self.lines, target).latest[self.members]
        return promiser.no_sooner(self.whole, np.maximum.reduceat(alone, self.starts), target)


def _firsts(numbers: Ints) -> Ints:
    """Where each run of equal numbers begins."""
    return np.flatnonzero(np.append(True, numbers[1:] != numbers[:-1]))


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
        carts = Carts.of(promiser, forecasts, np.arange(len(cart)), cart)
        promised = {
            target: carts.promises(promiser, target) for target in table["on_time"].unique()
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
    encoded = promiser.encoder.encode_few(lines)
    size = len(lines) // services
    together: dict[Any, list[int]] = {}
    waits = encoded.wait > 0
    for number, key in enumerate(zip(senders(promiser, encoded)[:size], waits[:size], strict=True)):
        together.setdefault(key, []).append(number)
    splits = list(together.values())
    groups = [list(range(size)), *splits] if len(splits) > 1 else splits
    members = np.concatenate(groups)
    sizes = [len(group) for group in groups]

    def decide(orders: Orders) -> Promises:
        starts = np.arange(0, len(orders), size)
        rows = np.add.outer(starts, members).ravel()
        cart = np.arange(len(starts) * len(groups)).repeat(sizes * len(starts))
        return Carts.of(promiser, promiser.forecast(orders), rows, cart).promises(promiser, target)

    quotes = promiser.quoted(encoded, decide, size)
    options = []
    for part in batches(len(quotes), len(groups)):
        whole, *parts = quotes[part]
        pairs = zip(parts or [whole], splits, strict=True)
        options.append(Quote(whole, parcels=[Quote(each, lines=split) for each, split in pairs]))
    return options
