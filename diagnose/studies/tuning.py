"""Searches for a policy's settings: the threshold for a target accuracy, and an exposure cap."""

from collections.abc import Callable
from typing import Any

from diagnose.components.registry import format_component
from diagnose.engine.policy import Policy
from diagnose.errors import StudyError
from diagnose.models.bank import Bank
from diagnose.studies.arguments import PopulationArgument, validate_policies
from diagnose.studies.exposure import cap_exposure
from diagnose.studies.simulation import ProgressCallback, validate_examinee_count
from diagnose.studies.threshold_search import ThresholdSearch, TuningResult
from diagnose.validation import validate_probability, validate_seed

_MAX_ROUND_COUNT = 6


def search_threshold(
    bank: Bank,
    policy: Policy | None = None,
    *,
    accuracy: float = 0.95,
    seed: int = 0,
    examinees: int = 40_000,
    population: PopulationArgument = None,
    progress: ProgressCallback | None = None,
) -> TuningResult:
    """Find the value of the rule's first threshold that reaches `accuracy` in the fewest items.

    A coarse grid is simulated first. A fine grid is then evaluated exactly if the bounds of the
    exact tree are conclusive. Otherwise it is simulated, and a threshold must reach `accuracy` with
    two different seeds. Above 4,000 examinees, a pilot on an eighth of them first discards the
    thresholds that are clearly too lax or too strict.

    Args:
        bank: The scoring bank.
        policy: The policy to tune. The default is `Policy()`.
        accuracy: The required probability that the leader is the true profile.
        seed: The seed of the search. The check uses `seed + 1`.
        examinees: The number of examinees in each simulation.
        population: A population, its text form, or a bank that holds the true model.
        progress: A callback that receives each simulation's completed and total examinees.

    Returns:
        The tuned policy and its summaries.

    Raises:
        StudyError: If the rule has no threshold, or no threshold reaches `accuracy`.
        PolicyError: If an argument is invalid.
    """
    target_accuracy = validate_probability(accuracy, "accuracy")
    policy = policy or Policy()
    validate_policies(bank, {"policy": policy})
    if not policy.stop.at(0.5):
        raise StudyError(
            f"{format_component(policy.stop)} has no threshold to tune; add a rule such as "
            "Posterior(0.9), or implement at(strictness) in a custom rule"
        )
    search = ThresholdSearch(
        bank,
        policy,
        target_accuracy,
        validate_seed(seed),
        validate_examinee_count(examinees, "examinees"),
        population,
        progress,
    )
    for logit in search.iter_candidate_logits():
        if result := search.refine_threshold(logit):
            return result
    raise StudyError(
        f"No threshold of {format_component(policy.stop)} reaches an accuracy of "
        f"{target_accuracy:.1%} on this bank; the best was {search.best_accuracy:.1%}. Allow more "
        "items, try another scorer, or lower the accuracy"
    )


def tune(bank: Bank, policy: Policy | None = None, **settings: Any) -> Policy:
    """Return the policy with the threshold that reaches an accuracy in the fewest items.

    Args:
        bank: The scoring bank.
        policy: The policy whose rule's first threshold is tuned. The default is `Policy()`.
        **settings: `accuracy` (0.95), `seed` (0), `examinees` (40,000) and `population`, as in
            `search_threshold`, which also returns the summaries.

    Returns:
        The tuned policy.

    Raises:
        StudyError: If the rule has no threshold, or no threshold reaches `accuracy`.
        PolicyError: If an argument is invalid.
    """
    return search_threshold(bank, policy, **settings).policy


def search_capped_threshold(
    bank: Bank,
    policy: Policy,
    *,
    max_exposure: float,
    accuracy: float = 0.95,
    seed: int = 0,
    examinees: int = 40_000,
    on_round: Callable[[int], None] | None = None,
    progress: ProgressCallback | None = None,
) -> TuningResult:
    """Find a threshold and an exposure cap that hold together, for `AsModelled()` examinees.

    A cap lengthens tests, and a stricter threshold raises exposure, so the two searches alternate.

    Args:
        bank: The scoring bank.
        policy: The policy to tune.
        max_exposure: The maximum proportion of examinees who are given any one item.
        accuracy: The required probability that the leader is the true profile.
        seed: The seed of both searches.
        examinees: The number of examinees in each simulation of the threshold search.
        on_round: A callback that receives each round's index before its threshold search. Round 0
            has no cap.
        progress: As in `search_threshold`.

    Returns:
        The first result whose check satisfies `max_exposure`.

    Raises:
        StudyError: If either search fails, or the alternation does not converge.
        PolicyError: If an argument is invalid.
    """
    candidate = policy
    for round_index in range(_MAX_ROUND_COUNT):
        if on_round:
            on_round(round_index)
        result = search_threshold(
            bank, candidate, accuracy=accuracy, seed=seed, examinees=examinees, progress=progress
        )
        if result.check["max_exposure"] <= max_exposure:
            return result
        uncapped_policy = Policy(policy.scorer, policy.selector, result.policy.stop)
        candidate = cap_exposure(bank, uncapped_policy, rate=max_exposure, seed=seed)
    raise StudyError(
        f"accuracy={accuracy:g} and max_exposure={max_exposure:g} did not converge in "
        f"{_MAX_ROUND_COUNT} rounds; lower the accuracy, or allow a higher exposure"
    )
