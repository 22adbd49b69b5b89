"""The columns that the item layouts share: item ids, item fields, and a subject matrix."""

import difflib
import re
from collections.abc import Iterable, Sequence
from typing import Any

from diagnose.formats.banks.builder import BankBuilder
from diagnose.formats.banks.cell_parsers import (
    CellParser,
    parse_answer_type,
    parse_boolean,
    parse_number,
    parse_probability,
    parse_qmatrix_rule,
    parse_text,
)
from diagnose.formats.banks.cells import (
    Cell,
    find_role_column,
    get_column_cells,
    get_role_cells,
    has_role,
)
from diagnose.formats.headings import (
    ALL_BANK_HEADINGS,
    BANK_HEADINGS,
    DISTINCTIVE_BANK_HEADINGS,
    ITEM_ROLES,
    Role,
)
from diagnose.formats.names import MISSING_VALUES, normalize_header, normalize_id, normalize_text
from diagnose.formats.tabular.sheet import HEADER_ROW, Sheet, SheetError
from diagnose.models.skills.qmatrix import QMATRIX_RULES

_MATRIX_VALUE_PATTERN = re.compile(r"[01]?[.,]\d+(e[-+]\d+)?|[01xy✓✔]|[\d., ]+%|yes|true")
_NUMBER_OR_FALSE_PATTERN = re.compile(r"[-+\d.,e]+|no?|false")
_ID_OR_EMPTY_PATTERN = re.compile(r"[^\W\d]*\d+(\.0)?|")
_PROFILE_PATTERN = re.compile(r"0|1[01]*")
_KEY_HEADING_PATTERN = re.compile(r"misconception.*\b([a-j])\)?$", re.IGNORECASE)
_MAX_SPELL_CHECKED_COLUMNS = 200

type RowItemIds = Sequence[str | None]
"""The item id of each row, or None if the row has a fault."""


def has_option_rows(sheet: Sheet) -> bool:
    """Return whether each row is an option, with an id or with a text and a `correct` flag."""
    text_column = find_role_column(sheet, "text")
    correct_column = find_role_column(sheet, "correct")
    has_text_and_flag = (
        text_column is not None
        and correct_column not in (None, text_column)
        and not has_role(sheet, ("text", "a"), ("keys", "b"))
    )
    return has_text_and_flag or has_role(sheet, "option")


def read_item_id_cells(builder: BankBuilder, sheet: Sheet, *, can_add_items: bool) -> list[Cell]:
    """Find or generate the item id of each row.

    Args:
        builder: The items read so far.
        sheet: A sheet in any item layout.
        can_add_items: Whether a question without an id is numbered as a new item, instead of being
            looked up by its text.

    Returns:
        One cell per row, whose text is the id.
    """
    if has_role(sheet, "item"):
        return get_role_cells(sheet, "item")
    if not has_role(sheet, "question"):
        return _read_row_labels(sheet)
    questions = get_role_cells(sheet, "question")
    if all(_ID_OR_EMPTY_PATTERN.fullmatch(cell.text) for cell in questions):
        return questions
    if can_add_items:
        return _number_questions(questions, len(builder.items), merge=has_option_rows(sheet))
    ids_by_question = {
        normalize_text(fields.get("text", "")): item_id for item_id, fields in builder.items.items()
    }
    return [
        cell.with_text(ids_by_question.get(normalize_text(cell.text), cell.text))
        for cell in questions
    ]


def _read_row_labels(sheet: Sheet) -> list[Cell]:
    """Return the first non-empty column or, if that has matrix values or rules, row numbers."""
    column = int(sheet.cells.any(0).argmax())
    cells = get_column_cells(sheet, column)
    has_rules = column == find_role_column(sheet, "model") and has_rule_column(sheet)
    texts = (normalize_text(cell.text) for cell in cells if cell.text)
    if has_rules or all(map(_MATRIX_VALUE_PATTERN.fullmatch, texts)):
        return [Cell(str(row + 1), sheet, row, None) for row in range(len(sheet))]
    return cells


def _number_questions(questions: list[Cell], item_count: int, *, merge: bool) -> list[Cell]:
    """Number questions after `item_count`. With `merge`, consecutive equal ones share a number."""
    id_cells = []
    previous_question = ""
    for cell in questions:
        if not cell.text:
            id_cells.append(cell)
            continue
        question = normalize_text(cell.text)
        if not merge or question != previous_question:
            item_count += 1
        previous_question = question
        id_cells.append(cell.with_text(str(item_count)))
    return id_cells


def resolve_unique_item_ids(
    builder: BankBuilder, id_cells: list[Cell], *, can_add_items: bool
) -> RowItemIds:
    """Apply `BankBuilder.resolve_item_ids`, and record a fault for each repeated item."""
    seen_ids = set(builder.items) if can_add_items else set()
    item_ids = builder.resolve_item_ids(id_cells, can_add_items=can_add_items)
    for row, (item_id, cell) in enumerate(zip(item_ids, id_cells, strict=True)):
        if item_id is None:
            continue
        if item_id in seen_ids:
            builder.add_fault(cell, "an earlier row has the same id; ids must be unique", item_id)
            item_ids[row] = None
        seen_ids.add(item_id)
    return item_ids


def read_item_fields(
    builder: BankBuilder, sheet: Sheet, item_ids: RowItemIds, matrix_columns: Sequence[int] = ()
) -> None:
    """Read each item's question, answer type, topic, cluster, cost, guess, slip and rule.

    Args:
        builder: Receives the fields.
        sheet: A sheet in any item layout.
        item_ids: The item of each row.
        matrix_columns: Columns to skip, because they are subjects despite their headings.
    """
    parsers: dict[str, CellParser[Any]] = {
        "question": parse_text,
        "answer_type": parse_answer_type,
        "topic": lambda text: builder.canonicalize_id("topic", text),
        "cluster": lambda text: builder.canonicalize_id("cluster", text),
        "cost": parse_number,
        "guess": parse_probability,
        "slip": parse_probability,
    }
    for role in ITEM_ROLES:
        column = find_role_column(sheet, role)
        if column is None or column in matrix_columns:
            continue
        field_name = "text" if role == "question" else role
        is_optional = role not in ("guess", "slip")
        for item_id, cell in zip(item_ids, get_column_cells(sheet, column), strict=True):
            if item_id is None or (is_optional and normalize_text(cell.text) in MISSING_VALUES):
                continue
            fields = builder.items[item_id]
            if cell.text or field_name not in fields:
                builder.set_field(fields, field_name, cell, parsers[role], required=True)
            if role not in ("question", "topic"):
                builder.record_source(cell, item_id, field_name=field_name)
    if builder.is_qmatrix and find_role_column(sheet, "model") not in (None, *matrix_columns):
        _read_rules(builder, item_ids, get_role_cells(sheet, "model"))


def has_rule_column(sheet: Sheet) -> bool:
    """Return whether a column `model` names a Q-matrix rule."""
    texts = sheet.get_texts(find_role_column(sheet, "model"))
    return any(normalize_header(text) in QMATRIX_RULES for text in set(texts))


def _read_rules(builder: BankBuilder, item_ids: RowItemIds, cells: list[Cell]) -> None:
    """Read each item's Q-matrix rule. A blank cell leaves it the default rule."""
    for item_id, cell in zip(item_ids, cells, strict=True):
        if item_id is None:
            continue
        builder.record_source(cell, item_id, field_name="evidence")
        if normalize_text(cell.text) not in MISSING_VALUES or not builder.get_rule(item_id):
            rule = builder.parse_cell(cell, parse_qmatrix_rule, item_id)
            # Any valid rule in place of an invalid one prevents further faults about the item.
            builder.set_field(
                builder.items[item_id], "evidence", cell.with_text(rule or "gdina"), str
            )


def find_matrix_columns(sheet: Sheet, *reserved_roles: str) -> list[int]:
    """Find the columns of a subject matrix: a Q-matrix, or a table of probabilities.

    The cells decide, since a skill may have the name of a known heading, such as `Subject`.

    Args:
        sheet: A sheet of a bank.
        *reserved_roles: Further roles whose columns are never subjects.

    Returns:
        The column indices, in order.
    """
    roles = ("item", "question", "cost", "guess", "slip", *reserved_roles)
    reserved_columns = {find_role_column(sheet, role) for role in roles}
    return [
        column
        for column, heading in enumerate(sheet.header)
        if heading and column not in reserved_columns and _has_matrix_values(sheet, column)
    ]


def _has_matrix_values(sheet: Sheet, column: int) -> bool:
    """Return whether a column has flags or probabilities. Under a known heading, all must be."""
    texts = [normalize_text(text) for text in sheet.get_unique_texts(column) if text]
    if not texts:
        return False
    if normalize_header(sheet.header[column]) in DISTINCTIVE_BANK_HEADINGS:
        flags = [text for text in texts if text not in ("no", "false")]
        return bool(flags) and all(map(_MATRIX_VALUE_PATTERN.fullmatch, flags))
    is_numeric = all(map(_NUMBER_OR_FALSE_PATTERN.fullmatch, texts))
    return is_numeric or any(map(_MATRIX_VALUE_PATTERN.fullmatch, texts))


def read_matrix(
    builder: BankBuilder, sheet: Sheet, columns: Sequence[int], item_ids: RowItemIds
) -> list[dict[str, float]]:
    """Read a subject matrix, and add its subjects to `builder`.

    Args:
        builder: Receives the subjects and any faults.
        sheet: A sheet with at least one row.
        columns: The result of `find_matrix_columns`.
        item_ids: The item of each row.

    Returns:
        For each row, the value by subject id: a flag if `builder` has a Q-matrix, and
        otherwise a probability. An invalid cell has the value 0.

    Raises:
        SheetError: If two columns have the same subject.
    """
    names = [normalize_id(sheet.header[column]) for column in columns]
    if len(names) > 2 and all(map(_PROFILE_PATTERN.fullmatch, names)):
        # Restore the leading zeros of profiles, such as 010, that were saved as numbers.
        digit_count = max(map(len, names))
        names = [name.zfill(digit_count) for name in names]
    parser: CellParser[float] = parse_boolean if builder.is_qmatrix else parse_probability
    matrix: list[dict[str, float]] = [{} for _ in item_ids]
    for name, column in zip(names, columns, strict=True):
        subject_id = builder.canonicalize_id("subject", name) if builder.is_qmatrix else name
        if subject_id in matrix[0]:
            location = sheet.format_location(HEADER_ROW, column)
            raise SheetError(f"{location}: the heading is used twice; keep one")
        builder.subjects.setdefault(subject_id, {})
        cells = get_column_cells(sheet, column)
        for values, item_id, cell in zip(matrix, item_ids, cells, strict=True):
            values[subject_id] = builder.parse_cell(cell, parser, item_id or "") or 0.0
    return matrix


def check_heading_spelling(
    builder: BankBuilder, sheet: Sheet, roles: Iterable[Role], matrix_columns: Sequence[int] = ()
) -> None:
    """Record a fault for each unknown heading that is close to one that the sheet lacks.

    Args:
        builder: Receives the faults.
        sheet: A sheet in any item layout.
        roles: The roles that the layout reads, besides `ITEM_ROLES`.
        matrix_columns: Columns to skip, because their headings are subject ids.
    """
    missing_headings = [
        heading
        for role in (*ITEM_ROLES, *roles)
        if not has_role(sheet, role)
        for heading in BANK_HEADINGS[role]
    ]
    for column, heading in enumerate(sheet.header[:_MAX_SPELL_CHECKED_COLUMNS]):
        normalized = normalize_header(heading)
        # Eedi's `SubjectId` is unused, and close to `SubjectName`.
        if normalized in ALL_BANK_HEADINGS or normalized == "subjectid" or column in matrix_columns:
            continue
        key_match = _KEY_HEADING_PATTERN.search(heading[:80])
        query = f"misconception{key_match[1].lower()}" if key_match else normalized[:40]
        if suggestions := difflib.get_close_matches(query, missing_headings, n=1, cutoff=0.8):
            builder.add_fault(
                Cell(heading, sheet, HEADER_ROW, column),
                f"the heading is not known; did you mean {suggestions[0]!r}? If not, rename it",
            )
