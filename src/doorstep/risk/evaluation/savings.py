"""What the desk's list would have been worth, at the user's costs."""

import polars as pl

from doorstep.core.settings import Settings
from doorstep.risk.decisions.actions import losses, plan_table
from doorstep.risk.live.effects import current_effects


def savings(rows: pl.DataFrame, chances: pl.Series, settings: Settings) -> pl.DataFrame:
    """By action: how often it was due, its cost, and the failures and loss that it would prevent.

    Actions are assigned by the `chances`, with none held out, and credited on real failures only.
    """
    risk = settings.risk
    plan = plan_table(rows, chances.to_numpy(), current_effects(risk, {}), settings)
    terms = pl.DataFrame(
        {"action": action.name, "cost": action.cost, "effect": action.effect}
        for action in risk.actions
    )
    due = rows.select("failed", loss=losses(rows.to_dict(), risk), action=plan["planned_action"])
    prevented = pl.col("failed") * pl.col("effect")
    totals = (
        due.drop_nulls("failed")
        .join(terms, "action")
        .group_by("action")
        .agg(
            taken=pl.len(),
            cost=pl.sum("cost"),
            prevented=prevented.sum(),
            saving=(prevented * pl.col("loss") - pl.col("cost")).sum(),
        )
    )
    return totals.sort("saving", "action")
