"""`diagnose simulate`: compare policies on a bank, or run a study file."""

import contextlib
import itertools
import re
from pathlib import Path
from typing import Annotated, Any

from attrs import evolve
from typer import Argument, Option

import diagnose as dx
from diagnose.cli import options
from diagnose.cli.answer_files import print_reading, serialize_reading
from diagnose.cli.output.policies import (
    ALL_SCORERS,
    build_policies,
    reject_options,
)
from diagnose.cli.output.terminal import (
    print_json,
    print_status,
    print_table,
    print_text,
    show_progress,
)
lazy from diagnose.analysis.policy_curves import split_by_condition
lazy from diagnose.formats.studies import is_study_file
lazy from diagnose.reports.study import check_output_directory, lock_output_directory, write_report
lazy from diagnose.reports.study.tables import build_main_tables, format_condition
lazy from diagnose.studies.comparison import Comparison
lazy from diagnose.studies.executors import connect_cluster

_SENTENCE_BOUNDARY = re.compile(r"(?<=\.) ")


def run_command(
    source: Annotated[
        str, Argument(metavar="BANK_OR_STUDY", help="A bank, or a study file in TOML.")
    ],
    *,
    scorers: Annotated[
        list[str] | None,
        Option("--scorer", metavar="SCORER", help="Such as bayes or sprt; or all. Repeatable."),
    ] = None,
    selectors: Annotated[
        list[str] | None,
        Option("--selector", metavar="SELECTOR", help="Such as information or random. Repeatable."),
    ] = None,
    stops: Annotated[
        list[str] | None,
        Option(
            "--stop", metavar="RULE", help="Such as 'Posterior(0.9) | MaxItems(20)'. Repeatable."
        ),
    ] = None,
    populations: Annotated[
        list[str] | None,
        Option("--population", metavar="POPULATION", help="Such as 'Consistent(0.6)'. Repeatable."),
    ] = None,
    examinee_count: Annotated[
        int | None,
        Option(
            "--examinees",
            metavar="COUNT",
            min=1,
            help="Number of examinees; by default the study's, or 10,000.",
        ),
    ] = None,
    seed: Annotated[
        int | None, Option("--seed", metavar="SEED", min=0, help="Fixes every random draw.")
    ] = None,
    exact: Annotated[
        bool, Option("--exact", help="Enumerate the decision tree in place of sampling.")
    ] = False,
    topic: options.TopicOption = None,
    model: options.ModelOption = None,
    additional_sheets: options.AdditionalSheetsOption = None,
    worker_count: Annotated[
        int | None,
        Option(
            "--workers", metavar="COUNT", min=1, help="Number of threads; by default, one per CPU."
        ),
    ] = None,
    scheduler_address: Annotated[
        str | None, Option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
    output_directory: Annotated[
        Path | None,
        Option(
            "--out",
            metavar="DIRECTORY",
            file_okay=False,
            help="Write tables, charts and a report here.",
        ),
    ] = None,
    include_examinees: Annotated[
        bool, Option("--rows", help="With --out, write each examinee's row.")
    ] = False,
    as_json: options.JsonOption = False,
) -> None:
    """Compare policies on simulated students. With no policy given, compare the six scorers.

    Examples:
      diagnose simulate subtraction
      diagnose simulate subtraction --stop "Posterior(0.9)" --population guessing
      diagnose simulate subtraction --stop "Conclusive(0.9)" --stop "MaxItems(10)"
      diagnose simulate study.toml --out results
    """
    if output_directory:
        check_output_directory(output_directory)
    else:
        reject_options({"--rows": include_examinees}, "without --out; add an output directory")

    if is_study_file(source):
        policy_options = {"--scorer": scorers, "--selector": selectors, "--stop": stops}
        bank_options = {"--model": model, "--with": additional_sheets}
        reject_options(policy_options | bank_options, "with a study; set that in its file")
        study = _load_study(source, topic)
    else:
        bank = dx.load_bank(source, model=model, topic=topic, beside=additional_sheets)
        if not (scorers or selectors or stops):
            scorers = [ALL_SCORERS]
        study = dx.Study([bank], _combine_policies(bank, scorers, selectors, stops))
    study = _override_settings(
        study, populations=populations, examinees=examinee_count, seed=seed, exact=exact or None
    )
    if study.exact:
        sampling_options = {
            "--rows": include_examinees,
            "--scheduler": scheduler_address,
            "--examinees": examinee_count,
        }
        reject_options(sampling_options, "in an exact study, which has no examinees")

    readings = [
        population.reading
        for population in study.populations
        if isinstance(population, dx.Responses) and population.reading
    ]
    for reading in readings:
        print_reading(reading)
    with contextlib.ExitStack() as stack:
        if output_directory:
            stack.enter_context(lock_output_directory(output_directory))
        comparison = _run_study(
            study, scheduler_address, worker_count, keep_examinees=include_examinees
        )
        if as_json:
            reading_records = [serialize_reading(reading)["reading"] for reading in readings]
            reading_entry = {"readings": reading_records} if readings else {}
            print_json([row | reading_entry for row in comparison.summary()])
        else:
            _print_comparison(comparison)
        if output_directory:
            write_report(
                comparison,
                output_directory,
                seed=None if study.exact else study.seed,
                include_examinees=include_examinees,
                readings=readings,
                input_paths=[source, *map(str, additional_sheets or ())],
            )
            report_path = output_directory / "report.html"
            print_status(f"Wrote {report_path}, with the tables and charts beside it")


def _combine_policies(
    bank: dx.Bank, scorers: list[str] | None, selectors: list[str] | None, stops: list[str] | None
) -> dict[str, dx.Policy]:
    """Build a policy for each combination, named by the components that differ among them."""
    policies = {}
    choices = (dict.fromkeys(texts) if texts else [None] for texts in (scorers, selectors, stops))
    for scorer, selector, stop in itertools.product(*choices):
        for scorer_name, policy in build_policies(bank, scorer, selector, stop).items():
            policies[scorer_name, selector or "", stop or ""] = policy
    columns = [column for column in zip(*policies, strict=True) if len(set(column)) > 1]
    names = map(", ".join, zip(*columns, strict=True)) if columns else [scorer_name]
    return dict(zip(names, policies.values(), strict=True))


def _run_study(
    study: dx.Study,
    scheduler_address: str | None,
    worker_count: int | None,
    *,
    keep_examinees: bool,
) -> Comparison:
    """Run a study on local threads, or on the cluster at `scheduler_address`."""
    with contextlib.ExitStack() as stack:
        executor = None
        if scheduler_address:
            executor, job_count = stack.enter_context(connect_cluster(scheduler_address))
            worker_count = worker_count or job_count
        return study.run(
            keep_examinees=keep_examinees,
            workers=worker_count,
            executor=executor,
            progress=stack.enter_context(show_progress("Simulating")),
        )


def _load_study(path: str, topic: str | None) -> dx.Study:
    """Load a study, with its banks restricted to `topic` if that is given."""
    study = dx.load_study(path)
    if topic:
        return evolve(study, banks=[bank.on(topic) for bank in study.banks])
    return study


def _override_settings(study: dx.Study, **settings: Any) -> dx.Study:
    """Replace the study's fields with the settings that are not None."""
    overrides = {name: value for name, value in settings.items() if value is not None}
    # Construction validates the study again, which can be slow.
    return evolve(study, **overrides) if overrides else study


def _print_comparison(comparison: Comparison) -> None:
    """Print each condition's main tables, then each distinct sentence of their notes."""
    if comparison.title:
        print_text(comparison.title + "\n", "bold")
    sentences = []
    for _, condition_results in split_by_condition(comparison):
        print_text(format_condition(condition_results), "bold")
        for table in build_main_tables(condition_results):
            print_table(table.headers, table.rows)
            sentences += _SENTENCE_BOUNDARY.split(table.note)
    print_text(" ".join(dict.fromkeys(sentences)), "dim")
