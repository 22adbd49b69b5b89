"""The HTML table that a notebook displays for a bank, a result, a study or a calibration."""

import itertools
from collections.abc import Mapping, Sequence
lazy import html

MAX_ROW_COUNT = 60


def render_html_table(caption: str, rows: Sequence[Mapping[str, object]]) -> str:
    """Return the first `MAX_ROW_COUNT` of `rows` as an HTML table, with all text escaped."""
    if len(rows) > MAX_ROW_COUNT:
        caption += f" (the first {MAX_ROW_COUNT} of {len(rows):,} rows)"
    headings = list(dict.fromkeys(itertools.chain.from_iterable(rows)))
    lines = [f"<table><caption>{html.escape(caption)}</caption>", _render_row("th", headings)]
    for row in rows[:MAX_ROW_COUNT]:
        lines.append(_render_row("td", [row.get(heading, "") for heading in headings]))
    return "\n".join([*lines, "</table>"])


def _render_row(tag: str, values: Sequence[object]) -> str:
    texts = (f"{value:.3f}" if isinstance(value, float) else str(value) for value in values)
    cells = "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)
    return f"<tr>{cells}</tr>"
