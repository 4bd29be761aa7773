from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from doorstep import eta
from doorstep.simulate.parcels import exported


def promised_at(model, orders, moment):
    return model.promise(orders.with_columns(placed_at=moment))


def same(first, second):
    return first["latest"].equals(second["latest"]) and np.allclose(
        first["chance"], second["chance"], atol=1e-5
    )


def mean_date(promises):
    return promises["latest"].to_physical().mean()


@settings(max_examples=5)
@given(st.lists(st.integers(1, 40 * 24), min_size=1, max_size=3), st.integers(0, 99))
def test_updating_in_pieces_equals_updating_at_once(model, parcels, new, now, hours, seed):
    end = now + timedelta(days=41)
    pieces = model
    for moment in [*(now + timedelta(hours=h) for h in sorted(hours)), end]:
        rows = exported(parcels, moment).sample(fraction=1, shuffle=True, seed=seed)
        pieces = pieces.update(rows, as_of=moment)
    at_once = model.update(exported(parcels, end), as_of=end)
    assert same(promised_at(pieces, new, end), promised_at(at_once, new, end))
    assert not same(promised_at(model, new, end), promised_at(at_once, new, end))


def test_late_repeated_and_stale_news_end_in_the_same_state(model, parcels, new, now):
    end = now + timedelta(days=10)
    news = exported(parcels, end)
    late = model.update(news[::2], as_of=end).update(news[1::2]).update(news)
    late = late.update(exported(parcels, end - timedelta(days=3)))
    assert same(promised_at(late, new, end), promised_at(model.update(news, as_of=end), new, end))


def test_a_storm_is_named_and_lengthens_only_its_region(model, parcels, new):
    calm, stormy = datetime(2025, 10, 6), datetime(2025, 10, 27)
    before, during = (model.update(exported(parcels, at), as_of=at) for at in (calm, stormy))
    assert "Scotland" in during.slow_lanes().filter(kind="region")["name"]
    assert any("running slow" in note and "Scotland" in note for note in during.notes)
    assert before.slow_lanes().is_empty()

    def added(region):
        orders = new.filter(dest_region=region)
        return (
            mean_date(promised_at(during, orders, stormy))
            - mean_date(promised_at(before, orders, calm))
            - 21
        )

    assert added("Scotland") > max(added("London"), 0) + 1.5


def test_orders_that_never_close_are_no_slowdown(parcels, config, model, new, now):
    unclosed = pl.when(pl.int_range(pl.len()) % 12 > 0).then("delivered_at")
    leaky = eta.train(exported(parcels.with_columns(unclosed), now), config, as_of=now)
    assert mean_date(leaky.promise(new)) == pytest.approx(mean_date(model.promise(new)), abs=0.4)


def test_a_stale_export_is_no_slowdown(history, config, model, new, now):
    later = now + timedelta(weeks=6)
    fresh = mean_date(promised_at(model, new, now)) + 42
    for stale in (model.update(history, as_of=later), eta.train(history, config, as_of=later)):
        assert mean_date(promised_at(stale, new, later)) == pytest.approx(fresh, abs=0.3)


def test_a_carrier_s_quiet_feed_is_no_standstill(model, parcels, new, now):
    end = now + timedelta(days=14)
    heard = pl.col("carrier") != "Parcel network"
    muted = parcels.with_columns(
        pl.when(heard | (pl.col(name) < now)).then(name) for name in ("shipped_at", "delivered_at")
    )
    quiet, live = (model.update(exported(rows, end), as_of=end) for rows in (muted, parcels))
    assert any("no events are coming from Parcel network" in note for note in quiet.notes)
    gap = mean_date(promised_at(quiet, new, end)) - mean_date(promised_at(live, new, end))
    assert abs(gap) < 0.5


@pytest.fixture(scope="module")
def burnt(model, parcels, now):
    """A model that has watched a tenth of its orders come four days late, for six weeks."""
    unlucky = (pl.int_range(pl.len()) % 10 == 0) & (pl.col("placed_at") >= now)
    rows = parcels.with_columns(pl.col("delivered_at") + pl.duration(days=4 * unlucky))
    news = exported(rows, now + timedelta(days=40))
    return model.update(news), news


def test_broken_promises_make_later_ones_safer(model, burnt):
    before, after = (each.promiser.risk_price(0.95) for each in (model, burnt[0]))
    assert before.inflation.item() == pytest.approx(1)
    assert after.inflation.item() > 1.3
    assert after.cap < before.cap / 1.3
    assert after.inflation > burnt[0].promiser.risk_price(0.8).inflation


def test_feedback_survives_a_refit(burnt, config):
    old, news = burnt
    refitted = eta.train(news, config, previous=old)
    assert refitted.promiser.risk_price(0.95).inflation == pytest.approx(
        old.promiser.risk_price(0.95).inflation, rel=0.02
    )
    assert np.isfinite(refitted.state.open_promises.latest).any()
