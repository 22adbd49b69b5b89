"""Studies: the cross product of banks, populations and policies, validated before any run."""

import contextlib
import functools
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence, Sized
from concurrent.futures import Executor
from typing import Any, cast

from attrs import evolve, field, frozen

from diagnose.components.registry import format_component, parse_component
from diagnose.engine.policy import COMPONENT_KINDS, Policy
from diagnose.engine.responses import Responses
from diagnose.errors import DiagnoseError, StudyError
from diagnose.models.bank import Bank, require_bank
from diagnose.studies.arguments import (
    DEFAULT_POLICY_NAME,
    PopulationArgument,
    resolve_population,
    validate_policies,
)
from diagnose.studies.comparison import SWEEP_SEPARATOR, Comparison
from diagnose.studies.conditions import StudyCondition
from diagnose.studies.exact import exact
from diagnose.studies.populations import AsModelled, Population
from diagnose.studies.simulation import ProgressCallback, simulate, validate_examinee_count
from diagnose.validation import validate_seed

MAX_POLICY_COUNT = 1_000

_VALIDATION_NODE_BUDGET = 4
"""Enough nodes to detect a bank or a policy that cannot be evaluated exactly."""


def sweep(
    scorer: Any = None,
    selector: Any = None,
    stop: Any = None,
    *,
    name: str = "",
    **values: Sequence[Any],
) -> dict[str, Policy]:
    """Build a policy for every combination of components and variable values.

    For example, `sweep(stop="Posterior(t) | MaxItems(60)", t=[0.8, 0.9])` gives two points of one
    curve.

    Args:
        scorer: A scorer or its text form, or a list of them.
        selector: A selector or its text form, or a list of them.
        stop: A stopping rule or its text form, or a list of them.
        name: The prefix of the policies' names.
        **values: The values of each variable that the text forms use.

    Returns:
        The policies by name. A name has the form "curve @ values" if there are variables.

    Raises:
        StudyError: If a variable is unused or has no list of values, or if the number of
            combinations is not from 1 to `MAX_POLICY_COUNT`.
        PolicyError: If a combination is not a valid policy.
    """
    arguments = {"scorer": scorer, "selector": selector, "stop": stop}
    alternatives = {key: _wrap_in_tuple(argument) for key, argument in arguments.items()}
    _validate_sweep(alternatives, values)
    label_keys = [key for key, components in alternatives.items() if len(components) > 1]
    if not label_keys and not name:
        label_keys = [key for key, argument in arguments.items() if argument][:1]

    policies = {}
    for combination in itertools.product(*alternatives.values()):
        components = dict(zip(alternatives, combination, strict=True))
        curve_name = _format_curve_name(name, [components[key] for key in label_keys])
        for point in itertools.product(*values.values()):
            policy_name = curve_name
            if point:
                policy_name += SWEEP_SEPARATOR + ", ".join(map(str, point))
            policies[policy_name] = _build_policy(components, dict(zip(values, point, strict=True)))
    return policies


def _validate_sweep(
    alternatives: Mapping[str, Sequence[Any]], values: Mapping[str, Sequence[Any]]
) -> None:
    """Check the variables and the number of combinations."""
    texts = [text for text in itertools.chain(*alternatives.values()) if isinstance(text, str)]
    for variable, variable_values in values.items():
        if not any(re.search(rf"\b{re.escape(variable)}\b", text) for text in texts):
            raise StudyError(
                f"No component uses {variable!r}; write it in one, as in Posterior({variable})"
            )
        if isinstance(variable_values, str) or not isinstance(variable_values, Sized):
            raise StudyError(
                f"{variable!r} must be a list of values such as [0.8, 0.9], "
                f"got {variable_values!r:.80}"
            )
    combination_count = math.prod(map(len, [*alternatives.values(), *values.values()]))
    if not 1 <= combination_count <= MAX_POLICY_COUNT:
        raise StudyError(
            f"A sweep must have from 1 to {MAX_POLICY_COUNT:,} combinations, "
            f"got {combination_count:,}"
        )


def _format_curve_name(prefix: str, components: Sequence[Any]) -> str:
    """Join the prefix and the text forms of the components that identify a curve."""
    labels = [prefix]
    for component in components:
        text = component if isinstance(component, str) else format_component(component)
        labels.append(text.removesuffix("()"))
    return ", ".join(filter(None, labels)) or DEFAULT_POLICY_NAME


def _build_policy(components: Mapping[str, Any], variables: Mapping[str, Any]) -> Policy:
    """Build a policy, with `variables` substituted in the components that are text."""
    arguments = dict(components)
    for key, component in components.items():
        if isinstance(component, str):
            arguments[key] = parse_component(component, COMPONENT_KINDS[key], variables)
    return Policy(**arguments)


def _wrap_in_tuple(value: Any) -> tuple[Any, ...]:
    """Convert a list to a tuple, and any other value to a tuple of one element."""
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def _convert_banks(value: Any) -> tuple[Bank, ...]:
    """Convert one bank or several to a tuple, adding its number to a name that is repeated."""
    banks: list[Bank] = []
    for number, bank in enumerate(_wrap_in_tuple(value), 1):
        require_bank(bank)
        is_repeated = any(bank.name == earlier_bank.name for earlier_bank in banks)
        banks.append(evolve(bank, name=f"{bank.name} ({number})") if is_repeated else bank)
    return tuple(banks)


def _convert_policies(policies: Any) -> Mapping[str, Policy]:
    """Convert one policy, or a mapping of them, to an immutable mapping."""
    if isinstance(policies, Mapping):
        return frozendict(policies)
    return frozendict({DEFAULT_POLICY_NAME: policies})


@frozen(eq=False)
class Study:
    """A plan to run every policy on every bank and population.

    Attributes:
        banks: The scoring banks. A repeated name is suffixed with the bank's number.
        policies: One policy, or policies by name.
        populations: Populations, their text forms, banks that hold true models, or recorded
            responses.
        examinees: The number of simulated examinees for each bank and population.
        seed: The seed of every random draw.
        exact: Whether to enumerate the decision tree in place of sampling.
        title: The title of the report.

    Raises:
        StudyError: If a policy or a population does not support one of the banks.
        PolicyError: If `examinees` or `seed` is invalid.
    """

    banks: tuple[Bank, ...] = field(converter=_convert_banks)
    policies: Mapping[str, Policy] = field(converter=_convert_policies)
    populations: tuple[Population | Bank | Responses | str, ...] = field(
        default=(AsModelled(),), converter=_wrap_in_tuple
    )
    examinees: int = 10_000
    seed: int = 0
    exact: bool = False
    title: str = ""

    def __attrs_post_init__(self) -> None:
        validate_examinee_count(self.examinees, "examinees")
        validate_seed(self.seed)
        if not (self.banks and self.populations and 1 <= len(self.policies) <= MAX_POLICY_COUNT):
            raise StudyError(
                f"A study requires banks, populations, and from 1 to {MAX_POLICY_COUNT:,} "
                f"policies, got {len(self.banks)}, {len(self.populations)} and "
                f"{len(self.policies):,}"
            )
        for bank in self.banks:
            self._validate_bank(bank)

    def _validate_bank(self, bank: Bank) -> None:
        """Check that every policy and population supports the bank."""
        for name, policy in self.policies.items():
            with _prefix_errors(f"policies: {name!r} on the bank {bank.name!r}"):
                validate_policies(bank, policy)
                if self.exact:
                    exact(bank, policy, nodes=_VALIDATION_NODE_BUDGET)
        for number, population in enumerate(self.populations, 1):
            with _prefix_errors(f"populations: number {number} on the bank {bank.name!r}"):
                if isinstance(population, Responses) and not self.exact:
                    population.align_to_bank(bank)
                else:
                    population_model, _ = resolve_population(population)
                    population_model.cohort(bank)

    def run(
        self,
        *,
        keep_examinees: bool = False,
        workers: int | None = None,
        executor: Executor | None = None,
        progress: ProgressCallback | None = None,
    ) -> Comparison:
        """Run every policy on every bank and population.

        Args:
            keep_examinees: Whether to keep the rows of `Comparison.examinees`.
            workers: The number of threads. The default is one for each available CPU.
            executor: An executor to use in place of local threads.
            progress: A callback that receives the completed and total amounts of work.

        Returns:
            The results, ordered by bank and then by population.
        """
        pairs = list(itertools.product(self.banks, self.populations))

        def report_progress(pair_index: int, completed_count: int, total_count: int) -> None:
            if progress:
                completed_pairs = pair_index + completed_count / total_count
                progress(round(completed_pairs * self.examinees), len(pairs) * self.examinees)

        conditions: list[StudyCondition] = []
        for pair_index, (bank, population) in enumerate(pairs):
            if self.exact:
                # Construction rejects recorded responses in an exact study.
                population_model = cast(PopulationArgument, population)
                comparison = exact(bank, self.policies, population=population_model)
                report_progress(pair_index, 1, 1)
            else:
                comparison = simulate(
                    bank,
                    self.policies,
                    examinees=self.examinees,
                    seed=self.seed,
                    population=population,
                    keep_examinees=keep_examinees,
                    workers=workers,
                    executor=executor,
                    progress=functools.partial(report_progress, pair_index),
                )
            conditions += comparison.conditions
        return Comparison(tuple(conditions), self.title)


@contextlib.contextmanager
def _prefix_errors(location: str) -> Iterator[None]:
    """Re-raise a `DiagnoseError` as a `StudyError` whose message starts with `location`."""
    try:
        yield
    except DiagnoseError as error:
        raise StudyError(f"{location}: {error}") from error
