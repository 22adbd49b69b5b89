"""A policy: how to score, which item to give next, and when to stop."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import Any, Self

from attrs import frozen

from diagnose.components import Rule, Scorer, Selector
from diagnose.components.registry import (
    ComponentKind,
    format_component,
    get_component_kind,
    iter_components,
    parse_component,
)
from diagnose.components.rule import FindingStandard
from diagnose.errors import PolicyError, suggest_name
from diagnose.inference.space import Space
from diagnose.scorers import Bayes
from diagnose.selectors import Information
from diagnose.stopping import (
    BeyondChance,
    Certainty,
    Conclusive,
    MaxItems,
    Plausible,
    Posterior,
    Wald,
)

DEFAULT_ITEM_LIMIT = 60
COMPONENT_KINDS: Mapping[str, ComponentKind] = frozendict(
    {"scorer": "scorer", "selector": "selector", "stop": "rule"}
)
_DEFAULT_POSTERIOR = Posterior(0.95)
_DEFAULT_RULES = {
    "probability": _DEFAULT_POSTERIOR,
    "log ratio": Wald(0.05, 0.05),
    "certainty": Certainty(0.95),
}


@frozen(slots=False, init=False, repr=False)
class Policy:
    """A scorer, a selector and a stopping rule. Immutable, and safe to share.

    Args:
        scorer: A scorer or its text form. The default is `Bayes()`.
        selector: A selector or its text form. The default is `Information()`.
        stop: A rule or its text form. The default is `Conclusive(0.95) | MaxItems(60)`. For a
            scorer other than Bayes, the standard rule for its scale, with `Plausible(0.8)` and
            `BeyondChance(20)`, replaces `Conclusive`.

    Raises:
        PolicyError: If a component is invalid, or the rule cannot read the scorer.
    """

    scorer: Scorer
    selector: Selector
    stop: Rule

    def __init__(
        self,
        scorer: Scorer | str | None = None,
        selector: Selector | str | None = None,
        stop: Rule | str | None = None,
    ) -> None:
        resolved_scorer = _resolve_component(scorer or Bayes(), "scorer")
        if getattr(resolved_scorer, "scale", None) not in _DEFAULT_RULES:
            raise PolicyError(
                f"{type(resolved_scorer).__name__} must declare its scale: "
                f"{', '.join(_DEFAULT_RULES)}"
            )
        rule = _resolve_component(stop or _build_default_rule(resolved_scorer), "rule")
        resolved_selector = _resolve_component(selector or Information(), "selector")
        self.__attrs_init__(resolved_scorer, resolved_selector, rule)
        for leaf in rule.iter_leaves():
            _check_compatibility(resolved_scorer, leaf)

    def __repr__(self) -> str:
        arguments = (f"{key}={format_component(getattr(self, key))}" for key in COMPONENT_KINDS)
        return f"Policy({', '.join(arguments)})"

    def to_dict(self) -> dict[str, str]:
        """Return each component's text form, with every setting. `from_dict` reads it back."""
        return self._component_texts.copy()

    @cached_property
    def _component_texts(self) -> dict[str, str]:
        return {key: format_component(getattr(self, key), explicit=True) for key in COMPONENT_KINDS}

    @classmethod
    def from_dict(cls, components: Mapping[str, Any]) -> Self:
        """Build a policy from a mapping.

        Args:
            components: Any of the keys `scorer`, `selector` and `stop`.

        Returns:
            The policy.

        Raises:
            PolicyError: If a key is unknown, or as for the constructor.
        """
        for key in components:
            if key not in COMPONENT_KINDS:
                raise PolicyError(f"A policy has no {key!r}; {suggest_name(key, COMPONENT_KINDS)}")
        return cls(**components)

    def check_space(self, space: Space) -> None:
        """Raise a `PolicyError` if any component does not support the compiled bank `space`."""
        for check in self._component_checks:
            check(space)

    @cached_property
    def _component_checks(self) -> list[Callable[[Space], None]]:
        return [
            component.check
            for key in COMPONENT_KINDS
            for component in iter_components(getattr(self, key))
            if hasattr(component, "check")
        ]

    @cached_property
    def item_limit(self) -> int | None:
        """The most items that a test can have, if the rule has a limit."""
        return self.stop.item_limit

    def get_standard(self, space: Space) -> FindingStandard:
        """Return what the rule requires of a finding in `space`, or else the default."""
        return self.stop.get_standard(space) or _DEFAULT_POSTERIOR.get_standard(space)

    @cached_property
    def evidence_ratio(self) -> float:
        """The likelihood ratio that a finding about a misconception requires."""
        ratios = filter(None, (rule.evidence_ratio for rule in self.stop.iter_leaves()))
        return max(ratios, default=BeyondChance().ratio)


def resolve_policy(policy: object) -> Policy:
    """Return `policy`, or the default for None. Raise a `PolicyError` for anything else."""
    if policy is None:
        return _get_default_policy()
    if not isinstance(policy, Policy):
        raise PolicyError(f"{policy!r:.60} is not a Policy; build one, as in Policy(stop=...)")
    return policy


@cache
def _get_default_policy() -> Policy:
    return Policy()


def _build_default_rule(scorer: Scorer) -> Rule:
    rule: Rule = Conclusive()
    if not isinstance(scorer, Bayes):
        rule = _DEFAULT_RULES[scorer.scale] & Plausible() & BeyondChance()
    return rule | MaxItems(DEFAULT_ITEM_LIMIT)


def _resolve_component(value: Any, kind: ComponentKind) -> Any:
    component = parse_component(value, kind) if isinstance(value, str) else value
    if isinstance(component, type):
        raise PolicyError(f"{component.__name__} is a class; call it, as in {component.__name__}()")
    if get_component_kind(component) != kind:
        raise PolicyError(f"{format_component(component):.80} is not a {kind}")
    if kind == "rule" and not isinstance(component, Rule):
        raise PolicyError(f"{type(component).__name__} must subclass diagnose.stopping.Rule")
    return component


def _check_compatibility(scorer: Scorer, rule: Rule) -> None:
    rule_name = type(rule).__name__
    scorer_name = type(scorer).__name__
    if rule.scale not in (None, scorer.scale):
        default_name = type(_DEFAULT_RULES[scorer.scale]).__name__
        raise PolicyError(
            f"The rule {rule_name} reads a {rule.scale}, but the scorer {scorer_name} gives a "
            f"{scorer.scale}; use {default_name} or Lead, or another scorer"
        )
    if rule.required_output and rule.required_output not in getattr(scorer, "output_names", ()):
        raise PolicyError(
            f"The rule {rule_name} reads {rule.required_output!r}, which the scorer "
            f"{scorer_name} does not offer"
        )
