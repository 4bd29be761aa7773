"""A preparation model, from format 1 to format 2."""

import numpy as np

from doorstep.core.store.stored import Stored, rename

_TABLE = (
    *("usual", "numbers", "item price", "hour", "hour sine", "hour cosine", "weekday", "outlet"),
    *("lines", "no lines", "slowest line", "second line", "mean line", "lasting", "fleeting"),
    "blind",
)


def upgrade(stored: Stored) -> None:
    model = stored.fields
    rename(model["layout"], homes="outlets")
    rename(model["state"], norms="bounds", habits="track_records", counter="pickups")
    model["predictor"]["encoder"]["table"] = _TABLE
    model["feedback"]["grid"] = stored.added(np.linspace(0, 2.5, 24) ** 2)
