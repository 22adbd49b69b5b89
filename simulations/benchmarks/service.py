"""Benchmark the service under load, against a baseline endpoint that commits one insert.

    bash .ci/postgres python simulations/benchmarks/service.py

That measures SQLite and a temporary PostgreSQL server, each with one worker and with two. Without
`.ci/postgres`, only SQLite is measured.

The clients run on the same machine in a closed loop: each sends a request as soon as it has the
previous response. They use the administrator's key, so every response contains the full result,
except in the trials that name another credential.
"""

import argparse
import contextlib
import functools
import gc
import itertools
import json
import os
import random
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa
from attrs import evolve
from fastapi import FastAPI, Response
from http_load import (
    API_KEY,
    BANK_NAME,
    CLIENT_COUNT,
    LoadGenerator,
    LoadMetrics,
    Request,
)
from pydantic import BaseModel

import diagnose as dx
from diagnose.formats.banks.toml_format import serialize_bank
from diagnose.service import server
from diagnose.service.app import create_app
from diagnose.service.dependencies import LOGIN_COOKIE
from diagnose.service.state import Service
from diagnose.service.storage.database import Database
from diagnose.service.storage.records import ADMINISTRATOR_ID
from diagnose.service.storage.tables import changes, sessions

INSERT_BATCH_SIZE = 5000
WARMUP_COUNT = 3
CLASS_SIZE = 1000
LARGE_BANK_ITEM_COUNT = 5000
LARGE_BANK_TEXT_LENGTH = 1500

# A trial passes if it meets both of the first two targets, or else the third.
MIN_ANSWER_RATE = 1000
MAX_P99_MILLISECONDS = 50
MIN_BASELINE_RATIO = 0.7
# The only target of a trial in which another request runs.
MAX_CONCURRENT_P99_MILLISECONDS = 100

# The default rule is evaluated at every answer, but cannot end the test.
LONG_TEST_POLICY = {"stop": "Conclusive(0.95) & MinItems(200)"}

BASELINE_SESSION = {"id": "baseline", "item": {"id": "q", "options": [{"id": "a"}]}}
BASELINE_TABLE = sa.Table(
    "baseline",
    sa.MetaData(),
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("item", sa.Text),
    sa.Column("option", sa.Text),
)


class BaselineAnswer(BaseModel):
    """The request body of the baseline endpoint."""

    item: str
    option: str


def create_baseline_app(database_url: str) -> FastAPI:
    """Create an application on the service's stack whose only route commits one insert."""
    app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False})
    database = Database(database_url)
    statement = sa.insert(BASELINE_TABLE)
    response_body = json.dumps(BASELINE_SESSION)

    @app.post("/sessions/{session_id}/answers")
    def record_answer(session_id: str, body: BaselineAnswer) -> Response:
        database.execute_statement(statement, {"item": body.item, "option": body.option})
        return Response(response_body, media_type="application/json")

    return app


def replicate_session(
    database: Database, session_id: str, copy_count: int, class_id: str | None = None
) -> None:
    """Store `copy_count` copies of a session and its changes, each with a new id."""
    (row,) = database.fetch_rows(sessions.select().where(sessions.c.id == session_id))
    values = {column.key: row._mapping[column] for column in sessions.c if not column.primary_key}
    values["class_id"] = class_id
    change_copies = sa.select(
        sessions.c.serial, *changes.c["number", "created_at", "events", "is_final"]
    )
    change_copies = change_copies.join_from(
        sessions, changes, changes.c.session_serial == row.serial
    )
    for start in range(0, copy_count, INSERT_BATCH_SIZE):
        new_rows = [
            values | {"id": random.randbytes(12).hex(), "examinee": f"S{start + index}"}
            for index in range(min(INSERT_BATCH_SIZE, copy_count - start))
        ]
        with database.begin_transaction() as connection:
            last_serial = connection.scalar(sa.select(sa.func.max(sessions.c.serial)))
            connection.execute(sessions.insert(), new_rows)
            new_changes = change_copies.where(sessions.c.serial > last_serial)
            connection.execute(changes.insert().from_select(changes.c.keys(), new_changes))


def run_answer_trials(
    load: LoadGenerator, service: Service, session_count: int
) -> Iterator[tuple[str, LoadMetrics]]:
    """Yield the label and metrics of each trial on sessions that the server created."""
    named_key = service.authenticator.issue_key(random.randbytes(8).hex())
    for label, key in (("student's token", None), ("named key", named_key)):
        states = load.create_sessions(session_count, key or API_KEY, policy=LONG_TEST_POLICY)
        yield f"answers 1 to 10, {label}", load.send_answers(states, 10, key=key).metrics
    states = load.create_sessions(session_count, policy=LONG_TEST_POLICY)
    states, metrics = load.send_answers(states, 10)
    yield "answers 1 to 10", metrics
    states = load.send_answers(states[: 2 * CLIENT_COUNT], 80).states
    yield "answers 91 to 110", load.send_answers(states, 20).metrics
    yield "whole tests, starts included", load.send_answers([None] * session_count, 15).metrics


def run_cold_trials(
    warm_load: LoadGenerator, cold_load: LoadGenerator, session_count: int
) -> Iterator[tuple[str, LoadMetrics]]:
    """Yield trials that send each session's fifth answer to a server that has not seen it."""
    cold_load.tokens = warm_load.tokens
    for label, key in (("unseen sessions", API_KEY), ("unseen sessions, student's token", None)):
        states = warm_load.create_sessions(4 * session_count, policy=LONG_TEST_POLICY)
        states = warm_load.send_answers(states, 4, key=None).states
        yield label, cold_load.send_answers(states, 1, key=key).metrics


def run_concurrent_trials(
    load: LoadGenerator, service: Service, session_count: int
) -> Iterator[tuple[str, LoadMetrics]]:
    """Yield a trial for each kind of request that must not delay answers."""
    states = load.send_answers(load.create_sessions(1, policy=LONG_TEST_POLICY), 10).states
    for label, requests in prepare_concurrent_requests(service, states[0]["id"]).items():
        states = load.create_sessions(session_count, policy=LONG_TEST_POLICY)
        yield label, load.send_answers(states, 1, concurrent_requests=requests).metrics


def prepare_concurrent_requests(service: Service, session_id: str) -> dict[str, list[Request]]:
    """Store a class of copies of a session, and a large bank. Return the requests by trial."""
    class_id = service.classes.create_class(ADMINISTRATOR_ID, "Class", BANK_NAME, "").id
    replicate_session(service.database, session_id, CLASS_SIZE, class_id)
    login_token = service.authenticator.create_login(ADMINISTRATOR_ID)
    login_headers = f"Cookie: {LOGIN_COOKIE}={login_token}\r\nSec-Fetch-Site: same-origin"
    fingerprint, toml = serialize_large_bank()
    service.banks.store_uploaded_bank(ADMINISTRATOR_ID, "large", fingerprint, toml)
    upload = serialize_bank(dx.load_bank(BANK_NAME))
    return {
        "during a report on 1,000": [Request(f"GET /report?class={class_id}")],
        "during deletion of a class of 1,000": [
            Request(f"POST /teacher/classes/{class_id}/delete", headers=login_headers)
        ],
        "during deletions of an examinee": [
            Request(f"DELETE /sessions?examinee=S{random.randrange(CLASS_SIZE)}") for _ in range(8)
        ],
        "during an upload": [
            Request("PUT /banks/upload", upload, headers="Content-Type: application/toml")
        ],
        f"during first use of a {len(toml) / 1e6:.0f} MB bank": [
            Request("POST /sessions", json.dumps({"bank": "large"}))
        ],
    }


@functools.cache
def serialize_large_bank() -> tuple[str, str]:
    """Return the fingerprint and the TOML of a bank near both limits of an upload."""
    bank = dx.load_bank(BANK_NAME)
    items = [
        evolve(
            item, id=f"q{index}", text=f"{index} {item.text} ".ljust(LARGE_BANK_TEXT_LENGTH, "x")
        )
        for index, item in zip(range(LARGE_BANK_ITEM_COUNT), itertools.cycle(bank.items))
    ]
    bank = evolve(bank, items=items, name="large")
    return bank.fingerprint, serialize_bank(bank)


def print_trial(label: str, metrics: LoadMetrics, baseline: LoadMetrics | None) -> None:
    """Print one row of results, with whether the trial meets its targets."""
    if baseline:
        ratio = metrics.answer_rate / baseline.answer_rate
        meets_target = ratio >= MIN_BASELINE_RATIO or (
            metrics.answer_rate >= MIN_ANSWER_RATE
            and metrics.p99_milliseconds < MAX_P99_MILLISECONDS
        )
        comparison = f"{baseline.answer_rate:10,.0f}{baseline.cpu_milliseconds:8.2f}{ratio:7.0%}"
    else:
        meets_target = metrics.p99_milliseconds < MAX_CONCURRENT_P99_MILLISECONDS
        comparison = ""
    print(
        f"{label:36}{metrics.answer_count:7,}{metrics.answer_rate:9,.0f}"
        f"{metrics.p99_milliseconds:8.1f}{metrics.max_milliseconds:8.1f}"
        f"{metrics.cpu_milliseconds:8.2f}{metrics.resident_megabytes:6.0f}"
        f"{comparison:25}  {'met' if meets_target else 'MISSED'}",
        flush=True,
    )


def benchmark_workers(
    service: Service, worker_count: int, session_count: int, run_count: int
) -> None:
    """Run every trial against the service and the baseline, each with `worker_count` workers.

    Of a trial's `run_count` runs, the one with the median ratio to the baseline is printed.
    """
    print(f"\n{service.database.engine.name}, {worker_count} worker(s), {CLIENT_COUNT} clients")
    print(f"{'':36}answers a second  p99 ms  max ms  CPU ms    MB  baseline  CPU ms  ratio")
    baseline_factory = functools.partial(create_baseline_app, service.settings.database_url)
    service_factory = functools.partial(create_app, service.settings)
    baseline_states = [BASELINE_SESSION] * session_count
    with (
        contextlib.closing(LoadGenerator(baseline_factory, worker_count)) as baseline_load,
        contextlib.closing(LoadGenerator(service_factory, worker_count)) as service_load,
        contextlib.closing(LoadGenerator(service_factory, worker_count)) as cold_load,
    ):
        for _ in range(WARMUP_COUNT):
            baseline_load.send_answers(baseline_states, 1)
            service_load.send_answers([None] * CLIENT_COUNT, 6)
            cold_load.send_answers([None] * CLIENT_COUNT, 6)
            unseen_states = service_load.create_sessions(CLIENT_COUNT, policy=LONG_TEST_POLICY)
            cold_load.send_answers(service_load.send_answers(unseen_states, 4).states, 1)
        runs = defaultdict(list)
        for _ in range(run_count):
            for label, metrics in itertools.chain(
                run_answer_trials(service_load, service, session_count),
                run_cold_trials(service_load, cold_load, session_count),
            ):
                # The baseline is measured after every trial, under the same machine load.
                runs[label].append(
                    (metrics, baseline_load.send_answers(baseline_states, 3).metrics)
                )
        for label, pairs in runs.items():
            pairs.sort(key=lambda pair: pair[0].answer_rate / pair[1].answer_rate)
            print_trial(label, *pairs[len(pairs) // 2])
        for label, metrics in run_concurrent_trials(service_load, service, session_count):
            print_trial(label, metrics, None)


def benchmark_database(database_url: str, arguments: argparse.Namespace) -> None:
    """Fill an empty database with sessions of 10 answers, and run the trials on it."""
    settings, _ = server.prepare_database(
        [dx.load_bank(BANK_NAME)], database_url, key=API_KEY, worker_count=max(arguments.workers)
    )
    service = Service(settings)
    with contextlib.closing(service.database):
        BASELINE_TABLE.create(service.database.engine)
        with contextlib.closing(LoadGenerator(functools.partial(create_app, settings), 1)) as load:
            states = load.send_answers(load.create_sessions(1, policy=LONG_TEST_POLICY), 10).states
        replicate_session(service.database, states[0]["id"], arguments.stored)
        if not service.database.is_sqlite:
            # Otherwise PostgreSQL would process the bulk load in the background, during the trials.
            service.database.execute_statement(sa.text("VACUUM ANALYZE"))
        for worker_count in arguments.workers:
            benchmark_workers(service, worker_count, arguments.sessions, arguments.runs)


def main() -> None:
    """Parse the command line and run the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", help="the only database to measure, which must be empty")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2], help="process counts")
    parser.add_argument("--sessions", type=int, default=150, help="the sessions in each trial")
    parser.add_argument("--runs", type=int, default=3, help="the runs of each load trial")
    parser.add_argument("--stored", type=int, default=200_000, help="the sessions stored first")
    arguments = parser.parse_args()
    # Garbage collection pauses in the clients would be measured as server latency.
    gc.disable()
    # /tmp may be a memory file system, where a commit costs nothing. /var/tmp is on disk.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory_name:
        urls = [str(Path(directory_name, "load.db")), os.environ.get("DIAGNOSE_TEST_POSTGRES")]
        for database_url in [arguments.db] if arguments.db else filter(None, urls):
            benchmark_database(database_url, arguments)


if __name__ == "__main__":
    main()
