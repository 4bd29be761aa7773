"""What the desk is told about its hold-out: what it has measured, and how long it must run."""

import polars as pl

from doorstep.core.names import folded
from doorstep.core.settings.risk import Action, RiskSettings
from doorstep.learn.power import days_needed
from doorstep.risk.live.effects import Trials, measured_effect, sizes


def hold_out_advice(listed: pl.LazyFrame, trials: Trials, settings: RiskSettings) -> list[str]:
    """Up to two sentences for each action, given the desk's list."""
    advice = []
    days = listed.select(pl.col("dispatched_at").dt.date().n_unique()).collect().item()
    for action in settings.actions:
        counts = trials.get(folded(action.name))
        if found := measured_effect(counts, action.effect):
            advice.append(
                f'"{action.name}" has prevented {found.measured:.0%} of failures (95% interval '
                f"{found.low:.0%} to {found.high:.0%}), so the list takes its effect as "
                f"{found.used:.0%}, where the settings say {action.effect:.0%}."
            )
        chances = listed.filter(planned_action=action.name).select("chance_of_failure")
        due = chances.collect().to_series()
        if settings.hold_out and len(due) and not (found and found.low > 0):
            done = sum(sizes(counts)) if counts else 0
            advice.append(_duration(action, due, days, done, settings.hold_out))
    return advice


def _duration(action: Action, due: pl.Series, days: int, done: int, share: float) -> str:
    rate = float(due.to_numpy().mean())
    a_day = len(due) / days
    needed = days_needed(-rate * action.effect, rows_a_day=a_day, control_share=share, rate=rate)
    so_far = f" It has run for about {done / a_day:,.0f}." if done else ""
    return (
        f'At {round(a_day, 1):,g} orders a day, the hold-out of "{action.name}" needs '
        f"about {needed:,} days for an 80% chance of showing an effect of {action.effect:.0%}."
        f"{so_far}"
    )
