"""What a user should know about a table of new orders, beside their promises."""

from collections.abc import Sequence
from dataclasses import replace

from doorstep.eta.features.encoding import Encoder
from doorstep.eta.features.fields import ManyOrders
from doorstep.tables import Table


def remarks_on(table: Table, encoder: Encoder, supplied: Sequence[str] = ()) -> list[str]:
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
    return notes
