"""Operational constraints, each a wrapper around another selector."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
from attrs import frozen

from diagnose.components import Selector, View, register
from diagnose.components.base import explain_selection
from diagnose.errors import PolicyError, suggest_name
from diagnose.inference.space import Space
from diagnose.numerics.arrays import BoolArray, FloatArray, find_first_maximum
from diagnose.selectors.information import Information
from diagnose.validation import (
    make_integer_validator,
    make_mapping_validator,
    make_setting_field,
    validate_ids,
    validate_proportion,
    validate_selector,
)


def _check_known_names(
    selector: object, names: Iterable[str], known: Iterable[str], noun: str
) -> None:
    known = dict.fromkeys(known)
    for name in names:
        if name not in known:
            remedy = suggest_name(name, known)
            raise PolicyError(
                f"{type(selector).__name__} names an unknown {noun} {name!r}; {remedy}"
            )


def _exclude_items(is_excluded: BoolArray, inner: Selector, view: View) -> FloatArray:
    return np.where(is_excluded, -np.inf, inner.worth(view.with_excluded_items(is_excluded)))


@register
@frozen
class Stages:
    """Gives fixed items first, and then uses another selector.

    Attributes:
        opening: The ids of the initial items, in order.
        then: The selector for the rest of the test.
    """

    opening: tuple[str, ...] = make_setting_field(validate_ids)
    then: Selector = make_setting_field(validate_selector, Information())

    def check(self, space: Space) -> None:
        _check_known_names(self, self.opening, space.item_indices, "item")

    def worth(self, view: View) -> FloatArray:
        opening = [view.space.item_indices[item] for item in self.opening]
        priorities = np.full(len(view.space.items), -np.inf)
        priorities[opening[::-1]] = np.arange(1, len(opening) + 1)
        is_opening: BoolArray = np.logical_or.reduce(~view.closed[:, opening], 1)
        fallback = 0 if is_opening.all() else self.then.worth(view)
        return np.where(is_opening[:, None], priorities, fallback)

    def why(self, given: int) -> str:
        return (
            "a set opening item"
            if given < len(self.opening)
            else explain_selection(self.then, given)
        )


@register
@frozen
class PerCost:
    """Divides each item's utility by its cost.

    Attributes:
        of: The base selector.
    """

    of: Selector = make_setting_field(validate_selector, Information())

    def worth(self, view: View) -> FloatArray:
        return np.asarray(self.of.worth(view) / view.space.costs)

    def why(self, given: int) -> str:
        return f"{explain_selection(self.of, given)} for its cost"


@register
@frozen
class Randomesque:
    """Draws uniformly among the best items (Kingsbury & Zara, 1989).

    Attributes:
        top: How many of the best items to draw from.
        of: The base selector.
    """

    top: int = make_setting_field(make_integer_validator(1, 100), 5)
    of: Selector = make_setting_field(validate_selector, Information())

    def worth(self, view: View) -> FloatArray:
        uniforms = view.chance(f"among the best {view.given}")[:, 0]
        utilities = np.where(view.closed, -np.inf, self.of.worth(view))
        drawn_ranks = uniforms * np.minimum(np.isfinite(utilities).sum(1), self.top)
        for rank in range(1, self.top):
            rows = np.flatnonzero(drawn_ranks >= rank)
            utilities[rows, find_first_maximum(utilities[rows])] = -np.inf
        return utilities

    def why(self, given: int) -> str:
        return f"drawn from the {self.top} {explain_selection(self.of, given)}"


@register
@frozen
class ExposureCap:
    """Makes each item available with its own probability (Sympson & Hetter, 1985).

    `diagnose.cap_exposure` finds the probabilities. They are fixed, so sessions share no state.

    Attributes:
        chances: The probabilities by item id. The default for an item is 1.
        of: The base selector.
    """

    chances: Mapping[str, float] = make_setting_field(make_mapping_validator(validate_proportion))
    of: Selector = make_setting_field(validate_selector, Information())

    def check(self, space: Space) -> None:
        _check_known_names(self, self.chances, space.item_indices, "item")

    def worth(self, view: View) -> FloatArray:
        chances = [self.chances.get(item, 1.0) for item in view.space.item_indices]
        return _exclude_items(view.chance("exposure", len(chances)) >= chances, self.of, view)

    def why(self, given: int) -> str:
        return f"{explain_selection(self.of, given)} within the exposure cap"


@register
@frozen
class Quotas:
    """Balances the content of a test by topic.

    Attributes:
        most: The maximum number of items, by topic.
        least: The minimum number of items, by topic. Topics below theirs take precedence.
        of: The base selector.
    """

    most: Mapping[str, int] = make_setting_field(
        make_mapping_validator(make_integer_validator(0)), {}
    )
    least: Mapping[str, int] = make_setting_field(
        make_mapping_validator(make_integer_validator(0)), {}
    )
    of: Selector = make_setting_field(validate_selector, Information())

    def __attrs_post_init__(self) -> None:
        for topic, min_count in self.least.items():
            if min_count > self.most.get(topic, min_count):
                raise PolicyError(
                    f"Quotas cannot be met for topic {topic!r}: least={min_count} is above "
                    f"most={self.most[topic]}"
                )

    def check(self, space: Space) -> None:
        item_counts = Counter(item.topic for item in space.items if item.topic)
        _check_known_names(self, [*self.most, *self.least], item_counts, "topic")
        for topic, min_count in self.least.items():
            if min_count > item_counts[topic]:
                raise PolicyError(
                    f"Quotas cannot be met for topic {topic!r}: least={min_count} is above its "
                    f"{item_counts[topic]} item(s)"
                )

    def worth(self, view: View) -> FloatArray:
        topics = np.array([item.topic for item in view.space.items])
        is_allowed = ~view.closed
        is_needed = np.zeros_like(is_allowed)
        for topic in {*self.most, *self.least}:
            in_topic = topics == topic
            counts = view.asked[:, in_topic].sum(1, keepdims=True)
            is_allowed[:, in_topic] &= counts < self.most.get(topic, np.inf)
            is_needed[:, in_topic] = is_allowed[:, in_topic] & (counts < self.least.get(topic, 0))
        is_eligible = np.where(is_needed.any(1, keepdims=True), is_needed, is_allowed)
        return _exclude_items(~is_eligible, self.of, view)

    def why(self, given: int) -> str:
        return f"{explain_selection(self.of, given)} within the topic quotas"
