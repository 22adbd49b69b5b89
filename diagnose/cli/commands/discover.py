"""`diagnose discover`: propose misconceptions from recorded answers."""

from pathlib import Path
from typing import Annotated

from typer import Option

import diagnose as dx
from diagnose.cli import options
from diagnose.cli.answer_files import add_reading_options, read_answers, serialize_reading
from diagnose.cli.output.bank_files import write_bank_and_page
from diagnose.cli.output.terminal import (
    print_json,
    print_status,
    print_text,
    print_text_table,
    show_progress,
)
from diagnose.formats.output import check_output_paths
from diagnose.formats.responses.options import ReadingOptions
lazy from diagnose.reports import discovery as report


@add_reading_options
def run_command(
    bank_name: options.BankArgument,
    responses: options.ResponsesArgument,
    *,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the bank with the proposals: .xlsx, .csv or .toml."),
    ] = None,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Also write a page of the proposals here.")
    ] = None,
    overwrite: options.OverwriteOption = False,
    topic: options.TopicOption = None,
    additional_sheets: options.AdditionalSheetsOption = None,
    as_json: options.JsonOption = False,
    reading_options: ReadingOptions,
) -> None:
    """Find groups of wrong answers that the same students give, and that no key explains.

    Examples:
      diagnose discover questions.csv answers.csv --html proposals.html --out keyed.xlsx
    """
    input_paths: list[str | Path] = [bank_name, responses, *(additional_sheets or ())]
    check_output_paths(input_paths, overwrite=overwrite, out=out, html=html)
    bank = dx.load_bank(bank_name, topic=topic, beside=additional_sheets)
    answers = read_answers(bank, responses, reading_options)
    with show_progress("Searching"):
        discovery = dx.discover_misconceptions(bank, answers)
        page_text = report.render_discovery(discovery, answers) if html else ""

    write_bank_and_page(discovery.bank, out, page_text, html, overwrite=overwrite)
    if as_json:
        print_json(discovery.to_dict() | serialize_reading(answers.reading))
    else:
        for proposal in discovery.proposals:
            title = f"{proposal.id}: {report.describe_proposal(proposal)}"
            print_text_table(report.build_answer_table(proposal), title)
        print_text(report.describe_discovery(discovery, len(answers)))
    if discovery.proposals and out:
        print_status(
            f"Fill in each proposal's 'name' and 'advice' there. Then run: diagnose check {out}"
        )
    elif discovery.proposals:
        print_status("Add --out NEW.xlsx to write the bank with these proposals, and name them.")
