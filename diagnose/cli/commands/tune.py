"""`diagnose tune`: the threshold that reaches an accuracy in the fewest items."""

from typing import Annotated, Any

from typer import Option

import diagnose as dx
from diagnose.cli import options
from diagnose.cli.output.policies import print_policy_options, reject_options
from diagnose.cli.output.terminal import (
    print_json,
    print_status,
    print_text,
    print_text_table,
    show_progress,
)
lazy from diagnose.engine.classification import FINDING_PROBABILITY
lazy from diagnose.reports.study.tables import build_summary_table, format_sample_size
lazy from diagnose.studies.threshold_search import TuningResult
lazy from diagnose.studies.tuning import search_capped_threshold, search_threshold


def run_command(
    bank_name: options.BankArgument,
    *,
    accuracy: Annotated[
        float, Option(metavar="RATE", help="How often the leader must be the truth.")
    ] = 0.95,
    scorer: options.ScorerOption = None,
    selector: options.SelectorOption = None,
    stop: options.StopOption = None,
    population: Annotated[
        str | None,
        Option(
            "--population",
            metavar="POPULATION",
            help="Such as 'Consistent(0.6)'; by default, the bank's model.",
        ),
    ] = None,
    max_exposure: Annotated[
        float | None,
        Option(metavar="RATE", min=0, max=1, help="Maximum proportion of students given an item."),
    ] = None,
    examinee_count: Annotated[
        int,
        Option(
            "--examinees", metavar="COUNT", min=1, help="Number of examinees in each simulation."
        ),
    ] = 40_000,
    topic: options.TopicOption = None,
    model: options.ModelOption = None,
    additional_sheets: options.AdditionalSheetsOption = None,
    seed: options.SeedOption = 0,
    as_json: options.JsonOption = False,
) -> None:
    """Find the rule that reaches an accuracy in the fewest items, and check it on fresh students.

    Examples:
      diagnose tune subtraction --accuracy 0.95
      diagnose tune subtraction --scorer sprt --population "Consistent(0.7)"
      diagnose tune subtraction --max-exposure 0.3
    """
    if max_exposure is not None:
        reject_options(
            {"--population": population}, "with --max-exposure, which assumes the bank's model"
        )
    bank = dx.load_bank(bank_name, model=model, topic=topic, beside=additional_sheets)
    policy = dx.Policy(scorer, selector, stop)
    with show_progress("Simulating") as progress:
        settings: dict[str, Any] = {
            "accuracy": accuracy,
            "seed": seed,
            "examinees": examinee_count,
            "progress": progress,
        }
        if max_exposure is None:
            _print_search_status()
            result = search_threshold(bank, policy, population=population, **settings)
        else:
            result = search_capped_threshold(
                bank, policy, max_exposure=max_exposure, on_round=_print_search_status, **settings
            )
    if as_json:
        print_json(
            {"policy": result.policy.to_dict(), "search": result.search, "check": result.check}
        )
    else:
        _print_result(result)


def _print_search_status(round_index: int = 0) -> None:
    """Report the start of a threshold search. Rounds after the first have an exposure cap."""
    qualifier = " under the cap" if round_index > 0 else ""
    print_status(f"Searching for the threshold{qualifier}...")


def _print_result(result: TuningResult) -> None:
    """Print the tuned policy as options, with its summaries."""
    percentage = result.target_accuracy * 100
    print_text(
        f"The shortest rule that is {percentage:g}% accurate, for serve or replay:\n", "bold"
    )
    print_policy_options(result.policy)
    rows = [
        summary | {"policy": f"{name}, {format_sample_size(summary)}"}
        for name, summary in (("Search", result.search), ("Fresh check", result.check))
    ]
    print_text_table(build_summary_table(rows, first_header="Trial"))
    if result.is_prolonged_by_guessing_test:
        print_text(
            "BeyondChance, the guard against guessers, keeps the test longer than this accuracy "
            "needs. If nobody guesses, give a --stop without it, such as 'Posterior | "
            "MaxItems(60)'."
        )
    if (result.error_bound or 0) > 1 - FINDING_PROBABILITY:
        print_text(
            "That accuracy is an average over the simulated students. For other students, this "
            f"rule bounds the error rate only at {result.error_bound:.0%}; the default's is 5%."
        )
    max_exposure = result.check["max_exposure"]
    print_text(f"The most used item was seen by {max_exposure:.1%} of the fresh students.")
