"""Class reports on stored sessions, which a child process reads, scores and renders."""

import contextlib
import json
from collections.abc import Mapping
from typing import NamedTuple

from attrs import evolve

from diagnose.analysis.classroom.summary import Classroom
from diagnose.engine.event_log import parse_session
from diagnose.engine.policy import Policy
from diagnose.engine.responses import Responses
from diagnose.reports.classroom import render_report
from diagnose.reports.classroom.entries import ClassReport
from diagnose.reports.classroom.export import serialize_report
from diagnose.reports.text import format_count
from diagnose.service.errors import NotFoundError
from diagnose.service.session_groups import label_sessions
from diagnose.service.state import Service, Settings
from diagnose.service.storage.records import SessionFilter, StoredSession
from diagnose.service.students import MAX_SESSIONS_PER_CLASS

MAX_SESSIONS_PER_REPORT = MAX_SESSIONS_PER_CLASS


class _ReportedSession(NamedTuple):
    id: str
    label: str
    is_finished: bool
    has_default_scoring: bool


class _GroupReport(NamedTuple):
    """A report, with the session of each of its students.

    Attributes:
        report: The report.
        sessions: An entry for each of `report.students`.
        omitted_count: The group's sessions that are too old, or on other items or keys.
    """

    report: ClassReport
    sessions: list[_ReportedSession]
    omitted_count: int


async def render_class_report(service: Service, session_filter: SessionFilter, title: str) -> str:
    """Return a self-contained HTML report on the latest `MAX_SESSIONS_PER_REPORT` sessions.

    Args:
        service: The worker's service.
        session_filter: Selects the sessions. Of these, the report covers the ones that have the
            fingerprint and topic of the newest.
        title: The page's heading.

    Raises:
        NotFoundError: If no session matches.
        JobError: If the report exceeds its time limit.
    """
    return await service.report_jobs.run_job(_render_html, service.settings, session_filter, title)


async def serialize_class_report(service: Service, session_filter: SessionFilter) -> str:
    """Return the report of `render_class_report` as JSON text."""
    return await service.report_jobs.run_job(_render_json, service.settings, session_filter)


def _render_html(settings: Settings, session_filter: SessionFilter, title: str) -> str:
    report, sessions, omitted_count = _build_report(settings, session_filter)
    report.students = [
        evolve(entry, label=session.label + ("" if session.is_finished else " (not finished)"))
        for entry, session in zip(report.students, sessions, strict=True)
    ]
    # Its remedy is a command-line option. Here the cause is unfinished tests, which have a notice.
    report.partial_test_text = ""
    notices = []
    if unfinished_count := sum(not session.is_finished for session in sessions):
        notices.append(
            f"Not finished: {unfinished_count:,} of {format_count(len(sessions), 'test')}. "
            "The report uses the answers so far."
        )
    if custom_count := sum(not session.has_default_scoring for session in sessions):
        notices.append(
            f"Given with other settings: {format_count(custom_count, 'test')}. Their results "
            "follow their own prior, scorer and stopping rule, which may be stricter or laxer "
            "than the default ones."
        )
    if omitted_count:
        notices.append(
            f"Left out: {format_count(omitted_count, 'test')}. A report covers the latest "
            f"{MAX_SESSIONS_PER_REPORT:,} on one set of items and keys."
        )
    return render_report(report, title=title, notices=notices)


def _render_json(settings: Settings, session_filter: SessionFilter) -> str:
    report, sessions, omitted_count = _build_report(settings, session_filter)
    data = serialize_report(report)
    for student, session in zip(data["students"], sessions, strict=True):
        student.update(session=session.id, finished=session.is_finished)
    return json.dumps(data | {"omitted": omitted_count})


def _build_report(settings: Settings, session_filter: SessionFilter) -> _GroupReport:
    """Score the sessions, using a connection of its own so that no answer queues behind it."""
    service = Service(settings)
    with contextlib.closing(service.database):
        newest_sessions = service.sessions.list_latest_sessions(session_filter, 1)
        if not newest_sessions:
            raise NotFoundError("There are no tests to report on yet.")
        newest_record = newest_sessions[0].record
        report_filter = evolve(
            session_filter,
            fingerprint=service.banks.get_fingerprint(newest_record.bank_version),
            topic=newest_record.topic,
            before_serial=newest_record.serial + 1,
        )
        stored_sessions = service.sessions.list_latest_sessions(
            report_filter, MAX_SESSIONS_PER_REPORT
        )
        group_filter = evolve(session_filter, fingerprint=None, topic=None)
        labels = label_sessions(service, group_filter, stored_sessions)
        omitted_count = service.sessions.count_sessions(group_filter) - len(stored_sessions)
        bank = service.banks.get_bank(newest_record.bank_version, newest_record.topic)
        default_components = Policy().to_dict()
        sessions = [
            _ReportedSession(
                stored.record.id,
                label,
                stored.is_finished,
                _has_scoring(stored, default_components),
            )
            for stored, label in zip(stored_sessions, labels, strict=True)
        ]
        answer_records = [
            (stored.record.display_name, stored.extract_answers()) for stored in stored_sessions
        ]
        # With the default scoring, one batch gives the same results as replaying each session.
        results = None
        if not all(session.has_default_scoring for session in sessions):
            snapshots = map(service.session_manager.restore_session, stored_sessions)
            results = (snapshot.session.result() for snapshot in snapshots)
        classroom = Classroom(Responses.from_records(bank, answer_records), results)
    return _GroupReport(ClassReport(classroom), sessions, max(0, omitted_count))


def _has_scoring(stored: StoredSession, components: Mapping[str, str]) -> bool:
    """Return whether a session has no prior, and the scorer and rule in `components`."""
    header, _ = parse_session(stored.record.initial_state)
    is_same_policy = all(header["policy"][key] == components[key] for key in ("scorer", "stop"))
    return is_same_policy and not header["prior"]
