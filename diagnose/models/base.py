"""The interface that every kind of bank implements."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from diagnose.errors import BankError, Fault
from diagnose.inference.dense_space import require_dense
from diagnose.inference.keyed.key_table import KeyTable
from diagnose.inference.space import Space
from diagnose.numerics.arrays import TIE_TOLERANCE, find_cells, split_rows
from diagnose.schema.hypotheses import Hypothesis
from diagnose.schema.items import Item
from diagnose.schema.skills import Subject

type BankContents = tuple[Sequence[Item], Sequence[Hypothesis]]

type Indicators = dict[str, dict[int, list[int]]]
"""By subject id and then observable index, the codes of the options that point to the subject."""

MODEL_KINDS: dict[str, type[MeasurementModel]] = {}
"""Every model class, by its `kind`."""


class BankLike(Protocol):
    """What a model reads of the `Bank` that holds it."""

    @property
    def items(self) -> tuple[Item, ...]:
        """See `Bank`."""

    @property
    def hypotheses(self) -> tuple[Hypothesis, ...]:
        """See `Bank`."""

    @property
    def subjects(self) -> Mapping[str, Subject]:
        """See `Bank`."""

    @property
    def space(self) -> Space:
        """See `Bank`."""

    def select_items(self, item_ids: Iterable[str]) -> Self:
        """See `Bank`."""

    def with_contents(self, items: Sequence[Item], hypotheses: Sequence[Hypothesis]) -> Self:
        """See `Bank`."""


class MeasurementModel(ABC):
    """Gives the probability of each answer under each hidden state.

    A new kind of bank is a frozen attrs subclass that sets `kind` and implements `build_space`.
    Its fields are its TOML keys. They and its class name are part of the bank's fingerprint. The
    other methods have defaults that suit mutually exclusive hypotheses.

    Attributes:
        kind: The value of `model` in a TOML bank. Setting it registers the class.
        subject_noun: What reports call one of the things that the bank finds out about.
        has_levels: Whether the subjects are ordinal skills, whose indicators are correct answers.
        has_keys: Whether wrong options are keyed to the subjects, so that a bank of any size can be
            read and partitioned without building its space.
    """

    kind: ClassVar[str]
    subject_noun: ClassVar[str] = "explanation"
    has_levels: ClassVar[bool] = False
    has_keys: ClassVar[bool] = False

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "kind" not in vars(cls):
            return
        if MODEL_KINDS.get(cls.kind, cls).__module__ != cls.__module__:
            raise BankError(f"A model with kind={cls.kind!r} already exists; choose another kind")
        MODEL_KINDS[cls.kind] = cls

    @abstractmethod
    def build_space(self, items: Sequence[Item], hypotheses: Sequence[Hypothesis]) -> Space:
        """Compile a valid bank.

        Args:
            items: The bank's items, after `complete_bank`.
            hypotheses: The bank's hypotheses, after `complete_bank`.

        Returns:
            The space, usually a `DenseSpace` built from a `StateTable`.

        Raises:
            BankError: If the space would be too large.
        """

    def complete_bank(
        self, items: Sequence[Item], hypotheses: Sequence[Hypothesis]
    ) -> BankContents:
        """Return the items and hypotheses with whatever an author may omit filled in."""
        return items, hypotheses

    def abbreviate_bank(
        self, items: Sequence[Item], hypotheses: Sequence[Hypothesis]
    ) -> BankContents:
        """Return the items and hypotheses without what `complete_bank` would restore."""
        return items, hypotheses

    def find_faults(
        self, items: Sequence[Item], hypotheses: Sequence[Hypothesis]
    ) -> Iterator[Fault]:
        """Yield each problem that is particular to this kind of bank."""
        return iter(())

    def build_batch_space(self, bank: BankLike) -> Space:
        """Return the fastest space in which the default policy runs as it does in `bank.space`."""
        return bank.space

    def check_bank(self, bank: BankLike) -> None:
        """Raise a `BankError` if a bank that has no faults still cannot be used."""
        return

    def fits_one_test(self, items: Sequence[Item]) -> bool:
        """Return False if the space of all `items` is known to be too large to build."""
        return True

    def get_subjects(self, hypotheses: Sequence[Hypothesis]) -> Sequence[Subject]:
        """Return what the bank reports findings about."""
        return hypotheses

    def get_indicators(self, bank: BankLike) -> Indicators:
        """Return the answers that point to each subject.

        By default these are its most probable answers and, among equally probable ones, those that
        are least probable under the other hypotheses.
        """
        error = BankError(f"{type(self).__name__} must implement get_indicators")
        space = require_dense(bank.space, error)
        table = space.state_table
        weights = table.prior.sum(0) / table.prior.sum()
        probabilities = np.tensordot(weights, table.probabilities[..., : len(bank.items)], (0, 1))
        indicators: Indicators = {subject_id: {} for subject_id in bank.subjects}
        is_modal = probabilities >= probabilities.max(1, keepdims=True) - TIE_TOLERANCE
        totals = np.where(is_modal, probabilities.sum(0), np.inf)
        is_indicator = totals <= totals.min(1, keepdims=True) + TIE_TOLERANCE
        columns = np.flatnonzero(np.ptp(probabilities, axis=0).any(0))
        for name, by_option in zip(space.profile_names, is_indicator, strict=True):
            if name in indicators:
                indices, codes = find_cells(by_option.T[columns])
                code_lists = map(list, split_rows(codes.tolist(), indices, len(columns)))
                indicators[name] = dict(zip(columns.tolist(), code_lists, strict=True))
        return indicators

    def list_graded_columns(self, bank: BankLike) -> list[int]:
        """Return the observables whose options are scores in increasing order, from 0."""
        return []

    def restrict_to_items[B: BankLike](self, bank: B, items: Sequence[Item]) -> B:
        """Return the smallest bank that scores `items` as `bank` does."""
        if len(items) == len(bank.items):
            return bank
        return bank.select_items(item.id for item in items)

    def find_equivalent_subjects(self, bank: BankLike) -> list[list[str]]:
        """Return the sets of hypotheses, skills or profiles that no item distinguishes."""
        space = bank.space
        groups = space.find_equivalent_profiles()
        return [[space.get_profile_name(profile) for profile in group] for group in groups]

    def find_uninformative_items(self, bank: BankLike) -> list[str]:
        """Return the ids of the items whose answer is independent of what is reported."""
        belief = bank.space.create_prior_belief()
        information = belief.compute_answer_entropy() - belief.compute_conditional_entropy()
        path_item_ids = {
            item_id
            for item in bank.items
            for path in item.paths
            for item_id in (item.id, *path.after)
        }
        return [
            item.id
            for item, nats in zip(bank.items, information[0], strict=False)
            if nats < TIE_TOLERANCE and item.id not in path_item_ids
        ]

    def apply_variant(self, items: Sequence[Item], name: str) -> Self | None:
        """Return the model that `load_bank(model=name)` asks for, or None if it does not fit."""
        return self if name == self.kind else None

    def align_to(self, other: MeasurementModel) -> Self:
        """Return an equivalent model whose profiles are named and ordered as in `other`."""
        return self

    def limit_co_occurrence(self, items: Sequence[Item], max_set_count: int) -> Self:
        """Return the model, made exclusive if its subjects form over `max_set_count` sets."""
        return self

    def build_key_table(
        self, items: Sequence[Item], hypotheses: Sequence[Hypothesis]
    ) -> KeyTable | None:
        """Return the keys as arrays, or None unless the model `has_keys`."""
        return None

    @property
    def typical_consistency(self) -> float | None:
        """The consistency of `Space.get_typical_states`, if the model has that parameter."""
        return None

    @property
    def has_graded_responses(self) -> bool:
        """Whether options may be ordered scores, which are not described as right or wrong."""
        return False

    @property
    def has_variable_consistency(self) -> bool:
        """Whether students differ in consistency."""
        return False


def group_by_signature(signatures: Iterable[tuple[str, Hashable]]) -> list[list[str]]:
    """Return the sets of two or more ids that share a signature, from (id, signature) pairs."""
    groups = defaultdict(list)
    for subject_id, signature in signatures:
        groups[signature].append(subject_id)
    return [ids for ids in groups.values() if len(ids) > 1]
