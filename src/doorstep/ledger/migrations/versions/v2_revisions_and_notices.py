"""Matching ids, parcels, corrections, cursors for pulls, and the outbox of notices."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"
_BARE_ID = "COALESCE(NULLIF(LTRIM(TRIM(order_id), '# '), ''), order_id)"


def upgrade() -> None:
    moment = sa.DateTime(timezone=True)
    for name in ("doorstep_orders", "doorstep_events"):
        op.add_column(name, sa.Column("order_key", sa.Text))
        op.execute(f"UPDATE {name} SET order_key = {_BARE_ID}")
        op.create_index(f"ix_{name}_order_key", name, ["order_key"])
    op.drop_index("ix_doorstep_events_order_id")
    op.add_column("doorstep_events", sa.Column("parcel", sa.Text))
    op.add_column("doorstep_events", sa.Column("tracking_number", sa.Text))
    op.add_column("doorstep_events", sa.Column("corrected_at", moment))
    op.add_column(
        "doorstep_events",
        sa.Column("withdrawn", sa.Boolean, nullable=False, server_default=sa.false()),
    )
    op.add_column("doorstep_events", sa.Column("fields", sa.JSON))
    op.create_table(
        "doorstep_aliases",
        sa.Column("alias", sa.Text, primary_key=True),
        sa.Column("order_key", sa.Text, nullable=False, index=True),
    )
    op.create_table(
        "doorstep_cursors",
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("state", sa.JSON, nullable=False),
    )
    op.create_table(
        "doorstep_notices",
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("order_id", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("at", moment, nullable=False),
        sa.Column("details", sa.JSON, nullable=False),
        sa.Column("order_key", sa.Text, nullable=False, index=True),
    )
    op.create_table(
        "doorstep_deliveries",
        sa.Column(
            "number", sa.BigInteger, sa.ForeignKey("doorstep_notices.number"), primary_key=True
        ),
        sa.Column("endpoint", sa.Text, primary_key=True),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("next_at", moment, index=True),
        sa.Column("outcome", sa.Text),
    )
