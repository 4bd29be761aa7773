"""The app from a file to a served model, in a real browser."""

import re
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import doorstep
from doorstep.core.settings import read_settings
from doorstep.simulate.parcels import exported, simulate_parcels

EXAMPLES = Path(__file__).parents[2] / "examples"
PATIENCE = 180_000


@pytest.fixture
def phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.set_default_timeout(PATIENCE)
    return page


@pytest.fixture
def check(phone, accessibility_faults):
    """The page has that heading, fits the screen and has no serious fault."""

    def check(heading):
        phone.get_by_role("heading", name=heading).wait_for()
        phone.wait_for_load_state()
        assert phone.evaluate("document.documentElement.scrollWidth") <= 390
        assert not accessibility_faults(phone)

    return check


def tab_to(page, target):
    for _ in range(80):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the keyboard cannot reach {target}")


def press(page, name, role="button"):
    tab_to(page, page.get_by_role(role, name=name, exact=True))
    with page.expect_event("load"):  # a run's page may then load itself again
        page.keyboard.press("Enter")


def fill(page, label, text):
    field = page.get_by_label(label).filter(visible=True)
    tab_to(page, field)
    if field.evaluate("element => element.tagName") == "INPUT":
        page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(text)


def hold_still(route):
    """Cut off a run's page from its progress, so that it stays as it is."""
    (route.abort if route.request.resource_type == "fetch" else route.continue_)()


def drop(page, path):
    """As a file dragged from the desktop."""
    script = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(script, [path.name, path.read_text()])


def test_by_keyboard_on_a_phone_behind_a_proxy(started, behind_nginx, phone, check, tmp_path):
    orders = exported(simulate_parcels(900, days=90, vendors=3)).select(
        pl.col("order_id").alias("Order No"),
        pl.col("placed_at").alias("Order Date"),
        pl.col("delivered_at").alias("Date Received"),
        pl.col("carrier").alias("Who took it"),
        Status=pl.col("status").replace("open", "<b>Unterwegs</b>"),
    )
    orders.write_csv(tmp_path / "orders.csv")
    phone.on("filechooser", lambda chooser: chooser.set_files(tmp_path / "orders.csv"))
    with started() as address:
        phone.goto(f"{behind_nginx(address)}/")
        check("Turn your order history")
        tab_to(phone, phone.locator("[type=file]"))
        phone.keyboard.press("Enter")

        check("Are these the right columns?")
        number = phone.get_by_label("Order number")
        expect(number).to_have_value("Order No")
        assert orders["Order No"][0] in phone.inner_text("form")
        fill(phone, "Order number", "Not in")
        tab_to(phone, phone.get_by_text("Add a column that was missed"))
        phone.keyboard.press("Enter")
        fill(phone, "Carrier", "Who")
        assert orders["Who took it"][0] in phone.inner_text("form")
        fill(phone, "Time zone", "Europe/Lon")
        press(phone, "Continue")

        check("What do these statuses mean?")
        fill(phone, "<b>Unterwegs</b>", "Still")
        press(phone, "Continue")
        check("Are these the right columns?")
        expect(number).to_be_focused()
        expect(number).to_have_accessible_description("orders.csv has no “Order number” column.")
        phone.keyboard.type("Order No")
        press(phone, "Continue")
        press(phone, "Continue")

        check("What do you want to know?")
        fill(phone, "how many must be on time", "120")
        press(phone, "Start")
        check("What do you want to know?")
        assert phone.inner_text(".error") == "Give a number from 50 to 99.5"
        fill(phone, "how many must be on time", "90%")
        phone.route("**/runs/*/", hold_still)
        press(phone, "Start")
        assert "Step 1 of 2" in phone.get_by_role("status").inner_text()
        phone.get_by_text("doorstep is not answering").wait_for()
        check("Which delivery dates")
        phone.unroute("**/runs/*/")
        check("Download")

        for name in ("Settings", "Model"):
            tab_to(phone, phone.get_by_role("link", name=name, exact=True))
            with phone.expect_download() as download:
                phone.keyboard.press("Enter")
            download.value.save_as(tmp_path / name)
        settings = read_settings(tmp_path / "Settings")
        assert (settings.eta.on_time, settings.calendar.timezone) == (0.9, "Europe/London")
        assert settings.status == {"<b>Unterwegs</b>": "open"}
        assert doorstep.load(tmp_path / "Model").settings.columns["carrier"] == "Who took it"

        fill(phone, "Port", str(httpx.URL(address).port))
        press(phone, "Start serving")
        assert "in use" in phone.inner_text(".error")
        fill(phone, "Port", "0")
        press(phone, "Start serving")
        check("Use it for new orders")
        service = phone.inner_text(".notice a")
        assert "latest" in httpx.post(f"{service}/v1/eta/quote", json={}, timeout=60).json()
        headline = phone.inner_text(".answer")
    with pytest.raises(httpx.ConnectError):
        httpx.get(service)

    with started() as address:
        phone.goto(f"{behind_nginx(address)}/")
        check("Earlier files")
        press(phone, "Which delivery dates can we promise?", "link")
        press(phone, "Read the report", "link")
        assert headline[:30] in phone.inner_text("main")
    assert [path.name for path in (tmp_path / "home").iterdir()] == ["doorstep-app"]


def test_a_tracking_file_a_failed_run_and_deleting(started, phone, check, tmp_path):
    rng = np.random.default_rng(0)
    is_new = rng.random(400) < 0.5
    trial = {"Way": np.where(is_new, "new", "old"), "Spent": rng.normal(20 + 5 * is_new, 0.1)}
    pl.DataFrame(trial | {"Town": "Leeds"}).write_csv(tmp_path / "trial.csv")
    (tmp_path / "empty.csv").touch()
    with started() as address:
        phone.goto(address)
        drop(phone, tmp_path / "empty.csv")
        phone.get_by_text("empty.csv is empty").wait_for()
        drop(phone, EXAMPLES / "orders_export.csv")
        phone.get_by_text("Drop the tracking file here").wait_for()
        phone.wait_for_load_state()
        drop(phone, EXAMPLES / "tracking.csv")
        check("In tracking.csv")
        press(phone, "Continue")
        phone.route("**/runs/*/", hold_still)
        press(phone, "Start")
        press(phone, "Stop")
        phone.unroute("**/runs/*/")
        assert "stopped before it finished" in phone.inner_text(".notice")
        assert "--shipments=../tracking/tracking.csv" in phone.text_content("pre")

        phone.goto(address)
        drop(phone, tmp_path / "trial.csv")
        phone.wait_for_url("**/columns")
        press(phone, "Continue")
        phone.get_by_text("Which side of a trial").click()
        fill(phone, "says the side", "Way")
        fill(phone, "should have changed", "Town")
        press(phone, "Start")
        check("Download")
        press(phone, "Change the answers", "link")
        expect(phone.locator(":focus")).to_have_attribute("name", "--outcome")
        assert "must hold numbers" in phone.inner_text(".error")
        phone.keyboard.type("Spent")
        press(phone, "Start")
        assert re.search(r"Spent.*\b(5\.0|4\.9|5\b)", phone.inner_text(".answer"))  # the true 5

        phone.goto(address)
        assert phone.locator(".badge").all_inner_texts() == ["Done", "Failed", "Stopped"]
        phone.get_by_text("Delete…").first.click()
        press(phone, "Delete trial.csv and its runs")
        assert phone.locator("h3").all_inner_texts() == ["orders_export.csv"]
        assert not list((tmp_path / "home").rglob("trial.csv"))
