"""Server start-up: the preparation that precedes all workers, and running uvicorn."""

import contextlib
import functools
import gc
import multiprocessing
import re
import signal
import socket
import threading
from collections.abc import Callable, Mapping, Sequence

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from diagnose.engine.policy import Policy
from diagnose.models.bank import Bank, require_keys
from diagnose.service.errors import ServiceError
from diagnose.service.schemas import validate_bank_name
from diagnose.service.security import ensure_generated_key, hash_secret
from diagnose.service.state import Settings
from diagnose.service.storage.banks import BankRepository
from diagnose.service.storage.credentials import CredentialRepository
from diagnose.service.storage.database import Database

MIN_KEY_LENGTH = 16

KEEP_ALIVE_SECONDS = 130
"""Exceeds a proxy's idle timeout (Caddy's is 120), so that it never reuses a closed connection."""


def prepare_database(
    banks: Sequence[Bank],
    database_url: str,
    *,
    key: str | None = None,
    renew_key: bool = False,
    policy: Mapping[str, str] | None = None,
    worker_count: int = 1,
) -> tuple[Settings, str | None]:
    """Validate the configuration, migrate the database and store the banks.

    Args:
        banks: The banks to serve, with distinct names.
        database_url: The path of a SQLite file, or a PostgreSQL URL.
        key: The host's key. If None, the database's generated key is used.
        renew_key: Whether to replace the generated key.
        policy: The text of each component that replaces the default: scorer, selector or stop.
        worker_count: The number of processes that will use the database.

    Returns:
        The workers' settings, and the host's key if this call generated it.

    Raises:
        ServiceError: If banks share a name, `key` or `database_url` is invalid, or the database
            is unsupported.
        BankError: If a bank has an invalid name, or no keys.
        PolicyError: If `policy` is invalid for one of the banks.
        UnavailableError: If the database cannot be used.
    """
    _validate_banks(banks, Policy.from_dict(policy) if policy else None)
    if key is not None:
        _validate_key(key, renew_key=renew_key)
    with contextlib.closing(Database(database_url)) as database:
        database.check_support(worker_count)
        database.apply_migrations()
        bank_repository = BankRepository(database)
        served_versions = {bank.name: bank_repository.store_shared_bank(bank) for bank in banks}
        if key is None:
            credentials = CredentialRepository(database)
            key_digest, generated_key = ensure_generated_key(credentials, renew=renew_key)
        else:
            key_digest = hash_secret(key)
            generated_key = None
    settings = Settings(
        database_url, key_digest, frozendict(served_versions), frozendict(policy or {})
    )
    return settings, generated_key


def _validate_banks(banks: Sequence[Bank], policy: Policy | None) -> None:
    """Check that the banks have distinct, printable names, and that `policy` suits each bank."""
    names = [bank.name for bank in banks]
    for bank in banks:
        if names.count(bank.name) > 1:
            raise ServiceError(
                f"Several banks are named {bank.name!r}; serve one, or give each a unique name, "
                "with the key `name` of its TOML file or with `diagnose calibrate --name`"
            )
        validate_bank_name(bank.name)
        require_keys(bank)
        if policy:
            policy.check_space(bank.space)


def _validate_key(key: str, *, renew_key: bool) -> None:
    """Check a key that the operator supplied. The messages omit its value."""
    if renew_key:
        raise ServiceError("DIAGNOSE_API_KEY is the key; change it, or unset it to use --new-key")
    if len(key) < MIN_KEY_LENGTH or not re.fullmatch(r"[!-~]+", key):
        raise ServiceError(
            f"DIAGNOSE_API_KEY must have at least {MIN_KEY_LENGTH} ASCII characters and no spaces; "
            "set it to the output of `openssl rand -hex 24`"
        )


def open_listener(host: str, port: int) -> socket.socket:
    """Return a listening TCP socket. If `port` is 0, the operating system chooses the port.

    Raises:
        ServiceError: If the address cannot be bound.
    """
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise ServiceError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Change --host or --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run_server(
    app_factory: Callable[[], ASGIApp], listener: socket.socket, worker_count: int = 1
) -> None:
    """Serve requests until interrupted.

    Args:
        app_factory: Called once in each worker. It must be picklable if there are several.
        listener: The socket from `open_listener`.
        worker_count: The number of worker processes. With 1, this process serves.
    """
    config = uvicorn.Config(
        functools.partial(_initialize_worker, app_factory),
        factory=True,
        workers=worker_count,
        access_log=False,  # URLs can contain examinees' ids.
        log_level="warning",
        server_header=False,
        ws="none",
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=15,
        # A worker answers no health check until its imports finish. On a loaded machine they take
        # longer than the default of 5 s, and every worker would be killed while it starts.
        timeout_worker_healthcheck=60,
    )
    with contextlib.suppress(KeyboardInterrupt):
        if worker_count > 1:
            Multiprocess(config, sockets=[listener]).run()
        else:
            uvicorn.Server(config).run([listener])


def _initialize_worker(app_factory: Callable[[], ASGIApp]) -> ASGIApp:
    """Create the application, and tune the garbage collector for short pauses."""
    if parent := multiprocessing.parent_process():
        threading.Thread(target=_exit_after_process, args=[parent], daemon=True).start()
    app = app_factory()
    # Scanning the objects of all imported modules would pause requests for 0.1 s.
    gc.freeze()
    # A full collection scans every cached session, so make full collections rare.
    gc.set_threshold(2_000, 10, 100)
    return app


def _exit_after_process(parent: multiprocessing.process.BaseProcess) -> None:
    """Shut this worker down when `parent` exits, even if it was killed."""
    parent.join()
    signal.raise_signal(signal.SIGTERM)
