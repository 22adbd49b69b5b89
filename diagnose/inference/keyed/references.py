"""The reference students who hold no listed misconception: the alternatives to every finding."""

from typing import NamedTuple

import numpy as np

from diagnose.inference.keyed.key_table import KeyTable
from diagnose.inference.keyed.student_types import (
    ERROR_RATES,
    SLIP_GUESS_RATES,
    compute_error_probabilities,
    compute_slip_probabilities,
)
from diagnose.numerics.arrays import FloatArray, normalize_weights

_BORDERLINE_GUESS_RATES = (0.3, 0.53)
_ACCURATE_ERROR_RATE = 0.75 * SLIP_GUESS_RATES[-1]
"""The highest error rate from slips among four options. It is accurate with fewer options too."""
_STYLE_RATE = 0.97
"""How often a student with a fixed response style chooses their position on purpose."""
_ERRING_WEIGHTS = (0.36, 0.32, 0.1, 0.06, 0.14)
"""Most weight is on moderate error rates, which are the hardest to tell from a misconception."""
_UNUSUAL_WEIGHT = 0.005
_ATTRACTED_ERROR_RATES = (0.75, 0.99)
_ATTRACTED_DISCOUNT = 3
"""These students are so like holders that the full ratio against them would lengthen tests."""
_ATTRACTION = 0.9
"""The share of their errors that a student who is drawn to keyed options makes on a random one."""
_MIN_VARIOUS_COUNT = 4
"""To err on the answers of fewer misconceptions than this is to hold them."""


class References(NamedTuple):
    """Students in consecutive ranges: accurate, borderline, erring, and drawn to keyed options.

    The second and the last support no claim, and are only an alternative to a misconception.

    Attributes:
        probabilities: Array of shape (student, option, item).
        accurate: The students who err rarely.
        erring: The students who err often: at random, or by a fixed response style.
        mixtures: The weights of the accurate and of the erring mixture, of shape (student, 2).
        discounts: The divisor of each student's likelihood, and so of the ratio needed against it.
    """

    probabilities: FloatArray
    accurate: slice
    erring: slice
    mixtures: FloatArray
    discounts: FloatArray


def _has_various_keys(key_table: KeyTable) -> bool:
    """Return whether a student can choose keyed options throughout, yet follow no rule."""
    keyed_counts = key_table.is_keyed_wrong.sum(0)[~key_table.is_typed]
    has_several = 2 * np.count_nonzero(keyed_counts > 1) > len(key_table.is_typed)
    return bool(has_several) and len(key_table.misconception_ids) >= _MIN_VARIOUS_COUNT


def build_references(key_table: KeyTable) -> References:
    """Return the reference students of a bank."""
    correct = key_table.correct_probabilities
    clicker = key_table.clicker_probabilities
    guess_rates = SLIP_GUESS_RATES + _BORDERLINE_GUESS_RATES
    erring = [*compute_error_probabilities(ERROR_RATES, correct, key_table.pull), clicker]
    confounded_positions = key_table.find_confounded_positions()
    unusual = []
    for position in range(key_table.position_count):
        if position not in confounded_positions:
            style = np.where(key_table.is_typed, clicker, key_table.get_position_options(position))
            unusual.append(_STYLE_RATE * style + (1 - _STYLE_RATE) * clicker)
    if key_table.is_typed.any():  # students whose errors fall on various rules' answers
        for spread in (clicker, (2 * clicker + key_table.pull) / 3):
            unusual += list(compute_error_probabilities(ERROR_RATES, correct, spread))
    attracted = []
    if _has_various_keys(key_table):
        spread = key_table.compute_attracted_pull(_ATTRACTION)
        attracted = list(compute_error_probabilities(_ATTRACTED_ERROR_RATES, correct, spread))
    slipping = compute_slip_probabilities(guess_rates, correct, key_table.pull)
    accurate = compute_error_probabilities([_ACCURATE_ERROR_RATE], correct, key_table.pull)
    probabilities = np.stack([*accurate, *slipping, *erring, *unusual, *attracted])
    accurate_range = slice(0, 1 + len(SLIP_GUESS_RATES))
    erring_range = slice(1 + len(guess_rates), len(probabilities) - len(attracted))
    weights = np.zeros((len(probabilities), 2))
    weights[1 : accurate_range.stop, 0] = 1
    weights[erring_range, 1] = [*_ERRING_WEIGHTS] + [_UNUSUAL_WEIGHT] * len(unusual)
    discounts = np.ones(len(probabilities))
    discounts[erring_range.stop :] = _ATTRACTED_DISCOUNT
    mixtures = normalize_weights(weights, 0)
    return References(probabilities, accurate_range, erring_range, mixtures, discounts)
