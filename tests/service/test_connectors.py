"""Each connector against a stand-in that pages, throttles, expires tokens, fails and repeats.

The stand-ins follow the platforms' published docs, and their shops are simulated.
"""

import base64
import hmac
import json
import re
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import permutations

import httpx
import polars as pl
import polars.selectors as cs
import pytest

from doorstep.connectors import client as http
from doorstep.ledger import Ledger
from doorstep.ledger.cursors import write_cursor
from doorstep.run.pull import OVERLAP
from doorstep.service.guard import Access
from doorstep.simulate.parcels import exported

SECRET = "letters0and0digits0of0a0secret"
NOW = datetime.now(UTC).replace(microsecond=0)
KEYS = ("SHOPIFY_CLIENT_ID", "WOOCOMMERCE_KEY", "WOOCOMMERCE_KEY_SECRET", "AFTERSHIP_KEY")
HOOKS = ("shopify", "woocommerce", "aftership", "easypost", "generic")


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    monkeypatch.setattr(http, "BACKOFF_SECONDS", 0.0001)
    for name in (*KEYS, "EASYPOST_KEY", *(f"{hook.upper()}_SECRET" for hook in HOOKS)):
        monkeypatch.setenv(f"DOORSTEP_{name}", SECRET)


def stamp(moment):
    return moment and f"{moment:%Y-%m-%dT%H:%M:%SZ}"


def changed(row):
    return max(
        filter(None, (row[f"{n}_at"] for n in ("placed", "shipped", "delivered", "cancelled")))
    )


class Platforms:
    """All four, over one table of orders with times in UTC."""

    def __init__(self, orders):
        self.orders, self.calls, self.token, self.down_from = orders, Counter(), 0, None

    @property
    def rows(self):
        return self.orders.with_columns(number=pl.col("order_id").str.extract(r"(\d+)")).to_dicts()

    def __call__(self, request):
        path = request.url.path
        if path.endswith("access_token"):
            assert json.loads(request.content)["client_secret"] == SECRET
            self.token += 1
            return httpx.Response(200, json={"access_token": str(self.token), "expires_in": 60})
        name = re.search("admin|wp-json|tracking|trackers", path)[0].replace("-", "_")
        self.calls[name] += 1
        if self.down_from and self.calls[name] >= self.down_from:
            return httpx.Response(503)
        if self.calls[name] % 5 == 2 and name != "admin":
            return httpx.Response(429, headers={"Retry-After": "0"})
        return getattr(self, name)(request, request.url.params)

    def admin(self, request, _):
        self.token += self.calls["admin"] % 40 == 3
        if request.headers["X-Shopify-Access-Token"] != str(self.token):
            return httpx.Response(401)
        if self.calls["admin"] % 40 == 2:
            return httpx.Response(200, json={"errors": [{"extensions": {"code": "THROTTLED"}}]})
        asked = json.loads(request.content)["variables"]
        if asked["after"] is None:
            start = (asked["search"] or "").removeprefix("updated_at:>=").strip("'")
            latest = pl.max_horizontal(cs.datetime()).dt.strftime("%Y-%m-%dT%H:%M:%SZ")
            self.found = self.orders.filter(latest >= start).sort(latest, "order_id")
        first = int(asked["after"] or 0)
        nodes = list(map(self.node, Platforms(self.found.slice(first, 10)).rows))
        paging = {"hasNextPage": first + 10 < len(self.found), "endCursor": str(first + 10)}
        return httpx.Response(200, json={"data": {"orders": {"nodes": nodes, "pageInfo": paging}}})

    @staticmethod
    def node(row):
        parcel = {
            "id": f"5{row['number']}",
            "status": "SUCCESS",
            "created_at": stamp(row["shipped_at"]),
            "inTransitAt": None,
            "deliveredAt": stamp(row["delivered_at"]) if row["carrier"] != "Own fleet" else None,
            "trackingInfo": [{"company": row["carrier"], "number": f"TRK{row['number']}"}],
            "events": {"nodes": []},
        }
        line = {"sku": row["product_id"], "vendor": row["vendor_id"], "quantity": 2}
        return {
            "id": f"9000{row['number']}",
            "name": f"#{row['number']}",
            "created_at": stamp(row["placed_at"]),
            "updated_at": stamp(changed(row)),
            "cancelled_at": stamp(row["cancelled_at"]),
            "displayFulfillmentStatus": "FULFILLED",
            "subtotalPriceSet": {"shopMoney": {"amount": "20.0"}},
            "shippingLine": {"title": row["service"]},
            "shipping_address": {"zip": row["dest_postcode"], "province_code": row["dest_region"]},
            "lineItems": {"nodes": [line]},
            "fulfillments": [parcel] if row["shipped_at"] else [],
        }

    def wp_json(self, request, query):
        assert request.headers["Authorization"].startswith("Basic ")
        rows = [r for r in self.rows if stamp(changed(r))[:-1] > query.get("modified_after", "")]
        first = (int(query["page"]) - 1) * 10
        pages = {"X-WP-TotalPages": str(-(-len(rows) // 10))}
        page = list(map(woo_order, rows[max(first - 1, 0) : first + 10]))
        return httpx.Response(200, json=page, headers=pages)

    def tracking(self, request, query):
        assert request.headers["as-api-key"] == SECRET
        start = query.get("updated_at_min", "")[:19]
        rows = [row for row in self.rows if row["shipped_at"] and stamp(changed(row)) >= start]
        first = int(query.get("cursor", 0))
        paging = {"next_cursor": str(first + 9), "has_next_page": first + 10 < len(rows)}
        data = {"trackings": list(map(aftership_tracking, rows[first : first + 10]))}
        return httpx.Response(200, json={"data": data | {"pagination": paging}})

    def trackers(self, request, query):
        assert "start_datetime" in query
        trackers = [easypost_tracker(row) for row in self.rows if row["shipped_at"]]
        trackers = [t for t in reversed(trackers) if t["id"] < query.get("before_id", "z")]
        return httpx.Response(200, json={"trackers": trackers[:10], "has_more": len(trackers) > 10})


def woo_order(row):
    times = {"created": "placed_at", "paid": "placed_at", "completed": "shipped_at"}
    return {f"date_{n}_gmt": row[at] and stamp(row[at])[:-1] for n, at in times.items()} | {
        "number": row["number"],
        "status": "cancelled" if row["cancelled_at"] else "processing",
        "date_modified_gmt": stamp(changed(row))[:-1],
        "total": "20.00",
        "shipping": {"postcode": row["dest_postcode"], "city": "", "state": ""},
        "shipping_lines": [{"method_title": row["service"]}],
        "line_items": [{"sku": row["product_id"], "quantity": 2}],
    }


def scans(row, names):
    times = (row["shipped_at"] - timedelta(hours=1), row["shipped_at"], row["delivered_at"])
    return [(name, stamp(at)) for name, at in zip(names, times, strict=True) if at]


def aftership_tracking(row):
    points = scans(row, ("InfoReceived", "InTransit", "Delivered"))
    return {
        "order_number": row["number"],
        "tracking_number": f"TRK{row['number']}",
        "checkpoints": [{"tag": tag, "checkpoint_time": at} for tag, at in points],
    }


def easypost_tracker(row):
    details = scans(row, ("pre_transit", "in_transit", "delivered"))
    return {
        "id": f"trk_{row['number']:0>9}",
        "tracking_code": f"TRK{row['number']}",
        "carrier": row["carrier"],
        "tracking_details": [{"status": status, "datetime": at} for status, at in details],
    }


@pytest.fixture
def parcels(shop):
    """The shop's orders, moved in time to run up to now and past it."""
    by = (NOW.replace(tzinfo=None) - shop.now) // timedelta(days=7) * timedelta(days=7)
    times = ["placed_at", "shipped_at", "delivered_at", "cancelled_at"]
    return shop.parcels.with_columns(pl.col(times) + by)


def as_of(parcels, days_ago):
    orders = exported(parcels, NOW.replace(tzinfo=None) - timedelta(days=days_ago))
    return orders.drop("packed_at", "rated_at")


def configure(folder, site, *names, more=""):
    sections = "".join(f'[connectors.{name}]\nurl = "{site.url}"\n' for name in names)
    (folder / "doorstep.toml").write_text(
        f'[calendar]\ntimezone = "Europe/London"\n{sections}{more}'
    )


def pulled(folder):
    orders = pl.read_csv(folder / "pulled/orders.csv", infer_schema=False)
    times = cs.ends_with("_at").str.to_datetime(time_zone="UTC").dt.replace_time_zone(None)
    return orders.with_columns(times)


@pytest.mark.parametrize(
    "names", [("shopify", "easypost"), ("shopify", "aftership"), ("woocommerce", "aftership")]
)
def test_a_pull_resumes_and_then_reads_only_the_news(doorstep, site, parcels, tmp_path, names):
    orders = as_of(parcels, 0).gather_every(3).tail(90)
    site.answer = platforms = Platforms(as_of(parcels, 0).join(orders, "order_id", "semi"))
    configure(tmp_path, site, *names)
    platforms.down_from = 6
    failed = doorstep("pull")
    assert (failed.code, "resumes" in failed.err, SECRET in failed.err) == (2, True, False)
    platforms.down_from = None
    read = int(re.search(r": (\d+) read", doorstep("pull").err)[1])
    assert 0 < read < 90
    found = pulled(tmp_path)
    for name in ("placed_at", "shipped_at", "delivered_at"):
        assert found[name].to_list() == orders[name].to_list()
    assert pl.read_csv(tmp_path / "pulled/lines.csv")["quantity"].sum() == 2 * (
        90 - orders["cancelled_at"].count()
    )
    since = NOW.replace(tzinfo=None) - OVERLAP
    latest = [row for row in platforms.rows if changed(row) >= since]
    assert int(re.search(r": (\d+) read", doorstep("pull").err)[1]) <= len(latest) < 45
    assert not any(SECRET.encode() in file.read_bytes() for file in tmp_path.glob("*.db*"))


def test_an_older_export_joins_without_doubles_and_an_untracked_carrier_is_unknown(
    doorstep, site, parcels, tmp_path
):
    orders = as_of(parcels, 0).gather_every(3).tail(320)
    site.answer = Platforms(orders.tail(250))
    old = orders.head(90).with_columns(order_id="#" + pl.col("order_id").str.extract(r"(\d+)"))
    old.with_columns(cs.datetime().dt.replace_time_zone("UTC")).write_csv(tmp_path / "old.csv")
    configure(tmp_path, site, "shopify")
    assert doorstep("pull", "--history", "old.csv").code == 0
    found = pulled(tmp_path)
    assert found["placed_at"].to_list() == orders["placed_at"].to_list()
    left = pl.col("shipped_at") < NOW.replace(tzinfo=None) - timedelta(days=3)
    since = pl.col("shipped_at") > old["shipped_at"].max()
    silent = found.filter(orders["carrier"] == "Own fleet", left, since)
    assert silent.height
    assert "open" not in silent["status"]


def signed(client, name, body, topic="", secret=SECRET):
    raw = json.dumps(body).encode()
    digest = hmac.digest(secret.encode(), raw, "sha256")
    text = base64.b64encode(digest).decode()
    headers = {
        "shopify": {"X-Shopify-Hmac-Sha256": text, "X-Shopify-Topic": topic},
        "woocommerce": {"X-WC-Webhook-Signature": text},
        "aftership": {"aftership-hmac-sha256": text},
        "easypost": {"X-Hmac-Signature": f"hmac-sha256-hex={digest.hex()}"},
        "generic": {"X-Signature": f"sha256={digest.hex()}"},
    }
    return client.post(f"/v1/hooks/{name}", content=raw, headers=headers[name])


def shopify_order(number, placed, **more):
    return {
        "id": 9000 + number,
        "name": f"#{number}",
        "created_at": stamp(placed),
        "line_items": [{"sku": "SKU7", "vendor": "V3", "quantity": 1, "requires_shipping": True}],
        "shipping_address": {"zip": "EH4 9ZZ", "address1": "14 Quill Lane"},
    } | more


def hours_ago(hours):
    return NOW - timedelta(hours=hours)


def test_hooks_are_off_without_a_secret_and_need_its_signature_but_no_key(serve, monkeypatch):
    mapping = {"status": {"ARRIVED": "delivered"}, "order_id": "ref.id", "events": "scans"}
    client = serve(access=Access("k" * 20), config={"connectors": {"generic": mapping}})
    assert {signed(client, name, {}, secret="another").status_code for name in HOOKS} == {401}
    assert client.post("/v1/hooks/woocommerce", content="webhook_id=7").status_code == 200
    assert signed(client, "aftership", {"msg": []}).status_code == 422
    assert client.registry.ledger.position() == 0
    events = [{"status": word, "at": "2025-07-01T12:00"} for word in ("Arrived", "weighed")]
    assert signed(client, "generic", {"ref": {"id": 7}, "scans": events}).is_success
    assert client.registry.ledger.order_record("7").row()["status"] == "delivered"
    monkeypatch.delenv("DOORSTEP_SHOPIFY_SECRET")
    assert signed(client, "shopify", {}, secret="").status_code == 404


def test_hooks_come_to_the_same_in_any_order_and_repeats_count_once(serve):
    client, rows = serve(), []
    for number, turns in enumerate(permutations(range(4)), 1):
        row = {"number": str(number), "carrier": "Post"}
        row |= {"shipped_at": hours_ago(7), "delivered_at": hours_ago(1)}
        sent = {"id": 5, "order_id": 9000 + number, "status": "success"}
        sent |= {"created_at": stamp(hours_ago(8)), "tracking_numbers": [f"TRK{number}"]}
        moved = {"updated_at": stamp(hours_ago(8.5)), "shipping_address": {"zip": "SE1"}}
        tracked = {"description": "tracker.updated", "mode": "production"}
        hooks = [
            ("shopify", shopify_order(number, hours_ago(9)), "orders/create"),
            ("shopify", shopify_order(number, hours_ago(9), **moved), "orders/updated"),
            ("shopify", sent, "fulfillments/create"),
            ("easypost", tracked | {"result": easypost_tracker(row)}),
        ]
        assert all(signed(client, *hooks[turn]).is_success for turn in (*turns, turns[0]))
        record = client.registry.ledger.order_record(str(9000 + number))
        assert (record.order_id, len(record.happened)) == (f"#{number}", 4)
        rows.append(tuple(record.row()[n] for n in ("dest_postcode", "shipped_at", "delivered_at")))
    assert set(rows) == {("SE1", hours_ago(8), hours_ago(1))}
    assert client.ok("/v1/status")["unmatched"] == 0


def test_the_traps_of_time_zones_pickups_and_voided_labels(serve, tmp_path):
    client = serve(config={"calendar": {"timezone": "Europe/London"}})
    noon = datetime(2025, 7, 1, 12)
    row = dict.fromkeys(("shipped_at", "delivered_at", "cancelled_at", "product_id", "service"))
    row |= {"number": "W1", "placed_at": noon, "dest_postcode": "EH4"}
    signed(client, "woocommerce", woo_order(row))
    point = {"tag": "Delivered", "checkpoint_time": "2025-07-03T12:00:00"}
    message = {"order_number": "W1", "tracking_number": "T", "checkpoints": [point]}
    signed(client, "aftership", {"msg": message})
    found = client.registry.ledger.order_record("W1").row()
    assert (found["placed_at"].hour, found["delivered_at"].hour) == (12, 11)

    signed(client, "shopify", shopify_order(1, hours_ago(9)), "orders/create")
    label = {"id": 4, "order_id": 9001, "created_at": stamp(hours_ago(8))}
    for status in ("cancelled", "success"):
        signed(client, "shopify", label | {"status": status}, "fulfillments/update")
    statuses = []
    for status in ("carrier_picked_up", "picked_up"):
        scan = {"order_id": 9001, "fulfillment_id": 5, "status": status, "happened_at": stamp(NOW)}
        signed(client, "shopify", scan, "fulfillment_events/create")
        statuses.append(client.ok("/v1/orders/1")["status"])
    assert statuses == ["open", "delivered"]


@pytest.mark.parametrize("topic", ["customers/redact", "shop/redact"])
def test_shopify_s_erasure_requests_erase(serve, tmp_path, topic):
    client = serve()
    signed(client, "shopify", shopify_order(1, hours_ago(9)), "orders/create")
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("*.db*"))
    assert (b"EH4 9ZZ" in stored, b"Quill" in stored) == (True, False)
    request = {"customer": {"email": "a@example.com"}, "orders_to_redact": [9001]}
    assert signed(client, "shopify", request, topic).json() == {"erased": 1}
    assert not any(b"EH4 9ZZ" in file.read_bytes() for file in tmp_path.glob("*.db*"))


RATES = """rates = [
  {name = "Standard", service = "standard", price = 3.95, currency = "GBP", free_from = 50},
  {name = "express", price = 7.5, currency = "GBP", countries = ["GB"]},
]
[eta]
model = "boosted"
[run.eta]
"""


def test_from_an_empty_folder_to_a_report_a_checkout_date_and_a_delay_notice(
    doorstep, site, parcels, serve, tmp_path
):
    (model := tmp_path / "eta.doorstep").unlink()
    parcels = parcels.filter(pl.col("carrier") != "Own fleet").gather_every(2)
    recent = parcels.filter(pl.col("placed_at") > NOW.replace(tzinfo=None) - timedelta(days=75))
    site.answer = platforms = Platforms(as_of(recent, 16))
    configure(tmp_path, site, "shopify", more=RATES)
    assert doorstep("pull").code == 0
    assert (
        doorstep("eta", "backtest", "pulled/orders.csv", "--folds", 1, "--out", "report").code == 0
    )
    assert (tmp_path / "report/report.html").exists()
    assert "Trained" in doorstep("run").out

    orders = as_of(recent, 0)
    stuck = orders.filter(pl.col("placed_at") > NOW.replace(tzinfo=None) - timedelta(days=14))
    stuck = stuck.filter("in_stock", pl.col("delivered_at").is_not_null())["order_id"][0]
    platforms.orders = orders.with_columns(
        pl.when(pl.col("order_id") != stuck).then("delivered_at").alias("delivered_at")
    )
    with closing(Ledger("doorstep.db")) as ledger:  # as if those pulls had been made back then
        write_cursor(ledger, f"shopify {site.url}/", {"since": hours_ago(16 * 24).isoformat()})
    done = doorstep("run")
    assert done.code == 0, done.err
    notices = pl.read_csv(tmp_path / "doorstep-run/notices.csv")
    assert "#" + re.search(r"\d+", stuck)[0] in notices["order_id"]

    access = Access("k" * 20, "q" * 20)
    client = serve(model, db="doorstep.db", access=access, config="doorstep.toml")
    item = {"sku": "SKU7", "vendor": "V3", "quantity": 3, "price": 1999, "grams": 100}
    asked = {"rate": {"destination": {"country": "GB", "postal_code": "EH4"}, "items": [item]}}
    for key in ("", "k" * 20):
        assert client.ask(f"/v1/hooks/shopify/rates?key={key}", asked).status_code == 401
    standard, express = client.ok(f"/v1/hooks/shopify/rates?key={'q' * 20}", asked)["rates"]
    assert (standard["total_price"], express["total_price"]) == ("0", "750")
    first, last = (
        datetime.strptime(standard[f"{end}_delivery_date"], "%Y-%m-%d %H:%M:%S %z")
        for end in ("min", "max")
    )
    assert NOW.date() < first.date() <= last.date() < NOW.date() + timedelta(days=25)
    asked["rate"]["destination"]["country"] = "FR"
    assert len(client.ok(f"/v1/hooks/shopify/rates?key={'q' * 20}", asked)["rates"]) == 1
