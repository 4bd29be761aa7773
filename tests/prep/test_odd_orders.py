"""Orders with fields that are missing, absurd or spelt another way."""

from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import doorstep
from doorstep import prep

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("unit_price", [9.5, None])
def test_a_missing_total_is_derived_from_the_lines(model, cut, unit_price):
    lines = [{"item": "Margherita Pizza", "quantity": 20, "price": unit_price}]
    order = {"vendor_id": "kitchen-1", "placed_at": cut + timedelta(hours=15), "items": lines}
    priced = model.quote(order | {"price": 190})
    assert model.quote(order).prep_quote == pytest.approx(priced.prep_quote, rel=0.02)


@pytest.mark.parametrize("hidden", [["guests"], ["lane"], ["guests", "lane"]])
def test_ranges_hold_when_a_feature_is_missing(cut, hidden):
    rng, count = np.random.default_rng(0), 1500
    lane, guests = rng.choice(5, count), rng.lognormal(1, 0.5, count)
    orders = pl.DataFrame(
        {
            "order_id": np.arange(count),
            "placed_at": [cut + timedelta(minutes=7 * number) for number in range(count)],
            "vendor_id": "a",
            "lane": np.char.add("lane ", lane.astype(str)),
            "guests": guests,
            "prep_minutes": 8 * guests**0.5 * 1.15**lane * rng.lognormal(0, 0.06, count),
        }
    )
    model = prep.train(orders.head(1100), {"features": ["lane", "guests"]}).update(orders)
    said = model.predict(orders.tail(400).with_columns(**dict.fromkeys(hidden)))
    inside = orders["prep_minutes"].tail(400).is_between(said["prep_low"], said["prep_high"])
    assert inside.mean() == pytest.approx(0.8, abs=0.08)


def test_an_absurd_price_is_a_missing_one(kitchens, cut):
    orders = kitchens.orders.head(900)

    def answers(price):
        is_odd = pl.int_range(pl.len()).is_in([100, 850])
        rows = orders.with_columns(
            price=pl.when(is_odd).then(pl.lit(price, pl.Float64)).otherwise("price")
        )
        model = prep.train(rows.head(800), items=kitchens.lines).update(rows, kitchens.lines)
        return model.predict(rows.tail(60), kitchens.lines)

    absurd, missing = answers(1e12), answers(None)
    assert_frame_equal(absurd.drop("unsure"), missing.drop("unsure"))
    assert absurd["unsure"][10]


def test_names_match_across_case_spacing_and_unicode_form(model, later, cut):
    orders, lines = later
    dinner = cut + timedelta(hours=19)
    respelt = (
        orders.with_columns(pl.col("vendor_id", "city").str.to_uppercase().str.replace("-", " - ")),
        lines.with_columns(pl.col("item").str.replace(" ", "\N{NO-BREAK SPACE} ")),
    )
    order = {"vendor_id": "kitchen-1", "placed_at": dinner, "items": "Lamb Biryani"}
    odd = order | {
        "vendor_id": "\N{FULLWIDTH LATIN CAPITAL LETTER K}itchen-1",
        "items": "LAMBBIRYANI",
    }
    assert model.update(*respelt, as_of=dinner).quote(odd) == model.update(
        *later, as_of=dinner
    ).quote(order)


def test_a_model_of_the_first_format_matches_names_and_derives_the_total():
    old = doorstep.load(Path(__file__).parents[1] / "stored/format-1/prep.doorstep")
    lines = [{"item": "Margherita Pizza", "quantity": 20, "price": 9.5}]
    order = {"vendor_id": "kitchen-1", "placed_at": old.as_of, "items": lines}
    priced = old.quote(order | {"price": 190})
    odd = old.quote(order | {"vendor_id": "KITCHEN - 1", "city": "LONDON"})
    assert odd.prep_quote == pytest.approx(priced.prep_quote, rel=0.03)
    assert old.configured(breach=0.02).table()["prep_quote"].sum() > old.table()["prep_quote"].sum()
