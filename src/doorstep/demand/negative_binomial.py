"""The negative binomial distribution, by its mean and dispersion.

Its variance is mean + dispersion × mean².
"""

import numpy as np
from scipy import special

from doorstep.core.arrays import Floats

LEAST_DISPERSION = 1e-6


def quantile(mean: Floats, dispersion: Floats, level: Floats | float) -> Floats:
    mean, size, level = np.broadcast_arrays(mean, 1 / dispersion.clip(LEAST_DISPERSION), level)
    success = size / (size + mean.astype(float))
    counts = np.zeros(mean.shape)
    above_zero = success**size < level
    counts[above_zero] = special.nbdtrik(level[above_zero], size[above_zero], success[above_zero])
    return np.asarray(np.ceil(counts))


def chance_below(count: Floats, mean: Floats, dispersion: Floats) -> Floats:
    size = 1 / dispersion.clip(LEAST_DISPERSION)
    return np.asarray(special.betainc(size, count, size / (size + mean)))


def log_likelihood(count: Floats, mean: Floats, dispersion: Floats) -> Floats:
    size = 1 / dispersion.clip(LEAST_DISPERSION)
    ways = -special.betaln(size, count + 1) - np.log(size + count)
    return np.asarray(
        ways - size * np.log1p(mean / size) + special.xlogy(count, mean / (mean + size))
    )


def dispersion_derivatives(
    count: Floats, mean: Floats, dispersion: Floats
) -> tuple[Floats, Floats]:
    """The gradient and about the Fisher information of the loss, in log dispersion."""
    size = 1 / dispersion.clip(LEAST_DISPERSION)
    gradient = special.digamma(count + size) - special.digamma(size) - np.log1p(mean / size)
    gradient += (mean - count) / (size + mean)
    excess = mean / (mean + size)
    return size * gradient, 0.5 * excess**2 / (1 + dispersion / (1 + np.log1p(mean)))


def gamma_noise(
    variance: Floats | float, shape: tuple[int, ...], rng: np.random.Generator
) -> Floats:
    """Factors with a mean of 1."""
    scale = np.maximum(variance, LEAST_DISPERSION)
    return np.asarray(rng.gamma(1 / scale, scale, shape))
