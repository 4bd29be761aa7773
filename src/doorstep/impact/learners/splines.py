"""Adaptive regression splines, after Friedman's MARS: slopes, bends, steps and their products.

Trees draw a slope as many noisy steps, and that error becomes bias in an effect. These few terms
take the smooth part of a target first.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from doorstep.core.arrays import Floats, Ints
from doorstep.impact.learners.controls import Controls

_KNOTS = 10
_LEVELS = 12
_MOST_TERMS = 50
_SHORTLIST = 30
_T_SQUARED_TO_ENTER = 10.0
_T_SQUARED_FOR_A_SLOPE = 4.0


@dataclass(frozen=True)
class Shape:
    """One function of one control."""

    column: int
    kind: Literal["slope", "bend", "step", "level", "gap"]
    knot: float = 0.0
    low: float = 0.0
    high: float = 1.0
    """Slopes go flat outside `low` to `high`, so that a wild value cannot run away."""

    def __call__(self, values: Floats) -> Floats:
        column = values[:, self.column]
        match self.kind:
            case "gap":
                return np.isnan(column)
            case "level":
                return np.asarray(column == self.knot)
            case "step":
                return column > self.knot
        floor = self.knot if self.kind == "bend" else self.low
        rise = (column.clip(floor, self.high) - self.knot) * (4 / (self.high - self.low))
        return np.where(np.isnan(rise), 0, rise)


Term = tuple[Shape, ...]
"""A product of shapes. The empty product is the intercept."""


def shapes_of(controls: Controls, rng: np.random.Generator) -> list[Shape]:
    """The candidates. Knots move with `rng`, so that averaging several fits smooths them."""
    shapes = []
    for index, column in enumerate(controls.values.T):
        filled = column[~np.isnan(column)]
        if len(filled) < len(column):
            shapes.append(Shape(index, "gap"))
        if index in controls.levels:
            shapes += [Shape(index, "level", code) for code in np.unique(filled)[:_LEVELS].tolist()]
        elif len(filled):
            places = (np.arange(_KNOTS) + rng.uniform(0.2, 0.8)) / _KNOTS
            low, middle, high, *knots = np.quantile(
                filled, [0.002, 0.5, 0.998, *places], method="nearest"
            ).tolist()
            if low < high:
                shapes.append(Shape(index, "slope", middle, low, high))
            two_valued = not np.any((low < filled) & (filled < high))
            for knot in sorted(set(knots)):
                if low <= knot < high and not two_valued:
                    shapes.append(Shape(index, "step", knot))
                if low < knot < high:
                    shapes.append(Shape(index, "bend", knot, low, high))
    return shapes


def choose_terms(
    values: Floats, target: Floats, clusters: Ints, shapes: list[Shape], given: list[Term]
) -> list[Term]:
    """Add, one at a time, the product of a chosen term and a shape that explains the most.

    A term must pass a cluster-robust test, so that neither outliers nor one seller's many rows
    can earn it a place.
    """
    terms = list(given)
    rows = len(target)
    candidates = columns_of([(shape,) for shape in shapes], values).astype(np.float32)
    slopes = np.flatnonzero([shape.kind == "slope" for shape in shapes])
    by_cluster = sparse.csr_array(
        (np.ones(rows, np.float32), (np.unique(clusters, return_inverse=True)[1], np.arange(rows)))
    )
    chosen = columns_of(terms, values).astype(np.float32)
    span = np.linalg.qr(chosen)[0]
    left = ((target - target.mean()) / (target.std() or 1)).astype(np.float32)
    left -= span @ (span.T @ left)
    squares = candidates**2
    spreads = [_spread(column, candidates, squares) for column in chosen.T]
    while shapes and len(terms) < _MOST_TERMS and left.var() > 1e-8:
        # Every product gets a rough score; only a shortlist is tested exactly.
        promise = ((chosen.T * left) @ candidates) ** 2 / np.array(spreads)
        simple = promise[: len(given)]
        shortlist = np.unique(np.r_[_largest(promise), _largest(simple), slopes])
        parent, shape = np.unravel_index(shortlist, promise.shape)
        products = chosen[:, parent] * candidates[:, shape]
        new = products - span @ (span.T @ products)
        fit = (left @ new) ** 2
        gain = fit / (np.einsum("ij,ij->j", new, new) + 0.5)
        sums = by_cluster @ (new * left[:, None])
        is_slope = np.isin(shortlist, slopes)
        bar = np.where(is_slope, _T_SQUARED_FOR_A_SLOPE, _T_SQUARED_TO_ENTER)
        passes = (fit > bar * np.einsum("ij,ij->j", sums, sums)) & (gain > bar * left.var())
        if not passes.any():
            break
        # Between near equals, the plainer term carries over better to rows that it has not seen.
        plainness = np.select([is_slope, parent == 0], [2, 1.5], 1)
        best = np.argmax(gain * passes * plainness)
        terms.append((*terms[parent[best]], shapes[shape[best]]))
        chosen = np.column_stack([chosen, products[:, best]])
        spreads.append(_spread(products[:, best], candidates, squares))
        span = np.column_stack([span, new[:, best] / np.linalg.norm(new[:, best])])
        left -= span[:, -1] * (span[:, -1] @ left)
    return terms


def columns_of(terms: Sequence[Term], values: Floats) -> Floats:
    columns = np.ones((len(values), len(terms)), order="F")
    for index, term in enumerate(terms):
        for shape in term:
            columns[:, index] *= shape(values)
    return columns


def _spread(column: Floats, candidates: Floats, squares: Floats) -> Floats:
    """The sum of squares, about its mean, of this column's product with each candidate."""
    sums = column**2 @ squares - (column @ candidates) ** 2 / len(column)
    return np.asarray(sums.clip(0) + 1)


def _largest(scores: Floats) -> Ints:
    return np.argsort(-scores, axis=None, kind="stable")[:_SHORTLIST]
