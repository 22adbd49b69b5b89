"""Live students' answers, as rows of the loop."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from diagnose.components import View
from diagnose.components.base import explain_selection
from diagnose.components.rule import StopDecision
from diagnose.engine import loop
from diagnose.engine.event_log import Event
from diagnose.engine.policy import Policy
from diagnose.engine.result import Step
from diagnose.engine.result_builder import build_step
from diagnose.errors import AnswerError
from diagnose.inference.space import Space
from diagnose.schema.answers import Answer

_MAX_UTILITY = 1e300
"""Replaces an infinite utility in the log, because JSON has no infinity."""


class Response(NamedTuple):
    """An answer, with its item's index, its code, and the event that issued the item, if any."""

    item_index: int
    code: int
    answer: Answer
    issue_event: Event | None


class History:
    """What follows from a student's answers under a policy. Immutable.

    Args:
        rows: Histories whose only scorer is that of `policy`. There is one row, except in a stack.
        policy: The policy.
    """

    def __init__(self, rows: loop.Histories, policy: Policy) -> None:
        self._rows = rows
        self._policy = policy

    @classmethod
    def stack_rows(cls, histories: Sequence[History]) -> History:
        """Return nonempty `histories` of one space and policy as rows, to be evaluated together."""
        rows = loop.stack_histories([history._rows for history in histories])
        return cls(rows, histories[0]._policy)

    @property
    def space(self) -> Space:
        """The compiled bank, under the student's prior."""
        return self._rows.view.space

    @property
    def is_valid(self) -> bool:
        """False once a component has read what the rows of a stack do not have in common."""
        sharing = self._rows.view.sharing
        return not (sharing and sharing.is_violated)

    @cached_property
    def view(self) -> View:
        """The scored view."""
        return self._rows.get_scored_view(self._policy)

    @cached_property
    def decisions(self) -> list[StopDecision]:
        """Why the rule stops the test here, in order of precedence. Empty if it does not."""
        return loop.evaluate_stopping_rule(self.view, self._policy)

    def apply_responses(self, responses: Sequence[Response]) -> History:
        """Return the history with more answers.

        Raises:
            AnswerError: If an answer has probability zero.
        """
        items = np.array([[response.item_index for response in responses]], int)
        codes = np.array([[response.code for response in responses]], int)
        rows = loop.apply_answer_sequences(self._rows, items, codes)
        if rows.view.belief.is_impossible is not None:
            item_index = responses[rows.view.given - self._rows.view.given - 1].item_index
            item_id = rows.view.space.items[item_index].id
            raise AnswerError(
                f"No hypothesis allows this answer to item {item_id!r} along with the others; "
                "check the answer, or give the bank's impossible options a small chance"
            )
        return History(rows, self._policy)

    def select_items(self) -> list[Event | None]:
        """Return the event that would issue each row's next item, or None if none is left."""
        view = self._rows.view
        selector = self._policy.selector
        items, utilities = loop.select_items(view, selector)
        events: list[Event | None] = [None] * len(items)
        for row, index in enumerate(items.tolist()):
            if index != loop.NO_ITEM:
                length = view.lengths.item(row) if view.sharing else view.given
                reason = explain_selection(selector, length)
                utility = min(float(utilities.item(row)), _MAX_UTILITY)
                events[row] = Event("issued", view.space.items[index].id, None, reason, utility)
        return events

    def compute_steps(
        self, responses: Iterable[Response], unselected_reason: str
    ) -> tuple[Step, ...]:
        """Return the record of each of `responses`, applied in turn to this history.

        Args:
            responses: The answers that follow this history.
            unselected_reason: The `Step.why` of an item that the selector did not issue.
        """
        history = self
        steps = []
        for response in responses:
            item_index, _, answer, issue_event = response
            history = history.apply_responses([response])
            why = unselected_reason
            if issue_event:
                why = f"{issue_event.reason} (worth {issue_event.utility:.3g})"
            stop_reason = history.decisions[0].reason if history.decisions else None
            item_id = history.view.space.items[item_index].id
            steps.append(build_step(self._policy, history.view, item_id, answer, why, stop_reason))
        return tuple(steps)
