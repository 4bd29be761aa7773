"""The tables that `[demand]` names, read once."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

from doorstep.core.errors import DoorstepError, check_choice
from doorstep.core.settings import Config, Settings
from doorstep.core.settings.demand import TABLES
from doorstep.demand.baskets import Baskets, placed_between, read_lines
from doorstep.demand.recipes.menus import read_menu, read_sales
from doorstep.demand.series.counts import Volume, read_volume
from doorstep.demand.series.events import Events, read_events
from doorstep.demand.supply.bill import Bill, read_bill
from doorstep.demand.supply.ingredients import read_ingredients
from doorstep.demand.supply.sites import Sites, read_sites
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

    @cached_property
    def volume(self) -> Volume:
        return read_volume(self._needed("volume"), self.settings)

    @cached_property
    def sales(self) -> Table:
        return read_sales(self._needed("menu_sales"), self.settings)

    @cached_property
    def menu(self) -> Table:
        return read_menu(self._needed("menu"), self.sales, self.settings)

    @cached_property
    def bill(self) -> Bill:
        return read_bill(self._needed("bill"), self.settings)

    @cached_property
    def events(self) -> Events | None:
        source = self.sources.get("events")
        return None if source is None else read_events(source, self.settings)

    @cached_property
    def ingredients(self) -> Table | None:
        source = self.sources.get("ingredients")
        return None if source is None else read_ingredients(source, self.bill, self.settings)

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
        menus += [self.menu] if menus and "menu" in self.sources else []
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
        return [table for table in read if isinstance(table, Table)]

    def _needed(self, name: str) -> Source:
        if name not in self.sources:
            raise DoorstepError(f'the {name} table is needed. Under [demand], set {name} = "FILE"')
        return self.sources[name]
