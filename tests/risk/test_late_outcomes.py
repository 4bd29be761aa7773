"""The failure level, where outcomes take weeks to come."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from doorstep import risk
from doorstep.history.tally import DAY, Tally
from doorstep.risk.live import drift

FIRST = np.datetime64("2025-01-06", "us")
USUAL, BAD = 0.14, 0.27


def stated(is_bad, delays, days, pace=lambda day, failed: 1):
    """The mean chance given between those days, by a model from day 160 that is kept updated."""
    draw, count = np.random.default_rng(0), 30_000
    day = np.sort(draw.uniform(0, days[1], count))
    failed = draw.random(count) < np.where(is_bad(day), BAD, USUAL)
    closed = day + delays(draw, failed) * pace(day, failed)
    sent, known = (FIRST + (86_400 * at).astype("m8[s]") for at in (day, closed))
    rows = pl.DataFrame(
        {
            "order_id": np.arange(count),
            "dispatched_at": sent,
            "outcome_at": known,
            "delivered": ~failed,
            "price": draw.uniform(5, 50, count),
        }
    )
    said = risk.backtest(rows, model="logistic", start="2025-06-15", every="90d", folds=1)
    return 1 - said.predictions["p_delivered"].tail(int((day >= days[0]).sum())).mean()


def overlapping(draw, failed):
    return draw.gamma(4, np.where(failed, 4.5, 3))


def returns_only(_, failed):
    return np.where(failed, 21, 2)


@pytest.mark.parametrize(("delays", "most"), [(overlapping, 0.175), (returns_only, 0.19)])
def test_a_spell_that_is_over_is_not_stated_as_the_present(delays, most):
    """It may yet be lasting, so a little of it stays."""
    assert USUAL - 0.01 < stated(lambda day: abs(day - 150) < 14, delays, (180, 200)) < most


def test_early_outcomes_start_to_show_a_lasting_change_before_its_days_are_mature():
    assert stated(lambda day: day > 165, overlapping, (180, 195)) > USUAL + 0.05


@pytest.mark.parametrize("delays", [overlapping, returns_only])
def test_a_steady_rate_is_stated_as_it_is(delays):
    assert stated(lambda day: day < 0, delays, (160, 220)) == pytest.approx(USUAL, abs=0.01)


def test_more_early_deliveries_show_a_fall_before_the_returns_are_due():
    assert USUAL < stated(lambda day: day < 150, returns_only, (170, 195)) < 0.19


def test_quicker_deliveries_are_not_taken_for_fewer_failures():
    def pace(day, failed):
        return np.where((day > 165) & ~failed, 0.6, 1)

    def delays(draw, failed):
        return np.where(failed, draw.gamma(9, 2, len(failed)), draw.gamma(3, 3, len(failed)))

    assert stated(lambda day: day < 0, delays, (180, 220), pace) == pytest.approx(USUAL, abs=0.015)


def test_tracking_more_parcels_is_not_taken_for_fewer_failures():
    def pace(day, _):
        return np.where((day < 165) & (np.arange(len(day)) % 4 == 0), 1000, 1)

    found = stated(lambda day: day < 0, returns_only, (180, 220), pace)
    assert found == pytest.approx(USUAL, abs=0.015)


def test_an_export_of_closed_dispatches_only_does_not_look_safer():
    draw, count = np.random.default_rng(0), 30_000
    day, failed = np.sort(draw.uniform(0, 200, count)), draw.random(count) < USUAL
    closed = day + returns_only(draw, failed)
    sent, known = (FIRST + (86_400 * at).astype("m8[s]") for at in (day, closed))
    rows = pl.DataFrame({"dispatched_at": sent, "outcome_at": known, "delivered": ~failed})
    model = risk.train(rows.with_row_index("order_id").filter(closed < 200), model="logistic")
    assert model.quote({"placed_at": model.as_of}).chance_of_failure == pytest.approx(
        USUAL, abs=0.02
    )


def test_the_first_early_deliveries_have_nothing_to_be_compared_with():
    wait, sums = timedelta(days=21), np.tile([1000, 0, 140, 120], (1, 2))
    tally = Tally.of(np.array([drift.EARLY]), np.array([50 * DAY]), sums, drift.half_lives(wait))
    assert drift.shift_at(tally, np.array([51 * DAY]), wait) == pytest.approx(0, abs=1e-3)
