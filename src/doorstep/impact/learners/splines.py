"""Adaptive regression splines, after Friedman's MARS: slopes, bends, steps and their products.

Trees draw a slope as many noisy steps, and that error becomes bias in an effect. These few terms
take the smooth part of a target first.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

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
    """A basis function of one control. A bend is a hinge."""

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


def shapes_of(controls: Controls, splined: list[int], rng: np.random.Generator) -> list[Shape]:
    """The candidates, with steps and bends for the `splined` columns only.

    Knots move with `rng`, so that averaging several fits smooths them.
    """
    shapes = []
    for index, column in enumerate(np.sort(controls.values.T)):
        filled = column[~np.isnan(column)]
        if len(filled) < len(column):
            shapes.append(Shape(index, "gap"))
        if index in controls.levels:
            shapes += [Shape(index, "level", code) for code in np.unique(filled)[:_LEVELS].tolist()]
        elif len(filled):
            shares = (np.arange(_KNOTS) + rng.uniform(0.2, 0.8)) / _KNOTS
            ranks = np.rint(np.array([0.002, 0.5, 0.998, *shares]) * (len(filled) - 1))
            low, middle, high, *knots = filled[ranks.astype(int)].tolist()
            if low < high:
                shapes.append(Shape(index, "slope", middle, low, high))
            if index in splined and np.any((low < filled) & (filled < high)):
                shapes += _knotted(index, knots, low, high)
    return shapes


def _knotted(column: int, knots: list[float], low: float, high: float) -> Iterator[Shape]:
    for knot in sorted(set(knots)):
        if low <= knot < high:
            yield Shape(column, "step", knot)
        if low < knot < high:
            yield Shape(column, "bend", knot, low, high)


def choose_terms(
    values: Floats, target: Floats, clusters: Ints, shapes: list[Shape], given: list[Term]
) -> list[Term]:
    """Forward selection: add the product of a chosen term and a shape that explains the most.

    A term must pass a cluster-robust test, so that neither outliers nor one seller's many rows
    can earn it a place.
    """
    terms = list(given)
    # Each of these has a row for each shape or term.
    candidates = columns_of([(shape,) for shape in shapes], values, np.float32).T
    chosen = columns_of(terms, values, np.float32).T
    basis = np.linalg.qr(chosen.T)[0].T
    squares = candidates**2
    spreads = [_spread(term, candidates, squares) for term in chosen]
    slopes = np.flatnonzero([shape.kind == "slope" for shape in shapes])
    residuals = ((target - target.mean()) / (target.std() or 1)).astype(np.float32)
    residuals -= (basis @ residuals) @ basis
    while shapes and len(terms) < _MOST_TERMS and residuals.var() > 1e-8:
        # Every product gets a rough score, and a shortlist its exact fall in squared error.
        fits = (candidates @ (chosen * residuals).T).T ** 2
        rough = fits / np.array(spreads)
        shortlist = np.unique(np.r_[_largest(rough), _largest(rough[: len(given)]), slopes])
        parent, shape = np.unravel_index(shortlist, rough.shape)
        products = chosen[parent] * candidates[shape]
        projections = products @ basis.T
        lengths = np.vecdot(products, products) - np.vecdot(projections, projections)
        gain = fits[parent, shape] / (lengths.clip(0) + 0.5)
        is_slope = np.isin(shortlist, slopes)
        bar = np.where(is_slope, _T_SQUARED_FOR_A_SLOPE, _T_SQUARED_TO_ENTER)
        # Between near equals, the plainer term carries over better to rows that it has not seen.
        order = np.argsort(-gain * np.select([is_slope, parent == 0], [2, 1.5], 1), kind="stable")
        for best in order[(gain > bar * residuals.var())[order]]:
            new = products[best] - projections[best] @ basis
            sums = np.bincount(clusters, new * residuals)
            if sums.sum() ** 2 > bar[best] * (sums @ sums):
                break
        else:
            return terms
        terms.append((*terms[parent[best]], shapes[shape[best]]))
        chosen = np.vstack([chosen, products[best]])
        spreads.append(_spread(products[best], candidates, squares))
        basis = np.vstack([basis, new / np.linalg.norm(new)])
        residuals -= basis[-1] * (basis[-1] @ residuals)
    return terms


def columns_of(terms: Sequence[Term], values: Floats, dtype: type = float) -> Floats:
    values = np.asfortranarray(values)
    columns: Floats = np.ones((len(values), len(terms)), dtype, order="F")
    for index, term in enumerate(terms):
        for shape in term:
            columns[:, index] *= shape(values)
    return columns


def _spread(column: Floats, candidates: Floats, squares: Floats) -> Floats:
    """The sum of squares, about its mean, of this column's product with each candidate."""
    sums = squares @ column**2 - (candidates @ column) ** 2 / len(column)
    return np.asarray(sums.clip(0) + 1)


def _largest(scores: Floats) -> Ints:
    count = min(_SHORTLIST, scores.size)
    return np.argpartition(scores, -count, axis=None)[-count:]
