"""What a kitchen manager should do about a backtest."""

from collections.abc import Iterator

import polars as pl

from doorstep.prep.evaluation.backtest import Backtest
from doorstep.prep.evaluation.significance import is_clearly_over

_MOST_NAMED = 3


def advice(result: Backtest) -> list[str]:
    return [*_quotes(result), *_outlets(result), _couriers(result), *_door(result)]


def _is_over(share: float, target: float, orders: int) -> bool:
    return bool(pl.select(is_clearly_over(pl.lit(share), target, pl.lit(orders))).item())


def _quotes(result: Backtest) -> Iterator[str]:
    found, target = result.figures, result.settings.breach
    errors = (
        f"off by {found['quote_error']:.2f} minutes on average, and each outlet's median by "
        f"{found['baseline_prep_error']:.2f}"
    )
    if result.beats_medians:
        yield f"Quote the model's time, prep_quote. It was {errors}."
    elif found["baseline_breach"] > max(target, found["breach"]):
        yield (
            f"Quote prep_quote only if late orders matter more than long quotes. It was {errors}. "
            "For closer quotes, raise --breach or --within."
        )
    else:
        yield f"Keep quoting each outlet's median. The model's quote was {errors}."
    if _is_over(found["breach"], target, result.finished.height):
        yield (
            f"Lower --breach: {found['breach']:.1%} of orders were late, which is clearly over the "
            f"target of {target:.1%}."
        )


def _outlets(result: Backtest) -> Iterator[str]:
    over = is_clearly_over(pl.col("breach"), result.settings.breach, pl.col("orders"))
    late = result.errors["kitchen"].filter(over)
    if late.height:
        worst = "; ".join(
            f"{name} ({share:.0%} of {orders:,} orders late)"
            for name, share, orders in late.head(_MOST_NAMED)["outlet", "breach", "orders"].rows()
        )
        more = late.height - _MOST_NAMED
        others = f"; then {more:,} more clearly over the target" if more > 0 else ""
        yield f"Talk to {worst}{others}. doorstep prep scorecard shows slow hours and dishes."


def _couriers(result: Backtest) -> str:
    ours, theirs = result.couriers.to_dicts()
    saving = theirs["cost"] - ours["cost"]
    if saving <= 0:
        return "Keep timing couriers by each outlet's median: the model's times cost no less."
    text = (
        f"Have couriers arrive at courier_minutes. They would wait {ours['waiting']:.1f} minutes "
        f"an order and the food {ours['cooling']:.1f}, against {theirs['waiting']:.1f} and "
        f"{theirs['cooling']:.1f} by the outlet's median."
    )
    if not result.has_costs:
        return f"{text} To see that in money, set waiting_cost and cooling_cost."
    orders = result.finished.height
    return (
        f"{text} At your costs that saves {saving:,.2f} an order, or {saving * orders:,.0f} on "
        f"these {orders:,}."
    )


def _door(result: Backtest) -> Iterator[str]:
    found, target = result.figures, result.settings.on_time
    if "door_on_time" not in found:
        return
    missed = _is_over(1 - found["door_on_time"], 1 - target, result.scored["door_minutes"].count())
    step = (
        "Raise --on-time before you show door_promise to customers"
        if missed
        else "Promise customers the time in door_promise"
    )
    yield (
        f"{step}. It averaged {found['door_mean_promise']:.1f} minutes and was kept for "
        f"{found['door_on_time']:.1%} of orders, against a target of {target:.1%}."
    )
