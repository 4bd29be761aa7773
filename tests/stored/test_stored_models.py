"""Models saved by earlier versions open whole, and give the answers that they gave then.

Each folder is one format version, made from simulated data. A case has a model, orders to ask
about, news to update it with, and the answers from before and after that update.
"""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import doorstep

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

MODELS = sorted(Path(__file__).parent.glob("*/*.doorstep"))
VERBS = {"eta": "promise", "prep": "predict", "risk": "rank"}


def answers(path):
    """Each order's answers when the model was saved and now, before and after the update."""
    job, case = path.stem.partition("-")[0], path.stem.rsplit("-", 1)[0]
    asked, news = (path.with_name(f"{case}.{part}.parquet") for part in ("asked", "news"))
    model, then = doorstep.load(path), pl.read_parquet(path.with_suffix(".answers.parquet"))
    now = pl.concat(getattr(each, VERBS[job])(asked) for each in (model, model.update(news)))
    return pl.read_parquet(asked), then, now.select(then.columns)


def test_every_job_has_a_stored_model():
    assert {path.stem.partition("-")[0] for path in MODELS} == set(VERBS)


def cases(is_eta):
    paths = [path for path in MODELS if path.stem.startswith("eta") == is_eta]
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}/{p.stem}")


@cases(is_eta=False)
def test_a_stored_model_gives_its_old_answers(path):
    _, then, now = answers(path)
    assert_frame_equal(now, then, abs_tol=1e-3)


@cases(is_eta=True)
def test_a_stored_eta_model_gives_its_old_answers_but_for_fixes(path):
    asked, then, now = answers(path)
    if path.stem == "eta-rules":  # It was never calibrated, so its chances were not true.
        assert now["chance"].is_null().all()
        then, now = then.drop("chance"), now.drop("chance")
    days = asked.get_column("restock_days", default=pl.zeros(asked.height, eager=True))
    waits = pl.concat([days, days]) > 0
    assert (
        (now["earliest"].cast(pl.Date) - pl.concat([asked, asked])["placed_at"].dt.date())
        .filter(waits)
        .dt.total_days()
        .ge(pl.concat([days, days]).filter(waits))
        .all()
    )

    is_updated = pl.int_range(now.height, eager=True) >= asked.height
    assert_frame_equal(*(x.filter(~waits & ~is_updated) for x in (now, then)), abs_tol=1e-3)
    # An update now tells a late feed from a slowdown, which moves the odd date by a step.
    assert (now["latest"] == then["latest"]).filter(~waits & is_updated).mean() >= 0.7
