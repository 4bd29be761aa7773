"""Column roles: what a kind of table needs, and what it understands when present."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

Kind = Literal["text", "number", "time", "date", "flag", "status", "any"]

UNKNOWN_OUTCOME = "unknown_outcome"
"""The flag, in a table with a needed outcome, on rows that are neither labelled nor open."""


@dataclass(frozen=True)
class Role:
    name: str
    kind: Kind
    needed: bool = False
    """The column must exist and, unless it is an outcome, be filled."""
    outcome: bool = False
    """Filled in later, so never a model input."""
    low: float = -math.inf
    high: float = math.inf


@dataclass(frozen=True)
class Schema:
    name: str
    roles: tuple[Role, ...]
    key: tuple[str, ...] = ()
    """Rows that share these columns are one record. Empty where rows may repeat."""
    start: str | None = None
    """The time that no outcome can come before."""
    takes_features: bool = False
    """Whether the columns listed in the `features` setting are read too."""

    keeps_lines: bool = False
    """Whether the table also gives the lines that each order was merged from."""

    def without_outcomes(self) -> Self:
        """The same table at the moment of asking, before anything has happened."""
        return replace(self, roles=tuple(role for role in self.roles if not role.outcome))


def texts(*names: str) -> tuple[Role, ...]:
    return tuple(Role(name, "text") for name in names)


def amounts(*names: str) -> tuple[Role, ...]:
    return tuple(Role(name, "number", low=0) for name in names)


def place(side: str) -> tuple[Role, ...]:
    """The `origin_` or `dest_` columns."""
    return (
        *texts(*(f"{side}_{part}" for part in ("postcode", "city", "zone", "region"))),
        Role(f"{side}_lat", "number", low=-90, high=90),
        Role(f"{side}_lon", "number", low=-180, high=180),
    )
