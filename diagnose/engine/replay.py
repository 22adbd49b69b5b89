"""Recorded answers, fed through the loop."""

from collections.abc import Mapping
from typing import Any, override

import numpy as np
from attrs import frozen

from diagnose.components.rule import StopCause
from diagnose.engine import loop
from diagnose.engine.policy import Policy
from diagnose.engine.result import Result
from diagnose.engine.session import Session
from diagnose.errors import AnswerError, PolicyError, suggest_name
from diagnose.inference.prior import Prior
from diagnose.models.bank import Bank, require_bank
from diagnose.numerics.arrays import MIN_PROBABILITY
from diagnose.schema.answers import ABSENT, UNASKED, Answer, encode_answer


class _ReplaySession(Session):
    _UNSELECTED_REASON = "as recorded"

    def feed_answers(
        self, answers: Mapping[str, Answer], *, adaptive: bool, stop_early: bool
    ) -> None:
        indices = [self._space.get_item_index(item_id) for item_id in answers]
        for index, answer in zip(indices, answers.values(), strict=True):
            encode_answer(self._space.items[index], answer)  # validates answers after the stop too
        if adaptive:
            response_codes = np.full_like(self._space.blank_sheet, ABSENT)
            response_codes[0, indices] = UNASKED
            self._reset_history(response_codes)
        for item_id in answers:
            if stop_early and self._history.decisions:
                break
            if adaptive:
                issue_event = self._history.select_items()[0]
                if issue_event is None:
                    break
                self.record(issue_event)
                item_id = issue_event.item
            self.answer(item_id, answers[item_id])

    @override
    def _get_undecided_cause(self) -> StopCause:
        return StopCause.OUT_OF_ANSWERS


def replay(
    bank: Bank,
    answers: Mapping[str, Answer],
    policy: Policy | None = None,
    *,
    adaptive: bool = False,
    stop_early: bool = True,
    seed: int = 0,
    examinee: int = 0,
    prior: Prior | Result | None = None,
) -> Result:
    """Score one examinee's recorded answers.

    Args:
        bank: The bank.
        answers: The answers by item id, in the order given. A task's parts may be given by their
            own ids.
        policy: The policy. The default is `Policy()`.
        adaptive: Whether the selector chooses among the answered items, instead of their order.
        stop_early: Whether to end where the policy would have stopped. If not, each step's `stop`
            says whether the rule was met there.
        seed: As for `Session`.
        examinee: As for `Session`.
        prior: As for `Session`.

    Returns:
        The result after the last answer used.

    Raises:
        AnswerError: If an item or option is unknown, or an answer has probability zero.
        PolicyError: If the policy does not support the bank.
    """
    session = _ReplaySession(bank, policy, seed=seed, examinee=examinee, prior=prior)
    session.feed_answers(_group_by_task(bank, answers), adaptive=adaptive, stop_early=stop_early)
    return session.result()


def _group_by_task(bank: Bank, answers: Mapping[str, Answer]) -> dict[str, Any]:
    """Nest the answers to a task's parts under the task's id."""
    if not isinstance(answers, Mapping):
        raise AnswerError("Give the answers by item, as in {'q1': 'b', 'q7': 'a'}")
    if not bank.space.has_tasks:
        return dict(answers)
    task_ids = {part.id: item.id for item in bank.items for part in item.parts}
    grouped: dict[str, Any] = {}
    for item_id, answer in answers.items():
        if item_id in task_ids:
            task_id = task_ids[item_id]
            grouped[task_id] = {**grouped.get(task_id, {}), item_id: answer}
        else:
            grouped[item_id] = answer
    return grouped


@frozen
class EvidenceWeight:
    """One observable's effect on a claim.

    Attributes:
        observable: The id of the item or part.
        answer: The answer given.
        weight: The change in the claim's log odds, in nats.
        probability: The claim's probability after this answer.
    """

    observable: str
    answer: Answer
    weight: float
    probability: float


def weigh_claim(
    bank: Bank, answers: Mapping[str, Answer], skill: str, level: str
) -> list[EvidenceWeight]:
    """Compute each answer's weight of evidence for the claim "`skill` is at least `level`".

    Args:
        bank: A skills bank.
        answers: The answers by item or part id, in order.
        skill: The skill's id.
        level: One of its levels, above the lowest.

    Returns:
        An entry for each observable, conditional on those before it.

    Raises:
        AnswerError: If an item or option is unknown.
        PolicyError: If the skill or level is unknown.
    """
    require_bank(bank)
    space = bank.space
    variable = space.get_variable_index(skill)
    levels = space.variables[variable].levels
    if level not in levels[1:]:
        remedy = suggest_name(level, levels[1:])
        raise PolicyError(f"{level!r} is not a level of {skill} above its lowest; {remedy}")
    min_level = levels.index(level)

    def compute_odds(histories: loop.Histories) -> float:
        marginal = histories.view.belief.marginals[0, variable]
        above = marginal[min_level:].sum() + MIN_PROBABILITY
        return float(above / (marginal[:min_level].sum() + MIN_PROBABILITY))

    histories = loop.create_histories(space, [])
    previous_odds = compute_odds(histories)
    weights = []
    for item_id, answer in _group_by_task(bank, answers).items():
        index = space.get_item_index(item_id)
        before_item = histories
        parts = list(answer.items()) if isinstance(answer, Mapping) else [(item_id, answer)]
        for part_count, (part_id, part_answer) in enumerate(parts, 1):
            partial_answer = dict(parts[:part_count]) if isinstance(answer, Mapping) else answer
            code = encode_answer(space.items[index], partial_answer)
            histories = loop.apply_answers(before_item, np.array([index]), np.array([code]))
            odds = compute_odds(histories)
            weight = float(np.log(odds / previous_odds))
            weights.append(EvidenceWeight(part_id, part_answer, weight, odds / (1 + odds)))
            previous_odds = odds
    return weights
