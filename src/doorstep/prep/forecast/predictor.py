"""A model's fixed parameters: all that turns orders and live signals into a forecast."""

from dataclasses import dataclass

import numpy as np

from doorstep.core.arrays import Floats
from doorstep.prep.data.orders import OrderArrays, Texts
from doorstep.prep.features.encoding import Encoder, Inputs, picked
from doorstep.prep.features.signals import Signals
from doorstep.prep.forecast.distribution import Calibration, Forecast, covariates_from
from doorstep.prep.forecast.door import Door
from doorstep.prep.methods.scorer import Scorer


@dataclass(frozen=True)
class Scorers:
    shared: Scorer
    by_city: dict[str, Scorer]

    def predict(self, inputs: Inputs, cities: Texts) -> Floats:
        own = [city for city in self.by_city if city in cities]
        if not own:
            return self.shared.predict(inputs)
        numbers = {city: number for number, city in enumerate(own, 1)}
        group = np.array([numbers.get(city or "", 0) for city in cities])
        estimates = np.empty(inputs["usual"].shape)
        for number, scorer in enumerate([self.shared, *(self.by_city[city] for city in own)]):
            if (rows := group == number).any():
                estimates[rows] = scorer.predict(picked(inputs, rows))
        return estimates


@dataclass(frozen=True)
class Predictor:
    encoder: Encoder
    scorers: Scorers
    calibration: Calibration
    door: Door
    typical: Floats
    is_live: bool

    def forecast(self, arrays: OrderArrays, signals: Signals) -> Forecast:
        blind = signals.silent | (not self.is_live)
        inputs = self.encoder.inputs(arrays, signals, blind)
        estimates = self.scorers.predict(inputs, arrays.texts["city"]) * self.typical
        return self.calibration.forecast(estimates, covariates_from(arrays, signals, blind))
