"""The widget, in a real browser, on a page of another origin."""

import re
from datetime import date

import pytest
from playwright.sync_api import expect

from doorstep.service.guard import Access

QUOTE_KEY = "q" * 20
expect.set_options(timeout=60_000)


@pytest.fixture
def visit(serve, site, page):
    client = serve(access=Access("k" * 20, QUOTE_KEY, (site.url,)))
    client.headers["Authorization"] = f"Bearer {QUOTE_KEY}"

    def visit(language, attributes):
        tag = f'<script src="{client.base_url}/widget.js" data-key="{QUOTE_KEY}" {attributes}>'
        site.page = f'<html lang="{language}"><form action="/bought">{tag}</script></form>'
        page.goto(site.url)
        page.fill(".doorstep input", "EH4")
        page.press(".doorstep input", "Enter")
        return page.locator(".doorstep-dates")

    visit.client = client
    return visit


def test_a_product_page_shows_the_service_s_dates_in_its_own_language(visit, page):
    told = visit.client.ok("/v1/eta/page", {"product_id": "SKU7", "dest_postcode": "EH4"})
    latest = date.fromisoformat(told["latest"])
    expect(visit("en-GB", 'data-product="SKU7"')).to_have_text(
        re.compile(rf"^Arrives .*{latest:%a} {latest.day} {latest:%b}")
    )
    expect(visit("de", 'data-product="SKU7"')).to_have_text(
        re.compile(rf"^Lieferung .*\b{latest.day}\. ")
    )
    assert "bought" not in page.url


def test_a_cart_has_a_row_for_each_service_and_follows_its_lines(visit, page):
    rows = visit("en-GB", """data-lines='[{"vendor_id": "V1"}]'""").locator("p")
    expect(rows).to_have_count(3)
    express = rows.filter(has_text="express: Arrives")
    before = express.inner_text().partition(".")[0]
    page.evaluate("""document.scripts[0].dataset.lines = '[{"restock_days": 20}]'""")
    expect(express).not_to_contain_text(before)


def test_a_postcode_unlike_any_past_one_gets_the_fallback(visit, page):
    dates = visit("en-GB", 'data-fallback="3 to 5 days"')
    expect(dates).to_contain_text("Arrives")
    for postcode in ("banana", "2000"):
        page.fill(".doorstep input", postcode)
        with page.expect_response("**/v1/eta/page"):
            page.click(".doorstep button")
        expect(dates).to_have_text("3 to 5 days")


def test_it_counts_down_by_the_service_s_clock_and_falls_back_when_that_is_down(visit, page, site):
    quote = {"earliest": "2026-01-06", "latest": "2026-01-08", "order_by": "2026-01-05T14:00:00Z"}
    quote["unrecognised"] = {}
    headers = {
        "Date": "Mon, 05 Jan 2026 11:49:20 GMT",
        "Access-Control-Allow-Origin": site.url,
        "Access-Control-Expose-Headers": "Date",
    }
    page.route("**/v1/eta/page", lambda route: route.fulfill(json=quote, headers=headers))
    dates = visit("en-GB", 'data-fallback="<b>3 to 5 days</b>"')
    expect(dates).to_have_text(
        re.compile(r"^Arrives Tue 6 to Thu 8 Jan\. Order within 2 h\w* 10 mins?$")
    )
    page.route("**/v1/eta/page", lambda route: route.abort())
    page.click(".doorstep button")
    expect(dates).to_have_text("<b>3 to 5 days</b>")
