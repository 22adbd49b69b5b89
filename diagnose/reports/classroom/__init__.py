"""The class report. This module renders its page; `export` gives its CSV rows and JSON data."""

import functools
from collections.abc import Sequence

from diagnose.analysis.classroom.students import Placement
from diagnose.analysis.classroom.summary import Classroom
from diagnose.engine.classification import FINDING_PROBABILITY, classify_subject
from diagnose.engine.policy import Policy
from diagnose.engine.responses import Responses
from diagnose.models.bank import Bank, is_keyless
from diagnose.reports.classroom.entries import ClassReport, StudentEntry
from diagnose.reports.page import render_template
from diagnose.reports.reading import describe_reading_warnings
from diagnose.reports.text import KEYLESS_ADVICE, format_list, format_quoted_names, get_display_name

PAGE_LIMITS = frozendict(students=200, names=40, groups=24, subjects=40, columns=14, options=10)
"""The maximum length of each list on the page. The page states every truncation."""

_STATUS_CELLS = frozendict(
    {
        "likely": ("found", "●"),
        "leaning": ("leaning", "◐"),
        "unlikely": ("", "○"),
        "undecided": ("", "?"),
        "not tested": ("", "–"),
    }
)


def page(responses: Responses, *, title: str = "") -> str:
    """Score a class's answers, and render the report for its teacher.

    Args:
        responses: The class's answers.
        title: The page's heading. Defaults to the bank's name.

    Returns:
        A self-contained, printable HTML document.
    """
    return render_report(ClassReport(Classroom(responses)), title=title)


def render_report(report: ClassReport, *, title: str = "", notices: Sequence[str] = ()) -> str:
    """Render the page of a class that is already scored, with `notices` under its heading."""
    bank = report.bank
    classroom = report.classroom
    reading_warnings = describe_reading_warnings(classroom.reading) if classroom.reading else []
    if is_keyless(bank):
        notices = [KEYLESS_ADVICE, *notices]
    return render_template(
        "classroom.html",
        report=report,
        classroom=classroom,
        bank=bank,
        images=bank.images,
        wording=report.wording,
        title=title or bank.name,
        notices=[*notices, *reading_warnings],
        readings=[classroom.reading],
        limits=PAGE_LIMITS,
        finding_probability=FINDING_PROBABILITY,
        evidence_ratio=Policy().evidence_ratio,
        ungrouped_students=report.get_entries(classroom.ungrouped_students),
        untested_students=report.get_entries(classroom.select_students(Placement.NOT_TESTED)),
        untested_names=[
            get_display_name(bank, subject_id) for subject_id in classroom.untested_ids
        ],
        has_search=len(report.students) > PAGE_LIMITS["names"],
        format_list=format_list,
        format_quoted_names=functools.partial(format_quoted_names, bank),
        get_display_name=functools.partial(get_display_name, bank),
        format_grid_cell=functools.partial(_format_grid_cell, bank),
    )


def _format_grid_cell(bank: Bank, student: StudentEntry, subject_id: str) -> tuple[str, str]:
    """Return the CSS class and the text of a cell in the grid of students by subjects."""
    summary = student.summary
    status, level = classify_subject(summary.result, summary.classifications, subject_id)
    if not level:
        return _STATUS_CELLS[status]
    is_top_level = level == bank.subjects[subject_id].levels[-1]
    if status == "leaning":
        return ("" if is_top_level else "leaning"), f"{level}?"
    return ("sure" if is_top_level else "found"), level
