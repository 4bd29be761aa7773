"""Item forecasts on three real sets, beside a recent-quantile rule, AutoETS and LightGBM.

python benchmarks/demand_items.py DATA    # holds bakery/, takeaway/ and grocery/
"""

import argparse
import time
import warnings
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl

from doorstep import demand

LEVELS = {"low": 0.1, "median": 0.5, "high": 0.9}
DAY = pl.col("date")


@dataclass
class Task:
    sales: pl.DataFrame
    """The past, and the coming promotions."""
    events: pl.DataFrame | None
    keys: pl.DataFrame
    """The series that are scored."""
    origin: date
    horizon: int
    step: int

    def grid(self, column="quantity"):
        """By series and period, past and coming. No row is zero."""
        rows = self.sales.join(self.keys.with_row_index(), on=self.keys.columns).drop_nulls(column)
        lead = (rows["date"] - self.origin).dt.total_days().to_numpy() // self.step
        past = (self.origin - self.sales["date"].min()).days // self.step
        values = np.zeros((self.keys.height, past + self.horizon))
        np.add.at(
            values, (rows["index"].to_numpy(), past + lead), rows[column].cast(float).to_numpy()
        )
        return values

    def table(self, quantiles):
        dates = [self.origin + timedelta(self.step * n) for n in range(self.horizon)]
        rows = self.keys.join(
            pl.DataFrame({"date": dates}), how="cross", maintain_order="left_right"
        )
        return rows.with_columns(
            **{n: np.ravel(q).clip(0) for n, q in zip(LEVELS, quantiles, strict=True)}
        )


def ours(task):
    return demand.items(
        task.sales, events=task.events, horizon=task.horizon, as_of=task.origin
    ).by_date


def recent_quantiles(task):
    season, past = 7 // task.step, task.grid()[:, : -task.horizon]
    weeks = past[:, -13 * season :].reshape(len(past), 13, season)
    return task.table(
        np.quantile(weeks, [*LEVELS.values()], axis=1)[..., np.arange(task.horizon) % season]
    )


def auto_ets(task):
    from statsforecast.models import AutoETS

    model = AutoETS(season_length=7 // task.step)
    made = [
        model.forecast(y, task.horizon, level=[80]) for y in task.grid()[:, -730 : -task.horizon]
    ]
    return task.table([[each[name] for each in made] for name in ("lo-80", "mean", "hi-80")])


def global_trees(task):
    """Lags and means, scaled by each series' level, with a model for each quantile."""
    sold, season = task.grid(), 7 // task.step
    promoted = task.grid("promotion") if "promotion" in task.sales else np.zeros_like(sold)
    now, window = sold.shape[1] - task.horizon, 13 * season

    def rows(origin):
        past = sold[:, origin - window : origin]
        scale = past.mean(axis=1) + 0.1
        means = [past[:, -n * season :].mean(axis=1) for n in (1, 2, 4, 8)]
        for lead in range(task.horizon):
            like = past[:, lead % season :: season]
            scaled = np.column_stack([*means, like[:, -4:], like.mean(axis=1), past.std(axis=1)])
            offers = promoted[:, origin + lead], promoted[:, origin - season : origin].mean(axis=1)
            others = np.column_stack([scale, np.full(len(scale), lead), *offers])
            yield (
                np.hstack([scaled / scale[:, None], others]),
                sold[:, origin + lead] / scale,
                scale,
            )

    origins = range(now - task.horizon, max(window, now - 104 * season) - 1, -season)
    inputs, target, scale = map(
        np.concatenate, zip(*(r for o in origins for r in rows(o)), strict=True)
    )
    coming, _, coming_scale = map(np.concatenate, zip(*rows(now), strict=True))
    quantiles = []
    for level in LEVELS.values():
        params = {"objective": "quantile", "alpha": level, "learning_rate": 0.05, "verbose": -1}
        trees = lightgbm.train(params, lightgbm.Dataset(inputs, target, weight=scale), 200)
        quantiles.append((trees.predict(coming) * coming_scale).reshape(task.horizon, -1).T)
    return task.table(quantiles)


def data_sets(folder):
    """Each one's sales, events, first origin, number of origins, horizon and days a period."""
    bakery, events, lines, grocery = (
        pl.read_parquet(folder / f"{name}.parquet")
        for name in ("bakery/sales", "bakery/events", "takeaway/order_lines", "grocery/sales")
    )
    lines = lines.select("item", "quantity", date=pl.col("placed_at").dt.date())
    return {
        "bakery": (bakery, events, date(2018, 11, 5), 6, 7, 1),
        "takeaway": (lines, None, date(2019, 2, 4), 6, 7, 1),
        "grocery": (grocery, None, date(2017, 9, 4), 4, 4, 7),
    }


def task_at(sales, events, origin, horizon, step):
    past = sales.filter(origin > DAY)
    lately = past.filter(
        origin - timedelta(182 if step == 1 else 3640) <= DAY, pl.col("quantity") > 0
    )
    if "promotion" in sales:
        coming = sales.filter(DAY.is_between(origin, origin + timedelta(horizon * step), "left"))
        past = pl.concat([past, coming.drop("quantity")], how="diagonal")
    return Task(
        past, events, lately.select("^(site|item)$").unique().sort(pl.all()), origin, horizon, step
    )


def main():
    methods = {
        "doorstep": ours,
        "13 weeks": recent_quantiles,
        "LightGBM": global_trees,
        "AutoETS": auto_ets,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--origins", type=int, help="Only the first few.")
    parser.add_argument("--methods", nargs="+", choices=methods, default=list(methods))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"{'':20}{'loss':>8}{'above':>7}{'seconds':>9}{'CPU':>7}")
    for name, (sales, events, first, count, horizon, step) in data_sets(options.data).items():
        origins = [first + timedelta(weeks=4 * n) for n in range(count)][: options.origins]
        tasks = [task_at(sales, events, origin, horizon, step) for origin in origins]
        keys = [*tasks[0].keys.columns, "date"]
        truth = sales.group_by(keys).agg(sold=pl.sum("quantity"))
        for method in options.methods:
            clock, cpu = time.perf_counter(), time.process_time()
            made = [methods[method](task).join(task.keys, on=keys[:-1]) for task in tasks]
            clock, cpu = time.perf_counter() - clock, time.process_time() - cpu
            assert [len(each) for each in made] == [task.keys.height * horizon for task in tasks]
            both = pl.concat(made).join(truth, on=keys, how="left").fill_null(0)
            gaps = [(level, (both["sold"] - both[q]).to_numpy()) for q, level in LEVELS.items()]
            pinball = np.mean([np.maximum(q * gap, (q - 1) * gap).sum() for q, gap in gaps])
            loss, above = 2 * pinball / both["sold"].sum(), (both["sold"] > both["high"]).mean()
            print(f"{name:10}{method:10}{loss:8.4f}{above:7.1%}{clock:9.1f}{cpu:7.1f}", flush=True)


if __name__ == "__main__":
    main()
