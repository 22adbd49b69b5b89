"""The read-only view of the histories that scorers, selectors and rules receive."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from attrs import define
from numpy.typing import NDArray

from diagnose.inference.belief import Belief, Term
from diagnose.inference.keyed.assessment import Assessment
from diagnose.inference.keyed.rule_ratios import RuleRatios
from diagnose.inference.space import Aim, Space
from diagnose.numerics.arrays import BoolArray, FloatArray, IntArray, find_first_maximum
from diagnose.numerics.random_streams import KeyArray, derive_keys, draw_uniform
from diagnose.schema.answers import SKIPPED, UNASKED

type State = tuple[NDArray[Any], ...]
"""A scorer's state: arrays with rows first."""


class _ScoreSource(Protocol):
    """The part of a scorer that a view calls."""

    def scores(self, state: State, view: View) -> FloatArray: ...


@define
class RowSharing:
    """What the examinees who share a row, or the rows of a view, do not have in common.

    A component that reads such a value gets a placeholder, and `is_violated` is set. The driver
    then discards the run and repeats it with less sharing, so components declare no needs.

    Attributes:
        shares_histories: Whether a row stands for different answers with the same posterior.
        mixes_lengths: Whether the rows may have different numbers of items.
        is_violated: Whether a component has read one of those.
    """

    shares_histories: bool = False
    mixes_lengths: bool = False
    is_violated: bool = False


class View:
    """Several histories, one per row. Every array has rows first.

    A selector's view has no scorer, so that one sequence of items serves every scorer.

    Attributes:
        space: The compiled bank.
        belief: The posterior in each row.
        response_codes: As `sheet`, for the engine's use: reading it never violates row sharing.
        max_length: The largest of `lengths`.
        statistics: The sums behind `assess_findings`, if the space has `finding_tests`.
        random_keys: Each row's examinee key, or None if draws are shared.
        sharing: Set in a batch whose rows are shared.
        scorer: The scorer whose `scores` are reported, if any.
        state: That scorer's state.
        limit: The most items that the stopping rule allows, if it has a limit.
    """

    def __init__(
        self,
        space: Space,
        belief: Belief,
        response_codes: IntArray,
        max_length: int,
        statistics: FloatArray | None = None,
        random_keys: KeyArray | None = None,
        sharing: RowSharing | None = None,
        previous: Belief | Callable[[], Belief | None] | None = None,
        scorer: _ScoreSource | None = None,
        state: State = (),
        limit: int | None = None,
        is_excluded: BoolArray | None = None,
        assessments: dict[float, Assessment] | None = None,
    ) -> None:
        self.space = space
        self.belief = belief
        self.response_codes = response_codes
        self.max_length = max_length
        self.statistics = statistics
        self.random_keys = random_keys
        self.sharing = sharing
        self._previous = previous
        self.scorer = scorer
        self.state = state
        self.limit = limit
        self._is_excluded = is_excluded
        self._assessments = {} if assessments is None else assessments

    def __len__(self) -> int:
        return len(self.response_codes)

    def take_rows(self, rows: IntArray, *, keep_last_step: bool = False) -> View:
        """Return a selector's view of the given rows.

        Args:
            rows: Row indices.
            keep_last_step: Whether to keep what only rules read about the last answer: the
                previous belief, and whether the answer was impossible.
        """
        belief = self.belief.take_rows(rows)
        previous_belief = None
        if keep_last_step and self.previous_belief:
            belief = belief.with_impossible_rows(self.belief.is_impossible, rows)
            previous_belief = self.previous_belief.take_rows(rows)
        view = View(
            self.space,
            belief,
            self.response_codes.take(rows, 0),
            self.max_length,
            None if self.statistics is None else self.statistics.take(rows, 0),
            None if self.random_keys is None else self.random_keys[rows],
            self.sharing,
            previous_belief,
        )
        # Only where misconceptions co-occur does a selector read what the rule has assessed.
        if self.space.finding_tests and self.space.finding_tests.settles_all:
            for ratio, assessment in self._assessments.items():
                view.assess_findings(ratio).copy_rows(assessment, rows)
        return view

    def with_belief(self, belief: Belief) -> View:
        """Return a selector's view of the same rows under another belief."""
        return View(
            self.space,
            belief,
            self.response_codes,
            self.max_length,
            self.statistics,
            self.random_keys,
            self.sharing,
            assessments=self._assessments,
        )

    def with_excluded_items(self, is_excluded: BoolArray) -> View:
        """Return a selector's view in which the items in the (row, item) mask are closed too."""
        return View(
            self.space,
            self.belief,
            self.response_codes,
            self.max_length,
            self.statistics,
            self.random_keys,
            self.sharing,
            is_excluded=self.closed | is_excluded,
            assessments=self._assessments,
        )

    def with_scorer(self, scorer: _ScoreSource, state: State, limit: int | None) -> View:
        """Return a rule's view of the same rows."""
        return View(
            self.space,
            self.belief,
            self.response_codes,
            self.max_length,
            self.statistics,
            self.random_keys,
            self.sharing,
            self._previous,
            scorer,
            state,
            limit,
            None,
            self._assessments,
        )

    @cached_property
    def previous_belief(self) -> Belief | None:
        """The belief before the last answer. Only rules receive it."""
        return self._previous() if callable(self._previous) else self._previous

    @property
    def sheet(self) -> IntArray:
        """Response codes, as (row, item): an option's index, or a code from `schema.answers`."""
        if self.sharing and self.sharing.shares_histories:
            self.sharing.is_violated = True
        return self.response_codes

    @property
    def given(self) -> int:
        """The number of items given, including skips. It is the same in every row."""
        if self.sharing and self.sharing.mixes_lengths:
            self.sharing.is_violated = True
        return self.max_length

    @cached_property
    def lengths(self) -> IntArray:
        """As `given`, for each row and for the engine's use: it never violates row sharing."""
        if self.sharing and self.sharing.mixes_lengths:
            return np.asarray(self.asked.sum(1))
        return np.array([self.max_length]).repeat(len(self))

    @cached_property
    def asked(self) -> BoolArray:
        """Whether each item has been given, of shape (row, item)."""
        return self.response_codes > UNASKED

    @cached_property
    def answered(self) -> IntArray:
        """The number of items given and not skipped, in each row."""
        return np.asarray(self.lengths - np.add.reduce(self.response_codes == SKIPPED, 1))

    @cached_property
    def closed(self) -> BoolArray:
        """Whether each item is used, absent, or excluded by one given, of shape (row, item)."""
        if self._is_excluded is not None:
            return self._is_excluded
        is_closed: BoolArray = self.response_codes != UNASKED
        exclusion_pairs = self.space.exclusion_pairs
        if len(exclusion_pairs):
            rows, pairs = np.nonzero(self.asked[:, exclusion_pairs[:, 0]])
            is_closed[rows, exclusion_pairs[pairs, 1]] = True
        return is_closed

    @property
    def posterior(self) -> FloatArray:
        """Posterior probabilities, of shape (row, hypothesis), whichever scorer is reported."""
        return self.belief.posterior

    @cached_property
    def scores(self) -> FloatArray:
        """The scorer's scores, of shape (row, hypothesis). Without a scorer, the posterior."""
        return self.scorer.scores(self.state, self) if self.scorer else self.posterior

    @cached_property
    def outputs(self) -> dict[str, FloatArray]:
        """The scorer's further outputs, by name."""
        compute_outputs: Any = getattr(self.scorer, "outputs", None)
        return compute_outputs(self.state, self) if compute_outputs else {}

    @cached_property
    def leader(self) -> IntArray:
        """The index of the top-scoring hypothesis or profile in each row."""
        if self.scores is self.posterior:
            return self.belief.leader
        return find_first_maximum(self.scores)

    @cached_property
    def top(self) -> FloatArray:
        """The leader's score in each row."""
        return self.belief.confidence if self.scores is self.posterior else self.scores.max(1)

    @cached_property
    def confidence(self) -> FloatArray:
        """The leader's posterior probability in each row."""
        if self.scores is self.posterior:
            return self.top
        return self.posterior[np.arange(len(self)), self.leader]

    def assess_findings(self, ratio: float) -> Assessment:
        """Return what the answers establish at a likelihood `ratio`. It needs `finding_tests`."""
        if ratio not in self._assessments:
            self._assessments[ratio] = Assessment(self._get_rule_ratios(), ratio)
        return self._assessments[ratio]

    def _get_rule_ratios(self) -> RuleRatios:
        if self._assessments:
            return next(iter(self._assessments.values())).rule_ratios
        assert self.space.finding_tests is not None
        assert self.statistics is not None
        return RuleRatios(self.space.finding_tests, self.statistics, self.response_codes)

    def chance(self, label: str, draws: int = 1) -> FloatArray:
        """Draw uniform numbers that belong to each row's examinee.

        Args:
            label: Names the stream. The same label gives the same numbers.
            draws: How many numbers each row gets.

        Returns:
            Numbers in [0, 1), of shape (row, draws).
        """
        keys = self.random_keys
        if keys is None:
            keys = np.zeros(len(self), np.uint64)
            if self.sharing:
                self.sharing.is_violated = True
        return draw_uniform(derive_keys(keys, label)[:, None], np.arange(draws))

    def expect(self, term: Term) -> FloatArray:
        """Compute a posterior mean.

        Args:
            term: A function of probabilities of shape (state, outcome, item). Its result is cached
                by the function's identity, so pass a module-level function.

        Returns:
            Its mean, of shape (row, ..., item).
        """
        return self._select_item_columns(self.belief.compute_expectation(term))

    def information(self, aim: Aim = "profile") -> FloatArray:
        """Compute the mutual information between each item's answer and a target.

        Args:
            aim: "profile", "skills", or skill ids. For skills, the informations are summed.

        Returns:
            Nats, of shape (row, item).
        """
        variables = self.space.resolve_target_indices(aim)
        information = self.belief.compute_answer_entropy()
        if variables is None:
            information -= self.belief.compute_conditional_entropy()
            return self._select_item_columns(information)
        information *= len(variables)
        for variable in variables:
            for level, one_hot in enumerate(np.eye(len(self.space.variables[variable].levels))):
                conditional = self.belief.apply_likelihood(variable, one_hot)
                probability = self.belief.marginals[:, variable, level, None]
                information -= probability * conditional.compute_answer_entropy()
        return self._select_item_columns(information)

    def get_columns(self, items: IntArray) -> IntArray:
        """Return the column that scores each row's item, given the path so far."""
        if not self.space.paths:
            return items
        return self.space.get_columns(self.sheet, items)

    def _select_item_columns(self, values: FloatArray) -> FloatArray:
        """Reduce the last axis from columns to items, by each row's path."""
        if not self.space.paths:
            return values
        columns = self.get_columns(np.arange(len(self.space.items))[None])
        return np.take_along_axis(values, columns if values.ndim == 2 else columns[:, None], -1)
