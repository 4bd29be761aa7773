"""One network for preparation, courier wait and hand-over: a shared body and a head for each."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from doorstep.core.arrays import Floats
from doorstep.core.settings.prep import PrepSettings
from doorstep.learn.distribution import sigmoid
from doorstep.learn.network import Weights, dense, dense_weights, relu, train_network
from doorstep.prep.data.outcomes import TARGETS
from doorstep.prep.features.encoding import WORD_SIZE, Inputs
from doorstep.prep.methods.losses import Loss, losses

_EMBEDDING = 4
_LEAST_SPREAD = 0.02
_MEMORY = 8
_BODY = (64, 32)
_BATCH = 512
_STEPS = (100, 3000)
_RATE = 6e-3
_DECAY = 2.0
_TABLE_SCALE = 0.3
_TARGET_WEIGHTS = (1.0, 0.1, 0.1)
"""Waits scatter far more than preparation times, and would otherwise take over the body."""

Batch = Mapping[str, Any]


@dataclass(frozen=True)
class Network:
    weights: Weights
    centre: Floats
    scale: Floats

    @classmethod
    def train(
        cls,
        inputs: Inputs,
        targets: Floats,
        code_counts: list[int],
        settings: PrepSettings,
        seed: int,
        epochs: int,
    ) -> Self:
        """Fit to `targets`, as multiples of their typical times. An empty one is masked."""
        rng = np.random.default_rng(seed)
        table = inputs["table"]
        blank = cls({}, table.mean(axis=0), np.maximum(table.std(axis=0), _LEAST_SPREAD))
        labels = {
            "target": np.nan_to_num(targets).astype(np.float32),
            "known": (~np.isnan(targets)).astype(np.float32),
        }
        rows = blank._standardised(inputs) | labels
        steps = int(np.clip(epochs * len(table) / _BATCH, *_STEPS))

        def fit(weights: Weights, rows: Inputs, steps: int) -> Weights:
            cost = partial(_cost, losses(settings))
            return train_network(
                cost, weights, rows, rng, steps=steps, batch=_BATCH, rate=_RATE, decay=_DECAY
            )

        embeddings = {
            f"embedding.{column}": rng.normal(0, 0.05, (count, _EMBEDDING)).astype(np.float32)
            for column, count in enumerate(code_counts)
        }
        context = _EMBEDDING * len(code_counts)
        beside = inputs["pickups"].shape[1]
        reads_lines = settings.encoder == "lstm" and inputs["present"].any()
        width = table.shape[1] + inputs["dishes"].shape[1] + context
        width += 2 * _MEMORY if reads_lines else WORD_SIZE
        weights = _layers(rng, width, beside) | (
            _lstm(rng, inputs["lines"].shape[2]) if reads_lines else {}
        )
        if settings.embeddings == "joint":
            return cls(fit(weights | embeddings, rows, steps), blank.centre, blank.scale)

        few = {name: rows[name] for name in ("codes", "pickups", "usual")}
        alone = fit(_layers(rng, context, beside) | embeddings, few | labels, steps // 4)
        embeddings = {name: alone[name] for name in embeddings}
        rows["context"] = _context(np, embeddings, rows.pop("codes"))
        return cls(fit(weights, rows, steps) | embeddings, blank.centre, blank.scale)

    @property
    def reads_lines(self) -> bool:
        return "lstm.w" in self.weights

    def predict(self, inputs: Inputs) -> Floats:
        return np.asarray(_forward(np, self.weights, self._standardised(inputs)))

    def order_embeddings(self, inputs: Inputs) -> Floats:
        return np.asarray(_order(np, self.weights, inputs))

    def _standardised(self, inputs: Inputs) -> Inputs:
        table = np.minimum(np.maximum((inputs["table"] - self.centre) / self.scale, -6), 6)
        # Padding that no order uses changes nothing, so it need not be read.
        used = max(1, int(inputs["present"].sum(axis=1).max()))
        lines = {name: inputs[name][:, :used] for name in ("lines", "present")}
        return inputs | lines | {"table": table}


def _cost(losses: tuple[Loss, ...], xp: Any, weights: Weights, batch: Batch) -> Any:
    shortfall = batch["target"] - _forward(xp, weights, batch)
    return sum(
        weight * xp.mean(batch["known"][:, target] * loss.of(xp, shortfall[:, target]))
        for target, (loss, weight) in enumerate(zip(losses, _TARGET_WEIGHTS, strict=True))
    )


def _forward(xp: Any, weights: Weights, batch: Batch) -> Any:
    parts = [batch["context"] if "context" in batch else _context(xp, weights, batch["codes"])]
    if "table" in batch:
        parts += [_TABLE_SCALE * batch["table"], batch["dishes"], _order(xp, weights, batch)]
    body = relu(dense(weights, "body", xp.concatenate(parts, axis=1)))
    # Past waits mislead the preparation head, so they join after the body.
    beside = xp.concatenate([body, batch["pickups"]], axis=1)
    prep, *others = TARGETS
    logs = [dense(weights, prep, body), *(dense(weights, name, beside) for name in others)]
    return batch["usual"] * xp.exp(xp.minimum(xp.concatenate(logs, axis=1), 4))


def _context(xp: Any, weights: Weights, codes: Any) -> Any:
    columns = range(codes.shape[1])
    return xp.concatenate([weights[f"embedding.{c}"][codes[:, c]] for c in columns], axis=1)


def _order(xp: Any, weights: Weights, batch: Batch) -> Any:
    """A bidirectional LSTM over the lines, with both directions side by side, or their mean."""
    if "lstm.w" not in weights:
        return batch["meaning"]
    lines, present = (
        xp.array([part, part[:, ::-1]]) for part in (batch["lines"], batch["present"][..., None])
    )
    output = cell = xp.zeros((2, lines.shape[1], _MEMORY), lines.dtype)
    for step in range(lines.shape[2]):
        seen = xp.concatenate([lines[:, :, step], output], axis=2)
        gates = seen @ weights["lstm.w"] + weights["lstm.b"]
        opened = sigmoid(xp, gates[..., _MEMORY:])
        let_in, keep, let_out = (opened[..., n * _MEMORY : (n + 1) * _MEMORY] for n in range(3))
        cell = xp.where(
            present[:, :, step], keep * cell + let_in * xp.tanh(gates[..., :_MEMORY]), cell
        )
        output = xp.where(present[:, :, step], let_out * xp.tanh(cell), output)
    return xp.concatenate([output[0], output[1]], axis=1)


def _layers(rng: np.random.Generator, width: int, beside: int) -> Weights:
    weights = dense_weights(rng, "body", [width, *_BODY])
    for name, extra in zip(TARGETS, (0, beside, beside), strict=True):
        weights |= dense_weights(rng, name, [_BODY[-1] + extra, 1])
    return weights


def _lstm(rng: np.random.Generator, width: int) -> Weights:
    gates = rng.normal(0, 0.5 / np.sqrt(width), (2, width + _MEMORY, 4 * _MEMORY))
    keeps_at_first = np.tile(np.repeat([0, 0, 1, 0], _MEMORY), (2, 1, 1))
    return {"lstm.w": gates.astype(np.float32), "lstm.b": keeps_at_first.astype(np.float32)}
