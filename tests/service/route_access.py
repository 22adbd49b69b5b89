"""Who may use each route, and the requests that `test_isolation` sends to it.

Every route of the application needs an entry. Its URLs and fields are format strings, in which
`target` is the tenant whose data the request names, and `caller` is the tenant that sends it.
"""

from typing import NamedTuple


class Access(NamedTuple):
    """How to test one route.

    Attributes:
        credential: The attribute of `Tenant` with which the first request reads or changes the
            target's data; "administrator_key" or "administrator_login" if only the administrator
            may use the route; or None if the route is public, and concerns no tenant's data.
        urls: The URL of each request.
        body: The JSON object of an API route, the form of a page route, or a bank file's text.
        must_refuse: Whether a wrong credential must get an error or the sign-in form. It is set
            where the effect of a request is not visible in a tenant's data.
    """

    credential: str | None
    urls: tuple[str, ...]
    body: dict[str, str] | str
    must_refuse: bool


def build_access(credential, *urls, body=None, must_refuse=False, **fields):
    is_administrative = credential in ("administrator_key", "administrator_login")
    return Access(credential, urls, body or fields, must_refuse or is_administrative)


def in_each_group(url):
    """Return `url` with a query for the target's class, the caller's class, and each bank."""
    queries = (
        "of={target.class_id}",
        "of={caller.class_id}",
        "bank={target.bank}",
        "bank=fractions",
    )
    return [f"{url}{'&' if '?' in url else '?'}{query}" for query in queries]


SESSION = "/sessions/{target.session_id}"
CLASS = "/teacher/classes/{target.class_id}"
ANSWER = {"item": "{target.item_id}", "option": "a"}
BANK_FILE = "{caller.bank_file}"
PLATFORM = "/lti/{target.platform.id}"
# No request is sent to the platform, whose URLs have the test client's own host.
REGISTRATION = dict.fromkeys(["name", "client_id", "deployment_ids"], "a") | dict.fromkeys(
    ["issuer", "authorization_url", "token_url", "key_set_url"], "https://testserver"
)

ROUTE_ACCESS = {
    "GET /openapi.json": build_access(None, "/openapi.json"),
    "GET /health": build_access(None, "/health"),
    # Sessions
    "POST /sessions": build_access("key", "/sessions", bank="{target.bank}"),
    "GET /sessions": build_access(
        "key",
        "/sessions?limit=200",
        "/sessions?bank={target.bank}",
        "/sessions?examinee={target.examinee}",
    ),
    "DELETE /sessions": build_access("key", "/sessions?examinee={target.examinee}"),
    "GET /sessions/{id}": build_access("token", SESSION),
    "DELETE /sessions/{id}": build_access("key", SESSION),
    "POST /sessions/{id}/answers": build_access("token", f"{SESSION}/answers", **ANSWER),
    "POST /sessions/{id}/finish": build_access("key", f"{SESSION}/finish"),
    "GET /sessions/{id}/log": build_access("key", f"{SESSION}/log"),
    "GET /export": build_access("key", "/export?bank={target.bank}", "/export?bank=fractions"),
    # Banks, classes and keys
    "GET /banks": build_access("key", "/banks"),
    "GET /banks/{version}": build_access("key", "/banks/{target.version}"),
    "GET /banks/{version}/images/{digest}": build_access(None, "/banks/{target.version}/images/0"),
    "PUT /banks/{name}": build_access("key", "/banks/{target.bank}", body=BANK_FILE),
    "DELETE /banks/{name}": build_access("key", "/banks/{target.bank}"),
    "GET /classes": build_access("key", "/classes"),
    "GET /report": build_access(
        "key",
        "/report?class={target.class_id}",
        "/report?bank={target.bank}",
        "/report?bank=fractions",
    ),
    "GET /keys": build_access("administrator_key", "/keys"),
    "POST /keys": build_access("administrator_key", "/keys", name="{target.key_name} 2"),
    "DELETE /keys": build_access("administrator_key", "/keys?name={target.key_name}"),
    # The student's pages
    "GET /": build_access(None, "/"),
    "POST /": build_access("class_code", "/", name="{target.examinee} 2"),
    "GET /resume": build_access(None, "/resume"),
    "POST /resume": build_access("resume_code", "/resume", test="{target.session_id}"),
    "GET /test/{id}": build_access(None, "/test/{target.session_id}"),
    "POST /test/{id}": build_access("token", "/test/{target.session_id}", **ANSWER),
    "POST /test/{id}/leave": build_access("token", "/test/{target.session_id}/leave"),
    # The teacher's pages
    "POST /teacher/sign-in": build_access("key", "/teacher/sign-in"),
    "POST /teacher/sign-out": build_access("login", "/teacher/sign-out"),
    "GET /teacher": build_access("login", "/teacher"),
    "GET /teacher/keys": build_access("administrator_login", "/teacher/keys"),
    "POST /teacher/keys": build_access(
        "administrator_login", "/teacher/keys", name="{target.key_name}", replace="1"
    ),
    "POST /teacher/keys/revoke": build_access(
        "administrator_login", "/teacher/keys/revoke", name="{target.key_name}"
    ),
    "POST /teacher/classes": build_access(
        "login", "/teacher/classes", title="A", test="{target.bank}"
    ),
    "POST /teacher/classes/{id}": build_access("login", CLASS, title="A"),
    "POST /teacher/classes/{id}/delete": build_access("login", f"{CLASS}/delete"),
    "GET /teacher/classes/{id}/link": build_access("login", f"{CLASS}/link"),
    "GET /teacher/sessions": build_access("login", *in_each_group("/teacher/sessions")),
    "GET /teacher/report": build_access(
        "login", *in_each_group("/teacher/report?fingerprint={target.fingerprint}")
    ),
    "GET /teacher/answers": build_access("login", *in_each_group("/teacher/answers")),
    "GET /teacher/sessions/{id}": build_access("login", f"/teacher{SESSION}"),
    "POST /teacher/sessions/{id}/resume": build_access(
        "login", *in_each_group(f"/teacher{SESSION}/resume")
    ),
    "POST /teacher/sessions/{id}/delete": build_access(
        "login", *in_each_group(f"/teacher{SESSION}/delete")
    ),
    "GET /teacher/banks": build_access("login", "/teacher/banks"),
    "POST /teacher/banks": build_access("login", "/teacher/banks", body=BANK_FILE),
    "GET /teacher/banks/check": build_access("login", "/teacher/banks/check?name={target.bank}"),
    "POST /teacher/banks/withdraw": build_access(
        "login", "/teacher/banks/withdraw", name="{target.bank}"
    ),
    "GET /teacher/banks/try": build_access("login", "/teacher/banks/try?test={target.bank}"),
    "POST /teacher/banks/try": build_access(
        "login", "/teacher/banks/try?test={target.bank}", seed="0", answers="{{}}", **ANSWER
    ),
    # Learning platforms
    "GET /lti/keys": build_access(None, "/lti/keys"),
    "GET /lti/login": build_access(None, "/lti/login?iss={target.platform.issuer}&login_hint=a"),
    "POST /lti/login": build_access(
        None, "/lti/login", iss="{target.platform.issuer}", login_hint="a"
    ),
    "POST /lti/launch": build_access(None, "/lti/launch", state="{target.platform.id}-" + "0" * 64),
    "POST /lti/{platform_id}/enter": build_access("launch", f"{PLATFORM}/enter"),
    "GET /lti/{platform_id}/tests/{id}": build_access(
        None, f"{PLATFORM}/tests/{{target.session_id}}"
    ),
    "POST /lti/{platform_id}/tests/{id}": build_access(
        "token", f"{PLATFORM}/tests/{{target.session_id}}", **ANSWER
    ),
    "POST /lti/{platform_id}/selection": build_access(
        "grant", f"{PLATFORM}/selection", test="{target.bank}", must_refuse=True
    ),
    "POST /lti/{platform_id}/report": build_access("grant", f"{PLATFORM}/report"),
    "POST /lti/{platform_id}/sign-in": build_access("grant", f"{PLATFORM}/sign-in"),
    "GET /teacher/courses": build_access("administrator_login", "/teacher/courses"),
    "POST /teacher/courses/sign-in": build_access(
        "administrator_login", "/teacher/courses/sign-in", course="{target.course_owner_id}"
    ),
    "POST /teacher/courses/delete": build_access(
        "administrator_login", "/teacher/courses/delete", course="{target.course_owner_id}"
    ),
    "GET /teacher/platforms": build_access("administrator_login", "/teacher/platforms"),
    "POST /teacher/platforms": build_access(
        "administrator_login", "/teacher/platforms", **REGISTRATION
    ),
    "POST /teacher/platforms/key": build_access("administrator_login", "/teacher/platforms/key"),
    "POST /teacher/platforms/{platform_id}/retry": build_access(
        "administrator_login", "/teacher/platforms/{target.platform.id}/retry"
    ),
    "POST /teacher/platforms/{platform_id}/delete": build_access(
        "administrator_login", "/teacher/platforms/{target.platform.id}/delete"
    ),
}
