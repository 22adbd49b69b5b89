"""The pages in Chromium, against a server process. `test_shared_computer` covers SQLite."""

from tests.helpers.browser import PHONE_VIEWPORT
from tests.service.harness import HOST_KEY, get_misconception_option

STUDENT_NAME = "Pupil 01"


def create_class_link(page, server):
    page.goto(f"{server.base_url}/teacher")
    page.get_by_label("Key").fill(HOST_KEY)
    page.keyboard.press("Enter")
    page.get_by_label("Name of the class").fill("Class A")
    page.get_by_role("button", name="Make the link").click()
    return page.locator("#link").inner_text()


def take_test_by_keyboard(page, class_link):
    """Answer every item, with a reload at the third, and return the (item, option) pairs."""
    page.goto(class_link)
    page.keyboard.press("Tab")
    page.keyboard.type(STUDENT_NAME)
    answers = []
    while True:
        with page.expect_navigation():
            page.keyboard.press("Enter")
        if not page.locator("fieldset").count():
            return answers
        item_id = page.locator("[name=item]").input_value()
        if len(answers) == 2:
            page.reload()
            assert page.locator("[name=item]").input_value() == item_id
        assert page.title() == f"Question {len(answers) + 1}"
        assert page.measure_overflow() == 0
        numerator, denominator = (
            element.bounding_box() for element in page.locator("legend mfrac > *").all()[:2]
        )
        assert numerator["y"] + numerator["height"] <= denominator["y"]
        option_id = get_misconception_option(item_id)
        answers.append((item_id, option_id))
        for key in ["Tab", "Space", *["ArrowDown"] * "abcd".index(option_id)]:
            page.keyboard.press(key)


def test_class_flow_on_phone_by_keyboard_with_reload(start_server, strictest_database_url, page):
    server = start_server("--db", strictest_database_url)
    request_urls = []
    page.on(
        "request",
        lambda request: request_urls.append(request.url + request.headers.get("referer", "")),
    )
    class_link = create_class_link(page, server)
    class_page_url = page.url
    teacher_cookies = page.context.cookies()
    page.context.clear_cookies()

    page.set_viewport_size(PHONE_VIEWPORT)
    answers = take_test_by_keyboard(page, class_link)
    assert f"You have finished, {STUDENT_NAME}" in page.inner_text("h1")
    assert len(answers) > 2

    host_client = server.create_client()
    (state,) = host_client.get("/sessions").json()["sessions"]
    steps = host_client.get(f"/sessions/{state['id']}/log").json()["steps"]
    assert [(step["item"], step["answer"]) for step in steps] == answers

    cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}
    _, token = cookies["diagnose-seat"].split(".")
    class_code = class_link.partition("#")[2]
    loggable_text = server.read_stderr() + server.read_stdout() + "".join(request_urls)
    assert not [secret for secret in (HOST_KEY, class_code, token) if secret in loggable_text]

    page.context.add_cookies(teacher_cookies)
    for link_name in ("Class report", STUDENT_NAME):
        page.goto(class_page_url)
        assert page.measure_overflow() == 0
        page.get_by_role("link", name=link_name).click()
        assert "adds-across" in page.inner_text("main")
