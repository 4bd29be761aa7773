"""Orders that lack fields, spell them otherwise, or go where none has gone."""

import numpy as np
import polars as pl
import pytest

from doorstep.core.postcodes import levels

pytestmark = pytest.mark.filterwarnings("ignore:.*(lacks|far outside)")
SYDNEY = {"dest_postcode": "2000", "dest_region": "NSW", "dest_lat": -33.9, "dest_lon": 151.2}


@pytest.mark.parametrize(
    "hidden",
    [
        ["carrier", "service"],
        ["dest_region", "dest_postcode"],
        ["carrier", "service", "dest_region", "in_stock", "restock_days"],
        ["^(carrier|service|dest|vendor|in_stock|restock).*$"],
    ],
)
def test_knowing_less_makes_a_promise_longer_and_no_less_true(shop, shop_model, hidden):
    full, partial = shop.promised(shop_model), shop.promised(shop_model, hidden=hidden)
    assert partial["kept"].mean() > 0.93
    assert partial["kept"].mean() == pytest.approx(partial["chance"].mean(), abs=0.025)
    assert partial["length"].mean() > full["length"].mean()


def test_a_field_that_does_not_matter_is_not_missed(shaped):
    shop = shaped(seed=1)
    weights = np.random.default_rng(0).uniform(100, 900, shop.orders.height)
    vars(shop)["orders"] = shop.orders.with_columns(weight_g=weights)
    model = shop.train()
    full, partial = shop.promised(model), shop.promised(model, hidden=["weight_g"])
    assert partial["length"].mean() == pytest.approx(full["length"].mean(), rel=0.01)
    assert partial["kept"].mean() == pytest.approx(partial["chance"].mean(), abs=0.025)


def test_a_field_that_matters_to_a_few_is_averaged_over(shaped):
    shop = shaped(seed=1)
    is_heavy = np.random.default_rng(0).random(shop.orders.height) < 0.1
    vars(shop)["orders"] = shop.orders.with_columns(
        pl.col("delivered_at") + pl.duration(days=pl.Series(7 * is_heavy)),
        weight_g=500 + 30_000 * is_heavy,
    )
    partial = shop.promised(shop.train(), hidden=["weight_g"])
    assert partial["kept"].mean() > 0.93
    assert partial["kept"].mean() == pytest.approx(partial["chance"].mean(), abs=0.025)


def test_a_service_stands_for_its_carrier(shop, shop_model):
    rates = shop.promised(shop_model, hidden=["carrier"]).group_by("service")
    economy, express = rates.agg(pl.mean("kept", "length")).sort("service").to_dicts()
    assert min(economy["kept"], express["kept"]) > 0.91
    assert economy["length"] > express["length"] + 2


def test_letter_case_and_spacing_change_no_promise(shop, shop_model):
    orders = shop.orders.tail(200).drop("shipped_at", "delivered_at")
    names = pl.col("vendor_id", "carrier", "service", "dest_region")
    respelled = orders.with_columns(
        (" " + names.str.to_uppercase().str.replace(" ", "  ")).name.keep(),
        pl.col("dest_postcode").str.to_lowercase().str.replace(" ", ""),
    )
    assert shop_model.promise(respelled).equals(shop_model.promise(orders))
    for one, other in zip(orders[:10].to_dicts(), respelled[:10].to_dicts(), strict=True):
        assert shop_model.quote(one) == shop_model.quote(other)


@pytest.mark.parametrize(
    ("postcode", "places"),
    [
        ("EH1 2AB", ("EH", "EH1", "EH1 2")),
        ("EH12", ("EH", "EH12")),
        ("E1 6AN", ("E", "E1", "E1 6")),
        ("e16an", ("E", "E1", "E1 6")),
        ("E16 1AN", ("E", "E16", "E16 1")),
        (" sw1a  1aa", ("SW", "SW1A", "SW1A 1")),
        ("01310-100", ("01", "013", "0131", "01310")),
    ],
)
def test_a_postcode_belongs_to_its_true_district(postcode, places):
    assert levels(postcode) == places


def test_a_far_destination_states_no_chance_wherever_it_is_asked(model, new, now):
    order = new.row(0, named=True)
    far, near = model.quote(order | SYDNEY), model.quote(order)
    assert far.chance is None and far.latest > near.latest
    assert "no stated chance" in str(far)
    assert model.page_quote(order | SYDNEY).chance is None
    assert model.cart(order | SYDNEY, [{"product_id": "SKU7"}])[0].chance is None

    both = pl.DataFrame([order | SYDNEY, order | {"order_id": "near"}])
    with pytest.warns(UserWarning, match="far outside"):
        promises = model.promise(both, explain=True)
    assert promises["chance"].is_null().to_list() == [True, False]
    assert promises["why"].count() == 2
    carriers = pl.DataFrame({"carrier": ["Own fleet", "Economy post"], "cost": [5, 2]})
    assert model.choose(both, carriers, "2025-12-01")["chosen"].to_list() == [False, True] * 2
    tracked = model.track(both.with_columns(delivered_at=None), as_of=now.replace(hour=23))
    assert tracked.filter(order_id=order["order_id"])["chance"].to_list() == [None]
