"""The whole flow in Chromium, in a cross-site frame with third-party cookies blocked."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers.browser import TIMEOUT_MILLISECONDS
from tests.service.harness import HOST_KEY, get_misconception_option, wait_until
from tests.service.lti.harness import Component

FIELD_LABELS = {
    "name": "Name",
    "issuer": "Issuer",
    "client_id": "Client ID",
    "deployment_ids": "Deployment IDs",
    "authorization_url": "Authentication request URL",
    "token_url": "Access token URL",
    "key_set_url": "Public keyset URL",
}


@pytest.fixture
def open_browser(tmp_path):
    """A function that starts Chromium with third-party cookies blocked, and returns its page."""
    executable_path = shutil.which("chromium")
    if not executable_path:
        pytest.skip("chromium is not on PATH")
    preferences_path = tmp_path / "profile" / "Default" / "Preferences"
    preferences_path.parent.mkdir(parents=True)
    preferences_path.write_text(json.dumps({"profile": {"cookie_controls_mode": 1}}))
    with sync_playwright() as playwright:

        def create_page(disabled_features):
            # This replaces Playwright's own list, which disables storage partitioning.
            context = playwright.chromium.launch_persistent_context(
                tmp_path / "profile",
                executable_path=executable_path,
                args=[f"--disable-features={disabled_features}"],
            )
            context.set_default_timeout(2 * TIMEOUT_MILLISECONDS)
            return context.pages[0]

        yield create_page


def register_component(page, component):
    page.goto(f"{component.tool_url}/teacher")
    page.get_by_label("Key").fill(HOST_KEY)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Learning platforms").click()
    for field_name, label in FIELD_LABELS.items():
        page.get_by_label(label).first.fill(component.registration[field_name])
    page.get_by_role("button", name="Register").click()
    page.get_by_role("heading", name="Open edX").wait_for()
    page.context.clear_cookies()


def answer_question(frame, question_number):
    frame.get_by_role("heading", name=f"Question {question_number}").wait_for()
    option_id = get_misconception_option(frame.locator("[name=item]").input_value())
    frame.locator(f"[name=option][value={option_id}]").check()
    frame.get_by_role("button", name="Next").click()
    frame.get_by_role("heading", name=f"Question {question_number}").wait_for(state="detached")


def test_course_flow_in_cross_site_frame(
    start_thread_server, sqlite_path, open_browser, client, platform_url, monkeypatch
):
    monkeypatch.setattr("diagnose.service.lti.completions.POLL_INTERVAL_SECONDS", 0.3)
    component = Component(client, platform_url, start_thread_server(sqlite_path).base_url)
    page = open_browser("Translate")
    register_component(page, component)
    frame = page.frame_locator("iframe")

    page.goto(f"{component.url}/unit?user=teacher-1&role=instructor&deep_link=1")
    frame.get_by_label("Test").select_option(label="fractions: only Large")
    frame.get_by_role("button", name="Add to the course").click()
    frame.get_by_text("successfully saved").wait_for()

    page.goto(f"{component.url}/unit?user=student-1&role=student&name=Pupil 01")
    answer_question(frame, 1)
    page.reload()
    answer_question(frame, 2)
    frame.get_by_role("heading").wait_for()
    cookie_script = "document.cookie = 'probe=1; SameSite=None; Secure', document.cookie"
    assert page.frames[1].evaluate(cookie_script) == ""
    question_number = 3
    while "finished" not in frame.get_by_role("heading", level=1).inner_text():
        answer_question(frame, question_number)
        question_number += 1
    wait_until(component.list_grades, 0.2)
    assert component.list_grades() == [["student-1", 1]]
    assert page.context.cookies() == []

    page.goto(f"{component.url}/unit?user=teacher-1&role=instructor")
    report = frame.frame_locator("iframe").locator("main")
    expect(report).to_contain_text("Pupil 01", timeout=4 * TIMEOUT_MILLISECONDS)
    expect(report).to_contain_text("adds-across")
    with page.context.expect_page() as new_tab:
        frame.get_by_role("button", name="Open the teacher's pages").click()
    new_tab.value.get_by_role("link", name="Mathematics 7, fractions: Large").wait_for()

    # The same course page, at an origin that is not registered, cannot frame the tool.
    unregistered_url = component.url.replace("localhost", "127.0.0.1")
    with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
        page.goto(f"{unregistered_url}/unit?user=student-1&role=student")


def test_launch_without_frame_storage_offers_new_tab(open_browser, component):
    component.select_test()
    page = open_browser("ThirdPartyStoragePartitioning")
    page.goto(f"{component.url}/unit?user=student-1&role=student")
    with page.context.expect_page() as new_tab:
        page.frame_locator("iframe").get_by_role("link", name="Open it in a new tab").click()
    tab = new_tab.value
    answer_question(tab, 1)

    # On a shared computer, the history does not lead the next student into the test.
    tab.get_by_role("heading", name="Question 2").wait_for()
    tab.goto(f"{component.tool_url}/teacher")
    for _ in range(2):
        tab.go_back()
        assert "This page has been closed" in tab.inner_text("main")
