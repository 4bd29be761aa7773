"""From a look at an export to settings, tried out on the export itself."""

import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Config, Settings, read_settings
from doorstep.core.settings.reading import ReadingSettings
from doorstep.demand.recipes.menus import MENU_SALES
from doorstep.demand.series.counts import VOLUME
from doorstep.init import sections
from doorstep.init.export import Export, look_at
from doorstep.init.features import candidates
from doorstep.init.place import country_of, timezone_of
from doorstep.prep.data.schemas import KITCHEN_ORDERS
from doorstep.risk.data.log import DISPATCHES
from doorstep.tables import Schema, Source, read_orders, read_table
from doorstep.tables.orders import ORDERS
from doorstep.tables.shipments import SHIPMENTS

# Each kind of table: the roles that give it away, and the command that takes it.
_KINDS = (
    (ORDERS, {"placed_at", "delivered_at"}, "eta backtest"),
    (KITCHEN_ORDERS, {"prep_minutes"}, "prep backtest"),
    (KITCHEN_ORDERS, {"ready_at"}, "prep backtest"),
    (DISPATCHES, {"delivered"}, "risk backtest"),
    (VOLUME, {"date", "orders"}, "demand backtest"),
    (MENU_SALES, {"week", "item", "quantity"}, "demand shares --menu NEXT_MENU"),
)


@dataclass(frozen=True)
class Proposal:
    text: str
    """The commented TOML."""
    findings: tuple[str, ...]
    problem: str | None
    """Why the export cannot be read with these settings yet."""
    command: str


def propose(source: Source, shipments: Source | None = None, config: Config = None) -> Proposal:
    """`config` may give what a file cannot: its encoding, date order, decimal mark and place."""
    given = read_settings(config)
    spelled = given.reading.model_dump(include={"encoding", "date_order", "decimal"})
    bare = Settings(reading=ReadingSettings(**spelled), calendar=given.calendar)
    export = look_at(source, bare)
    tracking = None if shipments is None else look_at(shipments, bare)
    schema, command = _kind(export) if tracking is None else (ORDERS, "eta backtest")
    parts = ("\n".join(lines) for lines in _sections(export, tracking, schema, given))
    text = "\n\n".join(parts) + "\n"

    settings = read_settings(tomllib.loads(text))
    findings = [f"{e.name}: a {e.preset.name} export" for e in (export, tracking) if e and e.preset]
    if "timezone" not in settings.calendar.model_fields_set:
        findings.append("Set timezone and country under [calendar]. Until then times are in UTC")
    try:
        if schema is ORDERS:
            table = read_orders(source, settings, shipments)
        else:
            table = read_table(source, schema, settings)
    except DoorstepError as problem:
        return Proposal(text, tuple(findings), str(problem), command)
    findings.append(f"{table.name}: {table.frame.height:,} rows of {schema.name} can be read")
    findings += replace(table, left_out=()).notes()
    return Proposal(text, tuple(findings), None, command)


def _kind(export: Export) -> tuple[Schema, str]:
    for schema, marks, command in _KINDS:
        if marks.issubset(export.columns_for(schema)):
            return schema, command
    return ORDERS, "eta backtest"


def _sections(
    export: Export, tracking: Export | None, schema: Schema, given: Settings
) -> Iterator[Iterable[str]]:
    found = export.columns_for(schema)
    if export.preset and schema is ORDERS:  # the same file serves risk
        found |= export.columns_for(DISPATCHES)
    both = [(export, found), *([(tracking, tracking.columns_for(SHIPMENTS))] if tracking else [])]
    kind = f"a {export.preset.name} export" if export.preset else f"read as {schema.name}"
    yield [
        f"# doorstep settings proposed for {sections.quoted(export.name)}, {kind}.",
        "# Check each line. Those that start with # are switched off.",
    ]
    if schema.takes_features:
        usual = export.preset.features if export.preset else ()
        chosen = [header for name in usual if (header := export.header(name))]
        yield sections.features(chosen, candidates(export, found, {*found.values(), *chosen}))

    needed = (role for role in schema.roles if role.needed and not (tracking and role.outcome))
    yield sections.columns(found, [role.name for role in needed if role.name not in found])
    if any(role.kind == "status" for role in schema.roles):
        yield sections.status(both)
    yield sections.reading(both, given.reading)
    yield sections.where(both)
    if tracking:
        yield sections.shipment_columns(both[1][1], SHIPMENTS)

    country = given.calendar.country or country_of(export)
    if "timezone" in given.calendar.model_fields_set:
        yield sections.calendar(country, given.calendar.timezone)
    else:
        yield sections.calendar(country, timezone_of(export, found.get("placed_at"), country))
    if schema is ORDERS:
        yield sections.eta(found)
