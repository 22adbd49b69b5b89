"""The steps of McArthur & Chou's Figure 1 (select, update, stop), as array code over rows.

A live session is one row. In a batch, examinees with the same history share a row.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from diagnose.components import Evidence, Scorer, Selector, State, View
from diagnose.components.rule import StopCause, StopDecision
from diagnose.components.view import RowSharing
from diagnose.engine.policy import Policy
from diagnose.errors import PolicyError
from diagnose.inference.space import Space
from diagnose.numerics.arrays import TIE_TOLERANCE, FloatArray, IntArray
from diagnose.numerics.random_streams import KeyArray
from diagnose.schema.answers import SKIPPED

NO_ITEM = -1
"""The selection of a row that has no item left."""

_BLOCK_CELLS = 2**18
"""Small enough for the cache, and large enough that threads seldom contend."""
_MIN_BLOCK_ROWS = 16


class Histories(NamedTuple):
    """Histories, one per row, with each scorer's state.

    Attributes:
        view: A selector's view of the rows.
        scorers: The scorers that follow the histories.
        states: The state of each scorer.
        prior: Each hypothesis's probability before any answer.
    """

    view: View
    scorers: Sequence[Scorer]
    states: Sequence[State]
    prior: FloatArray

    def take_rows(self, rows: IntArray, *, keep_last_step: bool = False) -> Histories:
        """Return the given rows. `keep_last_step` is as in `View.take_rows`."""
        states = [_take_state_rows(state, rows) for state in self.states]
        view = self.view.take_rows(rows, keep_last_step=keep_last_step)
        return Histories(view, self.scorers, states, self.prior)

    def get_scored_view(self, policy: Policy, scorer_index: int = 0) -> View:
        """Return the view for the rule of `policy`, whose scorer is at `scorer_index`."""
        return self.view.with_scorer(policy.scorer, self.states[scorer_index], policy.item_limit)


def _take_state_rows(state: State, rows: IntArray) -> State:
    return tuple(array.take(rows, 0) for array in state)


def create_histories(
    space: Space,
    scorers: Sequence[Scorer],
    *,
    response_codes: IntArray | None = None,
    random_keys: KeyArray | None = None,
    sharing: RowSharing | None = None,
) -> Histories:
    """Create histories with no answers.

    Args:
        space: The compiled bank.
        scorers: The scorers that will follow them.
        response_codes: `UNASKED` or `ABSENT`, of shape (row, item). The default is one row in which
            every item is available.
        random_keys: Each row's examinee key.
        sharing: What the examinees in a row do not have in common.
    """
    belief = space.create_prior_belief()
    prior = belief.posterior[0]
    first_view = View(space, belief, space.blank_sheet, 0)
    states = [scorer.start(first_view) for scorer in scorers]
    if response_codes is None:
        response_codes = space.blank_sheet
    if len(response_codes) != 1:
        rows = np.zeros(len(response_codes), int)
        belief = belief.take_rows(rows)
        states = [_take_state_rows(state, rows) for state in states]
    statistics = None
    if space.finding_tests:
        initial_values = space.finding_tests.statistics.initial_values
        statistics = np.broadcast_to(initial_values, (len(response_codes), initial_values.size))
    view = View(space, belief, response_codes, 0, statistics, random_keys, sharing)
    return Histories(view, scorers, states, prior)


def stack_histories(parts: Sequence[Histories]) -> Histories:
    """Return the rows of all `parts` together, for a rule or a selector.

    Args:
        parts: Histories of any positive lengths, with random keys, and the same space and scorers.
    """
    views = [part.view for part in parts]
    first_view, *other_views = views
    previous_beliefs = [view.previous_belief for view in views if view.previous_belief]
    statistics = [view.statistics for view in views if view.statistics is not None]
    view = View(
        first_view.space,
        first_view.belief.append_rows([view.belief for view in other_views]),
        np.concatenate([view.response_codes for view in views]),
        max(view.max_length for view in views),
        np.concatenate(statistics) if statistics else None,
        np.concatenate([view.random_keys for view in views if view.random_keys is not None]),
        RowSharing(mixes_lengths=True),
        previous_beliefs[0].append_rows(previous_beliefs[1:]),
    )
    states = [
        tuple(map(np.concatenate, zip(*scorer_states, strict=True)))
        for scorer_states in zip(*(part.states for part in parts), strict=True)
    ]
    return parts[0]._replace(view=view, states=states)


def apply_answers(histories: Histories, items: IntArray, answers: IntArray) -> Histories:
    """Return the histories extended by one (item index, answer code) in each row."""
    view = histories.view
    space = view.space
    columns = view.get_columns(items)
    if space.duplicate_sets:
        answers = space.discard_repeats(view.response_codes, items, answers)
    codes = view.response_codes.copy()
    codes[np.arange(len(items)), items] = answers
    belief = view.belief.apply_answers(columns, answers)
    statistics = None
    if space.finding_tests and view.statistics is not None:
        statistics = space.finding_tests.statistics.get_increments(items, answers)
        statistics += view.statistics
    next_view = View(
        space,
        belief,
        codes,
        view.max_length + 1,
        statistics,
        view.random_keys,
        view.sharing,
        view.belief,
    )
    states = histories.states
    if any(states):
        evidence = Evidence(space, histories.prior, columns, answers)
        skipped_rows = np.flatnonzero(answers == SKIPPED)
        states = [
            _update_scorer(scorer, state, evidence, skipped_rows)
            for scorer, state in zip(histories.scorers, states, strict=True)
        ]
    return Histories(next_view, histories.scorers, states, histories.prior)


def apply_answer_sequences(histories: Histories, items: IntArray, answers: IntArray) -> Histories:
    """Apply answers of shape (row, step), up to the first step at which one is impossible."""
    if items.shape[1] > 1 and (advanced := _apply_unordered_answers(histories, items, answers)):
        return advanced
    for step in range(items.shape[1]):
        histories = apply_answers(histories, items[:, step], answers[:, step])
        if histories.view.belief.is_impossible is not None:
            break
    return histories


def _apply_unordered_answers(
    histories: Histories, items: IntArray, answers: IntArray
) -> Histories | None:
    """Apply all steps at once. Return None if their order matters, or if some are impossible."""
    view = histories.view
    space = view.space
    if any(histories.states) or space.paths or space.duplicate_sets:
        return None
    if (belief := view.belief.apply_answer_sequences(items, answers)) is None:
        return None
    codes = view.response_codes.copy()
    codes[np.arange(len(items))[:, None], items] = answers
    statistics = None
    if space.finding_tests and view.statistics is not None:
        statistics = space.finding_tests.statistics.add_increments(view.statistics, items, answers)
    compute_previous = functools.partial(
        view.belief.apply_answer_sequences, items[:, :-1], answers[:, :-1]
    )
    given = view.given + items.shape[1]
    next_view = View(
        space, belief, codes, given, statistics, view.random_keys, view.sharing, compute_previous
    )
    return Histories(next_view, histories.scorers, histories.states, histories.prior)


def _update_scorer(
    scorer: Scorer, state: State, evidence: Evidence, skipped_rows: IntArray
) -> State:
    updated = scorer.update(state, evidence)
    if len(skipped_rows):
        updated = tuple(array.copy() for array in updated)
        for new_array, old_array in zip(updated, state, strict=True):
            new_array[skipped_rows] = old_array[skipped_rows]
    return updated


def evaluate_stopping_rule(view: View, policy: Policy) -> list[StopDecision]:
    """Return the rows that stop, by reason. Where decisions overlap, the first applies."""
    decisions = policy.stop.get_decisions(view)
    if len(decisions) > 1:
        decisions.sort(key=lambda decision: (not decision.is_decisive, not decision.claim))
    if view.belief.is_impossible is not None:
        rows = view.belief.is_impossible
        decisions.insert(0, StopDecision.from_cause(rows, StopCause.IMPOSSIBLE_ANSWER))
    return decisions


def select_items(view: View, selector: Selector) -> tuple[IntArray, FloatArray]:
    """Select each row's first available item within `TIE_TOLERANCE` of the highest utility.

    Returns:
        Each row's item index or `NO_ITEM`, and its highest utility.

    Raises:
        PolicyError: If the selector returns NaN.
    """
    utilities = np.where(view.closed, -np.inf, selector.worth(view))
    maxima = np.maximum.reduce(utilities, 1, keepdims=True)
    items = (utilities >= maxima - TIE_TOLERANCE).argmax(1)
    if not maxima[maxima.argmin(), 0] > -np.inf:
        if np.isnan(maxima).any():
            raise PolicyError(
                f"{type(selector).__name__} gave an item a worth that is not a number"
            )
        items[maxima[:, 0] == -np.inf] = NO_ITEM
    return items, maxima[:, 0]


def select_items_in_blocks(view: View, selector: Selector, rows: IntArray) -> IntArray:
    """Return the items of `select_items` for the given `rows`, a cache-sized block at a time.

    A selector that declares a `float32_tolerance` first runs in single precision. Only rows whose
    runner-up is within that tolerance of the best are repeated in double precision.
    """
    block_size = max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // view.space.cells_per_row)
    tolerance = getattr(selector, "float32_tolerance", None)
    items = np.empty(len(rows), int)
    ambiguous: list[IntArray] = []
    start = 0
    # Single precision stops paying once half of the rows have to be repeated.
    while (
        tolerance and len(rows) - start > _MIN_BLOCK_ROWS and 2 * sum(map(len, ambiguous)) <= start
    ):
        block = view.take_rows(rows[start : start + block_size])
        block = block.with_belief(block.belief.to_float32())
        items[start : start + block_size], margins = _find_best_items(selector.worth(block), block)
        ambiguous.append(start + np.flatnonzero(~(margins > 2 * tolerance)))
        start += len(block)
    remaining = np.concatenate([*ambiguous, np.arange(start, len(rows))])
    for start in range(0, len(remaining), block_size):
        indices = remaining[start : start + block_size]
        items[indices] = select_items(view.take_rows(rows[indices]), selector)[0]
    return items


def _find_best_items(utilities: FloatArray, view: View) -> tuple[IntArray, FloatArray]:
    """Return each row's best item and its margin over the next. Overwrites `utilities`."""
    lowest = -1e30
    rows = np.arange(len(view))
    utilities += view.closed * np.float32(lowest)
    items = utilities.argmax(1)
    maxima = utilities[rows, items]
    utilities[rows, items] = lowest
    margins = maxima - utilities[rows, utilities.argmax(1)]
    margins[view.closed[rows, items]] = 0  # An infinite utility is not lowered by the sum above.
    return items, margins
