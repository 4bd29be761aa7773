from datetime import UTC, timedelta

import numpy as np
import polars as pl
import pytest

from doorstep import DoorstepError, prep
from doorstep.core.settings import read_settings
from doorstep.core.settings.prep import PrepSettings
from doorstep.prep.data.log import read_history
from doorstep.prep.data.outcomes import Outcomes
from doorstep.prep.methods.losses import losses
from doorstep.workflows.model import Sources

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def bare_orders(start, minutes, **columns):
    count = len(minutes)
    return pl.DataFrame(
        {
            "order_id": np.arange(count).astype(str),
            "placed_at": [start + timedelta(minutes=7 * number) for number in range(count)],
            "vendor_id": "a",
            "prep_minutes": minutes,
        }
        | columns
    )


def next_quote(model, **fields):
    return model.quote({"vendor_id": "a", "placed_at": model.as_of} | fields)


LOSSES = {
    "mae": ({"loss": "mae"}, np.median),
    "squared": ({"loss": "squared"}, np.mean),
    "quantile": ({"loss": "quantile", "quantile": 0.2}, lambda x: np.quantile(x, 0.2)),
    "asymmetric": ({"loss": "asymmetric", "under_cost": 3}, lambda x: np.quantile(x, 0.75)),
}
SKEWED = np.random.default_rng(0).lognormal(2.5, 0.6, 1500)


@pytest.mark.parametrize(("chosen", "truth"), LOSSES.values(), ids=LOSSES)
def test_the_networks_losses_are_least_at_their_own_statistics(chosen, truth):
    loss, times = losses(PrepSettings(**chosen))[0], SKEWED / np.median(SKEWED)
    guesses = np.linspace(0.3, 2, 200)
    best = guesses[loss.of(np, times - guesses[:, None]).mean(axis=1).argmin()]
    assert best == pytest.approx(truth(times), rel=0.03)


@pytest.mark.parametrize(("chosen", "truth"), LOSSES.values(), ids=LOSSES)
def test_a_loss_moves_the_estimate_but_not_the_median(cut, chosen, truth):
    orders = bare_orders(cut, SKEWED)
    model = prep.train(orders.head(1200), {"prep": chosen})
    said = model.update(orders).predict(orders.tail(300))
    assert said["prep_estimate"].mean() == pytest.approx(truth(SKEWED), rel=0.12)
    assert said["prep_median"].mean() == pytest.approx(np.median(SKEWED), rel=0.12)
    assert said["wait_median"].is_null().all()


def test_wild_and_badly_marked_times_do_not_drag_the_model(cut):
    rng = np.random.default_rng(0)
    kind = rng.choice(4, 400, p=[0.55, 0.1, 0.05, 0.3])
    minutes = np.choose(kind, [rng.normal(15, 1, 400), 0.1, 1440, 5])
    orders = bare_orders(cut, minutes, label_quality=np.where(kind == 3, "Incorrectly", "Fine"))
    model = prep.train(orders)
    assert next_quote(model)["prep_median"] == pytest.approx(15, abs=0.7)
    assert next_quote(model)["prep_low"] > 12
    assert any("marked as bad" in note for note in model.notes)


def test_listed_features_are_learned(cut):
    rng = np.random.default_rng(0)
    lane, guests = rng.choice(["01", "till"], 900), rng.integers(1, 9, 900)
    minutes = 10 + 6 * (lane == "01") + guests + rng.normal(0, 0.5, 900)
    orders = bare_orders(cut, minutes, lane=lane, guests=guests)
    model = prep.train(orders, {"features": ["lane", "guests"]})
    for lane, guests, truth in (("01", 7, 23), ("till", 2, 12)):
        assert next_quote(model, lane=lane, guests=guests)["prep_median"] == pytest.approx(
            truth, abs=1.5
        )


@pytest.mark.parametrize("cities_differ", [True, False])
def test_a_city_keeps_its_own_model_only_where_that_helps(cut, cities_differ, monkeypatch):
    # Given the city as an input, the shared model would learn the difference by itself.
    monkeypatch.setattr("doorstep.prep.features.encoding._MOST_CODES", 0)
    rng, count = np.random.default_rng(0), 2400
    city, size = rng.choice(["Leeds", "York"], count), rng.normal(0, 1, (4, count))
    effect = size.sum(axis=0) * np.where((city == "Leeds") & cities_differ, -0.15, 0.15)
    columns = dict(zip("abcd", size, strict=True))
    orders = bare_orders(
        cut, 15 * np.exp(effect + rng.normal(0, 0.05, count)), city=city, **columns
    )
    model = prep.train(orders, {"features": list(columns), "prep": {"city_orders": 500}})
    assert list(model.predictor.scorers.by_city) == ["leeds", "york"] * cities_differ


def test_little_data_gives_a_simpler_model_and_less_is_refused(cut):
    model = prep.train(bare_orders(cut, SKEWED[:40]))
    assert model.settings.prep.model == "simple"
    assert "too few" in model.notes[0]
    assert 6 < next_quote(model)["prep_median"] < 24
    with pytest.raises(DoorstepError, match="only 10 orders"):
        prep.train(bare_orders(cut, SKEWED[:12]))
    with pytest.raises(DoorstepError, match="prep_minutes or ready_at"):
        prep.train(bare_orders(cut, SKEWED[:40]).drop("prep_minutes"))


def test_times_come_from_events_and_are_known_when_they_end(cut):
    def at(*minutes):
        return [None if after is None else cut + timedelta(minutes=after) for after in minutes]

    orders = bare_orders(
        cut,
        [None, None, 10.0],
        placed_at=at(0, 0, 0),
        wait_minutes=[None, None, 4.0],
        ready_at=at(10, 10, None),
        courier_arrived_at=at(7, 13, None),
        picked_up_at=at(12, 14, None),
    )
    outcomes = Outcomes.of(read_history(Sources(orders), read_settings(None)).frame, ())
    np.testing.assert_array_equal(outcomes.minutes, [[10, 5, 2], [10, 1, 1], [10, 4, np.nan]])
    after = (outcomes.known - cut.replace(tzinfo=UTC).timestamp()) / 60
    np.testing.assert_array_equal(after[:, :2], [[10, 12], [10, 14], [10, 14]])


def test_thousands_of_categories_are_learned_through_their_records(cut):
    rng, count = np.random.default_rng(0), 2900
    product = rng.integers(400, size=count)
    truth = 15 * rng.lognormal(0, 0.3, 400)[product]
    orders = bare_orders(
        cut, truth * rng.lognormal(0, 0.05, count), product=np.char.add("p", product.astype(str))
    )
    model = prep.train(orders.head(2700), {"features": ["product"]})
    said = model.update(orders).predict(orders.tail(200))["prep_median"]
    assert abs(np.log(said / truth[-200:])).mean() < 0.07


def test_a_huge_order_s_long_time_is_not_taken_for_a_forgotten_button(cut):
    rng = np.random.default_rng(0)
    count = np.where(rng.random(400) < 0.1, 40, 1)
    orders = bare_orders(cut, 5 * count * rng.lognormal(0, 0.1, 400), item_count=count)
    assert next_quote(prep.train(orders), item_count=40)["prep_median"] > 100


def test_a_network_that_does_not_help_is_left_out(cut):
    model = prep.train(bare_orders(cut, np.random.default_rng(0).lognormal(2.5, 0.3, 3100)))
    assert model.settings.prep.model == "blend"
    assert model.predictor.scorers.shared.network is None
