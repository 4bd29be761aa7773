"""The kitchen quotes and dispatch lists that scheduled runs gave."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    moment = sa.DateTime(timezone=True)
    op.create_table(
        "doorstep_answers",
        sa.Column("job", sa.Text, primary_key=True),
        sa.Column("order_id", sa.Text, primary_key=True),
        sa.Column("dispatched_at", moment, primary_key=True),
        sa.Column("recorded_at", moment, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("terms", sa.JSON, nullable=False),
    )
