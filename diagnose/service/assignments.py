"""Which banks a teacher may assign to a class, whose students see them on the service's pages."""

from diagnose.engine.session import Session
from diagnose.errors import BankError
from diagnose.models.bank import Bank, require_keys
from diagnose.reports.text import format_list
from diagnose.service.state import Service


def find_assignment_fault(bank: Bank) -> str:
    """Return the reason why students could not take `bank` on a page, or ""."""
    try:
        require_keys(bank)
    except BankError as error:
        return str(error)
    if unworded_ids := [item.id for item in bank.observables if not item.text.strip()]:
        return (
            f"Students cannot take {bank.name}, because it has no wording for "
            f"{format_list(unworded_ids, max_count=4)}. Add the text to the bank."
        )
    return ""


def list_assignable_banks(service: Service, owner_id: str) -> dict[str, tuple[str, ...]]:
    """Return the topics of each served bank that `owner_id` may assign, by bank name."""
    topics_by_bank = {}
    for bank_name, version in service.list_served_versions(owner_id).items():
        bank = service.banks.get_bank(version)
        if not find_assignment_fault(bank):
            topics_by_bank[bank_name] = bank.topics
    return topics_by_bank


def split_bank_and_topic(bank_and_topic: str) -> tuple[str, str]:
    """Return the bank name and the topic, or "", in an option value of test_options.html."""
    bank_name, _, topic = bank_and_topic.partition("\t")
    return bank_name, topic


def resolve_assignment(service: Service, owner_id: str, bank_name: str, topic: str | None) -> str:
    """Return `topic` as the served bank spells it, if a student could start that test.

    Raises:
        BankError: If the bank is not served, has no such topic, or cannot be shown to students.
        PolicyError: If the server's policy is invalid for the bank.
    """
    version, topic = service.resolve_bank(owner_id, bank_name, topic)
    bank = service.banks.get_bank(version, topic)
    if fault := find_assignment_fault(bank):
        raise BankError(fault)
    Session(bank, service.policy)
    return topic
