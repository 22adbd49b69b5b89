import contextlib
import subprocess
import sys
from pathlib import Path

import pytest

from diagnose.service.server import prepare_database
from tests.service.harness import BANK, HOST_KEY
from tests.service.lti.harness import Component, ToolServer, create_client


@pytest.fixture(scope="session")
def platform_url(tmp_path_factory):
    """The base URL of Open edX's LTI endpoints, which run in a subprocess."""
    database_path = tmp_path_factory.mktemp("open_edx") / "platform.db"
    command = [sys.executable, "-P", Path(__file__).with_name("open_edx.py"), database_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            base_url = process.stdout.readline().strip()
            assert base_url, "open_edx.py exited before it was ready"
            yield base_url
        finally:
            process.kill()


@pytest.fixture
def tool_database_url(request):
    """SQLite, unless a test parametrizes this fixture with the name of another fixture."""
    return request.getfixturevalue(getattr(request, "param", "sqlite_path"))


@pytest.fixture
def tool_server(tool_database_url, run_jobs_on_threads):
    settings, _ = prepare_database([BANK], tool_database_url, key=HOST_KEY)
    with contextlib.closing(ToolServer(settings)) as server:
        yield server


@pytest.fixture
def client():
    with create_client() as http_client:
        yield http_client


@pytest.fixture
def component(client, platform_url, tool_server):
    """A registered component, in which no test is chosen yet."""
    registered_component = Component(client, platform_url, tool_server.base_url)
    assert registered_component.register_platform().status_code == 303
    return registered_component
