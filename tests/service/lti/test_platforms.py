"""Registration, the tool's key, framing and outbound requests."""

import contextlib
import http.server
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import jwt
import pytest
import requests
from cryptography.hazmat.primitives.asymmetric import rsa
from hypothesis import example, given, settings
from hypothesis import strategies as st

from diagnose.service.lti.registration import parse_origin
from tests.service.harness import HOST_KEY, TIMEOUT_SECONDS, build_auth_header, create_session
from tests.service.lti.harness import (
    CLAIM,
    PLATFORM_KEY,
    create_client,
    decode_claims,
    sign_claims,
    sign_in,
)

FRACTIONS = {CLAIM + "custom": {"bank": "fractions"}}


class KeySetHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.request_paths.append(self.path)
        self.server.has_request.set()
        self.server.may_respond.wait(TIMEOUT_SECONDS)
        self.send_response(self.server.status_code)
        self.send_header("Location", "/redirected")
        self.end_headers()
        self.wfile.write(self.server.body.encode())

    def log_message(self, *arguments):
        pass


def serialize_key_set(private_key, key_id):
    public_key = jwt.algorithms.RSAAlgorithm.to_jwk(private_key.public_key(), as_dict=True)
    return json.dumps({"keys": [public_key | {"kid": key_id}]})


@pytest.fixture
def key_server(component):
    """A server that replaces the component's key set URL, and records its requests."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), KeySetHandler) as server:
        server.status_code = 200
        server.body = serialize_key_set(PLATFORM_KEY, "platform-key")
        server.request_paths = []
        server.has_request = threading.Event()
        server.may_respond = threading.Event()
        server.may_respond.set()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        with contextlib.ExitStack() as stack:
            stack.callback(server.shutdown)
            component.register_platform(key_set_url=f"http://127.0.0.1:{server.server_port}/keys")
            yield server


def test_registration_needs_administrator(component, tool_server):
    teacher_key = tool_server.service.authenticator.issue_key("teacher")
    url = f"{component.tool_url}/teacher/platforms"
    key_set = component.client.get(f"{component.tool_url}/lti/keys").json()
    platform_id = component.authorize_login()[0].action.split("/")[-2]
    for key in (None, teacher_key):
        if key:
            sign_in(component.client, component.tool_url, key)
        assert "Open edX" not in component.client.get(url).text
        for path in ("", "/key", f"/{platform_id}/delete", f"/{platform_id}/retry"):
            fields = component.registration | {"deployment_ids": "2"}
            assert component.client.post(url + path, data=fields).status_code != 303
    assert "item" in component.run_launch(FRACTIONS).fields
    assert component.client.get(f"{component.tool_url}/lti/keys").json() == key_set


def test_platform_removal_signs_out_its_instructors(component):
    results_page = component.run_launch(FRACTIONS, user="teacher-1", role="instructor")
    component.submit_form(results_page, "sign-in")
    home_url = f"{component.tool_url}/teacher"
    assert "Mathematics 7" in component.client.get(home_url).text
    with create_client() as client:
        sign_in(client, component.tool_url)
        client.post(f"{home_url}/platforms/{results_page.action.split('/')[-2]}/delete")
        assert "Register a platform" in client.get(f"{home_url}/platforms").text
    assert "Mathematics 7" not in component.client.get(home_url).text
    assert component.submit_form(results_page, "sign-in").status_code == 404


def test_registration_invalid_fields_are_reported(component):
    for field_name, value in [
        ("token_url", "http://lms.example/token"),
        ("key_set_url", "file:///keys"),
        ("authorization_url", "javascript:alert(1)"),
        ("issuer", "lms.example"),
        ("other_origins", "https://lms.example https://*.example"),
        ("other_origins", "https://lms.example;script-src"),
        ("client_id", " "),
        ("deployment_ids", ","),
        ("name", "a\x00"),
    ]:
        response = component.register_platform(**{field_name: value})
        assert response.status_code == 422, field_name
        rejected_field = response.text.rpartition(f'name="{field_name}"')[2].partition("</label>")[
            0
        ]
        assert 'role="alert"' in rejected_field


def test_frame_ancestors_are_registered_origins(component):
    component.register_platform(
        other_origins="https://Studio.example:443/home, https://apps.example:8443"
    )
    expected_policy = (
        f"frame-ancestors 'self' {component.platform_url} "
        "https://apps.example:8443 https://studio.example"
    )
    launch_page, _ = component.authorize_login()
    test_page = component.run_launch(FRACTIONS)
    error_page = component.submit_form(launch_page)
    for page in (component.start_login(), launch_page, test_page, error_page):
        assert page.response.headers["content-security-policy"] == expected_policy
        assert "x-frame-options" not in page.response.headers
    for path in ("/", "/teacher", "/teacher/platforms", "/lti/keys", "/lti/login"):
        assert component.client.get(component.tool_url + path).headers["x-frame-options"] == "DENY"


def test_tool_key_replacement_is_followed_by_platform(component):
    (old_key,) = component.client.get(f"{component.tool_url}/lti/keys").json()["keys"]
    assert set(old_key) == {"kty", "kid", "n", "e", "alg", "use"}
    sign_in(component.client, component.tool_url)
    component.client.post(f"{component.tool_url}/teacher/platforms/key")
    response_token = component.select_test().fields["JWT"]
    (new_key,) = component.client.get(f"{component.tool_url}/lti/keys").json()["keys"]
    assert jwt.get_unverified_header(response_token)["kid"] == new_key["kid"] != old_key["kid"]


def test_platform_key_set_is_cached_and_refreshed(component, key_server, tool_server):
    recent_fetches = {}  # Unlike the cache that it replaces, it does not depend on the clock.
    tool_server.app.state.lti_tool.platform_keys._recent_fetches = recent_fetches
    new_key = rsa.generate_private_key(65537, 2048)
    assert "item" in component.run_launch(FRACTIONS).fields
    key_server.body = serialize_key_set(new_key, "new-key")
    launch_page, verifier = component.authorize_login()
    claims = decode_claims(launch_page.fields["id_token"]) | FRACTIONS
    fields = {"id_token": sign_claims(claims, new_key, key_id="new-key"), "verifier": verifier}
    assert component.submit_form(launch_page, **fields).status_code == 403
    assert len(key_server.request_paths) == 1

    recent_fetches.clear()
    assert "item" in component.submit_form(launch_page, **fields).fields
    assert len(key_server.request_paths) == 2


@pytest.mark.parametrize(
    ("status_code", "body", "message"),
    [(302, "", "status 302"), (200, "<html>", "not a JSON Web Key Set")],
)
def test_platform_key_set_failure_is_reported(component, key_server, status_code, body, message):
    key_server.status_code = status_code
    key_server.body = body
    page = component.run_launch(FRACTIONS)
    assert page.status_code == 502
    assert message in page.text
    assert key_server.request_paths == ["/keys"]


def test_unresponsive_platform_blocks_no_other_request(component, key_server):
    key_server.may_respond.clear()
    with ThreadPoolExecutor(1) as executor, create_client(base_url=component.tool_url) as client:
        launch = executor.submit(component.run_launch, FRACTIONS)
        assert key_server.has_request.wait(TIMEOUT_SECONDS)
        client.headers.update(build_auth_header(HOST_KEY))
        create_session(client)
        assert not launch.done()
        key_server.may_respond.set()
        assert "item" in launch.result().fields


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*"a.:/@\\#?%8 \t\né", "lms.example", "443"]), max_size=7))
@example(["lms.example", "\\", "@", "a"])
@example(["lms.example", ":", "443", "/", "@", "a"])
def test_parse_origin_agrees_with_http_client(parts):
    url = "https://" + "".join(parts)
    if origin := parse_origin(url):
        with contextlib.suppress(requests.exceptions.InvalidURL):
            target = urlsplit(requests.Request("GET", url).prepare().url)
            assert target.netloc.removesuffix(":443") == origin.removeprefix("https://")
