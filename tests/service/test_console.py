"""The console, in a real browser: behind a proxy, by keyboard and at a phone's width."""

import io
import re
import signal
import zipfile
from datetime import date, timedelta

import polars as pl
import pytest
from playwright.sync_api import expect

from doorstep.eta import EtaFollower
from doorstep.service.guard import Access
from doorstep.workflows.notices import post_notices

KEY, QUOTE_KEY = "k" * 20, "q" * 20
MARKUP, FORMULA = "#<img src=x onerror=alert(1)>/?&+", "=1+1"
WIDTH = "document.documentElement.scrollWidth"
SMALLEST_CHART_TEXT = """Math.min(...[...document.querySelectorAll(".chart :is(span, b, p)")]
    .filter((node) => node.innerText && node.offsetHeight)
    .map((node) => parseFloat(getComputedStyle(node).fontSize)), 99) % 99"""
expect.set_options(timeout=60_000)


@pytest.fixture
def late(serve, shop):
    """A keyed service on which exactly 30 orders are late, and their ids."""
    client, orders = serve(access=Access(KEY, QUOTE_KEY)), shop.orders(0, 2)
    client.headers["Authorization"] = f"Bearer {KEY}"
    client.ok("/v1/events", shop.events(0, 20).join(shop.orders(0, 30), "order_id", "anti"))
    stuck = orders.head(29).with_columns(in_stock=True, restock_days=0).to_dicts()
    stuck.append(stuck[0] | {"order_id": MARKUP, "vendor_id": FORMULA})
    others = pl.concat([orders.slice(29), shop.orders(12, 13)])
    events = shop.events(0, 20).join(others, "order_id", "semi")
    for order in stuck:
        client.ok("/v1/orders", order)
    client.feed(others, events)
    ended = pl.DataFrame({"order_id": others["order_id"], "event": "delivered", "at": shop.day(20)})
    client.ok("/v1/events", ended)
    client.ok("/v1/events", [{"order_id": "stray", "event": "lost", "at": shop.day(20)}])
    return client, [order["order_id"] for order in stuck]


def tab_to(page, target):
    for _ in range(80):
        if target.evaluate("node => node === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab never reached {target}")


def press(page, target):
    expect(target).to_be_visible()
    tab_to(page, target)
    page.keyboard.press("Enter")


def enter(page, field, text):
    expect(field).to_be_visible()
    tab_to(page, field)
    page.keyboard.press("Control+a")
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def test_a_manager_unlocks_and_works_through_every_late_order_by_keyboard(
    late, page, behind_nginx, accessibility_faults
):
    (client, ids), requested = late, []
    address = behind_nginx(str(client.base_url))
    page.on("request", lambda request: requested.append(request.url))
    page.goto(f"{address}/")
    for wrong, refusal in (("wröng €", "not this service's key"), (QUOTE_KEY, "only for quotes")):
        enter(page, page.get_by_label("API key"), wrong)
        expect(page.locator("#key-error")).to_contain_text(refusal)
    assert not accessibility_faults(page)
    enter(page, page.get_by_label("API key"), KEY)
    expect(page.locator("#eta-figures")).to_be_visible()
    page.reload()

    rate = client.ok("/v1/status")["eta"]["record"][0]["on_time"]
    expect(page.locator("#eta-figures")).to_contain_text(f"{rate:.1%}on time")
    press(page, page.get_by_role("button", name="30 already late"))
    orders = page.get_by_role("region", name="Open orders")
    expect(orders.get_by_role("status")).to_have_text("1 to 20 of 30")
    press(page, orders.get_by_role("button", name="Vendor"))
    expect(orders.locator("tbody tr").first).to_contain_text(f"{MARKUP}lateplaced{FORMULA}")
    seen = orders.get_by_role("link").all_inner_texts()
    press(page, orders.get_by_role("button", name="Next"))
    expect(orders.get_by_role("status")).to_have_text("21 to 30 of 30")
    assert sorted(seen + orders.get_by_role("link").all_inner_texts()) == sorted(ids)

    with page.expect_download() as download:
        press(page, orders.get_by_role("button", name="CSV"))
    saved = pl.read_csv(download.value.path())
    assert (saved.height, saved["vendor_id"][0]) == (30, f"'{FORMULA}")
    assert saved["carrier"].count() == saved["place"].count() == 30
    with page.expect_download() as download:
        press(page, orders.get_by_role("button", name="Excel"))
    workbook = download.value.path().read_bytes()
    assert pl.read_excel(workbook)["vendor_id"][0] == FORMULA
    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(workbook)).read("xl/worksheets/sheet1.xml")
    enter(page, orders.get_by_role("searchbox"), f"{ids[3].lower()} LATE")
    expect(orders.get_by_role("link")).to_have_text([ids[3]])

    press(page, page.get_by_role("link", name="Health 1 unmatched"))
    expect(page.get_by_role("region", name="Events that match no")).to_contain_text("stray")
    expect(page.get_by_role("region", name="Carriers' feeds")).to_contain_text("Own fleet")
    press(page, page.get_by_role("button", name="Lock"))
    expect(page.get_by_label("API key")).to_be_visible()
    assert all(url.startswith((address, "blob:")) for url in requested)


def test_a_care_agent_on_a_phone_finds_an_order(late, page, behind_nginx, accessibility_faults):
    client, ids = late
    post_notices(client.registry.live(EtaFollower), client.registry.ledger, [])
    address = behind_nginx(str(client.base_url))
    page.set_viewport_size({"width": 390, "height": 800})

    def is_sound():
        page.wait_for_load_state("networkidle")
        return page.evaluate(WIDTH) <= 390 and accessibility_faults(page) == []

    page.goto(f"{address}/v1/orders/{ids[1]}")
    enter(page, page.get_by_label("API key"), KEY)
    order = page.locator("#order")
    expect(order.get_by_role("heading").first).to_have_text(f"Order {ids[1]} late")
    found = client.ok("/v1/console/order", params={"order_id": ids[1]})
    told, placed = (
        date.fromisoformat(x[:10]) for x in (found["promise"]["latest"], found["placed_at"])
    )
    assert sum(part["amount"] for part in found["reasons"]) == pytest.approx((told - placed).days)
    for text in (f"{told:%a %-d}", "now expected by", "Ordered", "Notice: ", "A typical order"):
        expect(order).to_contain_text(text)
    assert "running now" not in order.inner_text()
    enter(page, page.get_by_label("Order number"), "nothing")
    expect(order).to_have_text("No order nothing is on record.")
    enter(page, page.get_by_label("Order number"), MARKUP)
    expect(order).to_contain_text(f"Order {MARKUP} late")
    assert is_sound()

    for name in ("Notices", "Health", "Deliveries"):
        page.get_by_role("link", name=name).click()
        expect(page.locator("[data-view]:visible .list tbody tr").last).to_be_visible()
        assert is_sound(), name
    tab_to(page, reading := page.locator("#rates .reading").first)
    assert re.search(r"2025\nOn time: [\d.]+%", reading.get_attribute("aria-label"))
    assert page.evaluate(SMALLEST_CHART_TEXT) >= 12
    page.get_by_role("link", name="Quote").click()
    enter(page, page.get_by_label("Postcode", exact=True).first, "EH4")
    expect(page.locator(".answer .chart")).to_be_visible()
    assert page.evaluate(SMALLEST_CHART_TEXT) >= 12
    assert is_sound()
    page.get_by_role("link", name="HTTP reference").click()
    expect(page.locator("#setup")).to_contain_text(f"DOORSTEP={address}\n")
    assert is_sound()


def test_the_quote_form_takes_plain_words_and_keeps_only_the_last_answer(serve, page):
    client, held = serve(), []
    page.goto(f"{client.base_url}/#quote")
    form = page.locator("[data-job=eta]")
    expect(form.get_by_label("On-time target")).to_be_visible()
    assert not any("_" in label for label in form.locator("label").all_text_contents())
    # The first reply is kept back until the second has been shown.
    page.route("**/quote", lambda route: held.append(route), times=1)
    with page.expect_request("**/quote"):
        enter(page, form.get_by_label("On-time target"), "99")
    enter(page, form.get_by_label("On-time target"), "90%")
    expect(form).to_contain_text("The target is 90.0%")
    held[0].continue_()
    page.wait_for_load_state("networkidle")
    expect(form).to_contain_text("The target is 90.0%")
    page.keyboard.type("0")
    expect(form.locator(".answer")).to_be_empty()
    page.keyboard.press("Enter")
    expect(form.locator(".error")).to_have_text("Give a target from 50% to 99.5%")

    form.get_by_label("On-time target").clear()
    press(page, form.get_by_text("More fields"))
    enter(page, latitude := form.get_by_label("Destination latitude"), "950")
    expect(latitude).to_have_accessible_description("Must be less than or equal to 90")


def test_figures_are_marked_stale_while_the_service_hangs_or_is_stopped(
    command, model_file, page, behind_nginx
):
    client, stale = command(model_file), page.locator("#stale")
    page.clock.install()
    page.goto(f"{behind_nginx(str(client.base_url))}/")
    expect(page.locator("#eta-figures")).to_contain_text("open orders")
    client.process.send_signal(signal.SIGSTOP)
    page.clock.run_for(46_000)
    page.mouse.wheel(0, 2000)
    expect(stale).to_contain_text(re.compile("not answering.*stale.*Retrying"))
    expect(stale).to_be_in_viewport()
    client.process.send_signal(signal.SIGCONT)
    expect(stale).to_be_hidden()
    client.process.kill()
    client.process.wait()
    page.clock.run_for(31_000)
    expect(stale).to_contain_text("stale")


def test_kitchens_and_dispatches_have_their_accuracy_a_list_and_a_form(
    serve, kitchens, dispatches, page, accessibility_faults
):
    client, meals = serve(kitchens[0], dispatches[0]), kitchens[1].slice(1200, 30)
    quotes = [
        client.ok("/v1/orders", meal | {"jobs": ["prep"]})["prep"]["prep_quote"]
        for meal in meals.select("order_id", "placed_at", "vendor_id").to_dicts()
    ]
    # Of 25 that are ready, 5 are five minutes late and the rest are just as quoted.
    took = pl.Series([timedelta(minutes=quote + 5 * (n < 5)) for n, quote in enumerate(quotes)])
    ready = meals.select("order_id", event=pl.lit("ready"), at=pl.col("placed_at") + took)
    client.ok("/v1/events", ready.head(25))
    sent = dispatches[2].filter(pl.col("dispatched_at") > dispatches[1])
    sent = sent.join(dispatches[2].filter(pl.col("order_id").is_unique()), "order_id", "semi")[:60]
    for order in sent.drop("dispatched_at", "delivered", "outcome_at").to_dicts():
        client.ok("/v1/orders", order | {"jobs": ["risk"]})
    left = sent.head(50)
    outcome = pl.when("delivered").then(pl.lit("delivered")).otherwise(pl.lit("failed"))
    client.ok("/v1/events", left.select("order_id", event=pl.lit("dispatched"), at="dispatched_at"))
    client.ok("/v1/events", left.select("order_id", event=outcome, at="outcome_at"))
    risk = client.ok("/v1/status")["risk"]
    assert risk["failed"] == (~left["delivered"].head(risk["judged"])).sum() > 0

    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(str(client.base_url))
    expect(page.locator("#prep-figures")).to_have_text(
        re.compile("80.0%.*25 orders.*1.0 min.*5in the")
    )
    expect(page.get_by_role("region", name="Today's orders")).to_contain_text("1 to 20 of 30")
    assert not accessibility_faults(page)
    press(page, page.get_by_role("link", name="Dispatches"))
    expect(page.locator("#risk-figures")).to_contain_text(f"{risk['failed'] / risk['judged']:.1%}")
    listed = page.get_by_role("region", name="Today's list")
    expect(listed).to_contain_text("1 to 10 of 10")
    assert (page.evaluate(WIDTH), accessibility_faults(page)) == (390, [])
    listed.get_by_role("link").first.click()
    expect(page.locator("#order")).to_contain_text("chance that delivery fails")

    page.get_by_role("link", name="Quote").click()
    meal, parcel = page.locator("[data-job=prep]"), page.locator("[data-job=risk]")
    enter(page, meal.get_by_label("Items", exact=True), "2 x Chips")
    expect(meal.get_by_label("Vendor")).to_have_accessible_description("Needed")
    enter(page, meal.get_by_label("Vendor"), "kitchen-1")
    expect(meal).to_contain_text(re.compile(r"Ready in \d+ min"))
    enter(page, parcel.get_by_label("Payment"), "cash on delivery")
    expect(parcel).to_contain_text(re.compile(r"\d+% chance of failing"))
    assert not accessibility_faults(page)
