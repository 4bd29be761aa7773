"""All that is said of an order, whether it comes alone or in a batch."""

import numpy as np
import polars as pl

from doorstep.core.arrays import Floats
from doorstep.core.settings.prep import PrepSettings
from doorstep.prep import policy
from doorstep.prep.data.orders import OrderArrays
from doorstep.prep.data.outcomes import HANDOVER, TARGETS, WAIT
from doorstep.prep.features.signals import Signals
from doorstep.prep.forecast.distribution import RANGE
from doorstep.prep.forecast.predictor import Predictor

_MINUTES = (
    *("prep_median", "prep_quote", "prep_low", "prep_high", "courier_minutes"),
    *("wait_median", "handover_median"),
    *(f"{target}_estimate" for target in TARGETS),
)
ANSWERS = pl.Schema([*((name, pl.Float64) for name in _MINUTES), ("unsure", pl.Boolean)])


def answers(
    predictor: Predictor,
    arrays: OrderArrays,
    signals: Signals,
    log_prices: Floats,
    settings: PrepSettings,
) -> dict[str, Floats]:
    forecast, calibration = predictor.forecast(arrays, signals), predictor.calibration
    low, high, median, courier = forecast.quantiles(*RANGE, 0.5, policy.courier_share(settings))
    quote = policy.quotes(forecast, settings.within, log_prices[:, None])[:, 0]
    waits = (forecast.estimates * calibration.to_median)[:, [WAIT, HANDOVER]]
    minutes = np.array([median, quote, low, high, courier, *waits.T, *forecast.estimates.T])
    unsure = calibration.is_unsure(high - low, signals)
    return dict(zip(_MINUTES, minutes.round(2), strict=True)) | {"unsure": unsure}
