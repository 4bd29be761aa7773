"""`doorstep init` on invented exports."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from doorstep.core.settings import read_settings
from doorstep.demand.products.sales import SALES
from doorstep.prep.data.schemas import KITCHEN_ORDERS
from doorstep.risk.data.log import read_history
from doorstep.tables import read_orders, read_table
from doorstep.workflows.model import Sources

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def init(doorstep):
    """Save lines as export.csv, and return the run and the settings that it wrote."""

    def run(*lines, words=()):
        Path("export.csv").write_text("\n".join(lines), encoding="utf-8")
        done = doorstep("init", "export.csv", *words)
        assert done.code == 0, done.err
        return done, read_settings("doorstep.toml")

    return run


@pytest.mark.parametrize("out", ["doorstep.toml", "elsewhere/shop.toml"])
def test_the_daily_run_can_find_the_exports_from_the_settings(doorstep, out):
    names = ["orders_export.csv", "tracking.csv"]
    for name in names:
        Path(name).write_bytes((EXAMPLES / name).read_bytes())
    doorstep("init", names[0], "--shipments", names[1], "--out", out)
    given = read_settings(out).run.eta
    assert (Path(out).parent / given.orders).samefile(names[0])
    assert (Path(out).parent / given.shipments).samefile(names[1])


def test_pickups_are_no_deliveries_but_are_sales(doorstep):
    orders, tracking = EXAMPLES / "orders_export.csv", EXAMPLES / "tracking.csv"
    doorstep("init", orders, "--shipments", tracking)
    settings, lines = read_settings("doorstep.toml"), pl.read_csv(orders)
    assert "Local pickup" not in read_orders(orders, settings, tracking).frame["service"]
    for command in ("items", "forecast"):
        done = doorstep("demand", command, orders, "--horizon", "7")
        assert done.code == 0 and "left out by" not in done.err, done.err
    counted = read_table(orders, SALES, settings.for_sales()).frame
    assert counted.height == lines.height


def test_shopify_with_a_tracking_export(doorstep):
    orders, tracking = EXAMPLES / "orders_export.csv", EXAMPLES / "tracking.csv"
    done = doorstep("init", orders, "--shipments", tracking)
    assert "a Shopify export" in done.err and "doorstep eta backtest" in done.out
    settings = read_settings("doorstep.toml")
    assert (settings.calendar.country, settings.calendar.timezone) == ("US", "America/New_York")

    frame = read_orders(orders, settings, tracking).frame
    lines = pl.read_csv(orders)
    pickups = lines.filter(pl.col("Shipping Method") == "Local pickup")["Name"]
    posted = lines.filter(~pl.col("Name").is_in(pickups.implode()))
    assert frame.height == posted["Name"].n_unique()
    assert frame["item_count"].sum() == posted["Lineitem quantity"].sum()
    assert frame["dest_postcode"].str.contains(r"^\d{5}$").all()
    assert frame["delivered_at"].count() > 0.9 * frame.height


def test_shopify_alone_can_train_and_names_the_export_that_a_backtest_needs(doorstep):
    done = doorstep("init", EXAMPLES / "orders_export.csv")
    assert "--shipments FILE" in done.err and "eta backtest" not in done.out
    assert "delivered_at" not in read_settings("doorstep.toml").columns
    assert "doorstep eta train" in done.out and "# transit" in Path("doorstep.toml").read_text()
    trained = doorstep("eta", "train", EXAMPLES / "orders_export.csv", "--model", "boosted")
    assert trained.code == 0 and "ship dates and eta.transit" in trained.err


def test_woocommerces_completed_is_only_shipped(init):
    Path("tracking.csv").write_text("Order No,Date Delivered\n11,2024-03-04\n12,\n")
    _, settings = init(
        "Order Number,Order Status,Order Date,Completed Date,Postcode (Shipping),SKU,Quantity",
        "11,Completed,2024-03-01 10:00,2024-03-02 09:00,LS1 4AP,TEA,1",
        "11,Completed,2024-03-01 10:00,2024-03-02 09:00,LS1 4AP,JAM,1",
        "12,Completed,2024-03-01 11:00,2024-03-02 09:00,YO1 7HH,TEA,3",
        "13,Failed,2024-03-01 12:00,,YO1 7HH,TEA,1",
        words=["--shipments", "tracking.csv"],
    )
    frame = read_orders("export.csv", settings, "tracking.csv").frame
    assert frame.select("status", "item_count").rows() == [("delivered", 2), ("open", 3)]


def test_shiprockets_returns_are_not_deliveries(init):
    _, settings = init(
        "Order ID,Shiprocket Created At,Status,Channel Created At,Address Pincode,Courier Company,"
        "Order Picked Up Date,Order Delivered Date,Is Reverse",
        "1,2024-03-02,DELIVERED,2024-03-01 10:00,110001,Xpress,2024-03-02,2024-03-05 14:00,No",
        "2,2024-03-02,RTO DELIVERED,2024-03-01 11:00,560001,Xpress,2024-03-02,N/A,No",
        "3,2024-03-02,UNDELIVERED-1st Attempt,2024-03-01 12:00,560001,Xpress,2024-03-02,N/A,No",
        "R1,2024-03-07,DELIVERED,2024-03-07 10:00,110001,Xpress,2024-03-08,2024-03-11 14:00,Yes",
    )
    frame = read_orders("export.csv", settings).frame
    assert frame["status"].to_list() == ["delivered", "returned", "open"]
    assert frame["placed_at"][0].isoformat() == "2024-03-01T10:00:00+05:30"


def test_shiprockets_recipients_reach_risk(init):
    _, settings = init(
        "Order ID,Status,Channel Created At,Address Pincode,Courier Company,Order Delivered Date,"
        "Customer Mobile,Customer Email,Address Line 1,Product Quantity",
        "1,DELIVERED,2024-03-01 10:00,110001,Xpress,2024-03-05 14:00,9000000001,,4 Hill Road,1",
        "1,DELIVERED,2024-03-01 10:00,110001,Xpress,2024-03-05 14:00,9000000001,,4 Hill Road,2",
        "2,RTO DELIVERED,2024-03-01 11:00,560001,Xpress,N/A,xxxxxxxxxx,b@example.com,Market,1",
    )
    rows = read_history(Sources("export.csv"), settings).frame
    assert rows.select("recipient", "address_numbered", "failed").rows() == [
        ("9000000001", True, False),
        ("b@example.com", False, True),
    ]


def test_shopifys_recipients_reach_risk(init):
    Path("tracking.csv").write_text("Order No,Date Delivered,Status\n1,2024-03-04,Delivered\n")
    _, settings = init(
        "Name,Email,Financial Status,Created at,Lineitem quantity,Shipping Street,Shipping Phone",
        "#1,a@example.com,paid,2024-03-01 10:00:00 +0000,1,4 Hill Road,07700 900123",
        "#1,a@example.com,,2024-03-01 10:00:00 +0000,2,,",
        words=["--shipments", "tracking.csv"],
    )
    rows = read_history(Sources("export.csv", "tracking.csv"), settings).frame
    assert rows.select("recipient", "address_words").rows() == [("7700900123", " hill road ")]


def test_zomato_takes_nothing_filled_in_afterwards(init):
    done, settings = init(
        "Restaurant ID,Order ID,Order Placed At,Order Status,Distance,Items in order,Rating,"
        "KPT duration (minutes),Rider wait time (minutes),Order Ready Marked",
        '7,1,"11:38 PM, September 10 2024",Delivered,<1km,"1 x Dal, 2 x Naan",5,18.5,2.1,Correctly',
        '7,2,"09:05 AM, September 11 2024",Delivered,3km,1 x Dal,,12,0.4,Missed',
        '7,3,"09:15 AM, September 11 2024",Rejected,3km,1 x Dal,,,,Missed',
    )
    table = read_table("export.csv", KITCHEN_ORDERS, settings)
    assert "prep backtest" in done.out
    assert table.features == ("Distance",)
    assert table.frame.select("Distance", "prep_minutes").rows() == [(1, 18.5), (3, 12)]


def test_an_unknown_export_gets_guesses_and_its_leaks_are_marked(init):
    rng = np.random.default_rng(0)
    days, is_open = rng.integers(1, 9, 200), rng.random(200) < 0.2
    placed = np.datetime64("2024-03-01") + rng.integers(0, 60, 200)
    after = {"Delivery Date": placed + days, "Lag": days, "Driver": days % 3, "Billed": placed + 1}
    export = pl.DataFrame({"Order No": range(200), "Order Date": placed, **after})
    export = export.with_columns(
        pl.when(~pl.Series(is_open)).then(pl.col("Delivery Date", "Driver")),
        Status=pl.Series(np.where(is_open, "Unterwegs", "Delivered")),
        Gift=rng.random(200) < 0.5,
        Email=pl.lit("someone@example.com"),
    )
    done, settings = init(export.write_csv(separator=";", date_format="%d.%m.%Y"))
    assert settings.columns == {
        "order_id": "Order No",
        "placed_at": "Order Date",
        "delivered_at": "Delivery Date",
    }
    assert (settings.features, settings.reading.date_order) == ((), "dmy")
    possible, marked = (
        Path("doorstep.toml").read_text().split("[columns]")[0].split("after delivery")
    )
    assert '"Gift"' in possible and "Email" not in possible + marked
    assert all(f'"{name}"' in marked for name in ("Lag", "Driver", "Billed"))
    assert 'unknown words: "Unterwegs"' in done.out


def times(days):
    return [str(np.datetime64("2024-03-01T09:00") + np.timedelta64(int(24 * n), "h")) for n in days]


@pytest.mark.parametrize(
    "headers",
    [
        ("Ref", "Sale Date", "Date Shipped", "Date Received", "Ship ZIP"),
        ("InvoiceNo", "Order Received", "Despatched", "POD date", "Post code"),
        ("trip_uuid", "trip_creation_time", "pickup_time", "end_time", "drop_pincode"),
        ("orderId", "purchasedAt", "delivered_carrier_date", "delivered_customer_date", "cep"),
        ("Bestellnummer", "Bestelldatum", "Versanddatum", "Zugestellt am", "PLZ"),
        ("a", "b", "Sent", "d", "e"),
    ],
)
def test_roles_are_found_by_words_and_values(init, headers):
    start = np.arange(30)
    values = (start + 100, times(start), times(start + 1), times(start + 3), ["LS1 4AP"] * 30)
    others = {"Updated": times(start + 9), "Customer since": times(start * 0 - 99), "Gift": "no"}
    export = pl.DataFrame(dict(zip(headers, values, strict=True)) | others)
    done, settings = init(export.select(headers[0], *sorted(export.columns[1:])).write_csv())
    roles = ("order_id", "placed_at", "shipped_at", "delivered_at", "dest_postcode")
    assert tuple(settings.columns.get(role, "orderId") for role in roles) == headers
    assert "columns not used: Customer since, Gift, Updated" in done.err


def test_a_plan_is_no_delivery_and_the_sender_no_destination(init):
    _, settings = init(
        "Order ID,Order Date,Expected Delivery,Order Completed,Billing Zip,Store Zip,Ship-to Zip",
        "1,2024-03-01,2024-03-05,2024-03-02,10001,10002,10003",
    )
    assert settings.columns == {
        "placed_at": "Order Date",
        "promised_date": "Expected Delivery",
        "origin_postcode": "Store Zip",
        "dest_postcode": "Ship-to Zip",
    }


@pytest.mark.parametrize(
    "lines",
    [
        ("ID,Order_Date,Time_Orderd,Delivery Date,Clock", "1,2024-03-01,18:40,2024-03-01,19:12"),
        ("ID,Date,Time,Delivered", "1,2024-03-01,11:40 PM,12:12 AM"),
    ],
)
def test_times_of_day_join_their_dates(init, lines):
    _, settings = init(*lines)
    frame = read_orders("export.csv", settings).frame
    assert (frame["delivered_at"] - frame["placed_at"]).dt.total_minutes().item() == 32


@pytest.mark.parametrize(
    ("lines", "commands"),
    [
        (("Day,Product,Units Sold", "2024-03-01,Bun,4"), ["demand items"]),
        (("Order No,Sold On,Item,Qty", "1,2024-03-01,Bun,4"), ["demand items", "demand backtest"]),
        (("Delivery Date,Number of orders", "2024-03-01,4"), ["demand backtest"]),
        (("Order,Date,Status", "1,2024-03-01,Returned"), ["risk backtest", "demand backtest"]),
    ],
)
def test_the_jobs_named_are_those_that_the_file_can_serve(init, lines, commands):
    done, settings = init(*lines)
    assert re.findall(r"  doorstep (\w+ \w+)", done.out) == commands
    assert "Still to settle" not in done.out
    assert ("placed_at" in settings.columns) == lines[0].startswith("Order")


@pytest.mark.parametrize(
    ("country", "stamps", "zone"),
    [
        ("AU", ["01-15 10:00 +1100", "07-15 10:00 +1000"], "Australia/Sydney"),
        ("Australia", ["01-15 10:00 +1000"], "Australia/Brisbane"),
        ("US", ["07-15 10:00 -0700"], "America/Los_Angeles"),
        ("US", ["01-15 10:00 -0700", "07-15 10:00 -0700"], "America/Phoenix"),
        ("DE", ["07-15 10:00 +0000"], "Europe/Berlin"),
    ],
)
def test_the_zone_is_the_most_populous_that_fits(init, country, stamps, zone):
    rows = (f"{n},2024-{stamp},{country}" for n, stamp in enumerate(stamps))
    assert init("order_id,placed_at,Country", *rows)[1].calendar.timezone == zone


def test_shiprockets_rarer_statuses_are_known(init):
    words = "Pickup Queued,Pickup Error,Label Generated,CANCELLATION REQUESTED,QC FAILED"
    words = [*words.split(","), "RETURN IN TRANSIT", "SELF FULFILED"]
    _, settings = init(
        "Order ID,Status,Channel Created At,Address Pincode,Courier Company,Order Delivered Date",
        *(f"{n},{word},2024-03-01 10:00,110001,Xpress,N/A" for n, word in enumerate(words)),
    )
    assert list(read_orders("export.csv", settings).frame["status"]) == [*["open"] * 3, "cancelled"]


def test_odd_headers_stay_text(init):
    header = 'say ""hi""\n[eta]\\ 😀'
    _, settings = init(f'order_id,placed_at,"{header}"', "1,2024-03-01,a", "2,2024-03-02,b")
    assert settings.features == ()


def test_settings_are_not_overwritten_unasked(init, doorstep):
    init("date,orders", "2024-03-01,5")
    assert doorstep("init", "export.csv").code == 2
    assert doorstep("init", "export.csv", "--out", "export.csv", "--force").code == 2
    assert "demand" in doorstep("init", "export.csv", "--force").out
