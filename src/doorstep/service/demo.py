"""A simulated business to serve, moved in time so that its last order was placed just now."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
import polars.selectors as cs

from doorstep import eta, prep, risk
from doorstep.history.records import EVENT_NAMES
from doorstep.ledger import Event, Ledger, Order, Promise
from doorstep.service.registry import ModelRegistry
from doorstep.simulate import dispatches, kitchens, parcels
from doorstep.workflows.notices import post_notices

_ZONE = parcels.SETTINGS["calendar"]["timezone"]
_DAY, _WEEK = timedelta(days=1), timedelta(days=7)
_DESK = {"failure_cost": 12, "actions": [{"name": "call", "cost": 1, "effect": 0.4, "capacity": 6}]}


def demo_registry(folder: Path) -> ModelRegistry:
    """Three models, and a ledger of what came after their training. The parcels meet a storm."""
    now = datetime.now(ZoneInfo(_ZONE))
    ledger = Ledger(str(folder / "ledger.db"))
    paths = [folder / f"{job}.doorstep" for job in ("eta", "prep", "risk")]
    new = _parcels(paths[0], ledger, now)
    _meals(paths[1], ledger, now)
    _visits(paths[2], ledger, now)
    registry = ModelRegistry(paths, ledger)
    live = registry.live(eta.EtaFollower)
    live.put_on_record(new, ledger)
    registry.follow()
    post_notices(live, ledger, [])
    return registry


def _parcels(path: Path, ledger: Ledger, now: datetime) -> list[Order]:
    """Return the orders that are still to be promised."""
    trained = now - 4 * _WEEK
    today = now.replace(tzinfo=None)
    stormy = datetime.combine(parcels.STORM[0], datetime.min.time()) + _WEEK
    orders = parcels.simulate_parcels(16_000, days=170, vendors=20)
    orders = orders.drop("promised_date", "rating", "rated_at")
    orders = _moved(orders, (today - stormy) // _WEEK * _WEEK)
    history = parcels.exported(orders, trained.replace(tzinfo=None))
    eta.train(history, parcels.SETTINGS, as_of=trained, model="boosted").save(path)
    ledger.record_events(_events(orders, trained, now))
    return _orders(orders, eta.JOB, trained, now)


def _meals(path: Path, ledger: Ledger, now: datetime) -> None:
    trained = now - 2 * _DAY
    simulated = kitchens.simulate_kitchens(2400, days=17)
    meals = _ending(simulated.orders, now + _DAY)
    lines = simulated.lines
    model = prep.train(meals, parcels.SETTINGS, items=lines, as_of=trained, model="trees")
    model.save(path)
    items = lines.group_by("order_id").agg(items=pl.struct("item", "quantity", "price"))
    new = _orders(meals.join(items, "order_id"), prep.JOB, trained, now)
    model = model.update(meals, lines, as_of=now)
    quotes = (model.quote(order.fields | {"placed_at": order.placed_at}) for order in new)
    promises = [(Promise("prep", "main", "demo", quote),) for quote in quotes]
    ledger.record_orders([replace(o, promises=p) for o, p in zip(new, promises, strict=True)])
    ledger.record_events(_events(meals, trained, now))


def _visits(path: Path, ledger: Ledger, now: datetime) -> None:
    trained = now - 3 * _WEEK
    visits = _ending(dispatches.simulate_dispatches(5000, drift=0).drop("true_chance"), now + _WEEK)
    risk.train(visits, parcels.SETTINGS | {"risk": _DESK}, as_of=trained).save(path)
    outcome, arrived = pl.col("outcome_at"), pl.col("delivered")
    visits = visits.filter(_is_between("dispatched_at", trained, now + _DAY)).with_columns(
        delivered_at=pl.when(arrived).then(outcome), failed_at=pl.when(~arrived).then(outcome)
    )
    ledger.record_orders(_orders(visits, risk.JOB, trained - 3 * _WEEK, now))
    ledger.record_events(_events(visits, trained, now))


def _orders(rows: pl.DataFrame, job: Any, start: datetime, end: datetime) -> list[Order]:
    known = (role.name for role in job.schema.without_outcomes().roles if role.kind != "time")
    rows = rows.filter(_is_between("placed_at", start, end)).sort("placed_at")
    rows = rows.select(_utc("placed_at"), cs.by_name(*known, require_all=False))
    return [
        Order(row.pop("order_id"), row.pop("placed_at"), _filled(row) | {"jobs": [job.model.job]})
        for row in rows.to_dicts()
    ]


def _events(rows: pl.DataFrame, start: datetime, end: datetime) -> list[Event]:
    times = [f"{name}_at" for name in EVENT_NAMES if f"{name}_at" in rows]
    events = rows.unpivot(times, index="order_id", value_name="at")
    events = events.filter(_is_between("at", start, end))
    named = events.select("order_id", pl.col("variable").str.strip_suffix("_at"), _utc("at"))
    return [Event(*row) for row in named.rows()]


def _filled(row: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in row.items() if value is not None}


def _utc(column: str) -> pl.Expr:
    local = pl.col(column).dt.replace_time_zone(_ZONE, ambiguous="earliest", non_existent="null")
    return local.dt.convert_time_zone("UTC")


def _is_between(column: str, start: datetime, end: datetime) -> pl.Expr:
    return _utc(column).is_between(start.astimezone(UTC), end.astimezone(UTC))


def _moved(frame: pl.DataFrame, by: timedelta) -> pl.DataFrame:
    return frame.with_columns(cs.datetime() + by)


def _ending(frame: pl.DataFrame, end: datetime) -> pl.DataFrame:
    """Moved by whole days, so that its last order is placed within a day after `end`."""
    last: datetime = frame.select(pl.col("placed_at").max()).item()
    return _moved(frame, ((end.replace(tzinfo=None) - last).days + 1) * _DAY)
