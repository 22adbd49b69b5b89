"""The row of each examinee's test under one policy."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from attrs import evolve

from diagnose.components.rule import StopCause
from diagnose.engine.findings import STATUS_NAMES
from diagnose.engine.policy import Policy
from diagnose.engine.responses import Responses
from diagnose.engine.result import Result
from diagnose.engine.scoring import score_sheets
from diagnose.numerics.arrays import IntArray
from diagnose.schema.answers import ABSENT
from diagnose.studies.conditions import ExamineeOutcomes, StudyCondition
from diagnose.studies.ground_truth import NO_PROFILE

_BLOCK_SIZE = 2000
"""The number of recorded examinees whose results are built at a time."""


def iter_examinee_rows(condition: StudyCondition, policy_index: int) -> Iterator[dict[str, Any]]:
    """Yield a row for each examinee, without the columns that identify the run."""
    policy = list(condition.policies.values())[policy_index]
    for chunk in condition.get_examinee_chunks(policy_index):
        rows = _iter_outcome_rows(condition, chunk)
        if condition.responses is None:
            yield from rows
            continue
        results = _iter_results(
            condition.responses, chunk, policy, is_adaptive=condition.is_adaptive
        )
        for row, result in zip(rows, results, strict=True):
            yield row | {
                "examinee": condition.responses.examinees[row["examinee"]],
                "diagnosis": result.diagnosis,
                "findings": result.findings,
            }


def select_given_answers(responses: Responses, items: IntArray, lengths: IntArray) -> Responses:
    """Return only the answers that each examinee's test used, in the order that it used them.

    Args:
        responses: Every answer of the examinees.
        items: Each test's item indices, of shape (examinee_count, step_count).
        lengths: The number of those that belong to each test.
    """
    bank = responses.bank
    rows, steps = np.nonzero(np.arange(items.shape[1]) < lengths[:, None])
    item_ranks = np.full((len(responses), len(bank.items)), -1, np.int32)
    item_ranks[rows, items[rows, steps]] = steps
    ranks = item_ranks.repeat([len(item.observables) for item in bank.items], axis=1)
    return evolve(responses, codes=np.where(ranks >= 0, responses.codes, ABSENT), order=ranks)


def _iter_results(
    responses: Responses, chunk: ExamineeOutcomes, policy: Policy, *, is_adaptive: bool
) -> Iterator[Result]:
    """Yield the result that `replay` gives for the answers of each test in `chunk`."""
    lengths = chunk.outcomes.length
    for start in range(0, len(lengths), _BLOCK_SIZE):
        rows = np.arange(start, min(start + _BLOCK_SIZE, len(lengths)))
        block = responses.take_examinees(chunk.first_index + rows)
        given = select_given_answers(block, chunk.items[rows], lengths[rows])
        is_absent = block.get_item_codes()[0] == ABSENT if is_adaptive else None
        yield from score_sheets(given, policy, is_absent=is_absent)


def _iter_outcome_rows(
    condition: StudyCondition, chunk: ExamineeOutcomes
) -> Iterator[dict[str, Any]]:
    """Yield the columns that the batch recorded. `examinee` is the examinee's index."""
    outcomes = chunk.outcomes
    item_ids = [item.id for item in condition.bank.items]
    leader_names = {
        leader: condition.bank.space.get_leader_names(leader)
        for leader in np.unique(outcomes.leader).tolist()
    }
    profile_names = {
        profile: condition.ground_truth.population_space.get_profile_name(profile)
        for profile in np.unique(chunk.true_profiles).tolist()
        if profile != NO_PROFILE
    }
    columns = (
        chunk.true_profiles,
        chunk.is_correct,
        chunk.items,
        outcomes.length,
        outcomes.status,
        outcomes.reason,
        outcomes.leader,
        outcomes.confidence,
        outcomes.cost,
    )
    records = zip(*(column.tolist() for column in columns), strict=True)
    for index, record in enumerate(records, chunk.first_index):
        profile, is_correct, items, length, status, reason, leader, confidence, cost = record
        row = {
            "examinee": index,
            "truth": profile_names.get(profile),
            "status": STATUS_NAMES[status],
            "leader": leader_names[leader][0],
            "alike": list(leader_names[leader][1:]),
            "right": is_correct,
            "confidence": round(confidence, 9),
            "reason": chunk.reasons[reason],
            "length": length,
            "cost": cost,
            "items": [item_ids[item] for item in items[:length]],
        }
        if row["reason"] == StopCause.IMPOSSIBLE_ANSWER.value:
            row |= {"leader": None, "alike": [], "right": False, "confidence": 0.0}
        yield row
