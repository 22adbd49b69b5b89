"""A bank: items, hypotheses, and the measurement model that links them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import attrs
from attrs import evolve, field, frozen

from diagnose.errors import BankError, suggest_name
from diagnose.html_table import render_html_table
from diagnose.inference.space import Space
from diagnose.models.array_input import convert_probability_table, convert_qmatrix
from diagnose.models.base import MeasurementModel
from diagnose.models.fingerprint import compute_fingerprint
from diagnose.models.keyed.model import Keyed
from diagnose.models.skills.model import Skills
from diagnose.models.table import Table
from diagnose.models.texts import BankText, iter_texts
from diagnose.models.validation import find_common_faults, find_size_faults, find_type_faults
from diagnose.schema.fields import IS_DESCRIPTIVE, make_text_field, to_frozendict, to_tuple
from diagnose.schema.hypotheses import BUILTIN_HYPOTHESES, Hypothesis
from diagnose.schema.images import Image, validate_images
from diagnose.schema.items import Item
from diagnose.schema.rich_text import find_image_references
from diagnose.schema.skills import Skill, Subject

_MAX_SUGGESTED_TOPICS = 16

UNSOUND_SUFFIX = ", which it does not reproduce"
"""The end of `Bank.calibrated`, if the bank's predictions differ from those answers."""


@frozen(slots=False, repr=False)
class Bank:
    """The probability of each answer under each hidden state. Immutable, and safe to share.

    Attributes:
        items: The items, in order.
        hypotheses: The explanations of a student's answers. A skills bank has none.
        model: `Keyed`, `Table`, `Skills`, or another `MeasurementModel`.
        name: What reports and saved sessions call it.
        description: What it tests.
        calibrated: Where its numbers came from. Empty while they are defaults or an author's.
        images: The images that its texts refer to, as in `![A square](square.png)`, by name.
        parent_bank: The bank that `on` or `select_items` cut it from, if any.

    Raises:
        BankError: With every fault at once.
    """

    items: tuple[Item, ...] = field(converter=to_tuple)
    hypotheses: tuple[Hypothesis, ...] = field(default=(), converter=to_tuple)
    model: MeasurementModel = field(factory=Keyed)
    name: str = make_text_field()
    description: str = make_text_field()
    calibrated: str = make_text_field()
    images: Mapping[str, Image] = field(
        default=frozendict(), converter=to_frozendict, kw_only=True, metadata={IS_DESCRIPTIVE: True}
    )
    parent_bank: Bank | None = field(
        default=None, kw_only=True, eq=False, metadata={IS_DESCRIPTIVE: True}
    )

    def __attrs_post_init__(self) -> None:
        if type_fault := next(find_type_faults(self.items, self.hypotheses, self.model), None):
            raise BankError(type_fault)
        validate_images(self.images)
        typed_items = [item.with_other_answer() for item in self.items]
        items, hypotheses = self.model.complete_bank(typed_items, self.hypotheses)
        object.__setattr__(self, "items", tuple(items))
        object.__setattr__(self, "hypotheses", tuple(hypotheses))
        faults = list(find_size_faults(items, hypotheses))
        if not faults:
            faults += find_common_faults(items, hypotheses)
            faults += self.model.find_faults(items, hypotheses)
        if faults:
            raise BankError(*faults)
        self.model.check_bank(self)

    def _repr_html_(self) -> str:
        rows = [
            {
                "item": item.id,
                "topic": item.topic,
                "question": item.text,
                "correct": ", ".join(o.listed_answer for o in item.options if o.correct),
                "tests": ", ".join(item.skills or item.keyed_ids),
            }
            for item in self.items
        ]
        return render_html_table(self.name or "A bank", rows)

    def __repr__(self) -> str:
        return f"<Bank {self.name!r}: {len(self.items)} items, {self.model.kind}>"

    def __getstate__(self) -> dict[str, Any]:
        """Pickle only the fields. A worker rebuilds the tables."""
        return attrs.asdict(self, recurse=False)

    @cached_property
    def space(self) -> Space:
        """The compiled tables, built on first use."""
        return self.model.build_space(self.items, self.hypotheses)

    @cached_property
    def subjects(self) -> Mapping[str, Subject]:
        """What the bank reports findings about, by id: its hypotheses, or its skills."""
        subjects = self.model.get_subjects(self.hypotheses)
        return frozendict({subject.id: subject for subject in subjects})

    @cached_property
    def observables(self) -> tuple[Item, ...]:
        """Everything that takes an answer, in order: plain items, and the parts of tasks."""
        return tuple(part for item in self.items for part in item.observables)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of everything that affects scoring. Names and wording are excluded."""
        return compute_fingerprint(type(self.model).__name__, self)

    @property
    def topics(self) -> tuple[str, ...]:
        """The items' topics, in order of first appearance."""
        return tuple(dict.fromkeys(item.topic for item in self.items if item.topic))

    @property
    def root_bank(self) -> Bank:
        """The `parent_bank` if there is one, and otherwise this bank."""
        return self.parent_bank or self

    def find_image_names(self) -> dict[str, BankText]:
        """Return each image name in the bank's texts, with the first text that refers to it."""
        texts_by_name: dict[str, BankText] = {}
        for bank_text in iter_texts(self.items, self.subjects.values()):
            for reference in find_image_references(bank_text.text):
                if reference.name:
                    texts_by_name.setdefault(reference.name, bank_text)
        return texts_by_name

    def on(self, *topics: str) -> Self:
        """Filter the bank by topic. Hypotheses that no remaining item tests are "not tested".

        Args:
            *topics: The topics to keep. Letter case is ignored unless it distinguishes two.

        Returns:
            A bank of the items on those topics.

        Raises:
            BankError: If a topic is unknown.
        """
        known_topics = {topic.casefold(): topic for topic in self.topics}
        known_topics |= {topic: topic for topic in self.topics}
        requested_topics = set()
        for name in map(str, topics):
            topic = known_topics.get(name) or known_topics.get(name.strip().casefold())
            if not topic:
                raise BankError(f"There is no topic {name!r}; {_suggest_topic(name, self.topics)}")
            requested_topics.add(topic)
        return self.select_items(item.id for item in self.items if item.topic in requested_topics)

    def select_items(self, item_ids: Iterable[str]) -> Self:
        """Filter the bank by item id.

        Args:
            item_ids: The items to keep.

        Returns:
            A bank of those items, in this bank's order.

        Raises:
            BankError: If an id is unknown.
        """
        kept_ids = set(to_tuple(item_ids))
        known_ids = [item.id for item in self.items]
        if unknown_ids := kept_ids.difference(known_ids):
            item_id = min(unknown_ids, key=str)
            raise BankError(f"There is no item {item_id!r}; {suggest_name(item_id, known_ids)}")
        items = [_drop_links(item, kept_ids) for item in self.items if item.id in kept_ids]
        return evolve(self, items=items, parent_bank=self.root_bank)

    def with_contents(self, items: Sequence[Item], hypotheses: Sequence[Hypothesis]) -> Self:
        """Return a bank with the same model and name, and the given items and hypotheses."""
        return evolve(self, items=items, hypotheses=hypotheses)

    @classmethod
    def from_table(
        cls,
        p: Any,
        prior: Any = None,
        *,
        items: Sequence[str] | None = None,
        options: Sequence[str] | None = None,
        hypotheses: Sequence[str] | None = None,
        name: str = "",
    ) -> Self:
        """Build a table bank from an array. Of two options, the second is the correct one.

        Args:
            p: Probabilities, of shape (item, option, hypothesis).
            prior: A weight for each hypothesis. The default is uniform.
            items: Item ids. Each axis defaults to "0", "1" and so on.
            options: Option ids.
            hypotheses: Hypothesis ids.
            name: The bank's name.

        Returns:
            The bank.

        Raises:
            BankError: If the shapes disagree or a probability is invalid.
        """
        contents = convert_probability_table(p, prior, (items, options, hypotheses))
        return cls(*contents, Table(), name)

    @classmethod
    def from_qmatrix(
        cls,
        q: Any,
        model: str | Sequence[str] = "dina",
        *,
        guess: Any = None,
        slip: Any = None,
        prior: Mapping[str, float] | None = None,
        items: Sequence[str] | None = None,
        skills: Sequence[str] | None = None,
        name: str = "",
    ) -> Self:
        """Build a right/wrong skills bank from a Q-matrix.

        Args:
            q: Zeros and ones, of shape (item, skill).
            model: "dina", "dino", "gdina", "acdm", "llm" or "rrum", or one of them for each item.
                Under the last four, each skill has an equal effect from `guess` to 1 - `slip`.
            guess: P(correct) without the skills: one number, or one per item.
            slip: P(wrong) with the skills: one number, or one per item.
            prior: The weights of the allowed profiles, such as {"00": 2, "10": 1, "11": 1}.
            items: Item ids. Each axis defaults to "0", "1" and so on.
            skills: Skill ids.
            name: The bank's name.

        Returns:
            The bank.

        Raises:
            BankError: If the shapes disagree or a value is invalid.
        """
        bank_items, skill_ids = convert_qmatrix(q, model, guess, slip, (items, skills))
        profiles = {} if prior is None else prior
        if not isinstance(profiles, Mapping) or not all(isinstance(p, str) for p in profiles):
            raise BankError("Give the prior by profile, as in {'00': 2, '10': 1, '11': 1}")
        return cls(bank_items, (), Skills(map(Skill, skill_ids), profiles=profiles), name)


def require_bank(bank: object) -> None:
    """Raise a `BankError` unless `bank` is a `Bank`, as opposed to a name or a path."""
    if not isinstance(bank, Bank):
        raise BankError(f"{bank!r:.60} is not a Bank; load it first, with diagnose.load_bank")


def is_keyless(bank: Bank) -> bool:
    """Return whether `bank` is a keyed bank with no misconception, such as a fresh import."""
    return bank.model.has_keys and all(key in BUILTIN_HYPOTHESES for key in bank.root_bank.subjects)


def require_keys(bank: Bank) -> None:
    """Raise a `BankError` if `bank` is keyless, so that an adaptive test has nothing to find."""
    if is_keyless(bank):
        raise BankError(
            f"The bank {bank.name!r} has no keys, so a test can diagnose nothing; write it to a "
            "sheet with `diagnose convert BANK --out bank.xlsx`, and in the column 'misconception' "
            "name the misconception behind some wrong answers; or have "
            "`diagnose discover BANK ANSWERS` propose keys"
        )


def _suggest_topic(name: str, topics: Sequence[str]) -> str:
    """Suggest the topics that contain every word of `name`, or else the closest in spelling."""
    words = name.casefold().split()
    matches = [topic for topic in topics if all(word in topic.casefold() for word in words)]
    if not matches:
        return suggest_name(name, topics)
    shown = " or ".join(map(repr, matches[:_MAX_SUGGESTED_TOPICS]))
    remaining_count = len(matches) - _MAX_SUGGESTED_TOPICS
    return f"did you mean {shown}{f' or {remaining_count} more' if remaining_count > 0 else ''}?"


def _drop_links(item: Item, kept_ids: set[str]) -> Item:
    """Return `item` without exclusions and paths that refer to items outside `kept_ids`."""
    if not (item.excludes or item.paths):
        return item
    excludes = [other_id for other_id in item.excludes if other_id in kept_ids]
    paths = [path for path in item.paths if kept_ids.issuperset(path.after)]
    return evolve(item, excludes=excludes, paths=paths)


def describe_unsound_calibration(bank: Bank) -> str:
    """Return why `bank` should not be used to diagnose, or "" if its calibration fits."""
    if not bank.calibrated.endswith(UNSOUND_SUFFIX):
        return ""
    return (
        "this bank does not reproduce the answers that it was calibrated on, so its probabilities "
        "are unreliable. Revise the original bank's keys or Q-matrix, or try another model, and "
        "calibrate again"
    )
