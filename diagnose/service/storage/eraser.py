"""Removes the traces of deleted rows from SQLite's files, without making answers wait.

`secure_delete` overwrites a deleted row. Two kinds of copy remain: older versions of its pages,
until the write-ahead log is truncated; and fragments in pages that the row once moved out of, until
VACUUM rewrites the file. VACUUM blocks writers, so it runs only while there are none.
"""

import contextlib
import logging
import secrets
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa

from diagnose.service.errors import UnavailableError
from diagnose.service.storage.database import MIN_FREE_BYTES, Database
from diagnose.service.storage.tables import settings

IDLE_SECONDS_PER_BYTE = 1e-6
"""VACUUM starts after this long without a write. It takes a few percent of that time."""

POLL_SECONDS = 1.0

_SETTING_NAME = "pending erasure"
_LOCK_TIMEOUT_MILLISECONDS = 20
_INSTRUCTIONS_PER_INTERRUPT_CHECK = 2000
_ERROR_RETRY_SECONDS = 600

_logger = logging.getLogger("uvicorn.error")


class Eraser:
    """Completes deletions on a background thread. It does nothing on PostgreSQL."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._is_requested = threading.Event()
        self._is_stopped = threading.Event()

    def mark_pending(self, connection: sa.Connection) -> None:
        """Record, in the transaction of a deletion, that the file needs to be rewritten."""
        if self._database.path:
            values = {"name": _SETTING_NAME, "value": secrets.token_hex(8)}
            connection.execute(sa.insert(settings).prefix_with("OR REPLACE"), values)

    def request_erasure(self) -> None:
        """Truncate the log now if possible, and leave the rest to the thread. It never raises."""
        if self._database.path:
            with contextlib.suppress(UnavailableError):
                self._truncate_log()
            self._is_requested.set()

    @contextlib.contextmanager
    def run_in_background(self) -> Iterator[None]:
        """Run the thread for the duration of the context. It first resumes any pending erasure."""
        if not self._database.path:
            yield
            return
        thread = threading.Thread(target=self._process_requests, args=[self._database.path])
        self._is_stopped.clear()
        self._is_requested.set()
        thread.daemon = True
        thread.start()
        try:
            yield
        finally:
            self._is_stopped.set()
            self._is_requested.set()
            thread.join()

    def _process_requests(self, path: Path) -> None:
        while self._is_requested.wait() and not self._is_stopped.is_set():
            self._is_requested.clear()
            try:
                self._erase_pending(path)
            except (UnavailableError, OSError) as error:
                _logger.error("Deleted data is not yet fully erased: %s", error)
                self._is_stopped.wait(_ERROR_RETRY_SECONDS)
                self._is_requested.set()

    def _erase_pending(self, path: Path) -> None:
        """Return when no erasure is pending, or the eraser is stopped."""
        query = sa.select(settings.c.value).filter_by(name=_SETTING_NAME)
        truncated_marker = None
        while rows := self._database.fetch_rows(query):
            marker = rows[0].value
            if marker != truncated_marker and self._truncate_log():
                truncated_marker = marker
            if marker == truncated_marker and _is_idle(path) and self._rewrite_file(path):
                self._database.execute_statement(
                    sa.delete(settings).filter_by(name=_SETTING_NAME, value=marker)
                )
            elif self._is_stopped.wait(POLL_SECONDS):
                return

    def _truncate_log(self) -> bool:
        """Empty the write-ahead log, and return whether that was possible without waiting."""
        # Truncation blocks writers, so most of the log is copied first, which does not.
        with self._database.open_reader() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").all()
        with self._database.open_connection(is_activity=False) as connection:
            timeout = connection.exec_driver_sql("PRAGMA busy_timeout").scalar_one()
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {_LOCK_TIMEOUT_MILLISECONDS}")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {timeout}")

    def _rewrite_file(self, path: Path) -> bool:
        """Run VACUUM, which any worker's write interrupts, and return whether it completed."""
        # VACUUM writes a temporary copy, and then a second one to the log.
        required_bytes = 2 * path.stat().st_size + MIN_FREE_BYTES
        if shutil.disk_usage(path).free < required_bytes:
            raise UnavailableError(f"rewriting {path} needs {required_bytes:,} bytes of free space")
        # While another connection reads, such as a backup, the copy would stay in the log.
        if not self._truncate_log():
            return False
        with self._database.open_connection(is_activity=False) as connection:
            modified_at = path.stat().st_mtime_ns

            def should_interrupt() -> bool:
                return self._is_stopped.is_set() or path.stat().st_mtime_ns != modified_at

            driver = connection.connection.driver_connection
            assert isinstance(driver, sqlite3.Connection)
            driver.set_progress_handler(should_interrupt, _INSTRUCTIONS_PER_INTERRUPT_CHECK)
            try:
                connection.exec_driver_sql("VACUUM")
            except sa.exc.OperationalError:
                if should_interrupt():
                    return False
                raise
            finally:
                driver.set_progress_handler(None, 0)
        while not self._truncate_log():
            if self._is_stopped.wait(POLL_SECONDS):
                return False
        return True


def _is_idle(path: Path) -> bool:
    status = path.stat()
    return time.time() - status.st_mtime >= status.st_size * IDLE_SECONDS_PER_BYTE
