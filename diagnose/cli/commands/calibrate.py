"""`diagnose calibrate`: estimate a bank's parameters from pilot answers."""

import itertools
from pathlib import Path
from typing import Annotated, Any

from attrs import evolve
from typer import Option

import diagnose as dx
from diagnose.cli import options
from diagnose.cli.answer_files import add_reading_options, read_answers, serialize_reading
from diagnose.cli.output.bank_files import warn_of_unsound_bank, write_bank_and_page
from diagnose.cli.output.terminal import (
    print_json,
    print_status,
    print_text,
    print_text_table,
    show_progress,
)
from diagnose.errors import CalibrationError
from diagnose.formats.output import check_output_paths
from diagnose.formats.responses.options import ReadingOptions
lazy from diagnose.analysis.item_parameters import group_parameters
lazy from diagnose.calibration.fit import Calibration
lazy from diagnose.formats.banks.loader import is_sheet_path
lazy from diagnose.formats.image_files import require_imported_images
lazy from diagnose.reports.calibration import page, tables, wording
lazy from diagnose.reports.text import TextTable, describe_omitted_rows

_MAX_PRINTED_ITEMS = 300
_MAX_PRINTED_POPULATION_PARAMETERS = 60


@add_reading_options
def run_command(
    bank_name: options.BankArgument,
    responses: options.ResponsesArgument,
    *,
    out: Annotated[
        Path | None, Option(metavar="NEW.toml", help="Where to write the new bank.")
    ] = None,
    new_name: Annotated[
        str | None,
        Option("--name", metavar="NAME", help="The new bank's name; by default, that of BANK."),
    ] = None,
    method: Annotated[
        str,
        Option(
            "--method",
            metavar="METHOD",
            help="mcmc; or for a large sample, em or ml (maximum likelihood).",
        ),
    ] = "mcmc",
    monotone: Annotated[
        bool, Option("--monotone", help="A further skill never lowers P(correct). Needs em or ml.")
    ] = False,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Also write a report page here.")
    ] = None,
    against: Annotated[
        list[str] | None,
        Option(
            metavar="BANK",
            help="Another structure to compare by cross-validation. --model applies to a sheet. "
            "Repeatable.",
        ),
    ] = None,
    overwrite: options.OverwriteOption = False,
    max_draw_count: Annotated[
        int,
        Option(
            "--most-draws", metavar="COUNT", min=8, help="Maximum number of MCMC draws per chain."
        ),
    ] = 20_000,
    model: options.ModelOption = None,
    additional_sheets: options.AdditionalSheetsOption = None,
    seed: options.SeedOption = 0,
    as_json: options.JsonOption = False,
    reading_options: ReadingOptions,
) -> None:
    """Learn a bank's numbers from pilot answers, and say what does not fit.

    Examples:
      diagnose calibrate agouti agouti --out agouti-2.toml --html agouti.html
      diagnose calibrate qmatrix.csv pilot.csv --model dina --method em --out dina.toml
    """
    input_paths = [responses, *(additional_sheets or ()), *(against or ())]
    check_output_paths(input_paths, overwrite=overwrite, out=out, html=html)
    # With --overwrite, --out may replace the input bank.
    check_output_paths([bank_name], html=html)
    if out and out.suffix.lower() != ".toml":
        raise CalibrationError(f"--out must end with .toml, got {out.name!r}")
    bank = dx.load_bank(bank_name, model=model, beside=additional_sheets)
    if out:
        require_imported_images(bank)  # Before the fit, which may be long.
    if new_name:
        bank = evolve(bank, name=new_name)
    other_banks = {
        name: dx.load_bank(name, model=model if is_sheet_path(name) else None)
        for name in against or ()
    }
    answers = read_answers(bank, responses, reading_options)
    structure_rows = []
    if other_banks:
        with show_progress("Cross-validating"):
            structure_rows = dx.cross_validate({bank_name: bank, **other_banks}, answers, seed=seed)
    with show_progress("Calibrating") as progress:
        calibration = dx.calibrate(
            bank,
            answers,
            method,
            seed=seed,
            most_draws=max_draw_count,
            monotone=monotone,
            progress=progress,
        )
    # The model checks are computed on first use. They precede all output, so that an interrupted
    # run leaves none.
    with show_progress("Checking the fit"):
        document = calibration.to_dict() if as_json else {}
        fit_tables = _build_fit_tables(calibration, structure_rows)
        fit_paragraphs = _describe_fit(calibration)
        page_text = page(calibration, structure_rows) if html else ""

    write_bank_and_page(calibration.bank, out, page_text, html, overwrite=overwrite)
    if as_json:
        if structure_rows:
            document["structures"] = structure_rows
        print_json(document | serialize_reading(answers.reading))
    else:
        _print_parameters(calibration)
        _print_fit(fit_tables, fit_paragraphs)
    warn_of_unsound_bank(calibration.bank)
    if not out:
        print_status("Add --out NEW.toml to keep the new bank.")
    elif not new_name and bank.name:
        print_status(
            f"{out} is a new version of the bank {bank.name!r}, and is served under that name. "
            "To serve both, add --name."
        )


def _print_parameters(calibration: Calibration) -> None:
    """Print the parameters of each item, and then the population's."""
    by_item, population = group_parameters(calibration)
    by_item = dict(itertools.islice(by_item.items(), _MAX_PRINTED_ITEMS))
    primary_names = {summary.name for summary in calibration.primary_parameters}
    population = [summary for summary in population if summary.name in primary_names]
    del population[_MAX_PRINTED_POPULATION_PARAMETERS:]
    print_text_table(tables.build_item_table(calibration, by_item), "Items")
    print_text_table(tables.build_parameter_table(calibration, population), "Population")
    listed_count = len(population) + sum(map(len, by_item.values()))
    if omitted_count := len(calibration.parameters) - listed_count:
        print_text(describe_omitted_rows(omitted_count, "--html or --json") + "\n", "dim")


def _print_fit(titled_tables: dict[str, TextTable], paragraphs: list[str]) -> None:
    for title, table in titled_tables.items():
        print_text_table(table, title)
    for paragraph in paragraphs:
        print_text(paragraph)


def _build_fit_tables(
    calibration: Calibration, structure_rows: list[dict[str, Any]]
) -> dict[str, TextTable]:
    return {
        "Reliability": tables.build_reliability_table(calibration),
        "Suggested Q-matrix changes": tables.build_qmatrix_table(calibration),
        "Structures compared": tables.build_structure_table(structure_rows),
    }


def _describe_fit(calibration: Calibration) -> list[str]:
    warnings = wording.describe_warnings(calibration)
    return [
        wording.describe_estimation(calibration) + "\n",
        wording.describe_absolute_fit(calibration) + "\n",
        *(f"- {text}" for text in warnings or ["No key, item, pair or examinee stands out."]),
    ]
