"""Whether a subject's indicators, the answers that are evidence for it, suffice for a finding."""

from collections.abc import Sequence

import numpy as np

from diagnose.engine.batch import BatchOutcomes
from diagnose.engine.findings import DIAGNOSED, UNKNOWN_LEVEL
from diagnose.engine.policy import Policy
from diagnose.engine.responses import Responses
from diagnose.inference.space import Space
from diagnose.models.bank import Bank
from diagnose.numerics.arrays import BoolArray, IntArray
from diagnose.numerics.random_streams import derive_examinee_keys
from diagnose.schema.items import Item
from diagnose.studies.recorded import create_lookup_driver


def find_undiagnosable_ids(bank: Bank, subject_ids: Sequence[str]) -> list[str]:
    """Return the subjects on which the default policy reaches no finding from ideal responses.

    A hypothesis's ideal response pattern is its indicator wherever it has one, and the correct
    option elsewhere. A skill has two patterns: every answer correct, and every answer correct
    except on the items that need the skill.

    Args:
        bank: The items available to the test.
        subject_ids: Ids of hypotheses or skills that those items test.

    Returns:
        A subsequence of `subject_ids`.
    """
    space = bank.model.build_batch_space(bank)
    codes = build_ideal_codes(bank, subject_ids)
    responses = Responses(bank, [*subject_ids, ""], codes, np.zeros(codes.shape, int))
    item_codes, _ = responses.get_item_codes()
    random_keys = derive_examinee_keys(0, np.arange(len(codes)))
    (outcomes,) = create_lookup_driver(space, item_codes, random_keys).run_policies([Policy()])

    def is_diagnosable(row: int, subject_id: str) -> bool:
        if bank.subjects[subject_id].levels:
            levels = outcomes.known_levels[[row, -1], space.get_variable_index(subject_id)]
            return bool((levels != UNKNOWN_LEVEL).all())
        return bool(get_diagnosed_mask(space, outcomes, subject_id)[row])

    return [
        subject_id
        for row, subject_id in enumerate(subject_ids)
        if not is_diagnosable(row, subject_id)
    ]


def get_diagnosed_mask(space: Space, outcomes: BatchOutcomes, hypothesis_id: str) -> BoolArray:
    """Return which tests the engine ended with a finding that a hypothesis holds.

    Args:
        space: The space that scored the tests.
        outcomes: One row for each test.
        hypothesis_id: A hypothesis that the space's items test.

    Returns:
        Array of shape (test_count,).
    """
    if any(variable.id == hypothesis_id for variable in space.variables):
        return outcomes.known_levels[:, space.get_variable_index(hypothesis_id)] > 0
    leaders = space.get_profile_leaders(np.array([get_hypothesis_profile(space, hypothesis_id)]))
    return np.asarray((outcomes.status == DIAGNOSED) & (outcomes.leader == leaders[0]))


def get_hypothesis_profile(space: Space, hypothesis_id: str) -> int:
    """Return the index of the profile that consists of `hypothesis_id` alone."""
    return space.profile_ids.index((hypothesis_id,))


def build_ideal_codes(bank: Bank, subject_ids: Sequence[str]) -> IntArray:
    """Return each subject's ideal answers as (subject, observable), and one all-correct row."""
    correct_codes = [_find_option_code(item, is_correct=True) for item in bank.observables]
    incorrect_codes = [_find_option_code(item, is_correct=False) for item in bank.observables]
    indicators = bank.model.get_indicators(bank)
    codes = np.tile(np.array(correct_codes, np.int8), (len(subject_ids) + 1, 1))
    for row, subject_id in enumerate(subject_ids):
        for column, option_codes in indicators.get(subject_id, {}).items():
            if option_codes and not bank.subjects[subject_id].levels:
                codes[row, column] = option_codes[0]
            else:
                codes[row, column] = incorrect_codes[column]
    return codes


def _find_option_code(item: Item, *, is_correct: bool) -> int:
    """Return the code of the first correct (or incorrect) option, or 0 if there is none."""
    codes = (code for code, option in enumerate(item.options) if option.correct == is_correct)
    return next(codes, 0)
