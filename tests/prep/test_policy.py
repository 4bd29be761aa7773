import numpy as np
import pytest

from doorstep.history.tally import DAY
from doorstep.learn.distribution import TYPICAL, Durations
from doorstep.prep import policy
from doorstep.prep.forecast.distribution import Forecast
from doorstep.prep.live.feedback import Feedback


def forecast_of(count, seed=0):
    rng = np.random.default_rng(seed)
    raw = TYPICAL[:, None] + rng.normal(0, 0.3, (len(TYPICAL), count))
    return Forecast(rng.uniform(8, 25, (count, 3)), Durations(raw))


@pytest.mark.parametrize("share", [0.02, 0.1, 0.5, 0.9, 0.98])
def test_interpolated_quantiles_are_the_exact_ones(share):
    forecast = forecast_of(50)
    exact = forecast.ratios.quantile(share) * forecast.estimates[:, 0]
    np.testing.assert_allclose(forecast.quantiles(share)[0], exact, rtol=0.004)


@pytest.mark.parametrize("price", [0, 0.5])
def test_no_other_quote_is_worth_more(price):
    forecast = forecast_of(50)

    def worth(quotes):
        breach = forecast.longer_than(quotes + 3)
        return forecast.longer_than(quotes - 3) - breach - price * breach

    chosen = policy.quotes(forecast, 3, np.log1p([[price]]))
    best = worth(np.tile(np.linspace(1, 200, 4000), (50, 1))).max(axis=1)
    hopeful = best > 0.03
    assert hopeful.sum() > 30
    np.testing.assert_allclose(worth(chosen)[hopeful, 0], best[hopeful], atol=0.003)


def test_a_hard_order_is_not_given_up_with_an_absurd_quote():
    forecast = forecast_of(50)
    quotes = policy.quotes(forecast, 1, np.log1p([[2.0]]))[:, 0]
    assert (quotes < forecast.quantiles(0.95)[0] + 1).all()


def test_feedback_brings_breaches_back_after_kitchens_slow_down():
    rng, forecast = np.random.default_rng(0), forecast_of(300)
    possible = forecast.quantiles(*np.linspace(0.005, 0.995, 100))

    def day_of(day, slowdown):
        minutes = slowdown * possible[rng.integers(100, size=300), np.arange(300)]
        return np.full(300, day * DAY + 60.0), minutes, policy.breaches(forecast, minutes, 3)

    placed, _, breached = day_of(0, 1)
    feedback, rates = Feedback.of(DAY, placed, breached), []
    for day in range(1, 40):
        placed, minutes, breached = day_of(day, 1.25)
        quotes = policy.quotes(forecast, 3, feedback.levels(placed, 0.1)[:, None])[:, 0]
        rates.append(np.mean(minutes > quotes + 3))
        feedback = feedback.advance(placed, breached)
    assert np.mean(rates[:3]) > 0.16
    assert np.mean(rates) == pytest.approx(0.1, abs=0.015)
