"""The accumulator for the contents of a bank's sheets, and for their faults."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from attrs import evolve

from diagnose.errors import MAX_SHOWN_FAULTS, Fault, suggest_name
from diagnose.formats.banks.cell_parsers import CellParser, parse_id_list, parse_prior_weight
from diagnose.formats.banks.cells import Cell
from diagnose.formats.banks.topic_filter import TopicFilter
from diagnose.formats.names import NameIndex, normalize_id, normalize_item_number, normalize_text
from diagnose.formats.tabular.sheet import SheetError
from diagnose.models.validation import MAX_ITEM_COUNT

MAX_FAULT_COUNT = 1_000

# Between digits, punctuation is significant, as in m1.1 and m11. So is the hyphen of a-b and ab.
_INCIDENTAL_PUNCTUATION_PATTERN = re.compile(
    r'^[ ."]+|(?<![ .,:!?"])[ .,:!?"]++$|(?<=[^\W\d_]{2})[-_ ,.]++(?=[^\W_])'
)

type Fields = dict[str, Any]
"""The keyword arguments of an `Item`, `Option`, `Hypothesis` or `Skill`."""


class BankBuilder:
    """The fields read so far from a bank's sheets.

    An invalid cell is recorded as a fault, and reading continues, so that all faults are reported
    together.

    Attributes:
        is_qmatrix: Whether the sheets describe a skills bank.
        default_rule: The Q-matrix rule of the items that state none, or "".
        items: The fields of each item, by id.
        options: The fields of each option, by item id and option id.
        subjects: The fields of each hypothesis or skill, by id.
        leading_subject_cells: The cell of each subject that is listed above the items, by id.
        profile_weights: The prior weight of each skill profile.
        correct_option_cells: The cell that names each item's correct option, by item id.
        faults: The first `MAX_FAULT_COUNT` faults.
    """

    def __init__(self, default_rule: str, topic_filter: TopicFilter, *, is_qmatrix: bool) -> None:
        self.is_qmatrix = is_qmatrix
        self.default_rule = default_rule
        self.items: dict[str, Fields] = {}
        self.options: dict[str, dict[str, Fields]] = {}
        self.subjects: dict[str, Fields] = {}
        self.leading_subject_cells: dict[str, Cell] = {}
        self.profile_weights: dict[str, float] = {}
        self.correct_option_cells: dict[str, Cell] = {}
        self.faults: list[Fault] = []
        self._topic_filter = topic_filter
        self._subject_ids_by_words: dict[str, str] = {}
        self._source_cells: dict[tuple[str, str, str], Cell] = {}
        # The cell that set each field, by the `id` of its `Fields` and its name.
        self._field_cells: dict[tuple[int, str], Cell] = {}
        self._canonical_ids: dict[str, dict[str, str]] = defaultdict(dict)

    @property
    def has_probabilities(self) -> bool:
        """Whether any option has explicit probabilities, as in a table bank."""
        return any("chances" in option for option in self.iter_options())

    def iter_options(self) -> Iterator[Fields]:
        """Iterate over the options of all items."""
        return (option for options in self.options.values() for option in options.values())

    def is_typed(self, item_id: str) -> bool:
        """Return whether the item's options are the listed answers of a typed item."""
        return bool(self.items[item_id].get("answer_type", "choice") != "choice")

    def get_rule(self, item_id: str) -> str:
        """Return the item's Q-matrix rule, or "" if it has none."""
        return str(self.items[item_id].get("evidence", self.default_rule))

    def add_fault(self, cell: Cell, message: str, item_id: str = "") -> None:
        """Record a fault in `cell`."""
        if self._topic_filter.record_fault(cell) and len(self.faults) < MAX_FAULT_COUNT:
            self.faults.append(Fault(message, item_id, location=cell.location))

    def add_unknown_name_fault(
        self, cell: Cell, noun: str, known_names: Iterable[str], remedy: str = ""
    ) -> None:
        """Record that the text of `cell` is none of `known_names`, which `noun` describes.

        A `remedy` is a sentence that follows the suggested name.
        """
        # Fuzzy matching is slow, so only the faults that will be shown get a suggestion.
        if len(self.faults) < MAX_SHOWN_FAULTS:
            suggestion = suggest_name(cell.text, known_names)
        else:
            suggestion = "check its spelling"
        if remedy:
            suggestion += f" {remedy}" if suggestion.endswith(("?", ".")) else f". {remedy}"
        self.add_fault(cell, f"there is no {noun} {cell.text!r:.60}; {suggestion}")

    def parse_cell[T](self, cell: Cell, parser: CellParser[T], item_id: str = "") -> T | None:
        """Return the cell's value, or record a fault and return None."""
        try:
            return parser(cell.text)
        except ValueError as error:
            self.add_fault(cell, str(error), item_id)
            return None

    def canonicalize_id(self, namespace: str, text: str) -> str:
        """Return the first spelling of an id in `namespace`, so that `M1` and `m1` are one id."""
        spelling = normalize_id(text)
        return self._canonical_ids[namespace].setdefault(normalize_text(spelling), spelling)

    def set_field(
        self,
        fields: Fields,
        field_name: str,
        cell: Cell,
        parser: CellParser[Any],
        *,
        required: bool = False,
    ) -> None:
        """Set a field from a cell. A repeated value is valid, and a different one is a fault.

        Args:
            fields: The fields to update.
            field_name: The key in `fields`.
            cell: The source of the value.
            parser: Converts the cell's text.
            required: Whether an empty cell is parsed too, instead of being skipped.
        """
        if not cell.text and not required:
            return
        value = self.parse_cell(cell, parser)
        if value is None:
            return
        if field_name not in fields:
            fields[field_name] = value
            self._field_cells[id(fields), field_name] = cell
        elif fields[field_name] != value:
            location = self._field_cells[id(fields), field_name].location
            message = f"{location} gives {fields[field_name]!r:.60}"
            self.add_fault(cell, f"{message}; make them agree")

    def set_subject_field(self, subject_id: str, role: str, cell: Cell) -> None:
        """Set a subject's name, description, advice or prior, adding the subject if it is new."""
        fields = self.subjects.setdefault(subject_id, {})
        self.set_field(fields, role, cell, parse_prior_weight if role == "prior" else str)

    def add_subject(self, name: str, cell: Cell) -> str:
        """Add a subject if it is new, and return its canonical id.

        An id that differs from another only in sentence punctuation or in the separators between
        its words is a fault in `cell`, since it would silently split one misconception in two.
        """
        subject_id = self.canonicalize_id("subject", name)
        if subject_id not in self.subjects:
            self.subjects[subject_id] = {}
            folded_id = normalize_text(unicodedata.normalize("NFKC", subject_id))
            words = _INCIDENTAL_PUNCTUATION_PATTERN.sub("", folded_id)
            similar_id = self._subject_ids_by_words.setdefault(words or subject_id, subject_id)
            if similar_id != subject_id:
                message = (
                    f"{subject_id!r:.60} and {similar_id!r:.60} differ only in punctuation or "
                    "width; spell them alike, or give them distinct names"
                )
                self.add_fault(cell, message)
        return subject_id

    def add_subject_ids(self, fields: Fields, field_name: str, cell: Cell) -> list[str]:
        """Append the subjects that `cell` lists to an option's keys or an item's skills.

        Args:
            fields: The fields of the option or item.
            field_name: "keys", "applies" or "skills".
            cell: A list of subject ids. New ids are added to `subjects`.

        Returns:
            The canonical ids in `cell`.
        """
        names = self.parse_cell(cell, parse_id_list) if cell.text else None
        if not names:
            return []
        subject_ids = [self.add_subject(name, cell) for name in names]
        fields[field_name] = tuple(dict.fromkeys([*fields.get(field_name, ()), *subject_ids]))
        return subject_ids

    def find_option(self, item_id: str, label: Cell) -> Fields | None:
        """Return the existing option that `label` names, or record a fault and return None."""
        options = self.options[item_id]
        option = NameIndex(options.items()).find_unique(label.text)
        if option is None:
            self.add_unknown_name_fault(label, f"option of item {item_id!r} called", options)
        return option

    def resolve_item_ids(self, cells: Iterable[Cell], *, can_add_items: bool) -> list[str | None]:
        """Find the item that each cell names.

        Args:
            cells: Cells that contain item ids.
            can_add_items: Whether an unknown id adds an item, instead of being a fault.

        Returns:
            The canonical item id of each cell, or None where a fault was recorded.

        Raises:
            SheetError: If the bank exceeds `MAX_ITEM_COUNT` items.
        """
        index = NameIndex(((item_id, item_id) for item_id in self.items), normalize_item_number)
        item_ids: list[str | None] = []
        for cell in cells:
            item_id = None
            if not cell.text:
                self.add_fault(cell, "the row names no item; give its id, or delete the row")
            elif can_add_items:
                item_id = self._add_item(cell)
            elif (item_id := index.find_unique(cell.text)) is None:
                self.add_unknown_name_fault(cell, "item", self.items)
            if item_id is not None:
                self._topic_filter.record_item(cell, item_id)
            item_ids.append(item_id)
        return item_ids

    def remove_omitted_items(self) -> None:
        """Remove the items that the topic filter omits. Call it after all sheets are read."""
        omitted_ids = self._topic_filter.omitted_ids
        for item_id in omitted_ids:
            for records in (self.items, self.options, self.correct_option_cells):
                records.pop(item_id, None)
        for fields in self.items.values():
            if "excludes" in fields:
                fields["excludes"] = [key for key in fields["excludes"] if key not in omitted_ids]

    def _add_item(self, cell: Cell) -> str:
        """Add the item that `cell` names if it is new, and return its canonical id."""
        item_id = self.canonicalize_id("item", cell.text)
        if item_id not in self.items:
            self.items[item_id] = {}
            self.options[item_id] = {}
            self.record_source(cell, item_id)
        if len(self.items) > MAX_ITEM_COUNT:
            raise SheetError(
                f"{cell.location}: the bank exceeds the limit of {MAX_ITEM_COUNT:,} items"
            )
        return item_id

    def record_source(
        self, cell: Cell, item_id: str, option_id: str = "", field_name: str = ""
    ) -> None:
        """Record the first cell of an item, an option or a field, for `locate_fault`."""
        self._source_cells.setdefault((item_id, option_id, field_name), cell)

    def locate_fault(self, fault: Fault, default_location: str) -> Fault:
        """Return a fault from bank validation, located at the most specific recorded cell."""
        for key in (
            (fault.item, fault.option, fault.field),
            (fault.item, "", fault.field),
            (fault.item, fault.option, ""),
            (fault.item, "", ""),
        ):
            if key in self._source_cells:
                return evolve(fault, location=self._source_cells[key].location)
        return evolve(fault, location=default_location)
