"""Priors that a caller supplies for one student."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from diagnose.errors import PolicyError, suggest_name
from diagnose.numerics.arrays import MIN_PROBABILITY, FloatArray, normalize_weights

type Prior = Mapping[str, float] | Mapping[str, Mapping[str, float]]
"""Probabilities by hypothesis or profile, or else by skill and then level.

Whatever is not named shares the remaining probability, in the bank's proportions.
"""

_MAX_FITTING_ITERATIONS = 200


def validate_prior(prior: Any, max_depth: int = 2) -> dict[str, Any]:
    """Return `prior` as nested dictionaries of floats, the form in which it is saved.

    Raises:
        PolicyError: If a key is not a string, or a value is not a probability.
    """
    if not isinstance(prior, Mapping) or not all(isinstance(name, str) for name in prior):
        raise PolicyError("Give the prior by name, as in {'m1': 0.5}, or as an earlier Result")
    validated: dict[str, Any] = {}
    for name, value in prior.items():
        if isinstance(value, Mapping) and max_depth > 1:
            validated[str(name)] = validate_prior(value, max_depth - 1)
        elif isinstance(value, int | float | np.integer | np.floating) and 0 <= value <= 1 + 1e-9:
            validated[str(name)] = float(value)
        else:
            raise PolicyError(f"The prior of {name!r} must be from 0 to 1, got {value!r:.40}")
    return validated


def complete_distribution(partial: Any, names: Sequence[str], defaults: FloatArray) -> FloatArray:
    """Extend a partial distribution to all `names`.

    Args:
        partial: Probabilities by name.
        names: Every outcome's name.
        defaults: The proportions in which the unnamed outcomes share the remainder.

    Raises:
        PolicyError: If `partial` has an unknown name, or leaves no outcome possible.
    """
    if not isinstance(partial, Mapping) or any(isinstance(p, Mapping) for p in partial.values()):
        raise PolicyError(f"Give a probability for each name, as in {{{names[-1]!r}: 0.8}}")
    stated = np.full(len(names), np.nan)
    indices = {name: index for index, name in enumerate(names)}
    for name, probability in partial.items():
        if name not in indices:
            raise PolicyError(f"The prior names an unknown {name!r}; {suggest_name(name, names)}")
        stated[indices[name]] = probability
    remainder = max(0, 1 - np.nansum(stated))
    unstated = normalize_weights(np.where(np.isnan(stated), defaults, 0)) * remainder
    distribution = np.nan_to_num(stated) + unstated
    if not distribution.sum():
        raise PolicyError("The prior rules everything out; give something a positive probability")
    return normalize_weights(distribution)


def fit_marginals(
    targets: Mapping[int, FloatArray],
    get_marginal: Callable[[int], FloatArray],
    rescale_marginal: Callable[[int, FloatArray], None],
) -> None:
    """Match each variable's marginal by iterative proportional fitting.

    Args:
        targets: The required distribution over levels, by variable index.
        get_marginal: Returns a variable's current marginal.
        rescale_marginal: Multiplies the joint by a factor for each level of a variable.

    Raises:
        PolicyError: If the joint cannot have these marginals.
    """
    for _ in range(_MAX_FITTING_ITERATIONS):
        max_error = 0.0
        for variable, target in targets.items():
            marginal = get_marginal(variable)
            max_error = max(max_error, float(abs(marginal - target).max()))
            rescale_marginal(variable, target / (marginal + MIN_PROBABILITY))
        if max_error < 1e-10:
            break
    if not max_error < 1e-3:
        raise PolicyError("The prior asks for levels that the bank's student model rules out")
