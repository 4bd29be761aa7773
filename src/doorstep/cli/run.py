"""`doorstep run` and `doorstep pull`."""

from contextlib import chdir
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from doorstep.cli.options import (
    USUAL_CONFIG,
    AsOf,
    ConfigOption,
    OutFolder,
    protect,
    save_table,
    tell,
)
from doorstep.cli.serve import USUAL_LEDGER, Database, open_ledger
from doorstep.core.errors import DoorstepError, needs_extra

_TABLES = ("promises", "tracking", "notices", "prep", "risk")


def run(config: ConfigOption = None, db: Database = USUAL_LEDGER, as_of: AsOf = None) -> None:
    """Take in the news, promise, track, send notices and retrain when due. Made for cron."""
    with needs_extra("serve"):
        from doorstep import run as daily
        from doorstep.run import alerts
    from doorstep.core.settings import read_settings

    config = config or USUAL_CONFIG
    try:
        settings = read_settings(config)
        if not (jobs := settings.run.jobs().values()):
            raise DoorstepError(f'{config} has nothing to run. Add [run.eta] with orders = "FILE"')
        # Paths are relative to the settings, wherever cron starts the command.
        with chdir(config.parent), open_ledger(db, create=True) as ledger:
            inputs = (name for j in jobs for name in (j.orders, j.shipments, j.items, j.new))
            protect(inputs, *(settings.run.out / f"{name}.csv" for name in _TABLES))
            outcomes = daily.run(settings, ledger, as_of)
    except Exception as error:
        alerts.alert([str(error) if isinstance(error, DoorstepError) else type(error).__name__])
        raise
    for outcome in outcomes:
        tell(outcome.notes)
        for line in outcome.lines:
            typer.echo(f"{outcome.job}: {line}")
    typer.echo(f"Tables: {Path(config.parent, settings.run.out)}")
    problems = [f"{outcome.job}: {line}" for outcome in outcomes for line in outcome.problems]
    tell(problems)
    if not alerts.alert(problems):
        tell([f"the alert could not be sent. Check {alerts.VARIABLE}"])
    raise typer.Exit(1 if problems else 0)


def pull(
    config: ConfigOption = None,
    db: Database = USUAL_LEDGER,
    out: OutFolder = Path("pulled"),
    full: Annotated[bool, typer.Option("--full", help="Read everything again.")] = False,
    history: Annotated[str | None, typer.Option(help="An older export, to join.")] = None,
    shipments: Annotated[str | None, typer.Option(help="That export's tracking file.")] = None,
    history_config: Annotated[
        Path | None, typer.Option(help="The settings that init made for that export.")
    ] = None,
) -> None:
    """Fetch orders and scans from the platforms in the settings, and write them as tables."""
    with needs_extra("serve"):
        from doorstep.run import exports, tables
        from doorstep.run import pull as pulling
    from doorstep import eta
    from doorstep.core.settings import read_settings
    from doorstep.workflows.model import Sources

    settings = read_settings(config or USUAL_CONFIG)
    files = (out / "orders.csv", out / "lines.csv")
    if not settings.connectors.accounts():
        raise DoorstepError("there is nothing to pull. Add a section such as [connectors.shopify]")
    protect([history, shipments], *files)
    with open_ledger(db, create=True) as ledger:
        if history:
            its_settings = read_settings(history_config or settings)
            log = eta.JOB.read(Sources(history, shipments), its_settings)
            tell(log.notes())
            ledger.record_orders(exports.take_in_export(ledger, log, datetime.now(UTC)))
        lines, problems = pulling.pull(settings, ledger, ledger.record_orders, full=full)
        tell(lines)
        if problems:
            raise DoorstepError("; ".join(problems))
        found = tables.ledger_tables(ledger, settings.calendar.timezone)
    for table, file in zip(found, files, strict=True):
        save_table(table, file, file.stem)
