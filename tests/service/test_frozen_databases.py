"""Databases that earlier releases wrote, opened on SQLite and on PostgreSQL."""

import contextlib
import sqlite3
from pathlib import Path

import alembic.command
import alembic.config
import pytest
import sqlalchemy as sa

from diagnose.service.storage.database import VERSION_TABLE, Database
from diagnose.service.storage.records import ADMINISTRATOR_ID, SessionFilter
from tests.service.harness import build_auth_header, create_session, finish_session, post_answer

SAMPLE_DIRECTORY = Path(__file__).parent


def read_tables(connection):
    """Return a database's rows as dictionaries, by table, parents first."""
    metadata = sa.MetaData()
    metadata.reflect(connection)
    return {
        table.name: [row._asdict() for row in connection.execute(table.select())]
        for table in metadata.sorted_tables
        if table.name != VERSION_TABLE
    }


def restore_sample(file_name, database_url):
    """Fill an empty database with a SQLite dump, in its schema version, and return its rows."""
    is_sqlite = "://" not in database_url
    with contextlib.closing(sqlite3.connect(database_url if is_sqlite else ":memory:")) as source:
        source.executescript((SAMPLE_DIRECTORY / file_name).read_text())
        (revision,) = source.execute(f"SELECT * FROM {VERSION_TABLE}").fetchone()
        with sa.create_engine("sqlite://", creator=lambda: source).connect() as connection:
            tables = read_tables(connection)
    if is_sqlite:
        return tables
    with (
        contextlib.closing(Database(database_url)) as database,
        database.begin_transaction() as connection,
    ):
        config = alembic.config.Config()
        config.set_main_option("script_location", "diagnose.service:migrations")
        config.attributes.update(connection=connection, version_table=VERSION_TABLE)
        alembic.command.upgrade(config, revision)
        for name, rows in tables.items():
            if rows:
                table = sa.Table(name, sa.MetaData(), autoload_with=connection)
                connection.execute(table.insert(), rows)
        connection.exec_driver_sql(
            "SELECT setval('sessions_serial_seq', MAX(serial)) FROM sessions"
        )
    return tables


@pytest.mark.parametrize("path", sorted(SAMPLE_DIRECTORY.glob("*.sql")), ids=lambda path: path.stem)
def test_migration_keeps_every_stored_value(start_worker, database_url, path):
    expected_tables = restore_sample(path.name, database_url)
    host_client = start_worker(database_url)
    with host_client.service.database.open_connection() as connection:
        tables = read_tables(connection)
    for name, expected_rows in expected_tables.items():
        for expected in expected_rows:
            assert any(expected.items() <= row.items() for row in tables[name]), (name, expected)
    assert finish_session(host_client, create_session(host_client))["result"]["diagnosis"]


def test_version_1_sessions_continue(start_worker, database_url):
    restore_sample("version_1.sql", database_url)
    host_client = start_worker(database_url)
    finished_state, running_state = host_client.get("/sessions").json()["sessions"]
    assert finished_state["examinee"] == "S01"
    assert finished_state["result"]["diagnosis"] == "H1"
    student_view = host_client.get(
        f"/sessions/{running_state['id']}", headers=build_auth_header("sample-token")
    ).json()
    assert student_view["item"]["id"] == "q3"
    assert student_view["answered"] == 2
    final_state = finish_session(host_client, running_state, lambda item_id: "2")
    assert final_state["result"]["diagnosis"] == "H2"


def test_version_1_keyed_sessions_keep_answers_pending_item_and_end(start_worker, database_url):
    restore_sample("version_1_keyed.sql", database_url)
    host_client = start_worker(database_url)
    states = host_client.get("/sessions").json()["sessions"]
    logs = [host_client.get(f"/sessions/{state['id']}/log").json() for state in states]
    # The expected answers and pending items are those that release 0.1.0 reported.
    assert [{step["item"]: step["answer"] for step in log["steps"]} for log in logs] == [
        {"q3": "b", "q4": "a", "q5": "d", "q6": "c"},
        {"q3": "c", "q4": "b", "q5": "a", "q6": "d"},
        {"q3": "b", "q4": "a"},
        {},
    ]
    assert [state["item"] and state["item"]["id"] for state in states] == [None, None, "q5", "q3"]
    assert [log["saved"]["finished"] for log in logs] == [True, True, False, False]
    stored_sessions = host_client.service.sessions.list_earliest_sessions(
        SessionFilter(owner_id=ADMINISTRATOR_ID), 4
    )
    assert [stored.is_finished for stored in stored_sessions] == [True, True, False, False]
    assert states[0]["result"]["status"] == "undecided"
    assert post_answer(host_client, states[0], item="q6", option="c").json()["item"] is None
    assert post_answer(host_client, states[2], option="d").json()["answered"] == 3


def test_version_1_data_belongs_to_administrator(start_worker, database_url):
    tables = restore_sample("version_1.sql", database_url)
    host_client = start_worker(database_url)
    old_version = tables["banks"][0]["version"]
    assert host_client.get(f"/banks/{old_version}").status_code == 200
    assert len(host_client.get("/classes").json()) == len(tables["classes"])
    key = host_client.post("/keys", json={"name": "Room 4"}).json()["key"]
    host_client.headers.update(build_auth_header(key))
    assert host_client.get(f"/banks/{old_version}").status_code == 404
    assert host_client.get("/sessions").json()["sessions"] == []
    assert host_client.get("/classes").json() == []


def test_version_2_named_key_keeps_its_data(start_worker, database_url):
    restore_sample("version_2.sql", database_url)
    host_client = start_worker(database_url)
    (state,) = host_client.get("/sessions").json()["sessions"]
    assert state["metadata"] == {"room": 4}
    assert [key["revoked"] for key in host_client.get("/keys").json()] == [False, True]
    host_client.headers.update(build_auth_header("dxk_sample"))
    states = host_client.get("/sessions").json()["sessions"]
    assert [state["answered"] for state in states] == [1, 1, 1, 0]
    assert "Class A" in [entry["title"] for entry in host_client.get("/classes").json()]
    state = create_session(host_client, "uploaded")
    assert "doubles" in state["item"]["text"]
    owner_id = host_client.service.credentials.list_keys()[0].owner_id
    expected_size = len(host_client.get(f"/banks/{state['version']}").content)
    assert host_client.service.banks.count_uploaded_bytes(owner_id) == expected_size
