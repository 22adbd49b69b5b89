"""Evaluates many live sessions at once, for a server that has several requests in progress.

A step of one session is mostly the overhead of NumPy's calls, which stacked rows share. The
outcome is that of the sessions' own methods, up to rounding. Those are called for any session that
cannot be stacked.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from diagnose.components.rule import StopCause, StopDecision, merge_decisions
from diagnose.engine.history import History
from diagnose.engine.result import Result
from diagnose.engine.result_builder import build_results
from diagnose.engine.session import AwaitingSession, Session
from diagnose.schema.items import Item


class Progress(NamedTuple):
    """A session's `next_item()` and, if it was requested, its `result()` afterwards."""

    item: Item | None
    result: Result | None


def advance_sessions(sessions: Sequence[Session], *, with_results: bool) -> list[Progress]:
    """Issue the next item of each of several distinct sessions."""
    results: dict[Session, Result] = {}
    for group in _group_sessions(sessions):
        history = History.stack_rows([member.history for member in group])
        is_stopped = merge_decisions(history.decisions, len(group))
        events = history.select_items()
        issued = {row: event for row, event in enumerate(events) if event and not is_stopped[row]}
        pending_results = _build_pending_results(group, history) if with_results else None
        if history.is_valid:
            for row, event in issued.items():
                group[row].session.record(event)
                if pending_results:
                    results[group[row].session] = pending_results[row]
    items = [session.next_item() for session in sessions]
    if not with_results:
        return [Progress(item, None) for item in items]
    return [
        Progress(item, results.get(session) or session.result())
        for session, item in zip(sessions, items, strict=True)
    ]


def _build_pending_results(group: Sequence[AwaitingSession], history: History) -> list[Result]:
    """Return the result of each row of the stack `history`, given that its test continues."""
    in_progress = StopDecision.from_cause(np.ones(len(group), bool), StopCause.IN_PROGRESS)
    step_functions = [member.compute_steps for member in group]
    first = group[0].session
    return build_results(first.bank, first.policy, history.view, [in_progress], step_functions)


def _group_sessions(sessions: Sequence[Session]) -> list[list[AwaitingSession]]:
    """Return the groups of several sessions that await an item, by bank, prior and policy."""
    groups = defaultdict(list)
    for session in sessions:
        if member := AwaitingSession.from_session(session):
            groups[id(session.bank), id(member.history.space), id(session.policy)].append(member)
    return [group for group in groups.values() if len(group) > 1]
