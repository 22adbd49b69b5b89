"""Simulation of policies on sampled or recorded examinees, in independent chunks."""

import functools
import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from diagnose.engine.policy import Policy
from diagnose.engine.responses import Responses
from diagnose.errors import StudyError
from diagnose.inference.space import Space
from diagnose.models.bank import Bank
from diagnose.numerics.arrays import FloatArray
from diagnose.numerics.random_streams import derive_examinee_keys
from diagnose.studies.arguments import (
    PoliciesArgument,
    PopulationArgument,
    group_by_selector,
    resolve_population,
    validate_policies,
)
from diagnose.studies.comparison import Comparison
from diagnose.studies.conditions import PAIRED_METRICS, ExamineeOutcomes, StudyCondition
from diagnose.studies.executors import map_jobs
from diagnose.studies.ground_truth import GroundTruth
from diagnose.studies.metrics import MetricAccumulator
from diagnose.studies.populations import Population
from diagnose.studies.recorded import create_replay_driver, find_full_test_profiles
from diagnose.studies.sample import create_sample_driver
from diagnose.validation import make_integer_validator, validate_seed

type ProgressCallback = Callable[[int, int], None]
"""Receives the number of completed examinees and the total number."""

MAX_EXAMINEE_COUNT = 1_000_000_000
validate_examinee_count = make_integer_validator(1, MAX_EXAMINEE_COUNT)

_CHUNK_BYTES = 128_000_000
_MIN_PARALLEL_CELL_COUNT = 5_000_000
"""Below this value of examinee_count * cells_per_row, the work is not divided among workers."""


class _ChunkResult(NamedTuple):
    """One chunk's contribution to the fields of `StudyCondition`, with lists indexed by policy."""

    metrics: list[MetricAccumulator]
    cross_products: FloatArray
    examinee_outcomes: list[ExamineeOutcomes]


def simulate(
    bank: Bank,
    policies: PoliciesArgument = None,
    *,
    examinees: int = 10_000,
    seed: int = 0,
    population: PopulationArgument | Responses = None,
    adaptive: bool = True,
    keep_examinees: bool = False,
    workers: int | None = None,
    chunk_size: int | None = None,
    executor: Executor | None = None,
    progress: ProgressCallback | None = None,
) -> Comparison:
    """Test the same examinees under each policy.

    An examinee's answer to an item is the same under every policy. The results do not depend on
    `workers`, `chunk_size` or `executor`.

    Args:
        bank: The scoring bank.
        policies: One policy, or policies by name. The default is `Policy()`.
        examinees: The number of simulated examinees. Ignored for recorded responses.
        seed: The seed of every random draw.
        population: A population, its text form, a bank that holds the true model, or recorded
            responses. The default is `AsModelled()`. A recorded examinee's true profile is taken
            to be the default policy's leader after all of their answers.
        adaptive: If False, recorded responses are replayed in their recorded order.
        keep_examinees: Whether to keep the rows of `Comparison.examinees`. They are always kept
            for recorded responses.
        workers: The number of threads or, with an `executor`, the minimum number of jobs. The
            default is one for each available CPU.
        chunk_size: The number of examinees in each job. The default depends on the bank's size.
        executor: An executor to use in place of local threads.
        progress: A callback that receives the completed and total numbers of examinees.

    Returns:
        The results of every policy.

    Raises:
        PolicyError: If a policy does not support the bank, or a number is out of range.
        StudyError: If the population does not support the bank, or there is nothing to replay.
    """
    policies = validate_policies(bank, policies)
    examinee_count = validate_examinee_count(examinees, "examinees")
    seed = validate_seed(seed)
    if workers is None:
        workers = os.process_cpu_count() or 1
    workers = validate_examinee_count(workers, "workers")
    if chunk_size is not None:
        chunk_size = validate_examinee_count(chunk_size, "chunk_size")

    source: Population | Responses
    if isinstance(population, Responses):
        source = population.align_to_bank(bank)
        if not len(source):
            raise StudyError("There are no recorded answers to replay: population is empty")
        population_name = "recorded"
        population_space = bank.space
        examinee_count = len(source)
        keep_examinees = True
    else:
        source, population_name = resolve_population(population)
        if not adaptive:
            raise StudyError(
                "There are no recorded answers to replay: adaptive=False requires "
                "population=responses"
            )
        population_space = source.cohort(bank)
    ground_truth = GroundTruth(bank.space, population_space)

    if chunk_size is None:
        chunk_size = _choose_chunk_size(bank.space, examinee_count, workers, len(policies))
    chunks = [
        range(start, min(start + chunk_size, examinee_count))
        for start in range(0, examinee_count, chunk_size)
    ]
    run_chunk = functools.partial(
        _run_chunk,
        bank,
        list(policies.values()),
        seed=seed,
        adaptive=adaptive,
        keep_examinees=keep_examinees,
    )
    jobs = [functools.partial(run_chunk, _slice_source(source, chunk), chunk) for chunk in chunks]

    metrics = [MetricAccumulator(ground_truth) for _ in policies]
    cross_products = np.zeros((len(PAIRED_METRICS), len(policies), len(policies)))
    outcomes_by_chunk = []
    for chunk, result in zip(chunks, map_jobs(jobs, workers, executor), strict=True):
        for accumulator, chunk_metrics in zip(metrics, result.metrics, strict=True):
            accumulator.merge_sums(chunk_metrics)
        cross_products += result.cross_products
        outcomes_by_chunk.append(result.examinee_outcomes)
        if progress:
            progress(chunk.stop, examinee_count)
    condition = StudyCondition(
        bank,
        population_name,
        policies,
        ground_truth,
        metrics,
        cross_products,
        examinee_outcomes=tuple(zip(*outcomes_by_chunk, strict=True)),
        responses=source if isinstance(source, Responses) else None,
        is_adaptive=adaptive,
    )
    return Comparison((condition,))


def _choose_chunk_size(
    space: Space, examinee_count: int, worker_count: int, policy_count: int
) -> int:
    """Return the largest size within `_CHUNK_BYTES` that divides evenly among the workers.

    Large chunks are faster, because more examinees share each row.
    """
    row_bytes = 24 * space.belief_size + 2 * space.blank_sheet.nbytes + 50 * policy_count
    max_size = max(1, _CHUNK_BYTES // row_bytes)
    if examinee_count * space.cells_per_row < _MIN_PARALLEL_CELL_COUNT:
        return min(max_size, examinee_count)
    chunks_per_worker = math.ceil(examinee_count / (worker_count * max_size))
    return math.ceil(examinee_count / (worker_count * chunks_per_worker))


def _slice_source(source: Population | Responses, chunk: range) -> Population | Responses:
    """Return the part of `source` that a chunk's job needs."""
    if isinstance(source, Responses):
        return source.take_examinees(np.array(chunk))
    return source


def _run_chunk(
    bank: Bank,
    policies: Sequence[Policy],
    source: Population | Responses,
    chunk: range,
    *,
    seed: int,
    adaptive: bool,
    keep_examinees: bool,
) -> _ChunkResult:
    """Run every policy on the examinees whose indices are in `chunk`."""
    random_keys = derive_examinee_keys(seed, np.arange(chunk.start, chunk.stop))
    if isinstance(source, Responses):
        ground_truth = GroundTruth(bank.space, bank.space)
        true_profiles = find_full_test_profiles(source, random_keys)
        driver = create_replay_driver(source, random_keys, adaptive=adaptive)
    else:
        ground_truth = GroundTruth(bank.space, source.cohort(bank))
        true_profiles, driver = create_sample_driver(ground_truth, random_keys)

    metrics = [MetricAccumulator(ground_truth) for _ in policies]
    paired_values = np.empty((len(PAIRED_METRICS), len(policies), len(chunk)))
    examinee_outcomes = {}
    for group in group_by_selector(policies):
        batches = driver.run_policies(
            [policies[index] for index in group], keep_items=keep_examinees
        )
        reasons = list(driver.reason_indices)
        items = driver.stack_items()
        for index, outcomes, exposure in zip(group, batches, driver.exposure_counts, strict=True):
            correctness = ground_truth.evaluate_outcomes(policies[index], true_profiles, outcomes)
            metrics[index].add_outcomes(true_profiles, outcomes, correctness, reasons)
            metrics[index].exposure_counts += exposure
            paired_values[:, index] = (outcomes.length, correctness.is_correct)
            if keep_examinees:
                examinee_outcomes[index] = ExamineeOutcomes(
                    chunk.start, true_profiles, correctness.is_correct, outcomes, reasons, items
                )
    return _ChunkResult(
        metrics,
        paired_values @ paired_values.transpose(0, 2, 1),
        [examinee_outcomes[index] for index in sorted(examinee_outcomes)],
    )
