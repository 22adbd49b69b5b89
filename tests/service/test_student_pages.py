"""Who may reach a test through the student's pages, and what counts as an answer."""

import re
from functools import partial
from urllib.parse import unquote

import pytest
import sqlalchemy as sa

import diagnose as dx
from diagnose.service import students
from diagnose.service.storage.tables import classes
from tests.service.harness import build_typed_bank
from tests.service.teacher_client import create_browser_client
from tests.service.test_pages import (
    create_class_code,
    find_field_value,
    find_item_id,
    find_test_path,
    finish_test,
    submit_answer_form,
    submit_join_form,
)
from tests.service.test_sessions import run_concurrently


def find_resume_code(page):
    return re.search(r'id="resume-code">(.*?)<', page.text)[1]


def list_answer_counts(host_client):
    return [state["answered"] for state in host_client.get("/sessions").json()["sessions"]]


def assert_is_locked(page):
    assert not find_item_id(page)
    assert "Pupil" not in page.text


@pytest.mark.parametrize("ending", ["leave", "next student", "idle", "resumed elsewhere"])
def test_ended_access_stores_no_answer(host_client, start_worker, database_url, ending):
    code = create_class_code(host_client)
    browser = create_browser_client(host_client)
    page = submit_join_form(browser, code=code, name="Pupil 01")
    assert "Max-Age=900" in page.headers["Set-Cookie"]
    cookie = browser.cookies["diagnose-seat"]
    # The change is made on another worker, so the first has a stale snapshot in its cache.
    other_browser = create_browser_client(start_worker(database_url))
    other_browser.cookies = browser.cookies
    if ending == "leave":
        token = find_field_value(page, "token")
        other_browser.post(f"{find_test_path(page)}/leave", data={"token": token})
    elif ending == "next student":
        submit_join_form(other_browser, code=code, name="Pupil 02")
    elif ending == "idle":
        cookie = ""
    else:
        other_browser.post("/resume", data={"code": code, "resume_code": find_resume_code(page)})
    browser.headers["Cookie"] = f"diagnose-seat={cookie}"
    refusal = submit_answer_form(browser, page, option="a")
    assert_is_locked(refusal)
    assert "not saved" in refusal.text
    assert not any(list_answer_counts(host_client))


def test_cookie_alone_opens_nothing(host_client):
    browser = create_browser_client(host_client)
    page = submit_join_form(browser, code=create_class_code(host_client), name="Pupil 01")
    assert_is_locked(browser.get(find_test_path(page)))
    assert_is_locked(browser.post(find_test_path(page), data={"token": ""}))


def test_resume_code_works_only_in_its_class_until_replaced(host_client):
    code, other_code = create_class_code(host_client), create_class_code(host_client)
    browser = create_browser_client(host_client)
    page = submit_join_form(browser, code=code, name="Pupil 01")
    session_id = find_test_path(page).removeprefix("/test/")
    resume_code = find_resume_code(page)
    assert resume_code not in submit_answer_form(browser, page, skip="1").text

    def resume_test(**fields):
        return browser.post("/resume", data=fields)

    assert "Question 1" in submit_join_form(browser, code=other_code, name="Pupil 01").text
    assert_is_locked(resume_test(code=other_code, resume_code=resume_code))
    assert_is_locked(resume_test(code=code, resume_code=""))
    assert "Question 2" in resume_test(code=code, resume_code=resume_code.lower()).text
    new_code = students.issue_resume_code(host_client.service, session_id, "another secret")
    assert_is_locked(resume_test(test=session_id, resume_code=resume_code))
    page = resume_test(test=session_id, resume_code=new_code)
    assert "You have finished" in finish_test(browser, page).text


def test_returning_student_is_not_led_into_second_test(host_client):
    code = create_class_code(host_client)
    browser = create_browser_client(host_client)
    page = finish_test(browser, submit_join_form(browser, code=code, name="Pupil 01"))
    browser.cookies.clear()
    assert "This test is finished" in browser.get(find_test_path(page)).text
    page = submit_join_form(browser, code=code, name="pupil  01")
    assert "nothing more to do" in page.text
    assert not find_item_id(page)
    assert len(list_answer_counts(host_client)) == 1


def test_repeated_start_counts_once(host_client):
    browser = create_browser_client(host_client)
    fields = {
        "code": create_class_code(host_client),
        "name": "Pupil 01",
        "form_secret": find_field_value(browser.get("/"), "form_secret"),
    }
    pages = run_concurrently([partial(submit_join_form, browser, **fields)] * 4)
    assert {page.text for page in pages} == {pages[0].text}
    assert "Question 2" in submit_answer_form(browser, pages[0], skip="1").text
    assert not find_item_id(submit_join_form(browser, **fields))
    assert list_answer_counts(host_client) == [1]


def test_answer_after_host_finishes_is_reported_as_not_saved(host_client):
    browser = create_browser_client(host_client)
    page = submit_join_form(browser, code=create_class_code(host_client), name="Pupil 01")
    host_client.post(find_test_path(page).replace("test", "sessions") + "/finish")
    assert "not saved" in submit_answer_form(browser, page, option="a").text
    assert list_answer_counts(host_client) == [0]


def test_typed_item_asks_again_and_hides_listed_answers(start_worker, sqlite_path):
    bank = build_typed_bank()
    host_client = start_worker(sqlite_path, bank)
    browser = create_browser_client(host_client)
    page = submit_join_form(browser, code=create_class_code(host_client, "typed"), name="S01")
    for text in ("<b>half", " ", "1" * 2000):
        page = submit_answer_form(browser, page, text=text)
        assert "Type just a number" in page.text
        assert f'value="{text.replace("<b>", "&lt;b&gt;")}"' in page.text
    assert list_answer_counts(host_client) == [0]
    item = bank.items[bank.space.item_indices[unquote(find_item_id(page))]]
    assert not any(option.id in page.text for option in item.options[:2])
    assert "Question 2" in submit_answer_form(browser, page, text="-1 1/2").text


@pytest.mark.parametrize("shows_results", [False, True])
def test_closing_page_shows_result_only_if_class_does(start_worker, sqlite_path, shows_results):
    bank = dx.load_bank("decimals")
    hypothesis = bank.hypotheses[0]
    host_client = start_worker(sqlite_path, bank)
    browser = create_browser_client(host_client)
    page = submit_join_form(browser, code=create_class_code(host_client, "decimals"), name="S01")
    if shows_results:
        statement = sa.update(classes).values(shows_results=True)
        host_client.service.database.execute_statement(statement)
    while item_id := find_item_id(page):
        assert hypothesis.name not in page.text
        options = bank.items[bank.space.item_indices[item_id]].options
        option = max(options, key=lambda option: (hypothesis.id in option.keys, option.correct))
        page = submit_answer_form(browser, page, option=option.id)
    assert (hypothesis.name in page.text) == shows_results
    assert (hypothesis.advice[:20] in page.text) == shows_results


@pytest.mark.parametrize("path", ["/", "/resume"])
@pytest.mark.parametrize("ending", ["leave", "next student", "idle"])
def test_form_from_history_opens_nothing_after_access_ends(start_worker, sqlite_path, path, ending):
    host_client = start_worker(sqlite_path)
    code = create_class_code(host_client)
    browser = create_browser_client(host_client)
    form = {"code": code, "form_secret": find_field_value(browser.get(path), "form_secret")}
    if path == "/":
        form["name"] = "Pupil 01"
    else:
        first_page = submit_join_form(browser, code=code, name="Pupil 01")
        form["resume_code"] = find_resume_code(first_page)
    browser.post(path, data=form)
    reloaded_page = browser.post(path, data=form)
    assert find_item_id(reloaded_page)

    if ending == "leave":
        token = find_field_value(reloaded_page, "token")
        browser.post(f"{find_test_path(reloaded_page)}/leave", data={"token": token})
    elif ending == "next student":
        submit_join_form(browser, code=code, name="Pupil 02")
    else:
        browser.cookies.delete("diagnose-seat")
    assert_is_locked(browser.post(path, data=form))
