"""A bank, with the account of what its file contained and it does not."""

from collections.abc import Sequence
lazy import logging

from attrs import frozen

from diagnose.errors import Fault
from diagnose.models.bank import Bank

_MAX_LOGGED_NOTICES = 10


@frozen
class LoadedBank:
    """The result of `import_bank`. `str(fault)` gives a fault's location, item and message.

    Attributes:
        bank: The bank.
        skipped: One fault for each question that is not in the bank, with the reason.
        losses: Whatever else was left out or changed, such as a missing image.
    """

    bank: Bank
    skipped: tuple[Fault, ...] = ()
    losses: tuple[Fault, ...] = ()

    @property
    def notices(self) -> tuple[Fault, ...]:
        """`skipped`, followed by `losses`."""
        return self.skipped + self.losses


def log_notices(notices: Sequence[Fault], listing_command: str) -> None:
    """Log the first few `notices` as one warning. `listing_command` prints all of them."""
    if not notices:
        return
    lines = [str(notice) for notice in notices[:_MAX_LOGGED_NOTICES]]
    if (remaining_count := len(notices) - len(lines)) > 0:
        lines.append(f"... and {remaining_count:,} more, which `{listing_command}` lists")
    logging.getLogger("diagnose").warning("%s", "\n".join(lines))
