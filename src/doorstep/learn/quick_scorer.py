"""Scoring LightGBM's trees in NumPy, by QuickScorer (Lucchese and others, 2015).

Each tree's leaves are bits, from left to right. A split that a row fails clears the bits of the
leaves on its left, and the row ends in the lowest bit that remains. The bits that each feature
clears are tabulated between its thresholds, so no tree is walked and LightGBM is not loaded.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.learn.trees import Trees

_CACHED_ROWS = 512
_CATEGORICAL = 1
"""The bit of a `decision_type` that marks such a split."""


@dataclass(frozen=True)
class QuickScorer:
    """The sum of some boosters' raw scores, for up to 64 leaves a tree and inputs with no NaN."""

    features: Ints
    """The inputs that any split reads."""
    edges: Floats
    """Each bin's upper edge, as `feature + edge * 1j`: complex numbers sort by both in turn."""
    masks: Ints
    """`[bin, tree]`: the leaves that can still be reached."""
    values: Floats
    """Of every tree's leaves in turn."""
    offsets: Ints
    """Where each tree's leaves begin among the values."""

    @classmethod
    def of(cls, boosters: Sequence[Trees]) -> Self:
        trees = [_Tree.parse(text) for each in boosters for text in each.text.split("\nTree=")[1:]]
        splits: dict[int, list[tuple[int, _Split]]] = {0: []}
        for number, tree in enumerate(trees):
            for split in tree.splits:
                splits.setdefault(split.feature, []).append((number, split))
        sizes = np.array([len(tree.values) for tree in trees], np.int64)
        bits = np.min_scalar_type(2 ** int(sizes.max(initial=1)) - 1)

        features, edges, masks = sorted(splits), [], []
        for feature in features:
            own = np.unique([np.inf, *(edge for _, s in splits[feature] for edge in s.edges())])
            cleared = np.zeros((len(trees), len(own)), bits)
            for number, split in splits[feature]:
                cleared[number, split.goes_right(own)] |= split.left_leaves
            edges += [complex(feature, edge) for edge in own]
            masks.append(np.ascontiguousarray(~cleared.T))
        values = np.array([value for tree in trees for value in tree.values])
        offsets = np.cumsum(sizes) - sizes
        return cls(np.array(features), np.array(edges), np.concatenate(masks), values, offsets)

    def predict(self, inputs: Floats) -> Floats:
        if len(inputs) > _CACHED_ROWS:
            parts = np.array_split(inputs, len(inputs) // _CACHED_ROWS + 1)
            return np.concatenate([self.predict(part) for part in parts])
        keys = np.empty((len(self.features), len(inputs)), complex)
        keys.real, keys.imag = self.features[:, None], inputs.T.take(self.features, axis=0)
        reached = np.bitwise_and.reduce(self.masks.take(self.edges.searchsorted(keys), axis=0))
        leaves = np.bitwise_count(~(reached | -reached))  # the zeros below the lowest bit
        return np.asarray(np.add.reduce(self.values.take(self.offsets + leaves), axis=1))


@dataclass(frozen=True)
class _Split:
    feature: int
    threshold: float
    categories: list[int] | None
    """Those that go left, in a categorical split."""
    left_leaves: int
    """As bits."""

    def edges(self) -> Iterator[float]:
        if self.categories is None:
            yield self.threshold
        for category in self.categories or ():
            yield from (category - 0.5, category)

    def goes_right(self, values: Floats) -> Flags:
        if self.categories is None:
            return values > self.threshold
        return ~np.isin(values, self.categories)


@dataclass(frozen=True)
class _Tree:
    splits: list[_Split]
    values: list[float]
    """Of its leaves, from left to right."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """From a block of LightGBM's model text, in which child `~n` is leaf `n`."""
        lines = (line.split("=") for line in text.partition("\n\n")[0].splitlines()[1:])
        fields = {name: numbers.split() for name, numbers in lines}
        tree = cls([], [])

        def visit(node: int) -> int:
            """The leaves under a node, as bits."""
            if node < 0:
                tree.values.append(float(fields["leaf_value"][~node]))
                return 1 << len(tree.values) - 1
            left = visit(int(fields["left_child"][node]))
            feature = fields["split_feature"][node]
            threshold = float(fields["threshold"][node])
            is_categorical = int(fields["decision_type"][node]) & _CATEGORICAL
            categories = _categories(fields, int(threshold)) if is_categorical else None
            tree.splits.append(_Split(int(feature), threshold, categories, left))
            return left | visit(int(fields["right_child"][node]))

        visit(0 if fields["left_child"] else ~0)
        return tree


def _categories(fields: dict[str, list[str]], number: int) -> list[int]:
    """The members of a tree's numbered set, which is stored as 32-bit words."""
    first, last = map(int, fields["cat_boundaries"][number : number + 2])
    words = np.array(fields["cat_threshold"][first:last], "<u4")
    return np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little")).tolist()
