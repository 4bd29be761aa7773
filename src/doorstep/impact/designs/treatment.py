"""What a treatment column holds: yes and no, an amount, or several levels."""

from collections.abc import Sequence

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.names import folded
from doorstep.core.spellings import in_one_spelling
from doorstep.impact.columns import as_yes_no, bounded, examples, is_usual_baseline
from doorstep.impact.wording import label


def read_treatment(
    column: pl.Series, treated: str | None, baseline: Sequence[str], file: str
) -> tuple[pl.Series, str]:
    """The column, as yes/no unless it is an amount or levels, and what to call the treatment."""
    name = f"“{column.name}”"
    if column.dtype.is_numeric():
        column = bounded(column.cast(pl.Float64), file)
    elif column.dtype != pl.Boolean:
        column = as_yes_no(in_one_spelling(column.cast(pl.String)))
    values = column.drop_nulls().unique().sort()
    if len(values) < 2:
        held = f"is always {examples(column)}" if len(values) else "is empty"
        raise DoorstepError(
            f"{file}: the treatment {column.name} {held}. "
            "An effect needs rows that acted and rows that did not"
        )
    against = [_value(each, values, file) for each in baseline]
    if treated is not None:
        chosen = _value(treated, values, file)
    elif set(values[:3]) == {0, 1}:
        chosen = values[0] if against == [values[1]] else values[1]
    else:
        return column, name
    rest = [value for value in values if value != chosen]
    against = against or _usual(rest) or rest
    if chosen in against:
        raise DoorstepError(f'"{treated}" cannot be both --treated and --baseline')
    if len(values) > 2 or chosen == 0:
        others = " and ".join(map(label, against)) if len(against) <= 3 else "all the rest"
        name = f"{name} {label(chosen)}, against {others}{' together' * (len(against) > 1)},"
    return between(column, chosen, against), name


def between(column: pl.Series, treated: object, baseline: Sequence[object]) -> pl.Series:
    """Yes for one value, no for the baseline's, and empty for any other."""
    sides = {treated: True} | dict.fromkeys(baseline, False)
    return column.replace_strict(sides, default=None, return_dtype=pl.Boolean)


def baseline_of(
    column: pl.Series, named: Sequence[str], file: str, lowest: float | None = None
) -> float | str:
    """The level to measure the others against. `lowest` is the default for a continuous amount."""
    values = column.drop_nulls().unique().sort()
    if len(named) > 1:
        raise DoorstepError("name one --baseline, or choose one level with --treated")
    if lowest is not None:
        amount = pl.Series(named or [lowest]).cast(pl.Float64, strict=False)[0]
        if amount is None or not values[0] <= amount <= values[-1]:
            raise DoorstepError(f"--baseline must be from {values[0]:g} to {values[-1]:g}")
        return float(amount)
    found = [_value(each, values, file) for each in named] or _usual(values.to_list())
    if not found:
        raise DoorstepError(
            f"{file}: the treatment {column.name} holds {examples(column)}. Name the value that "
            "means acting with --treated, or the one to measure the others against with --baseline"
        )
    return found[0]


def _usual(values: Sequence[float | str]) -> list[float | str]:
    """Zero or else the lowest number, or a word that usually means no action."""
    if not isinstance(values[0], str):
        return [min(values, key=lambda value: (value != 0, value))]
    return [value for value in values if is_usual_baseline(str(value))][:1]


def _value(typed: str, values: pl.Series, file: str) -> float | str:
    """The column's own spelling of a value that the user typed."""
    word = pl.Series([typed.strip()])
    read = as_yes_no(word) if values.dtype == pl.Boolean else word.cast(values.dtype, strict=False)
    for value in values:
        if value == read[0] or folded(str(value)) == folded(typed):
            return value  # type: ignore[no-any-return]
    raise DoorstepError(
        f'{file}: the treatment {values.name} is never "{typed}": it holds {examples(values)}'
    )
