"""The files of the commands that derive a new bank from answers, and the warning about one."""

from pathlib import Path

import diagnose as dx
from diagnose.cli.output.terminal import print_status
from diagnose.formats.output import check_output_paths, write_text
lazy from diagnose.models.bank import describe_unsound_calibration


def write_bank_and_page(
    bank: dx.Bank,
    bank_path: Path | None,
    page_text: str,
    html_path: Path | None,
    *,
    overwrite: bool,
) -> None:
    """Write each file whose path is given, and print that path to standard error.

    Raises:
        DiagnoseError: If `overwrite` is false, and another run has since written `bank_path`.
    """
    check_output_paths([], overwrite=overwrite, out=bank_path)
    if bank_path:
        dx.save_bank(bank, bank_path)
    if html_path:
        write_text(html_path, page_text)
    for path in filter(None, (html_path, bank_path)):
        print_status(f"Wrote {path}")


def warn_of_unsound_bank(bank: dx.Bank) -> None:
    """Print a warning if `bank` does not reproduce the answers that it was calibrated on."""
    if reason := describe_unsound_calibration(bank):
        print_status(f"Warning: {reason}.")
