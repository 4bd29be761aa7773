"""What the trees see of a series at an origin, and the plain forecast that they correct."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from doorstep.core.arrays import Floats, Ints
from doorstep.demand.products.calendar import Calendar
from doorstep.demand.products.offers import Offers
from doorstep.demand.products.panel import Panel, summed
from doorstep.demand.products.records import Records, year_on_year

_GROUPINGS = (("site",), ("site", "category"), ("item",))
_BLEND = np.array([0.05, 0.15, 0.3, 0.35, 0.15])
"""The weight of each half-life's rate in the plain forecast."""
_WITHDRAWALS_A_DAY = 0.001
_RATE_PRIOR_SHAPE = 6
"""Of the gamma prior on how often an item sells, which makes a silence weaker evidence."""
_RECENT_OFFERS = {1: 14, 7: 4}


@dataclass(frozen=True)
class _Level:
    """The series, or groups of them, with their records."""

    member_of: Ints
    records: Records
    weekly: tuple[Floats, Floats]
    """Units and exposure by week."""

    @classmethod
    def of(
        cls, sold: Floats, exposure: Floats, step: int, member_of: Ints, origins: Ints, series: Ints
    ) -> Self:
        weeks = np.arange(0, len(sold), 7 // step)
        weekly = np.add.reduceat(sold, weeks), np.add.reduceat(exposure, weeks)
        return cls(member_of, Records.of(sold, exposure, step, origins, member_of[series]), weekly)


@dataclass(frozen=True)
class Rows:
    """Periods to forecast, each for one series from one origin."""

    inputs: dict[str, Floats]
    plain: Floats
    """The forecast by smoothing alone."""
    dispersion: Floats


@dataclass(frozen=True)
class Features:
    panel: Panel
    calendar: Calendar
    origins: Ints
    series: Ints
    """With `origins`, the views: pairs of an origin and a series, which rows are made from."""
    own: _Level
    groups: dict[str, _Level]

    @classmethod
    def of(
        cls, panel: Panel, calendar: Calendar, exposure: Floats, origins: Ints, series: Ints
    ) -> Self:
        sold = panel.sold * (exposure > 0)
        own = _Level.of(sold, exposure, panel.step, np.arange(sold.shape[1]), origins, series)
        size = sold.sum(axis=0) / exposure.sum(axis=0).clip(1e-6)
        groups, counts = {}, {sold.shape[1]}
        for columns in _GROUPINGS:
            group = panel.groups(*columns)
            if group.max() + 1 not in counts:
                counts.add(group.max() + 1)
                totals = summed(sold, group), summed(exposure, group, size)
                groups[" ".join(columns)] = _Level.of(*totals, panel.step, group, origins, series)
        return cls(panel, calendar, origins, series, own, groups)

    def rates(self, views: Ints) -> Floats:
        return np.asarray(_BLEND @ self.own.records.rates[:, views])

    def rows(self, views: Ints, leads: Ints, offers: Offers) -> Rows:
        panel, own = self.panel, self.own.records
        origins, series = self.origins[views], self.series[views]
        targets, sites = origins + leads, panel.site_of[series]
        weekday = targets % panel.season
        rate = self.rates(views) + 1e-6
        calendar = self.calendar.factors[targets, sites]
        pattern = own.weekdays[-1, weekday, views]
        is_still_sold = _chance_still_sold(own.surprisal[views], own.silence[views] * panel.step)
        plain = rate * is_still_sold * pattern * calendar * offers.lift(targets, series)

        inputs = {
            "lead": leads,
            "rate": rate,
            "calendar": calendar,
            "age": np.minimum((origins - panel.launch[series]) * panel.step, 120),
            "chance still sold": is_still_sold,
            "selling": own.selling[views],
            "batch_size": own.batch_size[views],
            "dispersion": own.dispersion[views],
            "error": own.error[views],
            "silence": own.silence[views],
            "surprisal": own.surprisal[views],
        }
        for name, level in {"own": self.own, **self.groups}.items():
            rates = level.records.rates[:, views]
            for place, ratio in enumerate(rates / (_BLEND @ rates + 1e-6)):
                if level is self.own or place in (0, 1, 3):
                    inputs[f"{name} rate {place}"] = ratio
            if panel.season > 1:
                quick, slow = level.records.weekdays[:, weekday, views]
                inputs |= {f"{name} weekday": slow, f"{name} weekday lately": quick / slow}
            if panel.past * panel.step > 400 and name != "site":
                members = level.member_of[series]
                inputs[f"{name} last year"] = year_on_year(
                    *level.weekly, panel.step, origins, targets, members
                )
        if panel.season > 1:
            days = panel.dates.dt.weekday().to_numpy()
            sunday = (6 - days[0] + 1) % 7
            inputs["weekday"] = days[targets]
            # Holidays tend to sell as Sundays do.
            inputs["sunday"] = own.weekdays[-1, sunday, views] / pattern
        inputs |= {name: each[targets, sites] for name, each in self.calendar.inputs.items()}
        inputs |= self._offer_inputs(offers, origins, targets, series)
        return Rows(inputs, plain, own.dispersion[views] + 1 / (own.evidence[views] * rate + 1))

    def _offer_inputs(
        self, offers: Offers, origins: Ints, targets: Ints, series: Ints
    ) -> dict[str, Floats]:
        """Hidden where only sales have rows, since a known offer would then give a sale away."""
        inputs: dict[str, Floats] = {}
        back = _RECENT_OFFERS[self.panel.step]
        hidden = np.where(offers.is_dense[series], 0, np.nan)
        for name in offers.effects:
            values = offers.values[name]
            lately = np.mean(
                [values[(origins - 1 - n).clip(0), series] for n in range(back)], axis=0
            )
            now = values[targets, series] + hidden
            inputs |= {name: now, f"{name} change": now - lately, f"recent {name}": lately}
        return inputs


def _chance_still_sold(surprisal: Floats, silent_days: Floats) -> Floats:
    """By Bayes' rule: a silence is either chance, or the item was withdrawn when it began."""
    by_chance = (1 + surprisal / _RATE_PRIOR_SHAPE) ** -_RATE_PRIOR_SHAPE
    return np.asarray(by_chance / (by_chance + _WITHDRAWALS_A_DAY * np.minimum(silent_days, 30)))
