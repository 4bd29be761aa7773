"""`estimate`, against known truth."""

import pickle

import numpy as np
import polars as pl
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from polars.testing import assert_frame_equal
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression

from doorstep import DoorstepError, impact, parallel
from doorstep.impact.learners.crossfit import CrossFitting
from doorstep.simulate.recommendations import CONTROLS, simulate_recommendations

ROLES = {"treatment": "followed", "outcome": "sales", "controls": CONTROLS, "repeats": 1}


def holds(effect, truth):
    return effect.low < truth < effect.high


def measured(x, treated, outcome, **options):
    controls = pl.DataFrame(x)
    table = controls.with_columns(acted=treated, y=outcome)
    roles = {"treatment": "acted", "outcome": "y", "controls": controls.columns}
    return impact.estimate(table, **roles, folds=3, repeats=1, **options)


@pytest.fixture(scope="module")
def simulated():
    return simulate_recommendations(700, 6, seed=1)


@pytest.fixture(scope="module")
def small():
    return simulate_recommendations(500, 1).table


@pytest.fixture(scope="module")
def plain(small):
    return impact.estimate(small, **ROLES)


@pytest.fixture(scope="module")
def result(simulated):
    options = {"outcome": "sales,sold_out", "by": "stock_days,week,category", "repeats": 2}
    return impact.estimate(simulated.table, **ROLES | options, cluster="vendor_id")


def test_it_finds_the_truth_that_the_naive_difference_misses(simulated, result):
    truth = simulated.true_effect
    assert holds(result.ate, truth.mean())
    assert holds(result.att, truth.filter(simulated.table["followed"]).mean())
    assert result.first.naive.low > 1.5 * truth.mean()
    assert result.findings["sold_out"].lead.high < 0


def test_the_checks_pass_on_sound_data(result):
    checks = result.first.checks
    assert checks.balance["before"].max() > 0.2 > 0.1 > checks.balance["after"].max()
    assert checks.placebo.passed and checks.placebo.naive.clear
    assert checks.decision_auc > 0.6 and checks.outcome_r2 > 0.7
    assert not result.first.warnings()


def test_groups_differ_only_where_the_truth_does(result):
    groups = result.groups.filter(outcome="sales")
    stock, weeks = groups.filter(by="stock_days"), groups.filter(by="week")
    assert stock["low"][0] > stock["high"][-1] and stock["differs"][0]
    assert weeks.height == 13 and weeks["group"].is_sorted()
    assert not groups.filter(pl.col("by") != "stock_days")["differs"].any()
    assert (groups["high"] - groups["estimate"] > 3 * groups["standard_error"]).all()


def test_each_row_gets_its_own_effect(simulated, result):
    units, truth = result.effects, simulated.true_effect
    assert (units["effect"] - truth).std() < 0.6 * truth.std()
    assert units["vendor_id"].equals(simulated.table["vendor_id"])
    assert units["message"].is_not_null().equals(units["supported"] & (units["low"] > 0))
    assert units["message"].drop_nulls()[0].startswith("Sellers like you saw sales rise by about")
    assert units["effect_sold_out"].mean() < 0


def test_no_effect_gives_no_claims():
    result = impact.estimate(simulate_recommendations(1500, 1, gain=0).table, **ROLES)
    assert "no clear effect" in result.headline()
    assert result.first.naive.clear and result.effects["message"].count() == 0


def test_folds_keep_clusters_whole(result):
    study = result.observations.sample("sales").study
    folds = CrossFitting(5, 2, 0).splits(study)
    for fold in folds:
        assert not set(study.clusters[fold.train]) & set(study.clusters[fold.test])
    assert set(folds[0].test) != set(folds[5].test)


def test_a_confounder_that_barely_moves_the_outcome_is_still_balanced():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 25))
    treated = rng.random(3000) < expit(1.3 * x[:, 0])
    result = measured(x, treated, 0.15 * x[:, 0] + x[:, 1:].sum(axis=1) + rng.normal(size=3000))
    worst = result.first.checks.balance.row(0, named=True)
    assert holds(result.ate, 0)
    assert worst["control"] == "column_0" and worst["after"] < 0.2 < 0.9 < worst["before"]


def test_many_weak_confounders_are_all_allowed_for():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 40))
    hidden = x.sum(axis=1) / np.sqrt(40)
    treated = rng.random(1500) < expit(hidden)
    assert holds(measured(x, treated, treated + 2 * hidden + rng.normal(size=1500)).ate, 1)


def test_poor_overlap_leads_with_what_is_supported():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 2))
    treated = (x[:, 0] > 0.5) & (rng.random(2000) < 0.4)
    result = measured(x, treated, x[:, 0] + treated + rng.normal(size=2000))
    ate = result.ate
    assert not ate.supported and ate.high - ate.estimate > 5 * ate.standard_error
    assert result.att.supported and holds(result.att, 1)
    assert "among those who acted" in result.headline() and "on average" not in result.headline()
    assert result.effects.filter(x[:, 0] < 0)["message"].count() == 0


def test_controls_that_give_the_game_away_are_called_out():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 3))
    result = measured(x, x[:, 0] > 0, np.exp(2 * x[:, 1]))
    assert result.headline().startswith("These data cannot show")
    assert result.first.checks.telling_decision == ["column_0"]
    assert result.first.checks.telling_outcome == ["column_1"]
    assert "column_0 all but determines acted" in repr(result)


def test_a_control_of_rare_values_is_called_out(small):
    result = impact.estimate(small, **ROLES | {"controls": "vendor_id"}, folds=2)
    assert "vendor_id has too many rare values" in repr(result)


def test_the_placebo_fails_where_the_models_cannot_see_the_selection():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 1))
    treated = rng.random(3000) < expit(x[:, 0] ** 2 - 1.5)
    result = measured(
        x,
        treated,
        3 * x[:, 0] ** 2,
        outcome_model=LinearRegression(),
        decision_model=LGBMClassifier(n_estimators=5, verbose=-1),
    )
    assert not result.first.checks.placebo.passed


def test_the_placebo_is_fitted_once_and_only_when_it_is_read(small):
    fits = []

    class Counted(LinearRegression):
        def fit(self, x, y):
            fits.append(len(y))
            return super().fit(x, y)

    result = impact.estimate(small, **ROLES, outcome_model=Counted())
    assert len(fits) == 2 * 5
    assert result.summary()["checks"]["placebo"]["passed"] == result.first.checks.placebo.passed
    assert len(fits) == 2 * (5 + 3)


def test_a_result_pickles_after_its_checks_are_read(plain):
    summary = plain.summary()
    assert pickle.loads(pickle.dumps(plain)).summary() == summary


def test_row_order_changes_nothing_and_unusable_rows_keep_their_place(small):
    gappy = small.with_columns(small["sales"].clone().scatter([3, 7], None))
    forward, backward = (impact.estimate(table, **ROLES) for table in (gappy, gappy.reverse()))
    assert forward.ate == backward.ate
    assert_frame_equal(forward.effects, backward.effects.reverse())
    assert forward.effects["effect"].is_null().arg_true().to_list() == [3, 7]


def test_letter_case_does_not_split_a_category(small, plain):
    shouted = (
        small["category"].clone().scatter(range(40), small["category"][:40].str.to_uppercase())
    )
    assert impact.estimate(small.with_columns(shouted), **ROLES).ate == plain.ate


def test_the_residual_estimator_leads_when_asked_for(small):
    result = impact.estimate(small, **ROLES, estimator="residual")
    assert result.first.target == "overlap" and "either way" in result.headline()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_any_estimator_works_on_categories_and_gaps(simulated):
    models = {"outcome_model": LinearRegression(), "decision_model": LogisticRegression()}
    result = impact.estimate(simulated.table.to_pandas(), **ROLES, **models, cluster="vendor_id")
    assert holds(result.ate, simulated.true_effect.mean())


def test_sharing_bins_leaves_lightgbm_estimators_as_they_are():
    rng = np.random.default_rng(0)
    x = rng.integers(8, size=(1000, 3))
    treated = rng.random(1000) < expit(x[:, 0] / 4 - 1)
    outcome = x[:, 0] * x[:, 1] + treated + rng.normal(size=1000)

    def ate(**extra):
        trees = {"n_estimators": 15, "num_leaves": 6, "verbose": -1} | extra
        models = {
            "outcome_model": LGBMRegressor(**trees),
            "decision_model": LGBMClassifier(**trees),
        }
        return measured(x, treated, outcome, **models).ate.estimate

    assert ate() == pytest.approx(ate(max_bin=255), abs=1e-6)


def test_dask_workers_give_the_same_answer(small, plain):
    with parallel.cluster("local"):
        there = impact.estimate(small, **ROLES)
    assert there.ate.estimate == pytest.approx(plain.ate.estimate)


def test_empty_controls_do_not_pass_for_a_correction():
    table = simulate_recommendations(200, 1).table.with_columns(region=None)
    question = {"treatment": "followed", "outcome": "sales", "repeats": 1}
    with pytest.raises(DoorstepError, match="every control is empty"):
        impact.estimate(table, controls="region", **question)
    result = impact.estimate(table, controls="region,past_sales", **question)
    assert "region is empty" in result.notes()[1]
