"""`doorstep impact`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from doorstep.cli.options import (
    USUAL_REPORT,
    Cluster,
    ConfigOption,
    OutFolder,
    OutTable,
    deliver,
    found,
    protect,
    tell,
)
from doorstep.core.errors import DoorstepError

if TYPE_CHECKING:
    from doorstep.impact.inference.counterfactual import Method

app = typer.Typer(no_args_is_help=True)

Ids = Annotated[
    list[str] | None, typer.Option("--id", help="Column to copy to the table of effects.")
]


@app.command()
def estimate(
    file: Annotated[str, typer.Argument(help="A table with a row for each decision.")],
    treatment: Annotated[
        str, typer.Option(help="Column of who acted: yes/no, an amount or a level.")
    ],
    outcome: Annotated[list[str], typer.Option(help="Number or yes/no column. May repeat.")],
    controls: Annotated[
        list[str], typer.Option(help="Columns known before the decision, as A,B,C.")
    ],
    by: Annotated[
        list[str] | None, typer.Option(help="Category, number or date to group by. May repeat.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(help="Column that ties rows together, such as the seller.")
    ] = None,
    ids: Ids = None,
    treated: Annotated[
        str | None, typer.Option(help="The treatment's value for acting, if it is not yes/no.")
    ] = None,
    baseline: Annotated[
        str,
        typer.Option(
            help="The treatment's value to measure against. For a number, zero or the lowest."
        ),
    ] = "",
    who: Annotated[str, typer.Option(help='Who acts, as in "sellers like you".')] = "sellers",
    estimator: Annotated[
        str, typer.Option(help="doubly-robust (everyone) or residual (weighted by overlap).")
    ] = "doubly-robust",
    folds: Annotated[int, typer.Option(help="Parts to cross-fit over.")] = 5,
    repeats: Annotated[
        int | None, typer.Option(help="Random splits. By default 3, or 1 past 50,000 rows.")
    ] = None,
    scheduler: Cluster = None,
    save: Annotated[Path | None, typer.Option(help="Model file to write, for target.")] = None,
    config: ConfigOption = None,
    out: OutFolder = USUAL_REPORT,
) -> None:
    """Measure what an action caused, where people chose whether to take it."""
    from doorstep import impact, parallel

    protect([file, found(config)], *filter(None, [save]))
    with parallel.cluster(scheduler):
        result = impact.estimate(
            file,
            found(config),
            treatment=treatment,
            outcome=_joined(outcome),
            controls=_joined(controls),
            by=_joined(by),
            cluster=cluster,
            ids=_joined(ids),
            treated=treated,
            baseline=baseline,
            who=who,
            estimator=estimator,
            folds=folds,
            repeats=repeats,
        )
    deliver(result, out, file)
    if save:
        if not isinstance(result, impact.Impact):
            raise DoorstepError(f"--save needs one value of {treatment}. Choose it with --treated")
        result.model().save(save)
        typer.echo(f"Model: {save}")


@app.command()
def target(
    model: Annotated[Path, typer.Argument(help="A model saved by estimate --save.")],
    file: Annotated[str, typer.Argument(help="New rows, with the study's controls.")],
    out: OutTable,
    value: Annotated[
        float | None,
        typer.Option(help="Worth of one unit more of the outcome. Negative if less is better."),
    ] = None,
    cost: Annotated[str, typer.Option(help="Of acting on one row: a number or a column.")] = "0",
    budget: Annotated[float | None, typer.Option(help="The most to spend in all.")] = None,
    limit: Annotated[int | None, typer.Option(help="The most rows to act on.")] = None,
    ids: Ids = None,
    report: Annotated[Path | None, typer.Option(help="Folder for a report.")] = None,
    scheduler: Cluster = None,
    config: ConfigOption = None,
) -> None:
    """Predict an action's effect for new rows, and choose whom to act on."""
    from doorstep import impact, parallel
    from doorstep.tables import write_table

    protect([model, file], out)
    with parallel.cluster(scheduler):
        result = impact.target(
            model,
            file,
            found(config),
            value=value,
            cost=_number_or_name(cost),
            budget=budget,
            limit=limit,
            ids=_joined(ids),
        )
    write_table(result.effects, out)
    if report:
        deliver(result, report, model, file)
    else:
        tell(result.notes())
        typer.echo(result.headline())
    typer.echo(f"Table: {out}")


@app.command()
def rollout(
    file: Annotated[str, typer.Argument(help="A row for each unit and period, or an order log.")],
    unit: Annotated[str, typer.Option(help="Column of what got the change, such as the outlet.")],
    date: Annotated[str, typer.Option(help="Column of dates, or of numbers such as years.")],
    outcome: Annotated[
        str | None, typer.Option(help="Number or yes/no column. Without one, rows are counted.")
    ] = None,
    treatment: Annotated[
        str | None,
        typer.Option(help="Column of whether the change was live, or of its start date."),
    ] = None,
    start: Annotated[
        list[str] | None, typer.Option(help="In place of --treatment: UNIT=DATE. May repeat.")
    ] = None,
    period: Annotated[
        str | None, typer.Option(help="day, week or month. By default week, for a long log.")
    ] = None,
    total: Annotated[
        bool, typer.Option("--total", help="Add up each period's outcomes, not average them.")
    ] = False,
    method: Annotated[
        str, typer.Option(help="synthetic (control) or did (difference in differences).")
    ] = "synthetic",
    scheduler: Cluster = None,
    config: ConfigOption = None,
    out: OutFolder = USUAL_REPORT,
) -> None:
    """Measure a change that reached some regions or outlets, on one date or several."""
    from doorstep import impact, parallel

    pairs = [each.rpartition("=") for each in start or ()]
    if not all(name for name, _, _ in pairs):
        raise DoorstepError("write each --start as UNIT=DATE, such as Leeds=2025-03-31")
    with parallel.cluster(scheduler):
        result = impact.rollout(
            file,
            found(config),
            unit=unit,
            date=date,
            outcome=outcome,
            treatment=treatment,
            starts={name: day.strip() for name, _, day in pairs},
            period=period,
            total=total,
            method=cast("Method", method),
        )
    deliver(result, out, file)


@app.command()
def plan(
    detect: Annotated[float, typer.Option(help="Change worth finding, such as 0.01 or -0.5.")],
    per_day: Annotated[float, typer.Option(help="Orders a day in the trial.")],
    rate: Annotated[float | None, typer.Option(help="A yes/no outcome's usual rate.")] = None,
    sd: Annotated[float | None, typer.Option(help="Or a number's standard deviation.")] = None,
    arms: Annotated[int, typer.Option(help="How many policies, with the baseline.")] = 2,
    hold_out: Annotated[
        float | None, typer.Option(help="The baseline's share. By default the arms are even.")
    ] = None,
) -> None:
    """Say how long a trial must run, before it starts."""
    from doorstep import impact

    typer.echo(
        impact.plan(detect=detect, per_day=per_day, rate=rate, sd=sd, arms=arms, hold_out=hold_out)
    )


@app.command()
def compare(
    file: Annotated[
        str, typer.Argument(help="Orders and their policy, such as the list from risk rank.")
    ],
    outcomes: Annotated[
        str | None, typer.Argument(help="A later table of outcomes, joined by order_id.")
    ] = None,
    outcome: Annotated[
        list[str] | None,
        typer.Option(help="May repeat. By default on_time, promise_days and delivered."),
    ] = None,
    arm: Annotated[
        str | None, typer.Option(help="The policy's column. By default arm or held_out.")
    ] = None,
    arms: Annotated[str, typer.Option(help="The policies, as BASELINE,NEW. By default all.")] = "",
    date: Annotated[
        str | None, typer.Option(help="By default dispatched_at, placed_at or date.")
    ] = None,
    controls: Annotated[
        list[str] | None, typer.Option(help="Columns known before the split, to cut the noise.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(help="Column of what was randomised, if not orders.")
    ] = None,
    split: Annotated[str, typer.Option(help="Planned shares, baseline first, as 90,10.")] = "",
    detect: Annotated[
        float | None, typer.Option(help="Change worth finding, such as 0.01 for one point.")
    ] = None,
    scheduler: Cluster = None,
    config: ConfigOption = None,
    out: OutFolder = USUAL_REPORT,
) -> None:
    """Compare policies that ran side by side under a random split."""
    from doorstep import impact, parallel

    with parallel.cluster(scheduler):
        result = impact.compare(
            file,
            found(config),
            outcomes=outcomes,
            outcome=_joined(outcome),
            arm=arm,
            arms=arms,
            date=date,
            controls=_joined(controls),
            cluster=cluster,
            split=split,
            detect=detect,
        )
    deliver(result, out, file, outcomes)


def _joined(repeated: list[str] | None) -> str:
    return ",".join(repeated or ())


def _number_or_name(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
