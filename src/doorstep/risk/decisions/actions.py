"""Giving each day's limited actions to the dispatches where they save most."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats, Ints
from doorstep.core.errors import DoorstepError
from doorstep.core.names import folded
from doorstep.core.settings import Settings
from doorstep.core.settings.risk import Action, RiskSettings
from doorstep.risk.data.columns import Columns, as_floats, columns_of, mapped, taken
from doorstep.risk.data.raw_features import OWN

NO_ACTION = -1
_PLAN = pl.Schema(
    {
        "action": pl.String,
        "expected_saving": pl.Float64,
        "held_out": pl.Boolean,
        "planned_action": pl.String,
    }
)


class Plan(NamedTuple):
    """What is done about one dispatch."""

    action: str | None = None
    expected_saving: float | None = None
    held_out: bool | None = None
    planned_action: str | None = None


def plan_actions(
    rows: Columns,
    chance: Floats,
    days: Iterable[Any],
    effects: Mapping[str, float],
    settings: Settings,
) -> dict[int, Plan]:
    """By row, for those due an action. Each of `days` is the rows that share a day's capacity."""
    actions = settings.risk.actions
    savings = _savings(rows, chance, effects, settings.risk)
    capacities = np.array([np.inf if a.capacity is None else a.capacity for a in actions])
    chosen = np.full(len(chance), NO_ACTION)
    for day in days if actions else ():
        chosen[day] = assign(np.asfortranarray(savings[day]), capacities)
    due, plans = np.flatnonzero(chosen != NO_ACTION), {}
    for row, order_id in zip(due.tolist(), taken(rows["order_id"], due), strict=True):
        name = actions[chosen[row]].name
        saving = round(float(savings[row, chosen[row]]), 2)
        if _is_drawn(order_id, settings.seed, settings.risk.hold_out):
            plans[row] = Plan(held_out=True, planned_action=name)
        else:
            plans[row] = Plan(name, saving, held_out=False, planned_action=name)
    return plans


def plan_table(
    rows: pl.DataFrame, chance: Floats, effects: Mapping[str, float], settings: Settings
) -> pl.DataFrame:
    """A `Plan` for each of the rows, where each day has its own capacity."""
    numbered = rows.select(day=pl.col("dispatched_at").dt.date()).with_row_index("row")
    days = numbered.group_by("day").agg("row")["row"]
    columns = columns_of(rows, columns_used(settings.risk))
    plans = plan_actions(columns, chance, days, effects, settings)
    table = pl.DataFrame([Plan(), *plans.values()], _PLAN, orient="row")
    places = np.zeros(rows.height, np.uint32)
    places[list(plans)] = np.arange(1, table.height)
    return table[places]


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
    lists = [_greatest(column, places) for column in gains.T]
    rows = np.concatenate(lists)
    actions = np.repeat(np.arange(len(lists)), [len(listed) for listed in lists])
    if rows.size:
        is_chosen = _transport(rows, actions, gains[rows, actions], capacities)
        chosen[rows[is_chosen]] = actions[is_chosen]
    return chosen


def _greatest(gains: Floats, count: int) -> Ints:
    """The rows of the `count` greatest positive gains. Of equal ones, the earlier come first."""
    least = np.partition(gains, -count)[-count] if count < len(gains) else 0
    rows = np.flatnonzero((gains >= least) & (gains > 0))
    return rows[np.argsort(-gains[rows], kind="stable")[:count]]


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


def losses(rows: Columns, risk: RiskSettings) -> Floats:
    """What each dispatch would lose by failing."""
    prices = as_floats(rows["price"]) if "price" in rows else np.zeros(len(rows["order_id"]))
    return np.asarray(risk.failure_cost + risk.price_lost * np.nan_to_num(prices))


def _savings(
    rows: Columns, chance: Floats, effects: Mapping[str, float], risk: RiskSettings
) -> Floats:
    """What each action is expected to save on each row, after its cost."""
    if risk.actions and not (risk.failure_cost or risk.price_lost):
        raise DoorstepError("actions need the cost of a failed delivery. Set risk.failure_cost")
    if risk.actions and risk.price_lost:
        _column(rows, "price", "risk.price_lost")
    loss = losses(rows, risk)
    savings = np.zeros((len(chance), len(risk.actions)))
    for place, action in enumerate(risk.actions):
        prevented = chance * effects[folded(action.name)]
        savings[:, place] = (prevented * loss - action.cost) * _applies(action, rows)
    return savings


def columns_used(risk: RiskSettings) -> list[str]:
    """Those that `plan_actions` may read."""
    only = [name for action in risk.actions for name in action.only]
    return ["order_id", "price", *only, *(OWN + name for name in only)]


def _applies(action: Action, rows: Columns) -> Flags:
    applies = np.ones(len(rows["order_id"]), bool)
    for name, values in action.only.items():
        column = _column(rows, name, f'the action "{action.name}"')
        applies &= mapped(partial(_is_among, {*map(folded, values)}), column, bool)
    return applies


def _is_among(wanted: set[str], value: object) -> bool:
    """Attempt "2" is held as 2.0."""
    spelt = str(value).removesuffix(".0") if isinstance(value, float) else folded(str(value))
    return value is not None and spelt in wanted


def _column(rows: Columns, name: str, user: str) -> Any:
    for known_as in (name, OWN + name):
        if known_as in rows:
            return rows[known_as]
    raise DoorstepError(f"{user} needs a {name} column: one of the model's inputs or features")


def _is_drawn(order_id: str | None, seed: int, share: float) -> bool:
    """A coin toss that depends on the order and the seed alone, so a rerun repeats it."""
    toss = hashlib.blake2b(f"{seed}:{order_id}".encode(), digest_size=8).digest()
    return order_id is not None and int.from_bytes(toss, "little") / 2**64 < share
