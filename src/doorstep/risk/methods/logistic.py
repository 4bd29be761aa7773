"""Logistic regression with one curve an input, each shrunk as far as its evidence says.

Every input has its own prior variance, set by MacKay's evidence updates. That needs no tuning
and keeps the model modest on data with little signal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from doorstep.core.arrays import Floats, Ints
from doorstep.risk.features.encoding import Input

KNOT_QUANTILES = (0.001, 0.05, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875, 0.95, 0.999)
MAX_CELLS = 2**27
"""The largest design matrix: past it, only the latest rows are used."""
MAX_STEPS = 12
MAX_STEP_IN_LOG_ODDS = 4.0
_CONVERGED, _NEW_HESSIAN_AFTER = 0.03, 0.3
"""Standard deviations of the change in the rows' log odds."""
_BLOCK = 2048
_VARIANCE_UPDATES, _INTERCEPT_VARIANCE = 4, 100
_FIRST_VARIANCE, _PRIOR_VARIANCE, _PRIOR_STRENGTH = 0.05, 0.01, 0.5


@dataclass(frozen=True)
class Curve:
    knots: Floats
    log_odds: Floats
    """Zero for the average training row."""


@dataclass(frozen=True)
class Logistic:
    curves: tuple[Curve, ...]

    @classmethod
    def fit(cls, matrix: Floats, columns: Sequence[Input], failed: Floats, offset: Floats) -> Self:
        knots = [_knots(values, column) for values, column in zip(matrix.T, columns, strict=True)]
        shapes = [_basis(len(at), column) for at, column in zip(knots, columns, strict=True)]
        basis = [np.vstack(blocks) for blocks in shapes]
        latest = slice(-(MAX_CELLS // sum(map(len, basis))), None)
        design, means = _design(matrix[latest], knots, basis)
        sizes = [1, *(len(block) for blocks in shapes for block in blocks)]
        groups = np.repeat(np.arange(len(sizes)), sizes)
        weights = _posterior_mode(design, groups, failed[latest], offset[latest])
        ends = np.cumsum([1, *map(len, basis)])
        parts = map(slice, ends[:-1], ends[1:])
        return cls(
            tuple(
                Curve(at, weights[part] @ shape - weights[part] @ means[part])
                for at, shape, part in zip(knots, basis, parts, strict=True)
            )
        )

    def terms(self, matrix: Floats) -> Floats:
        """What each input adds to the log odds of failing."""
        terms = np.empty_like(matrix)
        for place, curve in enumerate(self.curves):
            terms[:, place] = np.interp(matrix[:, place], curve.knots, curve.log_odds)
        return terms


def _knots(values: Floats, column: Input) -> Floats:
    if column.kind == "level":
        return np.arange(len(column.levels) + 1.0)
    if column.kind == "record":
        return np.array([-8.0, 8.0])
    knots = np.unique(np.quantile(values, KNOT_QUANTILES, method="nearest"))
    return knots.astype(float) if len(knots) > 1 else np.array([values.min(), values.max() + 1e-6])


def _basis(knots: int, column: Input) -> list[Floats]:
    """Blocks that share a prior variance. Each row is one shape's height at every knot."""
    if column.kind == "level":
        return [np.eye(knots)]
    if column.kind == "record":
        return [np.array([[-8.0, 8.0]])]
    trend = np.linspace(0, 1, knots)[None]
    steps = np.triu(np.ones((knots, knots)))[1:]
    return [trend, steps] if knots > 2 else [trend]


def _design(
    matrix: Floats, knots: Sequence[Floats], basis: Sequence[Floats]
) -> tuple[Floats, Floats]:
    """A row for the intercept, then a centred row for each shape; and the means taken out."""
    design = np.ones((1 + sum(map(len, basis)), len(matrix)), np.float32)
    row = 1
    for values, at, shapes in zip(matrix.T, knots, basis, strict=True):
        place = np.interp(values, at, np.arange(len(at)))
        left = place.astype(int)
        heights = shapes.astype(np.float32)
        block = design[row : row + len(shapes)]
        heights.take(left, axis=1, out=block, mode="clip")
        if (past_knot := (place - left).astype(np.float32)).any():
            block += np.diff(heights).take(left, axis=1, mode="clip") * past_knot
        row += len(shapes)
    means = design.mean(axis=1)
    design[1:] -= means[1:, None]
    return design, means


def _posterior_mode(design: Floats, groups: Ints, failed: Floats, offset: Floats) -> Floats:
    """Damped Newton steps, each followed by updates of the groups' prior variances."""
    weights = np.zeros(len(design))
    weights[0] = logit(np.clip(failed.mean(), 1e-6, 1 - 1e-6))
    log_odds = weights[0] + offset
    variances = np.full(groups[-1] + 1, _FIRST_VARIANCE)
    moved = np.inf
    for _ in range(MAX_STEPS):
        chance = expit(log_odds)
        if moved > _NEW_HESSIAN_AFTER:
            hessian, moved = _hessian(design, chance), 0
        target = design @ (failed - chance).astype(np.float32) + hessian @ weights
        for _ in range(_VARIANCE_UPDATES):
            variances[0] = _INTERCEPT_VARIANCE
            covariance = np.linalg.inv(hessian + np.diag(1 / variances[groups]))
            best = covariance @ target
            determined = np.bincount(groups, 1 - np.diag(covariance) / variances[groups])
            squares = np.bincount(groups, best**2) + _PRIOR_STRENGTH * _PRIOR_VARIANCE
            variances = squares / (determined + _PRIOR_STRENGTH)
        change = (best - weights).astype(np.float32) @ design
        share = MAX_STEP_IN_LOG_ODDS / max(np.abs(change).max(), MAX_STEP_IN_LOG_ODDS)
        weights += share * (best - weights)
        log_odds = log_odds + share * change
        moved += change.std()
        if change.std() < _CONVERGED:
            break
    return weights


def _hessian(design: Floats, chance: Floats) -> Floats:
    """The Hessian of the log loss, summed over blocks of rows that fit the processor's cache."""
    root = np.sqrt(chance * (1 - chance), dtype=np.float32)
    hessian = np.zeros((len(design), len(design)))
    for start in range(0, len(root), _BLOCK):
        scaled = design[:, start : start + _BLOCK] * root[start : start + _BLOCK]
        hessian += scaled @ scaled.T
    return hessian
