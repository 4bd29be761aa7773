import pytest

from doorstep.ledger import Ledger


@pytest.fixture(params=["sqlite", "postgres"])
def address(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/ledger.db"
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def ledger(address):
    ledger = Ledger(address)
    yield ledger
    ledger.close()
