"""`doorstep prep`."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
    Start,
    deliver,
    found,
    protect,
    tell,
)

if TYPE_CHECKING:
    from doorstep.prep import PrepModel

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
    out: OutModel = Path("prep.model"),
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
    _save(trained, out)


@app.command()
def update(
    model: ModelFile,
    file: Annotated[str, typer.Argument(help="New orders, and news of earlier ones.")],
    items: Items = None,
    config: ConfigOption = None,
    as_of: AsOf = None,
    out: Annotated[Path | None, typer.Option(help="Save here and leave MODEL as it is.")] = None,
) -> None:
    """Bring a model up to date with the kitchens, without retraining."""
    protect([file, items, found(config)], out or model)
    _save(_load(model).configured(found(config)).update(file, items, as_of), out or model)


@app.command()
def predict(
    model: ModelFile,
    file: Annotated[str, typer.Argument(help="The orders to quote.")],
    items: Items = None,
    config: ConfigOption = None,
    breach: Breach = None,
    out: OutTable = Path("quotes.csv"),
) -> None:
    """Write each order's quote, range and courier time, in minutes."""
    from doorstep.tables import write_table

    protect([model, file, items, found(config)], out)
    loaded = _load(model).configured(found(config), breach=breach)
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as notes:
        quotes = loaded.predict(file, items)
    write_table(quotes, out)
    tell(str(note.message) for note in notes or ())
    typer.echo(
        f"{quotes.height:,} orders quoted, {quotes['unsure'].sum():,} of them unsure\nQuotes: {out}"
    )


@app.command()
def table(
    model: ModelFile, config: ConfigOption = None, out: OutTable = Path("prep-table.csv")
) -> None:
    """Write minutes by outlet, hour and order size, ready to import."""
    from doorstep.tables import write_table

    protect([model, found(config)], out)
    timetable = _load(model).table()
    write_table(timetable, out)
    typer.echo(
        f"{timetable.height:,} rows for {timetable['vendor_id'].n_unique():,} outlets\nTable: {out}"
    )


def _load(path: Path) -> PrepModel:
    from doorstep import prep, store

    return store.load(path, "prep", prep.PrepModel)


def _save(model: PrepModel, path: Path) -> None:
    model.save(path)
    tell(model.notes)
    typer.echo(f"{model}\nModel: {path}")
