"""Recorded answers in a study: their driver, and the result that serves as their truth."""

from typing import override

import numpy as np
from attrs import frozen

from diagnose.components import Rule, View
from diagnose.components.rule import StopCause
from diagnose.engine.policy import Policy
from diagnose.engine.responses import Responses
from diagnose.inference.space import Space
from diagnose.numerics.arrays import BoolArray, IntArray
from diagnose.numerics.random_streams import KeyArray
from diagnose.schema.answers import ABSENT, UNASKED
from diagnose.stopping import Conclusive
from diagnose.studies.ground_truth import NO_PROFILE
from diagnose.studies.sample import SampleDriver


@frozen
class _AllAnswersUsed(Rule):
    """Every recorded answer has been scored."""

    reason = StopCause.OUT_OF_ANSWERS.value
    decisive = False

    @override
    def met(self, view: View) -> BoolArray:
        return np.asarray((view.response_codes != UNASKED).all(1))


def create_replay_driver(
    responses: Responses, random_keys: KeyArray, *, adaptive: bool
) -> SampleDriver:
    """Return a driver of recorded answers, in the selector's order if `adaptive`."""
    item_codes, _ = responses.get_item_codes()
    if adaptive:
        return create_lookup_driver(
            responses.bank.space, item_codes, random_keys, item_codes == ABSENT
        )
    return create_lookup_driver(
        responses.bank.space, item_codes, random_keys, item_order=responses.get_item_order()
    )


def find_full_test_profiles(responses: Responses, random_keys: KeyArray) -> IntArray:
    """Return the default policy's leader after all of each examinee's answers.

    The profile is `NO_PROFILE` where no hypothesis allows the answers.
    """
    space = responses.bank.space
    item_codes, _ = responses.get_item_codes()
    driver = create_lookup_driver(
        space, item_codes, random_keys, item_codes == ABSENT, responses.get_item_order()
    )
    policy = Policy(stop=(_AllAnswersUsed() & Conclusive()) | _AllAnswersUsed())
    (outcomes,) = driver.run_policies([policy])
    is_impossible = outcomes.reason == driver.reason_indices.get(StopCause.IMPOSSIBLE_ANSWER.value)
    return np.where(is_impossible, NO_PROFILE, space.get_leader_profiles(outcomes.leader))


def create_lookup_driver(
    space: Space,
    item_codes: IntArray,
    random_keys: KeyArray,
    is_absent: BoolArray | None = None,
    item_order: IntArray | None = None,
) -> SampleDriver:
    """Return a driver that looks each answer up in `item_codes`, of shape (examinee, item)."""

    def get_answers(examinee_indices: IntArray, columns: IntArray) -> IntArray:
        return item_codes[examinee_indices, space.column_items[columns]].astype(np.int64)

    return SampleDriver(space, random_keys, get_answers, is_absent=is_absent, item_order=item_order)
