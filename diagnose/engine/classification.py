"""The findings and leanings in a result, in one form for every kind of bank."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from diagnose.engine.result import Finding, Result, StopCause
from diagnose.models.bank import Bank
from diagnose.numerics.arrays import TIE_TOLERANCE
from diagnose.schema.hypotheses import BUILTIN_HYPOTHESES, NO_MISCONCEPTION, NO_PATTERN

FINDING_PROBABILITY = 0.95
"""The level of a finding under the default policy."""

LEANING_PROBABILITY = 0.5
"""Above this probability, and short of a finding, the answers lean toward a subject."""

_MIN_ACCURATE_SHARE = 0.8
"""The share of correct answers from which a student may lean toward `no-misconception`."""


class Classification(NamedTuple):
    """Something that the answers point to.

    Attributes:
        ids: The subject, or several hypotheses that the answers cannot distinguish.
        probability: Its posterior probability.
        is_finding: True for a finding, and False for a leaning.
        level: The level of a skill, and otherwise empty.
    """

    ids: tuple[str, ...]
    probability: float
    is_finding: bool
    level: str = ""


def classify_result(bank: Bank, result: Result) -> list[Classification]:
    """Return the findings and leanings in `result`, among the subjects that were tested."""
    findings = {key: finding for key, finding in result.findings.items() if finding != "not tested"}
    if result.stop_cause is StopCause.IMPOSSIBLE_ANSWER or not findings:
        return []
    candidates = []
    if bank.model.has_levels:
        for skill_id, finding in findings.items():
            level, probability = max(result.marginals[skill_id].items(), key=lambda pair: pair[1])
            is_finding = finding != "undecided"
            candidates.append(Classification((skill_id,), probability, is_finding, level))
    elif result.tied and not result.marginals and findings.keys() >= set(result.tied):
        probability = sum(result.posterior[key] for key in result.tied)
        candidates.append(Classification(result.tied, probability, result.status == "tied"))
        likely_ids = [key for key in findings if findings[key] == "likely"]
        candidates += [_classify_hypothesis(result, key) for key in likely_ids]
    else:
        candidates += [
            _classify_hypothesis(result, key)
            for key, finding in findings.items()
            if finding == "likely" or result.posterior[key] > LEANING_PROBABILITY
        ]
    classifications = [c for c in candidates if c.is_finding or _is_leaning(result, c)]
    return classifications or _classify_no_misconception(result)


def _classify_hypothesis(result: Result, hypothesis_id: str) -> Classification:
    probability = result.posterior[hypothesis_id]
    is_finding = result.findings[hypothesis_id] == "likely"
    if is_finding and result.correct is not None:
        # Established by its own test, whatever the others' share of the posterior.
        level = FINDING_PROBABILITY
        if result.status != "undecided":
            level = min(level, result.confidence)  # lower under a lax rule
        probability = max(probability, level)
    return Classification((hypothesis_id,), probability, is_finding)


def _is_leaning(result: Result, classification: Classification) -> bool:
    if classification.probability <= LEANING_PROBABILITY + TIE_TOLERANCE:
        return False
    if result.correct is None:
        return True
    if any(result.findings[key] == "unlikely" for key in classification.ids):
        return False
    return any(key in BUILTIN_HYPOTHESES or key in result.hits for key in classification.ids)


def _classify_no_misconception(result: Result) -> list[Classification]:
    """Return a leaning to `no-misconception`, pooled with the misconceptions that did not show.

    A misconception that was not tested gives the same answers as having none, except that its
    holders may make many unrelated errors. The pool therefore needs a high score.
    """
    if result.findings.get(NO_MISCONCEPTION) != "undecided" or result.marginals:
        return []
    if result.correct is not None and result.correct < _MIN_ACCURATE_SHARE * result.answered:
        return []
    is_perfect = result.correct == result.answered
    alternative_ids = [
        key
        for key, finding in result.findings.items()
        if finding != "not tested" and key != NO_MISCONCEPTION
        if key == NO_PATTERN or not is_perfect
    ]
    probability = 1 - sum(result.posterior[key] for key in alternative_ids)
    if probability <= LEANING_PROBABILITY:
        return []
    return [Classification((NO_MISCONCEPTION,), probability, is_finding=False)]


def classify_subject(
    result: Result, classifications: Sequence[Classification], subject_id: str
) -> tuple[Finding | Literal["leaning"], str]:
    """Return one subject's status, taking leanings and ties into account.

    Args:
        result: The result of a test.
        classifications: What `classify_result` gives for `result`.
        subject_id: A hypothesis or skill.

    Returns:
        The status, and for a classified skill the level that it applies to, or else "". A tied
        hypothesis is a leaning. No subject is "unlikely" unless some subject is classified.
    """
    for classification in classifications:
        if subject_id in classification.ids:
            is_likely = classification.is_finding and len(classification.ids) == 1
            return ("likely" if is_likely else "leaning"), classification.level
    finding = result.findings.get(subject_id, "not tested")
    if classifications or finding == "not tested":
        return finding, ""
    return "undecided", ""


def is_top_level(bank: Bank, classification: Classification) -> bool:
    """Return whether `classification` puts a skill at its highest level."""
    return (classification.level,) == bank.subjects[classification.ids[0]].levels[-1:]
