"""`doorstep init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from doorstep.cli.options import USUAL_CONFIG, ConfigOption, found, protect, tell
from doorstep.core.errors import DoorstepError


def init(
    file: Annotated[str, typer.Argument(help="Your export: a file, folder, glob or SQL query.")],
    shipments: Annotated[
        str | None, typer.Option(help="A tracking export with the delivery times.")
    ] = None,
    out: Annotated[Path, typer.Option(help="Settings file to write.")] = USUAL_CONFIG,
    config: ConfigOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file.")] = False,
) -> None:
    """Propose settings from an export's own headers and values."""
    protect([file, shipments], out)
    if out.exists() and not force:
        raise DoorstepError(f"{out} exists. Choose another --out, or add --force to replace it")

    from doorstep.core.atomic import write_text
    from doorstep.init import propose

    proposal = propose(file, shipments, found(config), out.parent)
    write_text(out, proposal.text)
    tell(proposal.findings)
    tracking = ["--shipments", shipments] if shipments else []
    settings = [] if out == USUAL_CONFIG else ["--config", str(out)]
    if proposal.problem:
        typer.echo(f"Still to settle: {proposal.problem}")
    typer.echo(f"Wrote {out}. Check it{', then run:' if proposal.commands else ''}")
    for command, purpose in proposal.commands.items():
        words = [file, *(tracking if command.startswith(("eta", "risk")) else []), *settings]
        typer.echo(f"  doorstep {command} {shlex.join(words)}  # {purpose}")
