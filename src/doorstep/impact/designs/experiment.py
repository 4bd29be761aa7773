"""Reading the table for `compare`: each order's arm, day and cluster, and what came of it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.names import all_folded, folded, ids_like
from doorstep.core.settings import Settings
from doorstep.core.spellings import in_one_spelling
from doorstep.impact.columns import as_outcome, baseline_first, examples, named
from doorstep.impact.inference.assignment import randomised_unit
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
_MOST_ARMS = 20


@dataclass(frozen=True)
class Layout:
    """The columns that the user named. Those left empty are found by their usual names."""

    arm: str | None
    date: str | None
    cluster: str | None
    outcomes: tuple[str, ...]
    controls: tuple[str, ...]
    arms: tuple[str, ...]


@dataclass(frozen=True)
class Experiment:
    tables: list[Table]
    arms: tuple[str, ...]
    """The baseline, then the new policies."""
    cluster: str | None
    """The column of what was randomised, if not orders."""
    orders: pl.DataFrame
    """`arm`, a number for the `cluster`, and the `day`, which is empty in an undated trial."""
    outcomes: list[pl.Series]
    controls: list[pl.Series]


def read_experiment(
    source: Source, later: Source | None, layout: Layout, settings: Settings
) -> Experiment:
    """Read the assignments from `source`, and the outcomes from it or from `later`."""
    arms = (named(layout.arm, "text"),) if layout.arm else _ARMS
    times = (named(layout.date, "time"),) if layout.date else _DATES
    # Where whole days were randomised, they are clusters and cannot also be strata.
    by_day = tuple(named(role.name, "time") for role in times if role.name == layout.cluster)
    dates = () if by_day else times
    outcomes = tuple(map(named, layout.outcomes)) or _OUTCOMES
    controls = tuple(map(named, layout.controls)) or _CONTROLS
    _check_apart((*arms, *dates, *outcomes, *controls))
    order_id = Role("order_id", "text", needed=later is not None)
    roles = (order_id, *arms, *dates, *by_day, *controls, *(outcomes if later is None else ()))
    table = _read_assignments(source, roles, layout.cluster, settings)
    arm = _present(table, arms, "--arm")[0]
    filled = [column.name for column in table.frame if column.count()]
    date = next((role.name for role in dates if role.name in filled), None)
    table = _assigned(table, arm, date)

    frame = table.frame.with_columns(_labels(table.frame[arm]))
    chosen = _chosen(frame[arm], layout.arms, table.name)
    frame = frame.filter(pl.col(arm).is_in(chosen))
    orders = frame.select(arm=arm, day=pl.col(date).dt.date() if date else pl.lit(None, pl.Date))
    others = frame.drop(arm, *(role.name for role in (*outcomes, *dates)), strict=False)
    cluster = layout.cluster or randomised_unit(orders, others)
    remarks = _remarks(layout, cluster, pl.DataFrame() if date or by_day else others)
    table = replace(table, remarks=(*table.remarks, *remarks))
    orders = orders.with_columns(cluster=_numbered(frame, cluster))

    tables, results = [table], frame
    if later is not None:
        tables.append(_read_outcomes(later, (order_id, *outcomes), date, settings))
        results = _with_outcomes(frame.select(filter(None, ("order_id", date))), tables[1].frame)
    hint = "--outcome, or give a file of outcomes after this one" if later is None else "--outcome"
    return Experiment(
        tables,
        chosen,
        cluster,
        orders,
        [as_outcome(results[n], tables[-1].name) for n in _present(tables[-1], outcomes, hint)],
        [in_one_spelling(frame[role.name]) for role in controls if role.name in frame.columns],
    )


def _remarks(layout: Layout, cluster: str | None, undated: pl.DataFrame) -> Iterator[str]:
    if cluster != layout.cluster:
        yield (
            f"each {cluster} keeps to one arm, so the intervals take it as what was randomised. "
            "If it was not, name what was with --cluster"
        )
    if times := undated.select(pl.selectors.temporal()).columns:
        yield (
            f"no dates were used. If {' or '.join(times)} is when orders got their arm, name it "
            "with --date, to allow for drift and for changes in the split"
        )


def _read_assignments(
    source: Source, roles: tuple[Role, ...], cluster: str | None, settings: Settings
) -> Table:
    """With no `cluster`, every other column is read too, since any could be what was randomised."""
    names = [role.name for role in roles]
    if cluster:
        roles += () if cluster in names else (named(cluster, "text"),)
        return read_table(source, Schema("experiment", roles), settings)
    try:
        table = read_table(source, Schema("experiment", roles), settings, others=True)
    except DoorstepError:  # an unused column must not stop the run; a used one fails again below
        table = read_table(source, Schema("experiment", roles), settings)
        remark = "if customers or sellers were randomised, name their column with --cluster"
        return replace(table, remarks=(*table.remarks, remark))
    return replace(table, set_aside=table.set_aside.filter(pl.col("column").is_in(names)))


def _numbered(frame: pl.DataFrame, cluster: str | None) -> pl.Series:
    """A row with no cluster is one of its own."""
    own = -1 - pl.int_range(pl.len())
    if cluster not in frame.columns:
        return frame.select(own).to_series()
    units = frame[str(cluster)]
    units = units.dt.date() if units.dtype == pl.Datetime else units
    units = all_folded(units) if units.dtype == pl.String else units
    return frame.select(pl.lit(units.rank("dense")).cast(pl.Int64).fill_null(own)).to_series()


def _read_outcomes(
    later: Source, roles: tuple[Role, ...], date: str | None, settings: Settings
) -> Table:
    """One row an order or, where both files tell attempts apart, one row an attempt."""
    if date == _ATTEMPT.name:
        attempts = (*roles, replace(_ATTEMPT, needed=True))
        with suppress(MissingColumnError):
            return read_table(
                later, Schema("outcomes", attempts, ("order_id", _ATTEMPT.name)), settings
            )
    return read_table(later, Schema("outcomes", roles, ("order_id",)), settings)


def _with_outcomes(listed: pl.DataFrame, outcomes: pl.DataFrame) -> pl.DataFrame:
    """A parcel seldom leaves just when planned: its attempt is the nearest from that day on."""
    outcomes = outcomes.with_columns(ids_like(outcomes["order_id"], listed["order_id"]))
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


def _assigned(table: Table, arm: str, date: str | None) -> Table:
    """The orders in the experiment, each once, in an order that does not depend on the file's."""
    frame = table.frame.filter(pl.col(arm).is_not_null())
    outside = table.frame.height - frame.height
    remarks = [f"{outside:,} rows have no {arm}, so were not in the experiment"] if outside else []
    frame = frame.sort(sorted(frame.columns, key=lambda name: name != date))
    table = replace(table, frame=frame, remarks=(*table.remarks, *remarks))
    if date:
        table = table.setting_aside(pl.col(date).is_null(), date, f"no {date}")
    if "order_id" not in frame.columns:
        return table
    repeated = pl.col("order_id").is_not_null() & ~pl.col("order_id").is_first_distinct()
    return table.setting_aside(repeated, "order_id", "order listed again; its first listing counts")


def _labels(arm: pl.Series) -> pl.Series:
    if arm.dtype == pl.Boolean:
        return arm.replace_strict({True: "held out", False: "acted on"}, return_dtype=pl.String)
    return in_one_spelling(arm)


def _chosen(labels: pl.Series, asked: tuple[str, ...], file: str) -> tuple[str, ...]:
    """The baseline and the arms to set against it: all the others, unless some are named."""
    found = {folded(arm): arm for arm in baseline_first(labels.unique().to_list())}
    if len(found) < 2:
        held = f"only {examples(labels)}" if found else "nothing"
        raise DoorstepError(f"{file}: {labels.name} holds {held}. A comparison needs two policies")
    keys = list(dict.fromkeys(map(folded, asked)))
    if len(keys) < 2:
        keys = list(dict.fromkeys([*keys, *found]))
    if len(keys) > _MOST_ARMS or not set(keys) <= set(found):
        raise DoorstepError(
            f"{file}: {labels.name} holds {examples(labels)}. "
            f"Choose up to {_MOST_ARMS} of them with --arms BASELINE,NEW"
        )
    return tuple(found[key] for key in keys)
