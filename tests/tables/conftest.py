import textwrap
from datetime import date, datetime, timedelta

import polars as pl
import pytest

from doorstep.core.settings import read_settings
from doorstep.tables import read_table
from doorstep.tables.orders import ORDERS


@pytest.fixture
def saved(tmp_path):
    """Save indented text as a file."""

    def save(text, name="orders.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    return save


@pytest.fixture
def read(saved):
    """Read a source, or CSV text, with settings given as keywords. Times are London's."""

    def read(source, schema=ORDERS, others=False, **settings):
        source = saved(source) if isinstance(source, str) and "\n" in source else source
        settings = read_settings({"calendar": {"timezone": "Europe/London"}} | settings)
        return read_table(source, schema, settings, others=others)

    return read


@pytest.fixture
def orders():
    """Clean orders, over the start of summer time."""
    placed = [datetime(2024, 3, 1, 9, 30) + timedelta(hours=31 * n) for n in range(40)]
    return pl.DataFrame(
        {
            "order_id": range(1001, 1041),
            "placed_at": placed,
            "delivered_at": [time + timedelta(days=3) for time in placed[:-1]] + [None],
            "status": ["delivered"] * 39 + ["open"],
            "promised_date": [date(2024, 5, 20)] * 40,
            "in_stock": [True, False] * 20,
            "price": [1234.5 + n / 4 for n in range(40)],
            "dest_postcode": ["01234", "75001"] * 20,
            "dest_city": ["São Paulo", 'The "Old" Town, East'] * 20,
            "dest_lat": [-23.581, 60.17] * 20,
        }
    )
