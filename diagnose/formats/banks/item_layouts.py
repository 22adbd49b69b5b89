"""Readers for the layouts that list items: option rows, question rows, and a subject matrix."""

import re
from collections.abc import Mapping, Sequence

from diagnose.formats.banks.builder import BankBuilder, Fields
from diagnose.formats.banks.cell_parsers import (
    parse_boolean,
    parse_id_list,
    parse_number,
    parse_text,
)
from diagnose.formats.banks.cells import Cell, find_role_column, get_role_cells, has_role
from diagnose.formats.banks.item_columns import (
    RowItemIds,
    check_heading_spelling,
    find_matrix_columns,
    read_item_fields,
    read_item_id_cells,
    read_matrix,
    resolve_unique_item_ids,
)
from diagnose.formats.headings import LETTER_LABELS, NUMBER_LABELS, SUBJECT_ROLES, Role
from diagnose.formats.names import normalize_id, normalize_text
from diagnose.formats.responses.option_matching import AnswerColumn, build_id_lookup, match_options
from diagnose.formats.tabular.sheet import Sheet, SheetError
from diagnose.models.validation import MAX_OPTION_COUNT
from diagnose.schema.items import Option

_KEY_ROLES: tuple[Role, ...] = ("hypothesis", *(("keys", label) for label in NUMBER_LABELS))
_EXTRA_KEYED_ROLES = ("feedback", "pull", "applies", "excludes")
_LABEL_SEPARATOR_PATTERN = re.compile(r" ?[;,&] ?| and | or ")
_MAX_ISOLATED_LABEL_POSITION = 10
_CORRECT_ANSWER_ID = "correct answer"


def read_option_rows(builder: BankBuilder, sheet: Sheet, *, can_add_items: bool) -> None:
    """Read one row per option, with lists of keys or with a subject matrix."""
    id_cells = read_item_id_cells(builder, sheet, can_add_items=can_add_items)
    _fill_down_item_ids(sheet, id_cells)
    subject_row_count = _read_leading_subject_rows(builder, sheet, id_cells)
    item_ids: list[str | None] = [None] * subject_row_count
    item_ids += builder.resolve_item_ids(id_cells[subject_row_count:], can_add_items=can_add_items)
    key_cells = [get_role_cells(sheet, role) for role in _KEY_ROLES if has_role(sheet, role)]
    matrix_columns = [] if key_cells else find_matrix_columns(sheet, "option", "text", "correct")
    roles = ["text", "correct", "hypothesis", *SUBJECT_ROLES]
    check_heading_spelling(builder, sheet, roles, matrix_columns)
    read_item_fields(builder, sheet, item_ids, matrix_columns)
    subject_cells = {
        role: get_role_cells(sheet, role) for role in SUBJECT_ROLES if has_role(sheet, role)
    }
    matrix = read_matrix(builder, sheet, matrix_columns, item_ids)
    label_cells = get_role_cells(sheet, "option")
    text_cells = get_role_cells(sheet, "text")
    correct_cells = get_role_cells(sheet, "correct")
    extra_roles = [role for role in _EXTRA_KEYED_ROLES if key_cells and has_role(sheet, role)]
    extra_cells = {role: get_role_cells(sheet, role) for role in extra_roles}
    for row, item_id in enumerate(item_ids):
        if item_id is None:
            continue
        if can_add_items:
            option = _add_option(builder, item_id, label_cells[row], text_cells[row])
        else:
            option = builder.find_option(item_id, label_cells[row])
        if option is None:
            continue
        builder.set_field(option, "text", text_cells[row], parse_text)
        builder.record_source(correct_cells[row], item_id, field_name="correct")
        if builder.parse_cell(correct_cells[row], parse_boolean, item_id):
            option["correct"] = True
        if matrix_columns and builder.is_qmatrix:
            option["keys"] = _get_required_skills(matrix[row])
        elif matrix_columns:
            option["chances"] = matrix[row]
            for subject_id, column in zip(matrix[row], matrix_columns, strict=True):
                builder.record_source(Cell("", sheet, row, column), item_id, field_name=subject_id)
        _read_option_keys(builder, option, row, key_cells, subject_cells)
        for role, cells in extra_cells.items():
            _read_extra_field(builder, builder.items[item_id], option, role, cells[row])


def _read_leading_subject_rows(builder: BankBuilder, sheet: Sheet, id_cells: list[Cell]) -> int:
    """Read the rows above the first item that only describe a hypothesis, and count them."""
    subject_cells = get_role_cells(sheet, "hypothesis")
    option_roles = ("question", "option", "text", "correct")
    option_texts = [sheet.get_texts(find_role_column(sheet, role)) for role in option_roles]
    field_cells = {role: get_role_cells(sheet, role) for role in SUBJECT_ROLES}
    for row, cell in enumerate(subject_cells):
        if not cell.text or id_cells[row].text or any(texts[row] for texts in option_texts):
            return row
        subject_id = builder.add_subject(cell.text, cell)
        builder.leading_subject_cells.setdefault(subject_id, cell)
        for role, cells in field_cells.items():
            builder.set_subject_field(subject_id, role, cells[row])
    return len(sheet)


def _read_extra_field(
    builder: BankBuilder, item: Fields, option: Fields, role: str, cell: Cell
) -> None:
    """Read a cell that has one of `_EXTRA_KEYED_ROLES`."""
    if role == "applies":
        builder.add_subject_ids(item, role, cell)
    elif role == "excludes":
        builder.set_field(item, role, cell, parse_id_list)
    else:
        builder.set_field(option, role, cell, parse_number if role == "pull" else str)


def _fill_down_item_ids(sheet: Sheet, id_cells: list[Cell]) -> None:
    """Give a row with no id and no question the id of the previous row, as under a merged cell."""
    questions = sheet.get_texts(find_role_column(sheet, "question"))
    for row in range(1, len(sheet)):
        if not id_cells[row].text and not questions[row]:
            id_cells[row] = id_cells[row].with_text(id_cells[row - 1].text)


def _add_option(builder: BankBuilder, item_id: str, label: Cell, text: Cell) -> Fields | None:
    """Add a row's option, or record a fault. Without an id column, the ids are a, b, c, ...

    A listed answer needs only one of an id and a text.
    """
    options = builder.options[item_id]
    is_typed = builder.is_typed(item_id)
    if is_typed and not (label.text or text.text):
        builder.add_fault(text, "the answer is blank; write it", item_id)
        return None
    if label.column is None:
        option_id = LETTER_LABELS[len(options) % len(LETTER_LABELS)]
    elif is_typed:
        option_id = label.text or text.text
    else:
        option_id = normalize_id(label.text)
    if len(options) == MAX_OPTION_COUNT:
        message = f"the item exceeds the limit of {MAX_OPTION_COUNT} options"
    elif not option_id:
        message = "the option has no id; use unique ids, such as a, b, c"
    elif option_id in options:
        message = f"the option {option_id!r} is listed twice; use unique ids, such as a, b, c"
    else:
        builder.record_source(label, item_id, option_id)
        return options.setdefault(option_id, {})
    builder.add_fault(label, message, item_id)
    return None


def _read_option_keys(
    builder: BankBuilder,
    option: Fields,
    row: int,
    key_cells: Sequence[list[Cell]],
    subject_cells: Mapping[str, list[Cell]],
) -> None:
    """Read the keys in an option's row, and the fields of the subject that they name."""
    subject_ids = []
    for cells in key_cells:
        subject_ids += builder.add_subject_ids(option, "keys", cells[row])
    # With several keys, it is ambiguous which subject the other cells describe.
    if len(subject_ids) == 1:
        for role, cells in subject_cells.items():
            builder.set_subject_field(subject_ids[0], role, cells[row])


def _get_required_skills(flags: Mapping[str, float]) -> list[str]:
    """Return the skills that are set in one row of a Q-matrix."""
    return [skill_id for skill_id, is_required in flags.items() if is_required]


def find_option_labels(sheet: Sheet) -> Sequence[str]:
    """Return the option labels of a sheet with one row per question, or an empty sequence.

    A label after the tenth counts only if it is consecutive, so a column `N` or `Q` is no option.
    """
    for labels in (LETTER_LABELS, NUMBER_LABELS):
        has_column = [has_role(sheet, ("text", label), ("keys", label)) for label in labels]
        indices = [index for index in range(_MAX_ISOLATED_LABEL_POSITION) if has_column[index]]
        if not indices:
            continue
        label_count = indices[-1] + 1
        while label_count < len(labels) and has_column[label_count]:
            label_count += 1
        return labels[:label_count]
    return ()


def read_question_rows(builder: BankBuilder, sheet: Sheet, *, can_add_items: bool) -> None:
    """Read one row per question, with any of: item fields, options, keys, the correct option."""
    id_cells = read_item_id_cells(builder, sheet, can_add_items=can_add_items)
    item_ids = resolve_unique_item_ids(builder, id_cells, can_add_items=can_add_items)
    labels = find_option_labels(sheet)
    option_roles = [(field_name, label) for label in labels for field_name in ("text", "keys")]
    check_heading_spelling(builder, sheet, ["correct", *option_roles])
    read_item_fields(builder, sheet, item_ids)
    _read_option_columns(builder, sheet, item_ids, labels)
    correct_cells = get_role_cells(sheet, "correct")
    skill_cells = get_role_cells(sheet, "hypothesis")
    for item_id, correct_cell, skill_cell in zip(item_ids, correct_cells, skill_cells, strict=True):
        if item_id is not None and correct_cell.column is not None:
            builder.correct_option_cells[item_id] = correct_cell
            builder.record_source(correct_cell, item_id, field_name="correct")
        if item_id is not None and builder.is_qmatrix:
            builder.add_subject_ids(builder.items[item_id], "skills", skill_cell)
        elif skill_cell.text:
            _check_no_item_keys(builder, skill_cell)


def _check_no_item_keys(builder: BankBuilder, cell: Cell) -> None:
    """Reject a cell that keys a whole question to a misconception, instead of an option."""
    if builder.parse_cell(cell, parse_id_list):
        raise SheetError(
            f"{cell.location}: it is keyed to no option; use one column per option, "
            "such as 'misconception B', or if these are skills, set a model, such as dina"
        )


def _read_option_columns(
    builder: BankBuilder, sheet: Sheet, item_ids: RowItemIds, labels: Sequence[str]
) -> None:
    """Read each option's text and keys. If the sheet has texts, an empty option is omitted."""
    has_texts = has_role(sheet, *(("text", label) for label in labels))
    for label in labels:
        option_id = label.upper()
        text_cells = get_role_cells(sheet, ("text", label))
        key_cells = get_role_cells(sheet, ("keys", label))
        for item_id, text_cell, key_cell in zip(item_ids, text_cells, key_cells, strict=True):
            option: Fields = {}
            builder.set_field(option, "text", text_cell, parse_text)
            subject_ids = builder.add_subject_ids(option, "keys", key_cell)
            needs_text = has_texts or (item_id is not None and builder.is_typed(item_id))
            if subject_ids and needs_text and not text_cell.text:
                message = f"option {option_id} has no text; add it"
                builder.add_fault(key_cell, message, item_id or "")
            if item_id is not None and (option or not needs_text):
                builder.record_source(text_cell, item_id, option_id)
                builder.options[item_id][option_id] = option


def read_matrix_rows(builder: BankBuilder, sheet: Sheet, *, can_add_items: bool) -> None:
    """Read one row per item and one column per subject: a Q-matrix, or success probabilities."""
    id_cells = read_item_id_cells(builder, sheet, can_add_items=can_add_items)
    item_ids = resolve_unique_item_ids(builder, id_cells, can_add_items=can_add_items)
    columns = [column for column in find_matrix_columns(sheet) if column != id_cells[0].column]
    read_item_fields(builder, sheet, item_ids, columns)
    matrix = read_matrix(builder, sheet, columns, item_ids)
    for item_id, values in zip(item_ids, matrix, strict=True):
        if item_id is None:
            continue
        if builder.is_qmatrix:
            builder.items[item_id]["skills"] = _get_required_skills(values)
        else:
            complements = {subject_id: 1 - value for subject_id, value in values.items()}
            builder.options[item_id]["0"] = {"chances": complements}
            builder.options[item_id]["1"] = {"chances": values, "correct": True}


def mark_correct_options(builder: BankBuilder) -> None:
    """Resolve `builder.correct_option_cells`. Call it after all options have been read."""
    cells = {}
    for item_id, cell in builder.correct_option_cells.items():
        if builder.is_typed(item_id):
            _mark_correct_answers(builder, item_id, cell)
        else:
            cells[item_id] = cell
    item_ids = list(cells)
    columns = [
        _build_answer_column(builder.options[item_id], cell.text) for item_id, cell in cells.items()
    ]
    # Under the headings A, B, C a letter is a label. Under 1, 2, 3 a number may be an option text.
    has_numeric_ids = any(option.id.isdigit() for column in columns for option in column.options)
    preferred_matcher = None if has_numeric_ids else build_id_lookup
    matches = match_options(columns, preferred_matcher, allow_marks=False)
    for (column_index, _), message in matches.errors.items():
        item_id = item_ids[column_index]
        builder.add_fault(cells[item_id], message, item_id)
    for item_id, column, codes in zip(item_ids, columns, matches.codes, strict=True):
        for code in codes:
            if code >= 0:
                builder.options[item_id][column.options[code].id]["correct"] = True


def _mark_correct_answers(builder: BankBuilder, item_id: str, cell: Cell) -> None:
    """Mark the listed answers that `cell` names by letter or by text, or else list its text."""
    options = builder.options[item_id]
    if not cell.text or builder.parse_cell(cell, parse_text, item_id) is None:
        return
    ids_by_letter = {
        option_id.casefold(): option_id for option_id in options if option_id.isalpha()
    }
    letters = _LABEL_SEPARATOR_PATTERN.split(normalize_text(cell.text))
    if all(letter in ids_by_letter for letter in letters):
        correct_ids = [ids_by_letter[letter] for letter in letters]
    else:
        correct_ids = [key for key, fields in options.items() if fields.get("text") == cell.text]
    if not correct_ids:
        correct_ids = [_CORRECT_ANSWER_ID]
        options[_CORRECT_ANSWER_ID] = {"text": cell.text}
    for option_id in correct_ids:
        options[option_id]["correct"] = True


def _build_answer_column(option_fields: Mapping[str, Fields], text: str) -> AnswerColumn:
    """Pair an item's options with its `correct` cell, split if it lists several option letters."""
    options = [
        Option(option_id, fields.get("text", "")) for option_id, fields in option_fields.items()
    ]
    find_by_id = build_id_lookup(options)
    labels = _LABEL_SEPARATOR_PATTERN.split(normalize_text(text))
    if all(label.isalpha() and find_by_id(label) is not None for label in labels):
        return AnswerColumn(options, labels)
    return AnswerColumn(options, [text])
