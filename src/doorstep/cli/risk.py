"""`doorstep risk`."""

from pathlib import Path
from typing import Annotated

import typer

from doorstep.cli.options import (
    USUAL_REPORT,
    AsOf,
    Cluster,
    ConfigOption,
    Every,
    Folds,
    ModelFile,
    OutFolder,
    OutModel,
    OutTable,
    OutUpdated,
    Shipments,
    Start,
    deliver,
    found,
    load_model,
    protect,
    save_model,
    tell,
)

app = typer.Typer(no_args_is_help=True)

History = Annotated[
    str, typer.Argument(help="Past dispatches, orders or shipments, with outcomes.")
]
ModelName = Annotated[str | None, typer.Option(help="default, logistic, tree, forest or boosting.")]
Lists = Annotated[
    str | None, typer.Option(help="The lists that rank wrote, so that actions are allowed for.")
]
Balance = Annotated[
    bool | None,
    typer.Option("--balance", help="Train on as many deliveries as failures, then correct."),
]


@app.command()
def backtest(
    file: History,
    config: ConfigOption = None,
    shipments: Shipments = None,
    start: Start = None,
    every: Every = None,
    folds: Folds = None,
    model: ModelName = None,
    balance: Balance = None,
    cluster: Cluster = None,
    out: OutFolder = USUAL_REPORT,
) -> None:
    """Report how well failures would have been predicted."""
    from doorstep import risk

    result = risk.backtest(
        file,
        found(config),
        shipments=shipments,
        start=start,
        every=every,
        folds=folds,
        model=model,
        balance=balance,
        cluster=cluster,
    )
    deliver(result, out, file, shipments)


@app.command()
def compare(
    file: History,
    config: ConfigOption = None,
    shipments: Shipments = None,
    start: Start = None,
    every: Every = None,
    folds: Folds = None,
    balance: Balance = None,
    cluster: Cluster = None,
    out: OutFolder = USUAL_REPORT,
) -> None:
    """Backtest the default and the four classic models side by side."""
    from doorstep import risk

    result = risk.compare(
        file,
        found(config),
        shipments=shipments,
        start=start,
        every=every,
        folds=folds,
        balance=balance,
        cluster=cluster,
    )
    typer.echo(result.score_table())
    deliver(result, out, file, shipments)


@app.command()
def train(
    file: History,
    config: ConfigOption = None,
    shipments: Shipments = None,
    lists: Lists = None,
    as_of: AsOf = None,
    model: ModelName = None,
    balance: Balance = None,
    out: OutModel = Path("risk.doorstep"),
) -> None:
    """Learn from past dispatches and save a model."""
    from doorstep import risk

    protect([file, shipments, lists, found(config)], out)
    trained = risk.train(
        file,
        found(config),
        shipments=shipments,
        lists=lists,
        as_of=as_of,
        model=model,
        balance=balance,
    )
    save_model(trained, out)


@app.command()
def update(
    model: ModelFile,
    file: History,
    config: ConfigOption = None,
    shipments: Shipments = None,
    lists: Lists = None,
    as_of: AsOf = None,
    out: OutUpdated = None,
) -> None:
    """Bring a model up to date with new dispatches and outcomes, without retraining."""
    protect([file, shipments, lists, found(config)], out or model)
    loaded = load_model(model, "risk", found(config))
    save_model(loaded.update(file, shipments=shipments, lists=lists, as_of=as_of), out or model)


@app.command()
def rank(
    model: ModelFile,
    file: Annotated[str, typer.Argument(help="The dispatches to rank.")],
    config: ConfigOption = None,
    out: OutTable = Path("ranked.csv"),
) -> None:
    """Write the desk's list: chance of failing, band, reasons and action."""
    from doorstep.risk.files import rank_file

    protect([model, file], out)
    lines, notes = rank_file(load_model(model, "risk", found(config)), file, out)
    tell(notes)
    typer.echo("\n".join([*lines, f"List: {out}"]))
