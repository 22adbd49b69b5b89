"""Cascaded inference (Schum & Martin, 1982): an answer is a fallible report of an event.

The event D is that the student's reasoning led to the option. With hit rate h and false-positive
rate f,

    ratio = [P(D | H) (h - f) + f] / [P(D | not H) (h - f) + f]

Items of one cluster report on one event, their options being matched by the hypotheses that own
them. A later report is weighed given the earlier ones, so a repeat counts for less and a
contradiction pulls back. With h = 1, f = 0 and no clusters this is the SPRT.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import frozen

from diagnose.components import Evidence, State, View, register
from diagnose.components.evidence import require_exclusive_hypotheses
from diagnose.errors import PolicyError, suggest_name
from diagnose.inference.dense_space import DenseSpace
from diagnose.inference.space import Space
from diagnose.numerics.arrays import MIN_PROBABILITY, FloatArray, IntArray
from diagnose.scorers.ratio import LogRatioScorer, compute_log_ratio
from diagnose.validation import make_mapping_validator, make_setting_field, validate_proportion

DEFAULT_HIT_RATE = 0.9
DEFAULT_FALSE_POSITIVE_RATE = 0.1

type Rate = float | Mapping[str, float]


def _validate_rate(value: Any, name: str) -> Any:
    if isinstance(value, Mapping):
        return make_mapping_validator(validate_proportion)(value, name)
    return validate_proportion(value, name)


@register
@frozen
class Cascade(LogRatioScorer):
    """Scores are log likelihood ratios.

    The output `joint` scores the two leading hypotheses together, by Cohen's minimum rule.

    Attributes:
        hit: The hit rate h: one number, or a mapping by hypothesis id.
        false_positive: The false-positive rate f, in the same forms.
    """

    hit: Rate = make_setting_field(_validate_rate, DEFAULT_HIT_RATE)
    false_positive: Rate = make_setting_field(_validate_rate, DEFAULT_FALSE_POSITIVE_RATE)

    def check(self, space: Space) -> None:
        dense = require_exclusive_hypotheses(space, self)
        for rate in (self.hit, self.false_positive):
            for name in rate if isinstance(rate, Mapping) else ():
                if name not in dense.profile_names:
                    remedy = suggest_name(name, dense.profile_names)
                    raise PolicyError(
                        f"Cascade has a rate for an unknown hypothesis {name!r}; {remedy}"
                    )
        hit_rate, false_positive_rate = self._get_rates(dense)
        if np.any(hit_rate <= false_positive_rate):
            raise PolicyError("Cascade's hit rate must be above its false-positive rate")

    def start(self, view: View) -> State:
        events = _get_events(require_exclusive_hypotheses(view.space, self))
        report_counts = np.zeros((1, events.max() + 1), np.int16)
        return *super().start(view), report_counts

    def update(self, state: State, evidence: Evidence) -> State:
        log_ratios, report_counts = state
        space = evidence.space
        h, f = self._get_rates(space)
        events = _get_events(space)[evidence.columns]
        covered = space.answer_sets[evidence.columns, evidence.answers]
        option_reports = report_counts[np.arange(len(log_ratios))[:, None], events]
        # The likelihood of the cluster's reports, without and with this answer.
        earlier = np.ones_like(log_ratios)
        joint = evidence.likelihood * (h - f) + f
        repeats = np.flatnonzero(option_reports.any(1))
        if len(repeats):
            deficits = option_reports[repeats].max(1, keepdims=True) - option_reports[repeats]
            weights = evidence.likelihood_table[evidence.columns[repeats], : events.shape[1]]
            weights = weights * np.maximum(f / h, MIN_PROBABILITY) ** deficits[:, :, None]
            earlier[repeats] = weights.sum(1)
            reported = np.einsum("ro,roh->rh", covered[repeats], weights)
            joint[repeats] = reported * (h - f) + f * earlier[repeats]
        increment = compute_log_ratio(
            joint / np.maximum(earlier, MIN_PROBABILITY),
            evidence.otherwise(joint) / np.maximum(evidence.otherwise(earlier), MIN_PROBABILITY),
        )
        report_counts = report_counts.copy()
        rows, options = np.nonzero(covered * events)
        report_counts[rows, events[rows, options]] += 1
        return log_ratios + increment, report_counts

    def outputs(self, state: State, view: View) -> dict[str, FloatArray]:
        return {"joint": np.sort(state[0])[:, -2:].min(1)}

    def _get_rates(self, space: DenseSpace) -> tuple[FloatArray, FloatArray]:
        """Return the hit rate and the false-positive rate of each hypothesis."""

        def expand_rate(rate: Rate, default: float) -> FloatArray:
            if not isinstance(rate, Mapping):
                return np.full(len(space.reported), rate)
            return np.array([rate.get(name, default) for name in space.reported])

        hit_rates = expand_rate(self.hit, DEFAULT_HIT_RATE)
        return hit_rates, expand_rate(self.false_positive, DEFAULT_FALSE_POSITIVE_RATE)


def _get_events(space: DenseSpace) -> IntArray:
    """Return the event that each option reports, as (column, option); 0 outside clusters."""

    def number_events() -> IntArray:
        events = np.zeros(space.indicator_options.T.shape[:2], int)
        event_indices: dict[tuple[str, bytes], int] = {}
        for column, item in enumerate(space.items[index] for index in space.column_items):
            if not item.cluster:
                continue
            for option in range(len(item.options)):
                event = item.cluster, space.indicator_options[:, option, column].tobytes()
                events[column, option] = event_indices.setdefault(event, len(event_indices) + 1)
        return events

    return space.get_or_compute(_get_events, number_events)
