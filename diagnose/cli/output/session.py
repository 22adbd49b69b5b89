"""Terminal output of a session's questions and result, for `demo` and `take`."""

import shutil
import textwrap

from diagnose.cli.output.terminal import MAX_TEXT_WIDTH, print_text
lazy from diagnose.engine.classification import classify_result
lazy from diagnose.engine.result import Result
lazy from diagnose.models.bank import Bank
lazy from diagnose.reports.markup import format_plain_text
lazy from diagnose.reports.text import describe_result, format_count, get_advice
lazy from diagnose.schema.items import Item, Option

_INDENT = "  "
_MIN_TEXT_WIDTH = 20
_MAX_OPTION_LINE_LENGTH = 72


def print_indented(text: str, style: str | None = None) -> None:
    """Print text with every line indented, wrapped lines included.

    Args:
        text: The text, which may contain LaTeX formulas.
        style: A Rich style, such as "bold".
    """
    terminal_width = shutil.get_terminal_size((MAX_TEXT_WIDTH, 24)).columns
    width = max(min(terminal_width, MAX_TEXT_WIDTH), _MIN_TEXT_WIDTH)
    for line in format_plain_text(text).splitlines():
        wrapped_line = textwrap.fill(line, width, initial_indent=_INDENT, subsequent_indent=_INDENT)
        print_text(wrapped_line, style)


def format_option(option: Option) -> str:
    """Return an option as "(id) text"."""
    return f"({option.id}) {format_plain_text(option.text)}".rstrip()


def print_question(heading: str, item: Item) -> None:
    """Print a question and its options, which share one line if they fit. A typed item has none.

    Args:
        heading: Text printed before the question, such as "Question 3".
        item: An item without parts, or one part of a task.
    """
    print_text(f"{heading}  {format_plain_text(item.text or item.id)}", "bold")
    if item.is_typed:
        return
    labels = [format_option(option) for option in item.options]
    single_line = "    ".join(labels)
    if len(single_line) <= _MAX_OPTION_LINE_LENGTH and "\n" not in single_line:
        print_indented(single_line)
    else:
        print_indented("\n".join(labels))


def print_result(bank: Bank, result: Result) -> None:
    """Print a result as a sentence, with the bank's descriptions of and advice on its findings."""
    print_text(f"After {format_count(result.length, 'question')}", "bold")
    print_indented(describe_result(bank, result), "bold cyan")
    for classification in classify_result(bank, result):
        if classification.is_finding and not classification.level:
            for subject_id in classification.ids:
                print_indented(bank.subjects[subject_id].description)
    if advice := get_advice(bank, result):
        print_text()
        print_text("What to do next", "bold")
        print_indented("\n".join(advice))


def serialize_result(bank: Bank, result: Result) -> dict[str, object]:
    """Return a result as JSON data, with the bank's name, the summary sentence and the advice."""
    return {
        "bank": bank.name,
        "sentence": describe_result(bank, result),
        "advice": get_advice(bank, result),
        "result": result.to_dict(),
    }
