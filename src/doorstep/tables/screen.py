"""Setting aside what cannot be right, and stopping when too much is."""

import polars as pl

from doorstep.core.errors import DoorstepError, quoted
from doorstep.tables.cells.times import localised
from doorstep.tables.roles import UNKNOWN_OUTCOME, Role
from doorstep.tables.rows import AT, Rows
from doorstep.tables.table import OUTCOME_UNKNOWN, ROW_DROPPED, SET_ASIDE, VALUE_IGNORED

_MUCH = 0.2
_FEW = 5


def account_for_faults(rows: Rows) -> None:
    """Record each cell that could not be read, and each unknown status word as a problem."""
    if any(role.needed and role.outcome for role in rows.schema.roles):
        rows.frame = rows.frame.with_columns(pl.lit(False).alias(UNKNOWN_OUTCOME))
    for role, reason, everywhere in rows.faults:
        places = rows.present(everywhere)
        is_label = role.kind == "flag" and (role.needed or role.outcome)
        if len(places) and (role.kind == "status" or is_label):
            words = rows.written(role.name, places).unique().sort()
            listed = quoted(words.to_list(), 30)
            problem = DoorstepError(
                f"{rows.raw.name}: {role.name} holds unknown words: {listed}. Under [status], "
                "map each to delivered, open, cancelled, returned, lost or ignore"
            )
            rows.problems.append(problem)
        else:
            _set_aside(rows, role, places, reason)


def drop_unfilled(rows: Rows, *, keys: bool) -> None:
    """Drop rows that lack a needed value: keys before records are merged, the rest after."""
    for role in rows.raw.roles:
        if not role.needed or role.outcome or (role.name in rows.key) != keys:
            continue
        if rows.frame[role.name].has_nulls():
            places = rows.frame.filter(pl.col(role.name).is_null())[AT]
            for entry in rows.entries:  # an unreadable value has its own reason already
                if entry["effect"][0] == ROW_DROPPED:
                    places = places.filter(~places.is_in(entry[AT].implode()))
            rows.record(places, role.name, f"{role.name} is empty", ROW_DROPPED)
            rows.frame = rows.frame.drop_nulls(role.name)


def screen_outcomes(rows: Rows) -> None:
    """Nothing happens to an order before it starts, and a delivery has a time."""
    start = rows.schema.start
    for role in rows.raw.roles:
        if role.outcome and role.kind in ("time", "date") and start and start in rows.frame:
            _screen_early(rows, role, start)
        if role.name == "delivered_at" and role.needed and "status" in rows.frame:
            untimed = (pl.col("status") == "delivered") & pl.col("delivered_at").is_null()
            places = rows.frame.select(pl.col(AT).filter(untimed & ~pl.col(UNKNOWN_OUTCOME)))
            _set_aside(rows, role, places.to_series(), "delivered, but with no time")


def stop_if_unusable(rows: Rows) -> None:
    if not rows.entries:
        return
    account = pl.concat(rows.entries).filter(pl.col("effect") != VALUE_IGNORED)
    bad = account[AT].n_unique()
    total = rows.frame.height + account.filter(effect=ROW_DROPPED)[AT].n_unique()
    if bad <= total * (_MUCH if bad >= _FEW else 0.5):
        return
    worst = account.filter(pl.col("reason") == pl.col("reason").mode().min()).row(0, named=True)
    value = "" if worst["value"] is None else f' ("{worst["value"]:.60}")'
    raise DoorstepError(
        f"{rows.raw.name}: {bad:,} of {total:,} rows cannot be used. Most often "
        f"{worst['reason']}, as in {rows.place(worst[AT])}{value}. "
        "Check that column, and [columns] in doorstep.toml"
    )


def account(rows: Rows) -> pl.DataFrame:
    if not rows.entries:
        return pl.DataFrame(schema=SET_ASIDE)
    return pl.concat(rows.entries).sort(AT, maintain_order=True).drop(AT)


def _screen_early(rows: Rows, role: Role, start: str) -> None:
    times, starts = rows.frame[role.name], rows.frame[start]
    early = (times < (starts.dt.date() if role.kind == "date" else starts)).arg_true()
    if early.is_empty():
        return
    headers = rows.raw.headers
    if role.kind == "time" and headers.get(role.name, role.name) == headers.get(start):
        mended = times.gather(early).dt.offset_by("1d")  # past midnight, on the order's own date
    else:
        mended = _mended(times.gather(early), starts.gather(early))
    rows.frame = rows.frame.with_columns(times.clone().scatter(early, mended))
    places = rows.frame[AT].gather(early).filter(mended.is_null())
    _set_aside(rows, role, places, f"{role.name} is before {start}")


def _mended(times: pl.Series, starts: pl.Series) -> pl.Series:
    """Times that only seem early: a bare date on the same day, or an hour that clocks repeat."""
    if not isinstance(times.dtype, pl.Datetime):
        return times.clear(len(times))
    again = localised(times.dt.replace_time_zone(None), times.dtype.time_zone or "UTC", "latest")
    is_bare_date = times == starts.dt.truncate("1d")
    return pl.select(
        pl.when(is_bare_date).then(starts).when(again >= starts).then(again)
    ).to_series()


def _set_aside(rows: Rows, role: Role, places: pl.Series, reason: str) -> None:
    if places.is_empty():
        return
    effect = VALUE_IGNORED
    if role.needed and role.outcome:
        effect = OUTCOME_UNKNOWN
        unknown = pl.col(UNKNOWN_OUTCOME) | pl.col(AT).is_in(places.implode())
        rows.frame = rows.frame.with_columns(unknown)
    elif role.needed:
        effect = ROW_DROPPED
    rows.record(places, role.name, reason, effect)
