import contextlib
import gc
import os
import secrets
import shutil

import anyio.to_thread
import psycopg
import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

import diagnose as dx
from diagnose.service.app import create_app
from diagnose.service.server import prepare_database
from diagnose.service.storage.database import Database
from tests.service.harness import BANK, HOST_KEY, ServerProcess, ThreadServer, build_auth_header

# A test that uses one of these gets a copy of a migrated database, which is faster than migrating.
PREPARED_FIXTURE_NAMES = {"host_client", "tool_server"}


@pytest.fixture(scope="session", autouse=True)
def freeze_imported_objects():
    """Exclude the objects of imported modules from garbage collection, as a worker does."""
    gc.freeze()


def migrate_database(database_url):
    with contextlib.closing(Database(database_url)) as database:
        database.apply_migrations()


@contextlib.contextmanager
def create_postgres_database(options):
    """Yield the URL of a new database, and then drop it."""
    server_url = os.environ.get("DIAGNOSE_TEST_POSTGRES")
    if not server_url:
        pytest.skip("DIAGNOSE_TEST_POSTGRES is not set; run the tests under .ci/postgres")
    database_name = f"test_{secrets.token_hex(8)}"
    url = sa.make_url(server_url).set(database=database_name)
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {database_name} {options}")
        yield url.render_as_string(hide_password=False)
        connection.execute(f"DROP DATABASE {database_name} WITH (FORCE)")


@pytest.fixture(scope="session")
def postgres_template_name():
    with create_postgres_database("TEMPLATE template0 ENCODING 'UTF8'") as url:
        migrate_database(url)
        yield sa.make_url(url).database


@pytest.fixture(scope="session")
def sqlite_template_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "diagnose.db"
    migrate_database(str(path))
    return path


@pytest.fixture
def postgres_url(request):
    """The URL of a database without data, dropped after the test. A parameter sets its encoding."""
    options = f"TEMPLATE template0 ENCODING '{getattr(request, 'param', 'UTF8')}'"
    if PREPARED_FIXTURE_NAMES.intersection(request.fixturenames):
        options = f"TEMPLATE {request.getfixturevalue('postgres_template_name')}"
    with create_postgres_database(options) as url:
        yield url


@pytest.fixture
def sqlite_path(request, tmp_path):
    path = tmp_path / "diagnose.db"
    if PREPARED_FIXTURE_NAMES.intersection(request.fixturenames):
        shutil.copy(request.getfixturevalue("sqlite_template_path"), path)
    return str(path)


@pytest.fixture
def strictest_database_url(request):
    """PostgreSQL, which refuses more values than SQLite, or else SQLite."""
    has_postgres = os.environ.get("DIAGNOSE_TEST_POSTGRES")
    return request.getfixturevalue("postgres_url" if has_postgres else "sqlite_path")


@pytest.fixture(params=["sqlite_path", "postgres_url"], ids=["sqlite", "postgres"])
def database_url(request):
    """Runs a test once on SQLite and once on PostgreSQL."""
    return request.getfixturevalue(request.param)


async def _run_in_thread(function, arguments, _limiter):
    return await anyio.to_thread.run_sync(function, *arguments)


@pytest.fixture
def run_jobs_on_threads(monkeypatch):
    """Saves starting a process in each test. The jobs of `start_server` run in child processes."""
    monkeypatch.setattr("diagnose.service.jobs.run_in_process", _run_in_thread)


@pytest.fixture
def start_worker(run_jobs_on_threads):
    """A function that starts an in-process worker, and returns a client with the host's key.

    The client's `service` attribute is the worker's `Service`.
    """
    with contextlib.ExitStack() as stack:

        def create_worker_client(database_url, *banks, key=HOST_KEY, **options):
            settings, _ = prepare_database(banks or [BANK], database_url, key=key, **options)
            app = create_app(settings)
            stack.callback(app.state.service.database.close)
            client = stack.enter_context(TestClient(app, headers=build_auth_header(key)))
            client.service = app.state.service
            return client

        yield create_worker_client


@pytest.fixture
def host_client(start_worker, database_url):
    return start_worker(database_url)


@pytest.fixture
def start_thread_server(run_jobs_on_threads):
    """A function that starts a server in this process, which is faster than `start_server`."""
    with contextlib.ExitStack() as stack:

        def create_server(database_url, bank=BANK):
            settings, _ = prepare_database([bank], database_url, key=HOST_KEY)
            return stack.enter_context(contextlib.closing(ThreadServer(settings)))

        yield create_server


@pytest.fixture
def start_server(tmp_path):
    """A function that runs `diagnose serve` in a subprocess, by default on `BANK`."""
    dx.save_bank(BANK, tmp_path / "fractions.toml")
    with contextlib.ExitStack() as stack:

        def create_server(*arguments, bank="fractions.toml", key=HOST_KEY, **options):
            server = ServerProcess(tmp_path, bank, *arguments, key=key)
            stack.callback(server.close)
            server.start_process(**options)
            return server

        yield create_server
