"""The dispatch desk's list."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.core.settings import Settings
from doorstep.risk.data.log import KEY
from doorstep.risk.decisions.actions import plan_table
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
    reasons: pl.Series,
    effects: Mapping[str, float],
    settings: Settings,
) -> pl.DataFrame:
    """`excess` is each row's log odds of failing above the usual."""
    listed = rows.select(KEY).with_columns(
        chance_of_failure=chance,
        p_delivered=1 - chance,
        band=pl.Series(BANDS)[np.searchsorted(BAND_EDGES, excess)],
        reasons=reasons,
    )
    listed = listed.hstack(plan_table(rows, chance, effects, settings))
    return listed.sort(pl.col("dispatched_at").dt.date(), "p_delivered", "order_id")
