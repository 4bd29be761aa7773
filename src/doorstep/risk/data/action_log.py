"""What the desk did about each dispatch, from the table's own columns or from the saved lists."""

import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.names import all_folded, ids_like
from doorstep.core.settings import Settings
from doorstep.tables import Role, Schema, read_table
from doorstep.workflows.model import Sources

ACTION_ROLES = (
    Role("action", "text", outcome=True),
    Role("planned_action", "text", outcome=True),
    Role("held_out", "flag", outcome=True),
)
_LISTS = Schema(
    "lists",
    (
        Role("order_id", "text", needed=True),
        Role("dispatched_at", "time", needed=True),
        *ACTION_ROLES,
    ),
)


def actions_of(dispatches: pl.DataFrame, sources: Sources, settings: Settings) -> pl.DataFrame:
    """For each dispatch: the `action` that was due, folded, and whether it was `held_out`."""
    own = _actions(dispatches)
    if sources.lists is None:
        return own
    table = read_table(sources.lists, _LISTS, settings.for_roles())
    if not {"action", "planned_action"} & set(table.frame.columns):
        raise DoorstepError(f"{table.name} has no action column. Give the lists that rank wrote")
    ids = ids_like(table.frame["order_id"], dispatches["order_id"])
    listed = _actions(table.frame).with_columns(table.frame["dispatched_at"], order_id=ids)
    # A list's time may have been a guess, so each of its rows goes to the nearest attempt.
    attempts = dispatches.select("order_id", sent="dispatched_at").with_row_index()
    nearest = (
        listed.with_row_index("line")
        .join(attempts, "order_id")
        .sort((pl.col("sent") - pl.col("dispatched_at")).abs(), "index", "line")
        .unique("line", keep="first", maintain_order=True)
        .unique("index", keep="first")
    )
    found = attempts.join(nearest, "index", "left", maintain_order="left")
    return pl.DataFrame([found[name].fill_null(own[name]) for name in own.columns])


def _actions(rows: pl.DataFrame) -> pl.DataFrame:
    def given(name: str, kind: type[pl.DataType]) -> pl.Series:
        return rows.get_column(name, default=pl.Series(dtype=kind).extend_constant(None, len(rows)))

    action = given("planned_action", pl.String).fill_null(given("action", pl.String))
    return pl.DataFrame({"action": all_folded(action), "held_out": given("held_out", pl.Boolean)})
