"""Probable mistakes in a bank that do not make it invalid."""

from collections import defaultdict
from collections.abc import Iterator

from diagnose.errors import Fault
from diagnose.models.bank import Bank
from diagnose.models.keyed.duplicates import find_duplicate_items
from diagnose.schema.items import Item
from diagnose.typesetting.dates import find_suspected_dates


def find_item_warnings(bank: Bank) -> list[Fault]:
    """Return options that look like dates, options with equal text, and identical items."""
    warnings: list[Fault] = []
    for observable in bank.observables:
        warnings += _find_dates(observable)
        warnings += _find_equal_options(observable)
    for item_ids in list_identical_items(bank):
        warnings.append(
            Fault(
                f"it is identical to {', '.join(map(repr, item_ids[1:]))}, so only the first "
                "answer counts; delete the copies, or reword them",
                item_ids[0],
            )
        )
    return warnings


def list_identical_items(bank: Bank) -> list[list[str]]:
    """Return the ids of each set of a keyed bank's items that ask the same question."""
    if not bank.model.has_keys:
        return []
    return [[bank.items[i].id for i in indices] for indices in find_duplicate_items(bank.items)]


def _find_dates(item: Item) -> Iterator[Fault]:
    """Yield one warning that names all of the item's options that look like dates."""
    if dates := find_suspected_dates(item).values():
        yield Fault(
            f"a spreadsheet may have turned fractions into dates ({', '.join(map(repr, dates))}); "
            "if so, format the column as text and type them again",
            item.id,
        )


def _find_equal_options(item: Item) -> Iterator[Fault]:
    """Yield a warning for each text that several options have, whatever its spacing."""
    ids_by_text = defaultdict(list)
    for option in item.options:
        ids_by_text[" ".join(option.text.split())].append(option.id)
    for text, option_ids in ids_by_text.items():
        if text and len(option_ids) > 1:
            yield Fault(
                f"options {' and '.join(map(repr, option_ids))} read the same, {text!r:.60}, so "
                "the choice between them is chance; change one",
                item.id,
            )
