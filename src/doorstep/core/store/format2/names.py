"""Format 1's vocabularies kept each spelling of a name apart."""

from collections.abc import Callable, Sequence

import numpy as np

from doorstep.core.arrays import Floats
from doorstep.core.names import folded
from doorstep.core.store.stored import Stored

_TIME_BITS = 34


def folded_apart(
    words: Sequence[str], uses: Floats | None = None, fold: Callable[[str], str] = folded
) -> list[str]:
    """The words folded in place. Of several spellings, the most used or else the first is kept.

    The others end in a space, which no folded name does, so that they keep only their numbers.
    """
    forms, kept = [f"{word} " for word in words], set()
    for place in range(len(words)) if uses is None else np.argsort(-uses, kind="stable"):
        if (form := fold(words[place])) not in kept:
            kept.add(form)
            forms[place] = form
    return forms


def key_totals(stored: Stored, tally: dict[str, str], column: int, keys: int) -> Floats:
    """Each key's greatest total in one column of a tally."""
    totals, stamps = np.zeros(keys), stored.tensors[tally["stamps"]]
    np.maximum.at(totals, stamps >> _TIME_BITS, stored.tensors[tally["totals"]][:, column])
    return totals
