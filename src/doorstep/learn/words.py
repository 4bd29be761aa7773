"""Word vectors for item names and descriptions: a truncated SVD of their co-occurrences."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from typing import Any, Self

import numpy as np

from doorstep.core.arrays import Floats

_MOST_DOCUMENTS = 30_000
_CONTEXT_WORDS = 1000
"""A word is described by how often it comes with these, the commonest."""
_GRAM_LENGTHS = (2, 3, 4)


@dataclass(frozen=True)
class WordVectors:
    words: tuple[str, ...]
    vectors: Floats
    """One row of length 1 a word."""

    @classmethod
    def learn(cls, documents: Sequence[Sequence[str]], size: int = 16, seed: int = 0) -> Self:
        """A document is texts that belong together, such as one order's items.

        The order of the documents, and of the texts in each, changes nothing.
        """
        split = cache(_words)
        sentences = sorted(
            [word for text in sorted(texts) for word in split(text)] for texts in documents
        )
        picked = np.random.default_rng(seed).permutation(len(sentences))[:_MOST_DOCUMENTS]
        sentences = [sentences[number] for number in picked if sentences[number]]
        if not sentences:
            return cls((), np.zeros((0, size), np.float32))
        counts = Counter(word for sentence in sentences for word in sentence)
        words = sorted(counts, key=lambda word: (-counts[word], word))
        association = _positive_pmi(sentences, words)
        values, directions = np.linalg.eigh((association.T @ association).toarray())
        values, directions = values[::-1][:size], directions[:, ::-1][:, :size]
        vectors = association @ directions / np.maximum(values, 1e-6) ** 0.25
        vectors = np.pad(vectors, ((0, 0), (0, size - vectors.shape[1])))
        # The vectors all lean one way, which would make every pair look alike.
        centred = vectors - vectors.mean(axis=0) if len(vectors) > 1 else vectors
        return cls(tuple(words), _unit(centred))

    @property
    def size(self) -> int:
        return int(self.vectors.shape[1])

    def of(self, texts: Sequence[str | None]) -> Floats:
        """A row of length 1 for each text; zeros where nothing in it resembles a known word."""
        numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}
        totals = np.zeros((len(numbers), self.size), np.float32)
        for text, number in numbers.items():
            for word in _words(text or ""):
                totals[number] += self._vector(word)
        return _unit(totals)[[numbers[text] for text in texts]]

    def _vector(self, word: str) -> Floats:
        """An unknown word borrows from those spelt most like it; rare n-grams count most."""
        if word in self._rows:
            return np.asarray(self.vectors[self._rows[word]])
        similarity = np.zeros(len(self.words), np.float32)
        for gram in _grams(word):
            if rows := self._rows_with_gram.get(gram):
                similarity[rows] += 1 / np.sqrt(len(rows))
        return _unit(similarity**3 @ self.vectors)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @cached_property
    def _rows_with_gram(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for row, word in enumerate(self.words):
            for gram in _grams(word):
                found[gram].append(row)
        return dict(found)


def _positive_pmi(sentences: list[list[str]], words: list[str]) -> Any:
    """A sparse matrix of each word's pointwise mutual information with each context word."""
    from scipy.sparse import coo_array

    numbers = {word: number for number, word in enumerate(words)}
    cells = [(row, numbers[word]) for row, each in enumerate(sentences) for word in sorted({*each})]
    present = coo_array((np.ones(len(cells)), np.transpose(cells))).tocsr()
    pairs = (present.T @ present[:, :_CONTEXT_WORDS]).tocoo()
    # Smoothing the contexts' shares keeps rare ones from standing out (Levy and Goldberg).
    contexts = pairs.sum(axis=0) ** 0.75
    expected = pairs.sum(axis=1)[pairs.row] * contexts[pairs.col] / contexts.sum()
    pairs.data = np.log(pairs.data / expected).clip(0)
    return pairs.tocsr()


def _words(text: str) -> list[str]:
    """Runs of letters, marks and digits. A regular expression's `\\w` would cut at marks."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    runs = groupby(plain, lambda sign: unicodedata.category(sign)[0] in "LMN")
    return ["".join(signs) for is_word, signs in runs if is_word]


def _grams(word: str) -> list[str]:
    marked = f"<{word}>"
    return sorted(
        {
            marked[start : start + length]
            for length in _GRAM_LENGTHS
            for start in range(len(marked) - length + 1)
        }
    )


def _unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)
