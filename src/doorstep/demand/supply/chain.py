"""From the forecasts of volume and shares to each site's purchases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import numpy as np
import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.spellings import spelled_as
from doorstep.demand.baskets import Baskets
from doorstep.demand.series.counts import ONLY_SITE
from doorstep.demand.series.scenarios import ScenarioForecast
from doorstep.demand.supply.coming import Choices, Periods, Unchosen, whole_sizes
from doorstep.demand.supply.files import Files
from doorstep.demand.supply.ingredients import overdue, terms_by_site
from doorstep.demand.supply.needs import Load, SitePlan, Workload, plan_site
from doorstep.demand.supply.packing import Filler, Packing, boxes_by_site, loads
from doorstep.demand.supply.real_orders import real_lines
from doorstep.parallel import each

MOST_SCENARIO_CELLS = 1_000_000_000


@dataclass(frozen=True)
class Supply:
    periods: Periods
    items: pl.Series
    packing: Packing
    sites: Mapping[str, SitePlan]
    capacity: Mapping[str, float]
    """Boxes a period, for sites that have a limit."""
    remarks: Sequence[str]


def supply(
    files: Files,
    scenario_forecast: ScenarioForecast,
    shares: pl.DataFrame,
    baskets: Baskets | None,
    hidden_from: datetime | None,
) -> Supply:
    """With a sites table, boxes are pooled and routed. Without, each site packs its own."""
    settings, sites = files.settings, files.sites
    periods = Periods.of(scenario_forecast, shares["week"])
    _check_size(files, periods)
    unchosen = unchosen_by_site(
        files, scenario_forecast, periods, baskets, pooled=sites is not None
    )
    names = sites.names if sites else list(unchosen)
    terms = terms_by_site(files.ingredients, files.bill, names)
    real, remarks = real_lines(files.orders, periods, hidden_from, list(unchosen))
    real = _with_portions(real, unchosen, files)
    real = real.with_columns(spelled_as(real["item"], shares["item"].unique()))
    choices = Choices.of(shares, periods, real)
    bill = files.bill.spelled_as(choices.items)
    _, gaps = bill.coverage(choices.items, pl.Series(choices.shares.mean(axis=0)))
    remarks += [*gaps, *overdue(files.ingredients, periods.today)]
    is_past_cutoff = scenario_forecast.is_past_cutoff()[periods.places]
    is_past_cutoff &= not scenario_forecast.has_bookings
    in_hand = boxes_by_site(real.unique("order_id"), list(unchosen), len(periods))
    for site, placed in zip(unchosen, in_hand, strict=True):
        unchosen[site] = unchosen[site].beyond(placed, is_past_cutoff & (placed > 0))

    filler = Filler(periods, choices, baskets, np.random.default_rng(settings.seed))
    packing = Packing.of(unchosen, real, filler)
    load: dict[str, Load] = {}
    limits = {}
    if sites is not None:
        open_days = 1 if periods.step == 1 else 7 - len(set(settings.calendar.closed_weekdays))
        capacity = sites.capacity * open_days
        limits = dict(zip(names, capacity, strict=True))
        packing = packing.routed(sites, choices.items, capacity)
        spare = capacity - boxes_by_site(packing.boxes.filter("is_real"), names, len(periods)).T
        load = dict(zip(names, loads(unchosen[ONLY_SITE], sites, spare, filler), strict=True))
        unchosen = dict.fromkeys(names, unchosen[ONLY_SITE])

    portions = {*real["portions"], *(key for rest in unchosen.values() for key in rest.boxes)}
    amounts = {number: bill.amounts(choices.items, number) for number in portions}
    real_by_site = packing.real_by_site(len(periods))
    workloads = [
        Workload(
            name,
            periods,
            choices,
            unchosen[name],
            load.get(name),
            real_by_site.get(name, {}),
            amounts,
            terms[name],
        )
        for name in names
    ]
    planned = each(partial(plan_site, settings), workloads, "Running scenarios")
    plans = dict(zip(names, planned, strict=True))
    return Supply(periods, choices.items, packing, plans, limits, remarks)


def unchosen_by_site(
    files: Files,
    scenario_forecast: ScenarioForecast,
    periods: Periods,
    baskets: Baskets | None,
    *,
    pooled: bool,
) -> dict[str, Unchosen]:
    found: dict[str, Unchosen] = {}
    for site in scenario_forecast.sites():
        sizes = whole_sizes(site.mix.sizes, baskets, files, periods.today)
        boxes = Unchosen.of(site, sizes, periods)
        name = ONLY_SITE if pooled else site.series.site
        found[name] = found[name] + boxes if name in found else boxes
    return found


def _check_size(files: Files, periods: Periods) -> None:
    cells = len(periods) * files.bill.ingredients.height * files.settings.demand.scenarios
    if cells > MOST_SCENARIO_CELLS:
        raise DoorstepError(
            f"days × ingredients × scenarios is {cells:,}, and may be {MOST_SCENARIO_CELLS:,}. "
            "Plan fewer weeks, or lower scenarios under [demand]"
        )


def _with_portions(
    real: pl.DataFrame, unchosen: Mapping[str, Unchosen], files: Files
) -> pl.DataFrame:
    if not real["portions"].has_nulls():
        return real
    portions = {number for forecast in unchosen.values() for number in forecast.boxes}
    if len(portions) > 1:
        name = files.orders.name if files.orders else "orders"
        raise DoorstepError(f"{name} needs portions for every order, since boxes differ in them")
    return real.with_columns(pl.col("portions").fill_null(portions.pop()))
