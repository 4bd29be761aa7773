import pytest

from doorstep.sample.meal_kits import meal_kits
from doorstep.settings.demand import TABLES


@pytest.fixture(scope="session")
def business():
    return meal_kits(weeks=30, boxes_a_week=2000, menu_size=12, seed=3)


@pytest.fixture(scope="session")
def tables(business):
    return {name: getattr(business, name) for name in TABLES}
