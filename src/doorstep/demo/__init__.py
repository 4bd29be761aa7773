"""The demo: one simulated business, with a chapter for each job."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from doorstep.core.atomic import write_text
from doorstep.core.errors import DoorstepError, check_choice
from doorstep.reports.templating import render

STORY = {
    "eta": (
        "Which delivery dates do we promise?",
        "Sixty vendors pack pantry parcels for three carriers, through a storm in Scotland and "
        "Black Friday. Checkout promises by a cautious rule of thumb.",
    ),
    "prep": (
        "When is the food ready?",
        "The company's takeaway kitchens quote a time to each customer and call a courier for it.",
    ),
    "risk": (
        "Which deliveries will fail?",
        "Some parcels come back from the door. The dispatch desk has time for only a few calls.",
    ),
    "demand": (
        "How much do we buy?",
        "Its meal-kit menu changes every week, and ingredients are bought before customers choose.",
    ),
    "impact": (
        "Did the change work?",
        "It recommends stock levels to its vendors, who decide for themselves whether to follow.",
    ),
}
_LABEL = "SIMULATED.txt"


@dataclass(frozen=True)
class Chapter:
    job: str
    headline: str
    report: Path


def run(folder: Path, jobs: Sequence[str] = ()) -> Iterator[Chapter]:
    """Run each chapter in its own folder, keeping the index page up to date."""
    for job in jobs:
        check_choice("the job", job, STORY)
    if folder.is_dir() and any(folder.iterdir()) and not (folder / _LABEL).exists():
        raise DoorstepError(f"{folder} already holds other files. Choose another --out")
    write_text(folder / _LABEL, "All the data here is simulated. `doorstep demo` writes over it.\n")
    for job in jobs or STORY:
        result = import_module(f"doorstep.demo.{job}").run(folder / job)
        report = result.save(folder / job, simulated=True)
        _write_index(folder)
        yield Chapter(job, result.headline(), report)


def _write_index(folder: Path) -> None:
    """Of every chapter in the folder, whichever run wrote it."""
    summaries = {job: folder / job / "summary.json" for job in STORY}
    headlines = {
        job: json.loads(path.read_bytes())["headline"]
        for job, path in summaries.items()
        if path.exists()
    }
    write_text(folder / "report.html", render("index.html", headlines=headlines, story=STORY))
    summary = {"simulated": True} | headlines
    write_text(folder / "summary.json", json.dumps(summary, indent=2) + "\n")
