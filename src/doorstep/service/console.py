"""The console's page, and the requests that it makes."""

import math
from datetime import date, datetime
from typing import Annotated, Any

import polars as pl
from fastapi import FastAPI, HTTPException, Query
from fastapi.responses import HTMLResponse

from doorstep.core.names import folded
from doorstep.eta import EtaFollower
from doorstep.history.personal import IDENTITIES
from doorstep.ledger.outbox import Outbox
from doorstep.reports import charts
from doorstep.reports.drawing import Chart
from doorstep.reports.style import BAD, LIGHT, OURS
from doorstep.reports.templating import render
from doorstep.service import recording
from doorstep.service.health import warnings_about
from doorstep.service.lists import View, as_file
from doorstep.service.messages import Id, Parcel
from doorstep.service.overviews import Overviews
from doorstep.service.quote_routes import explanation
from doorstep.service.registry import ModelRegistry
from doorstep.workflows.follow import Follower
from doorstep.workflows.notices import as_message

_SUGGESTED = 50
_SHOWN = ("vendor_id", "carrier", "service", "dest_city", "dest_region", "dest_postcode")
_MOST_BARS = 14
_BARS = {"Sooner": LIGHT, "As promised": OURS, "Late": BAD}
_POLICY = (
    "default-src 'none'; connect-src 'self'; img-src data:; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; frame-ancestors 'none'; form-action 'none'; base-uri 'none'"
)


def page(template: str, **values: object) -> HTMLResponse:
    text = render(template, "doorstep.service", **values)
    return HTMLResponse(text, headers={"Content-Security-Policy": _POLICY})


def add_console_routes(app: FastAPI, registry: ModelRegistry, simulated: bool) -> None:
    overviews = Overviews(registry)

    @app.get("/", include_in_schema=False)
    async def console() -> HTMLResponse:
        return page("console.html", simulated=simulated)

    @app.get("/v1/status")
    def status() -> dict[str, Any]:
        """What the console shows: each job's figures, the models, and what is amiss."""
        models = [
            {"seat": name, "version": entry.live.version, "about": repr(entry.live.saved)}
            for name, entry in registry.served.items()
        ]
        return {
            "warnings": warnings_about(registry),
            "models": models,
            "unmatched": len(registry.unmatched()),
        } | {job: overview.figures for job, overview in overviews.all().items()}

    @app.get("/v1/console/lists/{name}", include_in_schema=False, response_model=None)
    def listed(name: str, view: Annotated[View, Query()]) -> Any:
        if (rows := overviews.listed(name)) is None:
            raise HTTPException(404, "this service has no such list")
        rows = view.of(rows)
        if view.download:
            return as_file(rows, f"{name}.{view.download}")
        shown = rows.slice(view.offset, view.limit).fill_nan(None)
        return {"total": rows.height, "rows": shown.to_dicts()}

    @app.get("/v1/console/order", include_in_schema=False)
    def order(order_id: Annotated[Id, Query()]) -> dict[str, Any]:
        if (found := recording.standing(order_id, registry)) is None:
            raise HTTPException(404, f"No order {order_id} is on record.")
        notices = Outbox(registry.ledger).notices(about=found["order_id"])
        listed = overviews.listed("dispatches")
        risks = [] if listed is None else listed.filter(order_id=found["order_id"]).to_dicts()
        posted = [as_message(n) | {"at": n.at.astimezone(registry.zone)} for n in notices]
        return found | {"notices": posted, "dispatches": risks} | _about(order_id, registry)

    @app.get("/v1/console/forms", include_in_schema=False)
    def forms() -> dict[str, Any]:
        return {job: _fields(registry.served[job].live) for job in overviews.all()}

    @app.post("/v1/console/quote", include_in_schema=False)
    def quote(parcel: Parcel) -> dict[str, Any]:
        found = explanation(parcel, registry)
        return found | {"chart": _arrivals(found).html()}


def _about(order_id: str, registry: ModelRegistry) -> dict[str, Any]:
    """An order's fields, the reasons for its promise, and the slow lanes that it is in."""
    record = registry.ledger.order_record(order_id)
    row = record.row()
    placed = row["placed_at"] and row["placed_at"].astimezone(registry.zone)
    about = {"placed_at": placed, "fields": {n: row[n] for n in _SHOWN if n in row}}
    if "eta" not in registry.served:
        return about
    live = registry.live(EtaFollower)
    promise = record.order and record.order.promise("eta")
    names = {folded(str(value)) for value in row.values()}
    lanes = [
        lane
        for lane in live.at(live.present()).slow_lanes().to_dicts()
        if lane["kind"] == "network" or {*map(folded, lane["name"].split("→"))} <= names
    ]
    reasons = live.reasons(record, promise) if promise else []
    return about | {"unit": live.timeline.unit, "reasons": reasons, "lanes": lanes}


def _fields(live: Follower[Any]) -> list[dict[str, Any]]:
    """What a job's form asks for: each field's kind, and its commonest values."""
    known = live.saved.examples if isinstance(live, EtaFollower) else live.saved_rows
    kinds = {role.name: role.kind for role in live.roles}

    def commonest(name: str) -> list[str]:
        if known.schema.get(name) != pl.String or name in IDENTITIES:
            return []
        counts = known[name].drop_nulls().rename("value").value_counts()
        counts = counts.sort("count", "value", descending=[True, False])
        return counts["value"].head(_SUGGESTED).to_list()

    return [
        {"name": name, "kind": kinds.get(name, "text"), "choices": commonest(name)}
        for name in sorted(live.fields - {"order_id"})
    ]


def _arrivals(quote: dict[str, Any]) -> Chart:
    """A bar for each day or, where there are too many steps, for each run of them."""
    steps = pl.DataFrame(quote["distribution"])
    by = pl.col("by")
    if steps.is_empty():
        return charts.stacked(steps, "")
    has_times = steps.schema["by"] != pl.Date
    read = datetime.fromisoformat if has_times else date.fromisoformat
    earliest, latest = read(quote["earliest"]), read(quote["latest"])
    sides = [list(_BARS)[(step >= earliest) + (step > latest)] for step in steps["by"]]
    size = math.ceil(steps.height / _MOST_BARS)
    label = ("by " if has_times or size > 1 else "") + ("%a %H:%M" if has_times else "%a %-d %b")
    bars = (
        steps.with_columns(side=pl.Series(sides))
        .group_by((pl.int_range(pl.len()) // size).alias("run"), maintain_order=True)
        .agg(
            by.last().dt.strftime(label),
            *(pl.col("chance").filter(side=side).sum().alias(side) for side in _BARS),
        )
    )
    return charts.stacked(bars.drop("run"), "Chance of arriving", percent=True, colours=_BARS)
