"""How prices and promotions move sales.

A Poisson regression compares each series with itself within blocks of a few weeks. An item's
coefficients are shrunk towards its category's, and those towards the whole shop's.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.demand.products.panel import Panel

_BLOCK_DAYS = {1: 56, 7: 91}
_PRIOR_SIZES = {"price": (2.0, 0.5, 0.5), "promotion": (1.0, 0.2, 0.2)}
"""The likely size of a coefficient for the shop, a category and an item."""
DIRECTION = {"price": -1, "promotion": 1}
_LONGEST_GAP_DAYS = 14
_DENSE = 0.9
_NEWTON_STEPS, _SWEEPS = 4, 20


@dataclass(frozen=True)
class Offers:
    values: dict[str, Floats]
    """By past and coming period and series: `promotion`, and log `price` less its mean."""
    usual_price: Floats
    """That mean, by series. NaN with no price."""
    effects: dict[str, Floats]
    """By series: the price elasticity, and the log lift of a promotion. Only for what varied."""
    is_dense: Flags
    """The series whose offers are known whether or not they sold."""

    @classmethod
    def of(cls, panel: Panel, exposure: Floats) -> Self:
        """`exposure` is zero where sales are unknown."""
        is_known = exposure[: panel.past] > 0
        is_dense = (panel.is_listed & is_known).sum(axis=0) >= _DENSE * is_known.sum(axis=0)
        values, usual = {}, np.full(panel.keys.height, np.nan, np.float32)
        if "promotion" in panel.offers:
            values["promotion"] = _promotions(panel)
        if "price" in panel.offers:
            prices = _prices(panel.offers["price"], values.get("promotion"))
            usual = prices[: panel.past].mean(axis=0, dtype=float).astype(np.float32)
            values["price"] = np.nan_to_num(prices - usual, copy=False)
        varied = {
            name: array
            for name, array in values.items()
            if np.ptp(array[: panel.past], axis=0).any()
        }
        effects = _effects(panel, varied, exposure, is_dense) if varied else {}
        return cls(values, usual, effects, is_dense)

    def lift(self, periods: slice | Ints, series: slice | Ints) -> Floats:
        logs = np.zeros(1, np.float32)
        for name, effect in self.effects.items():
            logs = logs + effect[series] * self.values[name][periods, series]
        return np.asarray(np.exp(logs.clip(-3, 3)))


def _promotions(panel: Panel) -> Floats:
    """A short gap between two past rows on promotion is on promotion too."""
    given = panel.offers["promotion"]
    filled = np.nan_to_num(given)
    last_on = np.full(given.shape[1], -np.inf)
    for period in range(panel.past):
        gap = period - last_on
        is_bridged = (filled[period] > 0) & (gap > 1) & (gap * panel.step <= _LONGEST_GAP_DAYS)
        for back in range(1, _LONGEST_GAP_DAYS // panel.step if is_bridged.any() else 0):
            filled[period - back, is_bridged & (back < gap)] = 1
        last_on = np.where(
            filled[period] > 0, period, np.where(panel.is_listed[period], -np.inf, last_on)
        )
    return filled


def _prices(given: Floats, promotion: Floats | None) -> Floats:
    """With no price given, the last one holds, unless it ended with a promotion."""
    filled = np.empty_like(given)
    last = regular = given[np.isfinite(given).argmax(axis=0), np.arange(given.shape[1])]
    for period, prices in enumerate(given):
        is_on = False if promotion is None else promotion[period] > 0
        last = np.where(np.isfinite(prices), prices, np.where(is_on, last, regular))
        regular = np.where(is_on, regular, last)
        filled[period] = last
    return filled


def _effects(
    panel: Panel, values: dict[str, Floats], exposure: Floats, is_dense: Flags
) -> dict[str, Floats]:
    count = panel.keys.height
    levels = [np.zeros(count, np.int64), panel.groups("category"), panel.groups("item")]
    precisions = np.array([_PRIOR_SIZES[name] for name in values]).T ** -2
    parts = [np.zeros((count, len(values))) for _ in levels]
    for _ in range(_NEWTON_STEPS):
        before = np.sum(parts, axis=0)
        gradient, curvature = _derivatives(panel, list(values.values()), exposure, is_dense, before)
        pooled = [_pooled(curvature, group) for group in levels]
        for _ in range(_SWEEPS):
            for level, group in enumerate(levels):
                others = np.sum(parts, axis=0) - parts[level] - before
                target = _pooled(gradient - np.einsum("sij,sj->si", curvature, others), group)
                solved = np.linalg.solve(
                    pooled[level] + np.diag(precisions[level]), target[..., None]
                )
                parts[level] = solved[group, :, 0]
    fitted = np.sum(parts, axis=0).astype(np.float32)
    return {
        name: DIRECTION[name] * (DIRECTION[name] * effect).clip(0)
        for name, effect in zip(values, fitted.T, strict=True)
    }


def _pooled(values: Floats, group: Ints) -> Floats:
    totals = np.zeros((group.max() + 1, *values.shape[1:]))
    np.add.at(totals, group, values)
    return totals


def _derivatives(
    panel: Panel, values: list[Floats], exposure: Floats, is_dense: Flags, effects: Floats
) -> tuple[Floats, Floats]:
    """Of each series' quasi-likelihood, with a free level in each block."""
    gradient = np.zeros_like(effects)
    curvature = np.zeros((*effects.shape, len(values)))
    misses, cells = np.zeros((2, len(effects)))
    length = _BLOCK_DAYS[panel.step] // panel.step
    for end in range(panel.past, 0, -length):
        block = slice(max(end - length, 0), end)
        varies = np.flatnonzero(np.any([np.ptp(each[block], axis=0) for each in values], axis=0))
        inputs = np.array([each[block, varies] for each in values])
        # Where only sales have rows, an offer seems to begin and end with one. Leave those out.
        is_edge = np.zeros(inputs.shape[1:], bool)
        changes = np.diff(inputs, axis=1).any(axis=0) & ~is_dense[varies]
        is_edge[1:] |= changes
        is_edge[:-1] |= changes
        weight = exposure[block, varies] * ~is_edge
        sold = panel.sold[block, varies] * (weight > 0)
        weight = weight * np.exp(np.einsum("kps,sk->ps", inputs, effects[varies]).clip(-5, 5))
        share = weight / weight.sum(axis=0).clip(1e-9)
        expected = share * sold.sum(axis=0)
        centred = inputs - np.sum(inputs * share, axis=1, keepdims=True)
        gradient[varies] += np.einsum("kps,ps->sk", centred, sold - expected)
        curvature[varies] += np.einsum("kps,lps->skl", centred * expected, centred)
        misses[varies] += np.sum((sold - expected) ** 2, axis=0)
        cells[varies] += expected.sum(axis=0)
    overdispersion = (misses / cells.clip(1e-9)).clip(1)[:, None]
    return gradient / overdispersion, curvature / overdispersion[..., None]
