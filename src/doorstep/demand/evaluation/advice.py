"""What a planner should do about a backtest."""

from collections.abc import Iterator

import polars as pl

from doorstep.demand.evaluation.backtest import Backtest


def advice(backtest: Backtest) -> list[str]:
    return [*_buying(backtest), *_steps(backtest)]


def weekly_use(backtest: Backtest) -> float | None:
    """What a week's ingredients cost, where every one has a cost."""
    rows = backtest.quantities
    if rows is None or rows["unit_cost"].has_nulls():
        return None
    return float((rows["used"] * rows["unit_cost"]).sum()) / len(backtest.weeks)


def _buying(backtest: Backtest) -> Iterator[str]:
    if (bought := backtest.purchases()) is None:
        return
    ours, _, padded = bought.to_dicts()
    step = "Buy by the plan" if ours["shortage"] <= padded["shortage"] else "Do not switch yet"
    yield (
        f"{step}. It ran {ours['shortage']:.1%} short; spending as much on last week's quantities "
        f"would have run {padded['shortage']:.1%} short."
    )
    use = weekly_use(backtest)
    worth = f", worth {ours['waste'] * use:,.0f} a week" if use else ""
    yield (
        f"Expect {ours['waste']:.1%} left over{worth}. If too little of that keeps, lower "
        "--service-level."
    )


def _steps(backtest: Backtest) -> Iterator[str]:
    steps = pl.DataFrame(backtest.steps()).sort(pl.col("baseline_error") - pl.col("error"))
    for name, ours, baseline, theirs in steps.rows():
        errors = f"was off by {ours:.1%}, and “{baseline}” by {theirs:.1%}."
        if backtest.quantities is None:
            step = "Use the forecast" if ours < theirs else "Lean on the simple rule"
            yield f"{step} for {name.lower()}. The forecast {errors}"
        elif ours >= theirs:
            yield f"Keep an eye on the forecast of {name.lower()}. It {errors}"
