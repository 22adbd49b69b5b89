"""Detection of keys, as the bank was written, that the recorded answers contradict."""

from collections.abc import Iterator

import numpy as np

from diagnose.calibration.likelihood.kernel import LikelihoodKernel
from diagnose.calibration.likelihood.probabilities import ResponseProbabilities
from diagnose.calibration.model_checks.item_scores import ItemScores
from diagnose.calibration.model_checks.suspected_keys import KeyWarning, find_suspected_keys
from diagnose.calibration.parameterization.parameters import ParameterValues
from diagnose.engine.responses import Responses
from diagnose.numerics.arrays import FloatArray
from diagnose.schema.items import Item

_UNKEYED_Z_THRESHOLD = 3.5
_MIN_UNKEYED_RATIO = 1.5
"""An unkeyed option is reported only above this ratio of observed to expected count."""


def find_key_warnings(
    kernel: LikelihoodKernel, responses: Responses, values: ParameterValues
) -> list[KeyWarning]:
    """Return the suspected wrong keys, then the popular wrong options that have no key.

    Args:
        kernel: The likelihood of `responses`.
        responses: The recorded answers.
        values: Posterior draws, whose mean assigns examinees to states.
    """
    warnings = find_suspected_keys(responses, ItemScores(responses))
    if not responses.bank.model.has_keys:
        return warnings
    suspected_ids = {warning.item for warning in warnings}
    parameters = kernel.parameterization.parameters
    fitted = ResponseProbabilities(parameters, values.average_chains()).cell_probabilities
    initial = ResponseProbabilities(parameters, parameters.initial_values).cell_probabilities[:, 0]
    blocks = kernel.parameterization.blocks
    observables = [(block, observable) for block in blocks for observable in block.observables]
    codes = np.hstack(kernel.block_codes).T
    answer_weights = (codes >= 0) * kernel.pattern_weights
    # The expected number of each observable's answers that come from each state.
    state_counts = np.zeros((len(observables), kernel.parameterization.joint_size), np.float32)
    for chunk in kernel.iter_posteriors(fitted):
        joint = chunk.joint[:, 0].astype(np.float32)
        state_counts += answer_weights[:, chunk.pattern_slice].astype(np.float32) @ joint.T
    for index, (block, (item, cells, _)) in enumerate(observables):
        if item.id not in suspected_ids:
            observed = np.bincount(codes[index].clip(0), answer_weights[index], len(item.options))
            local_counts = np.bincount(block.local_states, state_counts[index], cells.shape[2])
            warnings += _find_unkeyed_options(item, observed, initial[cells].mean(1) @ local_counts)
    return warnings


def _find_unkeyed_options(
    item: Item, observed_counts: FloatArray, expected_counts: FloatArray
) -> Iterator[KeyWarning]:
    """Warn where a wrong option without a key is chosen more often than slips explain."""
    total_count = observed_counts.sum()
    for option, observed, expected in zip(
        item.options, observed_counts, expected_counts, strict=True
    ):
        if option.correct or option.keys:
            continue
        # The square root of a Poisson count has a standard deviation of about 1/2.
        z_score = 2 * (np.sqrt(observed) - np.sqrt(expected))
        if observed > _MIN_UNKEYED_RATIO * expected and z_score > _UNKEYED_Z_THRESHOLD:
            proportion = float(observed / total_count)
            message = (
                f"Option {option.id} has no key, yet {proportion:.0%} chose it where slips explain "
                f"{expected / total_count:.0%}. It may show a misconception that the bank lacks."
            )
            yield KeyWarning("missed misconception", item.id, option.id, proportion, message)
