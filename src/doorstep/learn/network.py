"""Small networks: JAX trains them, and NumPy runs the same forward function to predict."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from doorstep.core.arrays import Floats

Weights = dict[str, Floats]
Loss = Callable[[Any, Weights, Mapping[str, Any]], Any]
"""`loss(xp, weights, batch)`, where `xp` is the array module. Define it at module level."""


def dense_weights(rng: np.random.Generator, name: str, sizes: Sequence[int]) -> Weights:
    """He-initialised layers from `sizes[0]` inputs to `sizes[-1]` outputs."""
    weights = {}
    for layer, (inputs, outputs) in enumerate(pairwise(sizes)):
        scale = np.sqrt(2 / max(inputs, 1)) * (0.1 if layer == len(sizes) - 2 else 1)
        weights[f"{name}.{layer}.w"] = rng.normal(0, scale, (inputs, outputs)).astype(np.float32)
        weights[f"{name}.{layer}.b"] = np.zeros(outputs, np.float32)
    return weights


def dense(xp: Any, weights: Weights, name: str, inputs: Any) -> Any:
    """Run the layers called `name`, with ReLU between them."""
    layer = 0
    while f"{name}.{layer}.w" in weights:
        inputs = xp.maximum(inputs, 0) if layer else inputs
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
    """AdamW on a cosine schedule. Batches have one shape, so each network compiles once."""
    start, step = _optimiser(loss, decay)
    count = len(next(iter(rows.values())))
    epochs = -(-steps * batch // count)
    order = np.concatenate([rng.permutation(count) for _ in range(epochs)])
    state = start(weights)
    for number, picked in enumerate(order[: steps * batch].reshape(steps, batch)):
        pace = rate * min((number + 1) / 20, 1) * (1 + np.cos(np.pi * number / steps)) / 2
        sample = {name: values[picked] for name, values in rows.items()}
        weights, state = step(weights, state, sample, np.float32(pace))
    return {name: np.array(values) for name, values in weights.items()}


@cache
def _optimiser(loss: Loss, decay: float) -> tuple[Any, Any]:
    import jax
    import optax

    adam = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(1.0, weight_decay=decay))

    def step(weights: Any, state: Any, batch: Any, pace: Any) -> tuple[Any, Any]:
        slopes = jax.grad(lambda trial: loss(jax.numpy, trial, batch))(weights)
        changes, state = adam.update(slopes, state, weights)
        return jax.tree.map(lambda old, change: old + pace * change, weights, changes), state

    return jax.jit(adam.init), jax.jit(step)
