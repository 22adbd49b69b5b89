"""`diagnose figure9`: recompute the comparison of stopping rules in McArthur & Chou (1985)."""

import math
from collections.abc import Iterable

import diagnose as dx
from diagnose.cli.options import JsonOption
from diagnose.cli.output.policies import HtmlOption, write_replay_page
from diagnose.cli.output.terminal import print_json, print_text
lazy from diagnose.analysis import figure9
lazy from diagnose.analysis.replay_comparison import PolicyReplay, replay_policies
lazy from diagnose.reports.replay_text import describe_stop, format_answer

_TITLE = "Figure 9: ten answers, and where each method stops"
_INTRODUCTION = (
    "Three hypotheses are equally likely, and each leads to its own option with probability 0.6 "
    "(McArthur & Chou, 1985). The paper gives no thresholds; a ratio of 4 and a probability or "
    "certainty of 0.8 fit its stops."
)


def run_command(*, html_path: HtmlOption = None, as_json: JsonOption = False) -> None:
    """Compute Figure 9 of McArthur & Chou (1985), beside what the paper prints.

    Examples:
      diagnose figure9
      diagnose figure9 --html figure9.html
    """
    bank = dx.load_bank("figure9")
    answers = dx.load_responses(bank, "figure9").answers(0)
    methods = figure9.METHODS.values()
    replays = replay_policies(bank, answers, {method.name: method.policy for method in methods})
    if html_path:
        notes = [f"{method.name}: {method.note}" for method in methods]
        write_replay_page(html_path, replays, title=_TITLE, introduction=_INTRODUCTION, notes=notes)
    if as_json:
        print_json(figure9.serialize_figure(replays))
        return
    print_text(_TITLE, "bold")
    print_text(_INTRODUCTION + "\n")
    _print_row("Step", map(str, range(1, len(answers) + 1)), "bold")
    _print_row("Answer", map(format_answer, answers.values()), "bold")
    for method, replay in zip(methods, replays, strict=True):
        _print_method(method, replay)


def _print_method(method: figure9.Method, replay: PolicyReplay) -> None:
    """Print one method's computed series, each above the published values that differ from it."""
    print_text(f"\n{method.name}: {describe_stop(replay)}", "bold")
    for series_name, values in figure9.compute_series(replay).items():
        _print_row(series_name, map(_format_value, values))
        if published_values := method.published_values.get(series_name):
            cells = (
                f"{published_values[step_number]:.2f} " if step_number in published_values else ""
                for step_number in range(1, len(values) + 1)
            )
            _print_row("  paper", cells, "yellow")
    if entropies := replay.entropies:
        _print_row("entropy", map(_format_value, entropies))
        _print_row("base 10", (_format_value(entropy * math.log10(2)) for entropy in entropies))
    print_text(method.note, "dim")


def _print_row(label: str, cells: Iterable[str], style: str | None = None) -> None:
    """Print a row with fixed column widths, so that all methods align within 80 columns."""
    print_text(f"{label:<8}{''.join(f'{cell:>7}' for cell in cells)}".rstrip(), style)


def _format_value(value: float | None) -> str:
    """Return a value to three decimals, or "n/a" if it is undefined."""
    return "n/a" if value is None else f"{round(value, 9):z.3f}"
