"""How well chances of failing rank, and how true they are."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats, Ints

BINS = 10
Z_95, Z_ONE_SIDED_99 = 1.96, 2.33
USABLE_AUC = 0.52


@dataclass(frozen=True)
class Quality:
    accuracy: float
    auc: float
    auc_error: float
    log_loss: float
    brier: float
    calibration_error: float

    @classmethod
    def of(cls, failed: Floats, chance: Floats) -> Self:
        bins = calibration(failed, chance, equal_count_bins(chance))
        of_outcome = np.clip(np.where(failed, chance, 1 - chance), 1e-15, 1)
        return cls(
            float(np.mean((chance >= 0.5) == failed)),
            *auc(failed, chance),
            float(-np.log(of_outcome).mean()),
            float(np.mean((chance - failed) ** 2)),
            float((bins["predicted"] - bins["observed"]).abs().to_numpy().mean()),
        )


def auc(failed: Floats, scores: Floats) -> tuple[float, float]:
    """The area under the ROC curve, and its standard error by Hanley and McNeil."""
    failures = float(failed.sum())
    successes = len(failed) - failures
    ranks = pl.Series(scores).rank().to_numpy()
    area = (ranks @ failed - failures * (failures + 1) / 2) / (failures * successes)
    variance = area * (1 - area)
    variance += (failures - 1) * (area / (2 - area) - area**2)
    variance += (successes - 1) * (2 * area**2 / (1 + area) - area**2)
    return float(area), float(np.sqrt(max(variance, 0) / (failures * successes)))


def has_signal(failed: Floats, scores: Floats) -> bool:
    area, error = auc(failed, scores)
    return area >= USABLE_AUC and area - Z_ONE_SIDED_99 * error > 0.5


def fixed_bins(chance: Floats) -> Ints:
    return np.asarray(np.minimum(chance * BINS, BINS - 1).astype(int))


def equal_count_bins(chance: Floats) -> Ints:
    """Tenths of the rows. Equal chances stay together."""
    edges = np.quantile(chance, np.arange(1, BINS) / BINS)
    return np.asarray(np.searchsorted(edges, chance))


def calibration(failed: Floats, chance: Floats, bins: Ints) -> pl.DataFrame:
    """Each bin's failure rate with Wilson's 95% interval.

    An inversion is a bin that failed less often than the less risky one before it.
    """
    rate, count = pl.col("observed"), pl.col("dispatches")
    prior = Z_95**2 / count
    centre = (rate + prior / 2) / (1 + prior)
    reach = (prior * (rate * (1 - rate) + prior / 4)).sqrt() / (1 + prior)
    return (
        pl.DataFrame({"bin": bins, "predicted": chance, "observed": failed.astype(float)})
        .group_by("bin")
        .agg(pl.len().alias("dispatches"), pl.mean("predicted", "observed"))
        .sort("bin")
        .with_columns(
            low=(centre - reach).clip(0, 1),
            high=(centre + reach).clip(0, 1),
            inversion=(rate.diff() < 0).fill_null(False),
        )
    )


def caught(failed: Floats, scores: Floats, reviewed: Floats) -> Floats:
    """The share of failures among each `reviewed` share of the rows, riskiest first."""
    _, tie = np.unique(-scores, return_inverse=True)
    rows, failures = (np.append(0, np.bincount(tie, each).cumsum()) for each in (None, failed))
    return np.asarray(np.interp(reviewed, rows / rows[-1], failures / failures[-1]))
