"""An owner with data of every kind, and a credential of every kind, for `test_isolation`."""

import functools
import secrets

import sqlalchemy as sa

import diagnose as dx
from diagnose.formats.banks.toml_format import serialize_bank
from diagnose.service import students
from diagnose.service.lti.courses import derive_owner_id
from diagnose.service.lti.messages import DeepLinkingSettings, Launch, build_refusal
from diagnose.service.lti.registration import PlatformRegistration
from diagnose.service.lti.routes.instructor import Grant
from diagnose.service.security import generate_secret, hash_secret
from diagnose.service.storage.records import ADMINISTRATOR_ID
from diagnose.service.storage.tables import keys, metadata, sessions
from tests.service.harness import HOST_KEY, post_answer
from tests.service.route_access import REGISTRATION

LTI_CLAIM_PREFIX = "https://purl.imsglobal.org/spec/lti/claim/"
LTI_ROLE_PREFIX = "http://purl.imsglobal.org/vocab/lis/v2/membership#"

_launches = {}


async def look_up_launch(id_token, *_):
    """Stand in for `verify_launch`, whose signature checks are tested with a real platform."""
    if id_token not in _launches:
        raise build_refusal("it is not signed")
    return _launches[id_token]


def generate_word():
    return secrets.token_hex(8)


def build_bank(name, word):
    """Return a small bank that has `word` in every item's text, and in its hypothesis."""
    options = [dx.Option("a", "1", correct=True), dx.Option("b", "2", keys=word)]
    return dx.Bank([dx.Item(f"q{n}", f"{word} {n}", options) for n in range(3)], name=name)


class Tenant:
    """An owner with an uploaded bank, a class, sessions and every kind of credential."""

    def __init__(self, host_client, *, is_administrator=False):
        self._client = host_client
        self._service = service = host_client.service
        self.key_name, self.bank, self.examinee, title, word = (generate_word() for _ in range(5))
        self.key = service.authenticator.issue_key(self.key_name)
        self.platform = PlatformRegistration(**REGISTRATION).build_record()
        host_client.app.state.lti_tool.repository.store_platform(self.platform)
        # The key's owner is also a course, so that one tenant has both keys and launches.
        self._course_id = generate_word()
        self.launch = self.create_launch("Instructor", self.bank)
        self.course_owner_id = derive_owner_id(self.platform, _launches[self.launch])
        service.database.execute_statement(
            sa.update(keys).filter_by(name=self.key_name).values(owner_id=self.course_owner_id)
        )
        self.owner_id = self.course_owner_id
        if is_administrator:
            self.key = HOST_KEY
            self.owner_id = ADMINISTRATOR_ID
        self.login = service.authenticator.create_login(self.owner_id, self.key)

        bank = build_bank(self.bank, word)
        self.bank_file = serialize_bank(build_bank("", "replacement"))
        self.fingerprint = bank.fingerprint
        self.version = service.banks.store_uploaded_bank(
            self.owner_id, self.bank, bank.fingerprint, serialize_bank(bank)
        )
        class_record = service.classes.create_class(self.owner_id, title, self.bank, "")
        self.class_id = class_record.id
        self.class_code = class_record.code
        self.private_words = {self.key_name, self.bank, title, word, self.version, self.class_id}
        self.private_words.add(self.examinee)

        self._start_session("fractions", self.examinee, None)
        self._start_session(self.bank, self.examinee, None)
        state, self.token = self._start_session(self.bank, self.examinee, self.class_id)
        self.session_id = state["id"]
        self.item_id = state["item"]["id"]
        self.resume_code = students.issue_resume_code(service, self.session_id, generate_secret())
        self.grant = self._create_grant()

    def create_launch(self, role, bank_name):
        """Return the token, which is also the verifier, of an unused launch from the course."""
        secret = generate_secret()
        claims = {
            "version": "1.3.0",
            "message_type": "LtiResourceLinkRequest",
            "deployment_id": self.platform.deployment_ids,
            "roles": [LTI_ROLE_PREFIX + role],
            "context": {"id": self._course_id},
            "resource_link": {"id": "same-in-every-course"},
            "custom": {"bank": bank_name},
        }
        _launches[secret] = Launch.model_validate(
            {LTI_CLAIM_PREFIX + name: value for name, value in claims.items()}
            | {"sub": "same-in-every-course", "nonce": hash_secret(secret)}
        )
        return secret

    def _create_grant(self):
        """Return the verifier of an instructor's accepted launch, with every permission."""
        verifier = generate_secret()
        grant = Grant(
            platform_id=self.platform.id,
            deployment_id=self.platform.deployment_ids,
            owner_id=self.owner_id,
            is_instructor=True,
            class_id=self.class_id,
            settings=DeepLinkingSettings(
                deep_link_return_url=self.platform.issuer, accept_types=["ltiResourceLink"]
            ),
        )
        repository = self._client.app.state.lti_tool.repository
        repository.consume_nonce(hash_secret(verifier), 3600)
        repository.store_grant(hash_secret(verifier), grant.model_dump_json())
        return verifier

    def _start_session(self, bank_name, examinee, class_id):
        """Return the state of a new session with one answer, and its token."""
        snapshot, token = self._service.start_session(
            self.owner_id, bank_name, None, examinee, class_id=class_id
        )
        state = {"id": snapshot.record.id, "item": {"id": snapshot.pending_item.id}}
        self.private_words.add(state["id"])
        return post_answer(self._client, state, token, option="b").json(), token

    def add_classmate(self):
        """Return the token and the resume code of another session in the tenant's class."""
        snapshot, token = self._service.start_session(
            self.owner_id, self.bank, None, "Pupil 02", class_id=self.class_id
        )
        return token, students.issue_resume_code(
            self._service, snapshot.record.id, generate_secret()
        )

    def fetch_rows(self):
        """Return every row, of any table, that holds one of the tenant's ids or sessions."""
        # Another tenant may have a bank of the same name.
        identifiers = [self.owner_id, *self.private_words - {self.bank}]
        parameters = {"identifiers": identifiers, "owner_id": self.owner_id}
        with self._service.database.open_connection() as connection:
            return {
                tuple(row)
                for query in build_row_queries()
                for row in connection.execute(query, parameters)
            }


@functools.cache
def build_row_queries():
    """Return a query on each table, for the rows with `identifiers` or sessions of `owner_id`."""
    identifiers = sa.bindparam("identifiers", expanding=True)
    is_owned = sessions.c.owner_id == sa.bindparam("owner_id")
    serials = sa.select(sessions.c.serial).where(is_owned).correlate(None)
    queries = []
    for table in metadata.sorted_tables:
        conditions = [
            column.in_(serials if column.references(sessions.c.serial) else identifiers)
            for column in table.c
            if column.references(sessions.c.serial) or isinstance(column.type, sa.Text)
        ]
        queries.append(table.select().where(sa.or_(*conditions)))
    return queries
