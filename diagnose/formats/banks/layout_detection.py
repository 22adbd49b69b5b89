"""Detection of the layout of a bank's sheet from its headings."""

import enum

from diagnose.formats.banks.cells import has_role
from diagnose.formats.banks.item_columns import find_matrix_columns, has_option_rows
from diagnose.formats.banks.item_layouts import find_option_labels
from diagnose.formats.banks.subject_layouts import find_pairs_column
from diagnose.formats.headings import ITEM_ROLES, OPTION_LABELS, RESPONSE_HEADINGS, SUBJECT_ROLES
from diagnose.formats.tabular.sheet import HEADER_ROW, Sheet, SheetError

_EXAMINEE_HEADINGS = tuple(heading for heading in RESPONSE_HEADINGS["name"] if heading != "name")


class Layout(enum.IntEnum):
    """The layouts, in reading order. Only the first layout present may add items."""

    QUESTION_ROWS_WITH_OPTIONS = enum.auto()
    OPTION_ROWS = enum.auto()
    MATRIX_ROWS = enum.auto()
    QUESTION_ROWS = enum.auto()
    INVENTORY_KEY = enum.auto()
    SUBJECT_ROWS = enum.auto()


def is_bank_sheet(sheet: Sheet) -> bool:
    """Return whether a worksheet is part of a bank, as opposed to notes or responses."""
    return (
        has_role(sheet, "item", "question", "hypothesis")
        and len(sheet) > 0
        and sheet.find_column(_EXAMINEE_HEADINGS) is None
    )


def detect_layout(sheet: Sheet) -> Layout:
    """Determine a sheet's layout.

    Args:
        sheet: A sheet of a bank.

    Returns:
        The first layout that fits.

    Raises:
        SheetError: If the sheet has no rows, contains responses, or fits no layout.
    """
    has_items = has_role(sheet, "item", "question")
    has_keys = has_role(sheet, "correct", *(("keys", label) for label in OPTION_LABELS))
    has_subjects = sheet.find_column(["id"]) is not None or (
        has_role(sheet, "hypothesis") and not has_items
    )
    location = sheet.format_location(HEADER_ROW)
    if not len(sheet):
        raise SheetError(f"{location}: there are no rows under the headings; add some")
    if find_pairs_column(sheet) is not None:
        return Layout.INVENTORY_KEY
    if has_items and has_option_rows(sheet):
        return Layout.OPTION_ROWS
    if has_items and has_keys:
        return _detect_question_layout(sheet)
    if has_subjects and has_role(sheet, *SUBJECT_ROLES) and not has_role(sheet, "question"):
        return Layout.SUBJECT_ROWS
    matrix_columns = [] if has_keys else find_matrix_columns(sheet)
    if _has_examinee_column(sheet, matrix_columns) and not has_items:
        raise SheetError(f"{location}: these look like students' answers; give the bank first")
    min_matrix_width = 1 if has_items else 2
    if len(matrix_columns) >= min_matrix_width:
        return Layout.MATRIX_ROWS
    if has_items and has_role(sheet, *ITEM_ROLES, "model", "hypothesis"):
        return _detect_question_layout(sheet)
    raise SheetError(
        f"{location}: these headings match no bank layout; use item, option, correct, hypothesis "
        "for one row per option, or question, A, B, C, correct, misconception A, ... "
        "for one row per question"
    )


def _detect_question_layout(sheet: Sheet) -> Layout:
    """Distinguish question rows that list options from those that only add item fields."""
    if find_option_labels(sheet):
        return Layout.QUESTION_ROWS_WITH_OPTIONS
    return Layout.QUESTION_ROWS


def _has_examinee_column(sheet: Sheet, matrix_columns: list[int]) -> bool:
    """Return whether the sheet has a timestamp or an examinee column, as a response sheet does."""
    # A matrix may have row labels under `name`, and a hypothesis called `student` or `learner`.
    headings = _EXAMINEE_HEADINGS if matrix_columns else RESPONSE_HEADINGS["name"]
    column = sheet.find_column(["timestamp", *headings])
    return column is not None and column not in matrix_columns
