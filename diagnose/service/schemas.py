"""The API's request and response bodies.

Field names are released JSON keys, and each `schema_name` is a released OpenAPI schema name, which
generated clients use as a type name. The class docstrings are published in /openapi.json.
"""

import json
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    field_validator,
    model_validator,
)

from diagnose.engine.event_log import Event
from diagnose.engine.result import Finding, Status
from diagnose.errors import BankError
from diagnose.schema.answers import Answer, Mark
from diagnose.schema.matching import MAX_ANSWER_LENGTH

MAX_NAME_LENGTH = 200
MAX_METADATA_BYTES = 4096
MAX_METADATA_DEPTH = 16
SINGLE_LINE_PATTERN = r"^[^\x00-\x1f]*$"

# These are not `type` statements, which Pydantic would publish as additional schemas.
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH, pattern=SINGLE_LINE_PATTERN)]
_BankElementId = Annotated[str, Field(max_length=10_000)]
_ComponentText = Annotated[str, Field(min_length=1, max_length=20_000)]

_INLINE_ALIAS = GetPydanticSchema(lambda alias, handler: handler(alias.__value__))
"""Expands one of the engine's `type` aliases in place, so that it adds no schema either."""


def validate_bank_name(name: str) -> None:
    """Raise `BankError` unless a bank can be served as `name`."""
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise BankError(
            f"A bank's name must have 1 to {MAX_NAME_LENGTH} printable characters, "
            f"got name={name[:40]!r}"
        )


class _Schema(BaseModel):
    """A model that is published as `schema_name`, independently of its name in Python."""

    def __init_subclass__(cls, schema_name: str | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # Pydantic has no setting for a schema's key: it reads these attributes after this hook.
        if schema_name:
            cls.__name__ = schema_name
            cls.__qualname__ = schema_name


class _RequestSchema(_Schema):
    """Rejects unknown fields and implicit type conversions."""

    model_config = ConfigDict(extra="forbid", strict=True)


class _ProjectionSchema(_Schema):
    """Copies the declared fields from an engine object, and so omits others such as keys."""

    model_config = ConfigDict(from_attributes=True)


class PolicyRequest(_RequestSchema, schema_name="PolicyText"):
    """Each component in Python syntax. An omitted component is taken from the server's policy."""

    scorer: _ComponentText | None = Field(None, examples=["Bayes()"])
    selector: _ComponentText | None = Field(None, examples=["Randomesque(3)"])
    stop: _ComponentText | None = Field(None, examples=["Conclusive(0.9) | MaxItems(20)"])


class SessionRequest(_RequestSchema, schema_name="NewSession"):
    """The parameters of a new session."""

    bank: Name
    topic: Name | None = Field(None, description="Use only the items on this topic.")
    policy: PolicyRequest | None = None
    examinee: Name | None = Field(None, description="The host's id for the student.")
    prior: (
        dict[_BankElementId, float] | dict[_BankElementId, dict[_BankElementId, float]] | None
    ) = Field(None, description="Probabilities by hypothesis, or by skill and then level.")
    metadata: dict[str, Any] | None = Field(
        None, description="The host's own data, which is returned to the host only."
    )

    @field_validator("metadata")
    @classmethod
    def _limit_metadata(cls, metadata: dict[str, Any] | None) -> dict[str, Any] | None:
        if _measure_depth(metadata, MAX_METADATA_DEPTH + 1) > MAX_METADATA_DEPTH:
            raise ValueError(f"must be nested at most {MAX_METADATA_DEPTH} levels deep")
        # NaN and lone surrogates raise a ValueError here. No response could hold them.
        byte_count = len(json.dumps(metadata, allow_nan=False, ensure_ascii=False).encode())
        if byte_count > MAX_METADATA_BYTES:
            raise ValueError(f"must be at most {MAX_METADATA_BYTES:,} bytes, got {byte_count:,}")
        return metadata


def _measure_depth(value: Any, max_depth: int) -> int:
    """Return the nesting depth of JSON data, up to `max_depth`."""
    if not max_depth or not isinstance(value, dict | list):
        return 0
    children = value.values() if isinstance(value, dict) else value
    return 1 + max((_measure_depth(child, max_depth - 1) for child in children), default=0)


class AnswerRequest(_RequestSchema, schema_name="NewAnswer"):
    """An item, and exactly one of `option`, `text`, `correct` and `skip`."""

    item: _BankElementId
    option: _BankElementId | dict[_BankElementId, _BankElementId] | None = Field(
        None, description="An option's id. For a task, by part id, an option's id or typed text."
    )
    text: str | None = Field(
        None, max_length=MAX_ANSWER_LENGTH, description="What was typed, for a typed item."
    )
    correct: bool | None = Field(None, description="Whether the answer was correct. Host only.")
    skip: bool = Field(default=False, description="A skip or a timeout, which is not evidence.")
    revise: bool = Field(default=False, description="Replace an earlier answer. Host only.")

    @model_validator(mode="after")
    def _require_single_answer(self) -> Self:
        is_present = [value is not None for value in (self.option, self.text, self.correct)]
        if sum(is_present) + self.skip != 1:
            raise ValueError("send exactly one of option, text, correct and skip")
        return self

    def to_event(self) -> Event:
        """Return the event to append to the session's log."""
        answer: Answer
        if self.option is not None:
            answer = self.option
        elif self.text is not None:
            answer = self.text
        elif self.skip:
            answer = Mark.SKIPPED
        else:
            answer = Mark.RIGHT if self.correct else Mark.WRONG
        return Event("revised" if self.revise else "answered", self.item, answer)


class OptionResponse(_ProjectionSchema, schema_name="Option"):
    r"""One option of an item. `text` may contain LaTeX between \( \), \[ \], $ $ or $$ $$."""

    id: str
    text: str


class PartResponse(OptionResponse, schema_name="Part"):
    """One observable of a task. Unless `answer_type` is "choice", `options` is empty."""

    answer_type: Literal["choice", "number", "text"]
    options: list[OptionResponse]

    @model_validator(mode="after")
    def _omit_listed_answers(self) -> Self:
        if self.answer_type != "choice":
            self.options = []
        return self


class ItemResponse(PartResponse, schema_name="Item"):
    """A question with `options` or a typed answer, or a task with `parts`."""

    parts: list[PartResponse]
    images: dict[str, str] = Field(
        {},
        description="For each `![alternative text](name)` in its texts, by name, the image's path "
        "on this server. It needs no credential.",
    )


class ResultResponse(_Schema, schema_name="Result"):
    """The result of the answers so far. `diagnosis` is null unless `status` is "diagnosed"."""

    status: Annotated[Status, _INLINE_ALIAS]
    diagnosis: str | None
    leader: str
    tied: list[str]
    confidence: float
    reason: str
    length: int
    scores: dict[str, float]
    posterior: dict[str, float]
    findings: dict[str, Annotated[Finding, _INLINE_ALIAS]]
    marginals: dict[str, dict[str, float]]
    expected: dict[str, float]
    answered: int = Field(description="The answers that count, which excludes skips.")
    correct: int | None = Field(description="On a keyed bank, the number of correct answers.")
    hits: dict[str, int] = Field(description="The answers that show each misconception.")
    unresolved: list[str] = Field(description="The undecided misconceptions, most hits first.")
    names: dict[str, str] = Field({}, description="The name of each key of `findings`.")
    advice: dict[str, str] = Field({}, description="The bank's advice on each, if it has any.")


class StudentSessionResponse(_Schema, schema_name="Place"):
    """A student's view of a session. `item` is null at the end; `answered` includes skips."""

    model_config = ConfigDict(extra="forbid")

    id: str
    item: ItemResponse | None
    answered: int


class HostSessionResponse(StudentSessionResponse, schema_name="State"):
    """The host's view of a session."""

    result: ResultResponse
    bank: str
    version: str
    topic: str | None
    examinee: str | None
    began: datetime
    metadata: dict[str, Any] | None


class SessionCreatedResponse(HostSessionResponse, schema_name="Begun"):
    """A new session. `token` is the student's bearer token, which only a retry returns again."""

    token: str


class SessionPageResponse(_Schema, schema_name="Page"):
    """Sessions, oldest first. Send `next` as `after` for the next page; it is null on the last."""

    sessions: list[HostSessionResponse]
    next: int | None


class SessionLogResponse(_Schema, schema_name="Log"):
    """`saved` is the input of `Session.from_json`, and `steps` the evidence after each answer."""

    saved: dict[str, Any]
    steps: list[dict[str, Any]]


class BankVersionResponse(_Schema, schema_name="Version"):
    """A stored version of a bank. New sessions start on the version that is `served`."""

    name: str
    version: str
    stored: datetime
    served: bool


class DeletionResponse(_Schema, schema_name="Deleted"):
    """The number of sessions deleted."""

    deleted: int


class HealthResponse(_Schema, schema_name="Health"):
    """The server and its database are available."""

    status: Literal["ok"] = "ok"


class ErrorResponse(_Schema, schema_name="Problem"):
    """The cause of an error, and its remedy."""

    detail: str
