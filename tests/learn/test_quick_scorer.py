import numpy as np
import pytest

from doorstep.learn.quick_scorer import QuickScorer
from doorstep.learn.trees import grow_trees


def rows(rng, count, labels):
    whole, codes = rng.integers(-2, 3, count), rng.integers(-1, labels, (2, count))
    return np.column_stack([*rng.normal(size=(2, count)), whole, *codes]).astype(np.float32)


@pytest.mark.parametrize("leaves", [2, 16, 17, 64])
def test_scores_are_lightgbms_own_on_thresholds_and_unseen_labels_too(leaves):
    rng = np.random.default_rng(leaves)
    inputs = rows(rng, 4000, labels=70)
    target = inputs[:, 0] * inputs[:, 2] + np.sin(inputs[:, 3] * 7) + (inputs[:, 4] == 40)
    params = {"num_leaves": leaves, "min_data_in_leaf": 5, "min_data_per_group": 5}
    boosters = [
        grow_trees(inputs[half], target[half], params, 15, categorical=[3, 4])
        for half in (np.s_[:2000], np.s_[2000:])
    ]
    scorer, asked = QuickScorer.of(boosters), rows(rng, 1500, labels=90).astype(float)
    edges = scorer.edges.imag[scorer.edges.real == 0][:-1]
    asked[: len(edges), 0] = edges

    expected = sum(each.predict(asked) for each in boosters)
    np.testing.assert_allclose(scorer.predict(asked), expected, atol=1e-12)
    np.testing.assert_allclose(scorer.predict(asked[:1]), expected[:1], atol=1e-12)
    assert scorer.predict(asked[:0]).shape == (0,)


def test_a_tree_with_no_split_gives_its_one_value():
    inputs = rows(np.random.default_rng(0), 100, labels=3)
    trees = grow_trees(inputs, np.full(100, 2.5), {}, 3)
    np.testing.assert_allclose(QuickScorer.of([trees]).predict(inputs), 2.5)
