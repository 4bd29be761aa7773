"""The demo's meal-kit chapter: a fortnight's plan, with its record in past weeks.

It also leaves a restaurant's and a shop's files, for the guide's examples.
"""

from pathlib import Path

from doorstep import demand
from doorstep.core.atomic import write_text
from doorstep.core.settings.demand import TABLES
from doorstep.reports import Result
from doorstep.simulate.meal_kits import meal_kits
from doorstep.simulate.tills import restaurant, shop
from doorstep.tables import write_table

SETTINGS = """\
[calendar]
country = "GB"
timezone = "Europe/London"

[demand]
week_starts = "sat"
cutoff_days = 3
service_level = 0.95
"""


def run(folder: Path) -> Result:
    business = meal_kits()
    for name in TABLES:
        write_table(getattr(business, name), folder / f"{name}.csv")
    for name, small in (("restaurant", restaurant()), ("shop", shop())):
        for table, frame in vars(small).items():
            write_table(frame, folder / name / f"{table}.csv")
    config = folder / "doorstep.toml"
    write_text(config, SETTINGS + "".join(f'{name} = "{name}.csv"\n' for name in TABLES))
    return demand.plan(config, backtest_weeks=3)
