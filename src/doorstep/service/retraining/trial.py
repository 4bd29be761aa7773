"""The trial that a new model must pass, on recent orders that neither model has learned from."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from doorstep.errors import DoorstepError
from doorstep.ledger import Ledger
from doorstep.service.lineup import opened
from doorstep.service.model_files import install, previous_of
from doorstep.service.retraining.courses import COURSES, Course, Files
from doorstep.settings import Config, Settings, read_settings
from doorstep.settings.section import Section
from doorstep.tables import Source, read_moment

LONGEST_TRIAL = timedelta(days=21)
FEWEST_JUDGED = 50
STANDARD_ERRORS = 2


@dataclass(frozen=True)
class Verdict:
    is_replaced: bool
    headline: str
    notes: tuple[str, ...] = ()


def retrain(
    path: Path,
    ledger: Ledger,
    history: Source | None = None,
    config: Config = None,
    *,
    shipments: Source | None = None,
    items: Source | None = None,
    as_of: str | date | None = None,
    force: bool = False,
) -> Verdict:
    """Replace the model at `path` if a new one passes its trial, keeping the old file beside it."""
    live = opened(path)
    settings = _overlaid(live.saved.settings, config)
    recorded = (
        live.rows_of([story for story in news.stories if story.concerns(live.job)])
        for news in ledger.news()
    )
    rows = pl.concat([live.rows_of([]), *recorded])
    course = COURSES[live.job](live.saved, settings, Files(history, shipments, items), rows)
    end = read_moment(as_of or min(course.end(), datetime.now(UTC)), settings)
    passed, finding = (True, "no trial was run") if force else _trial(course, live.saved, end)
    if not passed:
        return Verdict(False, f"Kept {path}: {finding}.", course.notes)
    model = course.successor(end)
    install(model, path)
    headline = f"Replaced {path}: {finding}.\n{model!r}\nThe old one is {previous_of(path)}."
    return Verdict(True, headline, (*course.notes, *model.notes))


def _trial(course: Course, old: Any, end: datetime) -> tuple[bool, str]:
    """A stand-in for the new model learns from half of the time since the old one did."""
    start = end - min((end - old.as_of) / 2, LONGEST_TRIAL)
    theirs = course.losses(old, start, end) if start < end else np.empty(0)
    if len(theirs) < FEWEST_JUDGED:
        return False, (
            f"{len(theirs):,} recent orders are too few to judge a new model by. "
            "Wait for more, or use --force"
        )
    ours = course.losses(course.trained(start), start, end)
    gaps = ours - theirs
    passed = bool(gaps.mean() <= STANDARD_ERRORS * gaps.std() / np.sqrt(len(gaps)))
    return passed, (
        f"the new model is {'no worse' if passed else 'worse'} on {len(gaps):,} orders since "
        f"{start:%Y-%m-%d} ({course.measure} {ours.mean():.3f} against {theirs.mean():.3f})"
    )


def _overlaid(own: Settings, config: Config) -> Settings:
    """The model's settings, with those that `config` names laid over them."""
    values = own.model_dump(exclude_unset=True)
    for name, given in read_settings(config).model_dump(exclude_unset=True).items():
        is_section = isinstance(getattr(own, name), Section)
        values[name] = values.get(name, {}) | given if is_section else given
    settings = Settings.checked(values)
    if (settings.calendar.timezone, settings.features) != (own.calendar.timezone, own.features):
        raise DoorstepError(f"{config} changes the time zone or the features. Use train for that")
    return settings
