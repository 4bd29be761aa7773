"""Reading the table for `compare`: each order's day, its policy and what came of it."""

from contextlib import suppress
from dataclasses import dataclass, replace

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.impact.columns import as_outcome, examples, named, one_spelling
from doorstep.tables import Role, Schema, Source, Table, read_table
from doorstep.tables.headers import MissingColumnError

_ARMS = (Role("arm", "text"), Role("held_out", "flag"))
_ATTEMPT = Role("dispatched_at", "time")
_PLANNED = "dispatched_at_right"
_DATES = (_ATTEMPT, Role("placed_at", "time"), Role("date", "time"))
_OUTCOMES = (
    Role("on_time", "flag", outcome=True),
    Role("promise_days", "number", outcome=True),
    Role("delivered", "flag", outcome=True),
)
_CONTROLS = (Role("p_delivered", "number"),)
_USUAL_BASELINES = ("held out", "control", "baseline", "current", "champion", "default", "old")


@dataclass(frozen=True)
class Layout:
    """The columns that the user named. Those left empty are found by their usual names."""

    arm: str | None
    date: str | None
    outcomes: tuple[str, ...]
    controls: tuple[str, ...]
    arms: tuple[str, ...]


@dataclass(frozen=True)
class Experiment:
    tables: list[Table]
    arms: tuple[str, str]
    """The baseline, then the new policy."""
    orders: pl.DataFrame
    """`day`, and whether the order got the `new` policy."""
    outcomes: list[pl.Series]
    controls: list[pl.Series]


def read_experiment(
    source: Source, later: Source | None, layout: Layout, settings: Settings
) -> Experiment:
    """Read the assignments from `source`, and the outcomes from it or from `later`."""
    arms = (named(layout.arm, "text"),) if layout.arm else _ARMS
    dates = (named(layout.date, "time"),) if layout.date else _DATES
    outcomes = tuple(map(named, layout.outcomes)) or _OUTCOMES
    controls = tuple(map(named, layout.controls)) or _CONTROLS
    _check_apart((*arms, *dates, *outcomes, *controls))
    order_id = Role("order_id", "text", needed=later is not None)
    roles = (order_id, *arms, *dates, *controls, *(outcomes if later is None else ()))
    table = read_table(source, Schema("experiment", roles), settings)
    arm, date = _present(table, arms, "--arm")[0], _present(table, dates, "--date")[0]
    table = _assigned(table, arm, date)
    frame, tables = table.frame, [table]
    if later is not None:
        tables.append(_read_outcomes(later, (order_id, *outcomes), date, settings))
        frame = _with_outcomes(frame, tables[1].frame)
    hint = "--outcome, or give a file of outcomes after this one" if later is None else "--outcome"
    measured = _present(tables[-1], outcomes, hint)

    labels = _labels(frame[arm])
    pair = _pair(labels, layout.arms, table.name)
    inside = labels.is_in(pair)
    frame = frame.filter(inside)
    return Experiment(
        tables,
        pair,
        pl.DataFrame({"day": frame[date].dt.date(), "new": labels.filter(inside) == pair[1]}),
        [as_outcome(frame[name], tables[-1].name) for name in measured],
        [one_spelling(frame[role.name]) for role in controls if role.name in frame.columns],
    )


def _read_outcomes(later: Source, roles: tuple[Role, ...], date: str, settings: Settings) -> Table:
    """One row an order or, where both files tell attempts apart, one row an attempt."""
    if date == _ATTEMPT.name:
        attempts = (*roles, replace(_ATTEMPT, needed=True))
        with suppress(MissingColumnError):
            return read_table(later, Schema("outcomes", attempts, ("order_id", date)), settings)
    return read_table(later, Schema("outcomes", roles, ("order_id",)), settings)


def _with_outcomes(listed: pl.DataFrame, outcomes: pl.DataFrame) -> pl.DataFrame:
    """A parcel seldom leaves just when planned: its attempt is the nearest from that day on."""
    if _ATTEMPT.name in outcomes:
        made, planned = pl.col(_ATTEMPT.name), pl.col(_PLANNED)
        outcomes = (
            outcomes.join(listed.select("order_id", _ATTEMPT.name), "order_id")
            .filter(made.dt.date() >= planned.dt.date())
            .sort((made - planned).abs(), made)
            .unique("order_id", keep="first")
            .drop(_ATTEMPT.name, _PLANNED)
        )
    return listed.join(outcomes, "order_id", "left", maintain_order="left")


def _check_apart(roles: tuple[Role, ...]) -> None:
    names = ["order_id", *(role.name for role in roles)]
    for name in names:
        if names.count(name) > 1:
            raise DoorstepError(f"{name} can be only one of id, arm, date, outcome and control")


def _present(table: Table, roles: tuple[Role, ...], option: str) -> list[str]:
    names = [role.name for role in roles if role.name in table.frame.columns]
    if not names:
        usual = " or ".join(role.name for role in roles)
        raise DoorstepError(f"{table.name} has no {usual} column. Name yours with {option}")
    return names


def _assigned(table: Table, arm: str, date: str) -> Table:
    """The orders in the experiment, each once, in an order that does not depend on the file's."""
    frame = table.frame.filter(pl.col(arm).is_not_null())
    outside = table.frame.height - frame.height
    remarks = [f"{outside:,} rows have no {arm}, so were not in the experiment"] if outside else []
    frame = frame.sort(date, pl.exclude(date))
    table = replace(table, frame=frame, remarks=(*table.remarks, *remarks))
    table = table.setting_aside(pl.col(date).is_null(), date, f"no {date}")
    if "order_id" not in frame.columns:
        return table
    repeated = pl.col("order_id").is_not_null() & ~pl.col("order_id").is_first_distinct()
    return table.setting_aside(repeated, "order_id", "order listed again; its first listing counts")


def _labels(arm: pl.Series) -> pl.Series:
    if arm.dtype == pl.Boolean:
        return arm.replace_strict({True: "held out", False: "acted on"}, return_dtype=pl.String)
    return one_spelling(arm)


def _pair(labels: pl.Series, chosen: tuple[str, ...], file: str) -> tuple[str, str]:
    found = labels.unique().to_list()
    arms = chosen or sorted(found, key=lambda arm: (arm.lower() not in _USUAL_BASELINES, arm))
    if len(found) < 2:
        held = f"only {examples(labels)}" if found else "nothing"
        raise DoorstepError(f"{file}: {labels.name} holds {held}. A comparison needs two policies")
    if len(arms) != 2 or not set(arms) <= set(found):
        raise DoorstepError(
            f"{file}: {labels.name} holds {examples(labels)}. Choose two with --arms BASELINE,NEW"
        )
    return arms[0], arms[1]
