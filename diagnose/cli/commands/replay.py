"""`diagnose replay`: score the recorded answers of one examinee or of a whole response file."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import diagnose as dx
from diagnose.cli import options
from diagnose.cli.answer_files import add_reading_options, read_answers, serialize_reading
from diagnose.cli.output import replay_steps, replay_summary
from diagnose.cli.output.policies import (
    ALL_SCORERS,
    HtmlOption,
    ScorerOrAllOption,
    build_policies,
    reject_options,
    write_replay_page,
)
from diagnose.cli.output.terminal import print_json, print_status, show_progress
from diagnose.errors import AnswerError, PolicyError, suggest_name
from diagnose.formats.output import check_output_paths, write_csv
from diagnose.formats.responses.options import ReadingOptions
lazy from diagnose.analysis.replay_comparison import (
    PolicyReplay,
    compute_mean_answer_count,
    replay_policies,
)
lazy from diagnose.engine.reading import Reading
lazy from diagnose.formats.bundled import find_response_paths
lazy from diagnose.reports.text import format_count
lazy from diagnose.schema.answers import Answer

_SKIP_TOKEN = "?"
_MAX_SUGGESTED_EXAMINEES = 8
_NUMBER_COMMA_PATTERN = re.compile(r"""("[^"]*"|'[^']*')|(?<=\d),(?=\d)""")


@add_reading_options
def run_command(
    bank_source: options.BankArgument,
    responses_path: Annotated[
        Path | None,
        Argument(metavar="RESPONSES", help="A sheet of answers; a bundled bank may have its own."),
    ] = None,
    *,
    answers_text: Annotated[
        str | None,
        Option(
            "--answers",
            metavar="ANSWERS",
            help="Such as 'q1=b q7=a', or bare options in the bank's order.",
        ),
    ] = None,
    examinee: Annotated[
        str | None, Option(metavar="NAME", help="Follow one examinee; '#3' is the third.")
    ] = None,
    adaptive: Annotated[
        bool, Option("--adaptive", help="Let the selector choose among the recorded answers.")
    ] = False,
    scorer: ScorerOrAllOption = None,
    selector: options.SelectorOption = None,
    stop: options.StopOption = None,
    claim: Annotated[
        str | None,
        Option(
            "--claim",
            metavar="CLAIM",
            help="Weigh each answer for a claim, such as 'DKMendel>=Medium'.",
        ),
    ] = None,
    topic: options.TopicOption = None,
    model: options.ModelOption = None,
    additional_sheets: options.AdditionalSheetsOption = None,
    seed: options.SeedOption = 0,
    html_path: HtmlOption = None,
    csv_path: Annotated[
        Path | None, Option("--csv", metavar="FILE", help="Write every row here.")
    ] = None,
    as_json: options.JsonOption = False,
    reading_options: ReadingOptions,
) -> None:
    """Score recorded answers step by step, and show where a test would have stopped.

    Examples:
      diagnose replay figure9 --answers "1 1 2 1 1" --scorer all
      diagnose replay agouti --examinee 17 --claim "DKMendel>=Medium"
      diagnose replay bank.csv answers.csv --adaptive --stop "Posterior(0.8)"
      diagnose replay bank.csv answers.csv --examinee S01 --html replay.html
    """
    reject_options({"--selector": selector and not adaptive}, "without --adaptive; add that")
    input_paths = filter(None, [bank_source, responses_path, *(additional_sheets or ())])
    check_output_paths(input_paths, html=html_path, csv=csv_path)
    bank = dx.load_bank(bank_source, model=model, topic=topic, beside=additional_sheets)
    if html_path and not scorer:
        scorer = ALL_SCORERS
    policies = build_policies(bank, scorer, selector, stop)

    if answers_text is not None:
        reject_options(
            {"RESPONSES": responses_path, "--examinee": examinee}, "with --answers; choose one"
        )
        reject_options(
            {"An option for answer files": reading_options != ReadingOptions()}, "with --answers"
        )
        reading = None
        examinee_index = 0
        examinee_name = ""
        answers = _parse_answers(bank, answers_text)
    else:
        responses = _load_responses(bank, bank_source, responses_path, reading_options)
        reading = responses.reading
        if examinee is None and len(responses) != 1:
            reject_options(
                {"--html": html_path, "--claim": claim}, "on a whole file; add --examinee NAME"
            )
            _replay_all_examinees(
                responses, policies, csv_path, adaptive=adaptive, seed=seed, as_json=as_json
            )
            return
        examinee_index = 0 if examinee is None else _find_examinee_index(responses, examinee)
        examinee_name = responses.examinees[examinee_index]
        answers = responses.answers(examinee_index)

    replays = replay_policies(
        bank, answers, policies, adaptive=adaptive, seed=seed, examinee_index=examinee_index
    )
    _output_replays(
        replays,
        examinee_name,
        claim,
        reading=reading,
        html_path=html_path,
        csv_path=csv_path,
        as_json=as_json,
    )


def _load_responses(
    bank: dx.Bank, bank_source: str, responses_path: Path | None, reading_options: ReadingOptions
) -> dx.Responses:
    """Load `responses_path`, or else the responses bundled with the bank."""
    if responses_path is None and bank_source not in find_response_paths():
        raise AnswerError("Give a sheet of answers after the bank, or --answers 'q1=b q7=a'")
    return read_answers(bank, responses_path or bank_source, reading_options)


def _split_tokens(bank: dx.Bank, answers_text: str) -> list[str]:
    """Split `--answers` at whitespace and commas, with shell-style quoting.

    If the bank has typed items, a comma between digits is part of a number.
    """
    if any(observable.is_typed for observable in bank.observables):
        answers_text = _NUMBER_COMMA_PATTERN.sub(lambda match: match[1] or r"\,", answers_text)
    lexer = shlex.shlex(answers_text, posix=True)
    lexer.whitespace = " \t\r\n,"
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        return list(lexer)
    except ValueError:
        raise AnswerError("--answers has a quote that is never closed; close it") from None


def _parse_answers(bank: dx.Bank, answers_text: str) -> dict[str, Answer]:
    """Parse `--answers`: either all item=option pairs, or all option ids in the bank's order."""
    tokens = _split_tokens(bank, answers_text)
    pair_count = sum("=" in token for token in tokens)
    if not tokens or 0 < pair_count < len(tokens):
        raise AnswerError("Give --answers all as item=option, or all as bare options")
    if pair_count:
        item_ids = [token.partition("=")[0] for token in tokens]
        option_ids = [token.partition("=")[2] for token in tokens]
    else:
        item_ids = [observable.id for observable in bank.observables]
        option_ids = tokens
        if len(option_ids) > len(item_ids):
            raise AnswerError(
                f"--answers has {len(option_ids)} options for {format_count(len(item_ids), 'item')}"
            )
    answers: dict[str, Answer] = {}
    for item_id, option_id in zip(item_ids, option_ids, strict=False):
        if item_id in answers:
            raise AnswerError(f"--answers has item {item_id!r} twice; keep one")
        answers[item_id] = dx.Mark.SKIPPED if option_id == _SKIP_TOKEN else option_id
    _check_typed_numbers(bank, answers)
    return answers


def _check_typed_numbers(bank: dx.Bank, answers: Mapping[str, Answer]) -> None:
    """Refuse text such as "5,6,7", which is more likely several answers than one wrong one."""
    for observable in bank.observables:
        answer = answers.get(observable.id)
        if not (observable.is_typed and isinstance(answer, str)):
            continue
        if "," in answer and not observable.answer_matcher.is_well_formed(answer):
            raise AnswerError(
                f"--answers gives {answer!r:.40} for item {observable.id!r}, which is not a "
                "number; separate typed answers with spaces"
            )


def _find_examinee_index(responses: dx.Responses, examinee: str) -> int:
    """Resolve `--examinee`: a unique name, or else "#N" for the Nth examinee."""
    indices = [index for index, name in enumerate(responses.examinees) if name == examinee]
    if len(indices) == 1:
        return indices[0]
    if indices:
        choices = " or ".join(f"'#{index + 1}'" for index in indices[:_MAX_SUGGESTED_EXAMINEES])
        raise AnswerError(f"{len(indices)} examinees are called {examinee!r}; ask for {choices}")
    if re.fullmatch(r"#\d{1,12}", examinee) and 0 < int(examinee[1:]) <= len(responses):
        return int(examinee[1:]) - 1
    suggestion = suggest_name(examinee, responses.examinees)
    raise AnswerError(f"There is no examinee {examinee!r}; {suggestion}")


def _parse_claim(claim: str) -> tuple[str, str]:
    """Parse "SKILL>=LEVEL" into the skill id and the level."""
    skill_id, operator, level = claim.partition(">=")
    if not operator:
        raise PolicyError(f"Cannot read the claim {claim!r}; write it as 'SKILL>=LEVEL'")
    return skill_id.strip(), level.strip()


def _output_replays(
    replays: Sequence[PolicyReplay],
    examinee_name: str,
    claim: str | None,
    *,
    reading: Reading | None,
    html_path: Path | None,
    csv_path: Path | None,
    as_json: bool,
) -> None:
    """Write and print one examinee's replays. A claim's weights replace the step table."""
    bank = replays[0].bank
    claim_weights = None
    if claim:
        answers = {step.item: step.answer for step in replays[0].steps}
        claim_weights = dx.weigh_claim(bank, answers, *_parse_claim(claim))
    if html_path:
        title = f"Replay of {examinee_name} on {bank.name}" if examinee_name else ""
        page_reading = reading.restrict_to_examinee(examinee_name) if reading else None
        write_replay_page(html_path, replays, title=title, reading=page_reading)
    if csv_path:
        if claim_weights is None:
            write_csv(csv_path, replay_steps.build_step_rows(replays))
        else:
            write_csv(csv_path, replay_steps.build_claim_rows(claim_weights))
        print_status(f"Wrote {csv_path}")
    if as_json:
        print_json(
            {"examinee": examinee_name}
            | replay_steps.serialize_replays(replays, claim_weights)
            | serialize_reading(reading)
        )
        return
    if claim and claim_weights is not None:
        replay_steps.print_claim_table(claim, claim_weights)
    else:
        replay_steps.print_step_table(replays)
    replay_steps.print_outcomes(replays)


def _replay_all_examinees(
    responses: dx.Responses,
    policies: Mapping[str, dx.Policy],
    csv_path: Path | None,
    *,
    adaptive: bool,
    seed: int,
    as_json: bool,
) -> None:
    """Replay every examinee in a batch, and write and print the outcomes."""
    with show_progress("Replaying") as report_progress:
        comparison = dx.simulate(
            responses.bank,
            policies,
            population=responses,
            adaptive=adaptive,
            seed=seed,
            progress=report_progress,
        )
    summary_rows = comparison.summary()
    mean_answer_count = compute_mean_answer_count(responses)
    if csv_path:
        write_csv(csv_path, comparison.examinees())
        print_status(f"Wrote {csv_path}")
    if as_json:
        examinee_rows = list(comparison.examinees())
        print_json(
            {"recorded": mean_answer_count, "summary": summary_rows, "examinees": examinee_rows}
            | serialize_reading(responses.reading)
        )
        return
    listed_rows = comparison.examinees(replay_summary.MAX_LISTED_EXAMINEES)
    replay_summary.print_examinee_table(list(policies), listed_rows, len(responses))
    replay_summary.print_summary_table(
        summary_rows, len(responses), mean_answer_count, adaptive=adaptive
    )
