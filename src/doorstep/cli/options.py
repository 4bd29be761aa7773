"""Options and output that the commands share. Nothing heavy is imported here."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from doorstep.core.atomic import exclusive, lock_of
from doorstep.core.errors import DoorstepError

if TYPE_CHECKING:
    import polars as pl

    from doorstep.reports import Result
    from doorstep.workflows.model import LiveModel

USUAL_CONFIG = Path("doorstep.toml")
USUAL_APP_FOLDER = Path("doorstep-app")
USUAL_REPORT = Path("doorstep-report")


def _held_by_update(context: typer.Context, model: Path) -> Path:
    """Updates of one model take turns, so that each starts from what the last one saved."""
    if context.command.name == "update":
        context.with_resource(exclusive(Path(model)))
    return model


ConfigOption = Annotated[
    Path | None, typer.Option(help="Settings file. By default ./doorstep.toml, if there is one.")
]
OutFolder = Annotated[Path, typer.Option(help="Folder for report.html, summary.json and tables.")]
OutTable = Annotated[Path, typer.Option(help="Table to write: .csv, .xlsx, .parquet or .jsonl.")]
OutModel = Annotated[Path, typer.Option(help="Model file to write.")]
OutUpdated = Annotated[Path | None, typer.Option(help="Save here and leave MODEL as it is.")]
Shipments = Annotated[str | None, typer.Option(help="A tracking export to join to the orders.")]
ModelFile = Annotated[
    Path, typer.Argument(help="A model saved by train.", callback=_held_by_update)
]
AsOf = Annotated[str | None, typer.Option(help="Hide everything from this time on.")]
Start = Annotated[str | None, typer.Option(help="First day to predict, such as 2025-03-01.")]
Every = Annotated[str | None, typer.Option(help="Time between refits, such as 14d.")]
Folds = Annotated[int | None, typer.Option(help="Number of periods to predict.")]
Cluster = Annotated[
    str | None, typer.Option(help='Address of a Dask scheduler, or "local" to start one.')
]


def found(config: Path | None) -> Path | None:
    """The settings file to use."""
    return USUAL_CONFIG if config is None and USUAL_CONFIG.exists() else config


def protect(inputs: Iterable[str | Path | None], *outputs: Path) -> None:
    """Refuse to write over an input, be it named alone, by a glob or by its folder."""
    beside = [output.parent / f"{output.stem}.set_aside.csv" for output in outputs]
    if existing := [output for output in (*outputs, *beside) if output.exists()]:
        files = [file for source in filter(None, inputs) for file in _files(source)]
        for output in existing:
            if any(map(output.samefile, files)):
                raise DoorstepError(f"{output} is also an input. Choose another --out")


def tell(lines: Iterable[str]) -> None:
    for line in lines:
        typer.echo(line, err=True)


def deliver(result: Result, out: Path, *inputs: str | Path | None) -> None:
    """Save a result, then print its answer and where the report is."""
    names = ("set_aside.csv", "summary.json", "report.html", *result.tables())
    protect(inputs, *(out / name for name in names))
    report = result.save(out)
    tell(result.notes())
    typer.echo(f"{result.headline()}\nReport: {report}")


def load_model(path: Path, job: str, config: Path | None) -> Any:
    """The job's saved model, under the settings that can change without training."""
    from doorstep.workflows.job import load

    model = load(path, job).configured(config)
    if not lock_of(path).is_locked:  # an update speaks for the model that it saves
        tell(model.stale_notes())
    return model


def save_model(model: LiveModel, path: Path) -> None:
    with exclusive(path):
        model.save(path)
    tell([*model.notes, *model.stale_notes()])
    typer.echo(f"{model}\nModel: {path}")


def save_table(frame: pl.DataFrame, path: Path, what: str) -> None:
    from doorstep.tables import write_table

    write_table(frame, path)
    typer.echo(f"{frame.height:,} {what}: {path}")


def _files(source: str | Path) -> list[Path]:
    from doorstep.tables import files_of

    with suppress(DoorstepError):  # a query, or a mistake that reading will name
        return files_of(source)
    return []
