"""Options and output that the commands which compare policies share."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from diagnose.cli.output.terminal import print_status, sanitize_text
from diagnose.errors import DiagnoseError
from diagnose.formats.output import write_text
lazy from diagnose.analysis.replay_comparison import (
    DEFAULT_SCORERS,
    PolicyReplay,
    build_default_policies,
)
lazy from diagnose.components.registry import format_component
lazy from diagnose.engine.policy import COMPONENT_KINDS, Policy
lazy from diagnose.models.bank import Bank
lazy from diagnose.reports.viewer import render_replays

ALL_SCORERS = "all"
HtmlOption = Annotated[
    Path | None,
    Option("--html", metavar="FILE", help="Write a page that steps through the answers."),
]
ScorerOrAllOption = Annotated[
    str | None,
    Option(
        "--scorer",
        metavar="SCORER",
        help="Such as bayes, sprt or 'Binomial(0.7)'; or all, for the six.",
    ),
]

_DOUBLE_QUOTE_METACHARACTERS = frozenset('"$`\\!')


def build_policies(
    bank: Bank, scorer: str | None, selector: str | None, stop: str | None
) -> dict[str, Policy]:
    """Build the policies that the options describe.

    Args:
        bank: The scoring bank.
        scorer: A scorer's text form, or `ALL_SCORERS` for every default scorer that supports the
            bank. Those that are omitted are reported on standard error.
        selector: A selector's text form.
        stop: A stopping rule's text form.

    Returns:
        The policies, by the name of their scorer.

    Raises:
        PolicyError: If the options do not describe a valid policy.
    """
    if scorer and scorer.casefold() == ALL_SCORERS:
        policies, error_messages = build_default_policies(bank, selector, stop)
        if error_messages:
            omitted_names = ", ".join(name for name in DEFAULT_SCORERS if name not in policies)
            print_status(f"Left out: {omitted_names}. {error_messages[0]}.")
        return policies
    policy = Policy(scorer, selector, stop)
    names = (name for name, default in DEFAULT_SCORERS.items() if default == policy.scorer)
    return {next(names, str(scorer)): policy}


def reject_options(options: Mapping[str, object], context: str) -> None:
    """Reject options that would have no effect.

    Args:
        options: Each flag's value. A flag counts as given if its value is truthy.
        context: The end of the message, after "cannot be used".

    Raises:
        DiagnoseError: If any of the flags was given.
    """
    if flags := [flag for flag, value in options.items() if value]:
        raise DiagnoseError(f"{' and '.join(flags)} cannot be used {context}")


def print_policy_options(policy: Policy) -> None:
    """Print the policy as one unwrapped line of options: `--stop` and any non-default others."""
    default_policy = Policy()
    arguments = []
    for key in COMPONENT_KINDS:
        component = getattr(policy, key)
        if key == "stop" or component != getattr(default_policy, key):
            arguments.append(f"--{key} {_quote_for_shell(format_component(component))}")
    print(sanitize_text(f"  {' '.join(arguments)}\n"))


def _quote_for_shell(text: str) -> str:
    """Quote for a shell, preferring double quotes because ids are written in single quotes."""
    if _DOUBLE_QUOTE_METACHARACTERS.isdisjoint(text):
        return f'"{text}"'
    return shlex.quote(text)


def write_replay_page(path: Path, replays: Sequence[PolicyReplay], **page_text: Any) -> None:
    """Write the replay viewer to `path`. `page_text` is passed to `render_replays`."""
    write_text(path, render_replays(replays, **page_text))
    print_status(f"Wrote {path}")
