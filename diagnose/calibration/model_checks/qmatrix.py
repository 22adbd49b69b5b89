"""Q-matrix validation by PVAF (de la Torre & Chiu, 2016), and the choice of each item's rule.

Both read the expected numbers of correct and of all answers to each item in each skill profile.
They suggest changes, and make none.
"""

import itertools
import math
from functools import cached_property
from typing import Any

import numpy as np
from attrs import asdict, field, frozen

from diagnose.calibration.likelihood.averaging import average_posteriors
from diagnose.calibration.likelihood.kernel import LikelihoodKernel
from diagnose.calibration.parameterization.additive import AdditiveItem
from diagnose.calibration.parameterization.parameters import ParameterValues
from diagnose.models.skills.links import ADDITIVE_LINKS
from diagnose.models.skills.qmatrix import QMATRIX_RULES
from diagnose.numerics.arrays import FloatArray, IntArray, enumerate_combinations
from diagnose.schema.answers import RIGHT, find_answered
from diagnose.schema.items import Item

MIN_PVAF = 0.95
MAX_SKILL_COUNT = 10

_FITTING_STEP_COUNT = 4


@frozen(slots=False)
class QMatrixAdvice:
    """What the answers suggest for one item.

    Attributes:
        item: The item's id.
        skills: The skills that the bank gives it.
        pvaf: The share of the variance of P(correct) among profiles that those skills explain.
        suggested_skills: The smallest set of skills that explains over 95%, and the best such.
        suggested_pvaf: The share that it explains.
        rule: The item's Q-matrix rule.
    """

    item: str
    skills: list[str]
    pvaf: float
    suggested_skills: list[str]
    suggested_pvaf: float
    rule: str
    _correct_counts: FloatArray = field(eq=False, repr=False)
    _answer_counts: FloatArray = field(eq=False, repr=False)

    @cached_property
    def suggested_rule(self) -> str:
        """The rule with the lowest BIC on the item's own skills, computed on first use."""
        if len(self.skills) == 1:
            return self.rule
        return _select_rule(self._correct_counts, self._answer_counts)

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes and `suggested_rule`, as JSON data."""
        data = asdict(self, filter=lambda attribute, _: bool(attribute.eq))
        return data | {"suggested_rule": self.suggested_rule}


def validate_qmatrix(kernel: LikelihoodKernel, values: ParameterValues) -> list[QMatrixAdvice]:
    """Return advice on each plain Q-matrix item, given up to 10 enumerated binary skills."""
    parameterization = kernel.parameterization
    skill_ids = parameterization.skill_ids
    profiles = parameterization.enumerated_profiles
    if profiles is None or len(skill_ids) > MAX_SKILL_COUNT or profiles.levels.max() > 1:
        return []
    posterior = average_posteriors(kernel, values, np.eye(parameterization.joint_size))
    posterior *= kernel.pattern_weights
    observables = parameterization.all_observables
    codes = np.hstack(kernel.block_codes)
    columns = [c for c, observable in enumerate(observables) if _is_validated(observable.item)]
    if not columns:
        return []
    items = [observables[column].item for column in columns]
    is_correct = np.column_stack(
        [
            np.isin(codes[:, column], [RIGHT, *np.flatnonzero([o.correct for o in item.options])])
            for column, item in zip(columns, items, strict=True)
        ]
    )
    is_answered = find_answered(codes[:, columns])
    correct_counts, answer_counts = (
        (posterior @ mask)[profiles.states] * profiles.shares[:, None]
        for mask in (is_correct, is_answered)
    )
    candidates = [
        subset
        for size in range(1, len(skill_ids) + 1)
        for subset in itertools.combinations(range(len(skill_ids)), size)
    ]
    tables = {
        subset: _collapse_counts(profiles.levels, subset, correct_counts, answer_counts)
        for subset in candidates
    }
    variances = np.array([_compute_variance(*tables[subset]) for subset in candidates])
    pvafs = variances / np.maximum(variances[-1], 1e-300)
    advice = []
    for index, item in enumerate(items):
        pvaf = dict(zip(candidates, pvafs[:, index].tolist(), strict=True))
        current = tuple(sorted({skill_ids.index(skill_id) for skill_id in item.skills}))
        adequate = [subset for subset in candidates if pvaf[subset] > MIN_PVAF]
        best = min(adequate, key=lambda subset: (len(subset), -pvaf[subset]), default=current)
        correct, answered = (table[:, index] for table in tables[current])
        advice.append(
            QMatrixAdvice(
                item=item.id,
                skills=[skill_ids[skill] for skill in current],
                pvaf=pvaf[current],
                suggested_skills=[skill_ids[skill] for skill in best],
                suggested_pvaf=pvaf[best],
                rule=item.evidence,
                correct_counts=correct,
                answer_counts=answered,
            )
        )
    return advice


def _is_validated(item: Item) -> bool:
    return item.evidence in QMATRIX_RULES and bool(item.skills) and not item.keyed_ids


def _collapse_counts(
    levels: IntArray, subset: tuple[int, ...], *counts: FloatArray
) -> list[FloatArray]:
    """Sum each (profile, item) array over the skills outside `subset`."""
    groups = levels[:, subset] @ (1 << np.arange(len(subset)))[::-1]
    membership = (groups == np.arange(2 ** len(subset))[:, None]).astype(float)
    return [membership @ table for table in counts]


def _compute_variance(correct_counts: FloatArray, answer_counts: FloatArray) -> FloatArray:
    """Return each item's variance of P(correct) among the groups."""
    totals = answer_counts.sum(0)
    squares = (correct_counts**2 / np.maximum(answer_counts, 1e-300)).sum(0)
    return np.asarray(squares / totals - (correct_counts.sum(0) / totals) ** 2)


def _select_rule(correct_counts: FloatArray, answer_counts: FloatArray) -> str:
    """Return the rule with the lowest BIC on one item's expected counts by skill group."""
    skill_count = len(answer_counts).bit_length() - 1
    mastery = enumerate_combinations([2] * skill_count)
    cell_counts = np.concatenate([answer_counts - correct_counts, correct_counts]).clip(0)[:, None]
    fits: dict[str, tuple[FloatArray, int]] = {}
    partitions = {"dina": mastery.all(1), "dino": mastery.any(1), "gdina": np.arange(len(mastery))}
    for rule, groups in partitions.items():
        indices = np.asarray(groups, np.intp)
        totals = np.bincount(indices, answer_counts).clip(1e-300)
        rates = np.bincount(indices, correct_counts) / totals
        p_correct = rates[indices]
        fits[rule] = np.concatenate([1 - p_correct, p_correct]), len(rates)
    for rule, link in ADDITIVE_LINKS.items():
        model = AdditiveItem(np.zeros(0, int), np.zeros(0, int), mastery.astype(float), link)
        shares: FloatArray = np.array([0.7, 0.3, 0.2, 0.8, *[1 / skill_count] * skill_count])[
            :, None
        ]
        for _ in range(_FITTING_STEP_COUNT):
            shares = model.fit_weights(shares, cell_counts, np.full(shares.shape, 1e-3))
        fits[rule] = model.compute_probabilities(shares)[:, 0], skill_count + 1

    def compute_bic(rule: str) -> float:
        probabilities, parameter_count = fits[rule]
        log_likelihood = float(cell_counts[:, 0] @ np.log(probabilities.clip(1e-12)))
        return parameter_count * math.log(answer_counts.sum()) - 2 * log_likelihood

    return min(fits, key=compute_bic)
