"""`diagnose take`: run an interactive session in the terminal."""

import contextlib
import enum
import itertools
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, NamedTuple

from typer import Option

import diagnose as dx
from diagnose.cli import options
from diagnose.cli.output.bank_files import warn_of_unsound_bank
from diagnose.cli.output.session import (
    print_indented,
    print_question,
    print_result,
    serialize_result,
)
from diagnose.cli.output.terminal import print_json, print_status, print_text, sanitize_text
from diagnose.errors import AnswerError, BankError, SessionError, suggest_name
from diagnose.formats.output import check_output_paths, write_text
lazy from diagnose.analysis.bank_check.partition import needs_partitioning
lazy from diagnose.formats.names import NameIndex
lazy from diagnose.reports.markup import format_plain_text
lazy from diagnose.reports.text import format_list
lazy from diagnose.schema.answers import Answer

_INSTRUCTIONS = "Type your answer and press Enter. You can also type skip, back or quit."
_FINAL_PROMPT = "That is all. Press Enter for the result, or type back: "
_MAX_LISTED_OPTIONS = 26
_COMMANDS = ("skip", "back", "quit")
_TYPED_HINTS = frozendict(number="a number, such as 12, 0.75 or 3/4", text="your answer")


def run_command(
    bank_source: options.BankArgument,
    *,
    save_path: Annotated[
        Path | None,
        Option(
            "--save", metavar="FILE", help="Keep each answer here, and resume if the file exists."
        ),
    ] = None,
    topic: options.TopicOption = None,
    model: options.ModelOption = None,
    additional_sheets: options.AdditionalSheetsOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Sit a test. You can skip a question, go back to change an answer, or stop and resume.

    Examples:
      diagnose take subtraction
      diagnose take questions.csv --topic Fractions --save my-test.json
    """
    bank = dx.load_bank(bank_source, model=model, topic=topic, beside=additional_sheets)
    if len(bank.topics) > 1 and needs_partitioning(bank):
        suggestion = suggest_name("", bank.topics)
        raise BankError(f"The bank is too big for one test: add --topic; {suggestion}")
    warn_of_unsound_bank(bank)
    check_output_paths([bank_source, *(additional_sheets or ())], save=save_path)
    if save_path and save_path.exists():
        session = _load_session(bank, save_path)
    else:
        session = dx.Session(bank)

    interactive_session = _InteractiveSession(session, save_path)
    # With --json, standard output is reserved for the result.
    with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
        with contextlib.suppress(EOFError, KeyboardInterrupt):
            interactive_session.run_prompt_loop()
        print_text()

    is_finished = interactive_session.is_finished
    if not is_finished and (save_path or session.answers):
        save_path = save_path or _find_unused_save_path()
        write_text(save_path, session.to_json())
        print_status(
            f"Your answers are saved. To go on, run the same command with --save {save_path}"
        )
    if as_json:
        print_json({"finished": is_finished, **serialize_result(bank, session.result())})
    elif is_finished:
        print_result(bank, session.result())


def _load_session(bank: dx.Bank, save_path: Path) -> dx.Session:
    """Restore the session saved in `save_path`."""
    try:
        return dx.Session.from_json(bank, save_path.read_bytes())
    except (OSError, SessionError) as error:
        raise SessionError(
            f"Cannot resume from {save_path}; give another --save file. {error}"
        ) from None


def _find_unused_save_path() -> Path:
    """Return the first diagnose-test-N.json that does not exist in the working directory."""
    paths = (Path(f"diagnose-test-{number}.json") for number in itertools.count(1))
    return next(path for path in paths if not path.exists())


def _read_line(prompt: str) -> str:
    """Read a line from standard input, without surrounding whitespace."""
    return input(sanitize_text(prompt)).strip()


class _Navigation(enum.Enum):
    """Where the cursor moves after a prompt."""

    FORWARD = enum.auto()
    BACK = enum.auto()
    QUIT = enum.auto()


class _Question(NamedTuple):
    """One prompt: `observable` is a part of `item`, or `item` itself if it has no parts."""

    item_number: int
    item: dx.Item
    observable: dx.Item


class _InteractiveSession:
    """A prompt loop that moves a cursor over a session's questions."""

    def __init__(self, session: dx.Session, save_path: Path | None) -> None:
        self.is_finished = False
        self._session = session
        self._save_path = save_path
        self._items_by_id = {item.id: item for item in session.bank.items}

    def run_prompt_loop(self) -> None:
        """Ask questions until the user accepts the result or quits, saving before each prompt."""
        print_text(self._session.bank.name, "bold")
        print_text(_INSTRUCTIONS, "dim")
        cursor = self._find_resume_index()
        while True:
            self.is_finished = False
            questions = self._list_recorded_questions()
            if cursor == len(questions) and (item := self._session.next_item()):
                item_number = self._session.length + 1
                questions += [_Question(item_number, item, part) for part in item.observables]
            self.is_finished = cursor == len(questions)
            if self._save_path:
                write_text(self._save_path, self._session.to_json())
            print_text()
            if self.is_finished:
                navigation = self._confirm_finish()
            else:
                navigation = self._ask_question(questions[cursor])
            match navigation:
                case _Navigation.FORWARD:
                    cursor += 1
                case _Navigation.BACK:
                    cursor = max(0, cursor - 1)
                case _Navigation.QUIT:
                    return

    def _list_recorded_questions(self) -> list[_Question]:
        """Return every observable of the items that have a recorded answer, in order."""
        items = (self._items_by_id[item_id] for item_id in self._session.answers)
        return [
            _Question(item_number, item, observable)
            for item_number, item in enumerate(items, 1)
            for observable in item.observables
        ]

    def _find_resume_index(self) -> int:
        """Return the initial cursor: after the last answered part of an interrupted task."""
        questions = self._list_recorded_questions()
        cursor = len(questions)
        if not questions or self._session.events[-1].kind == "issued":
            return cursor
        last_item = questions[-1].item
        for part in reversed(last_item.parts):
            if self._get_recorded_answer(last_item, part):
                break
            cursor -= 1
        return cursor

    def _get_recorded_answer(self, item: dx.Item, observable: dx.Item) -> str | None:
        """Return the option id or typed text recorded for an observable of `item`, if any."""
        answer = self._session.answers.get(item.id)
        if isinstance(answer, Mapping):
            answer = answer.get(observable.id)
        return answer if isinstance(answer, str) else None

    def _confirm_finish(self) -> _Navigation:
        """Offer to go back to the last question before the result is shown."""
        is_back = _read_line(_FINAL_PROMPT).lower() == "back"
        return _Navigation.BACK if is_back else _Navigation.QUIT

    def _ask_question(self, question: _Question) -> _Navigation:
        """Print a question, and prompt until the input is an accepted answer or a command."""
        _print_question_with_context(question)
        previous = self._get_recorded_answer(question.item, question.observable)
        prompt = f"Your answer (Enter keeps {previous}): " if previous else "Your answer: "
        while True:
            line = _read_line(prompt)
            answer = _parse_answer(question.observable, line) if line else previous
            # An option takes precedence over a command of the same name; "/back" is unambiguous.
            command = "" if answer else line.lower().removeprefix("/")
            if command == "quit":
                return _Navigation.QUIT
            if command == "back":
                return _Navigation.BACK
            if not answer and command != "skip":
                expected = _describe_expected_input(question.observable)
                print_indented(f"Please type {expected}; or skip, back or quit.")
                continue
            try:
                self._record_answer(question, answer)
            except AnswerError as error:
                print_indented(str(error))
            else:
                return _Navigation.FORWARD

    def _record_answer(self, question: _Question, selection: str | None) -> None:
        """Record an answer, or a skip for None. Each part is logged at once, so none is lost."""
        item = question.item
        answer: Answer | None = selection
        if item.parts:
            selections = {part.id: self._get_recorded_answer(item, part) for part in item.parts}
            selections[question.observable.id] = selection
            answer = {part_id: text for part_id, text in selections.items() if text}
        if item.id in self._session.answers:
            self._session.revise(item.id, answer or dx.Mark.SKIPPED)
        else:
            self._session.answer(item.id, answer or dx.Mark.SKIPPED)


def _print_question_with_context(question: _Question) -> None:
    """Print a question under its number. A task's own text precedes its first part."""
    item = question.item
    heading = f"Question {question.item_number}"
    if item.parts:
        part_index = item.parts.index(question.observable)
        if part_index == 0 and item.text:
            print_text(format_plain_text(item.text))
        heading += f", part {part_index + 1} of {len(item.parts)}"
    print_question(heading, question.observable)


def _describe_expected_input(observable: dx.Item) -> str:
    """Return what may be typed. For a typed item, that reveals no listed answer."""
    if observable.is_typed:
        return _TYPED_HINTS[observable.answer_type]
    return format_list((option.id for option in observable.options), "or", _MAX_LISTED_OPTIONS)


def _parse_answer(observable: dx.Item, line: str) -> str | None:
    """Return the option id or typed text in `line`, or None for a command or for no answer.

    A typed answer that is also a command's name is given in double quotes.
    """
    if not observable.is_typed:
        return _match_option(observable, line)
    if line.lower().removeprefix("/") in _COMMANDS:
        return None
    if line.strip('"').lower() in _COMMANDS:
        line = line.strip('"')
    return line if observable.answer_matcher.is_well_formed(line) else None


def _match_option(observable: dx.Item, line: str) -> str | None:
    """Return the id of the one option whose id, or else whose text, matches `line`."""
    id_index = NameIndex((option.id, option.id) for option in observable.options)
    text_index = NameIndex(
        (format_plain_text(option.text), option.id) for option in observable.options
    )
    return id_index.find_unique(line.strip("()")) or text_index.find_unique(line)
