"""Small networks: one forward function, which Autograd differentiates and NumPy runs."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from doorstep.core.arrays import Floats

Weights = dict[str, Floats]
Loss = Callable[[Any, Weights, Mapping[str, Any]], Any]
"""`loss(xp, weights, batch)`, where `xp` is the array module."""
_MEAN_KEPT, _SQUARE_KEPT = 0.9, 0.999
"""Adam's two decay rates."""


def dense_weights(rng: np.random.Generator, name: str, sizes: Sequence[int]) -> Weights:
    """He-initialised layers from `sizes[0]` inputs to `sizes[-1]` outputs."""
    weights = {}
    for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
        scale = np.sqrt(2 / max(inputs, 1)) * (0.1 if layer == len(sizes) - 2 else 1)
        weights[f"{name}.{layer}.w"] = rng.normal(0, scale, (inputs, outputs)).astype(np.float32)
        weights[f"{name}.{layer}.b"] = np.zeros(outputs, np.float32)
    return weights


def relu(inputs: Any) -> Any:
    return inputs * (inputs > 0)


def dense(weights: Weights, name: str, inputs: Any) -> Any:
    """Run the layers called `name`, with ReLU between them."""
    layer = 0
    while f"{name}.{layer}.w" in weights:
        inputs = relu(inputs) if layer else inputs
        inputs = inputs @ weights[f"{name}.{layer}.w"] + weights[f"{name}.{layer}.b"]
        layer += 1
    return inputs


def train_network(
    loss: Loss,
    weights: Weights,
    rows: Mapping[str, Floats],
    rng: np.random.Generator,
    *,
    steps: int,
    batch: int = 256,
    rate: float = 3e-3,
    decay: float = 1e-2,
) -> Weights:
    """AdamW on a cosine schedule, with gradients clipped to a norm of 1."""
    import autograd.numpy

    slopes_of = autograd.grad(lambda trial, sample: loss(autograd.numpy, trial, sample))
    flat = np.concatenate([values.ravel() for values in weights.values()])
    parts = np.split(flat, np.cumsum([values.size for values in weights.values()])[:-1])
    views = {
        name: part.reshape(weights[name].shape) for name, part in zip(weights, parts, strict=True)
    }
    mean, square = np.zeros_like(flat), np.zeros_like(flat)

    count = len(next(iter(rows.values())))
    epochs = -(-steps * batch // count)
    order = np.concatenate([rng.permutation(count) for _ in range(epochs)])
    for step, picked in enumerate(order[: steps * batch].reshape(steps, batch), 1):
        with np.errstate(over="ignore"):  # far out, the slope of tanh is 1 / infinity
            found = slopes_of(views, {name: values[picked] for name, values in rows.items()})
        slopes = np.concatenate([found[name].ravel() for name in views], dtype=np.float32)
        slopes /= max(float(np.linalg.norm(slopes)), 1)
        mean += (1 - _MEAN_KEPT) * (slopes - mean)
        square += (1 - _SQUARE_KEPT) * (slopes**2 - square)
        scale = np.sqrt(square / (1 - _SQUARE_KEPT**step)) + 1e-8
        pace = rate * min(step / 20, 1) * (1 + math.cos(math.pi * (step - 1) / steps)) / 2
        flat -= pace * (mean / (1 - _MEAN_KEPT**step) / scale + decay * flat)
    return views
