"""Orders given as dictionaries: checking one without building a frame, and typing many."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from typing import Annotated, Any, Protocol

import polars as pl
import polars.selectors as cs
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, create_model

from doorstep.core.errors import DoorstepError
from doorstep.tables.roles import Role

YEARS = range(1990, 2100)
LARGEST = 1e15
STRICTNESS = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True, str_max_length=1000)
_PANDAS_GAPS = ("NAType", "NaTType")


class Row(Protocol):
    """One order's fields by name: a dictionary, or a row from pandas."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


def _plausible(moment: datetime) -> datetime:
    if moment.year not in YEARS:
        raise ValueError(f"the year must be from {YEARS[0]} to {YEARS[-1]}")
    return moment


Time = Annotated[datetime, AfterValidator(_plausible)]


def annotation(role: Role) -> Any:
    if role.kind == "number":
        return Annotated[float, Field(ge=max(role.low, -LARGEST), le=min(role.high, LARGEST))]
    return {"time": Time, "flag": bool}.get(role.kind, str)


def row_type(roles: Iterable[Role], **others: Any) -> type[BaseModel]:
    """A validator of these roles, all optional, and of `others` as (type, default) pairs."""
    fields: dict[str, Any] = {
        f"field_{number}": (annotation(role) | None, Field(None, alias=role.name))
        for number, role in enumerate(roles)
        if role.name not in others
    }
    return create_model("Order", __config__=STRICTNESS, **fields, **others)


def read_row(order: Row, kind: type[BaseModel], zone: tzinfo) -> dict[str, Any]:
    """The checked fields, with `placed_at` in the business's zone and now if it is not given."""
    if not hasattr(order, "items"):
        raise DoorstepError(
            f"one order is a dictionary or a pandas row, not a {type(order).__name__}. "
            "For a table, use predict"
        )
    given = {name: value for name, value in order.items() if not _is_gap(value)}
    try:
        fields = kind.model_validate(given).model_dump(by_alias=True)
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"]))
        value = "" if problem["type"] == "missing" else f" {problem['input']!r:.60}"
        raise DoorstepError(f"{name}{value}: {problem['msg'].lower()}") from None
    fields["placed_at"] = local(fields["placed_at"] or datetime.now(zone), zone)
    return fields


def local(moment: datetime, zone: tzinfo) -> datetime:
    """A time with no zone is local to `zone`. One that a clock change skips moves an hour on."""
    zoned = moment if moment.tzinfo else moment.replace(tzinfo=zone)
    return zoned.astimezone(UTC).astimezone(zone)


def typed(rows: Sequence[Mapping[str, Any]], roles: Iterable[Role], zone: str) -> pl.DataFrame:
    """A column for each role. A value of another kind, which no model read then, is left empty."""
    kinds = {"number": pl.Float64(), "flag": pl.Boolean(), "time": pl.Datetime("us", "UTC")}
    given, columns = set().union(*rows), {}
    for role in roles:
        name, kind = role.name, kinds.get(role.kind, pl.String())
        values = [row.get(name) for row in rows] if name in given else [None] * len(rows)
        columns[name] = pl.Series(values, dtype=kind, strict=False)
    return pl.DataFrame(columns).with_columns(
        cs.datetime().dt.convert_time_zone(zone), pl.when(cs.float().is_finite()).then(cs.float())
    )


def _is_gap(value: object) -> bool:
    if isinstance(value, (str, float)):
        return value != value or value == ""
    return value is None or type(value).__name__ in _PANDAS_GAPS
