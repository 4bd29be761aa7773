from datetime import datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import doorstep
from doorstep import risk
from doorstep.risk.features.repeats import with_repeats


@pytest.fixture(scope="module")
def expected(model, later, tomorrow):
    return model.update(later).rank(tomorrow)


def same(first, second):
    assert_frame_equal(first, second, abs_tol=1e-7)


def test_update_changes_the_new_model_only(model, later, tomorrow, expected):
    before = model.rank(tomorrow)
    model.update(later)
    same(model.rank(tomorrow), before)
    assert not before.equals(expected)


def test_repeats_change_nothing(model, history, later, tomorrow, expected):
    same(model.update(later).update(history).update(later.head(5)).rank(tomorrow), expected)


@pytest.mark.parametrize("seed", [0, 1])
def test_pieces_in_any_order_give_one_state(model, later, tomorrow, expected, seed):
    for piece in later.sample(fraction=1, shuffle=True, seed=seed).iter_slices(800):
        model = model.update(piece)
    same(model.rank(tomorrow), expected)


def test_weekly_updates_through_files_equal_one_update(model, later, tomorrow, expected, tmp_path):
    for _, week in later.group_by(pl.col("dispatched_at").dt.week(), maintain_order=True):
        model.update(week).save(tmp_path / "risk.doorstep")
        model = doorstep.load(tmp_path / "risk.doorstep")
    same(model.rank(tomorrow), expected)


def test_outcomes_may_come_before_or_after_their_dispatches(model, later, tomorrow, expected):
    sent = later.drop("delivered", "outcome_at")
    outcomes = later.select("order_id", "dispatched_at", "delivered", "outcome_at")
    same(model.update(sent).update(outcomes).rank(tomorrow), expected)
    same(model.update(outcomes).update(sent).rank(tomorrow), expected)


def test_old_dispatches_are_folded_away(model, history):
    updated = model.update(history)
    assert (updated.as_of - updated.state.recent["dispatched_at"][0]).days < 100
    assert any("days old skipped" in note for note in updated.notes)


def test_a_stray_date_does_not_close_the_recent_days(model, later, tomorrow):
    stray = later.head(1).with_columns(order_id=pl.lit("x"), dispatched_at=datetime(2031, 1, 1))
    first, second = model.update(stray).update(later), model.update(later).update(stray)
    same(first.rank(tomorrow), second.rank(tomorrow))


def test_row_order_does_not_change_training(small):
    first, second = risk.train(small), risk.train(small.reverse())
    same(first.rank(small.tail(50)), second.rank(small.tail(50).reverse()))


@pytest.mark.parametrize("name", ["logistic", "tree", "forest", "boosting"])
def test_each_classic_model_survives_saving(small, name, tmp_path):
    trained = risk.train(small, model=name)
    trained.save(tmp_path / "risk.doorstep")
    same(
        doorstep.load(tmp_path / "risk.doorstep").rank(small.tail(20)), trained.rank(small.tail(20))
    )


def test_attempts_are_counted_across_history_and_new_rows():
    def dispatches(ids, days, attempts):
        sent = [datetime(2025, 1, day) for day in days]
        numbers = pl.Series(attempts, dtype=pl.Float64)
        return pl.DataFrame({"order_id": ids, "dispatched_at": sent, "attempt": numbers})

    past = dispatches(["a", "a", "b", "b"], [1, 3, 5, 9], [None] * 4)
    new = dispatches(["a", "b", "c", "d"], [5, 5, 5, 5], [None, None, None, 4])
    assert with_repeats(new, past)["attempt"].to_list() == [3, 1, 1, 4]
