from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from doorstep import DoorstepError, demand
from doorstep.demand.boxes.distinct import check_possible, draw_distinct, within_reach


def table(**shares):
    return pl.DataFrame({"item": list(shares), "share": list(shares.values())})


def lines(*baskets, times=200):
    rows = [(f"o{n}", item) for n, basket in enumerate(baskets * times) for item in basket]
    return pl.DataFrame(rows, ["order_id", "item"], orient="row")


def baskets_of(result):
    return result.lines.group_by("order_id").agg(pl.col("item").sort().str.join("+"))["item"]


@given(st.integers(0, 10**6), st.integers(5, 40), st.floats(0.2, 5))
def test_distinct_boxes_reproduce_any_possible_shares(seed, items, evenness):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 6, 30_000)
    shares = within_reach(rng.dirichlet(np.full(items, evenness)) * 0.999 + 0.001 / items, sizes)
    check_possible([""] * items, shares, sizes)
    picks = draw_distinct(shares, sizes, rng)
    assert len(np.unique(np.repeat(np.arange(len(sizes)), sizes) * items + picks)) == sizes.sum()
    assert np.abs(np.bincount(picks, minlength=items) / len(picks) - shares).max() < 0.005


def test_shares_at_the_limit_put_an_item_in_every_box():
    shares = table(a=0.5, b=0.3, c=0.2)
    result = demand.simulate(shares, boxes=2000, config={"demand": {"recipes_per_box": 2}})
    assert set(baskets_of(result)) == {"a+b", "a+c"}


@pytest.mark.parametrize(
    ("shares", "boxes", "message"),
    [
        (table(pie=0.4, b=0.2, c=0.2, d=0.2), 10, r"pie would be 40.0% .* allow 33.3%"),
        (table(a=0.5, b=0.5), 10, "cannot be filled from 2 items"),
        (table(a=0.0), 10, "no share above zero"),
        (table(a=1.0), 10**10, "must be 1 to 20,000,000"),
        (table(a=1.0), None, "how many boxes"),
    ],
)
def test_impossible_requests_are_refused(shares, boxes, message):
    with pytest.raises(DoorstepError, match=message):
        demand.simulate(shares, boxes=boxes)


def test_history_keeps_pairs_sizes_and_repeats_under_new_shares():
    history = lines(["curry", "naan", "naan"], ["pizza", "cola"])
    shares = table(curry=3, naan=6, pizza=1, cola=1)
    sizes = pl.DataFrame({"recipes_per_box": [2, 3], "orders": [1000, 3000]})
    result = demand.simulate(shares, sizes=sizes, history=history)
    assert result.simulated == 4000
    assert result.distance < 0.01
    assert baskets_of(result).is_in(["curry+naan", "cola+pizza"]).mean() > 0.95
    assert result.lines.filter(item="naan")["quantity"].mean() == pytest.approx(2, abs=0.05)


def test_a_new_item_stands_in_for_a_similar_one():
    history = lines(["beef curry", "naan"], ["ham pizza", "cola"])
    shares = table(**{"lamb curry": 1, "naan": 1, "tuna pizza": 1, "cola": 1})
    result = demand.simulate(shares, boxes=5000, history=history)
    assert result.distance < 0.01
    assert result.lines["quantity"].max() == 1
    assert baskets_of(result).is_in(["lamb curry+naan", "cola+tuna pizza"]).mean() > 0.9


def test_an_item_too_rare_to_draw_does_not_upset_the_rest():
    history = lines(["a", "a", "b"], ["b", "c"], ["a", "c", "c"], ["b"])
    result = demand.simulate(table(a=0.5, b=0.3, c=0.2, rare=4e-6), boxes=20_000, history=history)
    assert result.distance < 0.01


def test_real_orders_replace_simulated_ones():
    shares, real = table(a=1, b=1, c=1, d=1), lines(["a", "z"], times=30)
    result = demand.simulate(shares, boxes=100, orders=real)
    assert (result.real, result.simulated, result.lines["order_id"].n_unique()) == (30, 70, 100)
    assert demand.simulate(shares, boxes=10, orders=real).lines["is_real"].all()


def test_the_seed_alone_decides_the_boxes():
    shares = table(a=1, b=2, c=2, d=2, e=2)
    first = demand.simulate(shares, boxes=50, seed=1).lines
    assert_frame_equal(first, demand.simulate(shares.reverse(), boxes=50, seed=1).lines)
    assert not first.equals(demand.simulate(shares, boxes=50, seed=2).lines)


@pytest.mark.parametrize(("week", "boxes"), [(None, 70), ("2025-06-09", 140)])
def test_a_breakdown_without_sizes_still_gives_one_weeks_boxes(week, boxes):
    days = pl.date_range(date(2025, 6, 2), date(2025, 6, 15), eager=True).to_frame("date")
    sizes = days.with_columns(orders=10 + 10 * (pl.int_range(14) >= 7), recipes_per_box=None)
    config = {"demand": {"recipes_per_box": 2}}
    result = demand.simulate(table(a=0.4, b=0.3, c=0.3), sizes=sizes, week=week, config=config)
    assert (result.simulated, result.lines.height) == (boxes, 2 * boxes)
