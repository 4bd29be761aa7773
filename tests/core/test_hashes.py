import numpy as np
import pytest

from doorstep.core.hashes import HashIndex, key_hashes


def test_the_hashes_that_models_store_never_change():
    keys = [("city", "São Paulo"), ("city", "SÃO  PAULO"), ("route", "V1", 52.5), ("stock", True)]
    assert key_hashes(keys).tolist() == [
        -2599902574519980731,
        -2599902574519980731,
        3288893905391584864,
        2907534923887893113,
    ]


@pytest.mark.parametrize("count", [0, 5, 5000])
def test_an_index_finds_its_own_hashes_and_no_others(count):
    hashes = np.random.default_rng(0).integers(-(2**63), 2**63, (count, 2))
    index = HashIndex(np.append(hashes[:, 0], 0), np.arange(count + 1))
    assert index.find(hashes, -1).tolist() == [[number, -1] for number in range(count)]
