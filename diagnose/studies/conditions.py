"""The raw results of one condition of a study: every policy on one bank and one population."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from attrs import field, frozen

from diagnose.engine.batch import BatchOutcomes
from diagnose.engine.loop import NO_ITEM
from diagnose.engine.policy import Policy
from diagnose.engine.responses import Responses
from diagnose.errors import StudyError
from diagnose.models.bank import Bank
from diagnose.numerics.arrays import BoolArray, FloatArray, IntArray
from diagnose.schema.fields import to_frozendict
from diagnose.studies.ground_truth import GroundTruth
from diagnose.studies.metrics import MetricAccumulator

PAIRED_METRICS = ("mean_length", "accuracy")
"""The metrics along the first axis of `StudyCondition.cross_products`."""


class ExamineeOutcomes(NamedTuple):
    """The individual tests of consecutive examinees under one policy.

    Attributes:
        first_index: The index of the first examinee.
        true_profiles: Array of shape (examinee_count,).
        is_correct: Whether the leader is the true profile, of shape (examinee_count,).
        outcomes: Each test's outcome.
        reasons: The stop reasons that `outcomes.reason` indexes.
        items: The item indices in order, of shape (examinee_count, step_count). Only the first
            `outcomes.length` of each row belong to the test.
    """

    first_index: int
    true_profiles: IntArray
    is_correct: BoolArray
    outcomes: BatchOutcomes
    reasons: list[str]
    items: IntArray


@frozen(eq=False)
class StudyCondition:
    """The results of every policy on one bank and one population.

    Attributes:
        bank: The scoring bank.
        population: The population's display name.
        policies: The policies by name.
        ground_truth: The mapping from the population's profiles to the bank's.
        metrics: One accumulator for each policy.
        cross_products: Sums over examinees of the products of two policies' values, of shape
            (len(PAIRED_METRICS), policy_count, policy_count). None in an exact evaluation.
        examinee_outcomes: For each policy, one entry for each chunk of examinees. It is empty
            unless the simulation ran with `keep_examinees=True`.
        responses: The answers of recorded examinees; None for simulated ones.
        is_adaptive: False if recorded answers were replayed in their own order.
    """

    bank: Bank
    population: str
    policies: Mapping[str, Policy] = field(converter=to_frozendict)
    ground_truth: GroundTruth
    metrics: Sequence[MetricAccumulator]
    cross_products: FloatArray | None = None
    examinee_outcomes: Sequence[Sequence[ExamineeOutcomes]] = ()
    responses: Responses | None = None
    is_adaptive: bool = True

    def get_examinee_chunks(self, policy_index: int) -> Sequence[ExamineeOutcomes]:
        """Return one policy's individual tests, by chunk.

        Raises:
            StudyError: If individual tests were not kept.
        """
        if not self.examinee_outcomes:
            raise StudyError("Examinee rows were not kept; simulate with keep_examinees=True")
        return self.examinee_outcomes[policy_index]

    def get_examinee_outcomes(self) -> ExamineeOutcomes:
        """Return the first policy's individual tests, with all chunks concatenated.

        Raises:
            StudyError: If individual tests were not kept.
        """
        chunks = self.get_examinee_chunks(0)
        reasons = list(dict.fromkeys(reason for chunk in chunks for reason in chunk.reasons))
        step_count = max(chunk.items.shape[1] for chunk in chunks)
        outcomes = []
        items = []
        for chunk in chunks:
            # Each chunk has its own numbering of the reasons, and its own number of steps.
            reason_indices = np.array([reasons.index(reason) for reason in chunk.reasons])
            outcomes.append(chunk.outcomes._replace(reason=reason_indices[chunk.outcomes.reason]))
            padding = ((0, 0), (0, step_count - chunk.items.shape[1]))
            items.append(np.pad(chunk.items, padding, constant_values=NO_ITEM))
        return ExamineeOutcomes(
            first_index=0,
            true_profiles=np.concatenate([chunk.true_profiles for chunk in chunks]),
            is_correct=np.concatenate([chunk.is_correct for chunk in chunks]),
            outcomes=concatenate_outcomes(outcomes),
            reasons=reasons,
            items=np.concatenate(items),
        )


def concatenate_outcomes(batches: Sequence[BatchOutcomes]) -> BatchOutcomes:
    """Concatenate batches of outcomes that share one numbering of the stop reasons."""
    return BatchOutcomes(*map(np.concatenate, zip(*batches, strict=True)))
