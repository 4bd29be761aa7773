"""The tables that `[demand]` names, read once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path

import polars as pl

from doorstep.core.errors import DoorstepError, check_choice
from doorstep.core.settings import Config, Settings
from doorstep.core.settings.demand import TABLES
from doorstep.demand.baskets import Baskets, line_days, placed_between, read_lines
from doorstep.demand.measures import EACH
from doorstep.demand.recipes.menus import finished_before, read_menu, read_sales, still_sold
from doorstep.demand.series.counts import SIZE, Volume, read_volume
from doorstep.demand.series.events import Events, read_events
from doorstep.demand.supply.bill import Bill, read_bill
from doorstep.demand.supply.ingredients import in_units_of, read_stock_sheet, with_resold
from doorstep.demand.supply.sites import Sites, read_sites
from doorstep.demand.weeks import first_weekday, week_of
from doorstep.tables import Source, Table
from doorstep.tables.sources.sql import as_query


def sources_in(
    config: Config, settings: Settings, given: Mapping[str, Source | None]
) -> dict[str, Source]:
    """Each table's source: one that is `given`, or else that of the settings."""
    for name in given:
        check_choice("the table", name, TABLES)
    folder = Path(config).parent if isinstance(config, str | Path) else Path()
    named = {name: getattr(settings.demand, name) for name in TABLES}
    found = {
        name: text if _is_statement(text) else folder / text for name, text in named.items() if text
    }
    return found | {name: source for name, source in given.items() if source is not None}


def _is_statement(text: str) -> bool:
    return not text.lower().endswith(".sql") and as_query(text) is not None


@dataclass(frozen=True)
class Files:
    """Asking for a table that is needed but not named is an error; an optional one is None."""

    sources: Mapping[str, Source]
    settings: Settings

    @property
    def given(self) -> set[str]:
        """The tables that are named, or that order lines alone stand in for."""
        return {*self.sources, *(("volume", "menu_sales", "bill") if self._is_lines_only else ())}

    @property
    def has_boxes(self) -> bool:
        """Whether the business packs boxes of set sizes, or just takes orders."""
        is_sized = any(self.volume.rows[name].count() for name in SIZE)
        is_packed = self.bill.box_item in self.bill.rows["item"]
        return is_sized or is_packed or self.settings.demand.recipes_per_box is not None

    @property
    def _is_lines_only(self) -> bool:
        return "history" in self.sources and not {"volume", "menu_sales"} & self.sources.keys()

    @cached_property
    def volume(self) -> Volume:
        return read_volume(
            self._needed("history" if self._is_lines_only else "volume"), self.settings
        )

    @cached_property
    def sales(self) -> Table:
        if not self._is_lines_only or self.history is None:
            return read_sales(self._needed("menu_sales"), self.settings)
        week = week_of(pl.col("day"), first_weekday(self.settings))
        lines = self.history.frame.with_columns(line_days(self.history)).drop_nulls("day")
        sales = read_sales(lines.select("item", "quantity", week=week), self.settings)
        return finished_before(replace(sales, name=self.history.name), self.volume.latest.date())

    def menu(self, today: date) -> Table:
        """From order lines alone: all that has sold lately, in the weeks of the next seven days."""
        if "menu" in self.sources or not self._is_lines_only:
            return self._menu
        sales = finished_before(self.sales, today)
        items = still_sold(sales.frame)
        days = pl.DataFrame({"day": [today, today + timedelta(6)]})
        weeks = days.select(week=week_of(pl.col("day"), first_weekday(self.settings)))
        if items.is_empty():
            raise DoorstepError(f"{sales.name} has no whole week of sales before {today}")
        return read_menu(items.join(weeks, how="cross"), sales, self.settings)

    @cached_property
    def _menu(self) -> Table:
        return read_menu(self._needed("menu"), self.sales, self.settings)

    @cached_property
    def bill(self) -> Bill:
        """Stocked items with no recipe are bought as they are sold; from lines alone, all are."""
        if "bill" not in self.sources and self._is_lines_only:
            each = dict.fromkeys(self.sales.frame["item"], EACH)
            return Bill.resold(each, self.sales, self.settings)
        recipes = read_bill(self._needed("bill"), self.settings)
        if self._stock_sheet is None:
            return recipes
        return with_resold(recipes, self._stock_sheet, self.sales.frame, self.settings)

    @cached_property
    def events(self) -> Events | None:
        source = self.sources.get("events")
        return None if source is None else read_events(source, self.settings)

    @cached_property
    def _stock_sheet(self) -> Table | None:
        source = self.sources.get("ingredients")
        return None if source is None else read_stock_sheet(source, self.settings)

    @property
    def ingredients(self) -> Table | None:
        return self._stock_sheet and in_units_of(self._stock_sheet, self.bill)

    @cached_property
    def sites(self) -> Sites | None:
        source = self.sources.get("sites")
        return None if source is None else read_sites(source, self.settings)

    @cached_property
    def orders(self) -> Table | None:
        source = self.sources.get("orders")
        return None if source is None else read_lines(source, self.settings)

    @cached_property
    def history(self) -> Table | None:
        source = self.sources.get("history")
        return None if source is None else read_lines(source, self.settings)

    @cached_property
    def diets(self) -> dict[str, str]:
        menus = [self.sales] if "menu_sales" in self.sources else []
        menus += [self._menu] if menus and "menu" in self.sources else []
        return dict(row for menu in menus for row in menu.frame["item", "diet"].drop_nulls().rows())

    def baskets_before(self, day: date) -> Baskets | None:
        past = None if self.history is None else placed_between(self.history, date.min, day)
        return None if past is None or past.frame.is_empty() else Baskets.of(past, self.diets)

    def check_weeks_agree(self, menu: Table) -> None:
        """Weekly counts that straddle menu weeks would put each delivery on the wrong day."""
        counted, offered = self.volume.rows["date"][0], menu.frame["week"][0]
        is_weekly = self.volume.step == 7 and not self.volume.is_log
        if is_weekly and counted.weekday() != offered.weekday():
            raise DoorstepError(
                f"the weeks of {self.volume.table.name} start on {counted:%A}, but those of "
                f"{menu.name} on {offered:%A}. Date both by the first day of the menu week"
            )

    def tables(self) -> list[Table]:
        """Those that have been read so far."""
        read = [getattr(value, "table", value) for value in vars(self).values()]
        tables = [table for table in read if isinstance(table, Table)]
        if self._is_lines_only and self.history is not None:
            return [self.history, *(each for each in tables if each.name != self.history.name)]
        return tables

    def _needed(self, name: str) -> Source:
        if name not in self.sources:
            raise DoorstepError(f'the {name} table is needed. Under [demand], set {name} = "FILE"')
        return self.sources[name]
