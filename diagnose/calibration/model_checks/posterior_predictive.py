"""Replicated answers from the fitted model: the "shadow data" of Mislevy et al., section 5.3."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from diagnose.calibration.likelihood.averaging import iter_probability_batches
from diagnose.calibration.likelihood.kernel import LikelihoodKernel
from diagnose.calibration.parameterization.parameters import ParameterValues
from diagnose.numerics.arrays import FloatArray, IntArray

_MAX_BATCH_ELEMENTS = 2**21

type _JointStates = dict[int | None, IntArray]
"""An index into each slice of the joint by [draw, examinee], keyed by the slice's start."""


class ReplicateBatch(NamedTuple):
    """Several replicated data sets.

    Attributes:
        states: Sampled local states, of shape (observable_count, draw_count, examinee_count).
        probabilities: Option probabilities in those states, with a leading axis of options.
        answers: Sampled option indices, in the shape of `states`.
    """

    states: IntArray
    probabilities: FloatArray
    answers: IntArray


class _Posterior(NamedTuple):
    """What the hidden states are sampled from, with draws and then patterns on the last axes.

    Attributes:
        joint: The cumulative posterior of enumerated states, or the log factors of a network.
        context_probabilities: As in `ChunkPosterior`.
    """

    joint: FloatArray
    context_probabilities: list[FloatArray | None]


def sample_replicates(
    kernel: LikelihoodKernel, values: ParameterValues, draw_count: int, rng: np.random.Generator
) -> Iterator[ReplicateBatch]:
    """Sample each examinee's hidden state from its posterior, and new answers given that state.

    Args:
        kernel: The likelihood of the recorded answers.
        values: Posterior draws, one per column.
        draw_count: Total number of replicated data sets.
        rng: Source of randomness.
    """
    parameterization = kernel.parameterization
    observables = parameterization.all_observables
    max_option_count = max(len(observable.cells) for observable in observables)
    examinee_size = len(observables) * max_option_count + parameterization.joint_size
    batch_size = _MAX_BATCH_ELEMENTS // (len(kernel.pattern_indices) * examinee_size)
    is_constant = values.shares.shape[1] == 1
    previous_probabilities: FloatArray = np.zeros(0)
    for cell_probabilities in iter_probability_batches(
        parameterization.parameters, values, draw_count, batch_size
    ):
        # After EM all draws are equal, and the posteriors can be reused.
        if not np.array_equal(cell_probabilities, previous_probabilities):
            posterior = _collect_posterior(kernel, cell_probabilities)
            previous_probabilities = cell_probabilities
            batch_count = math.ceil(draw_count / cell_probabilities.shape[1]) if is_constant else 1
            joint_samples = _iter_joint_states(kernel, posterior, rng, batch_count)
        states = _sample_local_states(kernel, posterior, next(joint_samples), rng)
        draw_indices = np.arange(cell_probabilities.shape[1])[:, None]
        probabilities = np.zeros((max_option_count, *states.shape), np.float32)
        for index, observable in enumerate(observables):
            option_count = len(observable.cells)
            table = cell_probabilities[observable.cells].astype(np.float32)
            probabilities[:option_count, index] = table.reshape(option_count, -1).take(
                states[index] * len(draw_indices) + draw_indices, 1
            )
        yield ReplicateBatch(states, probabilities, _sample_first_axis(probabilities, rng))


def _collect_posterior(kernel: LikelihoodKernel, cell_probabilities: FloatArray) -> _Posterior:
    parameterization = kernel.parameterization
    shape = parameterization.joint_size, cell_probabilities.shape[1], len(kernel.pattern_weights)
    joint = np.empty(shape)
    contexts = []
    for chunk in kernel.iter_posteriors(cell_probabilities):
        if parameterization.factor_graph:
            joint[..., chunk.pattern_slice] = chunk.log_joint
        else:
            joint[..., chunk.pattern_slice] = chunk.joint.cumsum(0)
        contexts.append(chunk.context_probabilities)
    by_block: Any = zip(*contexts, strict=True)
    return _Posterior(joint, [None if c[0] is None else np.concatenate(c, 2) for c in by_block])


def _search_cumulative(
    cumulative: FloatArray, patterns: IntArray, uniforms: FloatArray
) -> IntArray:
    """Invert distributions of shape (state, draw, pattern) by bisection, as (draw, examinee)."""
    draws = np.arange(len(uniforms))[:, None]
    states = np.zeros(uniforms.shape, np.intp)
    for bit in reversed(range(len(cumulative).bit_length())):
        candidates = np.minimum(states + (1 << bit), len(cumulative) - 1)
        is_below = cumulative[candidates - 1, draws, patterns] <= uniforms
        states = np.where(is_below, candidates, states)
    return states


def _sample_first_axis(probabilities: FloatArray, rng: np.random.Generator) -> IntArray:
    """Sample from categorical distributions that lie along the first axis."""
    uniforms = rng.random(probabilities.shape[1:], np.float32)
    remainders = uniforms * probabilities.sum(0) * (1 - 1e-6)
    indices = np.zeros(remainders.shape, np.intp)
    for category_probabilities in probabilities[:-1]:
        remainders -= category_probabilities
        indices += remainders >= 0
    return indices


def _sample_local_states(
    kernel: LikelihoodKernel,
    posterior: _Posterior,
    joint_states: _JointStates,
    rng: np.random.Generator,
) -> IntArray:
    """Sample flat (context, local state) indices, by [observable, draw, examinee]."""
    observable_states = []
    blocks = kernel.parameterization.blocks
    for block, contexts in zip(blocks, posterior.context_probabilities, strict=True):
        states = block.local_states[joint_states[block.joint_slice.start]].astype(np.intp)
        if contexts is not None:
            by_state = contexts.take(kernel.pattern_indices, 2)
            high_probabilities = np.take_along_axis(by_state, states[None], 0)[0]
            is_high = rng.random(states.shape) < high_probabilities
            states = np.where(is_high, states + len(by_state), states)
        observable_states += [states] * len(block.observables)
    return np.stack(observable_states)


def _iter_joint_states(
    kernel: LikelihoodKernel, posterior: _Posterior, rng: np.random.Generator, batch_count: int
) -> Iterator[_JointStates]:
    """Yield any number of samples. A network's are drawn up to `batch_count` at a time."""
    graph = kernel.parameterization.factor_graph
    patterns = kernel.pattern_indices
    shape = posterior.joint.shape[1], len(patterns)
    while graph is None:
        uniforms = rng.random(shape, np.float32)
        yield {None: _search_cumulative(posterior.joint, patterns, uniforms * (1 - 1e-6))}
    log_joint = posterior.joint.take(patterns, 2)
    factors, _ = graph.scale_factors(log_joint.reshape(len(log_joint), -1).T)
    tree = graph.junction_tree
    sample_size = len(factors) * len(graph.families)
    sample_count = max(1, min(batch_count, _MAX_BATCH_ELEMENTS // sample_size))
    while True:
        samples = tree.sample_levels(factors, rng, sample_count)
        for index in range(sample_count):
            levels = samples[index::sample_count]
            yield {
                offset: graph.network.get_cell_indices(levels, scope).reshape(shape)
                for offset, scope in zip(tree.offsets[:-1].tolist(), tree.factors, strict=True)
            }
