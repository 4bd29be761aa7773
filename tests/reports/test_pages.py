"""The frame that all reports share, in a real browser."""

from datetime import date, timedelta
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorstep.reports import Listing, Report, Section, charts
from doorstep.reports.cells import all_shown
from doorstep.reports.scales import Scale

LAYOUT_FAULTS = Path(__file__).with_name("layout_faults.js").read_text()
MARKUP = '"><img src=x onerror=alert(1)>\0\v'
DAYS = [date(2025, 3, 3) + timedelta(days=n) for n in range(3)]
RATES = pl.DataFrame({"day": DAYS, "Kept": [0.9, 0.925, 1.0]})
TIP = "at => getComputedStyle(at, '::after').content"


@pytest.fixture
def show(page):
    def show(*parts, files=(), width=390):
        page.set_viewport_size({"width": width, "height": 800})
        page.set_content(Report("Title", "Headline", sections=[Section("Part", parts)]).html(files))
        return page

    return show


def test_a_point_lies_at_its_value_and_gives_it_on_hover(show):
    page = show(charts.lines(RATES, "On time", percent=True))
    label = page.locator(".up span", has_text="90%").bounding_box()
    line, plot = (page.locator(part).bounding_box() for part in (".line", ".plot"))
    assert label["y"] + label["height"] / 2 == pytest.approx(plot["y"] + plot["height"], abs=1)
    assert page.get_attribute(".line", "d") == "M0 100 50 75 100 0"
    page.mouse.move(line["x"] + line["width"] / 2, line["y"] + 20)
    tip = page.locator(".reading:hover").evaluate(TIP)
    assert "Tue 4 Mar 2025" in tip and "Kept: 92.5%" in tip


def test_arrows_move_within_a_chart_and_tab_leaves_it(show):
    page = show(charts.lines(RATES, "On time"), charts.stacked(RATES.rename({"Kept": "Next"}), ""))
    for key, wanted in (("Tab", "Kept: 0.90"), ("ArrowRight", "Tue 4"), ("Tab", "Next: 0.90")):
        page.keyboard.press(key)
        assert wanted in page.locator(":focus").evaluate(TIP)


def test_awkward_charts_fit_a_phone_and_text_stays_text(show, accessibility_faults):
    names = [MARKUP, "A name that goes on for far longer than any phone is wide " * 2]
    ends = {"estimate": [1e7, None], "low": [-2e6, float("-inf")], "high": [3e7, float("nan")]}
    years = pl.date_range(date(2019, 1, 9), date(2025, 1, 1), "1w", eager=True)
    page = show(
        charts.stacked(pl.DataFrame({"kind": names, MARKUP: [1, None], "b": [2500, 7]}), MARKUP),
        charts.intervals(pl.DataFrame({"name": names, "colour": "red"} | ends), MARKUP),
        charts.lines(pl.DataFrame({"day": years, "flat": 5}), ""),
        charts.lines(pl.DataFrame({"x": [0.0001, 0.0007], "y": [1e9, 2e9]}), ""),
        charts.lines(RATES.head(1), ""),
        charts.stacked(RATES.head(1), ""),
        charts.lines(RATES.clear(), ""),
        charts.stacked(RATES.clear(), ""),
    )
    assert page.evaluate(LAYOUT_FAULTS) == [] and not accessibility_faults(page)
    assert page.locator("img").count() == 0 and "<img src=x" in page.inner_text("main")
    assert "nan" not in "".join(page.locator("path").evaluate_all("a => a.map(p => p.outerHTML)"))


def test_every_row_can_be_reached_or_is_counted_with_its_file(show):
    page = show(pl.DataFrame({"n": range(65)}))
    assert page.locator("tbody tr:visible").count() == 10
    page.click("text=Show all 65 rows")
    assert page.locator("tbody tr:visible").count() == 65
    page = show(Listing(pl.DataFrame({"n": range(1200)}), "all.csv"), files=["all.csv"])
    assert "first 500 of 1,200 rows" in page.inner_text(".listing")
    assert page.get_attribute(".listing a", "href") == "all.csv"


@pytest.mark.parametrize("columns", [3, 8, 20])
def test_no_column_is_lost_on_a_phone_or_on_paper(show, columns):
    page = show(pl.DataFrame({f"Amount {n}": [1_234_567.5] * 40 for n in range(columns)}))
    assert page.evaluate(LAYOUT_FAULTS) == []
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 900})
    assert page.evaluate(LAYOUT_FAULTS) == []
    assert page.locator("td:visible").count() == 40 * columns
    # A header group repeats on each sheet. Without one, each cell carries its heading.
    heading = page.locator("thead").evaluate("head => getComputedStyle(head).display")
    label = page.locator("td").last.evaluate("cell => getComputedStyle(cell, '::before').content")
    assert heading == "table-header-group" if columns < 20 else label == '"Amount 19"'


def test_a_column_shares_its_decimals_and_hides_no_small_value():
    assert all_shown(pl.Series([12.34, 250.0, None, 0.004])) == ["12.3", "250.0", "–", "0.004"]


@given(st.lists(st.floats(-1e12, 1e12).map(lambda x: round(x, 6)), min_size=1))
def test_an_axis_holds_its_values_under_distinct_labels(values):
    scale = Scale.of_numbers(values, "")
    assert all(0 <= at <= 100 for at in scale.at(values))
    assert 2 <= len({text for _, text in scale.labels}) == len(scale.labels) <= 8
