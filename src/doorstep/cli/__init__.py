"""The `doorstep` command. Each command parses, calls one job and presents the answer."""

import gc
import io
import sys
import warnings

import typer

from doorstep.cli import app as browser
from doorstep.cli import demand, demo, eta, impact, init, prep, risk, run, serve
from doorstep.core.errors import DoorstepError

app = typer.Typer(
    help="Turn order history into decisions. Start with doorstep demo, or doorstep app for yours.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo.demo)
app.command()(browser.app)
app.command()(init.init)
app.add_typer(eta.app, name="eta", help="Which delivery dates do we promise?")
app.add_typer(prep.app, name="prep", help="When is the food ready?")
app.add_typer(risk.app, name="risk", help="Which deliveries will fail?")
app.add_typer(demand.app, name="demand", help="How many orders, needing which stock?")
app.add_typer(impact.app, name="impact", help="Did that change cause an improvement?")
app.command()(serve.serve)
app.command()(run.run)
app.command()(run.pull)
app.command()(serve.retrain)
app.command()(serve.rollback)
app.command()(serve.erase)
app.add_typer(serve.ledger_app, name="ledger", help="Read the service's record of promises.")


def main() -> None:
    # Imports and ledgers make millions of lasting objects, which the collector would keep walking.
    gc.set_threshold(100_000)
    warnings.formatwarning = lambda message, *_, **__: f"{message}\n"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a redirected one may lack signs such as "−"
            stream.reconfigure(errors="replace")
    try:
        app()
    except DoorstepError as error:
        typer.echo(f"doorstep: {error}", err=True)
        sys.exit(2)
