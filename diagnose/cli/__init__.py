"""The `diagnose` command line.

Each subcommand is the function `run_command` in the module of its name in `diagnose.cli.commands`.
That function's docstring is the subcommand's help text, and ends with an "Examples:" section.
"""

import collections
import gc
import importlib
import inspect
import io
import os
import re
import sys
from typing import Annotated, Any, override

import typer
from typer.core import TyperArgument, TyperCommand

from diagnose import __version__
from diagnose.cli.output.terminal import print_error
from diagnose.errors import DiagnoseError

COMMAND_NAMES = (
    "demo", "take", "convert", "check", "report", "replay", "figure9",
    "simulate", "tune", "tree", "analyze", "discover", "calibrate", "serve",
)  # fmt: skip

_APP_HELP = "Find which misconception a student holds, in the fewest items. Try: diagnose demo"
_EXAMPLES_HEADING = "Examples:"
_INPUT_ERROR_EXIT_CODE = 2
_COLLECTION_THRESHOLDS = (50_000, 100)
_INTERRUPT_EXIT_CODE = 130


class _Subcommand(TyperCommand):
    """A Typer command, with stricter parsing and plainer help."""

    @override
    def format_options(self, ctx: Any, formatter: Any) -> None:
        """List the parameters, without the Python type that Typer appends to an argument."""
        records_by_section = collections.defaultdict(list)
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                if isinstance(parameter, TyperArgument):
                    records_by_section["Arguments"].append((parameter.display_name_raw, record[1]))
                else:
                    records_by_section["Options"].append(record)
        for section, records in records_by_section.items():
            with formatter.section(section):
                formatter.write_dl(records)

    @override
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a repeated option, of which Typer would use only the last value."""
        _, _, given_parameters = self.make_parser(ctx).parse_args(list(args))
        for parameter, count in collections.Counter(given_parameters).items():
            if count > 1 and not parameter.multiple:
                raise DiagnoseError(f"{parameter.opts[0]} is given {count} times; give it once")
        return super().parse_args(ctx, args)


def main(arguments: list[str] | None = None) -> None:
    """Run a subcommand and exit.

    Args:
        arguments: Command-line arguments without the program name. Defaults to `sys.argv[1:]`.

    Raises:
        SystemExit: Always. A `DiagnoseError` is printed without a traceback and gives exit code 2.
            With the default `arguments`, Ctrl-C ends the process at once, with exit code 130.
    """
    if arguments is not None:
        _run_app(arguments)
        return
    # Commands build many small objects and few cycles, so frequent collections find nothing.
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    try:
        _run_app(sys.argv[1:])
    except SystemExit as exit_request:
        if exit_request.code == _INTERRUPT_EXIT_CODE:
            # The command has cleaned up. A normal exit would wait for its threads' current steps.
            sys.stdout.flush()
            os._exit(_INTERRUPT_EXIT_CODE)
        raise
    finally:
        # The interpreter's last collection would scan every imported module's objects.
        gc.freeze()


def _run_app(arguments: list[str]) -> None:
    """Parse `arguments`, run their subcommand and raise `SystemExit`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows, or a legacy locale, cannot encode every character of a bank.
        sys.stdout.reconfigure(errors="backslashreplace")
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback(help=_APP_HELP)(_handle_global_options)
    if arguments and arguments[0] in COMMAND_NAMES:
        # Importing only the requested subcommand keeps start-up time low.
        _register_command(app, arguments[0])
    else:
        for command_name in COMMAND_NAMES:
            _register_command(app, command_name)
    try:
        app(arguments, prog_name="diagnose")
    except DiagnoseError as error:
        print_error(str(error))
        sys.exit(_INPUT_ERROR_EXIT_CODE)


def _register_command(app: typer.Typer, command_name: str) -> None:
    """Import a subcommand's module and add its `run_command` to `app`."""
    run_command = importlib.import_module(f"diagnose.cli.commands.{command_name}").run_command
    description, _, examples = (inspect.getdoc(run_command) or "").partition(_EXAMPLES_HEADING)
    # A line that holds only "\b" stops Typer from rewrapping the paragraph that follows it.
    example_paragraph = f"\b\n{_EXAMPLES_HEADING}" + re.sub(r"\n+", "\n", examples)
    summary = description.partition("\n")[0]
    app.command(
        command_name,
        cls=_Subcommand,
        help=description + example_paragraph,
        short_help=summary,
    )(run_command)


def _print_version(*, is_requested: bool) -> None:
    """Print the version and exit if `--version` was given."""
    if is_requested:
        print(__version__)
        raise typer.Exit


def _handle_global_options(
    *,
    show_version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Declare the options that precede the subcommand; their callbacks handle them."""
