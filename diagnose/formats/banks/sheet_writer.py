"""A bank as a sheet: a keyed bank with one row per option, or a Q-matrix."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

lazy import xlsxwriter

from diagnose.formats.tabular.cell_text import clean_cell
from diagnose.models.bank import Bank
from diagnose.schema.hypotheses import BUILTIN_HYPOTHESES, Hypothesis
from diagnose.schema.items import OTHER_ANSWER, OTHER_ANSWER_PULL, Item, Option

type Row = dict[str, str]

# Each heading's column width, in characters.
_COLUMN_WIDTHS = frozendict(
    item=14, question=50, answer_type=12, topic=18, option=7, text=28, correct=8, misconception=22,
    name=24, description=30, advice=30, feedback=36, prior=8, pull=8, cluster=12, cost=8,
    applies=22, excludes=14,
)  # fmt: skip
_DEFAULT_COLUMN_WIDTH = 12
_REQUIRED_HEADINGS = frozenset((
    "item", "question", "answer_type", "option", "text", "correct", "misconception", "name",
    "advice",
))  # fmt: skip


def format_bank_rows(bank: Bank) -> list[Row]:
    """Return the rows of the bank's sheet, all with the same keys."""
    if all(item.skills for item in bank.items):
        rows = [_format_qmatrix_row(item, bank.subjects) for item in bank.items]
        headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    else:
        rows = _format_keyed_rows(bank)
        used_headings = _REQUIRED_HEADINGS | {key for row in rows for key in row if row[key]}
        headings = [heading for heading in _COLUMN_WIDTHS if heading in used_headings]
    return [{heading: _protect_text(row.get(heading, "")) for heading in headings} for row in rows]


def _format_qmatrix_row(item: Item, skill_ids: Iterable[str]) -> Row:
    """Return an item's fields, then a 0 or 1 for each skill."""
    p_correct = item.options[-1].chances
    return {
        "item": item.id,
        "question": item.text,
        "topic": item.topic,
        "cluster": item.cluster,
        "cost": _format_weight(item.cost),
        "model": item.evidence,
        "guess": _format_probability(p_correct[0]) if p_correct else "",
        "slip": _format_probability(1 - p_correct[-1]) if p_correct else "",
    } | {skill_id: str(int(skill_id in item.skills)) for skill_id in skill_ids}


def _format_probability(probability: float) -> str:
    """Round off the error of `1 - (1 - slip)`."""
    return repr(round(probability, 14))


def _format_keyed_rows(bank: Bank) -> list[Row]:
    """Return a row for each misconception, then a row for each option."""
    hypotheses = [h for h in bank.hypotheses if h != BUILTIN_HYPOTHESES.get(h.id)]
    has_priors = any(hypothesis.prior != 1 for hypothesis in hypotheses)
    if has_priors:
        hypotheses = list(bank.hypotheses)
    rows = [_format_hypothesis(hypothesis, has_priors=has_priors) for hypothesis in hypotheses]
    return rows + [row for item in bank.items for row in _iter_item_rows(item)]


def _protect_text(text: str) -> str:
    """Put a zero-width space before a leading quote, which a reader could take for an escape."""
    return f"\u200b{text}" if text.startswith(("'", "`")) and clean_cell(text) != text else text


def _format_hypothesis(hypothesis: Hypothesis, *, has_priors: bool) -> Row:
    return {
        "misconception": hypothesis.id,
        "name": hypothesis.name,
        "description": hypothesis.description,
        "advice": hypothesis.advice,
        "prior": repr(float(hypothesis.prior)) if has_priors else "",
    }


def _iter_item_rows(item: Item) -> Iterator[Row]:
    """Yield the item's rows. Each has the item's id, and only the first has its other fields."""
    item_cells = {
        "question": item.text,
        "answer_type": item.answer_type,
        "topic": item.topic,
        "cluster": item.cluster,
        "cost": _format_weight(item.cost),
        "applies": "; ".join(item.applies),
        "excludes": "; ".join(item.excludes),
    }
    for option in item.options:
        if item.is_typed and option == Option(OTHER_ANSWER, pull=OTHER_ANSWER_PULL):
            continue
        yield item_cells | {
            "item": item.id,
            "option": option.id,
            "text": option.text,
            "correct": "yes" if option.correct else "",
            "misconception": "; ".join(option.keys),
            "feedback": option.feedback,
            "pull": _format_weight(option.pull),
        }
        item_cells = {}


def _format_weight(weight: float) -> str:
    return "" if weight == 1 else repr(float(weight))


def write_workbook(path: Path, rows: Sequence[Row]) -> None:
    """Write `rows` to an XLSX file whose columns are text, so that 1/2 never becomes a date."""
    with path.open("wb") as file, xlsxwriter.Workbook(file, {"in_memory": True}) as workbook:
        worksheet = workbook.add_worksheet("Bank")
        text_format = workbook.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        heading_format = workbook.add_format({"bold": True, "bottom": 1})
        for column, heading in enumerate(rows[0]):
            width = _COLUMN_WIDTHS.get(heading, _DEFAULT_COLUMN_WIDTH)
            worksheet.set_column(column, column, width, text_format)
            worksheet.write_string(0, column, heading, heading_format)
        for row_index, row in enumerate(rows, 1):
            for column, text in enumerate(row.values()):
                if text:
                    worksheet.write_string(row_index, column, text, text_format)
        worksheet.freeze_panes(1, 1)
