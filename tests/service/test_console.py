"""The console and the reference, in a real browser."""

import polars as pl
from playwright.sync_api import expect

from doorstep.service.guard import Access

MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=60_000)


def test_the_console_shows_the_record_and_explains_a_quote(serve, shop, page):
    client, orders = serve(), shop.orders(0, 3)
    told = pl.DataFrame(client.feed(orders, shop.events(0, 20)))
    client.ok("/v1/orders", orders.row(-1, named=True) | {"order_id": MARKUP})
    arrivals = told.join(shop.parcels, "order_id").filter(pl.col("cancelled_at").is_null())
    kept = (arrivals["delivered_at"].dt.date() <= arrivals["latest"].str.to_date()).sum()
    rate = client.ok("/v1/status")["eta"]["record"][0]["on_time"]
    assert kept / (arrivals.height + 1) <= rate <= kept / arrivals["delivered_at"].count()
    client.ok("/v1/events", [{"order_id": "stray", "event": "lost", "at": shop.day(20)}])
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(str(client.base_url))
    expect(page.locator("#figures")).to_contain_text(f"{rate:.1%}on time")
    expect(page.locator("#at-risk")).to_contain_text(MARKUP)
    expect(page.locator("#unmatched")).to_contain_text("stray")

    page.fill("[name=dest_postcode]", "EH4")
    page.click("#order button")
    expect(page.locator("#promise")).to_contain_text("Arrives")
    expect(page.locator("#reasons")).to_contain_text("a margin, to keep the promise")
    assert page.locator("#distribution .inside").count() > 0

    page.click("summary")
    page.fill("[name=dest_lat]", "950")
    page.click("#order button")
    expect(page.locator("#refusal")).to_contain_text("dest_lat")

    page.click("text=HTTP reference")
    expect(page.locator("h2").first).to_have_text("POST /v1/eta/quote")
    assert all(url.startswith(str(client.base_url)) for url in requested)


def test_the_console_asks_for_the_key(serve, page):
    page.goto(str(serve(access=Access("k" * 20)).base_url))
    page.fill("#key", "k" * 20)
    expect(page.locator("#parcels")).to_be_hidden()
    page.click("#unlock button")
    expect(page.locator("#models")).to_contain_text("ETA model")
