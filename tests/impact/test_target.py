"""`target` and its saved model. Run this file to rewrite the list of the model's fields."""

import dataclasses
import typing
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit

from doorstep import DoorstepError, impact
from doorstep.impact.effects import Scores
from doorstep.impact.inference.uplift import uplift_curve
from doorstep.simulate.recommendations import CONTROLS, simulate_recommendations

FIELDS = Path(__file__).with_name("model_fields.txt")
NEW = simulate_recommendations(1000, 1, seed=5)


@pytest.fixture(scope="module")
def model():
    table = simulate_recommendations(4000, 1).table
    roles = {"treatment": "followed", "outcome": "sales", "controls": [*CONTROLS, "week"]}
    return impact.estimate(table, **roles, folds=3, repeats=1).model()


def paths(kind, path):
    if dataclasses.is_dataclass(kind):
        parts = [(hint, f"{path}.{name}") for name, hint in typing.get_type_hints(kind).items()]
    else:
        parts = [(part, path) for part in typing.get_args(kind)]
    return {path}.union(*(paths(*part) for part in parts))


def listed():
    return "".join(f"{path}\n" for path in sorted(paths(impact.EffectModel, "impact")))


def test_the_stored_fields_are_those_listed():
    assert listed() == FIELDS.read_text()


def test_a_saved_model_gives_the_same_answers(model, tmp_path):
    model.save(tmp_path / "model")
    shouted = NEW.table.with_columns(pl.col("category").str.to_uppercase())
    shouted.select(reversed(shouted.columns)).write_csv(tmp_path / "new.csv")
    again = impact.target(tmp_path / "model", tmp_path / "new.csv")
    assert_frame_equal(again.effects, impact.target(model, NEW.table).effects)


def test_new_rows_get_their_own_effects(model):
    effects = impact.target(model, NEW.table).effects
    assert (effects["effect"] - NEW.true_effect).std() < 0.6 * NEW.true_effect.std()
    assert "act" not in effects


def test_a_budget_goes_to_those_who_gain_most(model):
    chosen = impact.target(model, NEW.table, value=0.5, cost=10, budget=2000).effects
    gained = NEW.true_effect.filter(chosen["act"])
    assert len(gained) == 200 and gained.mean() > 1.5 * NEW.true_effect.mean()
    assert chosen.filter("act")["effect"].mean() == pytest.approx(gained.mean(), rel=0.2)
    assert impact.target(model, NEW.table, value=0.5, limit=7).chosen.height == 7


def test_no_one_is_chosen_to_be_harmed_or_at_a_loss(model):
    assert impact.target(model, NEW.table, value=-1).chosen.height < 100
    assert "Act on none" in impact.target(model, NEW.table, value=0.1, cost=30).headline()
    with pytest.raises(DoorstepError, match="--value"):
        impact.target(model, NEW.table, cost=5, budget=100)


def test_rows_unlike_any_that_acted_are_not_chosen():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    treated = (x > 0) & (rng.random(2000) < 0.5)
    table = pl.DataFrame({"x": x, "did": treated, "y": treated + rng.normal(size=2000)})
    model = impact.estimate(table, treatment="did", outcome="y", controls="x", repeats=1).model()
    assert impact.target(model, [{"x": -1}, {"x": 1}], value=1).effects["act"].to_list() == [0, 1]


def test_the_curve_claims_no_gain_from_choosing_by_noise():
    rng, held = np.random.default_rng(0), []
    for _ in range(60):
        propensity = expit(rng.normal(0, 0.5, 1000))
        treated = rng.random(1000) < propensity
        expected = rng.normal([0, 1], 0.3, (1000, 2))
        scores = Scores(
            treated, treated + rng.normal(size=1000), np.arange(1000), propensity, expected
        )
        held.append(
            uplift_curve(scores).select((pl.col("low") < 1) & (pl.col("high") > 1)).mean().item()
        )
    assert 0.91 < np.mean(held) < 0.99


if __name__ == "__main__":
    FIELDS.write_text(listed())
