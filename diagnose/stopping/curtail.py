"""Stochastic curtailment (Finkelman, 2008): stop when the rest would hardly change the leader.

Full answer sheets are drawn once for each hidden state, with a fixed seed. The statistic is the
posterior-weighted share of sheets whose answers to the remaining items leave the leader in front.
"""

from typing import override

import numpy as np
from attrs import evolve, frozen

from diagnose.components import Rule, View, register
from diagnose.components.evidence import require_dense_space
from diagnose.errors import PolicyError
from diagnose.inference.dense_space import DenseSpace
from diagnose.inference.space import Space
from diagnose.numerics.arrays import TIE_TOLERANCE, BoolArray, FloatArray, IntArray
from diagnose.numerics.random_streams import derive_examinee_keys
from diagnose.validation import make_setting_field, validate_probability

MAX_SHEET_COUNT = 500
_BATCH_SIZE = 25
_MAX_TABLE_CELLS = 2**25
_MAX_BATCH_CELLS = 2**27
_MIN_RATIO = 1.001
_MIN_LOG = -60
_LEADER_PRIORITY = 0.05
_BLOCK_CELLS = 2**17


@register
@frozen
class Curtail(Rule):
    """The complete test would probably end with the same leader.

    Under an item limit, the remaining items are the most informative ones that still fit. The rule
    is not met when none remains, because running out of items is no diagnosis.

    Attributes:
        level: The minimum probability of the same leader.
    """

    level: float = make_setting_field(validate_probability, 0.98)
    reason = "the rest would not change the leader"
    scale = "probability"

    def check(self, space: Space) -> None:
        if space.paths or not _count_batches(require_dense_space(space, self)):
            raise PolicyError(
                "Curtail cannot serve a bank with paths, or one this large; use Posterior"
            )

    @override
    def met(self, view: View) -> BoolArray:
        space = require_dense_space(view.space, self)
        sheets = space.get_or_compute(Curtail, lambda: _simulate_sheets(space))
        remaining = _select_remaining_items(view)
        coefficients = _compute_sum_coefficients(remaining)
        weights = np.exp(view.belief.log_weights)
        # The states most likely to change the leader come first, since they end a row soonest.
        state_groups = np.arange(len(sheets)) // space.nuisance_count
        is_leader = state_groups == view.belief.leader[:, None]
        state_order = np.where(is_leader, -_LEADER_PRIORITY * weights, -weights).argsort(1)
        max_loss = 1 - self.level + TIE_TOLERANCE
        # Bounds on the probability of losing the leader, which meet once every state is scored.
        lower_bounds = np.zeros(len(view))
        upper_bounds = np.ones(len(view))
        open_rows = np.flatnonzero(remaining.any(1))
        start = 0
        while len(open_rows) and start < len(sheets):
            states = state_order[open_rows, start : start + start // 2 + 1]
            for state in np.unique(states).tolist():
                rows = open_rows[(states == state).any(1)]
                loss_rates = _compute_loss_rates(view, rows, coefficients, sheets[state])
                lower_bounds[rows] += weights[rows, state] * loss_rates
                upper_bounds[rows] -= weights[rows, state] * (1 - loss_rates)
            is_open = (lower_bounds <= max_loss) & (upper_bounds > max_loss)
            open_rows = open_rows[is_open[open_rows]]
            start += states.shape[1]
        return np.asarray((upper_bounds <= max_loss) & remaining.any(1))

    @override
    def at(self, strictness: float) -> Rule:
        return evolve(self, level=strictness)


def _count_batches(space: DenseSpace) -> int:
    cells_per_sheet = len(space.probabilities) ** 2 * len(space.items)
    if cells_per_sheet * _BATCH_SIZE > _MAX_BATCH_CELLS:
        return 0
    return max(1, min(MAX_SHEET_COUNT, _MAX_TABLE_CELLS // cells_per_sheet) // _BATCH_SIZE)


def _simulate_sheets(space: DenseSpace) -> FloatArray:
    """Return log likelihoods, of shape (true state, item + 1, scored state x sheet).

    They are relative to the true state's, so that their exponentials need no rescaling. The row
    after the last item is the sum over all items.
    """
    state_count = len(space.probabilities)
    batch_count = _count_batches(space)
    true_states = np.tile(np.arange(state_count).repeat(_BATCH_SIZE), batch_count)
    keys = derive_examinee_keys(0, np.arange(len(true_states)))
    shape = state_count, len(space.items) + 1, state_count, batch_count, _BATCH_SIZE
    sheets = np.empty(shape, np.float32)
    for item in range(len(space.items)):
        columns = np.full(len(true_states), item)
        answers = space.sample_answers(true_states, columns, keys)
        logs = space.compute_log_likelihood(columns, answers)
        logs -= logs[np.arange(len(logs)), true_states, None]
        by_batch = logs.clip(_MIN_LOG).reshape(batch_count, state_count, _BATCH_SIZE, state_count)
        sheets[:, item] = by_batch.transpose(1, 3, 0, 2)
    sheets[:, -1] = sheets[:, :-1].sum(1)
    return sheets.reshape(*shape[:2], -1)


def _select_remaining_items(view: View) -> BoolArray:
    """Return the items that the complete test would still give, as (row, item)."""
    is_remaining = ~view.closed
    if view.limit is not None and view.limit < len(view.space.items):
        information = np.where(is_remaining, view.information().round(8), -np.inf)
        ranks = (-information).argsort(1, kind="stable").argsort(1)
        is_remaining &= ranks < view.limit - view.given
    return is_remaining


def _compute_sum_coefficients(is_remaining: BoolArray) -> FloatArray:
    """Express each sum over the remaining items in few rows of `_simulate_sheets`.

    If most items remain, it is the sum over all items, less the others.
    """
    coefficients = np.pad(is_remaining, ((0, 0), (0, 1))).astype(np.float32)
    if is_remaining.mean() > 0.5:
        coefficients -= 1
        coefficients[:, -1] = 1
    return coefficients


def _compute_loss_rates(
    view: View, rows: IntArray, coefficients: FloatArray, sheets: FloatArray
) -> FloatArray:
    """Return the share of one true state's `sheets` that end without each row's leader in front."""
    group_count = view.posterior.shape[1]
    loss_rates = []
    block_size = max(1, _BLOCK_CELLS // sheets.shape[1])
    for start in range(0, len(rows), block_size):
        block = rows[start : start + block_size]
        used = coefficients[block].any(0).nonzero()[0]
        final = sheets.take(used, 0).T @ coefficients[block[:, None], used].T
        final = final.reshape(view.belief.log_weights.shape[1], -1, len(block))
        final += view.belief.log_weights[block].T[:, None].astype(np.float32, "C")
        np.exp(final.clip(_MIN_LOG, -_MIN_LOG, out=final), out=final)
        by_group = np.add.reduce(final.reshape(group_count, -1, *final.shape[1:]), 1)
        leader_cells = view.belief.leader[block], slice(None), np.arange(len(block))
        leader_weights = by_group[leader_cells]
        by_group[leader_cells] = 0
        is_lost = leader_weights < _MIN_RATIO * np.maximum.reduce(by_group).T
        loss_rates.append(np.add.reduce(is_lost, 1) / is_lost.shape[1])
    return np.concatenate(loss_rates)
