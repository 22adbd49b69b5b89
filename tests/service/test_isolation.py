"""No credential reads or changes another's data, on any route of the application."""

import pytest
from fastapi.routing import iter_route_contexts

from diagnose.service.app import create_app
from diagnose.service.dependencies import LOGIN_COOKIE
from diagnose.service.routes.student_pages import ACTIVE_SESSION_COOKIE
from diagnose.service.state import Settings
from diagnose.service.storage.records import ADMINISTRATOR_ID
from tests.service.harness import HOST_KEY, build_auth_header
from tests.service.route_access import ROUTE_ACCESS
from tests.service.tenant import Tenant, look_up_launch

SECRET_FIELDS = ("key", "token", "code", "resume_code", "verifier", "id_token")


def list_routes(app):
    """Return "METHOD /path" for each route. A mount or a WebSocket has the method "ANY"."""
    return {
        f"{method} {route.path}"
        for route in iter_route_contexts(app.routes)
        for method in getattr(route, "methods", None) or ["ANY"]
        if method != "HEAD"
    }


def send_request(client, route, url, secret, **tenants):
    """Send `secret` in every header, cookie and field that accepts one.

    Returns:
        The response, and the target's private words that it has and the request did not.
    """
    method, path = route.split()
    target = tenants["target"]
    body = ROUTE_ACCESS[route].body
    headers = build_auth_header(secret) | {
        "Sec-Fetch-Site": "same-origin",
        "Cookie": f"{LOGIN_COOKIE}={secret}; {ACTIVE_SESSION_COOKIE}={target.session_id}.{secret}",
    }
    is_api = path in client.app.openapi()["paths"]
    if isinstance(body, dict):
        fields = {name: value.format(**tenants) for name, value in body.items()}
        form = dict.fromkeys(SECRET_FIELDS, secret) | fields
        content = {"json": fields} if is_api else {"data": form}
    elif is_api:
        headers["Content-Type"] = "application/toml"
        content = {"content": body.format(**tenants)}
    else:
        content = {"files": {"file": (f"{target.bank}.toml", body.format(**tenants))}}
    url = url.format(**tenants)
    response = client.request(method, url, headers=headers, follow_redirects=False, **content)
    request_text = url + repr(content)
    response_text = response.text + repr(response.headers.multi_items())
    return response, {
        word for word in target.private_words if word in response_text and word not in request_text
    }


def test_route_access_lists_every_route(tmp_path):
    app = create_app(Settings(str(tmp_path / "unused.db"), "", frozendict(), frozendict()))
    assert list_routes(app) == ROUTE_ACCESS.keys(), "update tests/service/route_access.py"
    app.add_api_route("/new", lambda: None, include_in_schema=False)
    assert list_routes(app) - ROUTE_ACCESS.keys() == {"GET /new"}


@pytest.mark.parametrize("is_administrator", [False, True], ids=["named_key", "administrator"])
def test_routes_isolate_tenants(start_worker, sqlite_path, subtests, monkeypatch, is_administrator):
    monkeypatch.setattr("diagnose.service.lti.routes.launch.verify_launch", look_up_launch)
    host_client = start_worker(sqlite_path)
    service = host_client.service
    revoked_key = service.authenticator.issue_key("Revoked")
    service.credentials.revoke_key("Revoked")
    caller = Tenant(host_client)
    read_target = Tenant(host_client, is_administrator=is_administrator)
    for route in sorted(
        list_routes(host_client.app), key=lambda route: (route[:3] != "GET", route)
    ):
        with subtests.test(route):
            # The control of any other method may change the target, or use up its credential.
            is_read = route.startswith("GET ")
            target = (
                read_target if is_read else Tenant(host_client, is_administrator=is_administrator)
            )
            check_route(host_client, route, caller, target, revoked_key)


def check_route(host_client, route, caller, target, revoked_key):
    """Send the route's requests with each wrong credential, and then with the right one."""
    access = ROUTE_ACCESS[route]
    authenticator = host_client.service.authenticator
    is_administrator = target.owner_id == ADMINISTRATOR_ID
    classmate_token, classmate_code = target.add_classmate()
    administrator_secrets = {
        "administrator_key": HOST_KEY,
        "administrator_login": authenticator.create_login(ADMINISTRATOR_ID),
    }
    wrong_secrets = {
        "nothing": "",
        "revoked key": revoked_key,
        "classmate's token": classmate_token,
        "classmate's resume code": classmate_code,
        "other key": caller.key,
        "other login": authenticator.create_login(caller.owner_id, caller.key),
        "other class code": caller.class_code,
        "other course's grant": caller.grant,
        "other course's instructor": caller.create_launch("Instructor", "fractions"),
        "other course's student": caller.create_launch("Learner", "fractions"),
    }
    needs_administrator = access.credential in administrator_secrets
    if not (is_administrator or needs_administrator):
        wrong_secrets |= administrator_secrets

    initial_rows = target.fetch_rows()
    for name, secret in wrong_secrets.items():
        for url in access.urls:
            response, words = send_request(
                host_client, route, url, secret, target=target, caller=caller
            )
            assert response.status_code < 500, (name, url)
            assert not words, (name, url)
            if access.must_refuse:
                assert response.status_code >= 400 or "Sign in" in response.text, name
    assert target.fetch_rows() == initial_rows

    # The control shows that the request is valid, and that the checks above detect its effect.
    # No launch acts as the administrator.
    if access.credential and not (is_administrator and access.credential == "launch"):
        secret = administrator_secrets.get(access.credential) or getattr(target, access.credential)
        response, words = send_request(
            host_client, route, access.urls[0], secret, target=target, caller=caller
        )
        assert response.status_code < 400, response.text[-600:]
        assert access.must_refuse or words or target.fetch_rows() != initial_rows
