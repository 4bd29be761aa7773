"""From a look at an export to settings, tried out on the export itself."""

from dataclasses import dataclass, replace
from pathlib import Path

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Config, Settings, read_settings
from doorstep.core.settings.reading import ReadingSettings
from doorstep.init import jobs
from doorstep.init.draft import Draft
from doorstep.init.export import SPELLING, look_at
from doorstep.tables.sources import files_in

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


def propose(source: str, shipments: str | None, config: Config, folder: Path) -> Proposal:
    """Settings to keep in `folder`.

    `config` may give what a file cannot: its encoding, date order, decimal mark and place.
    """
    given = read_settings(config)
    spelled = ReadingSettings(**given.reading.model_dump(include=SPELLING, exclude_unset=True))
    bare = Settings(reading=spelled, calendar=given.calendar)
    export = look_at(source, bare)
    tracking = None if shipments is None else look_at(shipments, bare)
    paths = _seen_from(folder, source), shipments and _seen_from(folder, shipments)
    draft = Draft(export, tracking, bare, paths)
    text, matches = draft.text(), draft.matches

    findings = [f"{e.name}: a {e.preset.name} export" for e in (export, tracking) if e and e.preset]
    if draft.timezone is None:
        findings.append("Set timezone and country under [calendar]. Until then times are in UTC")
    findings += [
        f'{export.name}: "{header}" was taken for {role} by its values alone. Check that'
        for role, header in matches.headers.items()
        if role in matches.by_values
    ]
    if draft.unused:
        findings.append(f"{export.name}: columns not used: {', '.join(draft.unused)}")
    if tracking is None and jobs.awaits_tracking(matches.headers.keys()):
        findings.append(f"{export.name}: {_TRACKING}")
    commands = {job.command: job.purpose for job in draft.served}
    try:
        table = draft.read()
    except DoorstepError as problem:
        return Proposal(text, tuple(findings), str(problem), commands)
    findings.append(f"{table.name}: {table.frame.height:,} rows of {draft.schema.name} can be read")
    findings += replace(table, left_out=()).notes()
    return Proposal(text, tuple(findings), None, commands)


def _seen_from(folder: Path, source: str) -> str:
    is_as_given = folder == Path() or not files_in(source)
    return source if is_as_given else str(Path(source).expanduser().absolute())
