"""The Python API, as used from a notebook."""

from pathlib import Path

import pandas as pd
import pytest

import doorstep

STORED = Path(__file__).parent / "stored" / "format-1"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def case(name):
    job = name.partition("-")[0]
    asked = pd.read_parquet(STORED / f"{job}.asked.parquet")
    return doorstep.load(STORED / f"{name}.doorstep", job), asked


def test_the_package_shows_its_jobs_and_version():
    assert {"eta", "prep", "risk", "demand", "impact", "__version__"} <= set(dir(doorstep))


@pytest.mark.parametrize("name", ["eta-blend", "prep", "risk"])
def test_answers_join_back_on_integer_ids(name):
    model, asked = case(name)
    asked["order_id"] = range(len(asked))
    assert len(asked.merge(model.predict(asked).to_pandas(), on="order_id")) == len(asked)


@pytest.mark.parametrize(("name", "column"), [("eta-blend", "latest"), ("prep", "prep_quote")])
def test_a_pandas_row_is_quoted_as_in_the_table(name, column):
    model, asked = case(name)
    quote = model.quote(asked.iloc[0])
    assert quote[column] == getattr(quote, column) == model.predict(asked)[column][0]
    with pytest.raises(doorstep.DoorstepError, match="use predict"):
        model.quote([1, 2])


def test_rank_warns_of_what_it_set_aside():
    model, asked = case("risk")
    asked.loc[0, "price"] = -5
    with pytest.warns(UserWarning, match="price"):
        model.rank(asked)
