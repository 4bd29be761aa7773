"""Missing and absurd fields: derived from the others, or drawn from the most similar past orders.

A number is its regression on the order's known numbers, in logs, plus a similar order's residual
(multiple imputation by local residual draws). A category is that similar order's own, and so are
the lines, scaled to the order's count of items. A new dish or outlet counts as a missing one.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.prep.data.label_bounds import signed_log
from doorstep.prep.data.orders import OUTLET_FIELDS, Layout, OrderArrays, Texts

Effects = Callable[[OrderArrays], dict[str, Floats]]
DRAWS = 16
_NEIGHBOURS = 96
_DONORS, _AMONG_LATEST = 600, 20_000
_MOST_LEVELS = 40
_EXPECTED_SHARE = 0.8
"""A field that is filled less often than this is learned with its gaps instead."""
_ABSURD = 100
"""Times the 99th percentile."""
_DERIVED = 0.05
"""A number whose log is predicted this closely needs no draws."""
_ITEMS, _PRICE, _TOTAL = "item_count", "price", "total of the lines"


def donors_among(orders: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """A sample to draw from, with no ids and no column that could name a person."""
    latest = orders.tail(_AMONG_LATEST)
    sample = latest.gather_every(-(-latest.height // _DONORS) or 1)
    texts = [name for name in layout.categories if sample[name].n_unique() <= _MOST_LEVELS]
    return sample.select("placed_at", "vendor_id", "lines", *texts, *layout.numbers)


def with_every_category(donors: pl.DataFrame, recent: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Those that `donors_among` left out come from recent orders, which can be erased."""
    lacking = [name for name in layout.categories if name in recent and name not in donors]
    if not lacking or recent.is_empty():
        return donors
    return donors.with_columns(*recent.select(lacking)[np.arange(donors.height) % recent.height])


@dataclass(frozen=True)
class Imputer:
    donors: OrderArrays
    menu: dict[str, float]
    """Each dish's latest price."""
    limits: dict[str, float]
    names: tuple[str, ...] = ()
    """The numbers that orders are expected to have."""
    logs: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    """Those numbers of each donor, less their means."""
    means: Floats = field(default_factory=lambda: np.zeros(0))
    texts: dict[str, Floats] = field(default_factory=dict)
    """The outlet and the expected categories of each donor."""
    lends_lines: bool = False
    """Whether orders are expected to have lines. If so, every donor has."""

    @classmethod
    def of(cls, donors: OrderArrays, layout: Layout) -> Self:
        sizes = donors.numbers | {_ITEMS: donors.item_count, "line price": donors.lines.price}
        blank = cls(donors, {}, {name: _limit(values) for name, values in sizes.items()})
        if len(donors) < DRAWS:
            return blank
        donors = blank._screened(donors)
        if lends_lines := bool(donors.has_lines.mean() >= _EXPECTED_SHARE):
            donors = donors[np.flatnonzero(donors.has_lines)]
        prices = zip(donors.lines.dishes, donors.lines.price.tolist(), strict=True)
        menu = {dish: price for dish, price in prices if price == price}
        blank = replace(blank, donors=donors, menu=menu, lends_lines=lends_lines)
        numbers = blank._numbers(donors)
        names = [name for name in numbers if np.isfinite(numbers[name]).mean() >= _EXPECTED_SHARE]
        logs = signed_log(np.array([numbers[name] for name in names]).reshape(-1, len(donors)).T)
        means = np.nanmean(logs, axis=0)
        texts = {
            name: np.array([value or "" for value in donors.texts[name]])
            for name in ("vendor_id", *layout.categories)
        }
        texts = {name: v for name, v in texts.items() if (v != "").mean() >= _EXPECTED_SHARE}
        logs = np.nan_to_num(logs - means)
        return replace(blank, names=tuple(names), logs=logs, means=means, texts=texts)

    def filled(self, arrays: OrderArrays) -> OrderArrays:
        """The orders with their absurd and missing numbers replaced by the likeliest."""
        arrays = self._screened(arrays)
        logs = self._logs(arrays)
        gaps = np.isnan(logs)
        for rows, missing in _patterns(gaps):
            logs[np.ix_(rows, missing)] = logs[np.ix_(rows, ~missing)] @ self._slopes(missing)
        return self._with_logs(arrays, logs, gaps)

    def drawn(
        self, arrays: OrderArrays, new_outlets: Flags, new_lines: Flags, effects: Effects
    ) -> tuple[OrderArrays, Ints]:
        """Complete orders, several for one that has a gap, and the row that each stands for.

        The draws are spread evenly over the `effects` of the donors' outlets, lines and categories.
        """
        arrays = self._screened(arrays)
        logs, own = self._logs(arrays), np.arange(len(arrays))
        texts = {name: np.array([v or "" for v in arrays.texts[name]]) for name in self.texts}
        if "vendor_id" in texts:
            texts["vendor_id"][new_outlets] = ""
        renames = (arrays.total(new_lines) > 0) & (self.donors.has_lines.sum() >= DRAWS)
        borrows = ~arrays.has_lines & self.lends_lines
        empty = (values == "" for values in texts.values())
        gaps = np.column_stack([np.isnan(logs), *empty, borrows | renames])
        if not gaps.any():
            return arrays, own
        counts, draws = np.ones(len(arrays), np.int64), []
        for rows, pattern in _patterns(gaps):
            missing = pattern[: len(self.names)]
            known = logs[np.ix_(rows, ~missing)]
            slopes = self._slopes(missing)
            logs[np.ix_(rows, missing)] = known @ slopes
            given = {name: values[rows] for name, values in texts.items()}
            if drawn := self._draws(known, given, pattern, slopes, effects):
                counts[rows] = DRAWS
                draws.append((rows, *drawn))

        owner = np.repeat(own, counts)
        logs = logs[owner]
        texts = {name: v[owner].astype(object) for name, v in texts.items()}
        donor = np.zeros(len(owner), np.int64)
        for rows, donors, residuals in draws:
            places = np.flatnonzero(np.isin(owner, rows))
            donor[places] = donors
            logs[places] += residuals[donors]
            for name, values in texts.items():
                is_empty = values[places] == ""
                values[places[is_empty]] = self.texts[name][donors[is_empty]].tolist()
        new_lines = new_lines[arrays.lines.of(owner)[0]]
        arrays = self._with_logs(arrays[owner], logs, gaps[owner, : len(self.names)])
        if renames.any():
            arrays = arrays.with_dishes_of(self.donors[donor], np.flatnonzero(new_lines))
        if borrows.any():
            places = np.flatnonzero(borrows[owner])
            arrays = arrays.with_lines_of(self.donors[donor[places]], places)
        completed = {name: [value or None for value in values] for name, values in texts.items()}
        completed |= self._outlet_fields(arrays, new_outlets[owner], donor)
        return replace(arrays, texts=arrays.texts | completed), owner

    def is_absurd(self, arrays: OrderArrays) -> Flags:
        """Whether an order has a number far beyond any that was seen, and taken as missing."""
        numbers = arrays.numbers | {_ITEMS: arrays.item_count}
        beyond = [abs(values) > self.limits[name] for name, values in numbers.items()]
        return np.asarray(np.any(beyond, axis=0))

    def _draws(
        self, known: Floats, texts: dict[str, Floats], gaps: Flags, slopes: Floats, effects: Effects
    ) -> tuple[Ints, Floats] | None:
        """Donors for orders with the same `gaps`, and all donors' residuals. None if not needed."""
        missing, borrowed = np.split(gaps, [len(self.names)])
        predicted = self.logs[:, ~missing] @ slopes
        residuals = np.zeros_like(self.logs)
        residuals[:, missing] = self.logs[:, missing] - predicted
        if not borrowed.any() and (residuals.std(axis=0)[self._is_input] <= _DERIVED).all():
            return None
        near = self._nearest(known, missing, texts, self.donors.has_lines | ~borrowed[-1])
        found = effects(self.donors) if borrowed.any() else {}
        lacking = compress([*texts, "lines"], borrowed)
        added = np.zeros(len(residuals)) + sum(found.get(name, 0) for name in lacking)
        order = np.lexsort((residuals.sum(axis=1), added))
        return _stratified(near, order).ravel(), residuals

    def _outlet_fields(self, arrays: OrderArrays, is_new: Flags, donor: Ints) -> dict[str, Texts]:
        """A new outlet takes from its donor those that it does not give."""
        fields = {}
        for name in OUTLET_FIELDS:
            ours, theirs = (np.array(each.texts[name], object) for each in (arrays, self.donors))
            fields[name] = np.where(is_new & ~ours.astype(bool), theirs[donor], ours).tolist()
        return fields

    def _screened(self, arrays: OrderArrays) -> OrderArrays:
        lines, limits = arrays.lines, self.limits
        numbers = {n: np.where(abs(v) > limits[n], np.nan, v) for n, v in arrays.numbers.items()}
        quantity = np.where(lines.quantity > limits[_ITEMS], 1, lines.quantity)
        price = np.where(lines.price > limits["line price"], np.nan, lines.price)
        lines = replace(lines, quantity=quantity, price=price)
        arrays = replace(arrays, numbers=numbers, lines=lines)
        if _PRICE in self.names and _TOTAL not in self.names:
            # No past line had a price, so there is no regression on the total: it stands as it is.
            total = self._numbers(arrays)[_TOTAL]
            numbers[_PRICE] = np.where(np.isnan(numbers[_PRICE]), total, numbers[_PRICE])
        return replace(arrays, numbers=numbers)

    def _numbers(self, arrays: OrderArrays) -> dict[str, Floats]:
        lines = arrays.lines
        listed = np.array([self.menu.get(dish, np.nan) for dish in lines.dishes])
        total = arrays.total(lines.quantity * np.where(np.isnan(lines.price), listed, lines.price))
        derived = {_ITEMS: arrays.item_count, _TOTAL: np.where(total > 0, total, np.nan)}
        return arrays.numbers | derived

    def _logs(self, arrays: OrderArrays) -> Floats:
        numbers = self._numbers(arrays)
        columns = np.array([numbers[name] for name in self.names])
        table = columns.reshape(len(self.names), len(arrays)).T
        return np.asarray(signed_log(table) - self.means)

    def _with_logs(self, arrays: OrderArrays, logs: Floats, gaps: Flags) -> OrderArrays:
        logs = logs + self.means
        numbers = dict(arrays.numbers)
        values = np.sign(logs) * np.expm1(abs(logs))
        for place in np.flatnonzero(gaps.any(axis=0) & self._is_input):
            name = self.names[place]
            least = 0 if name in (_ITEMS, _PRICE) else -np.inf
            numbers[name] = np.where(gaps[:, place], values[:, place].clip(least), numbers[name])
        return replace(arrays, numbers=numbers)

    @property
    def _is_input(self) -> Flags:
        return np.array([name != _TOTAL for name in self.names], bool)

    def _slopes(self, missing: Flags) -> Floats:
        known = self.logs[:, ~missing]
        ridge = known.T @ known + 0.1 * np.eye(known.shape[1])
        return np.linalg.solve(ridge, known.T @ self.logs[:, missing])

    def _nearest(
        self, known: Floats, missing: Flags, texts: dict[str, Floats], can_lend: Flags
    ) -> Ints:
        scale = self.logs[:, ~missing].std(axis=0) + 1e-3
        theirs = self.logs[:, ~missing] / scale
        distance = np.zeros((len(known), len(self.logs)))
        for ours, column in zip((known / scale).T, theirs.T, strict=True):
            distance += (ours[:, None] - column) ** 2
        for name, values in texts.items():
            distance += (values[:, None] != self.texts[name]) & (values != "")[:, None]
        lenders = np.flatnonzero(can_lend)
        return lenders[np.argsort(distance[:, lenders], axis=1, kind="stable")[:, :_NEIGHBOURS]]


def _stratified(near: Ints, order: Ints) -> Ints:
    """`DRAWS` of each row's donors, evenly spread along `order`."""
    places = ((np.arange(DRAWS) + 0.5) / DRAWS * near.shape[1]).astype(int)
    return np.asarray(order[np.sort(order.argsort()[near], axis=1)[:, places]])


def _limit(values: Floats) -> float:
    sizes = abs(values[np.isfinite(values) & (values != 0)])
    return float(_ABSURD * np.quantile(sizes, 0.99, method="lower")) if sizes.size else np.inf


def _patterns(gaps: Flags) -> Iterator[tuple[Ints, Flags]]:
    """The rows that lack the same fields, and those fields."""
    rows = np.flatnonzero(gaps.any(axis=1))
    if rows.size:
        patterns, kind = np.unique(gaps[rows], axis=0, return_inverse=True)
        yield from ((rows[kind == number], pattern) for number, pattern in enumerate(patterns))
