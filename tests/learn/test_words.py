import subprocess
import sys

import numpy as np
import pytest

from doorstep.core import store
from doorstep.learn.words import WordVectors

INDIAN = ["chicken korma", "garlic naan", "pilau rice", "पनीर टिक्का"]
OTHER = ["pepperoni pizza", "tiramisu", "mushroom risotto", "宫保鸡丁"]


@pytest.fixture(scope="module")
def orders():
    rng = np.random.default_rng(0)
    return [list(rng.choice(menu, 3, replace=False)) for menu in (INDIAN, OTHER) * 200]


@pytest.fixture(scope="module")
def vectors(orders):
    return WordVectors.learn(orders, 8, 1)


def test_items_ordered_together_are_closer(vectors):
    korma, naan, pizza = vectors.of(["chicken korma", "garlic naan", "pepperoni pizza"])
    assert korma @ naan > korma @ pizza + 0.5


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("Chiken KORMAA", "chicken korma"), ("पनिर टिका", "पनीर टिक्का"), ("宫保鸡", "宫保鸡丁")],
)
def test_a_misspelt_name_lands_beside_the_right_one(vectors, typed, meant):
    found, known = vectors.of([typed, meant])
    assert found @ known > 0.95


def test_texts_with_nothing_known_are_zero(vectors):
    assert not vectors.of(["", None, "???", "щщщ"]).any()
    assert vectors.of([]).shape == (0, 8)
    assert WordVectors.learn([[], ["!"]], 4).of(["naan"]).tolist() == [[0, 0, 0, 0]]


def test_order_of_documents_changes_nothing(orders, vectors):
    again = WordVectors.learn([order[::-1] for order in reversed(orders)], 8, 1)
    assert np.array_equal(again.of(INDIAN), vectors.of(INDIAN))


def test_another_process_learns_the_same():
    call = "WordVectors.learn([['red curry', 'rice'], ['green curry']], 4).of(['curri']).tolist()"
    program = f"from doorstep.learn.words import WordVectors; print({call})"
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    here = WordVectors.learn([["red curry", "rice"], ["green curry"]], 4).of(["curri"])
    assert printed.strip() == str(here.tolist())


def test_stored_vectors_give_the_same_answers(vectors, tmp_path):
    store.save(tmp_path / "words", "test", vectors)
    loaded = store.load(tmp_path / "words", "test", WordVectors)
    assert np.array_equal(loaded.of(["garlik nan"]), vectors.of(["garlik nan"]))
