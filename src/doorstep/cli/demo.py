"""`doorstep demo`."""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    jobs: Annotated[list[str] | None, typer.Argument(help="Only these jobs, such as eta.")] = None,
    out: Annotated[Path, typer.Option(help="Folder for the inputs and reports.")] = Path(
        "doorstep-demo"
    ),
) -> None:
    """Run every job on a simulated business."""
    from doorstep.demo import run

    typer.echo("All the data in this demo is simulated.")
    for chapter in run(out, jobs or ()):
        typer.echo(f"\n{chapter.job}: {chapter.headline}\nReport: {chapter.report}")
    typer.echo(f"\nStart here: {out / 'report.html'}")
    typer.echo('To try the service: doorstep serve --demo (after pip install ".[serve]")')
