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

_STOCK = "Stock sheet: item or ingredient, on_hand, and the supplier's terms."

Sales = Annotated[str, typer.Argument(help="Order lines, or counts: item, quantity and a date.")]
Horizon = Annotated[
    int | None, typer.Option(help="Days ahead, or weeks for weekly data. By default 4 weeks.")
]
Overrides = Annotated[str | None, typer.Option(help="Your own figures: item, date, quantity.")]
Recipes = Annotated[str | None, typer.Option(help="Recipe sheet: item, ingredient, amount, unit.")]
Events = Annotated[str | None, typer.Option(help="Table with a date and one column an event.")]
History = Annotated[str | None, typer.Option(help="Past order lines: order_id, item, quantity.")]
ServiceLevel = Annotated[
    float | None,
    typer.Option(help="Chance that stock lasts until the next order. By default 0.95."),
]


@app.command()
def items(
    sales: Sales,
    horizon: Horizon = None,
    events: Events = None,
    what_if: Annotated[
        str | None, typer.Option(help="Table of a price, discount or promotion to suppose.")
    ] = None,
    overrides: Overrides = None,
    as_of: AsOf = None,
    out: OutFolder = USUAL_REPORT,
    cluster: Cluster = None,
    config: ConfigOption = None,
) -> None:
    """Forecast how many of each item will sell, by site and day or week."""
    from doorstep import demand, parallel

    with parallel.cluster(cluster):
        result = demand.items(
            sales,
            found(config),
            horizon=horizon,
            events=events,
            as_of=as_of,
            what_if=what_if,
            overrides=overrides,
        )
    deliver(result, out, sales, events, what_if, overrides)


@app.command()
def reorder(
    sales: Sales,
    stock: Annotated[str, typer.Option(help=_STOCK)],
    recipes: Recipes = None,
    events: Events = None,
    overrides: Overrides = None,
    service_level: ServiceLevel = None,
    review_days: Annotated[
        int | None, typer.Option(help="Days until you order again. By default 7.")
    ] = None,
    as_of: AsOf = None,
    out: OutFolder = USUAL_REPORT,
    cluster: Cluster = None,
    config: ConfigOption = None,
) -> None:
    """Say what to order from which supplier, and when."""
    from doorstep import demand, parallel

    with parallel.cluster(cluster):
        result = demand.reorder(
            sales,
            found(config),
            stock=stock,
            recipes=recipes,
            events=events,
            overrides=overrides,
            as_of=as_of,
            service_level=service_level,
            review_days=review_days,
        )
    deliver(result, out, sales, stock, recipes, events, overrides)


@app.command()
def score(
    issued: Annotated[str, typer.Argument(help="The items.parquet of an earlier forecast.")],
    sales: Sales,
    out: OutFolder = USUAL_REPORT,
    config: ConfigOption = None,
) -> None:
    """Score an issued item forecast against what then sold, with overrides apart."""
    from doorstep import demand

    deliver(demand.score(issued, sales, found(config)), out, issued, sales)


@app.command()
def forecast(
    volume: Annotated[str, typer.Argument(help="Daily or weekly orders, or an order log.")],
    events: Events = None,
    horizon: Horizon = None,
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
    lines: Annotated[
        str | None, typer.Argument(help="Order lines. By default the settings file's tables.")
    ] = None,
    recipes: Recipes = None,
    stock: Annotated[str | None, typer.Option(help=_STOCK)] = None,
    service_level: ServiceLevel = None,
    backtest: Annotated[int | None, typer.Option(help="Also score this many past weeks.")] = None,
    as_of: AsOf = None,
    out: OutFolder = USUAL_REPORT,
    config: ConfigOption = None,
    cluster: Cluster = None,
) -> None:
    """Say what to buy and where to pack, from order lines or the settings file's tables."""
    from doorstep import demand, parallel
    from doorstep.demand.planning.plan import WORKBOOK

    inputs = [lines, recipes, stock, *_named_in(found(config))]
    protect(inputs, out / WORKBOOK)
    with parallel.cluster(cluster):
        result = demand.plan(
            found(config),
            as_of=as_of,
            service_level=service_level,
            backtest_weeks=backtest,
            history=lines,
            bill=recipes,
            ingredients=stock,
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
    """Score each step, and the quantities bought, beside simple rules."""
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
