"""`[demand]`: the planning files, the menu week and the buying policy."""

from typing import Literal

from pydantic import Field

from doorstep.core.settings.calendar import Weekday
from doorstep.core.settings.section import Section, Share

TABLES = (
    *("volume", "events", "menu_sales", "menu", "history"),
    *("orders", "bill", "ingredients", "sites"),
)


class DemandSettings(Section):
    # Tables for `plan` and `backtest`. Paths are relative to the settings file.
    volume: str | None = None
    events: str | None = None
    menu_sales: str | None = None
    menu: str | None = None
    history: str | None = None
    orders: str | None = None
    bill: str | None = None
    ingredients: str | None = None
    sites: str | None = None

    ignore_where: tuple[str, ...] = ()
    """Headers under `[reading.where]` whose rows are no deliveries, but are sales."""
    week_starts: Weekday | None = None
    cutoff_days: int | None = Field(None, ge=0, le=60)
    recipes_per_box: int | None = Field(None, ge=1, le=100)
    portions: int | None = Field(None, ge=1, le=100)
    minutes_per_box: float | None = Field(None, ge=0)
    box_item: str = "box"
    buy_for: Literal["service", "cost"] = "service"
    service_level: Share = 0.95
    review_days: int = Field(7, ge=1, le=182)
    scenarios: int = Field(1000, ge=100, le=10_000)
