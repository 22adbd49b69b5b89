"""The stopping-rule interface, and the two ways to combine rules."""

import enum
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import ClassVar, NamedTuple, override

import numpy as np
from attrs import frozen

from diagnose.components.base import Scale
from diagnose.components.view import View
from diagnose.errors import PolicyError
from diagnose.inference.space import Space
from diagnose.numerics.arrays import BoolArray, IntArray


class StopCause(enum.Enum):
    """Why a test ended. Except for `RULE`, the value is the reason shown to users."""

    RULE = "a rule was met"
    IN_PROGRESS = "in progress"
    FINISHED = "the test was ended"
    OUT_OF_ITEMS = "no items left"
    OUT_OF_ANSWERS = "no answers left"
    IMPOSSIBLE_ANSWER = "an answer that no hypothesis allows"


class Claim(NamedTuple):
    """What a rule has established by its own test, in place of the scorer's leader.

    Attributes:
        leaders: The leader index in each row.
        level: One minus the error rate of the test.
    """

    leaders: IntArray
    level: float


class StopDecision(NamedTuple):
    """The rows that stop for one reason. Only a decisive stop makes the leader a diagnosis."""

    rows: BoolArray
    reason: str
    is_decisive: bool
    cause: StopCause = StopCause.RULE
    claim: Claim | None = None

    @classmethod
    def from_cause(cls, rows: BoolArray, cause: StopCause) -> StopDecision:
        """Return the undecided stop of `rows` for a cause other than a rule."""
        return cls(rows, cause.value, is_decisive=False, cause=cause)

    def take_rows(self, rows: IntArray) -> StopDecision:
        """Return the decision for a view of the given rows."""
        claim = self.claim and self.claim._replace(leaders=self.claim.leaders[rows])
        return self._replace(rows=self.rows[rows], claim=claim)


def merge_decisions(decisions: Iterable[StopDecision], row_count: int) -> BoolArray:
    """Return the rows that any of `decisions` stops."""
    is_stopped = np.zeros(row_count, bool)
    for decision in decisions:
        is_stopped |= decision.rows
    return is_stopped


class FindingStandard(NamedTuple):
    """What a rule requires of a finding about a skill or a co-occurring misconception.

    Attributes:
        levels: For each variable, the probability at which its level counts as known.
        target_indices: The variables that the rule waits for, or None for the whole profile.
    """

    levels: tuple[float, ...]
    target_indices: tuple[int, ...] | None

    def is_target(self, variable: int) -> bool:
        """Return whether the rule waits for the variable at this index."""
        return self.target_indices is None or variable in self.target_indices


class Rule:
    """A stopping rule. A subclass implements `met` and sets `reason`.

    `a | b` is met when either is, and `a & b` when both are.

    Attributes:
        reason: The text that a result gives when the rule stops a test.
        decisive: Whether stopping on it makes the leader a diagnosis.
        scale: The scale of the scores that it reads, if that matters.
        required_output: The name of the scorer output that it reads, if any.
    """

    reason: ClassVar[str] = "rule met"
    decisive: ClassVar[bool] = True
    scale: ClassVar[Scale | None] = None
    required_output: ClassVar[str] = ""

    def met(self, view: View) -> BoolArray:
        """Evaluate the rule.

        Args:
            view: The histories, with the policy's scorer.

        Returns:
            Whether each row satisfies it, of shape (row,).
        """
        raise NotImplementedError

    def at(self, strictness: float) -> Rule | None:
        """Set the rule's threshold, for tuning.

        Args:
            strictness: From lax, near 0, to strict, near 1.

        Returns:
            The rule with that threshold, or None if it has no threshold.
        """
        return None

    def get_decisions(self, view: View) -> list[StopDecision]:
        """Return the rows that stop, by reason. No decision has an empty set of rows."""
        rows = np.asarray(self.met(view))
        if rows.shape != (len(view),):
            raise PolicyError(
                f"{type(self).__name__}.met must return a Boolean array of shape ({len(view)},), "
                f"one value for each row, got shape {rows.shape}. Reduce along axis 1, and repeat "
                "a condition that all rows share with np.full(len(view), condition)"
            )
        return [StopDecision(rows, self.reason, self.decisive)] if np.count_nonzero(rows) else []

    def get_standard(self, space: Space) -> FindingStandard | None:
        """Return what the rule requires of a finding in `space`, if it sets a requirement."""
        return None

    @property
    def item_limit(self) -> int | None:
        """The number of items at which it is certain to be met, if there is one."""
        return None

    @property
    def evidence_ratio(self) -> float | None:
        """The likelihood ratio that it requires of a finding about a misconception, if any."""
        return None

    def iter_leaves(self) -> Iterator[Rule]:
        """Yield the simple rules that it is composed of."""
        yield self

    def __or__(self, other: Rule) -> Rule:
        return AnyOf(self, other) if isinstance(other, Rule) else NotImplemented

    def __and__(self, other: Rule) -> Rule:
        return AllOf(self, other) if isinstance(other, Rule) else NotImplemented


@frozen(init=False)
class CompositeRule(Rule):
    """Several rules as one. Nested composites of the same type are flattened."""

    rules: tuple[Rule, ...]
    symbol: ClassVar[str]

    def __init__(self, *rules: Rule) -> None:
        if not rules or not all(isinstance(rule, Rule) for rule in rules):
            raise PolicyError(
                f"{type(self).__name__} takes one or more rules, as separate arguments"
            )
        groups = (rule.rules if isinstance(rule, type(self)) else (rule,) for rule in rules)
        object.__setattr__(self, "rules", tuple(itertools.chain(*groups)))

    @override
    def met(self, view: View) -> BoolArray:
        return merge_decisions(self.get_decisions(view), len(view))

    @override
    def at(self, strictness: float) -> Rule | None:
        for index, rule in enumerate(self.rules):
            if adjusted := rule.at(strictness):
                return type(self)(*self.rules[:index], adjusted, *self.rules[index + 1 :])
        return None

    @override
    def iter_leaves(self) -> Iterator[Rule]:
        for rule in self.rules:
            yield from rule.iter_leaves()

    def _merge_standards(
        self,
        space: Space,
        select_level: Callable[[Iterable[float]], float],
        targets_profile: Callable[[Iterable[bool]], bool],
    ) -> FindingStandard | None:
        """Combine the operands' standards, in a way that does not depend on their order."""
        standards = {standard for rule in self.rules if (standard := rule.get_standard(space))}
        if len(standards) < 2:
            return next(iter(standards), None)
        levels = []
        targets = []
        for variable in range(len(space.variables)):
            required = [s.levels[variable] for s in standards if s.is_target(variable)]
            if required:
                levels.append(select_level(required))
                targets.append(variable)
            else:
                levels.append(max(standard.levels[variable] for standard in standards))
        is_profile = targets_profile(standard.target_indices is None for standard in standards)
        return FindingStandard(tuple(levels), None if is_profile else tuple(targets))


class AnyOf(CompositeRule):
    """Stop when any rule is met. A decisive one takes precedence."""

    symbol = "|"

    @override
    def get_decisions(self, view: View) -> list[StopDecision]:
        return [decision for rule in self.rules for decision in rule.get_decisions(view)]

    @override
    def get_standard(self, space: Space) -> FindingStandard | None:
        return self._merge_standards(space, min, all)

    @property
    @override
    def item_limit(self) -> int | None:
        return min(filter(None, (rule.item_limit for rule in self.rules)), default=None)


class AllOf(CompositeRule):
    """Stop when all rules are met. The stop is decisive if any of them is."""

    symbol = "&"

    @override
    def get_decisions(self, view: View) -> list[StopDecision]:
        decisions = self.rules[0].get_decisions(view)
        for rule in self.rules[1:]:
            if not decisions:
                break
            pairs = itertools.product(decisions, rule.get_decisions(view))
            decisions = [
                StopDecision(
                    rows,
                    f"{a.reason} and {b.reason}",
                    a.is_decisive or b.is_decisive,
                    claim=a.claim or b.claim,
                )
                for a, b in pairs
                if np.count_nonzero(rows := a.rows & b.rows)
            ]
        return decisions

    @override
    def get_standard(self, space: Space) -> FindingStandard | None:
        return self._merge_standards(space, max, any)

    @property
    @override
    def item_limit(self) -> int | None:
        limits = [rule.item_limit or 0 for rule in self.rules]
        return max(limits) if all(limits) else None
