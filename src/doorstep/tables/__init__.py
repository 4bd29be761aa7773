"""Reading, checking and writing tables."""

from doorstep.tables.items import unpack_items
from doorstep.tables.read import read_batches, read_moment, read_table
from doorstep.tables.roles import Role, Schema
from doorstep.tables.shipments import read_orders
from doorstep.tables.sources import Connector, Piece, Query, Source, files_of
from doorstep.tables.table import Table
from doorstep.tables.write import write_table, write_workbook

__all__ = [
    "Connector",
    "Piece",
    "Query",
    "Role",
    "Schema",
    "Source",
    "Table",
    "files_of",
    "read_batches",
    "read_moment",
    "read_orders",
    "read_table",
    "unpack_items",
    "write_table",
    "write_workbook",
]
