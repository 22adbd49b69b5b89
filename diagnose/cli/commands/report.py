"""`diagnose report`: write the class report's page and CSV file, and print its summary."""

from pathlib import Path
from typing import Annotated

from typer import Option

import diagnose as dx
from diagnose.cli.answer_files import add_reading_options, read_answers, serialize_reading
from diagnose.cli.options import (
    AdditionalSheetsOption,
    BankArgument,
    JsonOption,
    ModelOption,
    ResponsesArgument,
    TopicOption,
)
from diagnose.cli.output.terminal import (
    print_json,
    print_status,
    print_table,
    print_text,
    show_progress,
)
from diagnose.formats.output import check_output_paths, write_atomically, write_csv
from diagnose.formats.responses.options import ReadingOptions
lazy from diagnose.analysis.classroom.summary import Classroom
lazy from diagnose.models.bank import is_keyless
lazy from diagnose.reports.classroom import render_report
lazy from diagnose.reports.classroom.entries import ClassReport
lazy from diagnose.reports.classroom.export import iter_student_rows, serialize_report
lazy from diagnose.reports.markup import format_plain_text
lazy from diagnose.reports.text import (
    KEYLESS_ADVICE,
    format_count,
    format_list,
    format_quoted_names,
)

_MAX_GROUP_COUNT = 12


@add_reading_options
def run_command(
    bank: BankArgument,
    responses: ResponsesArgument,
    *,
    html_path: Annotated[
        Path | None,
        Option(
            "--html",
            metavar="FILE",
            help="The page. By default, NAME-report.html beside the answers.",
        ),
    ] = None,
    csv_path: Annotated[
        Path | None,
        Option(
            "--csv",
            metavar="FILE",
            help="One row a student. By default, NAME-report.csv by the page.",
        ),
    ] = None,
    title: Annotated[
        str, Option(metavar="TEXT", help="The page's heading. By default, the bank's name.")
    ] = "",
    topic: TopicOption = None,
    model: ModelOption = None,
    additional_sheets: AdditionalSheetsOption = None,
    as_json: JsonOption = False,
    reading_options: ReadingOptions,
) -> None:
    """Say what to reteach to whom: a printable page and a CSV file, from a class's answers.

    Examples:
      diagnose report questions.csv answers.csv
      diagnose report bank.xlsx form.csv --topic Fractions --title "Year 6" --html year6.html
    """
    loaded_bank = dx.load_bank(bank, model=model, topic=topic, beside=additional_sheets)
    html_path = html_path or responses.parent / f"{responses.stem}-report.html"
    csv_path = csv_path or html_path.parent / f"{html_path.stem.removesuffix('-report')}-report.csv"
    check_output_paths([bank, responses, *(additional_sheets or ())], html=html_path, csv=csv_path)
    answers = read_answers(loaded_bank, responses, reading_options)
    # The page is renamed last, so that an interrupted run writes neither file.
    with show_progress("Scoring"), write_atomically(html_path) as temporary_path:
        report = ClassReport(Classroom(answers))
        temporary_path.write_text(render_report(report, title=title), encoding="utf-8")
        write_csv(csv_path, iter_student_rows(report))
    if as_json:
        print_json(serialize_report(report) | serialize_reading(report.classroom.reading))
    else:
        _print_summary(report)
    print_status(f"Wrote {html_path} and {csv_path}")


def _print_summary(report: ClassReport) -> None:
    """Print the headline, the groups, the gaps in the bank and the basis."""
    classroom = report.classroom
    print_text(report.headline_text, "bold")
    print_text()
    _print_groups(report)
    if is_keyless(report.bank):
        print_text(KEYLESS_ADVICE, "bold")
    if report.partial_test_text:
        print_text(report.partial_test_text, "bold")
    if classroom.undiagnosable_ids:
        names = format_quoted_names(report.bank, classroom.undiagnosable_ids, "or")
        print_text(f"These questions are too few to settle {format_plain_text(names)}.")
    if classroom.unkeyed_options:
        options = (f"{entry.item.id} “{entry.option.id}”" for entry in classroom.unkeyed_options)
        print_text(f"Popular wrong answers that nothing explains: {format_list(options)}.")
    print_text(report.basis_text, "dim")


def _print_groups(report: ClassReport) -> None:
    """Print a table of the non-empty groups, with a note if it is truncated."""
    titled_groups = [(group.title, group) for group in report.reteach_groups[:_MAX_GROUP_COUNT]]
    titled_groups.append(("Can move on", report.move_on_group))
    titled_groups.append(("Fit no pattern", report.no_pattern_group))
    rows = [
        (
            format_plain_text(title),
            len(group.students),
            len(group.leaning_students),
            format_list(student.label for student in group.students),
        )
        for title, group in titled_groups
        if not group.is_empty
    ]
    if rows:
        print_table(("Group", "Found", "Leaning", "Who was found"), rows)
    omitted_count = len(report.reteach_groups) - _MAX_GROUP_COUNT
    if omitted_count > 0:
        print_text(f"There are {format_count(omitted_count, 'smaller group')} besides.")
