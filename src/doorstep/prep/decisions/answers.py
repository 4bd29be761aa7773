"""All that is said of an order, whether it comes alone or in a batch."""

import numpy as np
import polars as pl

from doorstep.core.arrays import Flags, Floats
from doorstep.core.settings.prep import PrepSettings
from doorstep.prep import policy
from doorstep.prep.data.orders import OrderArrays
from doorstep.prep.data.outcomes import HANDOVER, TARGETS, WAIT
from doorstep.prep.forecast.distribution import RANGE, Forecast
from doorstep.prep.forecast.door import at_scores
from doorstep.prep.forecast.predictor import Predictor
from doorstep.prep.live.feedback import Feedback

_KITCHEN = (
    *("prep_median", "prep_quote", "prep_low", "prep_high", "courier_minutes"),
    *("wait_median", "handover_median"),
    *(f"{target}_estimate" for target in TARGETS),
)
_DOOR = ("send_courier_minutes", "door_promise", "door_median", "door_low", "door_high")
ANSWERS = pl.Schema(
    dict.fromkeys(_KITCHEN, pl.Float64) | {"unsure": pl.Boolean} | dict.fromkeys(_DOOR, pl.Float64)
)


def answers(
    predictor: Predictor,
    arrays: OrderArrays,
    forecast: Forecast,
    is_unfamiliar: Flags,
    feedback: Feedback,
    settings: PrepSettings,
) -> dict[str, Floats]:
    calibration, door = predictor.calibration, predictor.door
    low, high, median, courier = forecast.quantiles(*RANGE, 0.5, policy.courier_share(settings))
    log_prices = feedback.levels(arrays.placed, settings.breach)
    quote = policy.quotes(forecast, settings.within, log_prices[:, None])[:, 0]
    waits = (forecast.estimates * calibration.to_median)[:, [WAIT, HANDOVER]]
    kitchen = np.array([median, quote, low, high, courier, *waits.T, *forecast.estimates.T])

    shares = (settings.on_time, 0.5, *RANGE)
    at_door = np.full((len(shares), len(arrays)), np.nan)
    if door.reaches(settings):
        scores = np.column_stack([feedback.door.levels(arrays.placed, 1 - p) for p in shares])
        at_door = at_scores(door.minutes(arrays, forecast, courier, settings), scores).T
    send = np.maximum(courier - door.approach(arrays, settings), 0)
    return {
        **dict(zip(_KITCHEN, kitchen.round(2), strict=True)),
        "unsure": is_unfamiliar | (high - low > calibration.wide),
        **dict(zip(_DOOR, np.array([send, *at_door]).round(2), strict=True)),
    }
