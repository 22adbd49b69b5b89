"""Banks about skills: a student model, and the evidence that each item gives about it."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, Self, override

import numpy as np
from attrs import evolve, field, frozen

from diagnose.errors import BankError, Fault, StudyError, suggest_name
from diagnose.inference.dense_space import DenseSpace
from diagnose.inference.factor_graph import MAX_CLIQUE_CELLS
from diagnose.inference.network_space import NetworkSpace
from diagnose.inference.skill_network import MAX_TABLE_CELLS, SkillNetwork
from diagnose.inference.space import Space, Variable
from diagnose.inference.state_table import StateTable, check_table_size
from diagnose.inference.task import TaskLikelihood
from diagnose.models.base import (
    BankContents,
    BankLike,
    Indicators,
    MeasurementModel,
    group_by_signature,
)
from diagnose.models.skills.graded_response import GradedResponseLikelihood
from diagnose.models.skills.qmatrix import QMATRIX_RULES, QMatrixLikelihood
from diagnose.models.skills.validation import find_network_faults
from diagnose.numerics.arrays import FloatArray, IntArray, normalize_weights
from diagnose.numerics.factor_product import count_cells
from diagnose.schema.answers import get_task_radix
from diagnose.schema.fields import to_frozendict, to_tuple
from diagnose.schema.hypotheses import Hypothesis
from diagnose.schema.items import Item, Option
from diagnose.schema.skills import EvidenceModel, Skill

_MAX_PREFERRED_PROFILES = 1024
"""Up to this count no network replaces the profiles, which M2 and Q-matrix validation need."""
_OPERATIONS_PER_PROFILE = 10
"""The operations of a junction tree that take as long as one enumerated profile."""

MAX_ENUMERATED_PROFILES = 4096
"""A student model with more possible profiles runs as a network."""

type ObservableLikelihood = GradedResponseLikelihood | QMatrixLikelihood


@frozen(eq=False)
class EvidenceFragment:
    """An item, and the likelihood of each of its observables."""

    item: Item
    likelihoods: tuple[ObservableLikelihood, ...]

    @property
    def footprint_skills(self) -> list[int]:
        """The indices of the skills that any of the observables depends on."""
        return sorted({skill for likelihood in self.likelihoods for skill in likelihood.scope})

    @property
    def context_count(self) -> int:
        """The number of values of the item's private context."""
        return 2 if any(likelihood.has_context for likelihood in self.likelihoods) else 1

    def build_task(self) -> TaskLikelihood:
        """Return the joint likelihood over the combinations of the footprint."""
        tables = [
            likelihood.compute_probabilities(self.footprint_skills, self.context_count)
            for likelihood in self.likelihoods
        ]
        padded = np.zeros((len(tables), max(map(len, tables)), *tables[0].shape[1:]))
        for index, table in enumerate(tables):
            padded[index, : len(table)] = table
        return TaskLikelihood.from_item(self.item, padded)


@frozen
class Skills(MeasurementModel):
    """Likelihoods from each item's `evidence`: a Q-matrix rule, or an evidence model.

    Attributes:
        skills: The student model.
        evidence: The evidence models that items may name.
        profiles: If given, the only allowed profiles (one digit per skill) and their weights.
    """

    skills: tuple[Skill, ...] = field(converter=to_tuple)
    evidence: tuple[EvidenceModel, ...] = field(default=(), converter=to_tuple)
    profiles: Mapping[str, float] = field(default=frozendict(), converter=to_frozendict)

    kind: ClassVar[str] = "skills"
    subject_noun: ClassVar[str] = "skill"
    has_levels: ClassVar[bool] = True

    @property
    @override
    def has_graded_responses(self) -> bool:
        return bool(self.evidence)

    @override
    def complete_bank(
        self, items: Sequence[Item], hypotheses: Sequence[Hypothesis]
    ) -> BankContents:
        """Give an observable without options those of its evidence model, the last correct."""
        default_option_ids = {template.id: template.options for template in self.evidence}

        def add_options(item: Item, evidence: str) -> Item:
            if item.parts:
                parts = [add_options(part, part.evidence or evidence) for part in item.parts]
                return evolve(item, parts=parts)
            if item.options:
                return item
            ids = default_option_ids.get(evidence, ("0", "1"))
            return evolve(item, options=[Option(i, correct=i == ids[-1]) for i in ids])

        return [add_options(item, item.evidence) for item in items], hypotheses

    @override
    def abbreviate_bank(
        self, items: Sequence[Item], hypotheses: Sequence[Hypothesis]
    ) -> BankContents:
        bare_items = [
            evolve(item, options=(), parts=[evolve(part, options=()) for part in item.parts])
            for item in items
        ]
        restored_items, _ = self.complete_bank(bare_items, ())
        triples = zip(items, bare_items, restored_items, strict=True)
        return [bare if restored == item else item for item, bare, restored in triples], hypotheses

    @override
    def find_faults(
        self, items: Sequence[Item], hypotheses: Sequence[Hypothesis]
    ) -> Iterator[Fault]:
        """Yield the faults in the student model or, if it has none, in the evidence."""
        network = SkillNetwork(self.skills)
        if hypotheses:
            yield Fault("a skills bank has skills in place of hypotheses; remove the hypotheses")
        evidence_ids = [*QMATRIX_RULES, *(template.id for template in self.evidence)]
        if len(set(evidence_ids)) < len(evidence_ids):
            reserved = ", ".join(QMATRIX_RULES)
            yield Fault(f"give each evidence model its own id, other than {reserved}")
        if network_faults := list(find_network_faults(network, self.profiles)):
            yield from network_faults
            return
        for item in items:
            yield from self._find_evidence_faults(item, network)

    def _find_evidence_faults(self, item: Item, network: SkillNetwork) -> Iterator[Fault]:
        likelihoods = []
        for part in item.observables:
            try:
                likelihoods.append(self._build_likelihood(item, part, network))
            except BankError as error:
                for fault in error.faults:
                    yield evolve(fault, item=part.id, field=fault.field or "evidence")
        footprint = EvidenceFragment(item, tuple(likelihoods)).footprint_skills
        cell_count = count_cells(footprint, network.level_counts.tolist())
        if cell_count > MAX_TABLE_CELLS or get_task_radix(item) ** len(item.parts) >= 2**62:
            yield Fault("the task has too many parts, or spans too many skills; split it", item.id)

    @override
    def check_bank(self, bank: BankLike) -> None:
        """Build the space: only its junction tree shows whether a network is tractable."""
        _ = bank.space

    def _build_likelihood(
        self, task: Item, part: Item, network: SkillNetwork
    ) -> ObservableLikelihood:
        evidence_id = part.evidence or task.evidence
        templates = {template.id: template for template in self.evidence}
        option_keys = [key for option in part.options for key in option.keys]
        for skill_id in (*task.skills, *part.skills, *option_keys):
            if skill_id not in network.skill_indices:
                remedy = suggest_name(skill_id, network.skill_indices)
                raise BankError(f"there is no skill {skill_id!r}; {remedy}")
        if part.paths or task.paths or part.applies:
            raise BankError("a skills bank takes no paths or applies")
        if evidence_id in QMATRIX_RULES and not (part.values or task.values):
            part = evolve(part, skills=part.skills or task.skills)
            return QMatrixLikelihood(evidence_id, part, network)
        if evidence_id in templates and not any(o.keys or o.chances for o in part.options):
            return GradedResponseLikelihood(templates[evidence_id], task, part, network)
        known_ids = [*templates, *QMATRIX_RULES]
        if evidence_id in known_ids:
            raise BankError("values go with evidence models; keys and chances with Q-matrix rules")
        remedy = suggest_name(evidence_id, known_ids)
        raise BankError(f"there is no evidence model {evidence_id!r}; {remedy}")

    def build_fragments(self, items: Sequence[Item]) -> list[EvidenceFragment]:
        """Return the evidence of each item."""
        network = SkillNetwork(self.skills)
        fragments = []
        for item in items:
            likelihoods = [self._build_likelihood(item, part, network) for part in item.observables]
            fragments.append(EvidenceFragment(item, tuple(likelihoods)))
        return fragments

    def enumerate_profiles(self) -> tuple[IntArray, FloatArray] | None:
        """Return the possible profiles and their probabilities, or None if there are too many."""
        if not self.profiles:
            return SkillNetwork(self.skills).enumerate_profiles(MAX_ENUMERATED_PROFILES)
        allowed = {digits: weight for digits, weight in self.profiles.items() if weight}
        profiles = np.array([list(map(int, digits)) for digits in allowed])
        return profiles, normalize_weights(list(allowed.values()))

    def build_cheaper_network(self, bank: BankLike) -> NetworkSpace | None:
        """Return the bank as a network, unless its profiles are better enumerated."""
        if isinstance(bank.space, NetworkSpace):
            return bank.space
        network = SkillNetwork(self.skills)
        profile_count = len(bank.space.profile_names)
        combination_count = math.prod(network.level_counts.tolist())
        is_tractable = combination_count <= MAX_CLIQUE_CELLS
        if profile_count <= _MAX_PREFERRED_PROFILES or self.profiles or not is_tractable:
            return None
        fragments = self.build_fragments(bank.items)
        scopes = [fragment.footprint_skills for fragment in fragments]
        space = NetworkSpace(bank.items, network, scopes, [f.build_task() for f in fragments])
        space.default_aim = bank.space.default_aim
        operation_count = space.graph.junction_tree.operation_count
        return space if operation_count < _OPERATIONS_PER_PROFILE * profile_count else None

    @override
    def build_batch_space(self, bank: BankLike) -> Space:
        if bank.space.find_equivalent_profiles():  # A network does not merge them.
            return bank.space
        build_network = functools.partial(self.build_cheaper_network, bank)
        return bank.space.get_or_compute(NetworkSpace, build_network) or bank.space

    @override
    def build_space(self, items: Sequence[Item], hypotheses: Sequence[Hypothesis]) -> Space:
        network = SkillNetwork(self.skills)
        fragments = self.build_fragments(items)
        scopes = [fragment.footprint_skills for fragment in fragments]
        tasks = [fragment.build_task() for fragment in fragments]
        enumerated = self.enumerate_profiles()
        if enumerated is None:
            return NetworkSpace(items, network, scopes, tasks)
        profiles, prior = enumerated
        option_count = max(count for task in tasks for count in task.option_counts)
        check_table_size(len(profiles), option_count, sum(len(i.observables) for i in items))
        probabilities = np.zeros((len(profiles), 1, option_count, len(items)))
        multipart_tasks = {}
        for column, (item, scope, task) in enumerate(zip(items, scopes, tasks, strict=True)):
            cells = network.get_cell_indices(profiles, scope)
            if item.parts:
                multipart_tasks[column] = task.take_states(cells)
            else:
                outcome_table = task.build_outcome_table(option_count)
                probabilities[:, 0, : task.outcome_count, column] = outcome_table.T[cells]
        state_table = StateTable(
            tuple(map(network.format_profile, profiles.tolist())),
            prior[:, None],
            probabilities,
            [frozenset(self.skills[skill].id for skill in scope) for scope in scopes],
            profile_ids=((),) * len(profiles),
            variables=tuple(Variable(skill.id, skill.levels) for skill in self.skills),
            levels=profiles,
            tasks=multipart_tasks,
        )
        return DenseSpace(items, state_table)

    @override
    def get_subjects(self, hypotheses: Sequence[Hypothesis]) -> Sequence[Skill]:
        return self.skills

    @override
    def get_indicators(self, bank: BankLike) -> Indicators:
        """Return the correct options of the observables that depend on each skill."""
        indicators: Indicators = {skill.id: {} for skill in self.skills}
        observables = [
            pair
            for fragment in self.build_fragments(bank.items)
            for pair in zip(fragment.item.observables, fragment.likelihoods, strict=True)
        ]
        for column, (part, likelihood) in enumerate(observables):
            codes = [code for code, option in enumerate(part.options) if option.correct]
            for skill in likelihood.scope:
                indicators[self.skills[skill].id][column] = codes
        return indicators

    @override
    def list_graded_columns(self, bank: BankLike) -> list[int]:
        template_ids = {template.id for template in self.evidence}
        names = [part.evidence or item.evidence for item in bank.items for part in item.observables]
        return [column for column, name in enumerate(names) if name in template_ids]

    @override
    def find_equivalent_subjects(self, bank: BankLike) -> list[list[str]]:
        """In a network, return the skills that Q-matrix items only ever require together."""
        if bank.space.profile_names or self.evidence:
            return super().find_equivalent_subjects(bank)
        indicators = self.get_indicators(bank).items()
        return group_by_signature((key, tuple(columns)) for key, columns in indicators if columns)

    @override
    def apply_variant(self, items: Sequence[Item], name: str) -> Self | None:
        return self if any(item.evidence == name for item in items) else None

    @override
    def align_to(self, other: MeasurementModel) -> Self:
        if not isinstance(other, Skills):
            return self
        indices = {(skill.id, skill.levels): index for index, skill in enumerate(self.skills)}
        expected = [(skill.id, skill.levels) for skill in other.skills]
        if set(expected) != set(indices):
            raise StudyError(
                "The population's bank must have the same skills, with the same levels"
            )
        order = [indices[skill] for skill in expected]
        profiles = {
            "".join(digits[index] for index in order): weight
            for digits, weight in self.profiles.items()
        }
        return evolve(self, skills=[self.skills[index] for index in order], profiles=profiles)
