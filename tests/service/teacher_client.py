"""Requests as a teacher's browser makes them."""

import re
from html import unescape

from fastapi.testclient import TestClient

from tests.service.harness import HOST_KEY, get_misconception_option, post_answer


def create_browser_client(host_client, base_url="http://testserver"):
    """Return a client of the same worker and event loop, which submits forms as a page does."""
    client = TestClient(host_client.app, base_url, headers={"Sec-Fetch-Site": "same-origin"})
    client.portal = host_client.portal
    return client


def sign_in(host_client, key=HOST_KEY):
    """Return a client of the same worker that has the login cookie of `key`."""
    teacher = create_browser_client(host_client)
    assert "Your classes" in teacher.post("/teacher/sign-in", data={"key": key}).text
    return teacher


def create_class(teacher, test="fractions", title="Class A"):
    """Return the id of a new class."""
    page = teacher.post("/teacher/classes", data={"title": title, "test": test})
    assert page.is_success, page.text
    return page.url.params["of"]


def add_student(host_client, class_id, name, answer_count=0):
    """Return the id of a new test in the administrator's class, after `answer_count` answers."""
    snapshot, _ = host_client.service.start_session(
        "administrator", "fractions", None, name, class_id=class_id
    )
    state = host_client.get(f"/sessions/{snapshot.record.id}").json()
    while state["item"] and state["answered"] < answer_count:
        option_id = get_misconception_option(state["item"]["id"])
        state = post_answer(host_client, state, option=option_id).json()
    return state["id"]


def find_all(pattern, page):
    """Return the unescaped matches of `pattern` in a page."""
    return [unescape(match) for match in re.findall(pattern, page.text)]
