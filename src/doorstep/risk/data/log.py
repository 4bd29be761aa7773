"""Reading dispatches, from a log of attempts or from an orders or shipments table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import ClassVar, Self

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.history.clock import without_mistyped
from doorstep.history.log import EventLog
from doorstep.history.personal import IDENTITIES
from doorstep.risk.data.action_log import ACTION_ROLES, actions_of
from doorstep.risk.data.contacts import concealed
from doorstep.risk.data.raw_features import (
    NO_ADDRESS,
    OF_THE_DISPATCH_TIME,
    OWN,
    features_of,
)
from doorstep.tables import Role, Schema, Source, Table, read_batches, read_orders, read_table
from doorstep.tables.roles import Kind, amounts, place, texts
from doorstep.workflows.model import Sources

KEY = ("order_id", "dispatched_at")
OUTCOME = ("known_at", "failed")
MAX_FEATURES = 50
_LEAVING = ("dispatched_at", "shipped_at", "placed_at")
"""The first of these that a table has stands for the dispatch."""
_TRACKED = ("shipped_at", "status", "delivered_at", "closed_at")

DISPATCHES = Schema(
    "dispatches",
    (
        Role("order_id", "text", needed=True),
        *(Role(name, "time") for name in _LEAVING),
        Role("delivered", "flag", outcome=True),
        Role("status", "status", outcome=True),
        Role("outcome_at", "time", outcome=True),
        Role("delivered_at", "time", outcome=True),
        Role("closed_at", "time", outcome=True),
        *ACTION_ROLES,
        *texts(*IDENTITIES, "address", "vendor_id", "carrier", "service", "channel"),
        *texts("payment_type", "category"),
        *amounts("attempt", "price", "item_count", "weight_g"),
        *place("dest"),
    ),
    key=KEY,
    start="placed_at",
    takes_features=True,
)


@dataclass(frozen=True)
class DispatchLog(EventLog):
    """A row for each attempt, with its features, its outcome and what the desk did."""

    key_mark: str | None = None
    """Identifies the key that phones and emails were hashed with."""

    key: ClassVar = KEY
    start: ClassVar = "dispatched_at"
    known_at: ClassVar = dict.fromkeys(OUTCOME, pl.col("known_at"))
    dated: ClassVar = OUTCOME
    clocked: ClassVar = ("dispatched_at", "known_at")

    def merge(self, news: pl.DataFrame, also: Sequence[str] = ()) -> Self:
        """An empty address has features too, which must not replace those of a real one."""
        if "address_words" in news:
            is_blank = pl.all_horizontal(pl.col(name) == x for name, x in NO_ADDRESS.items())
            news = news.with_columns(pl.when(~is_blank).then(pl.col(*NO_ADDRESS)))
        return super().merge(news, also)

    def _tidied(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns(rows[n].fill_null(x) for n, x in NO_ADDRESS.items() if n in rows)

    def concealed(self, mark: str | None) -> Self:
        frame, mark = concealed(self.frame, mark)
        return replace(self, frame=frame, key_mark=mark)


def read_history(
    sources: Sources, settings: Settings, like: pl.DataFrame | None = None
) -> DispatchLog:
    """A model passes the rows that it holds as `like`, so that new ones are read the same way."""
    source, shipments = sources.orders, sources.shipments
    assert source is not None
    table = _read(source, DISPATCHES, settings, None if like is None else feature_kinds(like))
    if shipments is not None:
        plain = settings.model_copy(update={"features": ()})
        table = _tracked(table, read_orders(source, plain, shipments))
    leaving = _leaving(table, like)
    if like is None and not {"delivered", "status"} & set(table.frame.columns):
        raise DoorstepError(
            f"{table.name} has no delivered or status column to say which dispatches failed. "
            "Map one under [columns], or add a tracking export with --shipments"
        )
    if leaving != "dispatched_at":
        table = replace(table, remarks=(*table.remarks, f"{leaving} stands for the dispatch"))
    table = table.setting_aside(pl.col(leaving).is_null(), leaving, f"{leaving} is empty")
    table = without_mistyped(table, leaving, None if like is None else like["dispatched_at"])
    frame = table.frame.with_columns(dispatched_at=leaving)
    outcome = _outcome(frame, settings.risk.outcome_known_after)
    rows = frame.select(*KEY, **outcome, **features_of(frame, settings.calendar))
    rows = rows.hstack(actions_of(frame, sources, settings))
    if leaving == "placed_at":
        rows = rows.drop(OF_THE_DISPATCH_TIME)
    return DispatchLog(rows.clear(), settings, (table,)).merge(rows)


def read_planned(
    source: Source, settings: Settings, features: Mapping[str, Kind], next_day: datetime
) -> Table:
    """Dispatches to rank, as their features."""
    table = _read(source, DISPATCHES.without_outcomes(), settings, features)
    frame = table.frame.with_columns(dispatch_time(table.frame.lazy(), next_day))
    return replace(table, frame=planned_features(frame, settings))


def planned_batches(
    source: Source, settings: Settings, features: Mapping[str, Kind]
) -> Iterator[Table]:
    """Dispatches to rank, as they were read."""
    schema = _with_features(DISPATCHES.without_outcomes(), features)
    return (_marked(table, features) for table in read_batches(source, schema, settings))


def dispatch_time(planned: pl.LazyFrame, next_day: datetime) -> pl.Expr:
    """Dispatches with no time leave together, no sooner than `next_day`."""
    given = [name for name in ("dispatched_at", "shipped_at") if name in planned.collect_schema()]
    latest = pl.max_horizontal(pl.lit(next_day), pl.col("^placed_at$").max())
    soonest = planned.select(latest).collect(engine="streaming").to_series()
    return pl.coalesce(*given, pl.lit(soonest).first()).alias("dispatched_at")


def planned_features(frame: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    return frame.select(*KEY, **features_of(frame, settings.calendar))


def feature_kinds(rows: pl.DataFrame) -> dict[str, Kind]:
    """How each of the user's own columns was read."""
    kinds: dict[pl.DataType, Kind] = {pl.String(): "text", pl.Boolean(): "flag"}
    return {
        name.removeprefix(OWN): kinds.get(dtype, "number")
        for name, dtype in rows.schema.items()
        if name.startswith(OWN)
    }


def _read(
    source: Source, schema: Schema, settings: Settings, features: Mapping[str, Kind] | None
) -> Table:
    if len(settings.features) > MAX_FEATURES:
        raise DoorstepError(f"risk takes at most {MAX_FEATURES} features. List fewer")
    schema = schema if features is None else _with_features(schema, features)
    table = read_table(source, schema, settings)
    return _marked(table, table.features if features is None else features)


def _with_features(schema: Schema, features: Mapping[str, Kind]) -> Schema:
    roles = (*schema.roles, *(Role(name, kind) for name, kind in features.items()))
    return replace(schema, roles=roles, takes_features=False)


def _leaving(table: Table, like: pl.DataFrame | None) -> str:
    """The column that dates each dispatch."""
    choices = list(_LEAVING)
    if like is not None:  # or one order would be keyed by two different times
        choices = choices[:-1] if OF_THE_DISPATCH_TIME[0] in like.columns else choices[::-1]
    given = [name for name in choices if name in table.frame.columns]
    if not given:
        raise DoorstepError(
            f"{table.name} has no {' or '.join(choices)} column. Map one under [columns]"
        )
    return next((name for name in given if table.frame[name].count()), given[0])


def _tracked(table: Table, orders: Table) -> Table:
    """`table` with the shipping times and outcomes of `orders`."""
    found = [name for name in _TRACKED if name in orders.frame.columns]
    theirs = orders.frame.select("order_id", *found)
    frame = table.frame.drop("delivered", *found, strict=False).join(theirs, "order_id")
    return replace(table, frame=frame, set_aside=orders.set_aside, remarks=orders.remarks)


def _marked(table: Table, features: Iterable[str]) -> Table:
    """With the user's own columns under their marked names."""
    roles = {role.name for role in DISPATCHES.roles}
    own = [name for name in features if name in table.frame.columns and name not in roles]
    for name in own:
        if table.frame[name].dtype.is_temporal():
            raise DoorstepError(f'features: "{name}" holds times. List numbers, flags or text')
    return replace(table, frame=table.frame.rename({name: OWN + name for name in own}))


def _outcome(frame: pl.DataFrame, known_after: timedelta) -> dict[str, pl.Expr]:
    def given(name: str, dtype: pl.DataType) -> pl.Expr:
        return pl.col(name) if name in frame.columns else pl.lit(None, dtype)

    outcome_at, delivered_at, closed_at = (
        given(name, frame.schema["dispatched_at"])
        for name in ("outcome_at", "delivered_at", "closed_at")
    )
    status = given("status", pl.String())
    arrived = (status == "delivered") | delivered_at.is_not_null()
    by_status = pl.when(status.is_in(["returned", "lost"])).then(True).when(arrived).then(False)
    has_flags = "delivered" in frame.columns and frame["delivered"].count()
    failed = ~pl.col("delivered") if has_flags else by_status
    stamp = pl.coalesce(outcome_at, pl.when(failed).then(closed_at), delivered_at)
    # A bare date is known by the end of its day, and the rest just within `known_after`.
    end_of_day = stamp + timedelta(days=1, seconds=-1)
    stamp = pl.when(stamp.dt.time() == pl.time(0)).then(end_of_day).otherwise(stamp)
    sent = pl.col("dispatched_at")
    believable = pl.when(stamp >= sent).then(stamp)
    known_at = believable.fill_null(sent + (known_after - timedelta(seconds=1)))
    return {"failed": failed, "known_at": pl.when(failed.is_not_null()).then(known_at)}
