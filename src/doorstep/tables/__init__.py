"""Reading, checking and writing tables."""

from doorstep.tables.read import Source, read_moment, read_table
from doorstep.tables.roles import Role, Schema
from doorstep.tables.table import Table
from doorstep.tables.write import write_table, write_workbook

__all__ = [
    "Role",
    "Schema",
    "Source",
    "Table",
    "read_moment",
    "read_table",
    "write_table",
    "write_workbook",
]
