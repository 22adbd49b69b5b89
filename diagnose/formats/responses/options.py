"""The settings that resolve ambiguities in a table of answers."""

from collections.abc import Iterable, Mapping

from attrs import field, frozen

from diagnose.errors import AnswerError

ANSWER_FORMATS = ("id", "letter", "text", "label", "position", "mark")
"""The keys of `MATCHERS`. Importing them would load NumPy before the CLI parses its arguments."""

ATTEMPT_CHOICES = ("latest", "first", "all")


def _to_texts(values: str | Iterable[object]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(map(str, values))


def _freeze_mapping(mapping: Mapping[str, str]) -> frozendict[str, str]:
    return frozendict({str(key): str(value) for key, value in mapping.items()})


@frozen(kw_only=True)
class ReadingOptions:
    """The keyword arguments of `diagnose.load_responses`, which documents them.

    Raises:
        AnswerError: If `answer_format` or `attempt` is not one of its choices.
    """

    student_column: str | None = None
    missing: tuple[str, ...] = field(default=(), converter=_to_texts)
    ignore_columns: tuple[str, ...] = field(default=(), converter=_to_texts)
    item_columns: frozendict[str, str] = field(default=frozendict(), converter=_freeze_mapping)
    answer_format: str | None = None
    attempt: str | None = None
    worksheet: str | None = None

    def __attrs_post_init__(self) -> None:
        for name, value, choices in (
            ("answer_format", self.answer_format, ANSWER_FORMATS),
            ("attempt", self.attempt, ATTEMPT_CHOICES),
        ):
            if value is not None and value not in choices:
                raise AnswerError(f"{name} must be one of {', '.join(choices)}, got {value!r}")
