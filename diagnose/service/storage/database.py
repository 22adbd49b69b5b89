"""Connections to SQLite or PostgreSQL, configured so that every commit is durable."""

import contextlib
import os
import re
import shutil
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
lazy import alembic.command
lazy import alembic.config
lazy import alembic.util

from diagnose.service.errors import ServiceError, UnavailableError
from diagnose.service.storage import tables

TIMEOUT_SECONDS = 10
"""The time limit for obtaining a connection, acquiring a lock or running a statement."""

MIN_FREE_BYTES = 16_000_000
"""A disk with less free space counts as full. The write-ahead log normally grows to 4 MB."""

VERSION_TABLE = "diagnose_schema"

_MIGRATION_LOCK_ID = int.from_bytes(b"diagnose")
_MAX_WAL_ATTEMPTS = 100
_SQLITE_READER_COUNT = 4
_HEALTH_SETTING_NAME = "health check"

_SETUP_STATEMENTS = {
    "sqlite": (
        "PRAGMA synchronous = FULL",
        "PRAGMA fullfsync = ON",
        "PRAGMA foreign_keys = ON",
        "PRAGMA secure_delete = ON",
        "PRAGMA journal_size_limit = 8000000",
    ),
    "postgresql": (
        "SET default_transaction_isolation = 'read committed'",
        f"SET statement_timeout = '{TIMEOUT_SECONDS}s'",
        "SELECT set_config('synchronous_commit', 'on', false)"
        " WHERE current_setting('synchronous_commit') = 'off'",
    ),
}

type Row = sa.Row[*tuple[Any, ...]]


class Database:
    """A connection pool. Outside `begin_transaction`, each statement commits on its own.

    Every method blocks. A database failure raises `UnavailableError`, except that a constraint
    violation raises SQLAlchemy's `IntegrityError`.

    Args:
        database_url: The path of a SQLite file, which is created if absent, or a PostgreSQL URL.

    Attributes:
        path: The SQLite file, or None. Its modification time is that of any worker's last write.

    Raises:
        ServiceError: If `database_url` is invalid, the file cannot be created, or the PostgreSQL
            driver is not installed.
    """

    def __init__(self, database_url: str) -> None:
        url = _parse_database_url(database_url)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.path: Path | None = None
        if self.is_sqlite:
            self.display_name = url.database
            self.path = _ensure_private_file(url.database)
            # Queueing for a single writing connection is faster than SQLite's polling for a lock.
            self.engine = _create_sqlite_engine(self.path, pool_size=1)
            # The event loop reads too, so a reader never waits for a connection.
            self._read_engine = _create_sqlite_engine(
                self.path, pool_size=_SQLITE_READER_COUNT, max_overflow=-1
            )
        else:
            self.display_name = f"{url.host or ''}/{url.database or ''}"
            self.engine = self._read_engine = _create_postgresql_engine(url)

    def close(self) -> None:
        """Close the pooled connections."""
        self._read_engine.dispose()
        self.engine.dispose()

    def open_connection(
        self, *, is_activity: bool = True
    ) -> contextlib.AbstractContextManager[sa.Connection]:
        """Return a context with a pooled connection that may write, in autocommit mode.

        Args:
            is_activity: Whether this use postpones or interrupts the `Eraser`'s VACUUM.
        """
        if self.path and is_activity:
            with contextlib.suppress(OSError):
                os.utime(self.path)
        return self._connect_engine(self.engine)

    def open_reader(self) -> contextlib.AbstractContextManager[sa.Connection]:
        """Return a context with a pooled connection that does not queue with writes."""
        return self._connect_engine(self._read_engine)

    @contextlib.contextmanager
    def _connect_engine(self, engine: sa.Engine) -> Iterator[sa.Connection]:
        try:
            with engine.connect() as connection:
                yield connection
        except sa.exc.IntegrityError:
            raise
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise UnavailableError(
                f"Cannot use the database {self.display_name}: {cause}"
            ) from None

    @contextlib.contextmanager
    def begin_transaction(self) -> Iterator[sa.Connection]:
        """Yield a connection whose statements commit together, or roll back on an exception."""
        with self.open_connection() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else "BEGIN")
            yield connection
            connection.exec_driver_sql("COMMIT")

    def fetch_rows(
        self, query: sa.Executable, parameters: Mapping[str, Any] | None = None
    ) -> Sequence[Row]:
        """Execute `query`, and return all its rows. A SELECT does not queue with writes."""
        is_select = isinstance(query, sa.Select)
        with self.open_reader() if is_select else self.open_connection() as connection:
            return connection.execute(query, parameters).all()

    def execute_statement(
        self, statement: sa.Executable, parameters: Mapping[str, Any] | None = None
    ) -> int:
        """Execute `statement`, and return the number of rows that it changed."""
        with self.open_connection() as connection:
            return connection.execute(statement, parameters).rowcount

    def build_insert_if_absent(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        """Return `INSERT ... ON CONFLICT DO NOTHING` in this database's dialect."""
        statement = sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)
        return statement.on_conflict_do_nothing()

    def check_health(self) -> None:
        """Raise `UnavailableError` unless a write commits, and SQLite's disk has free space."""
        if self.path and shutil.disk_usage(self.path.parent).free < MIN_FREE_BYTES:
            raise UnavailableError(
                f"The disk of {self.display_name} has under {MIN_FREE_BYTES:,} bytes free"
            )
        insert = sqlite.insert if self.is_sqlite else postgresql.insert
        value = {"value": str(time.time_ns())}
        statement = insert(tables.settings).values(name=_HEALTH_SETTING_NAME, **value)
        with self.open_connection(is_activity=False) as connection:
            connection.execute(statement.on_conflict_do_update(index_elements=["name"], set_=value))

    def check_support(self, worker_count: int) -> None:
        """Raise `ServiceError` if this database could lose data, or cannot store every text."""
        if self.is_sqlite:
            if worker_count > 1 and _has_wal_reset_bug(sqlite3.sqlite_version_info):
                raise ServiceError(
                    f"SQLite {sqlite3.sqlite_version} can corrupt a database that several "
                    f"processes write, got --workers {worker_count}; use one worker, PostgreSQL, "
                    "or a Python with SQLite 3.51.3 or later"
                )
            return
        ((encoding,),) = self.fetch_rows(sa.text("SHOW server_encoding"))
        # SQL_ASCII stores the client's UTF-8 bytes unchanged.
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise ServiceError(
                f"The database {self.display_name} has the encoding {encoding}, which cannot store "
                "every name and question. Create one with 'createdb --encoding UTF8 --locale C "
                "--template template0', and copy any data to it with pg_dump"
            )

    def apply_migrations(self) -> None:
        """Upgrade the schema in one transaction. A lock serializes servers that start together.

        Raises:
            ServiceError: If the database has a schema version that this release does not know.
        """
        config = alembic.config.Config()
        config.set_main_option("script_location", "diagnose.service:migrations")
        with self.begin_transaction() as connection:
            if not self.is_sqlite:
                connection.exec_driver_sql("SET LOCAL statement_timeout = 0")
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK_ID)))
            config.attributes.update(connection=connection, version_table=VERSION_TABLE)
            try:
                alembic.command.upgrade(config, "head")
            except alembic.util.CommandError as error:
                raise ServiceError(
                    f"The database {self.display_name} was written by a newer release ({error}); "
                    "upgrade diagnose"
                ) from None
        if self.is_sqlite:
            self._enable_wal()

    def _enable_wal(self) -> None:
        """Switch SQLite to write-ahead logging, retrying while the database is locked."""
        for _ in range(_MAX_WAL_ATTEMPTS):
            with contextlib.suppress(UnavailableError):
                self.fetch_rows(sa.text("PRAGMA journal_mode = WAL"))
                return
            # The pragma ignores the busy timeout, so wait for the lock with an empty transaction.
            with self.begin_transaction():
                pass
        raise UnavailableError(
            f"Cannot use the database {self.display_name}: "
            f"it is still locked after {_MAX_WAL_ATTEMPTS} attempts"
        )


@contextlib.contextmanager
def exclude_other_servers(database_url: str) -> Iterator[None]:
    """Hold a lock for the duration of the context, if this SQLite supports only one server.

    Raises:
        ServiceError: If another server holds the lock, or `database_url` is invalid.
    """
    url = _parse_database_url(database_url)
    if url.get_backend_name() != "sqlite" or not _has_wal_reset_bug(sqlite3.sqlite_version_info):
        yield
        return
    # An open transaction on an empty file is a portable lock, which ends with its process.
    lock_path = f"{_ensure_private_file(url.database).resolve()}-lock"
    with contextlib.closing(sqlite3.connect(lock_path, timeout=0)) as connection:
        try:
            connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise ServiceError(
                f"Another server is using {url.database}, and SQLite {sqlite3.sqlite_version} can "
                "corrupt a database that several processes write; stop it, or change --db"
            ) from None
        yield


def _has_wal_reset_bug(version: tuple[int, int, int]) -> bool:
    """Return whether SQLite `version` lacks the fix of sqlite.org/wal.html#walresetbug."""
    has_backport = (3, 44, 6) <= version < (3, 45) or (3, 50, 7) <= version < (3, 51)
    return version < (3, 51, 3) and not has_backport


def _parse_database_url(database_url: str) -> sa.URL:
    """Parse a file path, a SQLite URL or a PostgreSQL URL."""
    # A scheme has at least two characters, which distinguishes it from a Windows drive letter.
    # A libpq string such as "host=... password=..." must not become a file name either.
    if not re.match(r"\s*([\w+]{2,}:|\w+\s*=)", database_url):
        return sa.URL.create("sqlite", database=database_url)
    with contextlib.suppress(sa.exc.ArgumentError, ValueError):
        url = sa.make_url(database_url)
        if url.get_backend_name() == "sqlite":
            return sa.URL.create("sqlite", database=url.database)
        if url.get_backend_name() in ("postgres", "postgresql") and database_url.count("@") < 2:
            return url.set(drivername="postgresql+psycopg")
    # The message omits database_url, which may contain a password.
    raise ServiceError(
        "--db must be a file path or postgresql://user:password@host:port/name, "
        "with any @ in the user name or password written as %40"
    )


def _create_sqlite_engine(path: Path, **pool_options: int) -> sa.Engine:
    url = sa.URL.create("sqlite", database=str(path))
    return _create_engine(url, connect_args={"timeout": TIMEOUT_SECONDS}, **pool_options)


def _create_postgresql_engine(url: sa.URL) -> sa.Engine:
    """Create an engine with network timeouts, except where `url` sets them."""
    default_timeouts = {
        "connect_timeout": "3",
        "keepalives_idle": "5",
        "tcp_user_timeout": str(TIMEOUT_SECONDS * 1000),
    }
    url = url.set(query={**default_timeouts, **url.query, "client_encoding": "utf8"})
    try:
        return _create_engine(url, pool_size=8, pool_pre_ping=True)
    except ImportError:
        raise ServiceError(
            "PostgreSQL needs a driver: pip install 'diagnose-engine[postgres]'"
        ) from None


def _create_engine(url: sa.URL, max_overflow: int = 0, **options: Any) -> sa.Engine:
    """Create an autocommit engine that runs `_SETUP_STATEMENTS` on each new connection."""
    engine = sa.create_engine(
        url,
        isolation_level="AUTOCOMMIT",
        hide_parameters=True,
        max_overflow=max_overflow,
        pool_timeout=TIMEOUT_SECONDS,
        **options,
    )

    @sa.event.listens_for(engine, "connect")
    def configure_connection(connection: Any, _: object) -> None:
        for statement in _SETUP_STATEMENTS[engine.name]:
            connection.execute(statement)

    return engine


def _ensure_private_file(file_name: str | None) -> Path:
    """Create the file with mode 0600 if it is absent. SQLite gives its log the same mode."""
    if not file_name or file_name == ":memory:":
        raise ServiceError("An in-memory database would lose answers; set --db to a file path")
    path = Path(file_name).expanduser().absolute()
    try:
        if not path.exists():
            path.touch(0o600)
    except OSError as error:
        raise ServiceError(f"Cannot create the database {file_name}: {error.strerror}") from None
    return path
