"""Banks that state every probability."""

from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar, override

import numpy as np
from attrs import frozen

from diagnose.errors import Fault, make_name_suggester, suggest_name
from diagnose.inference.dense_space import DenseSpace
from diagnose.inference.state_table import StateTable, check_table_size
from diagnose.models.base import MeasurementModel
from diagnose.numerics.arrays import normalize_weights
from diagnose.schema.hypotheses import Hypothesis
from diagnose.schema.items import Item, Path

SUM_TOLERANCE = 0.011
"""How far from one a distribution may sum, having been rounded to two decimals."""


def find_probability_faults(
    item: Item, rows: Sequence[Sequence[float]], names: Sequence[str]
) -> list[Fault]:
    """Return the faults in `rows`, which should hold P(option | name) for each option of `item`."""
    for option, row in zip(item.options, rows, strict=True):
        if len(row) != len(names):
            message = f"has {len(row)} chances; give {len(names)}, for {', '.join(names[:16])}"
            return [Fault(message, item.id, option.id, "chances")]
    table = np.array(rows, float).reshape(len(rows), len(names))

    def make_fault(column: int, problem: str, option_id: str = "") -> Fault:
        name = names[column]
        return Fault(f"the chance under {name!r} {problem}", item.id, option_id, name)

    range_faults = [
        make_fault(
            int(column), f"is {table[code, column]:g}; give one from 0 to 1", item.options[code].id
        )
        for code, column in np.argwhere(~((table >= 0) & (table <= 1)))
    ]
    if range_faults:
        return range_faults
    sums = table.sum(0)
    return [
        make_fault(column, f"sums to {sums[column]:g} over the options; make it 1")
        for column in np.flatnonzero(abs(sums - 1) > SUM_TOLERANCE).tolist()
    ]


@frozen
class Table(MeasurementModel):
    """Likelihoods from each option's `chances`, one for each hypothesis in the bank's order."""

    kind: ClassVar[str] = "table"

    @override
    def find_faults(
        self, items: Sequence[Item], hypotheses: Sequence[Hypothesis]
    ) -> Iterator[Fault]:
        names = [hypothesis.id for hypothesis in hypotheses]
        option_ids = {item.id: [option.id for option in item.options] for item in items}
        suggest_item_id = make_name_suggester(option_ids)
        if not names:
            yield Fault("the bank has no hypotheses; list at least one")
        for item in items:
            if item.parts or item.evidence or item.keyed_ids:
                yield Fault("a table bank takes no parts, evidence or keys", item.id)
            yield from find_probability_faults(item, [o.chances for o in item.options], names)
            for path in item.paths:
                yield from find_probability_faults(item, _get_path_rows(item, path), names)
                yield from _find_path_faults(item, path, option_ids, suggest_item_id)

    @override
    def build_space(self, items: Sequence[Item], hypotheses: Sequence[Hypothesis]) -> DenseSpace:
        columns = [[option.chances for option in item.options] for item in items]
        columns += [_get_path_rows(item, path) for item in items for path in item.paths]
        option_count = max(map(len, columns))
        check_table_size(len(hypotheses), option_count, len(columns))
        probabilities = np.zeros((len(hypotheses), 1, option_count, len(columns)))
        for column, rows in enumerate(columns):
            probabilities[:, 0, : len(rows), column] = normalize_weights(np.transpose(rows))
        names = tuple(hypothesis.id for hypothesis in hypotheses)
        prior = np.array([[hypothesis.prior] for hypothesis in hypotheses], float)
        tested_ids = [frozenset(names)] * len(items)
        return DenseSpace(items, StateTable(names, prior, probabilities, tested_ids))


def _get_path_rows(item: Item, path: Path) -> list[tuple[float, ...]]:
    return [path.chances.get(option.id, ()) for option in item.options]


def _find_path_faults(
    item: Item,
    path: Path,
    option_ids: dict[str, list[str]],
    suggest_item_id: Callable[[object], str],
) -> Iterator[Fault]:
    for item_id, option_id in path.after.items():
        if item_id not in option_ids or item_id == item.id:
            remedy = suggest_item_id(item_id)
            yield Fault(f"a path follows no other item {item_id!r}; {remedy}", item.id)
        elif option_id not in option_ids[item_id]:
            remedy = suggest_name(option_id, option_ids[item_id])
            yield Fault(f"a path follows no option {option_id!r} of {item_id!r}; {remedy}", item.id)
