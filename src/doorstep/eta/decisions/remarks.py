"""What a user should know about a table of new orders, beside their promises."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl
import polars.selectors as cs

from doorstep.core.errors import quoted
from doorstep.eta.features.encoding import Encoder
from doorstep.eta.features.fields import ManyOrders
from doorstep.eta.features.terms import DISRUPTED_BY
from doorstep.history.clock import has_times
from doorstep.tables import Table

_VALUES_NAMED = 5
_FEW_VALUED = ("dest_region", "dest_zone", "dest_country", "carrier", "service")


def remarks_on(
    table: Table, encoder: Encoder, past_times: pl.Series, supplied: Sequence[str] = ()
) -> list[str]:
    """Fields that are `supplied` elsewhere are not missed."""
    given = {*table.frame.columns, *supplied}
    if "dest_postcode" in given:
        given |= set(encoder.postcodes.places.columns)
    notes = replace(table, left_out=()).notes()
    if missing := [name for name in encoder.examples.frame.columns if name not in given]:
        notes.append(
            f"{table.name} lacks {', '.join(missing)}; its promises allow for any that past "
            "orders like them had"
        )
    if far := encoder.examples.is_far(ManyOrders(table.frame)).sum():
        notes.append(f"no chance is stated for {far:,} of the orders, far outside all past ones")
    if not has_times(table.frame["placed_at"]) and has_times(past_times):
        notes.append(
            f"{table.name} gives no time of day, so its orders count as placed at midnight. "
            "Those placed after the cut-off will be promised too soon: export their times"
        )
    for column in table.frame.select(cs.by_name(_FEW_VALUED, require_all=False)):
        values = column.drop_nulls().unique().sort()
        if new := [value for value in values if encoder.examples.is_strange(column.name, value)]:
            notes.append(
                f"no recent order has the {column.name} {quoted(new, _VALUES_NAMED)}. "
                "If the history spells it another way, use that spelling"
            )
    return notes


def unmatched_disruptions(encoder: Encoder) -> Iterator[str]:
    """A disruption changes nothing if it spells its region or carrier unlike the orders."""
    examples = encoder.examples
    for each in encoder.disruptions if examples.frame.height else ():
        for name, value in zip(DISRUPTED_BY, (each.region, each.carrier), strict=True):
            start = f'the disruption from {each.start} applies only where {name} is "{value}"'
            if value and name not in examples.columns:
                yield f"{start}, so orders must give that field"
            elif value and examples.is_strange(name, value):
                known = examples.frame[name].drop_nulls().unique().sort().to_list()
                listed = quoted(known, _VALUES_NAMED)
                yield f"{start}, as it is in no recent order. They have {listed}"
