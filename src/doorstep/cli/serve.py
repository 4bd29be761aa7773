"""`doorstep serve`, `retrain`, `rollback`, `erase` and `ledger`."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from doorstep.cli.options import (
    USUAL_APP_FOLDER,
    AsOf,
    ConfigOption,
    ModelFile,
    OutTable,
    found,
    protect,
    save_table,
    tell,
)
from doorstep.core.errors import DoorstepError, needs_extra

if TYPE_CHECKING:
    from doorstep.ledger import Ledger

ledger_app = typer.Typer(no_args_is_help=True)

USUAL_LEDGER = "sqlite:///doorstep.db"
Database = Annotated[
    str, typer.Option(envvar="DOORSTEP_DB", help="The ledger: a SQLite or PostgreSQL URL.")
]


@contextmanager
def open_ledger(db: str, *, create: bool) -> Iterator["Ledger"]:
    """For a command that does its work and ends."""
    with needs_extra("serve"):
        from doorstep.ledger import Ledger

    with closing(Ledger(db, create=create)) as ledger:
        yield ledger


def serve(
    models: Annotated[
        list[Path] | None, typer.Argument(help="Saved models: one each for eta, prep and risk.")
    ] = None,
    db: Database = USUAL_LEDGER,
    config: ConfigOption = None,
    host: Annotated[
        str, typer.Option(help="Any but loopback needs a key in DOORSTEP_API_KEY.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535)] = 8000,
    challenger: Annotated[
        Path | None, typer.Option(help="A second ETA model, in shadow unless it has a --share.")
    ] = None,
    share: Annotated[
        float, typer.Option(min=0, max=1, help="Of customers, who get the challenger's promises.")
    ] = 0,
    allow_origin: Annotated[
        list[str] | None, typer.Option(help="A site whose pages may ask for quotes. May repeat.")
    ] = None,
    demo: Annotated[
        bool, typer.Option("--demo", help="Serve a simulated business, and keep nothing.")
    ] = False,
) -> None:
    """Answer quotes over HTTP, and keep orders, promises and events on record."""
    if demo == bool(models) or (demo and challenger):
        raise DoorstepError("give the models to serve, or else --demo")
    if share and not challenger:
        raise DoorstepError("--share needs a --challenger")
    with needs_extra("serve"):
        from doorstep.ledger import Ledger
        from doorstep.service import guard, server
        from doorstep.service.app import make_app
        from doorstep.service.demo import demo_registry
        from doorstep.service.registry import ModelRegistry

    key = os.environ.get(guard.KEY_VARIABLE, "").strip()
    quote_key = os.environ.get(guard.QUOTE_KEY_VARIABLE, "").strip()
    access = guard.Access(key, quote_key, tuple(allow_origin or ()))
    access.check(host)
    with ExitStack() as stack:
        listener = stack.enter_context(server.listening(host, port))
        if not models:
            tell(["Simulating a business and training its models"])
            registry = demo_registry(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        with server.loading():
            if models:
                registry = ModelRegistry(models, Ledger(db), challenger, share, found(config))
            app = make_app(registry, access, simulated=demo)
        server.run(app, listener)


def retrain(
    model: ModelFile,
    history: Annotated[
        str | None, typer.Argument(help="The history from before the ledger began.")
    ] = None,
    db: Database = USUAL_LEDGER,
    config: ConfigOption = None,
    shipments: Annotated[str | None, typer.Option(help="The history's tracking export.")] = None,
    items: Annotated[str | None, typer.Option(help="The history's order lines, for prep.")] = None,
    as_of: AsOf = None,
    force: Annotated[bool, typer.Option("--force", help="Replace it without a trial.")] = False,
) -> None:
    """Train on the history and the ledger, and replace the model if the new one is no worse."""
    with open_ledger(db, create=False) as ledger:
        from doorstep.workflows import retrain as workflow
        from doorstep.workflows.model import Sources

        sources = Sources(history, shipments, items)
        verdict = workflow.retrain(model, ledger, sources, found(config), as_of=as_of, force=force)
    tell(verdict.notes)
    typer.echo(verdict.headline)


def rollback(model: ModelFile) -> None:
    """Put back the model that retrain last replaced. Running it again undoes that."""
    from doorstep.workflows.model_files import roll_back

    typer.echo(f"{model} is now: {roll_back(model)!r}")


def erase(
    models: Annotated[
        list[Path] | None,
        typer.Argument(help="Model files to erase from. By default, every one in this folder."),
    ] = None,
    order: Annotated[list[str] | None, typer.Option(help="An order's id. May repeat.")] = None,
    customer: Annotated[
        list[str] | None, typer.Option(help="A customer's id, email or phone. May repeat.")
    ] = None,
    older_than: Annotated[str | None, typer.Option(help="A span such as 365d.")] = None,
    db: Database = USUAL_LEDGER,
) -> None:
    """Erase personal data from the ledger and the model files."""
    with needs_extra("serve"):
        from doorstep.workflows import erase as workflow
    from doorstep.core.settings.section import parse_duration
    from doorstep.history.personal import Erasure
    from doorstep.workflows.job import load

    if not (order or customer or older_than):
        raise DoorstepError("say what to erase, with --order, --customer or --older-than")
    try:
        before = datetime.now(UTC) - parse_duration(older_than) if older_than else None
    except ValueError as error:
        raise DoorstepError(f"--older-than: {error}") from None
    models = models or sorted(Path().glob("*.doorstep"))
    for model in models:
        load(model)
    wanted = Erasure(frozenset(order or ()), frozenset(customer or ()), before)
    if copies := sorted(USUAL_APP_FOLDER.glob("*/export/*")):
        tell(["Not erased: the copies below, with their runs. Delete them in doorstep app."])
        tell(f"  {copy}" for copy in copies)
    # Those who use only the commands have models, and no ledger.
    has_ledger = db != USUAL_LEDGER or Path("doorstep.db").exists() or not models
    with open_ledger(db, create=False) if has_ledger else nullcontext() as ledger:
        erased = workflow.erase(wanted, ledger, models)
    typer.echo(f"Orders erased in the ledger: {erased.orders:,}" if ledger else "No ledger here")
    typer.echo(f"Model files rewritten: {', '.join(erased.models) or 'none held any of it'}")


@ledger_app.command()
def export(
    db: Database = USUAL_LEDGER, config: ConfigOption = None, out: OutTable = Path("promises.csv")
) -> None:
    """Write how each delivery promise turned out: the table that impact compare reads."""
    from doorstep.core.settings import read_settings

    protect([db.removeprefix("sqlite:///")], out)
    with open_ledger(db, create=False) as ledger:
        from doorstep.ledger import export

        table = export(ledger, read_settings(found(config)).calendar.timezone)
    save_table(table, out, f"promises, {table['on_time'].count():,} of them judged")
