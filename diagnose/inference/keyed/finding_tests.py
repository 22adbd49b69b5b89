"""The constants of a keyed bank's sequential tests."""

from attrs import frozen

from diagnose.inference.keyed.statistics import FindingStatistics
from diagnose.numerics.arrays import FloatArray, IntArray


@frozen(eq=False)
class FindingTests:
    """The tests of one bank, under one prior.

    Attributes:
        statistics: The statistics that they read.
        misconception_ids: The ids of the misconceptions that some item tests.
        rule_ids: The ids of each rule's misconceptions.
        rule_weights: Each rule's share of the error rate. The shares sum to one.
        rule_leaders: The leader index of each rule, when it is held alone.
        cleared_leader: The leader index of `no-misconception`.
        no_pattern_leader: The leader index of `no-pattern`.
        exclusion_pairs: As in `Space`.
        settles_all: Whether a test continues after its first finding.
        is_factorized: Whether each rule's probability comes from its own evidence, because the
            sets of rules are too many to enumerate.
        is_stated: Whether the bank states its own students, for whom selection stays exact.
    """

    statistics: FindingStatistics
    misconception_ids: tuple[str, ...]
    rule_ids: tuple[tuple[str, ...], ...]
    rule_weights: FloatArray
    rule_leaders: IntArray
    cleared_leader: int
    no_pattern_leader: int
    exclusion_pairs: IntArray
    settles_all: bool
    is_factorized: bool
    is_stated: bool
