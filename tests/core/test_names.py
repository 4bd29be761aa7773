import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from doorstep.core.distinct import factorized
from doorstep.core.names import all_folded, folded
from doorstep.learn.vocabulary import Vocabulary

NAMES = st.lists(st.none() | st.text(max_size=5) | st.text("aZ \t\x1c\xa0ßİΣﬁK", max_size=5))


@given(NAMES)
def test_a_column_is_folded_as_each_of_its_names_is(names):
    column = all_folded(pl.Series(names, dtype=pl.String))
    assert column.to_list() == [name and folded(name) for name in names]


@given(NAMES | st.lists(st.none() | st.floats(-2, 2, width=16)) | st.lists(st.booleans()))
def test_distinct_values_and_their_places_give_the_column_back(values):
    distinct, places = factorized(pl.Series(values))
    assert distinct.gather(places).to_list() == values
    assert distinct.is_unique().all()


def test_a_long_column_is_numbered_as_a_list_is():
    names = ["Mill Lane", None, "", "straße", "STRASSE", "new"] * 400
    words = Vocabulary(("strasse", "", "milllane"))
    assert words.folded_codes(pl.Series(names)).tolist() == [2, -1, 1, 0, 0, -1] * 400
    assert words.folded_codes(names).tolist() == [2, -1, 1, 0, 0, -1] * 400
    assert set(Vocabulary().codes(pl.Series(names))) == {-1}
