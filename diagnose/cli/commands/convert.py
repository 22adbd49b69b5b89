"""`diagnose convert`: import questions, or change a bank's file format."""

from pathlib import Path
from typing import Annotated

import attrs
from typer import Argument, Option

import diagnose as dx
from diagnose.cli.options import (
    AdditionalSheetsOption,
    JsonOption,
    ModelOption,
    OverwriteOption,
    TopicOption,
)
from diagnose.cli.output.terminal import print_json, print_status, print_text, sanitize_text
from diagnose.formats.output import check_output_paths
lazy from diagnose.formats.loaded_bank import LoadedBank
lazy from diagnose.models.bank import is_keyless
lazy from diagnose.reports.text import KEYLESS_ADVICE

SourceArgument = Annotated[
    str,
    Argument(metavar="SOURCE", help="A QTI or Moodle XML file, a zip package, or any other bank."),
]
OutputOption = Annotated[
    Path, Option("--out", metavar="FILE", help="The file to write: .xlsx, .csv or .toml.")
]


def run_command(
    source: SourceArgument,
    output_path: OutputOption,
    *,
    topic: TopicOption = None,
    model: ModelOption = None,
    additional_sheets: AdditionalSheetsOption = None,
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Import questions from QTI or Moodle XML, or save a bank in another format.

    Lists each question that is not imported, with the reason. Images go into a TOML file, or into
    files beside a sheet.

    Examples:
      diagnose convert subtraction --out subtraction.xlsx
    """
    check_output_paths([source, *(additional_sheets or ())], overwrite=overwrite, out=output_path)
    loaded = dx.import_bank(source, model=model, topic=topic, beside=additional_sheets)
    dx.save_bank(loaded.bank, output_path)
    if as_json:
        print_json(
            {
                "out": str(output_path),
                "items": [item.id for item in loaded.bank.items],
                "skipped": [attrs.asdict(fault) for fault in loaded.skipped],
                "losses": [attrs.asdict(fault) for fault in loaded.losses],
            }
        )
    else:
        _print_summary(loaded)
    print_status(f"Wrote {output_path}")


def _print_summary(loaded: LoadedBank) -> None:
    """Print the notices, one a line, then the counts and the next step."""
    for notice in loaded.notices:
        print(sanitize_text(notice))
    bank = loaded.bank
    image_count = len(bank.images.keys() & bank.find_image_names())
    print_text(
        f"Converted {len(bank.items):,} question(s) and {image_count:,} image(s); "
        f"left out {len(loaded.skipped):,} question(s).",
        "bold",
    )
    if is_keyless(bank):
        print_text(KEYLESS_ADVICE)
