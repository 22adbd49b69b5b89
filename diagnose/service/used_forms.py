"""A cookie that lists the submissions which have opened a test in this browser.

Without JavaScript, a browser's history keeps each submitted form, with its name or resume code.
A retry after a lost response is not listed, because its cookie was lost with that response.
"""

from fastapi import Request, Response

from diagnose.service import web
from diagnose.service.security import hash_secret

USED_FORMS_COOKIE = "diagnose-used-forms"

_MAX_DIGEST_COUNT = 100
_DIGEST_LENGTH = 10
_LIFETIME_SECONDS = 365 * 24 * 3600


def is_stale_submission(request: Request, submission: str, *, has_active_session: bool) -> bool:
    """Return whether `submission` opened a test to which the browser has since lost access.

    Args:
        request: The request that carries the form.
        submission: A secret that identifies the form's rendering and its values.
        has_active_session: Whether the browser's latest test is still open, as in a reload.
    """
    digests = _get_digests(request)
    digest = _hash_submission(submission)
    return digest in digests and not (has_active_session and digest == digests[-1])


def record_submission(request: Request, response: Response, submission: str) -> None:
    """Append `submission` to the browser's cookie."""
    digests = [*_get_digests(request), _hash_submission(submission)]
    value = ".".join(list(dict.fromkeys(digests))[-_MAX_DIGEST_COUNT:])
    web.set_cookie(request, response, USED_FORMS_COOKIE, value, max_age_seconds=_LIFETIME_SECONDS)


def _get_digests(request: Request) -> list[str]:
    parts = request.cookies.get(USED_FORMS_COOKIE, "").split(".")
    return [part for part in parts if part.isascii() and part.isalnum()]


def _hash_submission(submission: str) -> str:
    return hash_secret(submission)[:_DIGEST_LENGTH]
