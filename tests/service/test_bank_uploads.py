"""Uploading banks through the API and the teacher's pages."""

import base64
import os
import time

import anyio
import pytest
import sqlalchemy as sa

import diagnose as dx
from diagnose.formats.banks.toml_format import serialize_bank
from diagnose.service import bank_uploads
from diagnose.service.errors import JobError
from diagnose.service.jobs import JobQueue
from diagnose.service.state import VersionCheck
from diagnose.service.storage.tables import banks
from tests.service.harness import (
    BANK,
    HOST_KEY,
    build_auth_header,
    build_fractions_bank,
    create_session,
    finish_session,
    get_misconception_option,
)
from tests.service.teacher_client import create_class, find_all, sign_in

TOML = serialize_bank(BANK)
CSV_TEMPLATE = "item,question,option,text,correct,misconception\nq1,{},a,1,yes,\nq1,,b,2,,doubles\n"
FIELD_PATTERNS = (r'type="hidden" name="(\w+)"', r'type="hidden" name="\w+" value="(.*?)"')
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def put_bank(client, content=TOML, name="mine", media_type="application/toml"):
    return client.put(f"/banks/{name}", content=content, headers={"Content-Type": media_type})


def list_served_banks(client):
    return {
        entry["name"]: entry["version"] for entry in client.get("/banks").json() if entry["served"]
    }


def test_put_bank_replacement_and_withdrawal_reach_other_workers(
    host_client, start_worker, database_url
):
    other_worker = start_worker(database_url)
    first_upload = put_bank(host_client).json()
    assert "diagnoses all of its 3 misconceptions" in first_upload["check"]["summary"]
    first_state = create_session(other_worker, "mine")
    assert first_state["version"] == first_upload["version"]

    put_bank(host_client, serialize_bank(build_fractions_bank("Work out")))
    assert create_session(other_worker, "mine")["item"]["text"].startswith("Work out")
    assert put_bank(host_client).json() == first_upload
    assert list_served_banks(other_worker)["mine"] == first_upload["version"]

    assert host_client.delete("/banks/mine").status_code == 204
    assert other_worker.post("/sessions", json={"bank": "mine"}).status_code == 422
    assert finish_session(other_worker, first_state)["result"]["diagnosis"] == "adds-across"
    assert host_client.delete("/banks/mine").status_code == 404
    assert host_client.delete("/banks/fractions").status_code == 404


@pytest.mark.parametrize(
    ("arguments", "limits", "expected_status", "expected_text"),
    [
        ({"name": "fractions"}, {}, 409, "choose another name"),
        ({"content": "items = ["}, {}, 422, "TOML"),
        ({"content": ""}, {}, 422, ""),
        ({"media_type": "image/png"}, {}, 422, "image/png"),
        ({"content": b" " * (bank_uploads.MAX_UPLOAD_BYTES + 1)}, {}, 413, ""),
        ({}, {"MAX_ITEM_COUNT": 23}, 422, "23 items, got 24"),
        ({}, {"MAX_STORED_BYTES": 100}, 422, "100 bytes when unpacked"),
    ],
)
def test_put_bank_refusal_stores_nothing(
    start_worker, sqlite_path, monkeypatch, arguments, limits, expected_status, expected_text
):
    for name, value in limits.items():
        monkeypatch.setattr(bank_uploads, name, value)
    host_client = start_worker(sqlite_path)
    versions = host_client.get("/banks").json()
    response = put_bank(host_client, **arguments)
    assert response.status_code == expected_status
    assert expected_text in response.text
    assert host_client.get("/banks").json() == versions


def list_stored_versions(client, name="mine"):
    query = sa.select(banks.c.version).filter_by(name=name)
    return {version for (version,) in client.service.database.fetch_rows(query)}


def test_upload_quota_counts_only_versions_in_use(host_client, monkeypatch):
    monkeypatch.setattr("diagnose.service.storage.banks.UPLOAD_QUOTA_BYTES", int(2.5 * len(TOML)))
    monkeypatch.setattr(bank_uploads, "_check_toml", lambda _: VersionCheck({}))

    def put_wording(wording, name="mine"):
        return put_bank(host_client, serialize_bank(build_fractions_bank(wording)), name)

    used_version = put_wording("Find").json()["version"]
    state = create_session(host_client, "mine")
    put_wording("Add up")
    served_version = put_wording("Work out").json()["version"]
    assert list_stored_versions(host_client) == {used_version, served_version}

    refusal = put_wording("Find", "other")
    assert refusal.status_code == 422
    assert "remove a bank" in refusal.text
    assert not list_stored_versions(host_client, "other")
    assert finish_session(host_client, state)["result"]["diagnosis"] == "adds-across"

    host_client.delete(f"/sessions/{state['id']}")
    assert put_wording("Find", "other").status_code == 200
    assert list_stored_versions(host_client) == {served_version}


def test_withdrawal_deletes_version_only_with_its_last_owner(host_client, monkeypatch):
    monkeypatch.setattr(bank_uploads, "_check_toml", lambda _: VersionCheck({}))
    keys = [HOST_KEY, host_client.post("/keys", json={"name": "Room 4"}).json()["key"]]
    for key in keys:
        host_client.headers.update(build_auth_header(key))
        version = put_bank(host_client).json()["version"]
    for key, expected_versions in zip(keys, [{version}, set()], strict=True):
        host_client.delete("/banks/mine", headers=build_auth_header(key)).raise_for_status()
        assert list_stored_versions(host_client) == expected_versions


def test_upload_reads_no_file_on_server(start_worker, sqlite_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image_path = tmp_path / "private.png"
    bank_path = tmp_path / "control.csv"
    host_client = start_worker(sqlite_path)
    teacher = sign_in(host_client)

    def upload_references():
        """Return the API's responses, and the banks stored by it and by the page."""
        responses = []
        for reference in ("private.png", image_path, f"../{tmp_path.name}/private.png"):
            csv = CSV_TEMPLATE.format(f"![a]({reference})")
            responses.append(
                put_bank(host_client, csv, media_type="text/csv; charset=utf-8").json()
            )
            teacher.post("/teacher/banks", files={"file": (str(bank_path), csv)})
        return responses, list_served_banks(host_client)

    expected = upload_references()
    assert expected[1].keys() == {"fractions", "mine", "control"}
    image_path.write_bytes(PNG)
    bank_path.write_text(CSV_TEMPLATE.format("![a](private.png)"))
    assert dx.load_bank(bank_path).images
    assert upload_references() == expected


def test_upload_page_check_trial_and_assignment(start_worker, sqlite_path):
    host_client = start_worker(sqlite_path)
    teacher = sign_in(host_client)
    refusal = teacher.post("/teacher/banks", files={"file": ("<b>.toml", "items = [")})
    assert refusal.status_code == 422
    assert "The file was not used" in refusal.text
    page = teacher.post("/teacher/banks", files={"file": ("<i>A & B.toml", TOML)})
    assert "diagnoses all of its 3 misconceptions" in page.text
    assert "Answer at random" in page.text
    assert "<i>" not in page.text
    assert "<b>.toml" not in refusal.text
    test = find_all(r'<option value="(.*?)"', page)[0]
    assert test == "<i>A & B"

    page = teacher.get("/teacher/banks/try", params={"test": test})
    item_ids = []
    while form := dict(zip(*(find_all(pattern, page) for pattern in FIELD_PATTERNS), strict=True)):
        assert "adds-across" not in page.text
        answer = {"option": get_misconception_option(form["item"])} if item_ids else {"skip": "1"}
        item_ids.append(form["item"])
        page = teacher.post(page.url, data=form | answer)
    assert "Shows “adds-across”" in page.text
    assert len(set(item_ids)) == len(item_ids) > 2
    assert host_client.get("/sessions").json()["sessions"] == []

    class_url = f"/teacher/sessions?of={create_class(teacher, test)}"
    assert "Share this link" in teacher.get(class_url).text
    teacher.post("/teacher/banks/withdraw", data={"name": test})
    assert "Nobody can start this test" in teacher.get(class_url).text


def test_upload_page_shows_warnings(start_worker, sqlite_path):
    teacher = sign_in(start_worker(sqlite_path))
    files = {"file": ("bank.csv", CSV_TEMPLATE.format("![a](square.png)"))}
    assert "“square.png” is missing" in teacher.post("/teacher/banks", files=files).text


def test_upload_and_report_in_child_process(start_server):
    host_client = start_server().create_client()
    assert "TOML" in put_bank(host_client, "items = [").json()["detail"]
    put_bank(host_client, TOML + "#" * 100_000).raise_for_status()
    finish_session(host_client, create_session(host_client, "mine"))
    assert host_client.get("/report?bank=mine").json()["students"][0]["found"] == ["adds-across"]


def test_job_queue_recovers_from_timeout_and_crash():
    async def run_jobs():
        with pytest.raises(JobError, match="limit of 0.01 seconds"):
            await JobQueue(0.01).run_job(time.sleep, 600)
        queue = JobQueue(120)
        with pytest.raises(JobError, match="died"):
            await queue.run_job(os._exit, 1)
        return await queue.run_job(os.getpid)

    assert anyio.run(run_jobs) != os.getpid()
