"""`[reading]`: what a file cannot say about itself."""

import io
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from doorstep.core.settings.section import Section
from doorstep.core.units import unit_named

DateOrder = Literal["dmy", "mdy", "ymd"]


def _as_words(value: object) -> list[str]:
    return [str(word) for word in (value if isinstance(value, list | tuple) else [value])]


Words = Annotated[tuple[str, ...], BeforeValidator(_as_words)]


class Condition(Section):
    """The values that a column must hold, and those that it must not."""

    only: Words = ()
    never: Words = ()


def _as_condition(value: object) -> object:
    return value if isinstance(value, dict | Condition) else {"only": value}


def _as_unit(word: str) -> str:
    if unit := unit_named(word):
        return unit
    raise ValueError(f'"{word}" is not a unit such as "kg", "km", "l" or "minutes"')


class ReadingSettings(Section):
    encoding: str = "utf-8-sig"
    date_order: DateOrder | None = None
    decimal: Literal[".", ","] | None = None
    units: dict[str, Annotated[str, AfterValidator(_as_unit)]] = Field(default_factory=dict)
    repeated_ids: Literal["stop", "newest", "parcels"] = "stop"
    per_line: tuple[str, ...] = ()
    where: dict[str, Annotated[Condition, BeforeValidator(_as_condition)]] = Field(
        default_factory=dict
    )
    shipment_columns: dict[str, str] = Field(default_factory=dict)

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), name)
        except LookupError:
            raise ValueError(f'"{name}" is not an encoding such as "cp1252" or "utf-16"') from None
        return name
