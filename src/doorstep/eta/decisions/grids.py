"""Tables of promises by place and service: days to import, and last dates to order by."""

from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl

from doorstep.core.errors import DoorstepError
from doorstep.core.postcodes import place
from doorstep.eta.decisions.promiser import Promiser
from doorstep.eta.methods import RuleBook

MAX_AREAS = 5000
LONGEST_NOTICE_DAYS = 366
_USUAL_DIGITS = 2
_PLACES_AN_AREA = 8


def promise_grid(promiser: Promiser, first: datetime, target: float, digits: int) -> pl.DataFrame:
    """Promises by area, service and weekday, for an order at the end of each of seven days."""
    if not 2 <= digits <= 5:
        raise DoorstepError(f"an area is named by 2 to 5 digits of a postcode, not {digits}")
    days = (first.date() + timedelta(days=ahead) for ahead in range(7))
    times = pl.Series("placed_at", [datetime.combine(day, time(23), first.tzinfo) for day in days])
    kinds = _kinds(promiser, ("dest_postcode", "dest_region", "dest_zone"), digits)
    placed = pl.col("placed_at").dt.date()
    promised = _promised(promiser, kinds, times, target, digits)
    return promised.select(
        *(pl.col(n).alias(n.replace("dest_postcode", "postcode_area")) for n in kinds.columns),
        weekday=pl.col("placed_at").dt.strftime("%A"),
        order_date=placed,
        **{
            f"{name}_days": (pl.col(name) - placed).dt.total_days()
            for name in ("earliest", "likely", "latest")
        },
        chance=pl.col("chance").round(3),
    )


def last_order_times(promiser: Promiser, first: datetime, by: date, target: float) -> pl.DataFrame:
    """For each region and service, the moment before which an order is promised by that day."""
    if not 0 <= (by - first.date()).days <= LONGEST_NOTICE_DAYS:
        raise DoorstepError(
            f"the deadline {by} must be within a year after the model's last news, on "
            f"{first:%Y-%m-%d}. Choose another --by"
        )
    kinds = _kinds(promiser, ("dest_region", "dest_zone", "dest_postcode"), _USUAL_DIGITS)
    timeline, clock = promiser.timeline, promiser.encoder.clock
    opens = [timeline.position(first)]
    last = timeline.first_step(by) + 1
    span = clock.span(opens[0], last + 60)
    while opens[-1] < last:
        opens.append(clock.schedule(span, np.array(opens[-1:]), np.array([0])).shuts[0])
    moments = pl.Series("placed_at", list(map(timeline.moment, opens)))
    promised = _promised(promiser, kinds, moments[:-1], target, _USUAL_DIGITS).with_columns(
        order_by=pl.col("placed_at").replace(moments[:-1], moments[1:])
    )
    keeps = pl.col("latest") <= by
    found = [pl.col(name).filter(keeps).last() for name in ("order_by", "latest", "chance")]
    if kinds.is_empty():
        return promised.select(found)
    return promised.group_by(kinds.columns, maintain_order=True).agg(found)


def _kinds(promiser: Promiser, places: tuple[str, ...], digits: int) -> pl.DataFrame:
    """Every pair of a place and a service that past orders, or else the rules, know of."""
    if promiser.timeline.unit != "day":
        raise DoorstepError('a table of days needs a model with eta.unit = "day"')
    examples, scorer = promiser.encoder.examples.frame, promiser.predictor.scorer
    names = [*[name for name in places if name in examples][:1], *{"service"} & {*examples.columns}]
    columns = [examples[name].drop_nulls().unique() for name in names]
    if isinstance(scorer, RuleBook):
        # An empty cell stands for every value that the table does not name.
        labels = promiser.encoder.labels.items()
        columns = [pl.Series(name, [*known.words, None]) for name, known in labels if known.words]
    kinds = pl.DataFrame()
    for column in columns:
        if column.name == "dest_postcode":
            column = _areas(column, digits).unique()
        if len(column) > MAX_AREAS:
            raise DoorstepError(f"that makes over {MAX_AREAS:,} areas. Choose fewer --digits")
        kinds = _crossed(kinds, column.sort(nulls_last=True))
    return kinds


def _areas(postcodes: pl.Series, digits: int) -> pl.Series:
    return pl.Series(postcodes.name, [place(code, digits - 2) for code in postcodes], pl.String)


def _promised(
    promiser: Promiser, kinds: pl.DataFrame, times: pl.Series, target: float, digits: int
) -> pl.DataFrame:
    """For goods in stock. A postcode area gets dates that hold for each of its sampled places."""
    cells = _crossed(kinds, times)
    orders = cells.with_row_index("order_id").with_columns(in_stock=True)
    if "dest_postcode" in kinds:
        places = _sampled_places(promiser.encoder.examples.frame, digits)
        orders = orders.rename({"dest_postcode": "area"}).join(places, "area")
    promises = promiser.promise(orders, [target]).group_by("order_id")
    likely = pl.col("likely").sort().get(pl.len() // 2)
    pooled = promises.agg(pl.min("earliest"), likely, pl.max("latest"), pl.mean("chance"))
    return cells.hstack(pooled.sort("order_id").drop("order_id"))


def _sampled_places(examples: pl.DataFrame, digits: int) -> pl.DataFrame:
    """Past orders' destinations, evenly spread over each `area` in the order of their postcodes."""
    places = examples.select("^dest_.*$").drop_nulls("dest_postcode")
    places = places.sort("dest_postcode", maintain_order=True)
    places = places.with_columns(area=_areas(places["dest_postcode"], digits))
    stratum = pl.int_range(pl.len()) * _PLACES_AN_AREA // pl.len()
    strata = places.with_columns(stratum=stratum.over("area"))
    is_middle = pl.int_range(pl.len()) == pl.len() // 2
    sampled = strata.filter(is_middle.over("area", "stratum")).drop("stratum")
    return sampled.unique("dest_postcode", keep="first", maintain_order=True)


def _crossed(frame: pl.DataFrame, column: pl.Series) -> pl.DataFrame:
    if frame.is_empty():
        return column.to_frame()
    return frame.join(column.to_frame(), how="cross", maintain_order="left_right")
