"""`doorstep demand`."""

from pathlib import Path
from typing import Annotated

import typer

from doorstep.cli.options import (
    USUAL_REPORT,
    AsOf,
    Cluster,
    ConfigOption,
    OutFolder,
    deliver,
    found,
    protect,
)

app = typer.Typer(no_args_is_help=True)

Events = Annotated[str | None, typer.Option(help="Table with a date and one column an event.")]
History = Annotated[str | None, typer.Option(help="Past order lines: order_id, item, quantity.")]
ServiceLevel = Annotated[
    float | None, typer.Option(help="Chance that an ingredient lasts its week. By default 0.95.")
]


@app.command()
def forecast(
    volume: Annotated[str, typer.Argument(help="Daily or weekly orders, or an order log.")],
    events: Events = None,
    horizon: Annotated[
        int | None, typer.Option(help="Days ahead, or weeks for weekly data. By default 4 weeks.")
    ] = None,
    as_of: AsOf = None,
    out: OutFolder = USUAL_REPORT,
    config: ConfigOption = None,
    cluster: Cluster = None,
) -> None:
    """Forecast orders by site, day and box size."""
    from doorstep import demand, parallel

    with parallel.cluster(cluster):
        result = demand.forecast(
            volume, horizon=horizon, events=events, as_of=as_of, config=found(config)
        )
    deliver(result, out, volume, events)


@app.command()
def shares(
    menu_sales: Annotated[str, typer.Argument(help="Past sales: week, item, quantity.")],
    menu: Annotated[str, typer.Option(help="The coming menu: week, item and its traits.")],
    history: History = None,
    out: OutFolder = USUAL_REPORT,
    config: ConfigOption = None,
) -> None:
    """Forecast each item's share of the coming menu, new items too."""
    from doorstep import demand

    result = demand.shares(menu_sales, menu=menu, history=history, config=found(config))
    deliver(result, out, menu_sales, menu, history)


@app.command()
def simulate(
    shares: Annotated[str, typer.Option(help="Table of item and share.")],
    boxes: Annotated[int | None, typer.Option(help="Number of boxes, real ones included.")] = None,
    sizes: Annotated[str | None, typer.Option(help="A forecast's breakdown.parquet.")] = None,
    recipes_per_box: Annotated[int | None, typer.Option(help="One size for every box.")] = None,
    history: History = None,
    orders: Annotated[str | None, typer.Option(help="Real order lines for the week.")] = None,
    week: Annotated[str | None, typer.Option(help="Week to draw. By default the first.")] = None,
    seed: Annotated[int | None, typer.Option(help="Seed for the draws.")] = None,
    out: OutFolder = USUAL_REPORT,
    config: ConfigOption = None,
) -> None:
    """Draw a week's boxes so that they reproduce the shares."""
    from doorstep import demand
    from doorstep.core.settings import read_settings

    settings = read_settings(found(config)).overriding("demand", recipes_per_box=recipes_per_box)
    result = demand.simulate(
        shares,
        boxes=boxes,
        sizes=sizes,
        history=history,
        orders=orders,
        week=week,
        seed=seed,
        config=settings,
    )
    deliver(result, out, shares, sizes, history, orders)


@app.command()
def plan(
    service_level: ServiceLevel = None,
    backtest: Annotated[int | None, typer.Option(help="Also score this many past weeks.")] = None,
    as_of: AsOf = None,
    out: OutFolder = USUAL_REPORT,
    config: ConfigOption = None,
    cluster: Cluster = None,
) -> None:
    """Say what to buy and where to pack, from the tables named in the settings file."""
    from doorstep import demand, parallel
    from doorstep.demand.planning.plan import WORKBOOK

    inputs = _named_in(found(config))
    protect(inputs, out / WORKBOOK)
    with parallel.cluster(cluster):
        result = demand.plan(
            found(config), as_of=as_of, service_level=service_level, backtest_weeks=backtest
        )
    deliver(result, out, *inputs)


@app.command()
def backtest(
    volume: Annotated[
        str | None, typer.Argument(help="Orders to score. By default those of the settings file.")
    ] = None,
    events: Events = None,
    menu_sales: Annotated[str | None, typer.Option(help="Past sales to score shares on.")] = None,
    folds: Annotated[int, typer.Option(help="Number of past weeks to score.")] = 8,
    service_level: ServiceLevel = None,
    as_of: AsOf = None,
    out: OutFolder = USUAL_REPORT,
    config: ConfigOption = None,
    cluster: Cluster = None,
) -> None:
    """Score each step, and the quantities bought, beside "same as last week"."""
    from doorstep import demand, parallel

    with parallel.cluster(cluster):
        result = demand.backtest(
            found(config),
            folds=folds,
            as_of=as_of,
            service_level=service_level,
            volume=volume,
            events=events,
            menu_sales=menu_sales,
        )
    deliver(result, out, volume, events, menu_sales, *_named_in(found(config)))


def _named_in(config: Path | None) -> list[str | Path]:
    from doorstep.core.settings import read_settings
    from doorstep.demand.supply.files import sources_in

    return list(map(str, sources_in(config, read_settings(config), {}).values()))
