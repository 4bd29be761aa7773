"""The bodies of requests and answers. An order's fields are the column roles."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Annotated, Any, Literal, TypeVar

from fastapi import Body
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StrictInt,
    StrictStr,
    create_model,
)

from doorstep import eta, prep, risk
from doorstep.core.errors import DoorstepError
from doorstep.core.settings.eta import Target
from doorstep.history.records import EVENT_NAMES, EventName
from doorstep.service.registry import NotServedError
from doorstep.tables import Schema
from doorstep.tables.fields import LARGEST, STRICTNESS, YEARS, Time, annotation, local

MAX_BATCH = 1000
MAX_LINES = 100
CLOCK_SKEW = timedelta(minutes=5)
ACTIONS = ("action", "planned_action", "held_out")
EXAMPLE_ORDER = "EXAMPLE-1"
EXAMPLE_TIMES = ("2025-12-01T10:00:00Z", "2025-12-01T16:00:00Z")
"""The reference puts fresh ones in their place."""

Batch = Body(max_length=MAX_BATCH)
Item = TypeVar("Item")
Done = TypeVar("Done")
Id = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]+$")]
Number = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Scalar = bool | Annotated[StrictInt, Field(gt=-(2**63), lt=2**63)] | Number | StrictStr | None
Day = Annotated[date, Field(ge=date(YEARS[0], 1, 1), le=date(YEARS[-1], 12, 31))]


class Message(BaseModel):
    """Fields that are not listed may be a model's own features."""

    model_config = STRICTNESS | ConfigDict(extra="allow")

    def filled(self, zone: tzinfo) -> dict[str, Any]:
        """The fields that hold anything. A time with no zone is local to `zone`."""
        fields = self.model_dump(exclude_none=True)
        return {
            name: local(value, zone) if isinstance(value, datetime) else value
            for name, value in fields.items()
            if value not in ("", [])
        }


def in_the_past(name: str, moment: datetime) -> datetime:
    if moment > datetime.now(UTC) + CLOCK_SKEW:
        raise DoorstepError(f"{name}: {moment.isoformat()} is in the future. Check its time zone")
    return moment


def each(
    items: Sequence[Item], work: Callable[[Item], Done], *, numbered: bool = False
) -> list[Done]:
    """Name the item at fault, as the checks on a request's shape do."""
    done = []
    for number, item in enumerate(items):
        try:
            done.append(work(item))
        except NotServedError:
            raise
        except DoorstepError as error:
            is_named = numbered or len(items) > 1
            raise DoorstepError(f"{number}.{error}" if is_named else error) from None
    return done


@contextmanager
def within(name: str) -> Iterator[None]:
    """Name the field that holds the one at fault."""
    try:
        yield
    except DoorstepError as error:
        raise DoorstepError(f"{name}.{error}") from None


def with_roles(*schemas: Schema, less: tuple[str, ...] = ()) -> Any:
    roles = (role for schema in schemas for role in schema.without_outcomes().roles)
    fields: dict[str, Any] = {
        r.name: (annotation(r) | None, None) for r in roles if r.name not in less
    }
    return create_model("Fields", __base__=Message, **fields)


def example(**fields: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [fields]})


_PARCEL: dict[str, Any] = {"vendor_id": "V3", "dest_postcode": "EH4", "carrier": "Parcel network"}
_ParcelFields = with_roles(eta.JOB.schema)
_LineFields = with_roles(eta.JOB.schema, less=("order_id", "placed_at"))
_AllFields = with_roles(
    eta.JOB.schema, prep.JOB.schema, risk.JOB.schema, less=("items", "shipped_at", "dispatched_at")
)


class Parcel(_ParcelFields):  # type: ignore[valid-type, misc]
    """Give what is known. `placed_at` is now by default, and `on_time` the model's own target."""

    model_config = example(**_PARCEL)
    on_time: Target | None = None


class Line(_LineFields):  # type: ignore[valid-type, misc]
    """One line's own fields, such as its product, vendor and stock."""

    __pydantic_extra__: dict[str, Scalar]


class Cart(Parcel):
    """Fields beside `lines` are shared by them. `services` is all known ones by default."""

    model_config = example(
        dest_postcode="EH4", lines=[{"vendor_id": "V3"}, {"vendor_id": "V7", "restock_days": 4}]
    )
    lines: list[Line] = Field(min_length=1, max_length=MAX_LINES)
    services: list[Id] = Field(default_factory=list)


class Option(_ParcelFields):  # type: ignore[valid-type, misc]
    """A cost, and the fields of the order that this option changes."""

    option: str | None = None
    cost: Number


class Choice(BaseModel):
    model_config = ConfigDict(extra="forbid") | example(
        order=_PARCEL,
        by="2030-01-31",
        options=[{"carrier": "Economy post", "cost": 2.9}, {"carrier": "Own fleet", "cost": 6.5}],
    )
    order: Parcel
    options: list[Option] = Field(min_length=1, max_length=eta.MAX_OPTIONS)
    by: Day | Time = Field(union_mode="left_to_right")


class _Kept(_AllFields):  # type: ignore[valid-type, misc]
    __pydantic_extra__: dict[str, Scalar]
    lines: list[Line] = Field([], max_length=MAX_LINES)
    items: prep.Items = Field(default_factory=list)
    parcels: int | None = Field(None, ge=1, le=MAX_BATCH, description="How many it is split into.")


class NewOrder(_Kept):
    """Every field is kept for later models to learn from. `jobs` is all served ones by default."""

    model_config = example(
        order_id=EXAMPLE_ORDER, placed_at=EXAMPLE_TIMES[0], jobs=["eta"], **_PARCEL
    )
    order_id: Id
    on_time: Target | None = None
    jobs: list[Literal["eta", "prep", "risk"]] | None = Field(None, min_length=1)


_EVENT_TIMES: dict[str, Any] = {f"{name}_at": (Time | None, None) for name in EVENT_NAMES}
_Times: Any = create_model("Times", __base__=_Kept, **_EVENT_TIMES)


class Correction(_Times):
    """Fields to add or correct, and right times for events, such as `delivered_at`."""

    model_config = example(carrier="Own fleet")


class Erase(BaseModel):
    """A customer is named by `customer_id`, `customer_email` or `customer_phone`."""

    model_config = (
        STRICTNESS | ConfigDict(extra="forbid") | example(customers=["someone@example.com"])
    )
    orders: list[Id] = Field([], max_length=MAX_BATCH)
    customers: list[Id] = Field([], max_length=MAX_BATCH)


class NewEvent(Message):
    model_config = example(order_id=EXAMPLE_ORDER, event="shipped", at=EXAMPLE_TIMES[1])
    order_id: Id
    event: EventName
    at: Time
    event_id: Id | None = None
    parcel: Id | None = Field(None, description="Which one it is about, in a split order.")
    tracking_number: Id | None = Field(None, description="Names the parcel, and then its order.")
    corrected_at: Time | None = Field(None, description="Replaces this event's earlier reports.")
    withdrawn: bool = Field(False, description="Takes back the report of this event at this time.")
    action: Id | None = Field(None, description="For `dispatched`: what the desk did about it.")
    planned_action: Id | None = Field(None, description="As risk's answer gave it.")
    held_out: bool | None = Field(None, description="As risk's answer gave it.")


class _Terms(BaseModel):
    earliest: date | datetime
    likely: date | datetime
    latest: date | datetime
    chance: float | None = Field(description="Of arriving by `latest`, where that is known.")
    order_by: datetime = Field(description="The quote holds for orders placed before this.")
    on_time: float
    model: str


class _Remarks(BaseModel):
    unused: list[str] = Field(description="The fields sent that the model does not read.")
    unrecognised: dict[str, Any] = Field(description="The values that it has never seen.")


class Answer(_Remarks, _Terms):
    """Dates where the model's unit is the day, and times otherwise."""


class CartParcel(_Terms):
    lines: list[int] = Field(description="The indexes of the lines that it would hold.")


class CartOption(_Terms):
    service: str | None
    parcels: list[CartParcel]


class CartAnswer(_Remarks):
    options: list[CartOption]
