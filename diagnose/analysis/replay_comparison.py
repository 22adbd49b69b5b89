"""Replay of one sequence of answers under several policies."""

import collections
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from attrs import frozen

from diagnose import scorers, stopping
from diagnose.components import Rule, Scorer
from diagnose.components.rule import StopCause
from diagnose.engine.policy import Policy
from diagnose.engine.replay import replay as replay_answers
from diagnose.engine.responses import Responses
from diagnose.engine.result import Result, Step
from diagnose.engine.session import Session
from diagnose.errors import PolicyError
from diagnose.inference.prior import Prior
from diagnose.models.bank import Bank
from diagnose.numerics.arrays import TIE_TOLERANCE
from diagnose.schema.answers import ABSENT, Answer

DEFAULT_SCORERS: Mapping[str, Scorer] = frozendict(
    SPRT=scorers.Sprt(),
    Binomial=scorers.Binomial(),
    Bayes=scorers.Bayes(),
    Certainty=scorers.Certainty(),
    Ranking=scorers.Ranking(),
    Cascade=scorers.Cascade(),
)
"""The six scorers of McArthur & Chou (1985) with default parameters, by display name."""

MAX_FEATURED_COUNT = 5
"""The maximum number of hypotheses that get their own curve or table column."""

_PRIMARY_POLICY_NAME = "Bayes"
_WEIGHT_TOLERANCE = 1e-9


@frozen
class PolicyReplay:
    """One policy's results on a sequence of answers.

    Attributes:
        bank: The bank that the answers belong to.
        name: The policy's display name.
        policy: The replayed policy.
        initial_result: The result before any answer.
        stop_result: The result when the stopping rule is first met, or after the last answer.
        final_result: The result after the last answer, ignoring the stopping rule.
        prior: What was known of the examinee before any answer.
    """

    bank: Bank
    name: str
    policy: Policy
    initial_result: Result
    stop_result: Result
    final_result: Result
    prior: Prior | None = None

    @property
    def steps(self) -> tuple[Step, ...]:
        """One step per answer, including those after the stop."""
        return self.final_result.steps

    @property
    def entropies(self) -> list[float]:
        """The posterior entropy in bits after each step; empty if the scorer does not output it."""
        return [step.outputs["entropy"] for step in self.steps if "entropy" in step.outputs]

    @property
    def stop_step(self) -> int | None:
        """The number of answers after which the policy stops, or None if it never does."""
        if self.stop_result.stop_cause is StopCause.OUT_OF_ANSWERS:
            return None
        return self.stop_result.length

    def to_dict(self) -> dict[str, Any]:
        """Return the policy, the result at the stop and every step as JSON data."""
        return {
            "policy": self.policy.to_dict(),
            "scale": self.policy.scorer.scale,
            "stops_at": self.stop_step,
            "largest_fall": self.final_result.largest_fall_step,
            **self.stop_result.to_dict(steps=False),
            "steps": self.final_result.to_dict()["steps"],
        }


class Threshold(NamedTuple):
    """A stopping threshold, as a `score` on the scorer's scale and as the `value` that it means.

    The two differ only for a ratio, whose score is its natural logarithm.
    """

    score: float
    value: float


def build_default_policies(
    bank: Bank, selector: str | None = None, stop: str | None = None
) -> tuple[dict[str, Policy], list[str]]:
    """Build a policy for each of `DEFAULT_SCORERS` that is valid for a bank.

    Args:
        bank: The bank to validate the policies against.
        selector: The selector of every policy, in text form, or None for the default.
        stop: The stopping rule of every policy, in text form, or None for each scorer's default.

    Returns:
        The valid policies by scorer name, and one error message per invalid policy.

    Raises:
        PolicyError: No policy is valid.
    """
    policies = {}
    error_messages = []
    for name, scorer in DEFAULT_SCORERS.items():
        try:
            policy = Policy(scorer, selector, stop)
            policy.check_space(bank.space)
        except PolicyError as error:
            error_messages.append(str(error))
        else:
            policies[name] = policy
    if not policies:
        raise PolicyError("\n".join(dict.fromkeys(error_messages)))
    return policies, error_messages


def replay_policies(
    bank: Bank,
    answers: Mapping[str, Answer],
    policies: Mapping[str, Policy] | None = None,
    *,
    adaptive: bool = False,
    seed: int = 0,
    examinee_index: int = 0,
    prior: Prior | None = None,
) -> list[PolicyReplay]:
    """Replay one examinee's answers under each policy, with the same item order for all.

    Args:
        bank: The bank that the answers belong to.
        answers: Answers by item id, in recorded order.
        policies: Policies by display name. Defaults to those of `build_default_policies`.
        adaptive: Let the first policy's selector choose the order of the recorded answers.
        seed: The seed of the selector's random draws.
        examinee_index: The examinee's index in a response file, which selects a random stream.
        prior: What was known of the examinee before any answer.

    Returns:
        One replay per policy, in the order of `policies`.

    Raises:
        AnswerError: An answer names an unknown item or option.
        PolicyError: A policy is invalid for `bank`.
    """
    if not policies:
        policies, _ = build_default_policies(bank)
    replays: list[PolicyReplay] = []
    for name, policy in policies.items():
        final_result = replay_answers(
            bank,
            answers,
            policy,
            adaptive=adaptive and not replays,
            stop_early=False,
            seed=seed,
            examinee=examinee_index,
            prior=prior,
        )
        answers = {step.item: step.answer for step in final_result.steps}
        initial_result = replay_answers(bank, {}, policy, prior=prior)
        stop_result = replay_answers(bank, answers, policy, prior=prior)
        replays.append(
            PolicyReplay(bank, name, policy, initial_result, stop_result, final_result, prior)
        )
    return replays


def get_primary_replay(replays: Sequence[PolicyReplay]) -> PolicyReplay:
    """Return the replay that a report summarizes: the one named "Bayes", or else the first."""
    return next((replay for replay in replays if replay.name == _PRIMARY_POLICY_NAME), replays[0])


def find_equivalent_ids(replay: PolicyReplay) -> dict[str, list[str]]:
    """Map each scored hypothesis to all that no answer distinguishes from it, itself included."""
    space = replay.bank.space
    groups = {hypothesis_id: [hypothesis_id] for hypothesis_id in replay.final_result.scores}
    if space.is_exclusive:
        for profiles in space.find_equivalent_profiles():
            members = [space.profile_names[profile] for profile in profiles]
            groups |= dict.fromkeys(members, members)
    return groups


def compute_score_curves(replay: PolicyReplay) -> dict[str, list[float]]:
    """Return each hypothesis's score before any answer and after each step.

    Equivalent hypotheses have one curve, under the id of the first. It has the score that the
    stopping rule reads, which for probabilities is their sum.
    """
    history = [replay.initial_result.scores, *(step.scores for step in replay.steps)]
    merge_scores = sum if replay.policy.scorer.scale == "probability" else max
    return {
        hypothesis_id: [merge_scores([scores[member] for member in members]) for scores in history]
        for hypothesis_id, members in find_equivalent_ids(replay).items()
        if hypothesis_id == members[0]
    }


def select_featured_ids(replays: Sequence[PolicyReplay]) -> list[str]:
    """Select at most `MAX_FEATURED_COUNT` curves of `compute_score_curves` to display individually.

    The priority is: leaders at a stop, the most probable hypothesis after the last answer, leaders
    at other steps (latest first), and then the remaining hypotheses by final posterior.

    Args:
        replays: Replays of the same answers.

    Returns:
        Hypothesis ids, in bank order.
    """
    groups = find_equivalent_ids(replays[0])
    posterior = collections.defaultdict[str, float](float)
    for hypothesis_id, probability in replays[0].final_result.posterior.items():
        posterior[groups[hypothesis_id][0]] += probability
    ids_by_posterior = sorted(posterior, key=lambda hypothesis_id: -posterior[hypothesis_id])
    candidate_ids = [
        *(replay.stop_result.leader for replay in replays),
        ids_by_posterior[0],
        *(step.leader for replay in replays for step in reversed(replay.steps)),
        *ids_by_posterior,
    ]
    # In a skill network, a leader is a profile that the posterior does not list.
    ranked_ids = dict.fromkeys(groups[key][0] for key in candidate_ids if key in groups)
    featured_ids = list(ranked_ids)[:MAX_FEATURED_COUNT]
    return [hypothesis_id for hypothesis_id in posterior if hypothesis_id in featured_ids]


def is_tied(step: Step) -> bool:
    """Return whether another hypothesis scores within `TIE_TOLERANCE` of a step's leader."""
    leader_score = step.scores.get(step.leader, math.inf)
    return sum(abs(score - leader_score) < TIE_TOLERANCE for score in step.scores.values()) > 1


def find_most_favored_ids(step: Step) -> list[str]:
    """Return the hypotheses with a step's largest weight of evidence, if that is positive."""
    if not step.probative:
        return []
    min_weight = max(max(step.weights.values()) - _WEIGHT_TOLERANCE, 0)
    return [hypothesis_id for hypothesis_id, weight in step.weights.items() if weight > min_weight]


def get_thresholds(rule: Rule) -> list[Threshold]:
    """Return the score thresholds of a simple rule; empty if it has none or is user-defined."""
    match rule:
        case stopping.Wald():
            return [Threshold(math.log(ratio), ratio) for ratio in rule.ratio_bounds]
        case stopping.NoHypothesisLeft():
            return [Threshold(math.log(rule.lower), rule.lower)]
        case (
            stopping.Conclusive() | stopping.Posterior() | stopping.Certainty() | stopping.Ranking()
        ):
            return [Threshold(rule.level, rule.level)]
    return []


def compute_expected_levels(replay: PolicyReplay) -> dict[str, list[float]]:
    """Compute each variable's posterior mean level over a replay.

    Args:
        replay: A replay on a bank whose space has variables, such as skills.

    Returns:
        For each variable id, the mean level before any answer and after each step, rescaled so
        that the lowest level is 0 and the highest is 1.
    """
    session = Session(replay.bank, seed=0, prior=replay.prior)
    history = [session.result().expected]
    for step in replay.steps:
        session.answer(step.item, step.answer)
        history.append(session.result().expected)
    return {
        variable.id: [(levels[variable.id] - 1) / (len(variable.levels) - 1) for levels in history]
        for variable in replay.bank.space.variables
    }


def compute_mean_answer_count(responses: Responses) -> float:
    """Return the mean number of items per examinee that have a recorded answer or skip."""
    item_codes, _ = responses.get_item_codes()
    return float((item_codes != ABSENT).sum(axis=1).mean())
