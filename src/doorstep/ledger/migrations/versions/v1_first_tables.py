"""Orders, their promises and their events."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    moment = sa.DateTime(timezone=True)
    head = op.create_table("doorstep_head", sa.Column("position", sa.BigInteger, nullable=False))
    op.bulk_insert(head, [{"position": 0}])
    op.create_table(
        "doorstep_orders",
        sa.Column("order_id", sa.Text, primary_key=True),
        sa.Column("position", sa.BigInteger, nullable=False, index=True),
        sa.Column("placed_at", moment, nullable=False),
        sa.Column("recorded_at", moment, nullable=False),
        sa.Column("fields", sa.JSON, nullable=False),
    )
    op.create_table(
        "doorstep_promises",
        sa.Column("order_id", sa.Text, sa.ForeignKey("doorstep_orders.order_id"), primary_key=True),
        sa.Column("job", sa.Text, primary_key=True),
        sa.Column("arm", sa.Text, primary_key=True),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("terms", sa.JSON, nullable=False),
        sa.Column("due_at", moment),
        sa.Column("days", sa.Double),
    )
    op.create_table(
        "doorstep_events",
        sa.Column("event_id", sa.Text, primary_key=True),
        sa.Column("position", sa.BigInteger, nullable=False, index=True),
        sa.Column("order_id", sa.Text, nullable=False, index=True),
        sa.Column("event", sa.Text, nullable=False),
        sa.Column("at", moment, nullable=False),
        sa.Column("recorded_at", moment, nullable=False),
    )
