from datetime import date, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import doorstep
from doorstep import DoorstepError, eta
from doorstep.simulate.parcels import exported

TARGETS = st.floats(0.5, 0.995)


def days(promises, orders):
    return (promises["latest"] - orders["placed_at"].dt.date()).dt.total_days()


@pytest.mark.parametrize("target", [0.9, 0.95])
def test_the_target_is_met(model, new, on_time, target):
    assert on_time(model.promise(new, target)) == pytest.approx(target, abs=0.025)


@given(TARGETS)
def test_ranges_are_ordered_and_no_order_takes_twice_the_allowed_risk(model, new, target):
    promises = model.promise(new[::10], target)
    assert (new[::10]["placed_at"].dt.date() <= promises["earliest"]).all()
    assert (promises["earliest"] <= promises["likely"]).all()
    assert (promises["likely"] <= promises["latest"]).all()
    assert promises["chance"].min() >= 1 - 2 * (1 - target) - 1e-6


@given(TARGETS, TARGETS)
def test_a_stricter_target_is_never_earlier(model, parcels, new, now, one, other):
    loose, strict = (model.promise(new[::10], target) for target in sorted([one, other]))
    assert (loose["latest"] <= strict["latest"]).all()


def test_nothing_is_promised_on_a_sunday_or_a_holiday(model, new):
    christmas = model.promise(new.with_columns(placed_at=datetime(2025, 12, 20, 12)))
    dates = pl.concat([christmas[name] for name in ("earliest", "likely", "latest")])
    assert dates.min() < date(2025, 12, 25) < date(2026, 1, 1) < dates.max()
    assert 7 not in dates.dt.weekday()
    assert not {date(2025, 12, 25), date(2025, 12, 26), date(2026, 1, 1)} & set(dates)


def test_one_quote_is_the_table_s_promise(model, new):
    for order, row in zip(
        new.head(30).to_dicts(), model.promise(new.head(30)).to_dicts(), strict=True
    ):
        quote = model.quote(order)
        assert (quote.earliest, quote.likely, quote.latest) == (
            row["earliest"],
            row["likely"],
            row["latest"],
        )
        assert quote.chance == pytest.approx(row["chance"], abs=1e-5)


def test_quotes_do_not_depend_on_those_made_before(shop, shop_model):
    """Either side of each midnight and cut-off, shuffled, with stock that takes part of a day."""
    seconds = [hour * 3600 + off for hour in range(0, 7 * 24, 2) for off in (-1, 0)]
    orders = shop.orders.sample(2 * len(seconds), seed=0).with_columns(
        placed_at=pl.Series([shop.now + timedelta(seconds=each) for each in 2 * seconds]),
        restock_days=pl.col("restock_days") / 4,
    )
    orders = orders.drop("shipped_at", "delivered_at").sample(fraction=1, shuffle=True, seed=1)
    quotes = pl.DataFrame([shop_model.quote(order) for order in orders.to_dicts()])
    answers = ["earliest", "likely", "latest", "chance"]
    assert_frame_equal(quotes[answers], shop_model.promise(orders)[answers], abs_tol=1e-5)


def test_a_quote_holds_until_order_by(model, new):
    for order in new[::150].to_dicts():
        quote = model.quote(order)
        before, after = (
            model.quote(order | {"placed_at": quote.order_by - timedelta(seconds=early)})
            for early in (1, 0)
        )
        assert (before.earliest, before.latest) == (quote.earliest, quote.latest)
        assert (after.earliest, after.latest) != (quote.earliest, quote.latest)


def test_an_unknown_vendor_and_place_widen_the_promise(model, new):
    strange = new.with_columns(
        pl.lit(None).alias(name) for name in ("dest_lat", "dest_lon", "dest_region")
    ).with_columns(vendor_id=pl.lit("new"), dest_postcode=pl.lit("ZZ9"))
    known, unknown = (
        (promises["latest"] - promises["earliest"]).dt.total_days().mean()
        for promises in (model.promise(new), model.promise(strange))
    )
    assert unknown > known + 0.3


def test_a_postcode_alone_finds_its_place(model, new):
    bare = new.drop("dest_lat", "dest_lon", "dest_region")
    assert model.promise(bare)["latest"].equals(model.promise(new)["latest"])


def test_a_missing_column_is_named(model, new):
    with pytest.warns(UserWarning, match="lacks carrier,"):
        model.promise(new.drop("carrier", "service"))


def test_three_columns_are_enough(history, config, new, on_time):
    model = eta.train(history.select("order_id", "placed_at", "delivered_at"), config)
    assert on_time(model.promise(new)) == pytest.approx(0.95, abs=0.03)


def test_little_history_gives_a_simpler_model_and_says_so(parcels, new, now):
    few = exported(parcels[::80], now)
    model = eta.train(few, model="blend")
    assert model.predictor.scorer.method == "boosted"
    assert any("too few for the network" in note for note in model.notes)
    assert any("cannot support a target" in note for note in model.notes)
    assert model.promise(new).height == new.height
    assert eta.train(few.head(10)).promise(new)["chance"].is_null().all()


def test_row_order_changes_nothing_in_the_saved_model(history, config, now, model, tmp_path):
    shuffled = eta.train(history.sample(fraction=1, shuffle=True, seed=3), config, as_of=now)
    model.save(tmp_path / "a")
    shuffled.save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_saved_model_gives_the_same_promises(model, new, tmp_path):
    model.save(tmp_path / "eta.doorstep")
    assert doorstep.load(tmp_path / "eta.doorstep").promise(new).equals(model.promise(new))


@pytest.mark.parametrize(
    ("field", "value"),
    [("dest_lat", 950), ("placed_at", "soon"), ("placed_at", "9999-01-01"), ("price", "dear")],
)
def test_a_bad_field_is_named(model, field, value):
    with pytest.raises(DoorstepError, match=field):
        model.quote({field: value})


def test_no_orders_give_no_promises(model, new):
    assert model.promise(new.clear()).columns[:3] == ["order_id", "on_time", "earliest"]


def test_delivered_only_exports_are_recognised(parcels, config, new, on_time, now):
    hiding = exported(parcels, now).filter(status="delivered")
    model = eta.train(hiding, config)
    assert any("hides the slow ones" in note for note in model.notes)
    assert on_time(model.promise(new)) > 0.92
    finished = parcels.filter(pl.col("placed_at") < now).drop_nulls("delivered_at")
    assert not any("hides" in note for note in eta.train(finished, config).notes)


@pytest.mark.filterwarnings("ignore:.*lacks")
@pytest.mark.parametrize(
    "lacking", ["^(carrier|service).*$", "^(dest|origin|vendor|carrier|service).*$"]
)
def test_orders_that_lack_fields_are_still_on_time(model, new, on_time, lacking):
    assert on_time(model.promise(new.drop(lacking))) > 0.9
