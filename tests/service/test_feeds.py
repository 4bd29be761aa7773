"""Orders go on being placed while carriers' events stop."""

import polars as pl
import pytest

from doorstep.eta import EtaFollower
from doorstep.ledger import Order
from doorstep.workflows.notices import post_notices


@pytest.mark.parametrize(
    "silent", [["Parcel network"], ["Parcel network", "Own fleet", "Economy post"]]
)
def test_a_quiet_feed_makes_no_order_late_and_leaves_the_rate_alone(serve, shop, silent):
    client = serve()
    live, ledger = client.registry.live(EtaFollower), client.registry.ledger
    orders = shop.orders(0, 20).with_columns(pl.col("placed_at").dt.replace_time_zone(live.zone))
    is_theirs = pl.col("order_id").is_in(
        shop.parcels.filter(pl.col("carrier").is_in(silent))["order_id"].implode()
    )
    # The shop's own events, such as `shipped`, keep coming.
    is_withheld = is_theirs & (pl.col("event") == "delivered") & (pl.col("at") >= shop.day(10))
    events = shop.events(0, 20)
    for batch in events.filter(~is_withheld).iter_slices(1000):
        client.ok("/v1/events", batch)
    live.put_on_record(
        [Order(o.pop("order_id"), o.pop("placed_at"), o) for o in orders.to_dicts()], ledger
    )

    quiet = client.ok("/v1/status")
    assert "no events are coming from Parcel network" in str(quiet["warnings"])
    assert quiet["eta"]["states"]["no news"] > 100
    told = [notice.order_id for notice in post_notices(live, ledger, [])]
    assert orders.filter(is_theirs, pl.col("order_id").is_in(told)).is_empty()
    listed = client.ok("/v1/console/lists/orders", params={"states": "late", "limit": 1000})["rows"]
    assert len(listed) == quiet["eta"]["states"]["late"] < 15
    arrived = dict(shop.parcels.select("order_id", pl.col("delivered_at").dt.date()).rows())
    assert all(str(arrived[row["order_id"]]) > row["promised"] for row in listed)

    client.ok("/v1/events", events.filter(is_withheld))
    heard = client.ok("/v1/status")
    assert "no events are coming" not in str(heard["warnings"])
    assert heard["eta"]["states"]["no news"] < 3
    few, many = (status["eta"]["record"][0] for status in (quiet, heard))
    assert 50 < few["judged"] < many["judged"] - 50
    assert few["on_time"] > many["on_time"] - 0.03


def test_no_feed_is_shown_as_coming_once_nothing_has_been_heard_for_days(serve, shop):
    client = serve()

    def states():
        return {row["state"] for row in client.ok("/v1/console/lists/feeds")["rows"]}

    client.feed(shop.orders(0, 1).head(3), shop.events(0, 1))  # all long ago
    assert states() == {"quiet"}
    client.ok("/v1/orders", {"order_id": "new", "carrier": "Another"})
    assert "coming" in states()
