"""Construction of a `Bank` from the fields in a `BankBuilder`."""

from collections.abc import Mapping
from statistics import fmean

from attrs import evolve

from diagnose.errors import BankError, Fault
from diagnose.formats.banks.builder import BankBuilder, Fields
from diagnose.models.bank import Bank
from diagnose.models.keyed.model import Keyed
from diagnose.models.skills.model import Skills
from diagnose.models.skills.qmatrix import DEFAULT_SLIP, apply_guess_and_slip
from diagnose.models.table import Table
from diagnose.schema.hypotheses import BUILTIN_HYPOTHESES, Hypothesis
from diagnose.schema.items import Item, Option
from diagnose.schema.skills import Skill


def assemble_bank(builder: BankBuilder, name: str) -> Bank:
    """Build and validate the bank.

    Args:
        builder: The contents of all the sheets.
        name: The bank's name.

    Returns:
        A skills bank if `builder` has a Q-matrix, a table bank if it has probabilities, and
        otherwise a keyed bank.

    Raises:
        BankError: If the bank is invalid. The faults have no location.
    """
    items = [_build_item(builder, item_id) for item_id in builder.items]
    if builder.is_qmatrix:
        return Bank(items, (), _build_skills_model(builder), name)
    if builder.has_probabilities:
        return Bank(items, _build_hypotheses(builder, {}), Table(), name)
    return Bank(items, _build_hypotheses(builder, BUILTIN_HYPOTHESES), Keyed(), name)


def _build_skills_model(builder: BankBuilder) -> Skills:
    """Build the model. Profiles of weight 0 are omitted, unless all are, which it rejects."""
    skills = [Skill(skill_id, **fields) for skill_id, fields in builder.subjects.items()]
    weights = {profile: weight for profile, weight in builder.profile_weights.items() if weight}
    return Skills(skills, profiles=weights or builder.profile_weights)


def _build_hypotheses(builder: BankBuilder, builtins: Mapping[str, Hypothesis]) -> list[Hypothesis]:
    """Build the subjects, then `builtins`. The default prior is the mean of the given priors."""
    priors = [fields["prior"] for fields in builder.subjects.values() if "prior" in fields]
    default_prior = fmean(priors) if priors else 1.0
    hypotheses = []
    for hypothesis_id in {**builder.subjects, **builtins}:
        fields: Fields = {"prior": default_prior, **builder.subjects.get(hypothesis_id, {})}
        if hypothesis_id in builtins:
            hypotheses.append(evolve(builtins[hypothesis_id], **fields))
        else:
            hypotheses.append(Hypothesis(hypothesis_id, **fields))
    return hypotheses


def _build_item(builder: BankBuilder, item_id: str) -> Item:
    """Build an item. Its skills default to the keys of its correct options."""
    fields: Fields = builder.items[item_id] | {"evidence": builder.get_rule(item_id)}
    error_rates = {name: fields.pop(name) for name in ("guess", "slip") if name in fields}
    options = [
        _build_option(builder, option_id, option_fields)
        for option_id, option_fields in builder.options[item_id].items()
    ]
    if builder.is_qmatrix and "skills" not in fields:
        correct_keys = (key for option in options if option.correct for key in option.keys)
        fields["skills"] = list(dict.fromkeys(correct_keys))
    item = Item(item_id, options=options, **fields)
    if not error_rates:
        return item
    if item.evidence in ("", "mcdina"):
        message = (
            "guess and slip require a Q-matrix model other than mcdina; set one, or remove them"
        )
        raise BankError(Fault(message, item_id, field=next(iter(error_rates))))
    return _apply_error_rates(item, **error_rates)


def _build_option(builder: BankBuilder, option_id: str, fields: Fields) -> Option:
    """Build an option, with its probabilities in the order of the bank's subjects."""
    if probabilities := fields.get("chances"):
        ordered = [probabilities[name] for name in builder.subjects if name in probabilities]
        fields = fields | {"chances": ordered}
    return Option(option_id, **fields)


def _apply_error_rates(item: Item, guess: float = DEFAULT_SLIP, slip: float = DEFAULT_SLIP) -> Item:
    """Set the probabilities, divided evenly among the correct and among the incorrect options."""
    binary_item = apply_guess_and_slip(item, guess, slip)
    if not item.options:
        return binary_item
    incorrect_outcome, correct_outcome = binary_item.options
    outcomes = [option.correct for option in item.options]
    options = []
    for option in item.options:
        totals = (correct_outcome if option.correct else incorrect_outcome).chances
        option_count = outcomes.count(option.correct)
        options.append(evolve(option, chances=[total / option_count for total in totals]))
    return evolve(item, options=options)
