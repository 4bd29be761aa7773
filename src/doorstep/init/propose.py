"""From a look at an export to settings, tried out on the export itself."""

import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Config, Settings, read_settings
from doorstep.core.settings.reading import ReadingSettings
from doorstep.init import jobs, sections
from doorstep.init.export import Export, look_at
from doorstep.init.features import candidates
from doorstep.init.matches import Matches
from doorstep.init.matching import match
from doorstep.init.place import country_of, timezone_of
from doorstep.tables import Schema, Source, read_orders, read_table
from doorstep.tables.headers import AND
from doorstep.tables.orders import ORDERS
from doorstep.tables.shipments import SHIPMENTS

_TRACKING = (
    "it has no delivery times, so delivery dates will rest on the settings under [eta] and state "
    "no chance. For chances and a backtest, add your carrier's or tracking service's export with "
    "--shipments FILE"
)


@dataclass(frozen=True)
class Proposal:
    text: str
    """The commented TOML."""
    findings: tuple[str, ...]
    problem: str | None
    """Why the export cannot be read with these settings yet."""
    commands: dict[str, str]
    """Those that the file can serve, likeliest first, each with what it is for."""


def propose(source: Source, shipments: Source | None = None, config: Config = None) -> Proposal:
    """`config` may give what a file cannot: its encoding, date order, decimal mark and place."""
    given = read_settings(config)
    spelled = given.reading.model_dump(include={"encoding", "date_order", "decimal"})
    bare = Settings(reading=ReadingSettings(**spelled), calendar=given.calendar)
    export = look_at(source, bare)
    tracking = None if shipments is None else look_at(shipments, bare)
    matches = match(export, jobs.ROLES)
    served = jobs.jobs_for(export, matches.headers, is_tracked=tracking is not None)
    schema = served[0].schema if served else ORDERS
    matches = _for_jobs(matches, served)
    parts = ("\n".join(lines) for lines in _sections(export, tracking, matches, schema, given))
    text = "\n\n".join(parts) + "\n"

    settings = read_settings(tomllib.loads(text))
    findings = [f"{e.name}: a {e.preset.name} export" for e in (export, tracking) if e and e.preset]
    if "timezone" not in settings.calendar.model_fields_set:
        findings.append("Set timezone and country under [calendar]. Until then times are in UTC")
    findings += [
        f'{export.name}: "{header}" was taken for {role} by its values alone. Check that'
        for role, header in matches.headers.items()
        if role in matches.by_values
    ]
    if unused := _unused(export, matches):
        findings.append(f"{export.name}: columns not used: {', '.join(unused)}")
    if tracking is None and jobs.awaits_tracking(matches.headers.keys()):
        findings.append(f"{export.name}: {_TRACKING}")
    commands = {job.command: job.purpose for job in served}
    try:
        if schema is ORDERS:
            table = read_orders(source, settings, shipments)
        else:
            table = read_table(source, schema, settings)
    except DoorstepError as problem:
        return Proposal(text, tuple(findings), str(problem), commands)
    findings.append(f"{table.name}: {table.frame.height:,} rows of {schema.name} can be read")
    findings += replace(table, left_out=()).notes()
    return Proposal(text, tuple(findings), None, commands)


def _for_jobs(matches: Matches, served: Sequence[jobs.Job]) -> Matches:
    """Only the roles that the jobs read. One settings file serves them all."""
    found = dict(matches.headers)
    schemas = [job.schema for job in served]
    if not served or jobs.awaits_tracking(found.keys()) or ORDERS in schemas:
        schemas += [ORDERS, jobs.RISK.schema]
        found = {role: name for role, name in found.items() if role != "site" or name == role}
    elif all(job.command.startswith("demand") for job in served) and "placed_at" in found:
        day = found["placed_at"].partition(AND)[0]
        if "order_id" not in found or day == found.get("date"):  # of a day, not of a moment
            del found["placed_at"]
            found.setdefault("date", day)
    read = {role.name for schema in schemas for role in schema.roles}
    return replace(matches, headers={role: name for role, name in found.items() if role in read})


def _unused(export: Export, matches: Matches) -> list[str]:
    used = {part for header in matches.headers.values() for part in (header, *header.split(AND))}
    if export.preset:
        used |= {
            export.header(name) or "" for name in (*export.preset.features, *export.preset.where)
        }
    return [header for header in export.cells.columns if header not in used]


def _sections(
    export: Export, tracking: Export | None, matches: Matches, schema: Schema, given: Settings
) -> Iterator[Iterable[str]]:
    found, unused = matches.headers, _unused(export, matches)
    both = [(export, found)]
    if tracking:
        both.append((tracking, match(tracking, SHIPMENTS.roles, has_start=False).headers))
    kind = f"a {export.preset.name} export" if export.preset else f"read as {schema.name}"
    yield [
        f"# doorstep settings proposed for {sections.quoted(export.name)}, {kind}.",
        "# Check each line. Those that start with # are switched off.",
    ]
    is_orders = schema is ORDERS or jobs.awaits_tracking(found.keys())
    if schema.takes_features or is_orders:
        usual = export.preset.features if export.preset else ()
        chosen = [header for name in usual if (header := export.header(name))]
        yield sections.features(chosen, candidates(export, found, unused))

    needed = (role for role in schema.roles if role.needed and not (tracking and role.outcome))
    lacking = [role.name for role in needed if role.name not in found]
    yield sections.columns(found, matches.by_values, lacking, unused)
    if is_orders or any(role.kind == "status" for role in schema.roles):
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
    if is_orders:
        yield sections.eta(found, is_tracked=bool(tracking) or "delivered_at" in found)
