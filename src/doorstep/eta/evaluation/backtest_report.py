"""The report of `eta backtest`."""

from doorstep.eta.decisions.costs import Responses, costs_for
from doorstep.eta.evaluation import customer_sections, sections, slice_sections
from doorstep.eta.evaluation.backtest import Backtest
from doorstep.reports import Figure, Report, report_of


@report_of.register
def backtest_report(result: Backtest) -> Report:
    if not result.scorecard.can_judge:
        return Report("Delivery promises", result.headline())
    card, log = result.scorecard, result.log
    placed = card.orders["placed_at"]
    lead = (
        f"doorstep promised {len(placed):,} past orders, from {placed[0]:%d %B %Y} to "
        f"{placed[-1]:%d %B %Y}, knowing only what was known when each was placed "
        f"({result.model.predictor.scorer.method} method). On time means arriving by the last "
        "date promised, among orders that arrive. An open order past its date counts as late, "
        "less the chance that it is lost."
    )
    responses = Responses.of(log.frame, card.timeline, log.settings.eta.width)
    costs = costs_for(log.frame, card.timeline, log.settings.eta)
    parts = [
        sections.trade_off(card),
        sections.arrivals(card),
        sections.over_time(card),
        slice_sections.kinds_of_order(result.slices, log.unit),
        slice_sections.fields_known(result.fields_known, log.unit),
        sections.running_slow(result.model.slow_lanes()),
        sections.calibration(card),
        customer_sections.product_page(result.page_later, log.settings.eta.page_later),
        customer_sections.ratings(responses, log.unit),
        customer_sections.cancellations(responses),
        customer_sections.value(card, costs),
    ]
    return Report(
        "Delivery promises",
        result.headline(),
        lead,
        _figures(result),
        [part for part in parts if part],
    )


def _figures(result: Backtest) -> list[Figure]:
    card, unit = result.scorecard, f"{result.log.unit}s"
    ours, fates = card.measures(), card.fates()
    lengths, rates = f"at a target of {card.target:.1%}", f"for a target of {card.target:.1%}"
    if card.has_current:
        today = card.measures("current_from", "current")
        lengths += f"; today {today['length']:.1f}"
        rates += f"; today {today['on_time']:.1%}"
    if worst := result.worst_fold:
        days = f"{worst['first_day']:%d %b} to {worst['last_day']:%d %b %Y}"
        rates += f"; worst fold {worst['on_time']:.1%} ({days})"
    others = ", ".join(f"{share:.1%} {name}" for name, share in fates.items() if share)
    return [
        Figure(f"{ours['length']:.1f} {unit}", "average promise", lengths),
        Figure(f"{ours['on_time']:.1%}", "on time", rates),
        Figure(
            f"{ours['inside']:.1%}",
            "inside the range",
            f"which covers {ours['width']:.1f} {unit}",
        ),
        Figure(f"{sum(fates.values()):.1%}", "not delivered", others),
    ]
