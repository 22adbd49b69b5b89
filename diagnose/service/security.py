"""Authentication by an owner's key, a student's token or a teacher's login.

All three are random secrets, of which only the digests are stored.
"""

import hashlib
import hmac
import json
import secrets

from attrs import field, frozen

from diagnose.service.storage.credentials import CredentialRepository
from diagnose.service.storage.records import ADMINISTRATOR_ID

LOGIN_LIFETIME_SECONDS = 8 * 3600

NAMED_KEY_PREFIX = "dxk_"
"""Distinguishes a named key from a student's token, so that a token costs no key lookup."""


def generate_secret() -> str:
    """Return 192 random bits in hexadecimal."""
    return secrets.token_hex(24)


def hash_secret(secret: str) -> str:
    """Return the SHA-256 digest of `secret` in hexadecimal."""
    return hashlib.sha256(secret.encode()).hexdigest()


def derive_secret(secret: str, *context: str | None) -> str:
    """Return a secret that is a one-way function of `secret` and `context`, in hexadecimal."""
    return hmac.digest(secret.encode(), json.dumps(context).encode(), "sha256")[:24].hex()


def verify_secret(secret: str, digest: str) -> bool:
    """Return whether `digest` is the digest of `secret`, comparing in constant time."""
    return hmac.compare_digest(hash_secret(secret), digest)


def ensure_generated_key(
    credentials: CredentialRepository, *, renew: bool = False
) -> tuple[str, str | None]:
    """Generate a host's key for the database, unless it already has one.

    Args:
        credentials: The repository that holds the key's digest.
        renew: Whether to replace an existing key.

    Returns:
        The digest of the database's key, and the key itself if this call generated it.
    """
    key = generate_secret()
    key_digest = credentials.store_key_digest(hash_secret(key), replace=renew)
    return key_digest, key if verify_secret(key, key_digest) else None


@frozen
class Caller:
    """The sender of an API request.

    Attributes:
        secret: The bearer secret. Unless `owner_id` is set, it is an unverified student's token,
            which the functions in `students` check against the session.
        owner_id: The owner whose key `secret` is, or None.
    """

    secret: str = field(repr=False)
    owner_id: str | None

    @property
    def is_host(self) -> bool:
        """Whether `secret` is a valid key."""
        return self.owner_id is not None


class Authenticator:
    """Issues and verifies keys, and the logins that teachers' browsers hold instead of them.

    The methods query the database, and all but the coroutine block.
    """

    def __init__(self, credentials: CredentialRepository, key_digest: str) -> None:
        self._credentials = credentials
        self._key_digest = key_digest

    async def identify_caller(self, secret: str) -> Caller:
        """Return the caller that presents `secret`. Only a `NAMED_KEY_PREFIX` causes a query."""
        if verify_secret(secret, self._key_digest):
            return Caller(secret, ADMINISTRATOR_ID)
        if secret.startswith(NAMED_KEY_PREFIX):
            return Caller(secret, await self._credentials.fetch_key_owner(hash_secret(secret)))
        return Caller(secret, None)

    def issue_key(self, name: str, *, replace: bool = False) -> str:
        """Return a new named key, which cannot be retrieved later.

        Args:
            name: The key's unique name.
            replace: Whether the key replaces the one of that name, and inherits its data.

        Raises:
            ConflictError: If `name` is taken and `replace` is false.
            NotFoundError: If `name` is unknown and `replace` is true.
        """
        key = NAMED_KEY_PREFIX + generate_secret()
        if replace:
            self._credentials.replace_key(name, hash_secret(key))
        else:
            self._credentials.create_key(name, hash_secret(key))
        return key

    def create_login(self, owner_id: str, key: str | None = None) -> str:
        """Return the token of a new login, which lasts `LOGIN_LIFETIME_SECONDS`.

        Args:
            owner_id: The owner that the login acts as.
            key: The key that the teacher signed in with. The login ends if it is revoked.
        """
        login_token = generate_secret()
        key_digest = hash_secret(key) if key and owner_id != ADMINISTRATOR_ID else None
        self._credentials.create_login(
            self._hash_login(login_token), LOGIN_LIFETIME_SECONDS, owner_id, key_digest
        )
        return login_token

    def find_login_owner(self, login_token: str) -> str | None:
        """Return the owner id of `login_token`, or None unless the login is still valid."""
        return self._credentials.find_login_owner(self._hash_login(login_token))

    def revoke_login(self, login_token: str) -> None:
        """Invalidate `login_token` on all workers."""
        self._credentials.delete_login(self._hash_login(login_token))

    def _hash_login(self, login_token: str) -> str:
        """Hash the token with the key's digest, so that a new key invalidates every login."""
        return hash_secret(self._key_digest + login_token)
