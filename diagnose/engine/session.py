"""One student's test, as ask and tell. A session is its event log; all else is derived from it."""

import functools
import os
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from diagnose.components.rule import StopCause, StopDecision
from diagnose.engine import loop
from diagnose.engine.event_log import Event, get_logged_answer, parse_session, serialize_session
from diagnose.engine.history import History, Response
from diagnose.engine.policy import Policy, resolve_policy
from diagnose.engine.result import Result
from diagnose.engine.result_builder import StepFunction, build_results
from diagnose.engine.retest import convert_to_prior
from diagnose.errors import AnswerError, ConflictError, DiagnoseError, SessionError
from diagnose.inference.prior import Prior, validate_prior
from diagnose.models.bank import Bank, require_bank, require_keys
from diagnose.numerics.arrays import IntArray
from diagnose.numerics.random_streams import derive_examinee_keys
from diagnose.schema.answers import Answer, Mark, encode_answer
from diagnose.schema.items import Item
from diagnose.validation import make_integer_validator, validate_seed

_SINGLE_ROW = np.ones(1, bool)
_validate_examinee = make_integer_validator(0, 2**62)


class Session:
    """One student's test: get an item with `next_item`, and record the answer with `answer`.

    A call that raises changes nothing. A session is not thread-safe.

    Args:
        bank: The bank.
        policy: The policy. The default is `Policy()`.
        seed: Fixes the draws of a randomized selector. The default is a random seed.
        examinee: Selects the draws of the examinee with this index in a simulation with `seed`.
        prior: What is already known of the student: an earlier `Result`, probabilities by
            hypothesis, or probabilities by skill and level.

    Raises:
        BankError: If `bank` is not a `Bank`, has no keys, or is too large for one test.
        PolicyError: If the policy does not support the bank, or an argument is invalid.
    """

    _UNSELECTED_REASON = "the host's choice"

    def __init__(
        self,
        bank: Bank,
        policy: Policy | None = None,
        *,
        seed: int | None = None,
        examinee: int = 0,
        prior: Prior | Result | None = None,
    ) -> None:
        require_bank(bank)
        require_keys(bank)
        self.bank = bank
        self.policy = resolve_policy(policy)
        self.seed = int.from_bytes(os.urandom(6)) if seed is None else validate_seed(seed)
        self.examinee = _validate_examinee(examinee, "examinee")
        if isinstance(prior, Result):
            prior = convert_to_prior(bank, prior)
        self._prior = None if prior is None else validate_prior(prior)
        self._space = bank.space.with_prior(self._prior) if self._prior else bank.space
        self.policy.check_space(self._space)
        self._reset_history(self._space.blank_sheet)
        self._events: list[Event] = []
        self._responses: dict[int, Response] = {}
        self._pending: Event | None = None
        self._is_finished = False

    def _reset_history(self, response_codes: IntArray) -> None:
        rows = loop.create_histories(
            self._space,
            [self.policy.scorer],
            response_codes=response_codes,
            random_keys=derive_examinee_keys(self.seed, self.examinee),
        )
        self._initial_history = self._history = History(rows, self.policy)

    def __repr__(self) -> str:
        return f"<Session on {self.bank!r}, after {self.length} item(s)>"

    def next_item(self) -> Item | None:
        """Return the item to give, or None if the test is over. Repeated calls give the same."""
        if self._pending is None:
            if self._is_finished or self._history.decisions:
                return None
            issue_event = self._history.select_items()[0]
            if issue_event is None:
                return None
            self._pending = issue_event
            self._events.append(issue_event)
        return self._space.items[self._space.item_indices[self._pending.item]]

    def answer(self, item: str, option: Answer) -> None:
        """Record an answer. Repeating it has no effect.

        Args:
            item: An item's id. It need not be the item that `next_item` returned.
            option: An option id, the text typed for a typed item, or for a task a mapping from part
                id to one of those.

        Raises:
            AnswerError: If the item or option is unknown, or the answer has probability zero.
            ConflictError: If the item already has another answer.
        """
        self._append_event(Event("answered", item, option), score=True)

    def skip(self, item: str) -> None:
        """Record a skip or a timeout, which is no evidence for any hypothesis.

        Args:
            item: An item's id.

        Raises:
            AnswerError: As for `answer`.
        """
        self.answer(item, Mark.SKIPPED)

    def mark(self, item: str, correct: bool) -> None:  # noqa: FBT001 (a released signature)
        """Record only whether the answer was correct. "Wrong" sums over the wrong options.

        Args:
            item: An item's id.
            correct: Whether the answer was correct.

        Raises:
            AnswerError: As for `answer`, or if the item has no correct option.
        """
        if not isinstance(correct, bool | np.bool_) and correct not in (0, 1):
            raise AnswerError(f"correct must be True or False, got {correct!r}")
        self.answer(item, Mark.RIGHT if correct else Mark.WRONG)

    def revise(self, item: str, option: Answer) -> None:
        """Replace an earlier answer, and rescore the corrected log.

        Args:
            item: The id of an item that has an answer.
            option: The new answer, as for `answer`.

        Raises:
            AnswerError: As for `answer`, or if the item has no answer yet.
        """
        self.record(Event("revised", item, option))

    @property
    def answers(self) -> dict[str, Answer]:
        """The current answers by item id, in the order first given."""
        items = self._space.items
        return {items[index].id: response.answer for index, response in self._responses.items()}

    @property
    def length(self) -> int:
        """The number of items answered or skipped."""
        return len(self._responses)

    def result(self) -> Result:
        """Return the result so far. It may be called at any time."""
        decisions = self._history.decisions
        if not decisions:
            decisions = [StopDecision.from_cause(_SINGLE_ROW, self._get_undecided_cause())]
        view = self._history.view
        return build_results(self.bank, self.policy, view, decisions, [self._defer_steps()])[0]

    def _defer_steps(self) -> StepFunction:
        compute_steps = self._initial_history.compute_steps
        responses = tuple(self._responses.values())
        return functools.partial(compute_steps, responses, self._UNSELECTED_REASON)

    def _get_undecided_cause(self) -> StopCause:
        if not (self._pending or self._history.select_items()[0]):
            return StopCause.OUT_OF_ITEMS
        return StopCause.FINISHED if self._is_finished else StopCause.IN_PROGRESS

    def finish(self) -> None:
        """End the test now. `next_item` gives None until an answer is added or revised."""
        self._is_finished = True
        self._pending = None

    def _has_ended(self) -> bool:
        if self._pending:
            return False
        if self._is_finished or self._history.decisions:
            return True
        return bool(self._history.view.closed.all())

    def copy(self) -> Self:
        """Return an independent session in the same state."""
        session = object.__new__(type(self))
        vars(session).update(vars(self))
        session._events = self._events.copy()
        session._responses = self._responses.copy()
        return session

    def to_json(self) -> str:
        """Return the bank's fingerprint, the policy, the seed, the prior, the end and the log."""
        header = {
            "bank": self.bank.name,
            "fingerprint": self.bank.fingerprint,
            "policy": self.policy.to_dict(),
            "seed": self.seed,
            "examinee": self.examinee,
            "prior": self._prior,
            "finished": self._has_ended(),
        }
        return serialize_session(header, self._events)

    @classmethod
    def from_json(cls, bank: Bank, saved: str | bytes) -> Self:
        """Restore a session. No item is selected again.

        Args:
            bank: A bank with the fingerprint of the one that the session began on.
            saved: What `to_json` returned.

        Returns:
            The session, with every answer and any pending item.

        Raises:
            SessionError: If `saved` is damaged, or belongs to another bank.
        """
        require_bank(bank)
        header, events = parse_session(saved)
        if header["fingerprint"] != bank.fingerprint:
            current = "it has now" if header["bank"] == bank.name else f"the bank {bank.name!r} has"
            raise SessionError(
                f"The session began on the bank {header['bank']!r}, with other items, keys or "
                f"numbers than {current}; restore it on the version that it began with"
            )
        try:
            session = cls(
                bank,
                Policy.from_dict(header["policy"]),
                seed=header["seed"],
                examinee=header["examinee"],
                prior=header["prior"],
            )
            session = session.with_events(events)
            if header["finished"]:
                session.finish()
        except DiagnoseError as error:
            raise SessionError(f"The saved session cannot be restored: {error}") from error
        return session

    @property
    def events(self) -> Sequence[Event]:
        """The log so far, for a host that stores it one event at a time."""
        return self._events

    def record(self, event: Event) -> None:
        """Append an event to the log, such as one that another process stored.

        Args:
            event: An element of another session's `events`.

        Raises:
            AnswerError: If the event is invalid at this point, as for `answer` and `revise`.
        """
        self._append_event(event, score=True)

    def with_events(self, events: Sequence[Event]) -> Self:
        """Return a copy with stored events appended. A revised answer is scored only once.

        Args:
            events: The elements of another session's `events` that follow this session's.

        Returns:
            The new session.

        Raises:
            AnswerError: As for `record`.
        """
        session = self.copy()
        for event in events:
            session._append_event(event, score=False)
        responses = list(session._responses.values())
        if any(event.kind == "revised" for event in events):
            # An item stays pending unless a later revision ended the test.
            session._rescore_responses(responses, may_end=events[-1].kind == "revised")
        else:
            session._history = self._history.apply_responses(responses[self.length :])
        return session

    def _append_event(self, event: Event, *, score: bool) -> None:
        index = self._space.get_item_index(event.item)
        item = self._space.items[index]
        previous = self._responses.get(index)
        if event.kind == "issued":
            if previous:
                raise AnswerError(f"Item {item.id!r} is issued after its answer")
            self._pending = event
            self._is_finished = False
            self._events.append(event)
            return
        code = encode_answer(item, event.answer)  # type: ignore[arg-type]
        answer = get_logged_answer(item, event.answer, code)  # type: ignore[arg-type]
        if previous and previous.answer == answer:
            return
        if event.kind == "revised":
            self._revise_response(index, code, answer, score=score)
        elif previous:
            raise ConflictError(
                f"Item {item.id!r} already has another answer; to change it, revise it"
            )
        else:
            was_issued = self._pending and self._pending.item == item.id
            response = Response(index, code, answer, self._pending if was_issued else None)
            if score:
                self._history = self._history.apply_responses([response])
            self._responses[index] = response
            self._pending = None
        self._is_finished = False
        self._events.append(Event(event.kind, item.id, answer))

    def _revise_response(self, index: int, code: int, answer: Answer, *, score: bool) -> None:
        if index not in self._responses:
            item_id = self._space.items[index].id
            raise AnswerError(f"Item {item_id!r} has no answer to revise; answer it")
        response = self._responses[index]._replace(code=code, answer=answer)
        if score:
            responses = self._responses | {index: response}
            self._rescore_responses(list(responses.values()), may_end=True)
        self._responses[index] = response

    def _rescore_responses(self, responses: Sequence[Response], *, may_end: bool) -> None:
        """Score `responses` from the prior. If `may_end`, a met rule withdraws the pending item."""
        history = self._initial_history.apply_responses(responses)
        if may_end and self._pending and history.decisions:
            self._pending = None
        self._history = history


class AwaitingSession(NamedTuple):
    """A session that has answers and needs an item, with what `session_batch` evaluates."""

    session: Session
    history: History
    compute_steps: StepFunction

    @classmethod
    def from_session(cls, session: Session) -> Self | None:
        """Return None if `session` has no answer, has a pending item, or was finished."""
        if not session.length or session._pending or session._is_finished:
            return None
        return cls(session, session._history, session._defer_steps())
