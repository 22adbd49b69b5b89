"""The coarse and the fine search for the threshold that reaches an accuracy."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from attrs import define, frozen

from diagnose.components.registry import format_component
from diagnose.engine.policy import Policy
from diagnose.errors import StudyError
from diagnose.models.bank import Bank
from diagnose.numerics.arrays import FloatArray
from diagnose.stopping import BeyondChance, Conclusive
from diagnose.studies.arguments import PopulationArgument
from diagnose.studies.comparison import Comparison, Row
from diagnose.studies.exact import exact
from diagnose.studies.simulation import ProgressCallback, simulate

_LOGIT_GRID = np.arange(-3, 14.1, 0.5)
"""The coarse grid of strictness values, on the logit scale."""
_COARSE_BATCH_SIZE = 7
_FINE_GRID_SIZE = 36
_FINDING_TEST_GRID_SIZE = 10
"""Its step divides the coarse one, so neighboring coarse points give the same candidates."""
_PILOT_DIVISOR = 8
_MIN_PILOT_SIZE = 4_000
_PILOT_MARGIN = 2.5
"""The standard errors by which a pilot's accuracy must miss the target to discard a candidate."""
_NODE_BUDGET = 30_000
_MAX_UNEXPLORED_PROBABILITY = 1e-3
_LENGTH_TOLERANCE_RATIO = 1.001
_EXCESS_ACCURACY_MARGIN = 0.01

type _Evaluator = Callable[[dict[str, Policy]], Comparison]


class _Trial(NamedTuple):
    """A candidate policy and its summary row."""

    policy: Policy
    summary: Row


@frozen
class TuningResult:
    """The result of a threshold search.

    Attributes:
        policy: The tuned policy.
        search: Its summary row in the search, which is exact or simulated.
        check: Its summary row in a simulation with another seed.
        target_accuracy: The accuracy that was requested.
    """

    policy: Policy
    search: Row
    check: Row
    target_accuracy: float

    @property
    def error_bound(self) -> float | None:
        """The bound on the error rate of each finding, if the rule includes `Conclusive`."""
        level = _find_conclusive_level(self.policy)
        return None if level is None else 1 - level

    @property
    def is_prolonged_by_guessing_test(self) -> bool:
        """Whether the rule includes `BeyondChance` and clearly exceeds the target accuracy."""
        if self.check["accuracy"] <= self.target_accuracy + _EXCESS_ACCURACY_MARGIN:
            return False
        return any(isinstance(rule, BeyondChance) for rule in self.policy.stop.iter_leaves())


def _find_conclusive_level(policy: Policy) -> float | None:
    """Return the lowest level of the policy's `Conclusive` rules, if it has any."""
    levels = [rule.level for rule in policy.stop.iter_leaves() if isinstance(rule, Conclusive)]
    return min(levels, default=None)


@define
class ThresholdSearch:
    """The stages of `tuning.search_threshold`, whose arguments it holds."""

    bank: Bank
    policy: Policy
    target_accuracy: float
    seed: int
    examinee_count: int
    population: PopulationArgument
    progress: ProgressCallback | None
    best_accuracy: float = 0.0

    @property
    def _pilot_size(self) -> int:
        pilot_size = max(self.examinee_count // _PILOT_DIVISOR, _MIN_PILOT_SIZE)
        return min(pilot_size, self.examinee_count)

    def iter_candidate_logits(self) -> Iterator[float]:
        """Yield the first coarse point that may reach the target, and then later ones that do."""
        first_logit = next(self._scan_grid(_LOGIT_GRID, self._pilot_size), None)
        if first_logit is not None:
            yield first_logit
            yield from self._scan_grid(_LOGIT_GRID[first_logit < _LOGIT_GRID], self.examinee_count)

    def refine_threshold(self, logit: float) -> TuningResult | None:
        """Search the fine grid around a coarse point. Return None if no threshold suffices."""
        # Each level of `Conclusive` runs its own tests, and their exact trees merge few nodes.
        if self.bank.space.finding_tests and _find_conclusive_level(self.policy) is not None:
            logits = _build_fine_grid(logit, _FINDING_TEST_GRID_SIZE)
            return self._refine_by_simulation(_build_candidates(self.policy, logits))
        candidates = _build_candidates(self.policy, _build_fine_grid(logit, _FINE_GRID_SIZE))
        return self._refine_exactly(candidates) or self._refine_by_simulation(candidates)

    def _simulate_candidates(
        self, candidates: Sequence[Policy], examinee_count: int, seed: int
    ) -> list[_Trial]:
        evaluate = partial(
            simulate,
            self.bank,
            examinees=examinee_count,
            seed=seed,
            population=self.population,
            progress=self.progress,
        )
        return _run_trials(evaluate, candidates)

    def _check_candidates(self, candidates: Sequence[Policy]) -> list[_Trial]:
        return self._simulate_candidates(candidates, self.examinee_count, self.seed + 1)

    def _get_margin(self, trial: _Trial) -> float:
        """Return by how much a trial's accuracy may differ from that on all of the examinees."""
        is_pilot = trial.summary["examinees"] < self.examinee_count
        return _PILOT_MARGIN * trial.summary["accuracy_se"] if is_pilot else 0.0

    def _may_reach_target(self, trial: _Trial) -> bool:
        return bool(trial.summary["accuracy"] + self._get_margin(trial) >= self.target_accuracy)

    def _scan_grid(self, grid: FloatArray, examinee_count: int) -> Iterator[float]:
        """Simulate `grid` in ascending batches, and yield the points that may reach the target."""
        for start in range(0, len(grid), _COARSE_BATCH_SIZE):
            logits = grid[start : start + _COARSE_BATCH_SIZE]
            candidates = _build_candidates(self.policy, logits)
            trials = self._simulate_candidates(candidates, examinee_count, self.seed)
            for logit, trial in zip(logits.tolist(), trials, strict=True):
                self.best_accuracy = max(self.best_accuracy, trial.summary["accuracy"])
                if self._may_reach_target(trial):
                    yield logit
            if _is_threshold_irrelevant(trials):
                return

    def _refine_exactly(self, candidates: Sequence[Policy]) -> TuningResult | None:
        """Select a candidate by exact evaluation; None if that is unavailable or inconclusive."""
        evaluate = partial(exact, self.bank, population=self.population, nodes=_NODE_BUDGET)
        try:
            trials = _run_trials(evaluate, candidates)
        except StudyError:
            return None
        feasible_trials = _filter_trials(trials, "accuracy_at_most", self.target_accuracy)
        is_conclusive = all(
            trial.summary["accuracy"] >= self.target_accuracy
            and trial.summary["unexplored"] < _MAX_UNEXPLORED_PROBABILITY
            for trial in feasible_trials
        )
        if not feasible_trials or not is_conclusive:
            return None
        search = _select_shortest(feasible_trials)
        (check,) = self._check_candidates([search.policy])
        return TuningResult(search.policy, search.summary, check.summary, self.target_accuracy)

    def _screen_candidates(self, candidates: Sequence[Policy]) -> Sequence[Policy]:
        """Discard those that a pilot shows to miss the target, or to be longer than need be."""
        if self._pilot_size == self.examinee_count:
            return candidates
        trials = self._simulate_candidates(candidates, self._pilot_size, self.seed)
        sufficient_lengths = [
            trial.summary["mean_length"]
            for trial in trials
            if trial.summary["accuracy"] - self._get_margin(trial) >= self.target_accuracy
        ]
        max_length = min(sufficient_lengths, default=np.inf) * _LENGTH_TOLERANCE_RATIO
        return [
            trial.policy
            for trial in trials
            if self._may_reach_target(trial) and trial.summary["mean_length"] <= max_length
        ]

    def _refine_by_simulation(self, candidates: Sequence[Policy]) -> TuningResult | None:
        """Select a candidate that reaches the target in both simulations; None if none does."""
        if not (candidates := self._screen_candidates(candidates)):
            return None
        trials = self._simulate_candidates(candidates, self.examinee_count, self.seed)
        if not (searches := _filter_trials(trials, "accuracy", self.target_accuracy)):
            return None
        checks = self._check_candidates([trial.policy for trial in searches])
        if not (passed_checks := _filter_trials(checks, "accuracy", self.target_accuracy)):
            return None
        check = _select_shortest(passed_checks)
        search = next(trial for trial in searches if trial.policy is check.policy)
        return TuningResult(check.policy, search.summary, check.summary, self.target_accuracy)


def _is_threshold_irrelevant(trials: Sequence[_Trial]) -> bool:
    """Return whether the last two trials stop no test, so that stricter ones would equal them."""
    if not all(rule.decisive for rule in trials[-1].policy.stop.iter_leaves() if rule.at(0.5)):
        return False
    summaries = [trial.summary for trial in trials[-2:]]
    is_undecided = all(summary["undecided"] == 1 for summary in summaries)
    return is_undecided and summaries[0]["mean_length"] == summaries[-1]["mean_length"]


def _build_fine_grid(logit: float, size: int) -> FloatArray:
    """Return the logits to try around a coarse grid point that reaches the target."""
    # If the lowest threshold suffices, another rule is binding, and a much stricter threshold may
    # cost no items.
    upper_logit = 4 if logit == _LOGIT_GRID[0] else logit + 0.25
    return np.linspace(logit - 0.5, upper_logit, size)


def _build_candidates(policy: Policy, logits: FloatArray) -> list[Policy]:
    """Return the policy at each strictness, with 1 - strictness rounded to 3 significant digits."""
    candidates = []
    for error_rate in 1 / (1 + np.exp(logits)):
        strictness = round(1 - float(f"{error_rate:.3g}"), 12)
        candidates.append(Policy(policy.scorer, policy.selector, policy.stop.at(strictness)))
    return candidates


def _run_trials(evaluate: _Evaluator, candidates: Sequence[Policy]) -> list[_Trial]:
    """Evaluate the candidates that have distinct rules."""
    policies = {format_component(policy.stop): policy for policy in candidates}
    return list(map(_Trial, policies.values(), evaluate(policies).summary(), strict=True))


def _filter_trials(trials: Sequence[_Trial], metric: str, minimum: float) -> list[_Trial]:
    """Return the trials in which `metric` is at least `minimum`."""
    return [trial for trial in trials if trial.summary[metric] >= minimum]


def _select_shortest(trials: Sequence[_Trial]) -> _Trial:
    """Of trials in order of strictness, return the last that is within 0.1% of the shortest."""
    max_length = min(trial.summary["mean_length"] for trial in trials) * _LENGTH_TOLERANCE_RATIO
    return [trial for trial in trials if trial.summary["mean_length"] <= max_length][-1]
