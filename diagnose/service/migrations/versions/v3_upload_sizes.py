"""The size of each upload, and an index that finds the sessions on a bank version."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    byte_count = sa.Column("byte_count", sa.Integer, nullable=False, server_default="0")
    op.add_column("bank_owners", byte_count)
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    size = "LENGTH(CAST(toml AS BLOB))" if is_sqlite else "OCTET_LENGTH(toml)"
    op.execute(
        f"UPDATE bank_owners SET byte_count = "
        f"(SELECT {size} FROM banks WHERE banks.version = bank_owners.version)"
    )
    op.create_index("ix_sessions_version", "sessions", ["version"])
