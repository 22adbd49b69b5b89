"""A worker's configuration, and the objects that its requests share."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from attrs import field, frozen
from cachetools import LRUCache

from diagnose.engine.policy import Policy
from diagnose.errors import BankError, suggest_name
from diagnose.inference.prior import Prior
from diagnose.reports.text import TextTable
from diagnose.service.jobs import JobQueue
from diagnose.service.limits import build_limited_policy
from diagnose.service.security import Authenticator
from diagnose.service.sessions import Idempotency, SessionManager
from diagnose.service.snapshots import SessionSnapshot
from diagnose.service.storage.banks import BankRepository
from diagnose.service.storage.classes import ClassRepository
from diagnose.service.storage.credentials import CredentialRepository
from diagnose.service.storage.database import Database
from diagnose.service.storage.records import ClassRecord, SessionFilter
from diagnose.service.storage.sessions import SessionRepository

MAX_CACHED_CHECKS = 64
BANK_TIMEOUT_SECONDS = 30
REPORT_TIMEOUT_SECONDS = 120


class VersionCheck(NamedTuple):
    """The check of a stored bank version.

    Attributes:
        data: The JSON data of `diagnose check`, with each warning as text. If the check could not
            be completed, its only key is `summary`, which gives the reason.
        error_rate_table: The table of error rates, if the check has any.
    """

    data: dict[str, Any]
    error_rate_table: TextTable | None = None


@frozen
class Settings:
    """The configuration that is pickled to every worker.

    Attributes:
        database_url: The path of a SQLite file, or a PostgreSQL URL.
        key_digest: The digest of the host's key.
        served_versions: By name, the version of each bank that is served to every owner.
        policy: The text of each component that replaces the default: scorer, selector or stop.
    """

    database_url: str = field(repr=False)
    key_digest: str = field(repr=False)
    served_versions: frozendict[str, str]
    policy: frozendict[str, str]


class Service:
    """One worker's repositories and caches. Construction does not connect to the database."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.policy = Policy.from_dict(settings.policy)
        self.database = Database(settings.database_url)
        self.banks = BankRepository(self.database)
        self.classes = ClassRepository(self.database)
        self.sessions = SessionRepository(self.database)
        self.session_manager = SessionManager(self.sessions, self.banks)
        self.credentials = CredentialRepository(self.database)
        self.authenticator = Authenticator(self.credentials, settings.key_digest)
        self.bank_jobs = JobQueue(BANK_TIMEOUT_SECONDS)
        # Only the event loop's thread uses this cache.
        self.bank_checks = LRUCache[str, VersionCheck](MAX_CACHED_CHECKS)
        self.report_jobs = JobQueue(REPORT_TIMEOUT_SECONDS)

    def list_served_versions(self, owner_id: str) -> dict[str, str]:
        """Return, by bank name, the version on which the new sessions of `owner_id` start."""
        return {**self.settings.served_versions, **self.banks.list_uploaded_versions(owner_id)}

    def load_owned_session(self, owner_id: str, session_id: str) -> SessionSnapshot:
        """Return a session's current state.

        Raises:
            NotFoundError: If `owner_id` has no such session.
        """
        snapshot = self.session_manager.load_session(session_id)
        snapshot.require_owner(owner_id)
        return snapshot

    def delete_class(self, record: ClassRecord) -> None:
        """Permanently delete a class with its sessions."""
        self.classes.update_class(record, is_open=False)
        self.sessions.delete_sessions(SessionFilter(owner_id=record.owner_id, class_id=record.id))
        self.classes.delete_class(record)

    def resolve_bank(
        self, owner_id: str, bank_name: str, topic: str | None = None
    ) -> tuple[str, str]:
        """Return the served version of a bank, and `topic` as that version spells it, or "".

        Raises:
            BankError: If the bank is not served, or has no such topic.
        """
        served_versions = self.list_served_versions(owner_id)
        if bank_name not in served_versions:
            suggestion = suggest_name(bank_name, served_versions)
            raise BankError(f"No bank named {bank_name!r} is served; {suggestion}")
        version = served_versions[bank_name]
        if not topic:
            return version, ""
        bank = self.banks.get_bank(version)
        if topic in bank.topics:
            return version, topic
        return version, bank.on(topic).topics[0]

    def start_session(
        self,
        owner_id: str,
        bank_name: str,
        topic: str | None,
        examinee: str | None,
        *,
        policy_overrides: Mapping[str, str] | None = None,
        class_id: str | None = None,
        prior: Prior | None = None,
        metadata: Mapping[str, Any] | None = None,
        idempotency: Idempotency | None = None,
    ) -> tuple[SessionSnapshot, str]:
        """Create a session on the served version of a bank.

        Args:
            owner_id: The session's owner.
            bank_name: The name of a served bank.
            topic: The topic to restrict the bank to, in any case.
            examinee: The student's name, or the host's id for the student.
            policy_overrides: The text of each component that replaces the server's.
            class_id: The class that the session belongs to.
            prior: What is already known of the student.
            metadata: The host's own JSON data.
            idempotency: Makes a repeated call return the session of the first.

        Returns:
            The session, and the student's token.

        Raises:
            BankError: If the bank is not served, or has no such topic.
            PolicyError: If `policy_overrides` is invalid or too expensive, or `prior` is invalid.
            ConflictError: If the key of `idempotency` was used with another secret.
        """
        manager = self.session_manager
        if idempotency and (created := manager.find_created_session(owner_id, idempotency)):
            return created
        version, topic = self.resolve_bank(owner_id, bank_name, topic)
        policy = self.policy
        if policy_overrides:
            space = self.banks.get_bank(version, topic).space
            policy = build_limited_policy(self.settings.policy, policy_overrides, space)
        return manager.create_session(
            version,
            topic,
            policy,
            owner_id=owner_id,
            examinee=examinee,
            class_id=class_id,
            prior=prior,
            metadata=metadata,
            idempotency=idempotency,
        )
