"""The students' and teachers' pages, through an HTTP client that keeps cookies."""

import re
from html import unescape

import pytest
import sqlalchemy as sa

import diagnose as dx
from diagnose.service import class_reports, students
from diagnose.service.routes import class_pages, teacher_pages
from diagnose.service.storage.tables import logins
from tests.service.harness import (
    BANK,
    HOST_KEY,
    add_part_wording,
    build_fractions_bank,
    create_session,
    finish_session,
    get_misconception_option,
)
from tests.service.teacher_client import create_browser_client

HTML_INJECTION = '<img src=x onerror="alert(1)">'


def sign_in_teacher(host_client):
    teacher = create_browser_client(host_client)
    assert "Your classes" in teacher.post("/teacher/sign-in", data={"key": HOST_KEY}).text
    return teacher


def create_class(teacher, test="fractions", title="Class A"):
    """Return the URL of the new class's page, and its code."""
    page = teacher.post("/teacher/classes", data={"title": title, "test": test})
    return page.url, re.search(r"/#([-\w]+)", page.text)[1]


def create_class_code(host_client, test="fractions"):
    _, code = create_class(sign_in_teacher(host_client), test)
    return code


def submit_join_form(browser, **fields):
    return browser.post("/", data=fields)


def submit_answer_form(browser, page, **fields):
    hidden_fields = {"item": find_item_id(page), "token": find_field_value(page, "token")}
    return browser.post(find_test_path(page), data=hidden_fields | fields)


def find_field_value(page, field_name):
    return re.search(f'name="{field_name}" value="(.*?)"', page.text)[1]


def find_test_path(page):
    return find_links(page, "/test/")[0].removesuffix("/leave")


def find_item_id(page):
    match = re.search(r'name="item" value="(.*?)"', page.text)
    return match[1] if match else None


def find_links(page, prefix_pattern):
    links = re.findall(f'(?:href|action)="({prefix_pattern}.*?)"', page.text)
    return [unescape(link) for link in links]


def finish_test(student, page):
    """Answer every item, check that no page reveals a key, and return the last page."""
    while item_id := find_item_id(page):
        assert not re.search("|".join([*BANK.subjects, "correct"]), page.text)
        page = submit_answer_form(student, page, option=get_misconception_option(item_id))
    return page


def test_class_flow_with_reports_and_escaping(host_client):
    teacher = sign_in_teacher(host_client)
    class_url, code = create_class(teacher, "fractions\tSmall", HTML_INJECTION)
    for name in ("Pupil 01", "Pupil 01", HTML_INJECTION):
        student = create_browser_client(host_client)
        final_page = finish_test(
            student, submit_join_form(student, code=code.lower(), name=name, confirm=1)
        )
        assert "You have finished" in final_page.text
        assert "adds-across" not in final_page.text

    class_page = teacher.get(class_url)
    assert class_page.text.count("Shows “adds-across”") == 3
    (report_url,) = find_links(class_page, "/teacher/report")
    (export_url,) = find_links(class_page, "/teacher/answers")
    replay_url, delete_url, *_ = find_links(class_page, "/teacher/sessions/")
    report_page = teacher.get(report_url)
    pages = [final_page, class_page, report_page, teacher.get("/teacher"), teacher.get(replay_url)]
    for page in pages:
        assert page.is_success
        assert HTML_INJECTION not in page.text
        assert "&lt;img" in page.text
        assert page.headers["Cache-Control"] == "no-store"
    assert "3 students" in report_page.text
    assert teacher.get(export_url).text.count("Pupil 01") > 2
    assert teacher.post(delete_url).text.count("Shows “adds-across”") == 2


def test_bank_page_excludes_classes_and_groups_by_fingerprint(
    host_client, start_worker, database_url
):
    teacher = sign_in_teacher(host_client)
    _, code = create_class(teacher)
    assert find_item_id(
        submit_join_form(create_browser_client(host_client), code=code, name="Pupil 01")
    )
    finish_session(host_client, create_session(host_client, examinee="S01"))
    for examinee, bank in [
        ("S02", build_fractions_bank("Work out")),
        ("S03", build_fractions_bank(key_shift=1)),
    ]:
        client = start_worker(database_url, bank)
        finish_session(client, create_session(client, examinee=examinee))
    bank_page = teacher.get("/teacher/sessions?bank=fractions")
    assert "Pupil 01" not in bank_page.text
    reports = [teacher.get(url).text for url in find_links(bank_page, "/teacher/report")]
    reported_examinees = [set(re.findall(r"\bS0\d\b", report)) for report in reports]
    assert reported_examinees == [{"S03"}, {"S01", "S02"}]


def test_bank_page_pagination(host_client, monkeypatch):
    monkeypatch.setattr(class_pages, "PAGE_SIZE", 2)
    for index in range(5):
        create_session(host_client, examinee=f"S0{index}")
    teacher = sign_in_teacher(host_client)
    examinees = []
    next_queries = ["?bank=fractions"]
    while next_queries:
        page = teacher.get("/teacher/sessions" + next_queries[0])
        examinees += re.findall(r"<th>(S0\d)", page.text)
        next_queries = find_links(page, r"\?")
    assert examinees == ["S04", "S03", "S02", "S01", "S00"]


def test_class_report_covers_latest_sessions(host_client, monkeypatch):
    monkeypatch.setattr(class_reports, "MAX_SESSIONS_PER_REPORT", 2)
    for examinee in ("S01", "S02", "S03"):
        finish_session(host_client, create_session(host_client, examinee=examinee))
    teacher = sign_in_teacher(host_client)
    (report_url,) = find_links(teacher.get("/teacher/sessions?bank=fractions"), "/teacher/report")
    report = teacher.get(report_url).text
    assert "Left out: 1 test." in report
    assert set(re.findall(r"\bS0\d\b", report)) == {"S02", "S03"}


@pytest.mark.parametrize("query", ["", "?of=unknown"])
def test_delete_session_missing_or_unknown_group(start_worker, sqlite_path, query):
    host_client = start_worker(sqlite_path)
    session_id = create_session(host_client)["id"]
    page = sign_in_teacher(host_client).post(f"/teacher/sessions/{session_id}/delete{query}")
    assert page.status_code == 404
    assert "That did not work" in page.text
    assert host_client.get(f"/sessions/{session_id}").is_success


def test_join_form_preserves_submitted_code(host_client):
    student = create_browser_client(host_client)
    pages = [student.get("/"), submit_join_form(student, code="ABCD", name="Pupil 01")]
    codes = [re.search(r'name="code" value="(.*?)"', page.text, re.DOTALL)[1] for page in pages]
    assert codes == ["", "ABCD"]


def test_join_form_unknown_closed_or_full_class(host_client, monkeypatch):
    monkeypatch.setattr(students, "MAX_SESSIONS_PER_CLASS", 2)
    teacher = sign_in_teacher(host_client)
    student = create_browser_client(host_client)
    class_url, code = create_class(teacher)
    update_url = f"/teacher/classes/{class_url.params['of']}"

    def join_class(code=code, name="Pupil 01"):
        return submit_join_form(student, code=code, name=name, confirm=1)

    assert "No class has this code" in join_class("AAAA\0").text
    assert "Type your name" in join_class(name="  ").text
    first_page = join_class()
    teacher.post(update_url, data={"open": "0"})
    assert "closed" in join_class().text
    assert "finished" in finish_test(student, first_page).text
    teacher.post(update_url, data={"open": "1"})
    assert find_item_id(join_class())
    assert "takes 2 tests" in join_class().text


def test_answer_form_repeated_and_conflicting_submission(host_client):
    student = create_browser_client(host_client)
    page = submit_join_form(student, code=create_class_code(host_client), name="Pupil 01")
    texts = [submit_answer_form(student, page, option=option_id).text for option_id in "aab"]
    assert all("Question 2" in text for text in texts)
    assert ["first answer stands" in text for text in texts] == [False, False, True]


def test_answer_form_task_has_field_per_part(start_worker, sqlite_path):
    bank = add_part_wording(dx.load_bank("agouti"))
    host_client = start_worker(sqlite_path, bank)
    student = create_browser_client(host_client)
    page = submit_join_form(student, code=create_class_code(host_client, "agouti"), name="S01")
    last_options = dict(re.findall(r'type="radio" name="(.*?)" value="(.*?)"', page.text))
    submit_answer_form(student, page, **last_options)
    task = bank.items[bank.space.item_indices[find_item_id(page)]]
    session_id = find_test_path(page).removeprefix("/test/")
    (step,) = host_client.get(f"/sessions/{session_id}/log").json()["steps"]
    assert step["answer"] == {part.id: part.options[-1].id for part in task.parts}


def test_student_cookie_is_limited_to_its_session(host_client):
    class_url, code = create_class(sign_in_teacher(host_client))
    student = create_browser_client(host_client)
    other_student = create_browser_client(host_client)
    submit_join_form(student, code=code, name="Pupil 01")
    other_page = submit_join_form(other_student, code=code, name="Pupil 02")
    other_path = find_test_path(other_page)
    other_id = other_path.removeprefix("/test/")
    _, token = student.cookies["diagnose-seat"].split(".")
    student.headers["Cookie"] = f"diagnose-seat={other_id}.{token}; diagnose-teacher={token}"
    page = submit_answer_form(student, other_page, skip="1", token=token)
    assert page.status_code == 403
    assert "Pupil 02" not in page.text
    student.post(f"{other_path}/leave", data={"token": token})
    for route in [*teacher_pages.login_router.routes, *teacher_pages.router.routes]:
        path = route.path.replace("{id}", other_id)
        page = student.request(*route.methods, path, params=class_url.params, data={"key": token})
        assert 'type="password"' in page.text
    assert "Question 2" in submit_answer_form(other_student, other_page, skip="1").text


@pytest.mark.parametrize(
    ("headers", "expected_class_count"),
    [
        ({"Sec-Fetch-Site": "cross-site"}, 0),
        ({"Sec-Fetch-Site": "same-site", "Origin": "http://testserver:81"}, 0),
        ({"Origin": "http://testserver.example"}, 0),
        ({"Origin": "null"}, 0),
        ({}, 0),
        ({"Origin": "http://testserver"}, 1),
    ],
)
def test_form_requires_same_origin(start_worker, sqlite_path, headers, expected_class_count):
    host_client = start_worker(sqlite_path)
    teacher = sign_in_teacher(host_client)
    del teacher.headers["Sec-Fetch-Site"]
    teacher.post("/teacher/classes", data={"title": "A", "test": "fractions"}, headers=headers)
    assert len(host_client.service.classes.list_classes("administrator")) == expected_class_count


def test_login_ends_on_sign_out_key_change_or_expiry(host_client, start_worker, database_url):
    def is_signed_in(worker_client, login_token):
        headers = {"Cookie": f"diagnose-teacher={login_token}"}
        return (
            "Your classes"
            in create_browser_client(worker_client).get("/teacher", headers=headers).text
        )

    first_teacher = sign_in_teacher(host_client)
    first_token = first_teacher.cookies["diagnose-teacher"]
    second_token = sign_in_teacher(host_client).cookies["diagnose-teacher"]
    first_teacher.post("/teacher/sign-out")
    assert not is_signed_in(host_client, first_token)
    assert is_signed_in(start_worker(database_url), second_token)
    assert not is_signed_in(start_worker(database_url, key="another-key-of-the-host"), second_token)
    host_client.service.database.execute_statement(sa.update(logins).values(expires_at=0))
    assert not is_signed_in(host_client, second_token)


def test_login_cookie_attributes_over_https(start_worker, sqlite_path):
    browser = create_browser_client(start_worker(sqlite_path), "https://testserver")
    (redirect,) = browser.post("/teacher/sign-in", data={"key": HOST_KEY}).history
    cookie = redirect.headers["Set-Cookie"]
    assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(cookie.split("; "))
    assert HOST_KEY not in cookie
