"""A risk model, from format 1 to format 2."""

import polars as pl

from doorstep.core.names import all_folded
from doorstep.core.store.format2.names import folded_apart, key_totals
from doorstep.core.store.stored import Stored, rename


def upgrade(stored: Stored) -> None:
    model = stored.fields
    rename(model, inputs="encoder")
    rename(model["state"], ripening="maturity", earlier_level="earlier_drift")
    for column in model["encoder"]["columns"]:
        rename(column, fact="feature")
        if column["kind"] == "level":
            column["levels"]["words"] = folded_apart(column["levels"]["words"])

    state = model["state"]
    for record in state["earlier_records"].values():
        keys, tally = record["keys"], record["tally"]
        uses = key_totals(stored, tally, 1, len(keys["words"]))
        keys["words"] = folded_apart(keys["words"], uses)
    blanks = {"action": pl.lit(None, pl.String), "held_out": pl.lit(None, pl.Boolean)}
    recent = stored.frame(state["recent"]).with_columns(**blanks)
    if "recipient" in recent:
        recent = recent.with_columns(all_folded(recent["recipient"]))
    state |= {"recent": stored.added(recent), "earlier_trials": {}, "effects": {}}
