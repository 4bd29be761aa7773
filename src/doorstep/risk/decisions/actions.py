"""Giving each day's limited actions to the dispatches where they save most."""

import hashlib

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.core.errors import DoorstepError
from doorstep.core.settings import Settings
from doorstep.core.settings.risk import Action, RiskSettings
from doorstep.risk.data.raw_features import OWN

NO_ACTION = -1


def plan_actions(rows: pl.DataFrame, chance: Floats, settings: Settings) -> pl.DataFrame:
    """Each row's `action`, `expected_saving` and `held_out`, and the `planned_action`."""
    actions = settings.risk.actions
    savings = _savings(rows, chance, settings.risk)
    capacities = np.array([np.inf if a.capacity is None else a.capacity for a in actions])
    chosen = np.full(rows.height, NO_ACTION)
    if actions:
        days = rows.with_row_index().group_by(pl.col("dispatched_at").dt.date()).agg("index")
        for day in days["index"]:
            chosen[day] = assign(savings[day], capacities)
    planned = np.flatnonzero(chosen != NO_ACTION)
    held, saving = np.zeros(rows.height, bool), np.zeros(rows.height)
    held[planned] = _drawn(rows["order_id"][planned], settings.seed, settings.risk.hold_out)
    saving[planned] = savings[planned, chosen[planned]]
    names = pl.Series([None, *(action.name for action in actions)], dtype=pl.String)
    plan = pl.DataFrame({"name": names[chosen + 1], "held": held, "saving": saving})
    is_planned = pl.col("name").is_not_null()
    return plan.select(
        action=pl.when(~pl.col("held")).then("name"),
        expected_saving=pl.when(is_planned & ~pl.col("held")).then(pl.col("saving").round(2)),
        held_out=pl.when(is_planned).then("held"),
        planned_action="name",
    )


def assign(savings: Floats, capacities: Floats) -> Ints:
    """At most one action a row, for the greatest total saving within each action's capacity."""
    unlimited = np.where(np.isinf(capacities), savings, 0)
    fallback = unlimited.max(axis=1).clip(0)
    chosen = np.where(fallback > 0, unlimited.argmax(axis=1), NO_ACTION)
    gains = np.where(np.isinf(capacities) | (capacities == 0), 0, savings - fallback[:, None])
    best = np.where(gains.max(axis=1) > 0, gains.argmax(axis=1), NO_ACTION)
    if (np.bincount(best + 1, minlength=len(capacities) + 1)[1:] <= capacities).all():
        return np.where(best == NO_ACTION, chosen, best)
    # No action need look further down its own list than all the places there are.
    places = int(capacities[np.isfinite(capacities)].sum())
    shortlist = np.argsort(-gains, axis=0, kind="stable")[:places]
    is_worthwhile = np.take_along_axis(gains, shortlist, axis=0) > 0
    rows, actions = shortlist[is_worthwhile], np.nonzero(is_worthwhile)[1]
    if rows.size:
        taken = _transport(rows, actions, gains[rows, actions], capacities)
        chosen[rows[taken]] = actions[taken]
    return chosen


def _transport(rows: Ints, actions: Ints, gains: Floats, capacities: Floats) -> Flags:
    """A transportation problem, whose linear programme has a whole-number optimum."""
    from scipy.optimize import linprog
    from scipy.sparse import coo_array, vstack

    pairs, ones = np.arange(len(rows)), np.ones(len(rows))
    by_row = coo_array((ones, (np.unique(rows, return_inverse=True)[1], pairs)))
    by_action = coo_array((ones, (actions, pairs)), shape=(len(capacities), len(rows)))
    limits = np.append(np.ones(by_row.shape[0]), np.minimum(capacities, len(rows)))
    uses = vstack([by_row, by_action])
    best = linprog(
        -gains / gains.max(), uses, limits, method="highs-ipm", options={"presolve": False}
    )
    return np.asarray(best.x > 0.5)


def _savings(rows: pl.DataFrame, chance: Floats, risk: RiskSettings) -> Floats:
    """What each action is expected to save on each row, after its cost."""
    if risk.actions and not (risk.failure_cost or risk.price_lost):
        raise DoorstepError("actions need the cost of a failed delivery. Set risk.failure_cost")
    loss = np.full(rows.height, risk.failure_cost, float)
    if risk.actions and risk.price_lost:
        loss += risk.price_lost * _column(rows, "price", "risk.price_lost").fill_null(0).to_numpy()
    savings = np.zeros((rows.height, len(risk.actions)))
    for place, action in enumerate(risk.actions):
        savings[:, place] = (chance * loss * action.effect - action.cost) * _applies(action, rows)
    return savings


def _applies(action: Action, rows: pl.DataFrame) -> Flags:
    applies = np.ones(rows.height, bool)
    for name, values in action.only.items():
        column = _column(rows, name, f'the action "{action.name}"')
        if column.dtype.is_float():  # attempt "2" is held as 2.0
            column = column.cast(pl.String).str.strip_suffix(".0")
        column = column.cast(pl.String).str.to_lowercase()
        wanted = [value.strip().lower() for value in values]
        applies &= column.is_in(wanted).fill_null(False).to_numpy()
    return applies


def _column(rows: pl.DataFrame, name: str, user: str) -> pl.Series:
    for known_as in (name, OWN + name):
        if known_as in rows.columns:
            return rows[known_as]
    raise DoorstepError(f"{user} needs a {name} column: one of the model's inputs or features")


def _drawn(order_ids: pl.Series, seed: int, share: float) -> Flags:
    """A coin toss that depends on the order and the seed alone, so a rerun repeats it."""
    if not share:
        return np.zeros(len(order_ids), bool)
    tosses = (hashlib.blake2b(f"{seed}:{id_}".encode(), digest_size=8) for id_ in order_ids)
    draws = np.frombuffer(b"".join(toss.digest() for toss in tosses), "<u8") / 2**64
    return np.asarray(draws < share)
