"""Joining a tracking export to the orders."""

import pytest

from doorstep.core.errors import DoorstepError
from doorstep.core.settings import read_settings
from doorstep.tables import read_orders

NAMES = ["1001", "split", "waiting", "unmatched", "cancelled", "early", "returned", "rescanned"]
ORDERS = "order_id,placed_at,cancelled_at\n" + "".join(
    f"#{name},2024-03-02 10:00,{'2024-03-03' * (name == 'cancelled')}\n" for name in NAMES
)
TRACKING = """
    Order,tracking_number,Arrived,status,carrier
    1001,a,2024-03-05 12:00,Delivered,DPD
    split,b,2024-03-08 12:00,Delivered,DPD
    #SPLIT,c,2024-03-04 12:00,Delivered,DPD
    split,void,,Cancelled,DPD
    waiting,d,2024-03-04 12:00,Delivered,DPD
    waiting,e,,In transit,DPD
    early,f,2024-03-01 12:00,Delivered,DPD
    returned,g,2024-03-20 12:00,RTO DELIVERED,DPD
    rescanned,h,2024-03-06 12:00,Delivered,DPD
    rescanned,h,,In transit,DPD
    stranger,i,,Who knows,DPD
    """
SETTINGS = read_settings(
    {"reading": {"shipment_columns": {"order_id": "Order", "delivered_at": "Arrived"}}}
)


def test_each_order_gets_the_outcome_of_its_parcels(saved):
    table = read_orders(saved(ORDERS), SETTINGS, saved(TRACKING, "tracking.csv"))
    frame = table.frame.with_columns(table.frame["delivered_at"].dt.day())
    assert frame.select("order_id", "delivered_at", "status", "unknown_outcome").rows() == [
        ("#1001", 5, "delivered", False),
        ("#split", 8, "delivered", False),
        ("#waiting", None, "open", False),
        ("#unmatched", None, None, True),
        ("#cancelled", None, "cancelled", False),
        ("#early", None, "delivered", True),
        ("#returned", None, "returned", False),
        ("#rescanned", 6, "delivered", False),
    ]
    assert frame["carrier"][0] == "DPD"
    assert table.set_aside.select("file", "row").rows() == [("tracking.csv", 8)]
    assert "6 of 8 orders (75.0%) are in tracking.csv" in "".join(table.notes())


def test_an_order_that_has_yet_to_leave_is_open_though_tracking_lacks_it(saved):
    orders = """
        order_id,placed_at,shipped_at,cancelled_at
        abandoned,2024-01-02,,
        1001,2024-03-02,2024-03-03,
        unsent,2024-03-02,,
        cancelled,2024-03-02,,2024-03-03
        untracked,2024-03-02,2024-03-03,
        """
    frame = read_orders(saved(orders), SETTINGS, saved(TRACKING, "tracking.csv")).frame
    assert frame.select("status", "unknown_outcome").rows() == [
        (None, True),
        ("delivered", False),
        ("open", False),
        ("cancelled", False),
        (None, True),
    ]


def test_an_order_number_and_a_time_are_enough(saved):
    saved("order_id,delivered_at\n1001,\nsplit,2024-03-04\nsplit,\n", "tracking/b.csv")
    newer = saved("order_id,delivered_at\n1001,2024-03-05\n", "tracking/a.csv")
    frame = read_orders(saved(ORDERS), read_settings(None), newer.parent).frame
    assert frame["status"].to_list()[:3] == ["delivered", "open", None]


def test_ids_that_match_nothing_stop_the_run(saved):
    tracking = saved("Order,Arrived\n58213390,2024-03-05\n", "tracking.csv")
    with pytest.raises(DoorstepError, match=r'matches no order.*"58213390" and "#1001"'):
        read_orders(saved(ORDERS), SETTINGS, tracking)


@pytest.mark.parametrize("columns", [{}, {"delivered_at": "Fulfilled at"}])
def test_with_no_delivery_times_the_needed_export_is_named(saved, columns):
    path = saved("order_id,placed_at,Fulfilled at\n1,2024-03-01,2024-03-02\n")
    with pytest.raises(DoorstepError, match=r"tracking service.*--shipments FILE"):
        read_orders(path, read_settings({"columns": columns}))
