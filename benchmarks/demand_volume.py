"""Order forecasts on the Rohlik data, beside statsforecast's AutoARIMA and AutoETS.

python benchmarks/demand_volume.py volume.parquet events.parquet
"""

import argparse
import time
import warnings
from datetime import date, timedelta

import numpy as np
import polars as pl
from statsforecast.models import AutoARIMA, AutoETS, SeasonalNaive

from doorstep import demand

FIRST_ORIGIN, HORIZON = date(2023, 9, 30), 28


def ours(past, events, origin):
    return demand.forecast(past, events=events, horizon=HORIZON, as_of=origin).by_site


def peer(model, uses_events=False):
    """Peers need an unbroken series, so missing days are interpolated."""

    def forecast(past, events, origin):
        frames = []
        for (site,), rows in past.group_by("site"):
            days = pl.date_range(rows["date"].min(), origin + timedelta(HORIZON - 1), eager=True)
            table = days.to_frame("date").with_columns(site=pl.lit(site))
            table = table.join(rows, on=["site", "date"], how="left")
            table = table.join(events, on=["site", "date"], how="left").sort("date")
            orders = table["orders"][:-HORIZON].interpolate().forward_fill().to_numpy()
            columns = table.drop("site", "date", "orders").fill_null(0).to_numpy().astype(float)
            columns = columns[:, np.ptp(columns[:-HORIZON], axis=0) > 0]
            given = {"X": columns[:-HORIZON], "X_future": columns[-HORIZON:]} if uses_events else {}
            made = model(season_length=7).forecast(orders, HORIZON, level=[80], **given)
            ranged = {"orders": made["mean"], "low": made["lo-80"], "high": made["hi-80"]}
            ranged = {name: np.asarray(values, float) for name, values in ranged.items()}
            frames.append(table.tail(HORIZON).select("site", "date", **ranged))
        return pl.concat(frames)

    return forecast


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("volume")
    parser.add_argument("events")
    parser.add_argument("--origins", type=int, default=6)
    options = parser.parse_args()
    volume, events = pl.read_parquet(options.volume), pl.read_parquet(options.events)
    origins = [FIRST_ORIGIN + timedelta(HORIZON * n) for n in range(options.origins)]
    methods = {
        "doorstep": ours,
        "AutoARIMA": peer(AutoARIMA, uses_events=True),
        "AutoETS": peer(AutoETS),
        "Seasonal naive": peer(SeasonalNaive),
    }
    warnings.simplefilter("ignore")
    print(f"{'':16}{'error':>8}{'in 80%':>8}{'seconds':>9}{'CPU':>7}")
    for name, method in methods.items():
        clock, cpu = time.perf_counter(), time.process_time()
        made = pl.concat(method(volume.filter(pl.col("date") < o), events, o) for o in origins)
        clock, cpu = time.perf_counter() - clock, time.process_time() - cpu
        both = made.join(volume.rename({"orders": "true"}), on=["site", "date"])
        error = (both["orders"] - both["true"]).abs().sum() / both["true"].sum()
        inside = both["true"].is_between(both["low"], both["high"]).mean()
        print(f"{name:16}{error:8.2%}{inside:8.1%}{clock:9.1f}{cpu:7.1f}", flush=True)


if __name__ == "__main__":
    main()
