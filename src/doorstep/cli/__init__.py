"""The `doorstep` command. Each command parses, calls one job and presents the answer."""

import sys

import typer

from doorstep.cli import demand, eta, impact, init, prep, risk
from doorstep.errors import DoorstepError

app = typer.Typer(
    help="Turn order history into decisions. Start with: doorstep demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(init.init)
app.add_typer(eta.app, name="eta", help="Which delivery dates do we promise?")
app.add_typer(prep.app, name="prep", help="When is the food ready?")
app.add_typer(risk.app, name="risk", help="Which deliveries will fail?")
app.add_typer(demand.app, name="demand", help="How many orders, needing which stock?")
app.add_typer(impact.app, name="impact", help="Did that change cause an improvement?")


def main() -> None:
    try:
        app()
    except DoorstepError as error:
        typer.echo(f"doorstep: {error}", err=True)
        sys.exit(2)
