"""The parameterization of each type of measurement model."""

import functools

from diagnose.calibration.parameterization.base import Parameterization, SampleSizes
from diagnose.calibration.parameterization.keyed import parameterize_keyed
from diagnose.calibration.parameterization.skills import parameterize_skills
from diagnose.calibration.parameterization.table import parameterize_table
from diagnose.engine.responses import Responses
from diagnose.errors import CalibrationError
from diagnose.models.bank import Bank
from diagnose.models.base import MeasurementModel
from diagnose.schema.answers import find_answered


@functools.singledispatch
def parameterize_model(
    model: MeasurementModel, bank: Bank, sample_sizes: SampleSizes
) -> Parameterization:
    """Express a bank as a function of free parameters.

    To make another kind of bank calibratable, decorate a function of this signature with
    `@parameterize_model.register`, and annotate its `model` with the model's class.

    Args:
        model: `bank.model`, whose type selects the implementation.
        bank: The bank whose numbers are the priors and the initial values.
        sample_sizes: The size of the sample. Observables without answers get no parameters.

    Returns:
        The parameterization. The caller finalizes its `parameters`.

    Raises:
        CalibrationError: No implementation is registered for the type of `model`.
    """
    raise CalibrationError(
        f"A bank with a model of type {type(model).__name__} cannot be calibrated, because the "
        f"type has no parameterization; add one with {__name__}.parameterize_model.register"
    )


parameterize_model.register(parameterize_keyed)
parameterize_model.register(parameterize_table)
parameterize_model.register(parameterize_skills)


def check_uncalibrated(bank: Bank) -> None:
    """Raise a `CalibrationError` if `bank`, which is to be the prior, was fitted to answers."""
    if bank.calibrated:
        raise CalibrationError(
            f"The bank is already calibrated ({bank.calibrated}), so any answers that it was "
            "fitted to would count twice. Calibrate the original bank on all the answers; or, if "
            "these are all new, first remove `calibrated` from the bank"
        )


def build_parameterization(responses: Responses) -> Parameterization:
    """Return the finalized parameterization of `responses.bank`.

    Raises:
        CalibrationError: There are no answers, or the bank's model has no parameterization.
    """
    answer_counts = count_answers(responses)
    if not any(answer_counts.values()):
        raise CalibrationError(
            "Calibration requires at least 1 answer, got no answers; check the response file"
        )
    bank = responses.bank
    sample_sizes = SampleSizes(len(responses), answer_counts)
    parameterization = parameterize_model(bank.model, bank, sample_sizes)
    parameterization.parameters.finalize_arrays()
    return parameterization


def count_answers(responses: Responses) -> dict[str, int]:
    """Return the number of answers by observable id, excluding skips."""
    counts = find_answered(responses.codes).sum(0).tolist()
    return {item.id: count for item, count in zip(responses.bank.observables, counts, strict=True)}
