"""Streams stored answers as a CSV file that `load_responses` reads."""

import io
import itertools
from collections.abc import Iterator, Sequence

from fastapi.responses import StreamingResponse

from diagnose.engine.responses import Responses
from diagnose.formats import output, responses
from diagnose.formats.responses.option_digests import compute_option_digests
from diagnose.models.bank import Bank
from diagnose.service.gil import shorten_switch_interval
from diagnose.service.state import Service
from diagnose.service.storage.banks import BankRepository
from diagnose.service.storage.records import (
    SessionFilter,
    StoredSession,
    convert_timestamp,
    parse_events,
)

# The byte order mark makes spreadsheet programs read the file as UTF-8.
_CSV_HEADER = "\ufeffexaminee,examinee id,item,option,started at,answered at,option digest\r\n"


def stream_answers_csv(
    service: Service, session_filter: SessionFilter, *, include_empty_sessions: bool = False
) -> StreamingResponse:
    """Return a download with one row per answer of the matching sessions.

    The `examinee id` column holds the session's id, which separates sessions with the same name.
    Times are in UTC, and that of a revised answer is the time of its latest revision.
    `option digest` lets `load_responses` follow an option that another version has moved.
    With `include_empty_sessions`, a session with no answers has one row with an empty `item`.
    """
    chunks = (
        _format_batch(service.banks, batch, include_empty_sessions=include_empty_sessions)
        for batch in service.sessions.iter_session_batches(session_filter)
    )
    # Read the first batch now, while a database failure can still set the status code.
    first_chunk = _CSV_HEADER + next(chunks, "")
    return StreamingResponse(
        itertools.chain([first_chunk], chunks),
        headers={"Content-Disposition": 'attachment; filename="answers.csv"'},
        media_type="text/csv",
    )


@shorten_switch_interval()
def _format_batch(
    banks: BankRepository, batch: Sequence[StoredSession], *, include_empty_sessions: bool
) -> str:
    """Return the CSV lines of `batch`, without a header."""
    buffer = io.StringIO()
    rows = _iter_answer_rows(banks, batch)
    output.dump_csv(buffer, (row for row in rows if row["item"] or include_empty_sessions))
    return buffer.getvalue().partition("\n")[2]


def _iter_answer_rows(
    banks: BankRepository, batch: Sequence[StoredSession]
) -> Iterator[dict[str, str]]:
    """Yield the rows of `responses.rows`, decoded with the bank version of each session."""
    for version, group in itertools.groupby(batch, lambda stored: stored.record.bank_version):
        bank = banks.get_bank(version)
        sessions = {stored.record.id: stored for stored in group}
        timestamps = {key: _get_answer_timestamps(bank, stored) for key, stored in sessions.items()}
        answer_records = [(key, stored.extract_answers()) for key, stored in sessions.items()]
        answered_ids = set[str]().union(*timestamps.values())
        digests = compute_option_digests(
            [observable for observable in bank.observables if observable.id in answered_ids]
        )
        for row in responses.rows(Responses.from_records(bank, answer_records)):
            record = sessions[row["examinee"]].record
            answered_at = timestamps[record.id].get(row["item"])
            yield {
                "examinee": record.display_name,
                "examinee id": record.id,
                "item": row["item"],
                "option": row["option"],
                "started at": _format_timestamp(record.started_at),
                "answered at": "" if answered_at is None else _format_timestamp(answered_at),
                "option digest": digests.get((row["item"], row["option"]), ""),
            }


def _get_answer_timestamps(bank: Bank, stored: StoredSession) -> dict[str, int]:
    """Return the timestamp of the latest answer, by the id of each item or task's part."""
    return {
        part.id: change.created_at
        for change in stored.changes
        for event in parse_events([change])
        if event.answer is not None
        for part in bank.items[bank.space.item_indices[event.item]].observables
    }


def _format_timestamp(timestamp: int) -> str:
    return f"{convert_timestamp(timestamp):%Y-%m-%dT%H:%M:%SZ}"
