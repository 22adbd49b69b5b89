"""`diagnose serve`: run the HTTP service."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from typing import Annotated

from typer import Argument, Option

from diagnose.cli import options
from diagnose.cli.output.bank_files import warn_of_unsound_bank
from diagnose.cli.output.terminal import print_status
from diagnose.errors import DiagnoseError

# `diagnose --help` imports this module, also when the `serve` extra is not installed.
lazy from diagnose.api import load_bank
lazy from diagnose.formats.image_files import check_images
lazy from diagnose.service.app import create_app
lazy from diagnose.service.server import open_listener, prepare_database, run_server
lazy from diagnose.service.storage.database import exclude_other_servers


@contextlib.contextmanager
def _explain_missing_module() -> Iterator[None]:
    """Convert the failure of a lazy import, which occurs at its first use, to a `DiagnoseError`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise DiagnoseError(
            f"The server requires the module {error.name!r}: pip install 'diagnose-engine[serve]'"
        ) from None


def run_command(
    bank_sources: Annotated[
        list[str], Argument(metavar="BANK", help="Bank files, or bundled banks' names.")
    ],
    *,
    database_url: Annotated[
        str,
        Option(
            "--db",
            metavar="DATABASE",
            envvar="DIAGNOSE_DB",
            help="A SQLite file, or a postgresql:// URL.",
        ),
    ] = "diagnose.db",
    host: Annotated[
        str, Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    port: Annotated[
        int, Option("--port", metavar="PORT", min=0, max=65535, help="0 takes any that is free.")
    ] = 8000,
    worker_count: Annotated[
        int, Option("--workers", metavar="COUNT", min=1, max=256, help="How many processes serve.")
    ] = 1,
    renew_key: Annotated[
        bool, Option("--new-key", help="Replace the generated key, and show the new one.")
    ] = False,
    model: options.ModelOption = None,
    additional_sheets: options.AdditionalSheetsOption = None,
    scorer: options.ScorerOption = None,
    selector: options.SelectorOption = None,
    stop: options.StopOption = None,
) -> None:
    """Give tests over HTTP: an API for delivery systems, and pages for a class.

    The host's key is DIAGNOSE_API_KEY, or else one that is made and shown at the first start.

    Examples:
      diagnose serve subtraction decimals
      diagnose serve bank.csv --host 0.0.0.0 --stop 'Conclusive(0.9) | MaxItems(20)'
      diagnose serve bank.toml --db postgresql://diagnose@localhost/diagnose --workers 4
    """
    if additional_sheets and len(bank_sources) > 1:
        raise DiagnoseError(
            f"--with requires exactly one bank, got {len(bank_sources)}; "
            "to serve several, combine each bank's sheets in one workbook"
        )
    banks = [load_bank(source, model=model, beside=additional_sheets) for source in bank_sources]
    for bank in banks:
        check_images(bank)
        warn_of_unsound_bank(bank)
    component_texts = {"scorer": scorer, "selector": selector, "stop": stop}
    policy = {name: text for name, text in component_texts.items() if text}
    key = os.environ.get("DIAGNOSE_API_KEY")
    # Bind first, so that a port in use fails before a key is generated.
    with (
        _explain_missing_module(),
        open_listener(host, port) as listener,
        exclude_other_servers(database_url),
    ):
        # Resolve this lazy import now, so that a missing module fails before key generation too.
        app_factory = create_app
        settings, generated_key = prepare_database(
            banks,
            database_url,
            key=key,
            renew_key=renew_key,
            policy=policy,
            worker_count=worker_count,
        )
        _print_key_notice(key, generated_key)
        base_url = _format_base_url(host, listener.getsockname()[1])
        print_status(f"Serving {', '.join(settings.served_versions)} at {base_url}")
        print_status(f"Teachers sign in at {base_url}/teacher. Ctrl+C stops the server.")
        run_server(functools.partial(app_factory, settings), listener, worker_count)


def _print_key_notice(configured_key: str | None, generated_key: str | None) -> None:
    """Print a new key to stdout, or a reminder about the generated key to stderr."""
    if generated_key and _is_stdout_journal():
        print_status(
            "The generated key is not shown, because the system journal would record it. Set "
            "DIAGNOSE_API_KEY, or start once in a terminal with --new-key."
        )
    elif generated_key:
        print(f"The host's key is {generated_key}\nKeep it: it is not shown again.", flush=True)
    elif not configured_key:
        print_status("The key is the one shown before. If it is lost, start with --new-key.")


def _is_stdout_journal() -> bool:
    """Return whether standard output is the systemd journal, which `JOURNAL_STREAM` identifies."""
    if journal_stream := os.environ.get("JOURNAL_STREAM"):
        status = os.fstat(sys.stdout.fileno())
        return journal_stream == f"{status.st_dev}:{status.st_ino}"
    return False


def _format_base_url(host: str, port: int) -> str:
    """Return the server's URL, with an IPv6 address in brackets."""
    if ":" in host:
        return f"http://[{host}]:{port}"
    return f"http://{host}:{port}"
