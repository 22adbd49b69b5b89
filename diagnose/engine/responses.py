"""Many examinees' recorded answers."""

from collections.abc import Iterable, Mapping
from typing import Self

import numpy as np
from attrs import field, frozen
from numpy.typing import NDArray

from diagnose.engine.reading import Reading
from diagnose.errors import AnswerError, suggest_name
from diagnose.models.bank import Bank
from diagnose.numerics.arrays import IntArray, find_cells
from diagnose.schema.answers import (
    ABSENT,
    RIGHT,
    SKIPPED,
    WRONG,
    Answer,
    decode_answer,
    encode_answer,
    get_task_radix,
)
from diagnose.schema.fields import to_tuple
from diagnose.schema.items import Item

_LAST_RANK = np.int64(2**31 - 1)


@frozen(eq=False, repr=False)
class Responses:
    """A table of recorded answers. `load_responses` builds one from a file or a data frame.

    Attributes:
        bank: The bank that was answered.
        examinees: Each examinee's name. Names need not be unique.
        codes: An option's index, a mark's code or `ABSENT`, of shape (examinee, observable).
        order: Keys that sort each examinee's answers as given. It has the shape of `codes`, or one
            row for all.
        texts: What was typed, as an object array with the shape of `codes` and None elsewhere. It
            is None if nothing was typed.
        reading: How `load_responses` read the source, and what it ignored. Otherwise None.
    """

    bank: Bank
    examinees: tuple[str, ...] = field(converter=to_tuple)
    codes: IntArray
    order: IntArray
    texts: NDArray[np.object_] | None = None
    reading: Reading | None = None

    def __len__(self) -> int:
        return len(self.examinees)

    def __repr__(self) -> str:
        return f"<Responses of {len(self)} examinees to {self.bank!r}>"

    @classmethod
    def from_records(cls, bank: Bank, records: Iterable[tuple[str, Mapping[str, Answer]]]) -> Self:
        """Build the table from each examinee's answers.

        Args:
            bank: The bank that was answered.
            records: Pairs of a name and answers by item id, as `Session.answers` gives them.

        Returns:
            The table.

        Raises:
            AnswerError: If an item or option is unknown.
        """
        observables = bank.observables
        columns = {part.id: column for column, part in enumerate(observables)}
        tasks = {item.id: item for item in bank.items if item.parts}
        records = list(records.items() if isinstance(records, Mapping) else records)
        codes = np.full((len(records), len(observables)), ABSENT, np.int8)
        order = np.zeros(codes.shape, np.int32)
        has_typed_items = any(part.is_typed for part in observables)
        texts = np.full(codes.shape, None) if has_typed_items else None
        for row, (name, answers) in enumerate(records):
            for rank, (part_id, answer) in enumerate(_flatten_tasks(answers, tasks).items()):
                if part_id not in columns:
                    remedy = suggest_name(part_id, columns)
                    raise AnswerError(f"Examinee {name!r}: there is no item {part_id!r}; {remedy}")
                column = columns[part_id]
                try:
                    codes[row, column] = encode_answer(observables[column], answer)
                except AnswerError as error:
                    raise AnswerError(f"Examinee {name!r}: {error}") from None
                order[row, column] = rank
                if texts is not None and observables[column].is_typed and isinstance(answer, str):
                    texts[row, column] = answer
        return cls(bank, [name for name, _ in records], codes, order, texts)

    def answers(self, examinee: int) -> dict[str, Answer]:
        """Get one examinee's answers.

        Args:
            examinee: The examinee's index.

        Returns:
            The answers by item or part id, in the order given.
        """
        observables = self.bank.observables
        codes = self.codes[examinee]
        columns = np.flatnonzero(codes != ABSENT)
        ranks = self.order[examinee % len(self.order), columns]
        answers = {}
        for column in columns[ranks.argsort(kind="stable")]:
            part = observables[column]
            text = None if self.texts is None else self.texts[examinee, column]
            answers[part.id] = text or decode_answer(part, int(codes[column]))
        return answers

    def take_examinees(self, indices: IntArray) -> Responses:
        """Return the answers of the examinees at `indices`."""
        order = self.order[indices] if len(self.order) > 1 else self.order
        names = [self.examinees[index] for index in indices]
        texts = None if self.texts is None else self.texts[indices]
        return Responses(self.bank, names, self.codes[indices], order, texts)

    def align_to_bank(self, bank: Bank) -> Responses:
        """Restrict the answers to another bank, such as one topic.

        Args:
            bank: A bank whose items all occur in this one, with the same options.

        Returns:
            The answers to its items.

        Raises:
            AnswerError: If it has an item that this bank lacks.
        """
        if bank is self.bank:
            return self
        known_columns = {
            _get_outline(part): column for column, part in enumerate(self.bank.observables)
        }
        columns = []
        for part in bank.observables:
            column = known_columns.get(_get_outline(part))
            if column is None:
                raise AnswerError(
                    f"The answers were read for a bank that lacks item {part.id!r} or its "
                    "options; read them for this one"
                )
            columns.append(column)
        texts = None if self.texts is None else self.texts[:, columns]
        return Responses(
            bank,
            self.examinees,
            self.codes[:, columns],
            self.order[:, columns],
            texts,
            self.reading,
        )

    def get_item_order(self) -> IntArray:
        """Return each examinee's item indices as given, padded with at least one -1."""
        codes, order = self.get_item_codes()
        rows, columns = find_cells(codes != ABSENT)
        lengths = np.bincount(rows, minlength=len(codes))
        is_filled = np.arange(lengths.max() + 1) < lengths[:, None]
        items = np.full(is_filled.shape, -1)
        items[is_filled] = columns
        ranks = np.full(is_filled.shape, np.inf)
        ranks[is_filled] = np.broadcast_to(order, codes.shape)[rows, columns]
        return np.take_along_axis(items, ranks.argsort(1, kind="stable"), 1)

    def get_item_codes(self) -> tuple[IntArray, IntArray]:
        """Return `codes` and `order` by item, with each task's parts joined into one code."""
        if self.bank.observables == self.bank.items:
            return self.codes, self.order
        codes = np.empty((len(self), len(self.bank.items)), np.int64)
        order = np.empty_like(codes)
        start = 0
        for index, item in enumerate(self.bank.items):
            columns = slice(start, start + len(item.observables))
            start = columns.stop
            digits = self.codes[:, columns].astype(np.int64)
            order[:, index] = np.where(digits == ABSENT, _LAST_RANK, self.order[:, columns]).min(1)
            codes[:, index] = _join_part_codes(item, digits) if item.parts else digits[:, 0]
        return codes, order


def _get_outline(part: Item) -> tuple[object, ...]:
    """Return all that determines what an observable's codes mean."""
    return part.id, part.answer_type, *(decode_answer(part, c) for c in range(len(part.options)))


def _flatten_tasks(answers: Mapping[str, Answer], tasks: Mapping[str, Item]) -> dict[str, Answer]:
    """Key the answers by observable. A mark on a task applies to each of its parts."""
    flat: dict[str, Answer] = {}
    for item_id, answer in answers.items():
        if isinstance(answer, Mapping):
            flat |= answer
        elif item_id in tasks:
            flat |= {part.id: answer for part in tasks[item_id].parts}
        else:
            flat[item_id] = answer
    return flat


def _join_part_codes(task: Item, digits: IntArray) -> IntArray:
    """Return each examinee's task code, from part codes of shape (examinee, part)."""
    if np.isin(digits, (RIGHT, WRONG)).any():
        raise AnswerError(f"The parts of task {task.id!r} take options, not right or wrong alone")
    radix = get_task_radix(task)
    is_blank = np.isin(digits, (ABSENT, SKIPPED))
    joined = np.where(is_blank, SKIPPED, digits) % radix @ radix ** np.arange(len(task.parts))
    return np.where(is_blank.all(1), digits.max(1), joined)
