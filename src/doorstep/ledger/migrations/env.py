"""Run by Alembic, on the connection that `ledger.database` hands it."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
