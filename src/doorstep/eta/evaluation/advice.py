"""What to do about a backtest, in words."""

from collections.abc import Iterator

import polars as pl

from doorstep.eta.evaluation.backtest import Backtest
from doorstep.eta.evaluation.scorecard import TODAY
from doorstep.eta.evaluation.targets import CHEAPEST, MATCHING, OWN, PER

_MOST_NAMED = 3
_SAFER = 0.75
"""Lateness under this share of what the target allows may not last."""
_ADVISED_HOURS = 2
_LEAST_SHARE = 0.01
"""Of orders that a later cut-off must help, to be worth a word."""


def advice(result: Backtest) -> list[str]:
    return [*on_target(result), *_vendors(result), *_carriers(result), *_cutoff(result)]


def on_target(result: Backtest) -> Iterator[str]:
    card, unit, gain = result.scorecard, f"{result.log.unit}s", result.sooner
    rows = {row["choice"]: row for row in result.choices.to_dicts()}

    def setting(choice: str) -> str:
        return f"on_time = {rows[choice]['target']:g}"

    def record(choice: str) -> str:
        return (
            f"{rows[choice]['length']:.2f} {unit}, kept {rows[choice]['on_time']:.1%} of the time"
        )

    def saving(choice: str) -> str:
        if not (result.prices.in_money and result.prices.is_whole and card.has_current):
            return ""
        saved = rows[TODAY]["cost"] - rows[choice]["cost"]
        amount = f"{abs(saved):,.0f} {'less' if saved >= 0 else 'more'}"
        return f" That costs {amount} than today for every {PER:,} orders."

    if result.is_sooner:
        yield (
            f"Set {setting(MATCHING)} under [eta]. Promises then average {record(MATCHING)}, "
            f"against {rows[TODAY]['length']:.2f} {unit} today.{saving(MATCHING)}"
        )
        target, kept = rows[MATCHING]["target"], rows[MATCHING]["on_time"]
        if 1 - kept < _SAFER * (1 - target):
            yield f"Plan for nearer {target:.1%} on time: these orders ran safer than the target."
    elif gain:
        yield (
            f"Keep today's promise of {record(TODAY)}. To be kept as often, doorstep needs "
            f"{setting(MATCHING)} and {rows[MATCHING]['length']:.2f} {unit}: no clear gain."
        )
    elif not result.is_off_target:
        today = f" Today's averages {record(TODAY)}." if card.has_current else ""
        yield f"Promise with {setting(OWN)}. Promises average {record(OWN)}.{today}{saving(OWN)}"
    if gain and rows[OWN]["on_time"] > rows[TODAY]["on_time"] + 0.01:
        yield f"To be on time more often than today, use {setting(OWN)}: {record(OWN)}."
    if result.is_off_target:
        needed = card.target_for(card.target)
        remedy = f"That took on_time = {needed:g}." if needed else "No target here reached it."
        yield f"Do not count on {card.target:.1%}: promises averaged {record(OWN)}. {remedy}"
    if CHEAPEST in rows:
        least = min(
            rows[name]["cost"] for name in (TODAY, MATCHING if gain else OWN) if name in rows
        )
        if rows[CHEAPEST]["cost"] < least - 0.01 * abs(least):
            yield f"To spend least, set {setting(CHEAPEST)}: {record(CHEAPEST)}.{saving(CHEAPEST)}"
    if not card.has_current:
        yield "Add promised_date, or set current_promise, to compare that with today's promise."


def _vendors(result: Backtest) -> Iterator[str]:
    vendors = result.vendors_to_chase
    if vendors is None or vendors.is_empty():
        return
    names = vendors["vendor"].to_list()
    stake = sum(vendors["at_stake"])
    if len(names) > _MOST_NAMED + 1:
        names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED:,} more"]
    price = result.log.settings.eta.costs.late
    yield (
        f"Chase {'vendors' if len(names) > 1 else 'vendor'} {_listed(names)}. Of their "
        f"{vendors['orders'].sum():,} orders, {stake:,} would not have been late at the shop's "
        f"usual rate{f', and those cost {price * stake:,.0f}' if price else ''}."
    )


def _carriers(result: Backtest) -> Iterator[str]:
    lanes = result.best_carriers
    if lanes is None or not lanes["is_clear"].any():
        return
    clear = lanes.filter("is_clear")
    wins = clear.group_by("best").len().sort("len", "best", descending=[True, False])
    where = [f"{name} on {count:,}" for name, count in wins.head(_MOST_NAMED).rows()]
    saved = clear.select(pl.col("saved").dot("movable") / pl.sum("movable")).item()
    price = result.log.settings.eta.costs.waiting
    yield (
        f"Use the quickest carrier where its price allows: {_listed(where)} of "
        f"{lanes.height:,} {'lanes' if lanes.height > 1 else 'lane'}. The "
        f"{clear['movable'].sum():,} orders that others carried there took {saved:.1f} "
        f"{result.log.unit}s longer{f', which cost {price * saved:,.2f} each' if price else ''}."
    )


def _cutoff(result: Backtest) -> Iterator[str]:
    if result.later_cutoffs is None:
        return
    advised = result.later_cutoffs.filter(hours=_ADVISED_HOURS)
    share, days = advised["share"].item(), advised["days"].item()
    if share < _LEAST_SHARE:
        return
    price = result.log.settings.eta.costs.waiting
    worth = f", worth {PER * price * days:,.0f} for every {PER:,} orders" if price else ""
    yield (
        f"Weigh a later cut-off. Moving it {_ADVISED_HOURS} hours later "
        f"would give {share:.0%} of all orders a sooner date{worth}."
    )


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
