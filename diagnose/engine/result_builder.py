"""Converts rows of arrays to a `Result` or a `Step`, with everything by name."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from diagnose.components import View
from diagnose.components.rule import StopCause, StopDecision
from diagnose.engine import subject_findings
from diagnose.engine.findings import DIAGNOSED, STATUS_NAMES, TIED, UNDECIDED, draw_conclusions
from diagnose.engine.policy import Policy
from diagnose.engine.result import Result, Step
from diagnose.engine.subject_findings import LIKELY, MISSING_INDEX, NOT_TESTED, UNLIKELY, UNRESOLVED
from diagnose.inference.keyed.selection import estimate_rule_probabilities
from diagnose.models.bank import Bank
from diagnose.numerics.arrays import (
    TIE_TOLERANCE,
    FloatArray,
    IntArray,
    compute_entropy,
    find_cells,
    split_rows,
)
from diagnose.schema.answers import Answer, find_answered
from diagnose.schema.hypotheses import JOINT_SEPARATOR

type StepFunction = Callable[[], tuple[Step, ...]]
type Cells = tuple[IntArray, IntArray]


def build_results(
    bank: Bank,
    policy: Policy,
    view: View,
    decisions: Sequence[StopDecision],
    step_functions: Sequence[StepFunction],
    *,
    omit_untested: bool = False,
) -> list[Result]:
    """Build the result of each row.

    Args:
        bank: The bank.
        policy: The policy.
        view: A scored view.
        decisions: Why each row stopped, or that it is in progress. The first for a row applies.
        step_functions: For each row, a function that computes `Result.steps` on demand.
        omit_untested: Whether a result's mappings leave out the subjects that it did not test.
    """
    builder = _ResultBuilder(bank, policy, view, decisions, omit_untested=omit_untested)
    columns = builder.build_columns()
    return [
        Result(**dict(zip(columns, values, strict=True)), compute_steps=function)
        for function, *values in zip(step_functions, *columns.values(), strict=True)
    ]


class _ResultBuilder:
    """Computes each attribute of a `Result` for all rows, as arrays, and then labels it."""

    def __init__(
        self,
        bank: Bank,
        policy: Policy,
        view: View,
        decisions: Sequence[StopDecision],
        *,
        omit_untested: bool,
    ) -> None:
        self._policy = policy
        self._view = view
        self._space = space = view.space
        self._omit_untested = omit_untested
        self._subjects = subject_findings.get_subject_index(bank, space)
        self._conclusions = draw_conclusions(view, policy, decisions)
        self._decisions = [decisions[index] for index in self._conclusions.decision.tolist()]
        self._confidences: list[float] = self._conclusions.confidence.tolist()
        self._leader_names = self._name_leaders()
        self._posteriors = space.compute_label_values(view.posterior)
        self._is_answered = find_answered(view.response_codes)
        self._findings = self._decide_findings()
        self._reported_cells = find_cells((self._findings != NOT_TESTED) | (not omit_untested))

    def build_columns(self) -> dict[str, Sequence[Any]]:
        """Return each attribute's value in each row."""
        view = self._view
        statuses = self._conclusions.status.tolist()
        columns = self._count_keyed_answers() | self._label_probabilities()
        diagnoses: list[str | None] = [None] * len(view)
        for row, decision in enumerate(self._decisions):
            if statuses[row] == DIAGNOSED:
                diagnoses[row] = diagnosis = self._format_diagnosis(row)
                if decision.claim and self._space.variables:
                    self._leader_names[row] = (diagnosis,)
            if decision.cause is StopCause.IMPOSSIBLE_ANSWER:
                self._leader_names[row] = ("",)
                self._confidences[row] = 0.0
                self._findings[row, self._findings[row] != NOT_TESTED] = UNRESOLVED
        cells = self._reported_cells
        findings = subject_findings.FINDING_NAMES[self._findings[cells]]
        return columns | {
            "status": [STATUS_NAMES[status] for status in statuses],
            "diagnosis": diagnoses,
            "leader": [names[0] for names in self._leader_names],
            "tied": [names if len(names) > 1 else () for names in self._leader_names],
            "confidence": self._confidences,
            "reason": [decision.reason for decision in self._decisions],
            "stop_cause": [decision.cause for decision in self._decisions],
            "length": view.lengths.tolist(),
            "answered": np.add.reduce(self._is_answered, 1).tolist(),
            "findings": self._label_cells(cells, findings.tolist()),
        }

    def _name_leaders(self) -> list[tuple[str, ...]]:
        """Return the names of each row's leader and of all that tie with it."""
        view = self._view
        conclusions = self._conclusions
        names = list(map(self._space.get_leader_names, conclusions.leader.tolist()))
        for row, is_tied in enumerate(conclusions.is_tied.tolist()):
            has_claim = self._decisions[row].claim
            if has_claim and not is_tied:
                names[row] = names[row][:1]
            elif is_tied and not has_claim:
                is_top = view.scores[row] >= view.top[row] - TIE_TOLERANCE
                names[row] = self._space.get_tied_names(is_top)
                if conclusions.status[row] == TIED:
                    self._confidences[row] = float(view.posterior[row, is_top].sum())
        return names

    def _decide_findings(self) -> IntArray:
        """Return the finding about each subject, of shape (row, subject)."""
        view = self._view
        subjects = self._subjects
        is_named = self._conclusions.status != UNDECIDED
        is_named &= self._conclusions.standard.target_indices is None
        is_tested = subjects.find_tested_subjects(self._is_answered)
        if self._space.finding_tests:
            assessment = view.assess_findings(self._policy.evidence_ratio)
            findings = subject_findings.decide_from_tests(subjects, assessment, is_tested)
        else:
            findings = subject_findings.decide_from_posterior(
                subjects, view, self._conclusions.known_levels, self._posteriors, is_named
            )
            findings[~is_tested] = NOT_TESTED
        for row in is_named.nonzero()[0].tolist():
            names = self._leader_names[row]
            indices = [subjects.indices[name] for name in names if name in subjects.indices]
            for index in indices:
                if len(names) == 1:
                    findings[row, index] = LIKELY
                elif findings[row, index] == UNLIKELY and not self._space.finding_tests:
                    findings[row, index] = UNRESOLVED  # Each of many tied ones is improbable.
        return findings

    def _find_reported_cells(self, indices: IntArray) -> Cells:
        """Return the rows and subjects that a mapping lists, if the subjects have `indices`."""
        rows, subjects = self._reported_cells
        is_included = indices[subjects] != MISSING_INDEX
        return rows[is_included], subjects[is_included]

    def _label_cells[T](self, cells: Cells, values: Iterable[T]) -> list[dict[str, T]]:
        """Return each row's `values` by subject id, given one for each of `cells`."""
        rows, subjects = cells
        pairs = zip(self._subjects.ids[subjects].tolist(), values, strict=True)
        return list(map(dict, split_rows(pairs, rows, len(self._view))))

    def _count_keyed_answers(self) -> dict[str, Sequence[Any]]:
        """Return the attributes that only a keyed bank has values for."""
        view = self._view
        row_count = len(view)
        if not self._space.finding_tests or view.statistics is None:
            hits: list[dict[str, int]] = [{} for _ in range(row_count)]
            return {"correct": [None] * row_count, "hits": hits, "unresolved": [()] * row_count}
        statistics = self._space.finding_tests.statistics
        rules = self._subjects.rules
        rows, subjects = self._find_reported_cells(rules)
        counts = view.statistics[:, statistics.hits][rows, rules[subjects]].astype(int)
        is_hit = counts > 0
        order = np.lexsort((-counts, rows))
        order = order[self._findings[rows[order], subjects[order]] == UNRESOLVED]
        unresolved_ids = self._subjects.ids[subjects[order]].tolist()
        return {
            "correct": view.statistics[:, statistics.correct_index].astype(int).tolist(),
            "hits": self._label_cells((rows[is_hit], subjects[is_hit]), counts[is_hit].tolist()),
            "unresolved": list(map(tuple, split_rows(unresolved_ids, rows[order], row_count))),
        }

    def _label_probabilities(self) -> dict[str, Sequence[Any]]:
        """Return the posterior, the scores, and the marginals with their means."""
        view = self._view
        space = self._space
        posteriors = self._label_values(self._posteriors)
        if view.scores is view.posterior:
            scores = [posterior.copy() for posterior in posteriors]
        else:
            is_probability = self._policy.scorer.scale == "probability"
            values = space.compute_label_values(view.scores, split=is_probability)
            scores = self._label_values(values)
        columns: dict[str, Sequence[Any]] = {"posterior": posteriors, "scores": scores}
        if not space.variables:
            return columns | {name: [{} for _ in scores] for name in ("marginals", "expected")}
        cells = rows, subjects = self._find_reported_cells(self._subjects.variables)
        variables = self._subjects.variables[subjects]
        if space.finding_tests and space.finding_tests.is_factorized:
            probabilities = self._estimate_held_probabilities(cells)
            marginals = np.column_stack([1 - probabilities, probabilities])
            for row, held in enumerate(self._label_cells(cells, probabilities.tolist())):
                posteriors[row] |= held
                scores[row] |= held
        else:
            marginals = view.belief.marginals[rows, variables]
        levels = [space.variables[variable].levels for variable in variables.tolist()]
        by_level = map(dict, map(zip, levels, marginals.tolist(), strict=True))
        means = marginals @ np.arange(1.0, marginals.shape[1] + 1)
        return columns | {
            "marginals": self._label_cells(cells, by_level),
            "expected": self._label_cells(cells, means.tolist()),
        }

    def _estimate_held_probabilities(self, cells: Cells) -> FloatArray:
        """Return each cell's probability, where the posterior lacks sets of misconceptions."""
        view = self._view
        tests = self._space.finding_tests
        assert tests is not None
        assert view.statistics is not None
        by_rule = estimate_rule_probabilities(tests, view.statistics, view.response_codes)
        by_rule /= [len(ids) for ids in tests.rule_ids]
        rows, subjects = cells
        rules = self._subjects.rules[subjects]
        has_rule = rules != MISSING_INDEX
        probabilities = self._posteriors[rows, self._subjects.labels[subjects]]
        probabilities[has_rule] = by_rule[rows[has_rule], rules[has_rule]]
        return probabilities

    def _label_values(self, values: FloatArray) -> list[dict[str, float]]:
        """Return each row's values by name, given one for each of `Space.labels`."""
        if not self._omit_untested:
            labels = self._space.labels
            return [dict(zip(labels, row, strict=True)) for row in values.tolist()]
        indices = self._subjects.labels
        cells = rows, subjects = self._find_reported_cells(indices)
        return self._label_cells(cells, values[rows, indices[subjects]].tolist())

    def _format_diagnosis(self, row: int) -> str:
        """Return the leader's name, or else the misconceptions or levels that are established."""
        leader_name = self._leader_names[row][0]
        variables = self._space.variables
        if variables and self._decisions[row].claim:
            is_held = (self._findings[row] == LIKELY) & (self._subjects.variables != MISSING_INDEX)
            return JOINT_SEPARATOR.join(self._subjects.ids[is_held]) or leader_name
        levels, targets = self._conclusions.standard
        if targets is None:
            return leader_name
        marginals = self._view.belief.marginals[row]
        established = [v for v in targets if marginals[v].max() >= levels[v] - TIE_TOLERANCE]
        indices = established or targets
        if len(indices) == len(variables):
            return leader_name
        return ", ".join(
            f"{variables[v].id}={variables[v].levels[marginals[v].argmax()]}" for v in indices
        )


def build_step(
    policy: Policy,
    view: View,
    item_id: str,
    answer: Answer,
    selection_reason: str,
    stop_reason: str | None,
) -> Step:
    """Build the record of the last answer in `view`, a scored view of one row."""
    space = view.space
    previous = view.previous_belief
    assert previous is not None
    previous_log_odds = space.compute_log_odds(previous)
    weights = {
        name: round(log_odds - previous_log_odds[name], 12) + 0.0  # + 0.0 turns -0.0 into 0.0
        for name, log_odds in space.compute_log_odds(view.belief).items()
    }
    entropy_reduction = compute_entropy(previous.posterior) - compute_entropy(view.posterior)
    return Step(
        item=item_id,
        answer=answer,
        why=selection_reason,
        probative=any(abs(weight) > TIE_TOLERANCE for weight in weights.values()),
        weights=weights,
        fall=float(entropy_reduction[0] / math.log(2)),
        scores=space.label_values(view.scores[0], split=policy.scorer.scale == "probability"),
        outputs={name: _label_output(view, values[0]) for name, values in view.outputs.items()},
        leader=space.get_leader_names(int(view.leader[0]))[0],
        stop=stop_reason,
    )


def _label_output(view: View, value: FloatArray) -> Any:
    if value.ndim:
        return view.space.label_values(value, split=False)
    return None if math.isnan(value) else float(value)
