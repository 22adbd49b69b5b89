"""The sentences, the tables and the page of a discovery."""

from diagnose.reports.markup import format_plain_text
from diagnose.reports.page import render_template
from diagnose.reports.text import TextTable, format_count
lazy from diagnose.analysis.discovery.proposals import Discovery, Proposal
lazy from diagnose.engine.responses import Responses


def describe_discovery(discovery: Discovery, student_count: int) -> str:
    """Return a sentence with the number of proposals."""
    sample = f"the answers of {format_count(student_count, 'student')}"
    if not discovery.proposals:
        return f"No unlisted pattern is established in {sample}."
    return f"{format_count(len(discovery.proposals), 'unlisted pattern')} found in {sample}."


def describe_proposal(proposal: Proposal) -> str:
    """Return a proposal's number of students and its gain in fit."""
    return (
        f"{format_count(proposal.students, 'student')}; cross-validated gain {proposal.gain:,.1f}"
    )


def build_answer_table(proposal: Proposal) -> TextTable:
    """Tabulate a proposal's answers beside their questions, as plain text."""
    rows = [
        [
            answer.item,
            format_plain_text(answer.question),
            format_plain_text(answer.text),
            f"{answer.students:,}",
        ]
        for answer in proposal.answers
    ]
    return TextTable(["Item", "Question", "Answer", "Students"], rows)


def render_discovery(discovery: Discovery, responses: Responses) -> str:
    """Render a self-contained page with each proposal's answers beside the correct ones."""
    return render_template(
        "discovery.html",
        discovery=discovery,
        summary=describe_discovery(discovery, len(responses)),
        items={item.id: item for item in discovery.bank.items},
        images=discovery.bank.images,
        readings=[responses.reading],
        describe_proposal=describe_proposal,
    )
