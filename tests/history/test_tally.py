import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from doorstep.history.tally import Tally

HALF_LIVES = np.array([50.0, np.inf])


def events(seed, count):
    draw = np.random.default_rng(seed)
    return (
        draw.integers(-1, 4, count),
        draw.integers(0, 300, count).astype(float),
        draw.normal(size=(count, 2)),
    )


@given(st.integers(0, 999), st.integers(0, 60))
def test_totals_are_the_faded_sums_of_strictly_earlier_events(seed, count):
    (keys, at, values), (asked, when, _) = events(seed, count), events(seed + 1, 20)
    counts = (asked[:, None] == keys) & (keys >= 0) & (at < when[:, None])
    fading = np.exp2(-(when[:, None] - at)[:, :, None] / HALF_LIVES)
    truth = (counts[:, :, None] * fading * values).sum(axis=1)
    assert np.allclose(Tally.of(keys, at, values, HALF_LIVES).before(asked, when), truth)


def test_many_look_ups_at_one_moment_are_those_made_one_by_one():
    tally, keys = Tally.of(*events(0, 60), HALF_LIVES), np.arange(3000) % 7 - 1
    at = np.full(len(keys), 200.0)
    assert np.array_equal(tally.before(keys, at)[-20:], tally.before(keys[-20:], at[-20:]))


@given(st.integers(0, 999), st.integers(0, 300))
def test_replaying_from_a_checkpoint_loses_nothing(seed, cut):
    keys, at, values = events(seed, 60)
    whole, later = Tally.of(keys, at, values, HALF_LIVES), at >= cut
    replayed = whole.checkpoint(cut).extended(keys[later], at[later], values[later])
    asked = np.arange(4), np.full(4, 301.0)
    assert np.allclose(replayed.before(*asked), whole.before(*asked))
