"""The dispatch desk's list."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.core.settings import Settings
from doorstep.risk.data.columns import columns_of
from doorstep.risk.data.log import KEY
from doorstep.risk.decisions.actions import PLAN, columns_used, plan_actions
from doorstep.tables import write_table

BANDS = ("low", "medium", "high")
BAND_EDGES = np.log([1.25, 2])
"""The odds of failing, against the usual odds, at which each higher band begins."""


@dataclass(frozen=True, repr=False)
class Ranking:
    frame: pl.DataFrame
    """Each day's dispatches, the likeliest to fail first."""
    notes: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()
    """What each action's hold-out has measured, and how long it must run."""

    def headline(self) -> str:
        return headline(self.frame.lazy())

    def save(self, path: str | Path) -> None:
        save_list(self.frame.lazy(), path)

    def __repr__(self) -> str:
        notes = (f"  {note}" for note in self.notes)
        return "\n".join([self.headline(), *self.advice, *notes, str(self.frame)])

    def _repr_html_(self) -> str:
        return self.frame._repr_html_()


def headline(listed: pl.LazyFrame) -> str:
    totals = listed.select(
        pl.len(),
        pl.sum("chance_of_failure", "expected_saving", "held_out"),
        (pl.col("band") == "high").sum(),
        pl.count("action"),
    )
    rows, failures, saving, held, high, actions = totals.collect(engine="streaming").row(0)
    said = (
        f"Of {rows:,} dispatches, about {failures:,.0f} would fail, "
        f"and {high:,} are in the high band."
    )
    if actions:
        said += f" {actions:,} get an action, saving {saving:,.2f} if your effects are right."
    if held:
        said += f" {held:,} are held out."
    return said


def save_list(listed: pl.LazyFrame, path: str | Path) -> None:
    write_table(listed.with_columns(pl.selectors.float().round(4)), path)


def desk_list(
    rows: pl.DataFrame,
    chance: Floats,
    excess: Floats,
    reasons: list[str | None],
    effects: Mapping[str, float],
    settings: Settings,
) -> pl.DataFrame:
    """`excess` is each row's log odds of failing above the usual."""
    listed = rows.select(KEY).with_columns(
        chance_of_failure=chance,
        p_delivered=1 - chance,
        band=pl.Series(BANDS)[np.searchsorted(BAND_EDGES, excess)],
        reasons=pl.Series(reasons, dtype=pl.String),
    )
    day = pl.col("dispatched_at").dt.date()
    days = rows.with_row_index().group_by(day).agg("index")["index"]
    columns = {n: c.to_list() for n, c in columns_of(rows, columns_used(settings.risk)).items()}
    plan = pl.DataFrame(plan_actions(columns, chance, days, effects, settings), PLAN)
    return listed.hstack(plan).sort(day, "p_delivered", "order_id")
