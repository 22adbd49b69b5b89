"""`diagnose demo`: one simulated student's test, step by step."""

import shlex
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import diagnose as dx
from diagnose.cli.options import (
    AdditionalSheetsOption,
    JsonOption,
    ModelOption,
    SeedOption,
    TopicOption,
)
from diagnose.cli.output.session import (
    format_option,
    print_indented,
    print_question,
    print_result,
    serialize_result,
)
from diagnose.cli.output.terminal import print_json, print_text, sanitize_text
lazy from diagnose.analysis.simulated_student import SimulatedStudent
lazy from diagnose.engine.classification import FINDING_PROBABILITY
lazy from diagnose.engine.result import StopCause
lazy from diagnose.formats.names import NameIndex
lazy from diagnose.reports.demo import (
    describe_correctness,
    describe_option_evidence,
    describe_true_profile,
    describe_update,
    list_leaders,
)
lazy from diagnose.reports.text import format_count, format_percent
lazy from diagnose.schema.answers import Answer, encode_answer
lazy from diagnose.schema.hypotheses import BUILTIN_HYPOTHESES
lazy from diagnose.schema.items import OTHER_ANSWER

_BAR_WIDTH = 20
_STEP_DELAY_SECONDS = 0.7


def run_command(
    bank: Annotated[
        str, Argument(metavar="BANK", help="A bank file, or a bundled bank's name.")
    ] = "subtraction",
    *,
    profile_name: Annotated[
        str | None,
        Option(
            "--student",
            metavar="HYPOTHESIS",
            help="What they hold; or for skills, a profile such as 101.",
        ),
    ] = None,
    seed: SeedOption = 1,
    topic: TopicOption = None,
    model: ModelOption = None,
    additional_sheets: AdditionalSheetsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Watch a simulated student sit a test, and see how each answer moves the diagnosis.

    Examples:
      diagnose demo
      diagnose demo decimals --seed 3
      diagnose demo subtraction --student no-pattern
    """
    loaded_bank = dx.load_bank(bank, model=model, topic=topic, beside=additional_sheets)
    student = SimulatedStudent(loaded_bank, _resolve_display_name(loaded_bank, profile_name), seed)
    test_bank = student.bank
    session = dx.Session(test_bank, seed=seed)
    results = [session.result()]
    items = []
    while item := session.next_item():
        session.answer(item.id, student.sample_answer(item, session.answers))
        results.append(session.result())
        items.append(item)
    if as_json:
        print_json({"student": student.profile_name, **serialize_result(test_bank, results[-1])})
        return
    _print_introduction(loaded_bank, test_bank)
    for number, item in enumerate(items, 1):
        if sys.stdout.isatty():
            time.sleep(_STEP_DELAY_SECONDS)
        before, after = results[number - 1 : number + 1]
        _print_answer(test_bank, number, item, session.answers[item.id], before, after)
        _print_leaders(test_bank, after)
    print_result(test_bank, results[-1])
    print_text()
    print_text("Who the student really was", "bold")
    print_indented(describe_true_profile(student, results[-1]))
    print_text()
    print_text(f"Add --seed {seed + 1} for another student, or sit a test:", "dim")
    # Printed without wrapping, so that it can be pasted into a shell.
    print(sanitize_text(f"  {_format_take_command(bank, topic, model, additional_sheets or ())}"))


def _resolve_display_name(bank: dx.Bank, name: str | None) -> str | None:
    """Return the id of the hypothesis whose display name is `name`, or else `name` itself."""
    if not name or name in bank.subjects:
        return name
    # Skills are excluded: the digits of a profile could match a skill's name.
    name_index = NameIndex(
        (subject.display_name, subject.id)
        for subject in bank.subjects.values()
        if not subject.levels
    )
    return name_index.find_unique(name) or name


def _format_take_command(
    bank_source: str, topic: str | None, model: str | None, additional_sheets: Sequence[Path]
) -> str:
    """Return the `diagnose take` command line that loads the same bank."""
    arguments = ["diagnose", "take", bank_source]
    if topic:
        arguments += ["--topic", topic]
    if model:
        arguments += ["--model", model]
    for path in additional_sheets:
        arguments += ["--with", str(path)]
    return shlex.join(arguments)


def _print_introduction(loaded_bank: dx.Bank, test_bank: dx.Bank) -> None:
    """Print the size of `test_bank`, and whether it is a partition of `loaded_bank`."""
    subject_count = len(test_bank.subjects.keys() - BUILTIN_HYPOTHESES.keys())
    subjects = format_count(subject_count, test_bank.model.subject_noun)
    items = format_count(len(test_bank.items), "item")
    print_text(f"{test_bank.name or 'This bank'}: {items}, {subjects}", "bold")
    total_count = len(loaded_bank.items)
    if len(test_bank.items) < total_count:
        print_text(f"This is one part of a bank of {total_count:,} items; choose one with --topic.")
    print_text(
        "A simulated student sits down. We know nothing about them yet, so we ask whichever "
        "question should tell us most, and stop as soon as it is safe to."
    )
    print_text()


def _print_answer(
    bank: dx.Bank, number: int, item: dx.Item, answer: Answer, before: dx.Result, after: dx.Result
) -> None:
    """Print an item, its answer, and what the answer is evidence of."""
    if isinstance(answer, dict):
        print_text(f"Task {number}  {item.text or item.id}", "bold")
        for part in item.parts:
            option = _get_option(part, answer[part.id])
            print_indented(f"{part.text or part.id}: {_format_answer(part, option)}")
        print_indented(describe_update(bank, before, after))
        return
    option = _get_option(item, answer)
    correctness = describe_correctness(bank, item, option)
    print_question(f"Question {number}", item)
    print_indented(f"They answer {_format_answer(item, option)}{correctness}.", "yellow")
    print_indented(describe_option_evidence(bank, option, before, after))


def _get_option(item: dx.Item, answer: Answer) -> dx.Option:
    """Return the option that `answer` selects or matches."""
    return item.options[encode_answer(item, answer)]


def _format_answer(item: dx.Item, option: dx.Option) -> str:
    """Return a chosen option, or the listed answer that stands for a typed one."""
    if not item.is_typed:
        return format_option(option)
    return "something else" if option.id == OTHER_ANSWER else option.listed_answer


def _print_leaders(bank: dx.Bank, result: dx.Result) -> None:
    """Print a bar for each leader, and a note if the test continues despite a probable one."""
    for label, probability in list_leaders(bank, result):
        bar = ("█" * round(probability * _BAR_WIDTH)).ljust(_BAR_WIDTH, "·")
        print_text(f"  {bar} {format_percent(probability):>8}  {label}", "cyan")
    is_in_progress = result.stop_cause is StopCause.IN_PROGRESS
    if is_in_progress and result.confidence >= FINDING_PROBABILITY and not result.marginals:
        print_indented("Probable, but chance alone could still explain it, so we go on.", "dim")
    print_text()
