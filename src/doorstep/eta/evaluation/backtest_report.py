"""The report of `eta backtest`."""

from collections.abc import Iterator

import polars as pl

from doorstep.eta.evaluation import action_sections, customer_sections, sections, slice_sections
from doorstep.eta.evaluation.advice import advice
from doorstep.eta.evaluation.backtest import Backtest
from doorstep.eta.evaluation.targets import MATCHING
from doorstep.reports import TO_DO, Figure, Report, Section, report_of

_TITLE = "Delivery promises"


@report_of.register
def backtest_report(result: Backtest) -> Report:
    card, log = result.scorecard, result.log
    if not card.can_judge:
        return Report(_TITLE, result.headline())
    placed = card.orders["placed_at"]
    lead = (
        f"From {card.judged.height:,} orders placed between {placed[0]:%-d %B %Y} and "
        f"{placed[-1]:%-d %B %Y}, each promised with only what was known at the time."
    )
    parts = [
        Section(TO_DO, advice(result)),
        sections.trade_off(card, result.choices),
        action_sections.value(result),
        action_sections.vendors(result),
        action_sections.carriers(result),
        action_sections.cutoff(result),
        sections.running_slow(result.model.slow_lanes()),
        sections.over_time(card),
        sections.calibration(card),
        slice_sections.kinds_of_order(result.slices, log.unit),
        slice_sections.fields_known(result.fields_known, log.unit),
        sections.arrivals(card),
        customer_sections.product_page(result.page_later, log.settings.eta.page_later),
        customer_sections.ratings(result.responses, log.unit),
        customer_sections.cancellations(result.responses),
        _method(result),
    ]
    return Report(_TITLE, result.headline(), lead, [*_figures(result)], [*filter(None, parts)])


def _figures(result: Backtest) -> Iterator[Figure]:
    card, unit = result.scorecard, f"{result.log.unit}s"
    ours = card.measures()
    target = f"at your target of {card.target:.1%}"
    if card.has_current:
        today = result.choices.row(0, named=True)
        yield Figure(
            f"{today['length']:.2f} {unit}", "promised today", f"{today['on_time']:.1%} on time"
        )
    for row in result.choices.filter(choice=MATCHING).to_dicts():
        detail = f"{row['on_time']:.1%} on time, at a target of {row['target']:.1%}"
        yield Figure(f"{row['length']:.2f} {unit}", "with doorstep", detail)
    yield Figure(f"{ours['length']:.2f} {unit}", target, f"{ours['on_time']:.1%} on time")
    if worst := result.worst_fold:
        days = f"{worst['first_day']:%-d %b} to {worst['last_day']:%-d %b %Y}"
        yield Figure(
            f"{worst['on_time']:.1%}", "in the worst fold", f"on time at that target, {days}"
        )


def _method(result: Backtest) -> Section:
    card, used = result.scorecard, result.log.frame.height
    promised, judged = card.orders.height, card.judged.height
    ended = card.orders.filter(weight=0).height
    counts = {
        "In the history": used,
        "Less those outside the folds, which were not promised": promised - used,
        "Less those that will never arrive": -ended,
        "Less those not yet due": judged + ended - promised,
        "Judged": judged,
    }
    if card.has_current and card.promised.height < judged:
        counts["Of those, with today's promise to compare"] = card.promised.height
    fates = ", ".join(f"{share:.1%} {name}" for name, share in card.fates().items() if share)
    text = (
        f"The backtest is in periods called folds ({result.folds} here). The "
        f"{result.model.predictor.scorer.method} method was trained afresh before each. "
        "On time means arriving by the last date promised, among orders that arrive. An open order "
        "past its date counts as late, less the chance that it is lost."
    )
    rest = f"Of the {promised:,} promised, those not delivered were {fates}." if fates else ""
    table = pl.DataFrame({"Orders": list(counts), "Count": list(counts.values())})
    return Section("How this was measured", [f"{text} {rest}", table])
