import subprocess
import sys
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import doorstep
from doorstep import DoorstepError, prep
from doorstep.simulate.kitchens import MENU

EVENTS = ("ready_at", "courier_arrived_at", "picked_up_at")


@pytest.fixture(scope="module")
def dinner(cut):
    return cut + timedelta(hours=19)


@pytest.fixture(scope="module")
def live(model, later, dinner):
    return model.update(*later, as_of=dinner)


def order_of(dish, at, vendor="kitchen-1"):
    return {"vendor_id": vendor, "placed_at": at, "items": [{"item": dish, "quantity": 1}]}


def quotes(model, at):
    return [model.quote(order_of("Beef Burger", at, f"kitchen-{number}")) for number in (1, 2, 3)]


def test_one_quote_is_the_batchs(live, later, dinner):
    orders = later[0].filter(pl.col("placed_at") >= dinner).head(8)
    lines = later[1].join(orders, "order_id", "semi")
    batch = live.predict(orders, lines).drop("order_id")
    singly = [
        live.quote(order | {"items": lines.filter(order_id=order["order_id"]).reverse().to_dicts()})
        for order in orders.drop("city").to_dicts()
    ]
    assert_frame_equal(batch, pl.DataFrame(singly), abs_tol=0.011)
    assert (batch["prep_low"] < batch["prep_median"]).all()
    assert (batch["prep_median"] < batch["prep_high"]).all()


def test_packed_items_are_lines(live, dinner):
    order = order_of("Lamb Biryani", dinner)
    assert live.quote(order | {"items": "1 x LAMB biryani"}) == live.quote(order)


def test_updates_give_what_the_backtest_said(model, kitchens, later, settings, cut):
    scored = prep.backtest(kitchens.orders, settings, items=kitchens.lines, start=cut, every="7d")
    orders, lines = later
    for number in (30, 400, 900, 1200):
        order = orders[number]
        model = model.update(orders, lines, as_of=order["placed_at"].item())
        said = model.predict(order, lines.join(order, "order_id", "semi"))
        expected = scored.predictions.join(said, "order_id", "semi").select(said.columns)
        assert_frame_equal(said, expected, abs_tol=0.011)
    assert model.recent.height < 0.7 * orders.height


def test_pieces_repeats_and_order_of_arrival_change_nothing(model, live, later, dinner):
    orders, lines = later
    pieces = [
        (orders.select("order_id", "picked_up_at", "label_quality"), None),
        (orders.select("order_id", "ready_at").reverse(), None),
        (orders.drop(*EVENTS, "label_quality"), lines),
        (orders.select("order_id", "courier_arrived_at"), None),
        (orders.select("order_id", "ready_at"), None),
    ]
    for piece in pieces:
        model = model.update(*piece, as_of=dinner)
    assert quotes(model, dinner) == quotes(live, dinner)


def test_an_update_leaves_the_old_model_as_it_was(model, later, dinner):
    before = quotes(model, dinner)
    assert quotes(model.update(*later), dinner) != before
    assert quotes(model, dinner) == before


def test_a_stray_date_does_not_move_the_state(live, later, dinner):
    stray = (
        later[0]
        .head(1)
        .select(order_id=pl.lit("X"), placed_at=dinner.replace(year=2052), vendor_id="vendor_id")
    )
    assert quotes(live.update(stray), dinner) == quotes(live, dinner)


def test_quotes_rise_while_orders_overrun_and_before_any_finishes(model, later, dinner):
    orders, lines = later
    is_stuck = pl.col("ready_at") > dinner - timedelta(minutes=20)
    stuck = orders.with_columns(pl.when(~is_stuck).then(pl.col("ready_at", "picked_up_at")))
    usual, slow = (
        np.mean(
            [
                quote["prep_median"]
                for quote in quotes(model.update(rows, lines, as_of=dinner), dinner)
            ]
        )
        for rows in (orders, stuck)
    )
    assert slow > 1.07 * usual


def test_a_dish_gets_each_kitchens_own_time(live, kitchens, dinner):
    slow_dishes = MENU["minutes"].to_numpy() >= 9
    said = [
        [
            live.quote(order_of(dish, dinner, f"kitchen-{number}"))["prep_median"]
            for dish in MENU["item"]
        ]
        for number in (1, 2, 3)
    ]

    def own_part(minutes):
        logs = np.log(minutes)[:, slow_dishes]
        return (logs - logs.mean(axis=0) - logs.mean(axis=1, keepdims=True)).ravel()

    assert np.corrcoef(own_part(said), own_part(kitchens.dish_minutes))[0, 1] > 0.7


@pytest.mark.parametrize(
    "change", [{"items": "Lamb Biriyani"}, {"items": "麻婆豆腐"}, {"vendor_id": "new kitchen"}]
)
def test_a_new_dish_or_outlet_is_quoted_and_flagged(live, dinner, change):
    order = order_of("Chips", dinner)
    quote = live.quote(order | change)
    assert quote["unsure"]
    assert 5 < quote["prep_median"] < 35
    assert not live.quote(order)["unsure"]


def test_an_order_without_lines_gets_a_wider_range(live, dinner):
    order = order_of("Fish and Chips", dinner)
    with_lines, without = live.quote(order), live.quote(order | {"items": None})
    assert (
        without["prep_high"] / without["prep_low"]
        > with_lines["prep_high"] / with_lines["prep_low"]
    )


def test_a_model_left_behind_says_so_and_does_not_assume_empty_kitchens(model, later, kitchens):
    with pytest.warns(UserWarning, match="prep update"):
        said = model.predict(*later).join(kitchens.truth, "order_id", suffix="_true")
    assert (said["prep_median"] / said["prep_median_true"]).median() == pytest.approx(1, abs=0.07)


def test_targets_and_costs_move_the_decisions_without_a_refit(live, dinner):
    order = order_of("Beef Burger", dinner)
    usual = live.quote(order)
    assert live.configured(breach=0.02).quote(order)["prep_quote"] > usual["prep_quote"] + 0.5
    patient = live.configured({"prep": {"waiting_cost": 9, "cooling_cost": 1}}).quote(order)
    assert patient["courier_minutes"] == usual["prep_high"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"vendor_id": None}, "vendor_id"),
        ({"placed_at": "teatime"}, "placed_at"),
        ({"price": float("inf")}, "price"),
        ({"items": [{"item": "Chips", "quantity": -1}]}, "items.0.quantity"),
    ],
)
def test_a_bad_order_names_its_field(live, dinner, change, cause):
    with pytest.raises(DoorstepError, match=cause):
        live.quote(order_of("Chips", dinner) | change)


def test_a_saved_network_quotes_the_same_without_autograd(result, dinner, tmp_path):
    result.model.save(tmp_path / "prep.doorstep")
    order = order_of("Chips", dinner.isoformat())
    assert doorstep.load(tmp_path / "prep.doorstep").quote(order) == result.model.quote(order)
    script = (
        f"import doorstep, sys; doorstep.load('prep.doorstep').quote({order}); print(*sys.modules)"
    )
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True
    )
    assert not {"autograd"} & set(run.stdout.decode().split())


def test_a_gap_from_pandas_is_a_missing_value(model, cut):
    order = {"vendor_id": "kitchen-1", "placed_at": cut}
    gaps = dict.fromkeys(("price", "city", "items"), np.nan)
    assert model.quote(order | gaps) == model.quote(order)
