"""A quantity with a unit is converted or refused, never stripped."""

import math
from dataclasses import dataclass
from typing import Self

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings.reading import ReadingSettings
from doorstep.core.units import factor, unit_in
from doorstep.tables.roles import Role


@dataclass(frozen=True)
class Scale:
    """The unit that a column is wanted in, and the one that its bare numbers are in."""

    wanted: str | None
    """Empty for plain numbers, and None where the column may keep to a unit of its own."""
    bare: str | None

    @classmethod
    def of(cls, role: Role, header: str, reading: ReadingSettings) -> Self:
        named = unit_in(role.name)
        given = reading.units.get(role.name) or reading.units.get(header) or unit_in(header)
        if not math.isfinite(role.low):  # a column of the user's own, unlike a role with limits
            return cls(given or named, given or named)
        if not named:
            return cls("", "")
        return cls(named, given if given and factor(given, named) else named)


def converted(
    values: pl.Series, units: pl.Series, role: Role, scale: Scale, file: str
) -> tuple[pl.Series, str | None]:
    """The values in one unit, and that unit if only the cells gave it. Null where none fits."""
    written = units.drop_nulls().unique().sort().to_list()
    wanted = scale.wanted
    if wanted is None:
        if any(factor(unit, written[0]) != 1 for unit in written):
            raise DoorstepError(
                f"{file}: {role.name} mixes units ({', '.join(written)}). Name the one to convert "
                f'to under [reading]: units = {{ "{role.name}" = "{written[0]}" }}'
            )
        return values, written[0] if written else None
    bare = factor(scale.bare or "", wanted) or 1
    plain = values if bare == 1 else values * bare
    if not written:
        return plain, None
    factors = {unit: factor(unit, wanted) for unit in written}
    if role.high == 1 and "%" in factors:
        factors["%"] = 0.01
    exact = values * units.replace_strict(factors, default=None, return_dtype=pl.Float64)
    result = plain.zip_with(units.is_null(), exact)
    if result.count() <= values.count() / 2:
        unfit = ", ".join(unit for unit, size in factors.items() if size is None)
        need = f"in {wanted}" if wanted else "as plain numbers"
        raise DoorstepError(f"{file}: {role.name} is in {unfit}. Write it {need}")
    return result, None
