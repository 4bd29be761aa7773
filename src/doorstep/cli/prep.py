"""`doorstep prep`."""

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
    Start,
    deliver,
    found,
    load_model,
    protect,
    save_model,
    save_table,
    tell,
)

app = typer.Typer(no_args_is_help=True)

History = Annotated[str, typer.Argument(help="Past orders, with their preparation times.")]
Items = Annotated[str | None, typer.Option(help="Order lines: order_id, item and quantity.")]
ModelName = Annotated[
    str | None, typer.Option(help="blend (the default), trees, network or simple.")
]
Breach = Annotated[
    float | None, typer.Option(help="Share of orders that may be late by more than the tolerance.")
]
Within = Annotated[float | None, typer.Option(help="The tolerance, in minutes. By default 3.")]


@app.command()
def backtest(
    file: History,
    items: Items = None,
    config: ConfigOption = None,
    start: Start = None,
    every: Every = None,
    folds: Folds = None,
    model: ModelName = None,
    breach: Breach = None,
    within: Within = None,
    cluster: Cluster = None,
    out: OutFolder = USUAL_REPORT,
) -> None:
    """Report how well past orders would have been quoted."""
    from doorstep import prep

    result = prep.backtest(
        file,
        found(config),
        items=items,
        start=start,
        every=every,
        folds=folds,
        model=model,
        breach=breach,
        within=within,
        cluster=cluster,
    )
    deliver(result, out, file, items)


@app.command()
def train(
    file: History,
    items: Items = None,
    config: ConfigOption = None,
    as_of: AsOf = None,
    model: ModelName = None,
    breach: Breach = None,
    within: Within = None,
    cluster: Cluster = None,
    out: OutModel = Path("prep.doorstep"),
) -> None:
    """Learn from past orders and save a model."""
    from doorstep import prep

    protect([file, items, found(config)], out)
    trained = prep.train(
        file,
        found(config),
        items=items,
        as_of=as_of,
        model=model,
        breach=breach,
        within=within,
        cluster=cluster,
    )
    save_model(trained, out)


@app.command()
def update(
    model: ModelFile,
    file: Annotated[str, typer.Argument(help="New orders, and news of earlier ones.")],
    items: Items = None,
    config: ConfigOption = None,
    as_of: AsOf = None,
    out: OutUpdated = None,
) -> None:
    """Bring a model up to date with the kitchens, without retraining."""
    protect([file, items, found(config)], out or model)
    loaded = load_model(model, "prep", found(config))
    save_model(loaded.update(file, items, as_of=as_of), out or model)


@app.command()
def predict(
    model: ModelFile,
    file: Annotated[str, typer.Argument(help="The orders to quote.")],
    items: Items = None,
    config: ConfigOption = None,
    breach: Breach = None,
    on_time: Annotated[
        float | None, typer.Option(help="Share of orders that should reach the door as promised.")
    ] = None,
    cluster: Cluster = None,
    out: OutTable = Path("quotes.csv"),
) -> None:
    """Write each order's quote, courier times and promise at the door, in minutes."""
    from doorstep import parallel
    from doorstep.prep.files import quote_files

    protect([model, file, items, found(config)], out)
    loaded = load_model(model, "prep", found(config)).configured(breach=breach, on_time=on_time)
    with parallel.cluster(cluster):
        written = quote_files(loaded, file, items, out)
    tell(written.notes)
    typer.echo(f"{written.rows:,} quotes: {out}")


@app.command()
def table(
    model: ModelFile,
    config: ConfigOption = None,
    breach: Breach = None,
    out: OutTable = Path("prep-table.csv"),
) -> None:
    """Write minutes by outlet, hour and order size, ready to import."""
    protect([model, found(config)], out)
    timetable = load_model(model, "prep", found(config)).configured(breach=breach).table()
    save_table(timetable, out, f"rows for {timetable['vendor_id'].n_unique():,} outlets")


@app.command()
def scorecard(
    file: History,
    items: Items = None,
    config: ConfigOption = None,
    days: Annotated[int, typer.Option(help="The latest days to describe.")] = 28,
    out: OutFolder = USUAL_REPORT,
) -> None:
    """Report each outlet's trend, slow hours and dishes, couriers' wait and wrong marks."""
    from doorstep import prep

    deliver(prep.scorecard(file, found(config), items=items, days=days), out, file, items)
