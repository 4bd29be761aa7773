"""The report of `target`, and the section on targeting that `estimate` shares."""

from collections.abc import Iterator

import polars as pl

from doorstep.impact.designs import charts
from doorstep.impact.designs.targeting import Targeting
from doorstep.impact.wording import Measure, number
from doorstep.reports import TO_DO, Figure, Listing, Report, Section, report_of


@report_of.register
def targeting_report(result: Targeting) -> Report:
    model, chosen = result.model, result.chosen
    figures = [Figure(f"{result.effects.height:,}", "Rows scored")]
    sections = gain_section(model.curve, model.measure, result.value)
    if chosen.height:
        figures += [
            Figure(f"{chosen.height:,}", "To act on"),
            Figure(number(float(chosen["cost"].sum())), "Cost"),
            Figure(number(float(chosen["net_value"].sum())), "Expected value", "after costs"),
        ]
        is_unnamed = result.effects.columns[0] == "effect"
        rows = result.effects.with_row_index("Row", 1) if is_unnamed else result.effects
        best = rows.filter("act").sort(-pl.col("net_value"), maintain_order=True)
        table = Listing(effects_table(best.drop("act", "message"), model.measure), "targets.csv")
        sections.insert(0, Section("Act on these, the most valuable first", [table]))
    assumes = (
        "The answer holds only if the study's did, and these rows respond as its rows did. An "
        "effect is that of taking the action: if only some take up an offer, expect that share."
    )
    sections.append(Section("What this assumes", [assumes]))
    actions = list(_advice(result))
    return Report(
        "Whom to act on", result.headline(), "", figures, [Section(TO_DO, actions), *sections]
    )


def _advice(result: Targeting) -> Iterator[str]:
    if result.value is None:
        yield (
            f"Give --value, the worth of one unit more of “{result.model.measure.name}”, which is "
            "negative where less is better. Give --cost for what acting costs."
        )
        return
    if result.chosen.height:
        low, high, cost = result.chosen["low", "high", "cost"].sum().row(0)
        least, most = sorted(result.value * end - cost for end in (low, high))
        yield (
            f"Act on the {result.chosen.height:,} rows marked act in targets.csv. After costs, the "
            f"result could be from {_worth(least)} to {_worth(most)}."
        )
    rest = result.effects.filter(~pl.col("act"), "supported")
    if (missed := rest.filter(pl.col("net_value") > 0)).height:
        cost, net = missed["cost", "net_value"].sum().row(0)
        yield (
            f"Raise the budget or the limit if you can: {missed.height:,} more rows would be worth "
            f"{number(net)} after costs of {number(cost)}."
        )
    if (idle := rest.filter(pl.col("net_value") <= 0)).height:
        harmed = (idle["effect"] * result.value < 0).sum()
        harm = f" For {harmed:,} of them it is expected to do harm." if harmed else ""
        yield f"Leave {idle.height:,} rows alone: acting is not worth its cost.{harm}"
    if unknown := (~result.effects["supported"]).sum():
        yield f"Judge {unknown:,} rows yourself: the study saw none like them."


def _worth(amount: float) -> str:
    return f"a {'loss' if amount < 0 else 'profit'} of {number(abs(amount))}"


def effects_table(effects: pl.DataFrame, measure: Measure) -> pl.DataFrame:
    """Rows' effects under plain headings, in the same unit as the sentences."""
    headings = {
        "effect": f"Change in {measure.axis}",
        "low": "Low end",
        "high": "High end",
        "net_value": "Worth after cost",
    }
    scaled = effects.with_columns(pl.col("effect", "low", "high") * measure.scale)
    return scaled.drop("supported").rename(headings, strict=False)


def gain_section(
    curve: pl.DataFrame, measure: Measure, value: float | None = None
) -> list[Section]:
    """With no `value` to say which way is better, rows are ranked the way the average moves."""
    if curve.is_empty():
        return []
    rising = (value or curve["estimate"][-1]) > 0
    text = (
        f"The study's rows, with those expected to {'rise' if rising else 'fall'} most first. "
        "Each was ranked by models that never saw it, and the change is measured, not predicted. "
        f"Where the band lies {'above' if rising else 'below'} the straight line, the model picks "
        "out those rows better than chance."
    )
    chart = charts.gain(curve.filter(direction=1 if rising else -1), measure)
    return [Section("What choosing whom to act on would do", [text, chart])]
