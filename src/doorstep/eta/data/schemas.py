"""What a trained model reads: new orders, news of old ones, options and past promises."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from doorstep.core.names import ids_like
from doorstep.core.settings import Settings
from doorstep.core.settings.eta import EtaSettings
from doorstep.eta.data.current_promise import with_current_promise
from doorstep.eta.data.timeline import Timeline
from doorstep.tables import Role, Schema, Source, Table, read_orders, read_table
from doorstep.tables.orders import ORDERS, UNTRACKED
from doorstep.tables.roles import Kind

Features = Mapping[str, Kind]

NEW_ORDERS = replace(ORDERS.without_outcomes(), keeps_lines=True)
_OPTIONS = Schema(
    "options",
    (
        Role("option", "text"),
        Role("cost", "number", needed=True),
        *(role for role in NEW_ORDERS.roles if not role.needed),
    ),
)


def schema_for(features: Features, schema: Schema) -> Schema:
    """`schema` with the model's features, each read as the kind that it had in training."""
    known = {role.name for role in (*ORDERS.roles, *schema.roles)}
    own = (Role(name, kind) for name, kind in features.items() if name not in known)
    return replace(schema, roles=(*schema.roles, *own), takes_features=False)


def read_news(
    orders: Source, shipments: Source | None, features: Features, settings: Settings, tracked: bool
) -> Table:
    """A `tracked` shop's file needs its column of deliveries, or every order would look overdue."""
    if shipments is not None:
        return read_orders(orders, settings, shipments)
    schema = ORDERS if tracked else UNTRACKED
    roles = (replace(r, needed=False) if r.name == "placed_at" else r for r in schema.roles)
    return read_table(orders, schema_for(features, replace(schema, roles=tuple(roles))), settings)


def read_options(options: Source, features: Features, settings: Settings) -> pl.DataFrame:
    return read_table(
        options, schema_for(features, _OPTIONS), Settings(calendar=settings.calendar)
    ).frame


def read_tracked(
    recent_orders: pl.DataFrame, previous: Source | None, timeline: Timeline, settings: Settings
) -> pl.DataFrame:
    """The open orders, with the step that each was `promised` and last `told`, if known."""
    recent_orders = recent_orders.filter(status="open")
    without_wording = settings.model_copy(update={"eta": EtaSettings()})
    own = with_current_promise(recent_orders, without_wording)["current"]
    recent_orders = recent_orders.with_columns(promised=timeline.steps(own))
    if previous is None:
        return recent_orders
    kind: Kind = "date" if timeline.unit == "day" else "time"
    roles = (
        Role("order_id", "text", needed=True),
        Role("latest", kind, needed=True),
        Role("promised", kind),
    )
    plain = Settings(calendar=settings.calendar)
    earlier = read_table(previous, Schema("previous promises", roles, ("order_id",)), plain).frame
    if "promised" in earlier:
        # An estimate from `track` was told to nobody unless it stands in for a promise.
        earlier = earlier.drop_nulls("promised")
    steps = earlier.select(
        order_id=ids_like(earlier["order_id"], recent_orders["order_id"]),
        first=timeline.steps(earlier["promised" if "promised" in earlier else "latest"]),
        told=timeline.steps(earlier["latest"]),
    )
    return recent_orders.join(steps, "order_id", "left").with_columns(
        promised=pl.coalesce("first", "promised")
    )
