"""Study files: banks, populations and policies in TOML, validated before any simulation."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import field, fields_dict, frozen

from diagnose.components.registry import parse_component
from diagnose.engine.policy import COMPONENT_KINDS, Policy
from diagnose.errors import AnswerError, DiagnoseError, StudyError
from diagnose.formats.banks.loader import load_bank
from diagnose.formats.banks.toml_format import FORMAT_VERSION as BANK_FORMAT_VERSION
from diagnose.formats.documents import (
    INPUT_KEY,
    IS_SHORTHAND,
    DocumentError,
    parse_document,
    read_document,
    structure_document,
)
from diagnose.formats.responses.options import ReadingOptions
from diagnose.models.bank import Bank
from diagnose.studies.arguments import resolve_population
from diagnose.studies.study import Study, sweep
lazy from diagnose.engine.responses import Responses
lazy from diagnose.formats.responses.loader import load_responses

_KEYS_BY_OPTION = frozendict(
    {
        "--student-column": 'student_column = "HEADING"',
        "--missing": 'missing = ["VALUE"]',
        "--ignore-column": 'ignore_columns = ["HEADING"]',
        "--item-column": 'item_columns = { "HEADING" = "ITEM" }',
        "--answer-format": 'answer_format = "FORMAT"',
        "--attempt": 'attempt = "WHICH"',
        "--worksheet": 'worksheet = "NAME"',
    }
)
"""The study file's form of each command-line option that an `AnswerError` may recommend."""


@frozen
class _BankEntry:
    """An element of `banks`: the arguments of `load_bank`."""

    bank: str = field(metadata={IS_SHORTHAND: True})
    model: str = ""
    topic: str = ""
    beside: tuple[str, ...] = field(default=(), metadata={INPUT_KEY: "with"})


@frozen
class _PopulationEntry(ReadingOptions):
    """An element of `populations`: exactly one of its own fields, and options for `responses`."""

    population: str = field(default="", metadata={IS_SHORTHAND: True})
    bank: _BankEntry | None = None
    responses: str = ""


@frozen
class _PolicyEntry:
    """An element of `policies`: the arguments of `sweep`."""

    name: str = ""
    scorer: tuple[str, ...] = ()
    selector: tuple[str, ...] = ()
    stop: tuple[str, ...] = ()
    sweep: Mapping[str, tuple[Any, ...]] = frozendict()


@frozen
class _StudyDocument:
    """The top-level keys of a study file."""

    banks: tuple[_BankEntry, ...]
    policies: tuple[_PolicyEntry, ...] = (_PolicyEntry(),)
    populations: tuple[_PopulationEntry, ...] = (_PopulationEntry("AsModelled()"),)
    title: str = ""
    examinees: int = 10_000
    seed: int = 0
    exact: bool = False


def is_study_file(path: str | Path) -> bool:
    """Distinguish a study file from a bank.

    Args:
        path: A path or a bundled bank's name.

    Returns:
        Whether it is a TOML file with no `items` key. Invalid TOML counts as a study file, so that
        `load_study` reports the error.

    Raises:
        StudyError: If it is a TOML file that cannot be read.
    """
    if Path(path).suffix.lower() != ".toml":
        return False
    text = read_document(Path(path), StudyError)
    try:
        return "items" not in parse_document(text, BANK_FORMAT_VERSION)
    except DocumentError:
        return True


def load_study(path: Path) -> Study:
    """Implement `diagnose.load_study`."""
    text = read_document(path, StudyError)
    try:
        return _build_study(structure_document(parse_document(text), _StudyDocument), path.parent)
    except DiagnoseError as error:
        messages = error.args if isinstance(error, DocumentError) else [str(error)]
        raise StudyError("\n".join(f"{path}: {message}" for message in messages)) from None


@contextlib.contextmanager
def _collect_error(messages: list[str], key_path: str) -> Iterator[None]:
    """Suppress a `DiagnoseError`, and append it to `messages` with its key."""
    try:
        yield
    except DiagnoseError as error:
        messages.append(f"{key_path}: {error}")


def _build_study(document: _StudyDocument, base_directory: Path) -> Study:
    """Load everything that the document names, and raise all errors together."""

    @functools.cache
    def load_bank_entry(entry: _BankEntry) -> Bank:
        return load_bank(
            entry.bank,
            model=entry.model,
            topic=entry.topic,
            beside=entry.beside,
            base_directory=base_directory,
        )

    messages: list[str] = []
    banks = _load_banks(document.banks, load_bank_entry, messages)
    populations: list[Any] = []
    for number, entry in enumerate(document.populations, 1):
        with _collect_error(messages, f"populations[{number}]"):
            if sum(map(bool, (entry.population, entry.bank, entry.responses))) != 1:
                raise StudyError(
                    'expected exactly one of "Guessing()", { bank = ... } or { responses = ... }'
                )
            options = ReadingOptions(
                **{name: getattr(entry, name) for name in fields_dict(ReadingOptions)}
            )
            if options != ReadingOptions() and not entry.responses:
                raise StudyError("the keys for reading answers require responses; remove them")
            if entry.bank:
                populations.append(load_bank_entry(entry.bank))
            elif entry.population:
                populations.append(resolve_population(entry.population)[0])
            elif banks:
                root_bank = banks[0].root_bank
                populations.append(
                    _load_recorded_answers(root_bank, entry.responses, base_directory, options)
                )
    policies = _build_policies(document.policies, messages)
    if messages:
        raise DocumentError(*messages)
    return Study(
        banks,
        policies,
        populations,
        examinees=document.examinees,
        seed=document.seed,
        exact=document.exact,
        title=document.title,
    )


def _load_recorded_answers(
    bank: Bank, source: str, base_directory: Path, options: ReadingOptions
) -> Responses:
    """Call `load_responses`, and add to its error the key for each option that it recommends."""
    try:
        return load_responses(bank, source, base_directory, options)
    except AnswerError as error:
        hints = [
            f"write {option} as a key: {{ responses = ..., {key} }}"
            for option, key in _KEYS_BY_OPTION.items()
            if option in str(error)
        ]
        raise StudyError("\nIn a study file, ".join([str(error), *hints])) from None


def _load_banks(
    entries: Sequence[_BankEntry], load_entry: Callable[[_BankEntry], Bank], messages: list[str]
) -> list[Bank]:
    """Load the valid banks."""
    banks: list[Bank] = []
    for number, entry in enumerate(entries, 1):
        with _collect_error(messages, f"banks[{number}]"):
            banks.append(load_entry(entry))
    return banks


def _build_policies(entries: Sequence[_PolicyEntry], messages: list[str]) -> dict[str, Policy]:
    """Expand the valid entries to policies, by name."""
    policies: dict[str, Policy] = {}
    for number, entry in enumerate(entries, 1):
        key_path = f"policies[{number}]"
        if component_errors := _find_component_errors(entry, key_path):
            messages += component_errors
            continue
        with _collect_error(messages, key_path):
            entry_policies = _expand_sweep(entry)
            if repeated_names := entry_policies.keys() & policies.keys():
                raise StudyError(
                    f"an earlier policy is also called {min(repeated_names)!r}; "
                    "set a unique name for each"
                )
            policies |= entry_policies
    return policies


def _find_component_errors(entry: _PolicyEntry, key_path: str) -> list[str]:
    """Parse each component separately, with the first sweep values, to locate errors by key."""
    messages: list[str] = []
    first_values = {variable: next(iter(values), None) for variable, values in entry.sweep.items()}
    for key, component_kind in COMPONENT_KINDS.items():
        for text in getattr(entry, key):
            with _collect_error(messages, f"{key_path}.{key}"):
                parse_component(text, component_kind, first_values)
    return messages


def _expand_sweep(entry: _PolicyEntry) -> dict[str, Policy]:
    """Return a policy for each combination of the entry's components and sweep values."""
    if reserved_names := entry.sweep.keys() & {"name", *COMPONENT_KINDS}:
        raise StudyError(
            f"sweep: {min(reserved_names)!r} cannot name a variable; choose another, such as t"
        )
    axes: dict[str, Any] = {
        key: getattr(entry, key) for key in COMPONENT_KINDS if getattr(entry, key)
    }
    axes.update(entry.sweep)
    policies = sweep(name=entry.name, **axes)
    if len(policies) < math.prod(map(len, axes.values())):
        raise StudyError(
            "a component or a value is listed twice, so policies share a name; keep one"
        )
    return policies
