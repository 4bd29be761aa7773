"""Amounts and levels of a treatment, against known truth."""

import numpy as np
import polars as pl
import pytest
from doubleml import DoubleMLData, DoubleMLPLR
from sklearn.dummy import DummyRegressor

from doorstep import impact
from doorstep.impact.inference.dose import linear_effect
from doorstep.simulate.recommendations import simulate_discounts

ROLES = {"treatment": "discount", "outcome": "sales", "controls": "past_sales"}
QUICK = {"folds": 3, "repeats": 1}
TABLE = simulate_discounts()


def holds(effect, truth):
    return effect.low < truth < effect.high


def test_one_unit_and_each_level_are_measured():
    result = impact.estimate(TABLE, **ROLES, **QUICK)
    assert holds(result.dose, 1.5) and result.first.naive.high < 0
    assert [each.level for each in result.first.levels] == [10, 20, 30]
    assert all(holds(each.effect, 1.5 * each.level) for each in result.first.levels)
    assert "For one unit" in result.html()


@pytest.mark.parametrize(("baseline", "truth"), [((), 15), (20, -15)])
def test_one_level_is_set_against_a_baseline_and_not_the_rest(baseline, truth):
    result = impact.estimate(TABLE, **ROLES, **QUICK, treated=10, baseline=baseline)
    assert holds(result.att, truth) and f"10, against {baseline or 0}," in result.headline()


def test_named_levels_need_only_their_baseline():
    names = {0: "nothing", 10: "email", 20: "call", 30: "visit"}
    table = TABLE.with_columns(pl.col("discount").replace_strict(names))
    result = impact.estimate(table, **ROLES, **QUICK, baseline="Nothing")
    assert result.dose is None and "“call” raised “sales”" in result.headline()
    assert result.levels["estimate"].to_list() == pytest.approx([30, 15, 45], abs=8)


def test_the_curve_shows_an_effect_that_levels_off():
    rng = np.random.default_rng(0)
    past = rng.normal(size=3000)
    dose = (10 + 3 * past + rng.normal(0, 6, 3000)).clip(0)
    sales = 5 * past + 20 * np.tanh(dose / 12) + rng.normal(0, 4, 3000)
    table = pl.DataFrame({"past_sales": past, "discount": dose, "sales": sales})
    levels = impact.estimate(table, **ROLES, **QUICK).levels
    assert levels["estimate"].to_numpy() == pytest.approx(
        20 * np.tanh(levels["level"].to_numpy() / 12), abs=1.2
    )


def test_the_slope_equals_doubleml():
    x, dose, y = np.random.default_rng(0).normal(size=(3, 500))
    dose, y = dose - dose.mean(), y + dose - (y + dose).mean()
    data = DoubleMLData.from_arrays(x[:, None], y, dose)
    none = {"ml_l": np.zeros((500, 1)), "ml_m": np.zeros((500, 1))}
    peer = DoubleMLPLR(data, DummyRegressor(), DummyRegressor()).fit(
        external_predictions={"d": none}
    )
    ours = linear_effect(dose[:, None], y, np.ones(1), np.arange(500)).effect()
    assert (ours.estimate, ours.standard_error) == pytest.approx((peer.coef[0], peer.se[0]))
