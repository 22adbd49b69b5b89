"""A calibration's parameters, grouped by the item that they describe."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from diagnose.schema.items import Item
lazy from diagnose.calibration.fit import Calibration
lazy from diagnose.calibration.summaries import ParameterSummary

_NUMBERED_OBSERVABLE_PATTERN = re.compile(r"x(\d+)")


class GroupedParameters(NamedTuple):
    """Every member of `Calibration.parameters`, once.

    Attributes:
        by_item: For each observable with parameters, in the bank's order, its parameters by a label
            without its id: `guess` for `guess[q1]`, and `P(b | 01)` for `P(q1=b | 01)`.
        population: The parameters of no item, such as prevalences.
    """

    by_item: dict[str, dict[str, ParameterSummary]]
    population: list[ParameterSummary]


def group_parameters(calibration: Calibration) -> GroupedParameters:
    """Group a calibration's parameters by observable."""
    summaries = {summary.name: summary for summary in calibration.parameters}
    by_item: dict[str, dict[str, ParameterSummary]] = {}
    conditional_items = {}
    for item in calibration.bank.observables:
        by_item[item.id] = {
            label: summaries.pop(name) for name, label in _iter_names(item) if name in summaries
        }
        for option in item.options:
            conditional_items[f"P({item.id}={option.id} | "] = item.id, option.id
    for name in list(summaries):
        if prefix := _find_prefix(name, conditional_items):
            item_id, option_id = conditional_items[prefix]
            by_item[item_id][f"P({option_id} | {name.removeprefix(prefix)}"] = summaries.pop(name)
    by_item = {item_id: parameters for item_id, parameters in by_item.items() if parameters}
    return GroupedParameters(by_item, list(summaries.values()))


def _iter_names(item: Item) -> Iterator[tuple[str, str]]:
    """Yield the name and the label of each unconditional parameter that `item` may have."""
    number_match = _NUMBERED_OBSERVABLE_PATTERN.fullmatch(item.id)
    for symbol in ("guess", "slip", *item.values):
        yield f"{symbol}[{item.id}]", symbol
        if number_match:
            yield symbol + number_match[1], symbol
    for skill_id in item.skills:
        yield f"weight[{item.id}, {skill_id}]", f"weight {skill_id}"
    for option in item.options:
        yield f"pull[{item.id}={option.id}]", f"pull {option.id}"


def _find_prefix(name: str, prefixes: Mapping[str, object]) -> str | None:
    """Return the member of `prefixes` that is the part of `name` up to and including a " | "."""
    candidates = (name[: match.end()] for match in re.finditer(r" \| ", name))
    return next((candidate for candidate in candidates if candidate in prefixes), None)
