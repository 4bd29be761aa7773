"""Answers equal the library's, and bad requests are refused by name."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime

import polars as pl
import pytest

from doorstep.core.errors import DoorstepError
from doorstep.service import quoting
from doorstep.service.field_names import unused
from doorstep.service.quoting import Question, QuoteBatcher
from doorstep.tables.orders import ORDERS

DATES = ["earliest", "likely", "latest"]


def test_single_and_batch_quotes_equal_the_commands(serve, shop):
    client, orders = serve(), shop.orders(0, 1)
    expected = shop.model.promise(orders)
    singles = [client.ok("/v1/eta/quote", order) for order in orders.to_dicts()]
    for answers in map(pl.DataFrame, (singles, client.ok("/v1/eta/quotes", orders))):
        assert answers.select(DATES).equals(expected.select(DATES).cast(pl.String))
        assert answers["chance"].to_list() == pytest.approx(expected["chance"].to_list(), abs=1e-5)
    assert client.registry.ledger.position() == 0


def test_a_time_that_the_clocks_skip_moves_an_hour_on(serve):
    client = serve()
    skipped, real = ({"placed_at": f"2026-03-29 {time}"} for time in ("01:30", "02:30"))
    assert client.ok("/v1/eta/explain", skipped) == client.ok("/v1/eta/explain", real)


def test_quotes_that_are_answered_together_each_get_their_own(shop):
    orders = shop.orders(0, 1).to_dicts()[:6] + shop.orders(90, 91).to_dicts()[:6]
    targets = [0.7, 0.95] * 6

    async def together():
        batcher, read = QuoteBatcher(), map(shop.model.read_order, orders)
        asked = (Question(shop.model, "v", *pair) for pair in zip(read, targets, strict=True))
        return await asyncio.gather(*map(batcher.ask, asked))

    alone = [str(quote.latest) for quote in map(shop.model.quote, orders, targets)]
    with ThreadPoolExecutor() as pool:  # the browser's fixture keeps a loop running in this thread
        answers = pool.submit(asyncio.run, together()).result()
    assert [answer["latest"] for answer in answers] == alone


def test_quotes_that_arrive_in_successive_turns_share_one_call_of_the_model(monkeypatch):
    sizes = []
    monkeypatch.setattr(quoting, "answers", lambda asked: sizes.append(len(asked)) or asked)

    async def in_turn():
        batcher, answers = QuoteBatcher(), []
        for number in range(200):
            answers.append(batcher.ask(number))
            await asyncio.sleep(0)
        return await asyncio.gather(*answers)

    with ThreadPoolExecutor() as pool:
        assert pool.submit(asyncio.run, in_turn()).result() == list(range(200))
    assert 2 < len(sizes) < 6  # a steady stream does not hold the first ones up for good


def test_an_order_is_placed_now_by_default(serve):
    answer = serve().ok("/v1/eta/quote", {})
    assert datetime.fromisoformat(answer["order_by"]) > datetime.now().astimezone()
    assert 0 < (date.fromisoformat(answer["latest"]) - date.today()).days < 30


def test_an_unknown_vendor_and_postcode_get_a_wider_promise(serve, shop):
    client, known = serve(), shop.orders(0, 3)
    unknown = known.drop("^dest_.*$").with_columns(
        vendor_id=pl.lit("new"), dest_postcode=pl.lit("ZZ9")
    )
    width = (pl.col("latest").str.to_date() - pl.col("earliest").str.to_date()).mean()
    usual, wider = (
        pl.DataFrame(client.ok("/v1/eta/quotes", orders)) for orders in (known, unknown)
    )
    assert wider.select(width).item() > usual.select(width).item()


def test_an_answer_lists_what_the_model_could_not_use(serve):
    client, odd = serve(), {"vendor_id": "Nobody", "gift_wrap": True}
    quote = client.ok("/v1/eta/quote", odd | {"order_id": "A", "carrier": "Own fleet"})
    assert (quote["unused"], quote["unrecognised"]) == (["gift_wrap"], {"vendor_id": "Nobody"})
    cart = client.ok("/v1/eta/cart", {"lines": [{}, odd], "services": ["express", "drone"]})
    assert cart["unused"] == ["lines.1.gift_wrap"]
    assert cart["unrecognised"] == {"lines.1.vendor_id": "Nobody", "services.1": "drone"}


def test_a_cart_equals_the_librarys_and_its_order_gets_the_same_promise(serve, shop):
    client, shared = serve(), {"dest_postcode": "EH4", "placed_at": shop.now}
    lines = [{"vendor_id": "V1", "in_stock": True}, {"vendor_id": "V3", "restock_days": 12}]
    options = client.ok("/v1/eta/cart", shared | {"lines": lines})["options"]
    expected = shop.model.cart(shared, lines)
    assert [(o["service"], o["latest"]) for o in options] == [
        (quote.service, str(quote.latest)) for quote in expected
    ]
    chosen = options[-1]
    assert [parcel["lines"] for parcel in chosen["parcels"]] == [[0], [1]]
    order = shared | {"order_id": "A", "lines": lines, "service": chosen["service"]}
    promise = client.ok("/v1/orders", order)
    assert [promise[name] for name in DATES] == [chosen[name] for name in DATES]
    assert client.ok("/v1/orders/A")["estimate"]["likely"] > chosen["parcels"][0]["latest"]


def test_the_product_page_and_the_options_equal_the_librarys(serve, shop):
    client, orders = serve(), shop.orders(0, 1).head(1)
    known = orders.select("placed_at", "product_id", "dest_postcode").row(0, named=True)
    assert client.ok("/v1/eta/page", known)["latest"] == str(shop.model.page_quote(known).latest)

    options = [
        {"carrier": "Economy post", "service": "economy", "cost": 2.9},
        {"carrier": "Own fleet", "service": "express", "cost": 6.5},
    ]
    for by in (shop.day(4).date(), shop.day(30).date()):
        choice = {"order": orders.row(0, named=True), "options": options, "by": by}
        answers = pl.DataFrame(client.ok("/v1/eta/options", choice))
        expected = shop.model.choose(orders, pl.DataFrame(options), by)
        assert answers["chosen"].equals(expected["chosen"])
        assert answers["latest"].equals(expected["latest"].cast(pl.String))


@pytest.mark.parametrize(
    ("path", "body", "status", "named"),
    [
        ("/v1/eta/quote", {"dest_lat": 950}, 422, "dest_lat:"),
        ("/v1/eta/quote", {"placed_at": "9999-01-01"}, 422, "placed_at:"),
        ("/v1/eta/quote", {"on_time": 95}, 422, "on_time:"),
        ("/v1/eta/quotes", [{}, {"price": -1}], 422, "1.price:"),
        ("/v1/eta/quote", {"postcode": "EH4"}, 422, "as dest_postcode"),
        ("/v1/eta/quote", {"items": [{"sku": "SKU7"}]}, 422, "`lines` of a cart"),
        ("/v1/eta/quotes", [{}, {"vendor": "V1"}], 422, "1.vendor:"),
        ("/v1/eta/cart", {"lines": [{}, {"sku": "SKU7"}]}, 422, "lines.1.sku:"),
        ("/v1/eta/cart", {"lines": []}, 422, "lines:"),
        ("/v1/orders", {"order_id": "A", "zip": "EH4"}, 422, "as dest_postcode"),
        ("/v1/eta/quotes", [{}] * 1001, 413, "1000"),
        ("/v1/orders", {"vendor_id": "V1"}, 422, "order_id:"),
        ("/v1/orders", {"order_id": "A", "placed_at": "2099-01-01"}, 422, "placed_at:"),
        ("/v1/orders", {"order_id": "A", "jobs": ["prep"]}, 404, "jobs:"),
        ("/v1/orders/none", None, 404, "order_id:"),
        ("/v1/prep/quote", {"vendor_id": "K"}, 404, "no prep model"),
    ],
)
def test_a_refusal_names_the_field(serve, path, body, status, named):
    reply = serve().ask(path, body)
    assert reply.status_code == status
    assert named in reply.json()["detail"]


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        *(
            (n, "dest_postcode")
            for n in ("destPostcode", "shipping_zip", "Postal Code", "dest_postcod")
        ),
        ("sku", "product_id"),
        ("courier", "carrier"),
        ("shipping_method", "service"),
        ("weight_kg", "weight_g"),
        ("created_at", "placed_at"),
        *((name, None) for name in ("billing_postcode", "service_fee", "gift_wrap", "id", "")),
    ],
)
def test_a_near_miss_is_named_and_any_other_field_is_listed(name, meant):
    used = frozenset(role.name for role in ORDERS.without_outcomes().roles)
    if meant:
        with pytest.raises(DoorstepError, match=f"as {meant}$"):
            unused({name: "x"}, used, ())
    assert unused({name: "x", meant or "price": "x"}, used, ()) == [name]


def test_bodies_that_are_not_sound_json_are_refused(serve):
    client = serve()
    ids = (rb'"\ud800"', rb'"a\u0000"')
    fields = (b'"price": NaN', b'"x": Infinity', rb'"\ud800": 1', rb'"x": "\ud800"', b'"x": 1e999')
    bodies = [b"", b"{", b"\xff\xfe\x00", b"[" * 100_000, b"1" * 5000]
    bodies += [b'{"order_id": %s}' % id for id in ids]
    bodies += [b'{"order_id": "A", %s}' % field for field in fields]
    headers = {"Content-Type": "application/json"}
    for body in bodies:
        assert client.post("/v1/orders", content=body, headers=headers).status_code in (400, 422)
        assert client.post("/v1/eta/quote", content=body, headers=headers).status_code < 500
    assert client.registry.ledger.position() == 0
