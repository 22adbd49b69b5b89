"""Classification accuracy and consistency by skill or hypothesis (Wang et al., 2015)."""

import numpy as np
from attrs import frozen

from diagnose.calibration.likelihood.averaging import average_posteriors, build_projection
from diagnose.calibration.likelihood.kernel import LikelihoodKernel
from diagnose.calibration.parameterization.parameters import ParameterValues


@frozen
class Reliability:
    """The classification of examinees by the most probable level, or by held against not held.

    Attributes:
        subject: The id of the skill or hypothesis.
        accuracy: The expected share of examinees who are classified correctly.
        consistency: The probability that two draws from an examinee's posterior agree.
    """

    subject: str
    accuracy: float
    consistency: float


def estimate_reliabilities(kernel: LikelihoodKernel, values: ParameterValues) -> list[Reliability]:
    """Average each subject's posterior certainty over the examinees of `kernel`."""
    parameterization = kernel.parameterization
    subject_ids = parameterization.skill_ids
    projection = build_projection(parameterization)
    if subject_ids:
        posterior = average_posteriors(kernel, values, projection)
    else:
        profile_ids = parameterization.profile_ids or [(n,) for n in parameterization.profile_names]
        subject_ids = tuple(dict.fromkeys(key for ids in profile_ids for key in ids))
        is_held = np.array([[key in ids for key in subject_ids] for ids in profile_ids])
        held = average_posteriors(kernel, values, projection @ is_held.astype(float))
        posterior = np.stack([1 - held, held], 1)
    weights = kernel.pattern_weights / kernel.pattern_weights.sum()
    accuracies = (posterior.max(1) @ weights).tolist()
    consistencies = ((posterior**2).sum(1) @ weights).tolist()
    return list(map(Reliability, subject_ids, accuracies, consistencies, strict=True))
