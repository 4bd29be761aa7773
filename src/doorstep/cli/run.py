"""`doorstep run`."""

from contextlib import chdir, closing
from pathlib import Path

import typer

from doorstep.cli.options import USUAL_CONFIG, AsOf, ConfigOption, protect, tell
from doorstep.cli.serve import USUAL_LEDGER, Database
from doorstep.core.errors import DoorstepError, needs_extra

_TABLES = ("promises", "tracking", "notices", "prep", "risk")


def run(config: ConfigOption = None, db: Database = USUAL_LEDGER, as_of: AsOf = None) -> None:
    """Take in the news, promise, track, send notices and retrain when due. Made for cron."""
    with needs_extra("serve"):
        from doorstep import run as daily
        from doorstep.ledger import Ledger
        from doorstep.run import alerts
    from doorstep.core.settings import read_settings

    config = config or USUAL_CONFIG
    try:
        settings = read_settings(config)
        if not (jobs := settings.run.jobs().values()):
            raise DoorstepError(f'{config} has nothing to run. Add [run.eta] with orders = "FILE"')
        # Paths are relative to the settings, wherever cron starts the command.
        with chdir(config.parent), closing(Ledger(db)) as ledger:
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
