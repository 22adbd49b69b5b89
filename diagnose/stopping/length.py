"""Rules on the items given and the items left. None of them makes a diagnosis."""

from typing import override

import numpy as np
from attrs import frozen

from diagnose.components import Rule, View, register
from diagnose.components.rule import StopDecision
from diagnose.numerics.arrays import BoolArray
from diagnose.validation import make_integer_validator, make_number_validator, make_setting_field


@register
@frozen
class MaxItems(Rule):
    """The item limit is reached.

    Attributes:
        items: The number of items given, including skips.
    """

    items: int = make_setting_field(make_integer_validator(1))
    reason = "item limit"
    decisive = False

    @override
    def met(self, view: View) -> BoolArray:
        return view.lengths >= self.items

    @override
    def get_decisions(self, view: View) -> list[StopDecision]:
        return super().get_decisions(view) if view.max_length >= self.items else []

    @property
    @override
    def item_limit(self) -> int:
        return self.items


@register
@frozen
class MinItems(Rule):
    """Enough items are answered. Combine it with another rule by `&`.

    Attributes:
        items: The number of items answered, excluding skips.
    """

    items: int = make_setting_field(make_integer_validator(1))
    reason = "enough items"
    decisive = False

    @override
    def met(self, view: View) -> BoolArray:
        return view.answered >= self.items


@register
@frozen
class NoInformation(Rule):
    """No remaining item is informative about the hypotheses.

    Attributes:
        nats: The mutual information below which an item is uninformative.
    """

    nats: float = make_setting_field(make_number_validator(0), 1e-6)
    reason = "no informative item left"
    decisive = False

    @override
    def met(self, view: View) -> BoolArray:
        return np.asarray((view.closed | (view.information() < self.nats)).all(1))
