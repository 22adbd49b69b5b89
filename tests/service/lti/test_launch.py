"""Launches and deep linking, against Open edX."""

import base64
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, urlsplit

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.service.harness import BANK, HOST_KEY, build_auth_header
from tests.service.lti.harness import (
    CLAIM,
    DEEP_LINKING_CLAIM,
    Component,
    Page,
    decode_claims,
    sign_claims,
)

ROLE = "http://purl.imsglobal.org/vocab/lis/v2/"
FRACTIONS = {CLAIM + "custom": {"bank": "fractions"}}
INSTRUCTOR = {"user": "teacher-1", "role": "instructor"}

both_databases = pytest.mark.parametrize(
    "tool_database_url", ["sqlite_path", "postgres_url"], indirect=True
)


def build_unsigned_token(header_json):
    return base64.urlsafe_b64encode(header_json.encode()).decode().rstrip("=") + ".e30."


def get_session_id(page):
    return page.action.rpartition("/")[2]


@both_databases
def test_launch_runs_selected_topic_and_resumes(component):
    component.select_test("fractions\tSmall")
    first_page = component.run_launch(name="Pupil <01>")
    second_page = component.answer_item(first_page)

    resumed_page = component.run_launch()
    assert get_session_id(resumed_page) == get_session_id(first_page)
    assert resumed_page.fields["item"] == second_page.fields["item"]
    # The page of the earlier launch can no longer answer.
    assert component.answer_item(second_page).status_code == 403

    topics = {item.id: item.topic for item in BANK.items}
    while "item" in resumed_page.fields:
        assert topics[resumed_page.fields["item"]] == "Small"
        resumed_page = component.answer_item(resumed_page)
    assert "You have finished, Pupil &lt;01&gt;" in component.run_launch().text
    assert not component.client.cookies


def test_launch_separates_students_activities_and_courses(component):
    pages = [
        component.run_launch(FRACTIONS, name="Pupil 01"),
        component.run_launch(FRACTIONS, name="Pupil 01", user="student-2"),
        component.run_launch(FRACTIONS | {CLAIM + "resource_link": {"id": "another"}}),
        component.run_launch(FRACTIONS | {CLAIM + "context": {"id": "another"}}),
    ]
    assert len({get_session_id(page) for page in pages}) == len(pages)
    stolen_page = component.submit_form(pages[0], get_session_id(pages[1]), skip="1")
    assert stolen_page.status_code == 403


@both_databases
def test_launch_concurrent_first_launches_share_one_session(component):
    component.select_test()
    authorizations = [component.authorize_login() for _ in range(3)]
    with ThreadPoolExecutor(3) as executor:
        pages = executor.map(
            lambda pair: component.submit_form(pair[0], verifier=pair[1]), authorizations
        )
        assert len({get_session_id(page) for page in pages}) == 1


@both_databases
def test_launch_replay_is_refused(component):
    component.select_test()
    launch_page, verifier = component.authorize_login()
    with ThreadPoolExecutor(4) as executor:
        pages = list(
            executor.map(lambda _: component.submit_form(launch_page, verifier=verifier), range(4))
        )
    assert sorted(page.status_code for page in pages) == [200, 403, 403, 403]
    assert sum("used already" in page.text for page in pages) == 3


def test_launch_invalid_tokens_are_refused(component, subtests):
    launch_page, verifier = component.authorize_login()
    claims = decode_claims(launch_page.fields["id_token"]) | FRACTIONS
    client_id = claims["aud"]
    now = int(time.time())
    other_key = rsa.generate_private_key(65537, 2048)
    changed_claims = [
        ("Signature has expired", {"iat": now - 300, "exp": now - 120}),
        ("iat is more than", {"iat": now - 900}),
        ("not yet valid", {"iat": now + 900}),
        ("exp", {"exp": None}),
        ("Audience doesn", {"aud": "another-tool"}),
        ("aud", {"aud": None}),
        ("azp is not", {"aud": [client_id, "another-tool"], "azp": None}),
        ("azp is not", {"azp": "another-tool"}),
        ("Invalid issuer", {"iss": "https://another.example"}),
        ("is not registered", {CLAIM + "deployment_id": "2"}),
        ("not started in this browser", {"nonce": "0" * 64}),
        ("nonce: ", {"nonce": "é"}),
        ("version: ", {CLAIM + "version": "1.1"}),
        ("message_type: ", {CLAIM + "message_type": "LtiStartProctoring"}),
        ("sub: ", {"sub": None}),
        ("sub: ", {"sub": "a\x00"}),
        ("context: ", {CLAIM + "context": None}),
    ]
    tokens = [(reason, sign_claims(claims | change)) for reason, change in changed_claims] + [
        ("Signature verification failed", sign_claims(claims, other_key)),
        ("kid is not in", sign_claims(claims, other_key, key_id="another-key")),
        ("alg value is not allowed", sign_claims(claims, None, "none")),
        ("alg value is not allowed", sign_claims(claims, "secret" * 8, "HS256")),
        ("Not enough segments", "text"),
        ("Key ID", build_unsigned_token('{"alg": "RS256", "kid": []}')),
        ("critical", build_unsigned_token(r'{"alg": "RS256", "crit": ["\ud800"]}')),
        ("Invalid header", build_unsigned_token("[" * 20_000)),
    ]
    for reason, id_token in tokens:
        with subtests.test(reason):
            page = component.submit_form(launch_page, id_token=id_token, verifier=verifier)
            assert page.status_code == 403
            assert reason in page.text.partition("The launch was refused")[2]

    valid_token = sign_claims(claims | {"aud": ["another-tool", client_id]})
    for other_verifier in ("", claims["nonce"], component.authorize_login()[1]):
        page = component.submit_form(launch_page, id_token=valid_token, verifier=other_verifier)
        assert "not started in this browser" in page.text
    # The control: none of the refusals consumed the nonce, and signing again is not their cause.
    page = component.submit_form(launch_page, id_token=valid_token, verifier=verifier)
    assert "item" in page.fields


def test_launch_of_another_registration_is_refused(component):
    other_component = Component(component.client, component.platform_url, component.tool_url)
    assert "match 0 registered platforms" in other_component.start_login().text
    other_component.register_platform()
    other_page, _ = other_component.authorize_login()
    launch_page, verifier = component.authorize_login()
    page = component.submit_form(
        other_page, verifier=verifier, id_token=launch_page.fields["id_token"]
    )
    assert "Audience doesn" in page.text

    results_page = component.run_launch(FRACTIONS, **INSTRUCTOR)
    for path in ("report", "sign-in", "selection"):
        verifier = results_page.fields["verifier"]
        page = component.submit_form(other_page, path, verifier=verifier, test="fractions")
        assert page.status_code == 403


def test_launch_unusable_activity_is_explained(component):
    assert "No test has been chosen" in component.run_launch().text
    assert "No bank named" in component.run_launch({CLAIM + "custom": {"bank": "absent"}}).text
    assert "resource_link" in component.run_launch(FRACTIONS | {CLAIM + "resource_link": None}).text


def test_launch_unusual_claim_values_are_accepted(component):
    claims = {"name": "Pupil\x00\n\ud800" + "x" * 300, CLAIM + "context": {"id": 7, "title": None}}
    assert "Pupil ?xxx" in component.finish_test(component.run_launch(FRACTIONS | claims)).text


def test_login_by_post_without_client_id(component):
    login_url = component.start_login().response.url
    fields = dict(parse_qsl(login_url.query.decode()))
    del fields["client_id"]
    headers = {"Sec-Fetch-Site": "cross-site"}
    page = Page(
        component.client.post(login_url.copy_with(query=None), data=fields, headers=headers)
    )
    parameters = dict(parse_qsl(urlsplit(page.find_attribute("data-url")).query))
    assert parameters["client_id"] == component.registration["client_id"]
    assert parameters["lti_message_hint"] == fields["lti_message_hint"]
    assert parameters["redirect_uri"] == f"{component.tool_url}/lti/launch"


def test_instructor_sees_only_own_course(component):
    other_course = FRACTIONS | {CLAIM + "context": {"id": "another"}}
    component.answer_item(component.run_launch(FRACTIONS, name="Pupil 01"))
    other_page = component.answer_item(component.run_launch(other_course, name="Pupil 02"))

    results_page = component.run_launch(FRACTIONS, **INSTRUCTOR)
    report = component.submit_form(results_page).text
    assert "Pupil 01" in report
    assert "Pupil 02" not in report

    assert component.submit_form(results_page, "sign-in").status_code == 303
    client, tool_url = component.client, component.tool_url
    assert client.get(f"{tool_url}/teacher").text.count("Mathematics 7, fractions") == 1
    assert (
        client.get(f"{tool_url}/teacher/sessions/{get_session_id(other_page)}").status_code == 404
    )
    assert client.get(f"{tool_url}/teacher/platforms").status_code == 403
    listing = client.get(f"{tool_url}/sessions", headers=build_auth_header(HOST_KEY))
    assert listing.json()["sessions"] == []


def test_roles_other_than_course_instructor_see_no_results(component):
    def launch_with_roles(*roles, **query):
        claims = FRACTIONS | {CLAIM + "roles": [ROLE + role for role in roles]}
        return component.run_launch(claims, **query)

    assert "item" in launch_with_roles("institution/person#Instructor", "membership#Learner").fields
    assert "item" in component.run_launch(FRACTIONS, role="Community TA").fields
    assert launch_with_roles("membership#Mentor", "system/person#User").status_code == 403
    assert launch_with_roles("membership#Learner", deep_link=1, **INSTRUCTOR).status_code == 403

    designer_page = launch_with_roles("membership#ContentDeveloper", deep_link=1, **INSTRUCTOR)
    assert "JWT" in component.submit_form(designer_page, test="fractions").fields
    launch_page, student_verifier = component.authorize_login()
    component.submit_form(launch_page, verifier=student_verifier)
    for verifier in (designer_page.fields["verifier"], student_verifier, ""):
        for path in ("report", "sign-in"):
            assert component.submit_form(designer_page, path, verifier=verifier).status_code == 403


def test_deep_linking_echoes_data_and_checks_return_url(component):
    def request_selection(return_url):
        settings = {
            "deep_link_return_url": return_url,
            "accept_types": ["ltiResourceLink"],
            "data": "opaque",
        }
        return component.run_launch({DEEP_LINKING_CLAIM: settings}, deep_link=1, **INSTRUCTOR)

    assert "not at a registered address" in request_selection(f"{component.tool_url}/x").text
    selection_page = request_selection(f"{component.platform_url}/return?a=1&b=2")
    assert component.submit_form(selection_page, test="absent").status_code == 422
    return_page = component.submit_form(selection_page, test="fractions\tsmall")
    assert return_page.action == f"{component.platform_url}/return?a=1&b=2"
    claims = decode_claims(return_page.fields["JWT"])
    assert claims["https://purl.imsglobal.org/spec/lti-dl/claim/data"] == "opaque"
    assert claims["https://purl.imsglobal.org/spec/lti-dl/claim/content_items"] == [
        {
            "type": "ltiResourceLink",
            "title": "fractions: Small",
            "url": f"{component.tool_url}/lti/launch",
            "lineItem": {"scoreMaximum": 1, "label": "fractions: Small"},
            "custom": {"bank": "fractions", "topic": "Small"},
        }
    ]


def test_instructor_grant_expires(component, monkeypatch):
    monkeypatch.setattr("diagnose.service.lti.routes.launch.LAUNCH_LIFETIME_SECONDS", 0)
    results_page = component.run_launch(FRACTIONS, **INSTRUCTOR)
    assert component.submit_form(results_page, "sign-in").status_code == 403
