"""Quotation of an author's or a student's text in a message."""

MAX_EXCERPT_LENGTH = 60


def format_excerpt(text: str) -> str:
    """Quote the start of `text` on one line. Unlike `repr`, this does not double backslashes."""
    line = " ".join(text.split())
    if len(line) > MAX_EXCERPT_LENGTH:
        line = line[: MAX_EXCERPT_LENGTH - 1] + "…"
    return f"“{line}”"
