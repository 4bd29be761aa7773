"""Models saved by earlier versions open whole, and give the answers that they gave then.

Each folder is one format version, made from simulated data. A case has a model, orders to ask
about, news to update it with, and the answers from before and after that update.
"""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import doorstep

MODELS = sorted(Path(__file__).parent.glob("*/*.doorstep"))
VERBS = {"eta": "promise", "prep": "predict", "risk": "rank"}


def answers(path):
    job, case = path.stem.partition("-")[0], path.stem.rsplit("-", 1)[0]
    asked, news = (path.with_name(f"{case}.{part}.parquet") for part in ("asked", "news"))
    model = doorstep.load(path)
    return pl.concat(getattr(each, VERBS[job])(asked) for each in (model, model.update(news)))


def test_every_job_has_a_stored_model():
    assert {path.stem.partition("-")[0] for path in MODELS} == set(VERBS)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_model_gives_its_old_answers(path):
    then = pl.read_parquet(path.with_suffix(".answers.parquet"))
    assert_frame_equal(answers(path).select(then.columns), then, abs_tol=1e-3)
