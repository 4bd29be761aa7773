"""Looking names up whatever their letter case or spacing, while keeping them as they were spelt."""

from collections.abc import Iterable, Mapping
from typing import Self

from doorstep.core.names import folded


class NameIndex:
    """Numbers by name. The spelling that the model stored is tried first, which is quicker."""

    def __init__(
        self, numbers: Mapping[str, int], otherwise: int, empty: int | None = None
    ) -> None:
        self._numbers = {folded(name): n for name, n in reversed(list(numbers.items()))}
        self._spelt: dict[str | None, int] = {name: self._numbers[folded(name)] for name in numbers}
        self._spelt[None] = otherwise if empty is None else empty
        self._otherwise = otherwise

    @classmethod
    def counting(
        cls, names: Iterable[str], first: int, otherwise: int, empty: int | None = None
    ) -> Self:
        return cls({name: number for number, name in enumerate(names, first)}, otherwise, empty)

    def __call__(self, name: str | None) -> int:
        number = self._spelt.get(name)
        return self._numbers.get(folded(str(name)), self._otherwise) if number is None else number
