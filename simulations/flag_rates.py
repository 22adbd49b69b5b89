"""Measure how often calibration's checks flag data that are true to the bank.

python -m simulations.flag_rates
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from attrs import evolve

import diagnose as dx
from diagnose.schema.answers import ABSENT
from diagnose.studies.examinee_rows import select_given_answers
from simulations.recovery import Q_MATRIX, sample_dina_bank
from simulations.students import generate_bank

EXAMINEE_COUNT = 1000
SPARSE_SHARE = 0.25

type Design = Callable[[dx.Bank, int], dx.Responses]


class FlagRates(NamedTuple):
    """The share of examinees and of items that are flagged, and of samples with any other flag."""

    persons: float
    items: float
    pairs: float
    wrong_keys: float
    missed_misconceptions: float
    unsound: float


def draw_complete(bank: dx.Bank, seed: int) -> dx.Responses:
    """Return an answer to every item."""
    return dx.draw_responses(bank, EXAMINEE_COUNT, seed=seed)


def draw_sparse(bank: dx.Bank, seed: int) -> dx.Responses:
    """Return a random `SPARSE_SHARE` of the answers."""
    responses = draw_complete(bank, seed)
    is_missing = np.random.default_rng(seed).random(responses.codes.shape) > SPARSE_SHARE
    codes = responses.codes.copy()
    codes[is_missing] = ABSENT
    return evolve(responses, codes=codes)


def draw_adaptive(bank: dx.Bank, seed: int) -> dx.Responses:
    """Return the answers that the default adaptive test asks for."""
    responses = draw_complete(bank, seed)
    examinees = dx.simulate(bank, population=responses).conditions[0].get_examinee_outcomes()
    return select_given_answers(responses, examinees.items, examinees.outcomes.length)


DESIGNS: dict[str, Design] = {
    "complete": draw_complete,
    "sparse": draw_sparse,
    "adaptive": draw_adaptive,
}
BANK_BUILDERS: dict[str, Callable[[int], dx.Bank]] = {
    "keyed": lambda seed: generate_bank(seed, 7, 40, 3),
    "DINA": lambda seed: sample_dina_bank(Q_MATRIX, np.random.default_rng(seed))[0],
}


def measure_flag_rates(
    build_bank: Callable[[int], dx.Bank], design: Design, sample_count: int
) -> FlagRates:
    """Calibrate a new bank on a new sample `sample_count` times, and average the flags."""
    samples = []
    for seed in range(sample_count):
        bank = build_bank(seed)
        calibration = dx.calibrate(bank, design(bank, seed), "em", seed=seed)
        criticism = calibration.criticism
        key_kinds = {warning.kind for warning in criticism.keys}
        samples.append(
            FlagRates(
                persons=len(criticism.flagged_persons) / len(criticism.persons),
                items=len(criticism.flagged_items) / len(criticism.items),
                pairs=bool(criticism.pairs),
                wrong_keys="wrong key" in key_kinds,
                missed_misconceptions="missed misconception" in key_kinds,
                unsound="does not reproduce" in calibration.bank.calibrated,
            )
        )
    return FlagRates(*np.mean(samples, 0).tolist())


def main(sample_count: int = 40) -> None:
    """Print the rates for each bank and design."""
    print("| Bank | Answers |", " | ".join(FlagRates._fields), "|")
    for bank_name, build_bank in BANK_BUILDERS.items():
        for design_name, design in DESIGNS.items():
            rates = measure_flag_rates(build_bank, design, sample_count)
            print(f"| {bank_name} | {design_name} |", *(f"{rate:.1%} |" for rate in rates))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
