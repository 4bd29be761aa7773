"""`doorstep eta`."""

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
    save_table,
    tell,
)

app = typer.Typer(no_args_is_help=True)

_METHODS = "rules, staged, boosted, neural or blend"
History = Annotated[str, typer.Argument(help="Orders, open ones too, with their delivery times.")]
NewOrders = Annotated[str, typer.Argument(help="The orders to promise.")]
Method = Annotated[str | None, typer.Option(help=f"{_METHODS}. By default boosted.")]
Target = Annotated[float | None, typer.Option(help="The share to be on time, 0.95 by default.")]
Targets = Annotated[
    list[float] | None, typer.Option(help="The share to be on time, 0.95 by default. May repeat.")
]


@app.command()
def backtest(
    file: History,
    config: ConfigOption = None,
    shipments: Shipments = None,
    start: Start = None,
    every: Every = None,
    folds: Folds = None,
    model: Method = None,
    on_time: Targets = None,
    cluster: Cluster = None,
    out: OutFolder = USUAL_REPORT,
) -> None:
    """Report how much sooner you could have promised."""
    from doorstep import eta

    result = eta.backtest(
        file,
        found(config),
        shipments=shipments,
        start=start,
        every=every,
        folds=folds,
        model=model,
        on_time=on_time,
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
    model: Annotated[
        list[str] | None, typer.Option(help=f"{_METHODS}. May repeat; all by default.")
    ] = None,
    on_time: Target = None,
    cluster: Cluster = None,
    out: OutFolder = USUAL_REPORT,
) -> None:
    """Backtest the methods side by side."""
    from doorstep import eta

    result = eta.compare(
        file,
        found(config),
        shipments=shipments,
        start=start,
        every=every,
        folds=folds,
        models=model,
        on_time=on_time,
        cluster=cluster,
    )
    deliver(result, out, file, shipments)


@app.command()
def train(
    file: Annotated[
        str | None,
        typer.Argument(help="Past orders, best with delivery times. With none, your rules apply."),
    ] = None,
    config: ConfigOption = None,
    shipments: Shipments = None,
    as_of: AsOf = None,
    model: Method = None,
    on_time: Target = None,
    previous: Annotated[
        Path | None, typer.Option(help="A model whose breach feedback to keep.")
    ] = None,
    out: OutModel = Path("eta.doorstep"),
) -> None:
    """Learn from past orders and save a model."""
    from doorstep import eta

    protect([file, shipments, found(config)], out)
    before = None if previous is None else load_model(previous, "eta", None)
    trained = eta.train(
        file,
        found(config),
        shipments=shipments,
        as_of=as_of,
        model=model,
        on_time=on_time,
        previous=before,
    )
    save_model(trained, out)


@app.command()
def update(
    model: ModelFile,
    file: Annotated[str, typer.Argument(help="New orders, and old ones with news.")],
    config: ConfigOption = None,
    shipments: Shipments = None,
    as_of: AsOf = None,
    out: OutUpdated = None,
) -> None:
    """Bring a model up to date with new events, without retraining."""
    protect([file, shipments, found(config)], out or model)
    loaded = load_model(model, "eta", found(config))
    save_model(loaded.update(file, shipments=shipments, as_of=as_of), out or model)


@app.command()
def promise(
    model: ModelFile,
    file: NewOrders,
    config: ConfigOption = None,
    on_time: Targets = None,
    explain: Annotated[bool, typer.Option("--explain", help="Add why, in words.")] = False,
    page: Annotated[bool, typer.Option("--page", help="Promise for a product page.")] = False,
    cluster: Cluster = None,
    out: OutTable = Path("promises.csv"),
) -> None:
    """Promise dates for new orders."""
    from doorstep import parallel
    from doorstep.eta.files import promise_files

    protect([model, file], out)
    loaded = load_model(model, "eta", found(config))
    with parallel.cluster(cluster):
        written = promise_files(loaded, file, out, on_time, explain=explain, page=page)
    tell(written.notes)
    typer.echo(f"{written.rows:,} promises: {out}")


@app.command()
def track(
    model: ModelFile,
    file: History,
    config: ConfigOption = None,
    shipments: Shipments = None,
    as_of: AsOf = None,
    previous: Annotated[
        str | None, typer.Option(help="Dates already told: the output of promise or track.")
    ] = None,
    on_time: Target = None,
    out: OutTable = Path("open-orders.csv"),
) -> None:
    """Re-estimate open orders, those likeliest to break their promise first."""
    protect([model, file, shipments, previous], out)
    table = load_model(model, "eta", found(config)).track(
        file, shipments=shipments, as_of=as_of, previous=previous, on_time=on_time
    )
    save_table(table, out, f"open orders, of which {table['changed'].sum():,} need a new date")


@app.command()
def choose(
    model: ModelFile,
    file: NewOrders,
    among: Annotated[str, typer.Option(help="A table of options: cost, and carrier or origin.")],
    by: Annotated[str, typer.Option(help="The wanted date.")],
    config: ConfigOption = None,
    on_time: Target = None,
    out: OutTable = Path("options.csv"),
) -> None:
    """Pick the cheapest carrier or origin that keeps a wanted date."""
    protect([model, file, among], out)
    loaded = load_model(model, "eta", found(config))
    save_table(loaded.choose(file, among, by, on_time), out, "options quoted")


@app.command()
def table(
    model: ModelFile,
    config: ConfigOption = None,
    on_time: Target = None,
    start: Annotated[
        str | None, typer.Option(help="The week's first day; by default the model's.")
    ] = None,
    digits: Annotated[
        int, typer.Option(min=2, max=5, help="Characters of the postcode in an area.")
    ] = 2,
    out: OutTable = Path("promise-table.csv"),
) -> None:
    """Write promised days by postcode area, service and weekday, ready to import."""
    protect([model], out)
    loaded = load_model(model, "eta", found(config))
    save_table(loaded.table(on_time, start=start, digits=digits), out, "rows")


@app.command()
def cart(
    model: ModelFile,
    file: Annotated[str, typer.Argument(help="The carts' lines, each with its cart's order_id.")],
    config: ConfigOption = None,
    service: Annotated[
        list[str] | None, typer.Option(help="A service to offer. May repeat; all by default.")
    ] = None,
    on_time: Target = None,
    out: OutTable = Path("carts.csv"),
) -> None:
    """Promise each cart under each service, whole and split into parcels."""
    from doorstep.eta.files import cart_table

    protect([model, file], out)
    loaded = load_model(model, "eta", found(config))
    save_table(cart_table(loaded, file, service, on_time), out, "promises")


@app.command()
def deadline(
    model: ModelFile,
    by: Annotated[str, typer.Option(help="The last day on which to arrive, such as 2025-12-24.")],
    config: ConfigOption = None,
    on_time: Target = None,
    out: OutTable = Path("last-order-times.csv"),
) -> None:
    """Write the last time to order for a deadline, by region and service."""
    protect([model], out)
    save_table(load_model(model, "eta", found(config)).last_order_times(by, on_time), out, "rows")
