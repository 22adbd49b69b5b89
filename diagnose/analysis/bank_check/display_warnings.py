"""The images and formulas of a bank that pages cannot display as their author intended."""

import re
from collections.abc import Iterator, Mapping

from diagnose.errors import Fault
from diagnose.models.bank import Bank
from diagnose.models.texts import iter_texts
from diagnose.schema.images import Image
from diagnose.schema.rich_text import Formula, ImageReference, split_text
from diagnose.typesetting.excerpts import format_excerpt
from diagnose.typesetting.latex import FormulaError
from diagnose.typesetting.mathml import convert_formula

_DELIMITER_PATTERN = re.compile(r"\\[()\[\]]|\\begin\{")


def find_display_warnings(bank: Bank) -> list[Fault]:
    """Return a warning for each missing or undescribed image, and each formula shown as source."""
    warnings = []
    for text, item_id, subject_id in iter_texts(bank.items, bank.subjects.values()):
        location = f"{bank.model.subject_noun} {subject_id!r:.80}" if subject_id else ""
        for message in _describe_problems(text, bank.images):
            warnings.append(Fault(message, item=item_id, location=location))
    return list(dict.fromkeys(warnings))


def _describe_problems(text: str, images: Mapping[str, Image]) -> Iterator[str]:
    """Yield a message for each problem in one text."""
    for segment in split_text(text):
        if isinstance(segment, ImageReference):
            yield from _describe_image_problems(segment, images)
        elif isinstance(segment, Formula):
            try:
                convert_formula(segment)
            except FormulaError as error:
                excerpt = format_excerpt(segment.source)
                yield f"the formula {excerpt} is shown as its source: {error}"
        elif match := _DELIMITER_PATTERN.search(segment):
            yield (
                f"{format_excerpt(segment[match.start() :])} is shown as its source: "
                "its delimiters are unmatched, nested or too far apart"
            )


def _describe_image_problems(
    reference: ImageReference, images: Mapping[str, Image]
) -> Iterator[str]:
    """Yield a message if the image is missing, or has no alternative text."""
    name = format_excerpt(reference.name)
    if not reference.name:
        yield (
            f"the image {format_excerpt(reference.alternative_text)} is missing; "
            "name its file, as in ![A square](square.png)"
        )
    elif reference.name not in images and "://" in reference.name:
        yield f"the image {name} is missing, since URLs are never fetched; save it beside the bank"
    elif reference.name not in images:
        yield f"the image {name} is missing; put that file in the bank's directory"
    elif not reference.alternative_text.strip():
        yield f"the image {name} has no alternative text; describe it between ![ and ]"
