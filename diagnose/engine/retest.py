"""An earlier result, as the prior of a later test."""

from diagnose.engine.result import Result
from diagnose.errors import PolicyError
from diagnose.inference.prior import Prior
from diagnose.models.bank import Bank


def convert_to_prior(bank: Bank, result: Result) -> Prior:
    """Return an earlier result as a prior. What it did not cover keeps the bank's own prior."""
    space = bank.space
    levels = {variable.id: variable.levels for variable in space.variables}
    earlier_levels = {skill_id: tuple(marginal) for skill_id, marginal in result.marginals.items()}
    if space.is_exclusive and list(levels.items()) == list(earlier_levels.items()):
        bank_prior = space.label_values(space.create_prior_belief().posterior[0])
        shared = {name: p for name, p in result.posterior.items() if name in bank_prior}
        if total := sum(shared.values()):
            scale = sum(bank_prior[name] for name in shared) / total
            return {name: p * scale for name, p in shared.items()}
    shared_ids = [key for key in levels if earlier_levels.get(key) == levels[key]]
    if not shared_ids:
        raise PolicyError("The earlier result says nothing of this bank's hypotheses or skills")
    return {skill_id: result.marginals[skill_id] for skill_id in shared_ids}
