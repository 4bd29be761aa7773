"""Orders as a kitchen gets them, in plain arrays: from a frame, or from one dictionary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.core.names import all_folded
from doorstep.history.tally import seconds
from doorstep.learn.vocabulary import folded_words

OUTLET_FIELDS = ("kitchen_id", "city", "zone", "brand", "cuisine")
"""What belongs to the outlet, so that a new order may leave it out."""
Texts = list[str | None]


@dataclass(frozen=True)
class Lines:
    """The lines of all orders, one after another."""

    order: Ints
    dishes: list[str]
    """Folded, as all of the arrays' names are."""
    spellings: list[str]
    quantity: Floats
    price: Floats

    def of(self, rows: Ints) -> tuple[Ints, Ints]:
        """The lines of those orders, and the place in `rows` that each belongs to."""
        first, last = (np.searchsorted(self.order, end) for end in (rows, rows + 1))
        order = np.repeat(np.arange(len(rows)), last - first)
        return first[order] + np.arange(len(order)) - np.searchsorted(order, order), order

    def picked(self, lines: Ints, order: Ints) -> Self:
        """Those lines, as belonging to `order`."""
        dishes, spellings = ([names[n] for n in lines] for names in (self.dishes, self.spellings))
        return type(self)(order, dishes, spellings, self.quantity[lines], self.price[lines])


@dataclass(frozen=True)
class OrderArrays:
    placed: Floats
    """Seconds since 1970."""
    hour: Floats
    weekday: Floats
    distance: Floats
    """To the customer, in km."""
    texts: dict[str, Texts]
    numbers: dict[str, Floats]
    lines: Lines

    def __len__(self) -> int:
        return len(self.placed)

    def total(self, values: Floats) -> Floats:
        """Add up a value of each line by order."""
        return np.bincount(self.lines.order, values, len(self))

    @cached_property
    def item_count(self) -> Floats:
        counted = self.total(self.lines.quantity)
        return np.where(counted > 0, counted, self.numbers["item_count"])

    @property
    def has_lines(self) -> Flags:
        return np.bincount(self.lines.order, minlength=len(self)) > 0

    def with_lines_of(self, others: Self, rows: Ints) -> Self:
        """Those rows, which have no lines, take the others', and keep their own count of items."""
        own, new = self.lines, others.lines
        scale = np.maximum(self.item_count[rows], 1) / others.item_count
        both = Lines(
            np.append(own.order, rows[new.order]),
            own.dishes + new.dishes,
            own.spellings + new.spellings,
            np.append(own.quantity, new.quantity * scale[new.order]),
            np.append(own.price, new.price),
        )
        by_order = both.order.argsort(kind="stable")
        return replace(self, lines=both.picked(by_order, both.order[by_order]))

    def with_dishes_of(self, others: Self, lines: Ints) -> Self:
        """Each of those lines takes a dish from its order's row of the others."""
        own, theirs = self.lines, others.lines
        dishes, spellings = list(own.dishes), list(own.spellings)
        starts = np.searchsorted(theirs.order, np.arange(len(self) + 1))
        for line in lines:
            first, last = starts[own.order[line] :][:2]
            lent = first + line % (last - first)
            dishes[line], spellings[line] = theirs.dishes[lent], theirs.spellings[lent]
        return replace(self, lines=replace(own, dishes=dishes, spellings=spellings))

    def __getitem__(self, rows: Ints) -> Self:
        """Those orders, which may repeat."""
        return type(self)(
            self.placed[rows],
            self.hour[rows],
            self.weekday[rows],
            self.distance[rows],
            {name: [values[row] for row in rows] for name, values in self.texts.items()},
            {name: values[rows] for name, values in self.numbers.items()},
            self.lines.picked(*self.lines.of(rows)),
        )


@dataclass(frozen=True)
class Layout:
    """The columns that a model reads, and what it knows of each outlet."""

    texts: tuple[str, ...]
    numbers: tuple[str, ...]
    outlets: dict[str, dict[str, str | None]]
    """For each of `OUTLET_FIELDS`, every outlet's latest value."""

    @classmethod
    def of(cls, orders: pl.DataFrame, features: Sequence[str]) -> Self:
        own = ("vendor_id", *OUTLET_FIELDS, "item_count", "price")
        extra = [name for name in features if name not in own]
        numbers = [name for name in extra if orders[name].dtype.is_numeric()]
        texts = [name for name in extra if name not in numbers]
        names = pl.DataFrame([all_folded(orders[name]) for name in ("vendor_id", *OUTLET_FIELDS)])
        latest = names.group_by("vendor_id").agg(pl.col(OUTLET_FIELDS).drop_nulls().last())
        outlets = {
            name: dict(latest.select("vendor_id", name).drop_nulls().sort("vendor_id").rows())
            for name in OUTLET_FIELDS
        }
        return cls(
            ("vendor_id", *OUTLET_FIELDS, *texts), ("item_count", "price", *numbers), outlets
        )

    @property
    def categories(self) -> tuple[str, ...]:
        """The user's own text features."""
        return tuple(name for name in self.texts if name not in ("vendor_id", *OUTLET_FIELDS))

    def arrays(self, orders: pl.DataFrame) -> OrderArrays:
        def column(name: str, kind: type[pl.DataType]) -> pl.Series:
            values = orders.get_column(name, default=pl.repeat(None, orders.height, eager=True))
            return values.cast(kind, strict=False)

        placed = orders["placed_at"]
        listed = orders.select("lines").with_row_index("order").drop_nulls()
        lines = listed.explode("lines").unnest("lines")
        return OrderArrays(
            seconds(placed),
            placed.dt.hour().to_numpy() + placed.dt.minute().to_numpy() / 60,
            placed.dt.weekday().to_numpy() - 1.0,
            column("distance_km", pl.Float64).to_numpy(),
            self.filled({name: folded_words(column(name, pl.String)) for name in self.texts}),
            {name: column(name, pl.Float64).to_numpy() for name in self.numbers},
            Lines(
                lines["order"].to_numpy().astype(np.int64),
                folded_words(lines["item"]),
                lines["item"].to_list(),
                lines["quantity"].to_numpy(),
                lines["price"].to_numpy(),
            ),
        )

    def filled(self, texts: Mapping[str, Texts]) -> dict[str, Texts]:
        """Complete each order's kitchen, city and so on from its outlet."""
        vendors = texts["vendor_id"]
        return dict(texts) | {
            name: [
                value or known.get(vendor or "")
                for value, vendor in zip(texts[name], vendors, strict=True)
            ]
            for name, known in self.outlets.items()
            if known
        }
