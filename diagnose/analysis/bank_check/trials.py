"""Each subject's diagnosis rate and test length under the default policy, by simulation."""

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from diagnose.analysis.indicators import get_diagnosed_mask, get_hypothesis_profile
from diagnose.engine.policy import Policy
from diagnose.inference.space import Space
from diagnose.models.bank import Bank
from diagnose.numerics.arrays import BoolArray, IntArray
from diagnose.numerics.random_streams import derive_examinee_keys
from diagnose.studies.conditions import StudyCondition
from diagnose.studies.executors import limit_blas_threads
from diagnose.studies.ground_truth import GroundTruth
from diagnose.studies.sample import create_sample_driver
from diagnose.studies.simulation import simulate

MIN_DIAGNOSIS_RATE = 0.8
"""The diagnosis rate from which a subject counts as reliably diagnosed."""

MAX_STUDENT_COUNT = 1000
MAX_PARTITION_STUDENT_COUNT = 60
"""Replaces `MAX_STUDENT_COUNT` in a partitioned bank."""
MIN_STUDENT_COUNT = 20

_CELL_BUDGET = 20_000_000
"""Upper bound on students times `Space.step_cost`, which limits the running time."""


@frozen
class RestrictedPopulation:
    """A population that is uniform over the given indices of a bank's enumerated profiles."""

    profiles: tuple[int, ...]

    def cohort(self, bank: Bank) -> Space:
        """Return the bank's space, with all prior weight on `profiles`."""
        weights = np.zeros(len(bank.space.profile_names))
        weights[list(self.profiles)] = 1
        return bank.space.with_profile_weights(weights)


@frozen
class Trial:
    """Simulation metrics for one subject.

    Attributes:
        student_count: The simulated students who hold the hypothesis; for a skill, all of them.
        mean_length: Their mean number of items.
        diagnosis_rate: The proportion with a finding of the hypothesis, or of their true level.
        accuracy: The proportion whose leader at the stop is correct, with or without a finding.
    """

    student_count: int
    mean_length: float
    diagnosis_rate: float
    accuracy: float


@frozen
class SubjectCheck:
    """The check of one hypothesis or skill.

    Attributes:
        id: The subject's id.
        item_count: The number of observables in the whole bank that test it.
        topic: The topic of the partition in which it was simulated, or "".
        has_too_few_items: Whether even ideal responses give no finding.
        trial: None if no item tests it.
    """

    id: str
    item_count: int
    topic: str = ""
    has_too_few_items: bool = True
    trial: Trial | None = None

    @property
    def diagnosis_rate(self) -> float:
        """The trial's diagnosis rate, or 0 if there is no trial."""
        return self.trial.diagnosis_rate if self.trial else 0.0

    @property
    def meets_target_rate(self) -> bool:
        """Whether `diagnosis_rate` is at least `MIN_DIAGNOSIS_RATE`."""
        return self.diagnosis_rate >= MIN_DIAGNOSIS_RATE


def run_trials(
    bank: Bank, subject_ids: Sequence[str], max_student_count: int, seed: int
) -> dict[str, Trial]:
    """Simulate the default policy, and measure it for each subject.

    Args:
        bank: The items available to the test.
        subject_ids: Ids of subjects that those items test.
        max_student_count: Students for each hypothesis, or in total for skills. Fewer are
            simulated where a test is expensive, down to `MIN_STUDENT_COUNT`.
        seed: Determines the students and their answers.

    Returns:
        A trial for each of `subject_ids`.
    """
    if bank.model.has_levels:
        return _run_skill_trials(bank, subject_ids, max_student_count, seed)
    return _run_hypothesis_trials(bank, subject_ids, max_student_count, seed)


def _run_skill_trials(
    bank: Bank, skill_ids: Sequence[str], max_student_count: int, seed: int
) -> dict[str, Trial]:
    """Draw students from the bank's prior, and compare each skill with its true level."""
    space = bank.model.build_batch_space(bank)
    student_count = _limit_student_count(max_student_count, space.step_cost)
    random_keys = derive_examinee_keys(seed, np.arange(student_count))
    true_profiles, driver = create_sample_driver(GroundTruth(space, space), random_keys)
    with limit_blas_threads():
        (outcomes,) = driver.run_policies([Policy()])
    true_levels = space.get_profile_levels(true_profiles)
    is_diagnosed = outcomes.known_levels == true_levels
    is_correct = space.get_leader_levels(outcomes.leader) == true_levels
    trials = {}
    for skill_id in skill_ids:
        index = space.get_variable_index(skill_id)
        trials[skill_id] = _build_trial(
            outcomes.length, is_diagnosed[:, index], is_correct[:, index]
        )
    return trials


def _run_hypothesis_trials(
    bank: Bank, hypothesis_ids: Sequence[str], max_student_count: int, seed: int
) -> dict[str, Trial]:
    """Draw students uniformly over the hypotheses, and group them by true hypothesis."""
    space = bank.space
    profiles = tuple(
        get_hypothesis_profile(space, hypothesis_id) for hypothesis_id in hypothesis_ids
    )
    count_per_profile = _limit_student_count(max_student_count, space.step_cost * len(profiles))
    examinees = _simulate_condition(
        bank, RestrictedPopulation(profiles), count_per_profile * len(profiles), seed
    ).get_examinee_outcomes()
    trials = {}
    for hypothesis_id, profile in zip(hypothesis_ids, profiles, strict=True):
        is_holder = examinees.true_profiles == profile
        trials[hypothesis_id] = _build_trial(
            examinees.outcomes.length[is_holder],
            get_diagnosed_mask(space, examinees.outcomes, hypothesis_id)[is_holder],
            examinees.is_correct[is_holder],
        )
    return trials


def _limit_student_count(max_student_count: int, cells_per_student: int) -> int:
    """Return as many students as `_CELL_BUDGET` allows, and at least `MIN_STUDENT_COUNT`."""
    return max(MIN_STUDENT_COUNT, min(max_student_count, _CELL_BUDGET // cells_per_student))


def _simulate_condition(
    bank: Bank, population: RestrictedPopulation, student_count: int, seed: int
) -> StudyCondition:
    """Simulate the default policy in this process, keeping each examinee's outcome."""
    comparison = simulate(
        bank,
        examinees=student_count,
        seed=seed,
        population=population,
        keep_examinees=True,
        workers=1,
    )
    return comparison.conditions[0]


def _build_trial(lengths: IntArray, is_diagnosed: BoolArray, is_correct: BoolArray) -> Trial:
    """Average arrays of shape (student_count,). Every mean is 0 if there are no students."""
    denominator = max(len(lengths), 1)
    return Trial(
        student_count=len(lengths),
        mean_length=float(lengths.sum() / denominator),
        diagnosis_rate=float(is_diagnosed.sum() / denominator),
        accuracy=float(is_correct.sum() / denominator),
    )
