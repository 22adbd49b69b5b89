"""Loading of a bank from one or more sheets, which may be files or worksheets."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from diagnose.errors import BankError, Fault
from diagnose.formats.banks.assembly import assemble_bank
from diagnose.formats.banks.builder import BankBuilder
from diagnose.formats.banks.item_columns import has_rule_column
from diagnose.formats.banks.item_layouts import (
    mark_correct_options,
    read_matrix_rows,
    read_option_rows,
    read_question_rows,
)
from diagnose.formats.banks.layout_detection import Layout, detect_layout, is_bank_sheet
from diagnose.formats.banks.subject_layouts import (
    check_leading_subjects,
    read_inventory_key,
    read_subject_rows,
)
from diagnose.formats.banks.topic_filter import TopicFilter
from diagnose.formats.headings import DISTINCTIVE_BANK_HEADINGS
from diagnose.formats.loaded_bank import LoadedBank
from diagnose.formats.names import normalize_header
from diagnose.formats.tabular.cell_text import DateText
from diagnose.formats.tabular.reader import read_sheets
from diagnose.formats.tabular.sheet import Sheet, SheetError
from diagnose.models.bank import Bank
from diagnose.models.skills.qmatrix import QMATRIX_RULES
from diagnose.typesetting.dates import find_converted_fractions

MAX_BANK_CELL_COUNT = 3_000_000

_ITEM_READERS = {
    Layout.QUESTION_ROWS_WITH_OPTIONS: read_question_rows,
    Layout.OPTION_ROWS: read_option_rows,
    Layout.MATRIX_ROWS: read_matrix_rows,
    Layout.QUESTION_ROWS: read_question_rows,
    Layout.INVENTORY_KEY: read_inventory_key,
}


def read_bank_sheets(paths: Sequence[Path], model: str, topic: str = "") -> LoadedBank:
    """Read a bank from CSV, TSV or XLSX files.

    Args:
        paths: The files, in any order. The bank is named after the first.
        model: A Q-matrix rule, "table", or "" to infer the kind of bank from the sheets.
        topic: If given, the invalid items of other topics are omitted instead of being faults.

    Returns:
        The validated bank, with the valid items of every topic.

    Raises:
        BankError: With every fault, and its row and column where known.
    """
    try:
        sheets = [(detect_layout(sheet), sheet) for path in paths for sheet in _select_sheets(path)]
    except SheetError as error:
        raise BankError(str(error)) from None
    sheets.sort(key=lambda entry: entry[0])
    topic_filter = TopicFilter(topic)
    default_rule = model if model in QMATRIX_RULES else ""
    is_qmatrix = bool(default_rule) or any(has_rule_column(sheet) for _, sheet in sheets)
    while True:
        builder = BankBuilder(default_rule, topic_filter, is_qmatrix=is_qmatrix)
        try:
            bank = _build_bank(builder, sheets, model, paths[0])
        except BankError as error:
            invalid_ids = (fault.item for fault in error.faults)
            if not topic_filter.omit_invalid_items(builder.items, invalid_ids):
                raise
        else:
            message = f"left out: it has a fault, and is not on the topic {topic!r}"
            omitted_ids = sorted(topic_filter.omitted_ids)
            faults = (builder.locate_fault(Fault(message, key), "") for key in omitted_ids)
            return LoadedBank(bank, tuple(faults))


def _build_bank(
    builder: BankBuilder, sheets: Sequence[tuple[Layout, Sheet]], model: str, path: Path
) -> Bank:
    """Read `sheets` into an empty `builder`, and return the bank, which is named after `path`."""
    try:
        _read_layouts(builder, sheets, path)
    except SheetError as error:
        raise BankError(*builder.faults, str(error)) from None
    check_leading_subjects(builder)
    builder.remove_omitted_items()
    mark_correct_options(builder)
    _check_model(builder, model, path)
    try:
        bank = assemble_bank(builder, path.stem)
    except BankError as error:
        # In an item with an invalid cell, validation faults are consequences of that cell.
        invalid_item_ids = {fault.item for fault in builder.faults}
        validation_faults = [
            builder.locate_fault(fault, str(path))
            for fault in error.faults
            if fault.item not in invalid_item_ids
        ]
        raise BankError(*builder.faults, *validation_faults) from None
    date_faults = [builder.locate_fault(fault, str(path)) for fault in _iter_date_faults(bank)]
    if builder.faults or date_faults:
        raise BankError(*builder.faults, *date_faults)
    return bank


def _iter_date_faults(bank: Bank) -> Iterator[Fault]:
    """Yield a fault for each option that a spreadsheet converted to a date before it was saved."""
    for item in bank.items:
        for option_id, text in find_converted_fractions(item).items():
            message = f"{DateText(text).error_message}. If it is a date, write it as in 5 June"
            yield Fault(message, item.id, option=option_id)


def _read_layouts(builder: BankBuilder, sheets: Sequence[tuple[Layout, Sheet]], path: Path) -> None:
    """Read the sheets, which are in the order of their layouts, into `builder`."""
    first_layout = sheets[0][0]
    if first_layout is Layout.SUBJECT_ROWS:
        raise SheetError(f"{path}: it lists no items; load it with a sheet that does")
    for layout, sheet in sheets:
        sheet.check_headings()
        if layout is Layout.SUBJECT_ROWS:
            read_subject_rows(builder, sheet)
        else:
            _ITEM_READERS[layout](builder, sheet, can_add_items=layout is first_layout)


def _select_sheets(path: Path) -> list[Sheet]:
    """Read a file's sheets, omitting a workbook's notes and responses."""
    sheets = read_sheets(
        path, lambda text: normalize_header(text) in DISTINCTIVE_BANK_HEADINGS, MAX_BANK_CELL_COUNT
    )
    if len(sheets) == 1:
        return sheets
    return [sheet for sheet in sheets if is_bank_sheet(sheet)] or sheets[:1]


def _check_model(builder: BankBuilder, model: str, path: Path) -> None:
    """Reject sheets that are ambiguous without `model`, or whose keys it would ignore."""
    if builder.has_probabilities and not model and not builder.faults:
        probabilities = {
            probability
            for option in builder.iter_options()
            for probability in option.get("chances", {}).values()
        }
        if probabilities <= {0, 1}:
            raise BankError(
                f"{path}: a table of 0s and 1s may be a Q-matrix or contain probabilities; "
                f"set the model to {', '.join(QMATRIX_RULES)} or table"
            )
    for item_id, options in builder.options.items():
        rule = builder.get_rule(item_id)
        if rule not in ("", "mcdina") and any(option.get("keys") for option in options.values()):
            raise BankError(
                f"{path}: its options have keys, which model={rule!r} ignores; "
                "if the keys are skills, use mcdina, and if they are misconceptions, omit the model"
            )
