"""`doorstep impact`."""

from typing import Annotated

import typer

from doorstep.cli.options import USUAL_REPORT, ConfigOption, OutFolder, deliver, found

app = typer.Typer(no_args_is_help=True)


@app.command()
def estimate(
    file: Annotated[str, typer.Argument(help="A table with a row for each decision.")],
    treatment: Annotated[str, typer.Option(help="Yes/no column: who acted.")],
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
    ids: Annotated[
        list[str] | None, typer.Option("--id", help="Column to copy to the table of effects.")
    ] = None,
    treated: Annotated[
        str | None, typer.Option(help="The treatment's value for acting, if it is not yes/no.")
    ] = None,
    who: Annotated[str, typer.Option(help='Who acts, as in "sellers like you".')] = "sellers",
    estimator: Annotated[
        str, typer.Option(help="doubly-robust (everyone) or residual (weighted by overlap).")
    ] = "doubly-robust",
    folds: Annotated[int, typer.Option(help="Parts to cross-fit over.")] = 5,
    repeats: Annotated[
        int | None, typer.Option(help="Random splits. By default 3, or 1 past 50,000 rows.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(help='Address of a Dask scheduler, or "local" to start one.')
    ] = None,
    config: ConfigOption = None,
    out: OutFolder = USUAL_REPORT,
) -> None:
    """Measure what an action caused, where people chose whether to take it."""
    from doorstep import impact, parallel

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
            who=who,
            estimator=estimator,
            folds=folds,
            repeats=repeats,
        )
    deliver(result, out, file)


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
    arms: Annotated[str, typer.Option(help="The two policies, as BASELINE,NEW.")] = "",
    date: Annotated[
        str | None, typer.Option(help="By default dispatched_at, placed_at or date.")
    ] = None,
    controls: Annotated[
        list[str] | None, typer.Option(help="Columns known before the split, to cut the noise.")
    ] = None,
    detect: Annotated[
        float | None, typer.Option(help="Change worth finding, such as 0.01 for one point.")
    ] = None,
    config: ConfigOption = None,
    out: OutFolder = USUAL_REPORT,
) -> None:
    """Compare two policies that ran side by side on randomly split orders."""
    from doorstep import impact

    result = impact.compare(
        file,
        found(config),
        outcomes=outcomes,
        outcome=_joined(outcome),
        arm=arm,
        arms=arms,
        date=date,
        controls=_joined(controls),
        detect=detect,
    )
    deliver(result, out, file, outcomes)


def _joined(repeated: list[str] | None) -> str:
    return ",".join(repeated or ())
