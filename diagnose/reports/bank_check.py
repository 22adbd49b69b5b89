"""The sentences, table and JSON data of a bank check."""

import statistics
from collections.abc import Sequence
from typing import Any

import attrs

from diagnose.analysis.bank_check.check import BankCheck
from diagnose.analysis.bank_check.error_rates import StudentKind
from diagnose.analysis.bank_check.next_item import ItemGoal, ItemRecommendation
from diagnose.analysis.bank_check.trials import MIN_DIAGNOSIS_RATE, SubjectCheck
from diagnose.models.bank import Bank, is_keyless
from diagnose.reports.text import TextTable, format_count, format_quoted_names, get_display_name
from diagnose.schema.hypotheses import BUILTIN_HYPOTHESES

_MAX_NAMED_SUBJECTS = 3

_RECOMMENDATION_TEMPLATES = frozendict(
    {
        ItemGoal.OPTIONAL: "No new item is needed. If you write one, aim it at {}.",
        ItemGoal.ISOLATE_SKILL: "Write an item that needs {} and no other skill.",
        ItemGoal.SEPARATE_HYPOTHESES: "Write an item that {} would answer differently.",
        ItemGoal.INDICATE_HYPOTHESIS: (
            "Write an item with an answer that {} makes likely, and the others do not."
        ),
    }
)

_STUDENT_LABELS = frozendict(
    {
        StudentKind.PARTIAL: "Apply one 60% of the time",
        StudentKind.TWO: "Hold two",
        StudentKind.UNLISTED: "Hold an unlisted one",
        StudentKind.CLICKER: "Answer at random",
        StudentKind.POSITION: "Always pick one position",
        StudentKind.NONE: "Hold none, 95% correct",
    }
)


def describe_method(check: BankCheck) -> str:
    """Describe how the check's students were simulated."""
    student_counts = [subject.trial.student_count for subject in check.subjects if subject.trial]
    rounded_count = float(f"{statistics.fmean(student_counts or [0]):.2g}")
    text = (
        f"Each row is from about {rounded_count:,.0f} simulated students, "
        "who behave as the bank says, on the default test."
    )
    if check.ignores_co_occurrence:
        text += " The combinations are too many to try, so each student holds one misconception."
    if not check.partition_count:
        return text
    return (
        "The bank is too big for one test, so it was tried in "
        f"{format_count(check.partition_count, 'part')}: "
        "each misconception among the items of its main topic or, where topics are missing "
        f"or large, a set of related items. {text}"
    )


def build_subject_table(check: BankCheck, max_row_count: int | None = None) -> TextTable:
    """Tabulate each subject's trial.

    Args:
        check: The bank check.
        max_row_count: If there are more subjects, only those with the highest and the lowest
            diagnosis rates are kept, half each. None keeps them all.
    """
    subjects = list(check.subjects)
    has_topics = any(subject.topic for subject in subjects)
    if max_row_count and len(subjects) > max_row_count:
        subjects.sort(key=lambda subject: -subject.diagnosis_rate)
        del subjects[max_row_count // 2 : -max_row_count // 2]
    headers = [check.bank.model.subject_noun.capitalize()]
    if has_topics:
        headers.append("Topic")
    headers += ["Items", "Test length", "Diagnosed", "Best guess right", ""]
    rows = []
    for subject in subjects:
        row = [get_display_name(check.bank, subject.id)]
        if has_topics:
            row.append(subject.topic)
        rows.append(row + _format_trial_cells(subject))
    return TextTable(headers, rows)


def _format_trial_cells(subject: SubjectCheck) -> list[str]:
    """Return a subject's cells from the item count onwards."""
    trial = subject.trial
    if not trial:
        return ["0", "–", "–", "–", "not tested"]
    needs_items = subject.has_too_few_items and subject.id not in BUILTIN_HYPOTHESES
    return [
        str(subject.item_count),
        f"{trial.mean_length:.1f}",
        f"{trial.diagnosis_rate:.0%}",
        f"{trial.accuracy:.0%}",
        "too few items" if needs_items else "",
    ]


def build_error_rate_table(check: BankCheck) -> TextTable:
    """Tabulate the outcomes of each kind of student in `check.error_rates`."""
    headers = ["Students who", "Length", "Named rightly", "Named wrongly", "Cleared"]
    headers += ["No pattern", "Undecided", "Missed"]
    rows = []
    for rates in check.error_rates:
        is_holder = rates.kind in (StudentKind.PARTIAL, StudentKind.TWO)
        shares = (rates.named_wrongly, rates.cleared, rates.no_pattern, rates.undecided)
        rows.append(
            [
                _STUDENT_LABELS[rates.kind],
                f"{rates.mean_length:.1f}",
                f"{rates.named_correctly:.0%}" if is_holder else "–",
                *(f"{share:.0%}" for share in shares),
                f"{rates.missed:.0%}" if is_holder else "–",
            ]
        )
    return TextTable(headers, rows, "Missed: a misconception that they hold is marked unlikely.")


def describe_confounded_positions(check: BankCheck) -> list[str]:
    """Return a warning for each position at which a response style goes undetected."""
    lines = []
    for position, misconception_id, topic in check.confounded_positions:
        contents = "the correct answers"
        outcome = "cleared"
        if misconception_id is not None:
            contents = f"the answers of {format_quoted_names(check.bank, [misconception_id])}"
            outcome = "told that they hold it"
        scope = f" in {topic}" if topic else ""
        lines.append(
            f"position {position + 1} is confounded{scope}: nearly all {contents} are there, so a "
            f"student who always picks it can be {outcome}; shuffle the options"
        )
    return lines


def summarize_check(check: BankCheck) -> str:
    """Describe in one paragraph what the bank diagnoses reliably, and what it does not."""
    bank = check.bank
    if is_keyless(bank):
        return (
            "This bank has no keys, so it can diagnose nothing. Name the misconception behind some "
            "of its wrong answers."
        )
    subjects = [subject for subject in check.subjects if subject.id not in BUILTIN_HYPOTHESES]
    untested = [subject for subject in subjects if not subject.trial]
    undiagnosable = [subject for subject in subjects if subject.trial and subject.has_too_few_items]
    diagnosable = [subject for subject in subjects if not subject.has_too_few_items]
    reliable = [subject for subject in diagnosable if subject.meets_target_rate]
    unreliable = [subject for subject in diagnosable if not subject.meets_target_rate]

    sentences = [_describe_reliable_subjects(bank, reliable, len(subjects))]
    if unreliable:
        names = _format_subjects(bank, unreliable)
        sentences.append(f"It often leaves a student undecided on {names}.")
    if undiagnosable:
        names = _format_subjects(bank, undiagnosable)
        sentences.append(
            f"It has too few items to diagnose {names}, even in a student who never slips."
        )
    if untested:
        sentences.append(f"No item tests {_format_subjects(bank, untested)}.")
    if check.equivalent_sets:
        sentences.append("There are some that it cannot tell apart, listed above.")
    if check.uninformative_item_ids:
        items = format_count(len(check.uninformative_item_ids), "item")
        sentences.append(f"It has {items} on which no {bank.model.subject_noun} shows.")
    return " ".join(sentences)


def _describe_reliable_subjects(
    bank: Bank, reliable: Sequence[SubjectCheck], subject_count: int
) -> str:
    """State how many of the subjects meet the target rate, and their mean test length."""
    noun = bank.model.subject_noun
    if subject_count == 1:
        predicate = f"{'diagnoses' if reliable else 'does not diagnose'} its one {noun}"
    else:
        if len(reliable) == subject_count:
            quantity = "both" if subject_count == 2 else "all"
        else:
            quantity = f"{len(reliable):,}" if reliable else "none"
        predicate = f"diagnoses {quantity} of its {format_count(subject_count, noun)}"
    text = f"This bank {predicate} reliably (at least {MIN_DIAGNOSIS_RATE:.0%} of the time)"
    if lengths := [subject.trial.mean_length for subject in reliable if subject.trial]:
        text += f", in about {format_count(round(statistics.fmean(lengths)), 'item')}"
    return f"{text}."


def _format_subjects(bank: Bank, subjects: Sequence[SubjectCheck]) -> str:
    """Name up to `_MAX_NAMED_SUBJECTS` subjects, or else count them."""
    if len(subjects) > _MAX_NAMED_SUBJECTS:
        return f"{len(subjects):,} of them"
    return format_quoted_names(bank, [subject.id for subject in subjects])


def describe_recommendation(check: BankCheck) -> str:
    """Tell the author which item to write next. Return "" if there is no recommendation."""
    recommendation = check.recommendation
    if recommendation is None:
        return ""
    if recommendation.goal is ItemGoal.KEY_DISTRACTORS:
        return _describe_keyed_item(check.bank, recommendation)
    names = format_quoted_names(check.bank, recommendation.subject_ids)
    return _RECOMMENDATION_TEMPLATES[recommendation.goal].format(names)


def _describe_keyed_item(bank: Bank, recommendation: ItemRecommendation) -> str:
    """Describe the distractors to write, and their simulated effect."""
    subject_ids = recommendation.subject_ids
    names = format_quoted_names(bank, subject_ids)
    text = "Write a question"
    if recommendation.topic:
        text += f" on {recommendation.topic}"
    if len(subject_ids) > 1:
        text += f" with a different wrong option for each of {names}."
    else:
        text += f" with a wrong option for {names} alone."
    if recommendation.diagnosis_rate_gain is None:
        return text
    gain_percent = round(100 * recommendation.diagnosis_rate_gain)
    if gain_percent < 1:
        return f"{text} In simulation one is not enough to help, so write several."
    return (
        f"{text} In simulation, that diagnoses {gain_percent} more of every 100 students "
        f"with {format_quoted_names(bank, subject_ids[:1])}."
    )


def serialize_check(check: BankCheck) -> dict[str, Any]:
    """Return the check as strict JSON data. Its keys are released."""
    return {
        "bank": check.bank.name,
        "parts": check.partition_count,
        "one_at_a_time": check.ignores_co_occurrence,
        "entries": [_serialize_subject(check.bank, subject) for subject in check.subjects],
        "inseparable": check.equivalent_sets,
        "idle_items": check.uninformative_item_ids,
        "error_rates": [
            attrs.asdict(rates) | {"kind": rates.kind.value} for rates in check.error_rates
        ],
        "confounded_positions": [
            {"position": position + 1, "misconception": misconception_id, "topic": topic}
            for position, misconception_id, topic in check.confounded_positions
        ],
        "identical_items": check.identical_items,
        "write_next": describe_recommendation(check),
        "summary": summarize_check(check),
    }


def _serialize_subject(bank: Bank, subject: SubjectCheck) -> dict[str, Any]:
    """Flatten a subject and its trial. The trial's fields are None if it has none."""
    trial = subject.trial
    return {
        "id": subject.id,
        "title": get_display_name(bank, subject.id),
        "items": subject.item_count,
        "topic": subject.topic,
        "too_few_items": subject.has_too_few_items,
        "students": trial.student_count if trial else None,
        "mean_length": trial.mean_length if trial else None,
        "diagnosed": trial.diagnosis_rate if trial else None,
        "accuracy": trial.accuracy if trial else None,
    }
