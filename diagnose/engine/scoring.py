"""Scores many examinees' complete answers, each exactly as a session would."""

import functools
from collections.abc import Iterator

import numpy as np

from diagnose.components.rule import StopCause, StopDecision
from diagnose.engine import loop
from diagnose.engine.policy import Policy, resolve_policy
from diagnose.engine.replay import replay
from diagnose.engine.responses import Responses
from diagnose.engine.result import Result, Step
from diagnose.engine.result_builder import build_results
from diagnose.numerics.arrays import BoolArray, IntArray, find_unique_rows
from diagnose.numerics.random_streams import derive_examinee_keys
from diagnose.schema.answers import ABSENT

_BLOCK_CELLS = 2**21


def score_sheets(
    responses: Responses,
    policy: Policy | None = None,
    *,
    omit_untested: bool = False,
    is_absent: BoolArray | None = None,
) -> list[Result]:
    """Return each examinee's result after all of their answers, in the order given.

    An answer that has probability zero ends that examinee's test, with its own `stop_cause`.

    Args:
        responses: The answers.
        policy: The policy. The default is `Policy()`.
        omit_untested: As in `build_results`.
        is_absent: The items that a test could not have given, of shape (examinee, item), for a
            bank that fits one test. By default there are none.
    """
    policy = resolve_policy(policy)
    results: dict[int, Result] = {}
    for examinees, test in _iter_tests(responses):
        space = test.bank.space
        policy.check_space(space)
        statistic_count = space.finding_tests.statistics.size if space.finding_tests else 0
        row_size = space.belief_size + len(space.items) + statistic_count
        block_size = max(1, _BLOCK_CELLS // row_size)
        # A block is scored once for each length of test that it contains.
        order = np.count_nonzero(test.codes != ABSENT, axis=1).argsort(kind="stable")
        for start in range(0, len(test), block_size):
            rows = order[start : start + block_size]
            block = test.take_examinees(rows)
            blank_sheets = space.blank_sheet.repeat(len(rows), 0)
            if is_absent is not None:
                blank_sheets[is_absent[rows]] = ABSENT
            results |= _score_block(
                block, blank_sheets, examinees[rows], policy, omit_untested=omit_untested
            )
    return [results[examinee] for examinee in range(len(responses))]


def _iter_tests(responses: Responses) -> Iterator[tuple[IntArray, Responses]]:
    """Yield everyone; or, if the bank is too large for a session, each test that was taken."""
    bank = responses.bank
    if not len(responses):
        return
    if bank.model.fits_one_test(bank.items):
        yield np.arange(len(responses)), responses
        return
    is_given = responses.get_item_codes()[0] != ABSENT
    first_examinees, groups = find_unique_rows(is_given)
    for group, first in enumerate(first_examinees.tolist()):
        items = [bank.items[index] for index in np.flatnonzero(is_given[first])] or bank.items[:1]
        examinees = np.flatnonzero(groups == group)
        test_bank = bank.model.restrict_to_items(bank, items)
        yield examinees, responses.take_examinees(examinees).align_to_bank(test_bank)


def _score_block(
    responses: Responses,
    blank_sheets: IntArray,
    examinees: IntArray,
    policy: Policy,
    *,
    omit_untested: bool,
) -> Iterator[tuple[int, Result]]:
    """Run every row through the loop, and yield (examinee, result) as each runs out of answers."""
    space = responses.bank.space
    codes = responses.get_item_codes()[0]
    item_order = responses.get_item_order()
    active = np.arange(len(responses))
    histories = loop.create_histories(
        space,
        [policy.scorer],
        response_codes=blank_sheets,
        random_keys=derive_examinee_keys(0, examinees),
    )
    lengths = (item_order != loop.NO_ITEM).sum(1)
    while True:
        is_done = lengths[active] == histories.view.given
        if histories.view.belief.is_impossible is not None:
            is_done |= histories.view.belief.is_impossible
        if is_done.any():
            rows = np.flatnonzero(is_done)
            done = histories if is_done.all() else histories.take_rows(rows, keep_last_step=True)
            view = done.get_scored_view(policy)
            decisions = loop.evaluate_stopping_rule(view, policy)
            out_of_answers = np.ones(len(rows), bool)
            decisions.append(StopDecision.from_cause(out_of_answers, StopCause.OUT_OF_ANSWERS))
            step_functions = [
                functools.partial(_compute_steps, responses, row, policy)
                for row in active[rows].tolist()
            ]
            results = build_results(
                responses.bank, policy, view, decisions, step_functions, omit_untested=omit_untested
            )
            yield from zip(examinees[active[rows]].tolist(), results, strict=True)
            if is_done.all():
                return
            histories = histories.take_rows(np.flatnonzero(~is_done))
            active = active[~is_done]
        items = item_order[active, histories.view.given : lengths[active].min()]
        answers = codes[active[:, None], items].astype(np.int64)
        histories = loop.apply_answer_sequences(histories, items, answers)


def _compute_steps(responses: Responses, row: int, policy: Policy) -> tuple[Step, ...]:
    return replay(responses.bank, responses.answers(row), policy, stop_early=False).steps
