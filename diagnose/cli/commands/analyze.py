"""`diagnose analyze`: classical item and distractor analysis."""

from pathlib import Path
from typing import Annotated

from typer import Option

import diagnose as dx
from diagnose.cli import options
from diagnose.cli.answer_files import add_reading_options, read_answers, serialize_reading
from diagnose.cli.output.terminal import print_json, print_status, print_text, print_text_table
from diagnose.formats.output import check_output_paths, write_text
from diagnose.formats.responses.options import ReadingOptions
lazy from diagnose.analysis.item_analysis import ItemAnalysis
lazy from diagnose.reports import item_analysis as report
lazy from diagnose.reports.text import describe_omitted_rows

_MAX_PRINTED_ITEMS = 100


@add_reading_options
def run_command(
    bank_name: options.BankArgument,
    responses: options.ResponsesArgument,
    *,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Also write a page of trace lines here.")
    ] = None,
    topic: options.TopicOption = None,
    model: options.ModelOption = None,
    additional_sheets: options.AdditionalSheetsOption = None,
    as_json: options.JsonOption = False,
    reading_options: ReadingOptions,
) -> None:
    """Show how each item and option performed, and which keys look wrong. Needs no misconceptions.

    Examples:
      diagnose analyze questions.csv answers.csv --html items.html
      diagnose analyze agouti agouti --json
    """
    check_output_paths([bank_name, responses, *(additional_sheets or ())], html=html)
    bank = dx.load_bank(bank_name, model=model, topic=topic, beside=additional_sheets)
    answers = read_answers(bank, responses, reading_options)
    analysis = dx.analyze_items(bank, answers)
    if html:
        write_text(html, report.render_item_analysis(analysis, answers.reading))
    if as_json:
        print_json(analysis.to_dict() | serialize_reading(answers.reading))
    else:
        _print_summary(analysis)
    print_status(f"Wrote {html}" if html else "Add --html FILE to see who chose each option.")


def _print_summary(analysis: ItemAnalysis) -> None:
    table = report.build_item_table(analysis)
    rows = table.rows[:_MAX_PRINTED_ITEMS]
    print_text_table(table._replace(rows=rows))
    if omitted_count := len(table.rows) - len(rows):
        print_text(describe_omitted_rows(omitted_count, "--html or --json") + "\n", "dim")
    print_text(report.describe_test(analysis))
    for sentence in report.describe_keys(analysis):
        print_text(f"- {sentence}")
