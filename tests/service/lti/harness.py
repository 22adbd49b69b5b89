"""Drives Open edX and the tool over HTTP, with the requests that a browser would send."""

import asyncio
import contextlib
from html.parser import HTMLParser
from urllib.parse import urljoin

import httpx2
import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from diagnose.service.lti.tool import Tool
from diagnose.service.state import Service
from tests.service.harness import HOST_KEY, ThreadServer, get_misconception_option

CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
DEEP_LINKING_CLAIM = "https://purl.imsglobal.org/spec/lti-dl/claim/deep_linking_settings"
GRADE_SERVICE_CLAIM = "https://purl.imsglobal.org/spec/lti-ags/claim/endpoint"

PLATFORM_KEY = rsa.generate_private_key(65537, 2048)


def create_client(**options):
    """Return a client that submits forms as a page of the target's origin does."""
    # No request uses TLS, and verify=False saves loading the certificate store.
    headers = {"Sec-Fetch-Site": "same-origin"}
    return httpx2.Client(headers=headers, timeout=60, verify=False, **options)


class Page(HTMLParser):
    """A response, with the attributes of its elements and the fields of its first form."""

    def __init__(self, response):
        super().__init__()
        self.response = response
        self.status_code = response.status_code
        self.text = response.text
        self.elements = []
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def find_attribute(self, name, tag=None):
        values = [
            attributes[name]
            for element_tag, attributes in self.elements
            if name in attributes and tag in (None, element_tag)
        ]
        assert values, self.text[-1500:]
        return values[0]

    @property
    def action(self):
        return urljoin(str(self.response.url), self.find_attribute("action", "form"))

    @property
    def fields(self):
        return {
            attributes["name"]: attributes.get("value", "")
            for tag, attributes in self.elements
            if tag == "input" and "name" in attributes and attributes.get("type") != "radio"
        }


class ToolServer(ThreadServer):
    """A server that sends nothing in the background, as if its worker were killed."""

    def __init__(self, settings):
        super().__init__(settings, lifespan="off")

    def send_completions(self, worker_count=1, round_count=1):
        """Send `round_count` times in each of `worker_count` new, concurrent workers."""

        async def run_workers():
            with contextlib.ExitStack() as stack:
                services = [Service(self.settings) for _ in range(worker_count)]
                for service in services:
                    stack.callback(service.database.close)
                senders = [Tool(service).sender for service in services]
                for _ in range(round_count):
                    await asyncio.gather(*(sender.send_due_completions() for sender in senders))

        asyncio.run(run_workers())


def sign_in(client, tool_url, key=HOST_KEY):
    assert client.post(f"{tool_url}/teacher/sign-in", data={"key": key}).status_code == 303


class Component:
    """An LTI component in a course of Open edX, which is configured for the tool at `tool_url`."""

    def __init__(self, client, platform_url, tool_url):
        self.client = client
        self.platform_url = platform_url
        self.tool_url = tool_url
        private_pem = PLATFORM_KEY.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        fields = {"tool_url": tool_url, "private_key": private_pem.decode()}
        values = client.post(f"{platform_url}/components", json=fields).raise_for_status().json()
        self.url = f"{platform_url}/components/{values['id']}"
        self.registration = {
            "name": "Open edX",
            "issuer": platform_url,
            "client_id": values["client_id"],
            "deployment_ids": values["deployment_id"],
            "authorization_url": values["oidc_callback"],
            "token_url": values["token_url"],
            "key_set_url": values["keyset_url"],
        }

    def register_platform(self, **overrides):
        """Register the component as the administrator, and return the response."""
        with create_client() as client:
            sign_in(client, self.tool_url)
            url = f"{self.tool_url}/teacher/platforms"
            return client.post(url, data=self.registration | overrides)

    def submit_form(self, page, path=None, **fields):
        """Submit the page's form, to `path` beside its action if that is given."""
        url = urljoin(page.action, path or "")
        return Page(self.client.post(url, data=page.fields | fields))

    def start_login(self, user="student-1", role="student", **query):
        """Open the course page, and return the tool's login page in its frame."""
        parameters = {"user": user, "role": role, **query}
        unit_page = Page(self.client.get(f"{self.url}/unit", params=parameters))
        return Page(self.client.get(unit_page.find_attribute("src", "iframe")))

    def authorize_login(self, **query):
        """Return the tool's page that holds the platform's token, and the browser's verifier."""
        login_page = self.start_login(**query)
        platform_page = Page(self.client.get(login_page.find_attribute("data-url")))
        return self.submit_form(platform_page), login_page.find_attribute("data-verifier")

    def run_launch(self, claims=None, **query):
        """Return the page that a launch ends on. The platform's key signs any changed `claims`."""
        launch_page, verifier = self.authorize_login(**query)
        id_token = launch_page.fields["id_token"]
        if claims is not None:
            id_token = sign_claims(decode_claims(id_token) | claims)
        return self.submit_form(launch_page, id_token=id_token, verifier=verifier)

    def select_test(self, bank_and_topic="fractions"):
        """Choose a test by deep linking, and return the page that returns it to the platform."""
        selection_page = self.run_launch(user="teacher-1", role="instructor", deep_link=1)
        return_page = self.submit_form(selection_page, test=bank_and_topic)
        assert "successfully saved" in self.submit_form(return_page).text
        return return_page

    def answer_item(self, page):
        return self.submit_form(page, option=get_misconception_option(page.fields["item"]))

    def finish_test(self, page):
        while "item" in page.fields:
            page = self.answer_item(page)
        assert "You have finished" in page.text
        return page

    def list_grades(self):
        return self.client.get(f"{self.url}/grades").json()


def decode_claims(token):
    return jwt.decode(token, options={"verify_signature": False})


def sign_claims(claims, key=PLATFORM_KEY, algorithm="RS256", key_id="platform-key"):
    """Sign `claims`, omitting those that are None."""
    present_claims = {name: value for name, value in claims.items() if value is not None}
    signing_key = jwt.Key.load(key, algorithm) if key else None
    return jwt.encode(present_claims, signing_key, algorithm, headers={"kid": key_id})
