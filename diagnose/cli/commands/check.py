"""`diagnose check`: a bank's faults, what it can diagnose, and which item to write next."""

from typing import Annotated

import typer

import diagnose as dx
from diagnose.cli.options import (
    AdditionalSheetsOption,
    BankArgument,
    JsonOption,
    ModelOption,
    SeedOption,
    TopicOption,
)
from diagnose.cli.output.session import print_indented
from diagnose.cli.output.terminal import (
    print_error,
    print_json,
    print_status,
    print_text,
    print_text_table,
    show_progress,
)
from diagnose.errors import BankError, Fault
lazy from diagnose.analysis.bank_check.check import BankCheck, check_bank
lazy from diagnose.models.bank import is_keyless
lazy from diagnose.reports.bank_check import (
    build_error_rate_table,
    build_subject_table,
    describe_confounded_positions,
    describe_method,
    describe_recommendation,
    serialize_check,
    summarize_check,
)
lazy from diagnose.reports.markup import format_plain_text
lazy from diagnose.reports.text import (
    KEYLESS_ADVICE,
    describe_omitted_rows,
    format_count,
    format_list,
    format_quoted_names,
)

_MAX_ROW_COUNT = 30
_MAX_SET_COUNT = 8
_MAX_ITEM_ID_COUNT = 32


def run_command(
    bank: BankArgument,
    *,
    show_all: Annotated[bool, typer.Option("--all", help="Cut no list short.")] = False,
    topic: TopicOption = None,
    model: ModelOption = None,
    additional_sheets: AdditionalSheetsOption = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Find a bank's faults, what it can and cannot diagnose, and which item to write next.

    A bank with faults exits with 2. One that is only thin exits with 0.

    Examples:
      diagnose check questions.csv
      diagnose check train.csv --with misconception_mapping.csv --topic Fractions
    """
    try:
        loaded_bank = dx.load_bank(bank, model=model, topic=topic, beside=additional_sheets)
    except BankError as error:
        _print_faults(error, as_json=as_json)
        raise typer.Exit(2) from None
    if topic:
        # Drops the hypotheses of other topics, which would be listed as untested.
        loaded_bank = loaded_bank.model.restrict_to_items(loaded_bank, loaded_bank.items)
    with show_progress("Simulating students") as update_progress:
        check = check_bank(loaded_bank, seed=seed, progress=update_progress)
    if as_json:
        warnings = [_serialize_fault(warning) for warning in check.warnings]
        print_json({"faults": [], "warnings": warnings, **serialize_check(check)})
        return
    name = loaded_bank.name or "The bank"
    if topic:
        name += f" ({topic})"
    print_text(f"{name}: {format_count(len(loaded_bank.items), 'item')}, no faults", "bold")
    if is_keyless(loaded_bank):
        _print_warnings(check, show_all=show_all)
        print_text(KEYLESS_ADVICE)
        return
    print_text(describe_method(check), "dim")
    print_text()
    _print_subjects(check, show_all=show_all)
    print_text_table(build_error_rate_table(check), "What other kinds of student are told")
    _print_equivalent_sets(check, show_all=show_all)
    _print_uninformative_items(check, show_all=show_all)
    _print_warnings(check, show_all=show_all)
    print_text("In plain words", "bold")
    print_text(format_plain_text(summarize_check(check)))
    print_text()
    print_text(format_plain_text(describe_recommendation(check)))


def _print_faults(error: BankError, *, as_json: bool) -> None:
    """Print every fault to standard error, and with `as_json` to standard output too."""
    if as_json:
        print_json({"faults": [_serialize_fault(fault) for fault in error.faults]})
    for fault in error.faults:
        print_status(str(fault))
    faults = format_count(len(error.faults), "fault")
    print_error(f"The bank cannot be used: fix the {faults} above.")


def _serialize_fault(fault: Fault) -> dict[str, str]:
    """Return a fault under its released JSON keys."""
    return {
        "message": fault.message,
        "item": fault.item,
        "option": fault.option,
        "field": fault.field,
        "where": fault.location,
    }


def _print_warnings(check: BankCheck, *, show_all: bool) -> None:
    """Print the warnings verbatim, if there are any."""
    lines = [
        *map(str, check.warnings),
        *map(format_plain_text, describe_confounded_positions(check)),
    ]
    if not lines:
        return
    warnings = lines if show_all else lines[:_MAX_ROW_COUNT]
    print_text("Worth a look", "bold")
    for warning in warnings:
        print_text(f"- {warning}")
    if omitted_count := len(lines) - len(warnings):
        print_text(describe_omitted_rows(omitted_count, "--all"))
    print_text()


def _print_subjects(check: BankCheck, *, show_all: bool) -> None:
    """Print the table of subjects, with a note if it is truncated."""
    table = build_subject_table(check, None if show_all else _MAX_ROW_COUNT)
    rows = [[format_plain_text(name), *cells] for name, *cells in table.rows]
    print_text_table(table._replace(rows=rows))
    subject_count = len(check.subjects)
    if len(rows) < subject_count:
        print_text(
            f"These are the best and worst served of {subject_count:,}; --all lists them all."
        )
        print_text()


def _print_equivalent_sets(check: BankCheck, *, show_all: bool) -> None:
    """Print the sets that no item separates, if there are any."""
    if not check.equivalent_sets:
        return
    printed_sets = check.equivalent_sets if show_all else check.equivalent_sets[:_MAX_SET_COUNT]
    print_text("No item tells these apart", "bold")
    for subject_ids in printed_sets:
        print_indented(format_quoted_names(check.bank, subject_ids))
    if omitted_count := len(check.equivalent_sets) - len(printed_sets):
        print_indented(describe_omitted_rows(omitted_count, "--all"))
    print_text()


def _print_uninformative_items(check: BankCheck, *, show_all: bool) -> None:
    """Print the ids of the uninformative items, if there are any."""
    item_ids = check.uninformative_item_ids
    if not item_ids:
        return
    max_count = len(item_ids) if show_all else _MAX_ITEM_ID_COUNT
    print_text(f"Items that tell nothing about any {check.bank.model.subject_noun}", "bold")
    print_indented(format_list(item_ids, max_count=max_count))
    print_text()
