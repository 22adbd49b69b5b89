"""The bank check: diagnosis rates, equivalent subjects, uninformative items and a next item."""

import math
from collections.abc import Callable
from typing import NamedTuple

from attrs import evolve, frozen

from diagnose.analysis.bank_check.display_warnings import find_display_warnings
from diagnose.analysis.bank_check.error_rates import ErrorRates, measure_error_rates
from diagnose.analysis.bank_check.item_warnings import find_item_warnings, list_identical_items
from diagnose.analysis.bank_check.next_item import ItemRecommendation, recommend_item
from diagnose.analysis.bank_check.partition import Partition, needs_partitioning, partition_bank
from diagnose.analysis.bank_check.trials import (
    MAX_PARTITION_STUDENT_COUNT,
    MAX_STUDENT_COUNT,
    MIN_DIAGNOSIS_RATE,
    SubjectCheck,
    run_trials,
)
from diagnose.analysis.indicators import find_undiagnosable_ids
from diagnose.errors import Fault
from diagnose.models.bank import Bank, describe_unsound_calibration
from diagnose.schema.hypotheses import BUILTIN_HYPOTHESES

MAX_SET_COUNT = 300
"""The largest number of sets of co-occurring misconceptions that is simulated."""
MAX_ERROR_RATE_TEST_COUNT = 8
"""The error rates of a partitioned bank are measured on at most this many partitions."""


class ConfoundedPosition(NamedTuple):
    """A position at which always choosing it cannot be told from holding a hypothesis.

    Attributes:
        position: The options' index within their items.
        misconception_id: The misconception that it imitates, or None for correct answers.
        topic: The topic of the partition in which it does so, or "".
    """

    position: int
    misconception_id: str | None
    topic: str


@frozen
class BankCheck:
    """The result of `check_bank`.

    Attributes:
        bank: The bank that was checked.
        partition_count: The number of partitions that were simulated, or 0 if the bank was
            simulated as one test.
        ignores_co_occurrence: Whether the sets of misconceptions exceeded `MAX_SET_COUNT`, so
            that the bank was simulated with mutually exclusive ones.
        subjects: A check of each subject. A partitioned bank's omits the built-in hypotheses.
        equivalent_sets: Sets of subject ids or profile names that no item separates.
        uninformative_item_ids: Items whose likelihoods are equal in every hidden state.
        recommendation: The item to add, or None if the bank has no subject to add one for.
        error_rates: On a keyed bank, the outcomes of students whom its model may not describe.
        confounded_positions: The positions at which a response style goes undetected.
        identical_items: The ids of each set of identical items.
        warnings: Probable mistakes that do not prevent the bank's use.
    """

    bank: Bank
    partition_count: int
    ignores_co_occurrence: bool
    subjects: tuple[SubjectCheck, ...]
    equivalent_sets: tuple[tuple[str, ...], ...]
    uninformative_item_ids: tuple[str, ...]
    recommendation: ItemRecommendation | None
    error_rates: tuple[ErrorRates, ...]
    confounded_positions: tuple[ConfoundedPosition, ...]
    identical_items: tuple[tuple[str, ...], ...]
    warnings: tuple[Fault, ...]


def check_bank(
    bank: Bank, *, seed: int = 0, progress: Callable[[int, int], None] | None = None
) -> BankCheck:
    """Measure what a bank can diagnose under the default policy.

    A large keyed bank is simulated one partition at a time, and its full space is never built.

    Args:
        bank: The bank to check.
        seed: Determines the simulated students.
        progress: Called after each partition with the completed and the total partition count.

    Returns:
        The check.
    """
    model = bank.model.limit_co_occurrence(bank.items, MAX_SET_COUNT)
    simulated_bank = bank if model is bank.model else evolve(bank, model=model)
    subjects = _create_subject_checks(simulated_bank)
    is_partitioned = needs_partitioning(simulated_bank)
    if is_partitioned:
        partitions = list(partition_bank(simulated_bank))
    else:
        tested_ids = [subject.id for subject in subjects.values() if subject.item_count]
        partitions = [Partition("", bank.items, tested_ids)] if tested_ids else []

    partitions_by_id = {}
    sampled_banks = []
    stride = math.ceil(len(partitions) / MAX_ERROR_RATE_TEST_COUNT)
    confounded_positions = []
    for completed_count, partition in enumerate(partitions, 1):
        if is_partitioned:
            test_bank = model.restrict_to_items(simulated_bank, partition.items)
            max_student_count = MAX_PARTITION_STUDENT_COUNT
        else:
            test_bank = simulated_bank
            max_student_count = MAX_STUDENT_COUNT
        if completed_count % stride == 0:
            sampled_banks.append(test_bank)
        confounded_positions += _find_confounded_positions(test_bank, partition.topic)
        undiagnosable_ids = find_undiagnosable_ids(test_bank, partition.subject_ids)
        trials = run_trials(test_bank, partition.subject_ids, max_student_count, seed)
        for subject_id, trial in trials.items():
            partitions_by_id[subject_id] = partition
            subjects[subject_id] = evolve(
                subjects[subject_id],
                topic=partition.topic,
                has_too_few_items=(
                    subject_id in undiagnosable_ids and trial.diagnosis_rate < MIN_DIAGNOSIS_RATE
                ),
                trial=trial,
            )
        if progress:
            progress(completed_count, len(partitions))

    authored = [subject for subject in subjects.values() if subject.id not in BUILTIN_HYPOTHESES]
    equivalent_sets = tuple(map(tuple, model.find_equivalent_subjects(simulated_bank)))
    warnings = [*find_item_warnings(bank), *find_display_warnings(bank)]
    if reason := describe_unsound_calibration(bank):
        warnings.insert(0, Fault(reason))
    return BankCheck(
        bank=bank,
        partition_count=len(partitions) if is_partitioned else 0,
        ignores_co_occurrence=simulated_bank is not bank,
        subjects=tuple(authored if is_partitioned else subjects.values()),
        equivalent_sets=equivalent_sets,
        uninformative_item_ids=tuple(model.find_uninformative_items(simulated_bank)),
        recommendation=recommend_item(
            simulated_bank, authored, equivalent_sets, partitions_by_id, seed
        ),
        error_rates=measure_error_rates(sampled_banks, seed),
        confounded_positions=tuple(confounded_positions),
        identical_items=tuple(map(tuple, list_identical_items(bank))),
        warnings=tuple(warnings),
    )


def _find_confounded_positions(bank: Bank, topic: str) -> list[ConfoundedPosition]:
    """Return the confounded positions of one test. A bank with no keys has none."""
    key_table = bank.model.build_key_table(bank.items, bank.hypotheses)
    positions = key_table.find_confounded_positions() if key_table else {}
    return [ConfoundedPosition(position, key, topic) for position, key in positions.items()]


def _create_subject_checks(bank: Bank) -> dict[str, SubjectCheck]:
    """Count each subject's items. Every item tests a built-in hypothesis, which has no entry."""
    indicators = bank.model.get_indicators(bank)
    return {
        subject_id: SubjectCheck(subject_id, len(indicators.get(subject_id, bank.items)))
        for subject_id in bank.subjects
    }
