import pytest

from doorstep.core.settings.demand import TABLES
from doorstep.simulate.meal_kits import meal_kits


@pytest.fixture(scope="session")
def business():
    return meal_kits(weeks=30, boxes_a_week=2000, menu_size=12, seed=3)


@pytest.fixture(scope="session")
def tables(business):
    return {name: getattr(business, name) for name in TABLES}
