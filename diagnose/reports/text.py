"""English formatting of numbers, lists and results, for every kind of bank."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from diagnose.engine.classification import Classification, classify_result, is_top_level
from diagnose.engine.findings import UNLIKELY_PROBABILITY
from diagnose.engine.result import Result, StopCause
from diagnose.models.bank import Bank
from diagnose.schema.hypotheses import NO_MISCONCEPTION, NO_PATTERN

_BUILTIN_FINDINGS: frozendict[tuple[str, ...], str] = frozendict(
    {
        (NO_MISCONCEPTION,): "Shows none of the misconceptions tested",
        (NO_PATTERN,): "The answers fit no known pattern",
    }
)
_MAX_OPEN_NAME_COUNT = 4
_MIN_SUSPECTED_HIT_COUNT = 2
"""Beside a finding, a misconception with fewer hits is not worth a further question."""

KEYLESS_ADVICE = (
    "The bank has no keys yet, so it can diagnose nothing. Beside each wrong answer that a "
    "misconception explains, name it: in a sheet's column 'misconception', or in TOML as keys. "
    "With a few hundred students' answers, `diagnose discover` proposes the keys."
)


class TextTable(NamedTuple):
    """Formatted cells under column headers, with an explanatory note."""

    headers: list[str]
    rows: list[list[str]]
    note: str = ""


def format_percent(probability: float) -> str:
    """Format a probability as a percentage that is never rounded to 0% or 100%."""
    if probability > 0.99:
        return "over 99%"
    if probability < 0.01:
        return "under 1%"
    return f"{probability:.0%}"


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Format a count with its noun, as in "1 item" or "1,200 items".

    Args:
        count: The number of things.
        noun: The singular form.
        plural: The plural form, if it is not `noun` followed by "s".
    """
    if count != 1:
        noun = plural or f"{noun}s"
    return f"{count:,} {noun}"


def format_list(names: Iterable[str], conjunction: str = "and", max_count: int = 8) -> str:
    """Join names as in "a, b and c", or truncate them as in "a, b and 12 more".

    Args:
        names: The elements of the list.
        conjunction: The word before the last element.
        max_count: The maximum number of elements, including the final "N more".
    """
    elements = list(names)
    if len(elements) > max_count:
        elements[max_count - 1 :] = [f"{len(elements) - max_count + 1:,} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(elements[:-1]), *elements[-1:]]))


def describe_omitted_rows(omitted_count: int, option_text: str) -> str:
    """Return the line that ends a truncated list.

    Args:
        omitted_count: The number of rows that are not printed.
        option_text: The command-line options that output every row, as in "--html or --json".
    """
    return f"... and {omitted_count:,} more; use {option_text} to list them all."


def get_display_name(bank: Bank, subject_id: str) -> str:
    """Return a subject's display name, or `subject_id` itself if it is no subject of the bank."""
    subject = bank.subjects.get(subject_id)
    return subject.display_name if subject else subject_id


def format_quoted_names(
    bank: Bank, subject_ids: Iterable[str], conjunction: str = "and", max_count: int = 8
) -> str:
    """Join subjects' display names, each in quotation marks, as `format_list` does."""
    names = (f"“{get_display_name(bank, subject_id)}”" for subject_id in subject_ids)
    return format_list(names, conjunction, max_count)


def get_advice(
    bank: Bank, result: Result, classifications: Sequence[Classification] | None = None
) -> list[str]:
    """Return the bank's advice on each finding. Leanings and top skill levels get none.

    Args:
        bank: The bank that gave `result`.
        result: The result of a test.
        classifications: `classify_result(bank, result)`, if the caller already has it.
    """
    if classifications is None:
        classifications = classify_result(bank, result)
    return [
        advice
        for entry in classifications
        if entry.is_finding and not is_top_level(bank, entry)
        for subject_id in entry.ids
        if (advice := bank.subjects[subject_id].advice)
    ]


def describe_result(
    bank: Bank, result: Result, classifications: Sequence[Classification] | None = None
) -> str:
    """Describe a result for a teacher or student, keeping findings distinct from leanings.

    Args:
        bank: The bank that gave `result`.
        result: The result of a test.
        classifications: `classify_result(bank, result)`, if the caller already has it.

    Returns:
        One or more sentences of plain text.
    """
    if all(finding == "not tested" for finding in result.findings.values()):
        return "Not tested: there are no answers to go on."
    if result.stop_cause is StopCause.IMPOSSIBLE_ANSWER:
        return "Undecided: the bank says that nobody could give these answers."
    if classifications is None:
        classifications = classify_result(bank, result)
    if bank.model.has_levels:
        return _describe_skills(bank, result, classifications)
    findings = [entry for entry in classifications if entry.is_finding]
    leanings = [entry for entry in classifications if not entry.is_finding]
    if findings:
        return _describe_findings(bank, result, findings, leanings)
    return _describe_undecided(bank, result, leanings)


def _describe_findings(
    bank: Bank,
    result: Result,
    findings: Sequence[Classification],
    leanings: Sequence[Classification],
) -> str:
    """State every finding, followed by the leanings and by what stays open."""
    if statement := _BUILTIN_FINDINGS.get(findings[0].ids):
        text = f"{statement} ({format_percent(findings[0].probability)} probable)."
        if findings[0].ids == (NO_MISCONCEPTION,) and result.unresolved:
            names = _format_open_names(bank, result.unresolved)
            text += f" Still undecided, with too few questions to rule out: {names}."
        return text
    text = f"Shows {_format_hypotheses(bank, findings)}."
    if leanings:
        text += f" Also leaning towards {_format_hypotheses(bank, leanings)}."
    named_ids = {key for entry in (*findings, *leanings) for key in entry.ids}
    suspected_ids = [
        key
        for key in result.unresolved
        if key not in named_ids and result.hits.get(key, 0) >= _MIN_SUSPECTED_HIT_COUNT
    ]
    if suspected_ids:
        text += f" Ask again about {_format_open_names(bank, suspected_ids)}."
    return text


def _describe_undecided(bank: Bank, result: Result, leanings: Sequence[Classification]) -> str:
    """State the leanings and, on a keyed bank, the score and what to ask next."""
    if not leanings and result.correct is None:
        return "Undecided: no explanation of the answers stands out."
    text = "Undecided"
    if leanings:
        text += f", leaning towards {_format_hypotheses(bank, leanings)}"
    if result.correct is not None:
        text += f": {result.correct} of {result.answered} correct; "
        open_ids = [key for key in result.unresolved if key in result.hits] or result.unresolved
        if open_ids:
            text += f"ask again about {_format_open_names(bank, open_ids)}"
        else:
            text += "the misconceptions tested are unlikely, but it takes more answers to be sure"
    # A leaning this probable lacks only the evidence against the alternative.
    is_probable = leanings and leanings[0].probability >= 1 - UNLIKELY_PROBABILITY
    if is_probable and NO_PATTERN in bank.subjects:
        text += f". {'A known rule' if leanings[0].ids == (NO_PATTERN,) else 'Chance'}"
        text += " is not yet ruled out"
    return f"{text}."


def _format_open_names(bank: Bank, subject_ids: Sequence[str]) -> str:
    """Name the first few of the misconceptions that are undecided, and count the rest."""
    return format_quoted_names(bank, subject_ids, max_count=_MAX_OPEN_NAME_COUNT)


def _format_hypotheses(bank: Bank, classifications: Sequence[Classification]) -> str:
    """List each classification's display names with its probability."""
    phrases = []
    for entry in classifications:
        detail = f"{format_percent(entry.probability)} probable"
        if len(entry.ids) > 1:
            detail += "; the answers cannot tell them apart"
        phrases.append(f"{format_quoted_names(bank, entry.ids, 'or')} ({detail})")
    return format_list(phrases, max_count=len(phrases))


def _describe_skills(bank: Bank, result: Result, classifications: Sequence[Classification]) -> str:
    """Write one sentence for each level, leaning or other finding, listing its skills."""
    labels = {
        entry.ids[0]: entry.level if entry.is_finding else f"leaning towards {entry.level}"
        for entry in classifications
    }
    names_by_label = defaultdict(list)
    for skill_id, finding in result.findings.items():
        names_by_label[labels.get(skill_id, finding)].append(get_display_name(bank, skill_id))
    return " ".join(
        f"{label[:1].upper()}{label[1:]}: {format_list(names)}."
        for label, names in names_by_label.items()
    )
