"""The teacher's pages on classes and keys, and the class report as JSON."""

import io
import json
from datetime import datetime, timedelta

import pytest
import zxingcpp
from PIL import Image

import diagnose as dx
from tests.helpers.browser import PHONE_VIEWPORT
from tests.service.harness import (
    BANK,
    HOST_KEY,
    build_fractions_bank,
    create_session,
    finish_session,
    post_answer,
)
from tests.service.teacher_client import (
    add_student,
    create_browser_client,
    create_class,
    find_all,
    sign_in,
)


def test_create_class_repeated_submission(host_client):
    teacher = sign_in(host_client)
    for title in ("A", "A"):
        (request_id,) = find_all(r'name="request_id" value="(\w+)"', teacher.get("/teacher"))
        form = {"title": title, "test": "fractions", "request_id": request_id}
        first_page, second_page = (teacher.post("/teacher/classes", data=form) for _ in range(2))
        assert first_page.url == second_page.url
    # After the Back button, the same form can make a different class.
    teacher.post("/teacher/classes", data=form | {"title": "B"})
    assert [entry["title"] for entry in host_client.get("/classes").json()] == ["B", "A", "A"]


def test_create_class_bank_without_wording(start_worker, sqlite_path):
    teacher = sign_in(start_worker(sqlite_path, BANK, dx.load_bank("agouti")))
    assert "agouti" not in find_all(r'<option value="(.*?)"', teacher.get("/teacher"))
    page = teacher.post("/teacher/classes", data={"title": "A", "test": "agouti"})
    assert page.status_code == 422
    assert "no wording for x11" in page.text


def test_update_class_changes_only_submitted_fields(host_client):
    teacher = sign_in(host_client)
    class_id = create_class(teacher)
    original = host_client.service.classes.get_class("administrator", class_id)
    assert not original.shows_results
    for form in ({"open": "0"}, {"title": "Year 8", "shows_results": "1"}, {}):
        assert teacher.post(f"/teacher/classes/{class_id}", data=form).is_success
    expected = original._replace(title="Year 8", is_open=False, shows_results=True)
    assert host_client.service.classes.get_class("administrator", class_id) == expected


def test_delete_class_keeps_other_classes(host_client):
    teacher = sign_in(host_client)
    deleted_id, kept_id = create_class(teacher), create_class(teacher)
    add_student(host_client, deleted_id, "Pupil 01", 2)
    kept_session_id = add_student(host_client, kept_id, "Pupil 01")
    teacher.post(f"/teacher/sessions/{kept_session_id}/delete?of={deleted_id}")
    assert teacher.post(f"/teacher/classes/{deleted_id}/delete").is_success
    assert [entry["id"] for entry in host_client.get("/classes").json()] == [kept_id]
    states = host_client.get("/sessions").json()["sessions"]
    assert [state["id"] for state in states] == [kept_session_id]


def test_class_page_bank_no_longer_served(start_worker, sqlite_path):
    class_id = create_class(sign_in(start_worker(sqlite_path)))
    teacher = sign_in(start_worker(sqlite_path, dx.load_bank("decimals")))
    page = teacher.get(f"/teacher/sessions?of={class_id}")
    assert "Nobody can start this test" in page.text
    assert "Share this link" not in page.text


def test_class_page_and_report_agree_on_students(host_client):
    teacher = sign_in(host_client)
    class_id = create_class(teacher)
    add_student(host_client, create_class(teacher), "Pupil 02")
    session_ids = [
        add_student(host_client, class_id, name, answer_count)
        for name, answer_count in [("Pupil 01", 0), ("Pupil 02", 2), ("Pupil 01", 24)]
    ]
    class_page = teacher.get(f"/teacher/sessions?of={class_id}")
    assert find_all(r">(Pupil [^<]+)<", class_page) == ["Pupil 01 (2)", "Pupil 02", "Pupil 01 (1)"]

    report_page = teacher.get(*find_all(r'href="(/teacher/report.*?)"', class_page))
    assert "3 students" in report_page.text
    assert "Not finished: 2 of 3 tests." in report_page.text
    assert set(find_all(r">(Pupil [^<]+)</a>", report_page)) == {
        "Pupil 01 (1) (not finished)",
        "Pupil 02 (not finished)",
        "Pupil 01 (2)",
    }

    students = host_client.get("/report", params={"class": class_id}).json()["students"]
    assert [student["session"] for student in students] == session_ids
    assert [student["finished"] for student in students] == [False, False, True]


def test_class_page_counts_skips_separately(host_client):
    teacher = sign_in(host_client)
    class_id = create_class(teacher)
    session_id = add_student(host_client, class_id, "Pupil 01", 1)
    for _ in range(2):
        post_answer(host_client, host_client.get(f"/sessions/{session_id}").json(), skip=True)
    page = teacher.get(f"/teacher/sessions?of={class_id}")
    assert find_all(r'<td class="number optional">(\d+)', page) == ["1"]
    assert "2 skipped" in page.text
    assert "on question 4" in page.text


@pytest.mark.parametrize("answer_counts", [(0, 2, 0), (0,)])
def test_class_download_includes_students_without_answers(host_client, tmp_path, answer_counts):
    teacher = sign_in(host_client)
    class_id = create_class(teacher)
    for answer_count in answer_counts:
        add_student(host_client, class_id, "Pupil 01", answer_count)
    path = tmp_path / "answers.csv"
    path.write_bytes(teacher.get(f"/teacher/answers?of={class_id}").content)
    responses = dx.load_responses(BANK, path)
    assert tuple(len(responses.answers(row)) for row in range(len(responses))) == answer_counts
    # The API's export is released as one row per answer.
    _, *export_lines = host_client.get("/export?bank=fractions").text.splitlines()
    assert len(export_lines) == sum(answer_counts)


def test_class_page_revision_tracks_changes(host_client):
    teacher = sign_in(host_client)
    class_id = create_class(teacher)
    url = f"/teacher/sessions?of={class_id}"

    def poll_revision(known_revision):
        (revision,) = find_all(
            'data-revision="(.*?)"', teacher.get(f"{url}&revision={known_revision}")
        )
        assert teacher.get(f"{url}&revision={revision}").status_code == 204
        return revision

    revision = poll_revision("")
    first_id, second_id = (add_student(host_client, class_id, "Pupil 01") for _ in range(2))
    revision = poll_revision(revision)
    post_answer(host_client, host_client.get(f"/sessions/{second_id}").json(), skip=True)
    revision = poll_revision(revision)
    host_client.delete(f"/sessions/{first_id}")
    poll_revision(revision)


def test_resume_code_from_teacher_reopens_test(host_client):
    teacher = sign_in(host_client)
    class_id = create_class(teacher)
    session_id = add_student(host_client, class_id, "Pupil 01", 2)

    def issue_code(request_id):
        url = f"/teacher/sessions/{session_id}/resume?of={class_id}"
        page = teacher.post(url, data={"request_id": request_id})
        return find_all('id="resume-code">(.*?)<', page)[0]

    old_code, new_code, repeated_code = map(issue_code, ["first", "second", "second"])
    assert new_code == repeated_code
    student = create_browser_client(host_client)
    form = {"code": host_client.service.classes.get_class("administrator", class_id).code}
    assert student.post("/resume", data=form | {"resume_code": old_code}).status_code == 403
    assert "Question 3" in student.post("/resume", data=form | {"resume_code": new_code}).text
    other_class_url = f"/teacher/sessions/{session_id}/resume?of={create_class(teacher)}"
    assert teacher.post(other_class_url).status_code == 404


def test_report_json_matches_command(start_worker, sqlite_path, run_cli, tmp_path):
    old_client = start_worker(sqlite_path, build_fractions_bank(key_shift=1))
    old_version = create_session(old_client, examinee="S00")["version"]
    host_client = start_worker(sqlite_path)
    finish_session(host_client, create_session(host_client, examinee="S01"))
    finish_session(host_client, create_session(host_client, examinee="S02"), lambda _: "a")
    dx.save_bank(BANK, tmp_path / "bank.toml")
    (tmp_path / "answers.csv").write_bytes(host_client.get("/export?bank=fractions").content)
    _, stdout, _ = run_cli("report", tmp_path / "bank.toml", tmp_path / "answers.csv", "--json")
    expected = json.loads(stdout)

    report = host_client.get("/report?bank=fractions").json()
    assert report["omitted"] == 1
    assert report["groups"] == expected["groups"] != []
    for student, expected_student in zip(report["students"], expected["students"], strict=True):
        assert student["findings"] == expected_student["findings"]
        assert student["student"] == expected_student["student"]
    old_report = host_client.get(f"/report?bank=fractions&version={old_version}").json()
    assert [student["student"] for student in old_report["students"]] == ["S00"]
    assert host_client.get("/report?bank=unknown").status_code == 404


@pytest.mark.parametrize(
    ("server_policy", "fields", "is_custom"),
    [
        ({}, {"policy": {"selector": "InOrder"}}, False),
        ({"stop": "Conclusive(0.8)"}, {}, True),
        ({}, {"policy": {"stop": "Posterior(0.7)"}}, True),
        ({}, {"prior": {"multiplies": 0.9}}, True),
    ],
)
def test_report_gives_each_session_its_own_result(
    start_worker, sqlite_path, server_policy, fields, is_custom
):
    host_client = start_worker(sqlite_path, policy=server_policy)
    states = [finish_session(host_client, create_session(host_client, **f)) for f in (fields, {})]
    students = host_client.get("/report?bank=fractions").json()["students"]
    for student, state in zip(students, states, strict=True):
        assert student["found"] == [state["result"]["diagnosis"]] == ["adds-across"]
        assert student["findings"] == state["result"]["findings"]
        assert student["probabilities"] == pytest.approx(state["result"]["posterior"])
    teacher = sign_in(host_client)
    bank_page = teacher.get("/teacher/sessions?bank=fractions")
    report_page = teacher.get(*find_all(r'href="(/teacher/report.*?)"', bank_page))
    assert ("Given with other settings" in report_page.text) == is_custom
    assert ("passed a test at 95%" in report_page.text) != is_custom


def test_key_pages_revocation_ends_logins_and_closes_links(host_client):
    administrator = sign_in(host_client)

    def issue_key(**fields):
        page = administrator.post("/teacher/keys", data={"name": "Room 4", **fields})
        return find_all('id="key">(.*?)<', page)[0]

    teacher = sign_in(host_client, issue_key())
    create_class(teacher, title="Year 8")
    assert "Year 8" not in administrator.get("/teacher").text
    next_teacher = sign_in(host_client, issue_key(replace="1"))
    assert 'type="password"' in teacher.get("/teacher").text
    assert ">closed<" not in next_teacher.get("/teacher").text

    assert "revoked" in administrator.post("/teacher/keys/revoke", data={"name": "Room 4"}).text
    assert 'type="password"' in next_teacher.get("/teacher").text
    home_page = sign_in(host_client, issue_key(replace="1")).get("/teacher")
    assert "Year 8" in home_page.text
    assert ">closed<" in home_page.text


def test_class_page_in_browser_qr_code_live_update_and_local_time(
    start_thread_server, sqlite_path, page
):
    server = start_thread_server(sqlite_path)
    page.context.new_cdp_session(page).send(
        "Emulation.setTimezoneOverride", {"timezoneId": "Pacific/Kiritimati"}
    )
    page.clock.install()
    page.set_viewport_size(PHONE_VIEWPORT)
    page.goto(f"{server.base_url}/teacher")
    page.get_by_label("Key").fill(HOST_KEY)
    page.keyboard.press("Enter")
    page.get_by_label("Name of the class").fill("Class A")
    page.get_by_role("button", name="Make the link").click()
    link = page.locator("#link").inner_text()
    host_option = page.get_by_text("--host")
    assert host_option.evaluate("element => getComputedStyle(element).whiteSpace") == "nowrap"
    screenshot = page.get_by_alt_text("QR code").screenshot()
    assert zxingcpp.read_barcode(Image.open(io.BytesIO(screenshot))).text == link

    student_page = page.context.new_page()
    student_page.goto(link)
    student_page.get_by_label("Your name").fill("Pupil 01")
    student_page.keyboard.press("Enter")
    student_page.get_by_role("button", name="Skip").wait_for()
    page.bring_to_front()
    page.clock.fast_forward(3000)
    page.get_by_text("on question 1").wait_for()
    assert page.measure_overflow() == 0

    element = page.locator("p time")
    local_time = datetime.fromisoformat(element.get_attribute("datetime")) + timedelta(hours=14)
    assert f" {local_time.day}, {local_time.year}, {local_time:%-I:%M}" in element.inner_text()
