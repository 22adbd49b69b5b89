"""Completion reports, against the grade service of Open edX."""

import pytest

from tests.service.harness import build_auth_header
from tests.service.lti.harness import GRADE_SERVICE_CLAIM, Page, decode_claims, sign_in

BACKLOG_NOTICE = "has not yet accepted 1 finished test"

both_databases = pytest.mark.parametrize(
    "tool_database_url", ["sqlite_path", "postgres_url"], indirect=True
)


def get_platforms_page(component):
    sign_in(component.client, component.tool_url)
    return Page(component.client.get(f"{component.tool_url}/teacher/platforms"))


def retry_now(component):
    platforms_page = get_platforms_page(component)
    assert platforms_page.action.endswith("/retry")
    assert component.client.post(platforms_page.action).status_code == 303


@both_databases
def test_completion_is_sent_once_and_only_when_finished(component, tool_server):
    component.select_test()
    component.answer_item(component.run_launch(user="unfinished"))
    component.finish_test(component.run_launch(user="finished"))
    tool_server.send_completions(worker_count=3)
    assert component.list_grades() == [["finished", 1]]

    component.run_launch(user="finished")
    tool_server.send_completions()
    assert component.list_grades() == [["finished", 1]]


def test_completion_is_found_beyond_first_page(component, tool_server, monkeypatch):
    monkeypatch.setattr("diagnose.service.lti.completions.SCAN_PAGE_SIZE", 1)
    component.select_test()
    component.run_launch(user="abandoned")
    component.finish_test(component.run_launch(user="finished"))
    tool_server.send_completions(round_count=2)
    assert component.list_grades() == [["finished", 1]]


def test_completion_of_test_finished_through_api(component, tool_server):
    component.select_test()
    page = component.run_launch()
    answers_url = f"{component.tool_url}/sessions/{page.action.rpartition('/')[2]}/answers"
    headers = build_auth_header(page.fields["token"])
    item = {"id": page.fields["item"]}
    while item:
        body = {"item": item["id"], "skip": True}
        item = component.client.post(answers_url, json=body, headers=headers).json()["item"]
    tool_server.send_completions()
    assert component.list_grades() == [["student-1", 1]]


@both_databases
def test_completion_survives_outage(component, tool_server):
    component.select_test()
    component.finish_test(component.run_launch())
    component.client.put(f"{component.url}/outage")
    tool_server.send_completions()
    assert "responded with status 503" in get_platforms_page(component).text
    assert BACKLOG_NOTICE in component.run_launch(user="teacher-1", role="instructor").text

    component.client.delete(f"{component.url}/outage")
    tool_server.send_completions()
    assert component.list_grades() == []  # The retry is not due yet.
    retry_now(component)
    tool_server.send_completions()
    assert component.list_grades() == [["student-1", 1]]
    assert BACKLOG_NOTICE not in get_platforms_page(component).text


def test_completion_is_repeated_after_worker_dies_while_sending(
    component, tool_server, monkeypatch
):
    def fail_to_record(*arguments):
        raise RuntimeError("killed")

    component.select_test()
    component.finish_test(component.run_launch())
    monkeypatch.setattr("diagnose.service.lti.completions.MIN_RETRY_DELAY_SECONDS", 0)
    with monkeypatch.context() as patch, pytest.RaisesGroup(RuntimeError):
        patch.setattr(
            "diagnose.service.storage.lti_completions.CompletionRepository.record_delivery",
            fail_to_record,
        )
        tool_server.send_completions()
    for _ in range(2):
        tool_server.send_completions()
    # The platform accepted the repetition, which overwrites the score, and then it was dequeued.
    assert component.list_grades() == [["student-1", 1]] * 2


def test_completion_is_not_sent_to_unregistered_origin(component, tool_server):
    component.select_test()
    endpoint = decode_claims(component.authorize_login()[0].fields["id_token"])[GRADE_SERVICE_CLAIM]
    # This is the same platform, by a host name that is not registered.
    line_item_url = endpoint["lineitem"].replace("localhost", "127.0.0.1")
    claims = {GRADE_SERVICE_CLAIM: endpoint | {"lineitem": line_item_url}}
    component.finish_test(component.run_launch(claims))
    component.finish_test(component.run_launch(user="student-2"))
    for _ in range(2):
        tool_server.send_completions()
    assert component.list_grades() == [["student-2", 1]]
    assert "is not at a registered address" in get_platforms_page(component).text


def test_completion_waits_for_gradebook_column(component, tool_server):
    component.select_test()
    component.finish_test(component.run_launch({GRADE_SERVICE_CLAIM: None}))
    tool_server.send_completions()
    assert component.list_grades() == []
    component.run_launch()
    tool_server.send_completions()
    assert component.list_grades() == [["student-1", 1]]


def test_completion_waits_while_platform_is_removed(component, tool_server):
    component.select_test()
    page = component.run_launch()
    component.finish_test(page)
    platform_id = page.action.split("/")[-3]
    sign_in(component.client, component.tool_url)
    component.client.post(f"{component.tool_url}/teacher/platforms/{platform_id}/delete")
    assert component.start_login().status_code == 403
    assert component.answer_item(page).status_code == 404
    tool_server.send_completions()
    assert component.list_grades() == []

    component.register_platform()
    tool_server.send_completions()
    assert component.list_grades() == [["student-1", 1]]
    assert "You have finished" in component.run_launch().text
