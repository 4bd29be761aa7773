"""How alike two items are, and what the nearest past items say about an item's popularity."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
from scipy.spatial.distance import cdist

from doorstep.core.arrays import Floats, Ints
from doorstep.demand.recipes.menus import LABELS
from doorstep.learn.words import WordVectors

_VECTOR_SIZE = 12
_MOST_NEIGHBOURS = 2000
_PENALTIES = (0.1, 0.3, 1.0, 3.0)


@dataclass(frozen=True)
class Similarity:
    """A row for each item of a catalogue."""

    terms: Any
    """Sparse TF-IDF rows of length 1, over words and labels."""
    vectors: Floats
    prices: Floats
    """Standardised logs; zero where unknown."""

    @classmethod
    def of(cls, items: pl.DataFrame, baskets: Sequence[Sequence[str]], seed: int) -> Self:
        text = pl.concat_str("item", "description", separator=" ", ignore_nulls=True)
        texts = items.select(text).to_series()
        labels = items.select(LABELS).rows()
        documents = [[text, *filter(None, row)] for text, row in zip(texts, labels, strict=True)]
        vectors = np.zeros((items.height, 0))
        if texts.str.contains(r"\s|[^\x00-\x7f]").any():  # bare codes have no words to learn
            learned = WordVectors.learn([*documents, *baskets], _VECTOR_SIZE, seed)
            vectors = learned.of(texts.to_list())
        logs = pl.when(pl.col("price") > 0).then(pl.col("price").log())
        prices = items.select(((logs - logs.mean()) / (logs.std() + 1e-6)).fill_null(0))
        return cls(term_rows(texts, items.select(LABELS)), vectors, prices.to_numpy())

    def crowding(self, weeks: Ints, items: Ints) -> Floats:
        """For each menu row, the log of how many items like it share its week, itself included."""
        entries = self.terms[items].tocoo()
        cells = weeks[entries.row] * self.terms.shape[1] + entries.col
        cell = np.unique(cells, return_inverse=True)[1]
        menu_totals = np.bincount(cell, entries.data)[cell]
        alike = np.bincount(entries.row, entries.data * menu_totals, len(items))
        return np.asarray(np.log(np.maximum(alike, 1)))

    def from_neighbours(self, sold: Ints, popularity: Floats) -> Floats:
        """Each item's popularity going by the other items alone: kernel ridge regression.

        `sold` lists items with a known `popularity`, the latest last. The penalty is chosen by
        leave-one-out error.
        """
        sold, popularity = sold[-_MOST_NEIGHBOURS:], popularity[-_MOST_NEIGHBOURS:]
        mean = popularity.mean()
        values, axes = np.linalg.eigh(self._kernel(sold, sold))
        fits = []
        for penalty in _PENALTIES:
            inverse = 1 / (values + penalty)
            coefficients = axes @ (inverse * (axes.T @ (popularity - mean)))
            fits.append((coefficients / (axes**2 @ inverse), coefficients))
        left_out_misses, coefficients = min(fits, key=lambda fit: np.sum(fit[0] ** 2))
        everything = np.arange(len(self.prices))
        blocks = np.array_split(everything, 1 + len(everything) // _MOST_NEIGHBOURS)
        predicted = mean + np.concatenate(
            [self._kernel(block, sold) @ coefficients for block in blocks]
        )
        predicted[sold] = popularity - left_out_misses
        return np.asarray(predicted)

    def _kernel(self, rows: Ints, columns: Ints) -> Floats:
        words = (self.terms[rows] @ self.terms[columns].T).toarray()
        meaning = np.exp(self.vectors[rows].astype(float) @ self.vectors[columns].T - 1)
        price = np.exp(-cdist(self.prices[rows], self.prices[columns]))
        return np.asarray(words * (1 + price) + 0.3 * meaning + 0.3 * price)


def term_rows(texts: pl.Series, labels: pl.DataFrame | None = None) -> Any:
    """TF-IDF of each text's words and labels; a label counts as two words."""
    words = texts.str.to_lowercase().str.extract_all(r"\w+").list.unique()
    parts = [pl.DataFrame({"term": words}).with_row_index().explode("term").with_columns(count=1.0)]
    for label in [] if labels is None else labels:
        named = f"{label.name}: " + label.str.to_lowercase()
        parts.append(pl.DataFrame({"term": named}).with_row_index().with_columns(count=2.0))
    rarity = (1 + len(texts) / pl.len().over("term")).log()
    entries = (
        pl.concat(parts)
        .drop_nulls()
        .select("index", column=pl.col("term").rank("dense") - 1, weight=pl.col("count") * rarity)
        .sort("index", "column")
        .with_columns(pl.col("weight") / pl.col("weight").pow(2).sum().over("index").sqrt())
    )
    places = (entries["index"].to_numpy(), entries["column"].to_numpy())
    shape = (len(texts), entries["column"].n_unique() + 1)
    return sparse.csr_array((entries["weight"].to_numpy(), places), shape)
