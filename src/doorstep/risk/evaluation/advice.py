"""What a dispatch desk should do about a backtest."""

from collections.abc import Iterator

import polars as pl

from doorstep.risk.evaluation.backtest import RULE, Backtest


def advice(result: Backtest) -> list[str]:
    if not result.has_signal:
        return [
            "Treat every dispatch alike: the list finds failures no better than luck.",
            "Add what is known of the recipient, the payment type and the address, or more "
            "history, and try again.",
        ]
    return [_review(result), *_money(result), _chances(result)]


def _review(result: Backtest) -> str:
    ours, rule = (result.scores["caught_in_top_tenth"][row] for row in (0, -1))
    if rule > ours:
        return (
            "Review by the simple rule, which is the payment type and whether the recipient has "
            f"failed before. Its top tenth held {rule:.0%} of the failures, and the model's only "
            f"{ours:.0%}."
        )
    return (
        f"Work down each day's list from doorstep risk rank. Its top tenth held {ours:.0%} of the "
        f"failures, and the simple rule's {rule:.0%}."
    )


def _money(result: Backtest) -> Iterator[str]:
    lost = result.known.filter("failed")["loss"].sum() / result.days
    if not lost:
        yield "To see this in money, set failure_cost and your actions under [risk]."
    elif not result.savings:
        yield (
            f"Failures cost you {lost:,.2f} a day. List your actions under [risk], to see which "
            "are worth their cost."
        )
    else:
        ours, rule = (
            result.savings[name].select(pl.exclude("action").sum() / result.days).row(0, named=True)
            for name in (result.models[0], RULE)
        )
        step = "Take the list's actions" if ours["saving"] > 0 else "Find cheaper actions"
        yield (
            f"{step}. If your effects are right, {ours['taken']:,.1f} of them a day would have "
            f"{_worth(ours['saving'])} a day after their cost of {ours['cost']:,.2f}; chosen by "
            f"the simple rule, they would have {_worth(rule['saving'])}. Failures cost you "
            f"{lost:,.2f} a day. Those sums are in the currency of your costs."
        )


def _worth(saving: float) -> str:
    return f"{'lost' if saving < 0 else 'saved'} {abs(saving):,.2f}"


def _chances(result: Backtest) -> str:
    rates = (
        f"{result.known[result.models[0]].to_numpy().mean():.1%} of dispatches were expected to "
        f"fail, and {result.failed.mean():.1%} did."
    )
    if result.chances_are_true:
        return f"Take the chances at their word. {rates}"
    return f"Use the chances to rank, and not to count or price failures. {rates}"
