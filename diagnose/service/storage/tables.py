"""The database schema. Any change to it needs a new file in `migrations/versions`.

A column's first argument is its stored name. Where `key` is given, Python code uses that instead.
Timestamps are nanoseconds since the Unix epoch. An `owner_id` is an opaque string, which has a row
in `keys` only if it belongs to a named key.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

# SQLite auto-increments only a primary key that is declared INTEGER.
_SERIAL_TYPE = BigInteger().with_variant(Integer, "sqlite")

settings = Table(
    "settings",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

# `digest` is null while the key is revoked.
keys = Table(
    "keys",
    metadata,
    Column("owner", Text, key="owner_id", primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("digest", Text, unique=True),
    Column("created_at", BigInteger, nullable=False),
)

# A login with a `key_digest` is valid only while a named key has that digest.
logins = Table(
    "logins",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("expires", BigInteger, key="expires_at", nullable=False),
    Column("owner", Text, key="owner_id", nullable=False),
    Column("key_digest", Text),
)

# A version that the command line has served is shared: every owner may read it.
banks = Table(
    "banks",
    metadata,
    Column("version", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("stored", BigInteger, key="stored_at", nullable=False),
    Column("toml", Text, nullable=False),
    Column("is_shared", Boolean, nullable=False),
)

bank_owners = Table(
    "bank_owners",
    metadata,
    Column("owner", Text, key="owner_id", primary_key=True),
    Column("version", Text, ForeignKey(banks.c.version), primary_key=True),
    Column("stored_at", BigInteger, nullable=False),
    Column("is_served", Boolean, nullable=False),
    Column("byte_count", Integer, nullable=False),
)

classes = Table(
    "classes",
    metadata,
    Column("id", Text, primary_key=True),
    Column("code", Text, nullable=False, unique=True),
    Column("title", Text, nullable=False),
    Column("bank", Text, key="bank_name", nullable=False),
    Column("topic", Text, nullable=False),
    Column("open", Boolean, key="is_open", nullable=False),
    Column("made", BigInteger, key="created_at", nullable=False),
    Column("owner", Text, key="owner_id", nullable=False),
    Column("shows_results", Boolean, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("serial", _SERIAL_TYPE, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("token", Text, key="token_digest", nullable=False),
    Column("version", Text, ForeignKey(banks.c.version), key="bank_version", nullable=False),
    Column("topic", Text, nullable=False),
    Column("examinee", Text),
    Column("class_id", Text, ForeignKey(classes.c.id)),
    Column("began", BigInteger, key="started_at", nullable=False),
    Column("opening", Text, key="initial_state", nullable=False),
    Column("owner", Text, key="owner_id", nullable=False),
    Column("request_key", Text),
    Column("resume_digest", Text),
    Column("metadata", Text),
    Index("ix_sessions_request_key", "request_key", unique=True),
    Index("ix_sessions_version", "bank_version"),
    Index("ix_sessions_owner", "owner_id", "serial"),
    # With the owner as their second column, SQLite prefers these two to the less selective one.
    Index("ix_sessions_examinee", "examinee", "owner_id"),
    Index("ix_sessions_class_id", "class_id", "owner_id"),
    sqlite_autoincrement=True,
)

# Rows are never updated. If two writers append after the same change, the primary key admits one.
changes = Table(
    "changes",
    metadata,
    Column(
        "session",
        _SERIAL_TYPE,
        ForeignKey(sessions.c.serial, ondelete="CASCADE"),
        key="session_serial",
        primary_key=True,
    ),
    Column("number", Integer, primary_key=True),
    Column("made", BigInteger, key="created_at", nullable=False),
    Column("events", Text, nullable=False),
    Column("is_final", Boolean, nullable=False),
    sqlite_with_rowid=False,
)
