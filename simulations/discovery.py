"""Measure how often discovery recovers a removed misconception, and how often it invents one."""

import time

from attrs import evolve

import diagnose as dx
from simulations.students import generate_bank

RUN_COUNT = 100
TYPED_RUN_COUNT = 40
MIN_OVERLAP = 0.8


def remove_keys(bank: dx.Bank, removed_ids: set[str]) -> dx.Bank:
    """Return `bank` without the misconceptions in `removed_ids`."""
    items = [
        evolve(
            item,
            options=[
                evolve(option, keys=[key for key in option.keys if key not in removed_ids])
                for option in item.options
            ],
        )
        for item in bank.items
    ]
    hypotheses = [hypothesis for hypothesis in bank.hypotheses if hypothesis.id not in removed_ids]
    return evolve(bank, items=items, hypotheses=hypotheses)


def discover_in_sample(
    seed: int, removed_ids: set[str], population: str = "Consistent(0.8)"
) -> tuple[dx.Bank, list[set[tuple[str, str]]]]:
    """Return a bank of 30 items, and the answers of each proposal from 300 students."""
    bank = generate_bank(seed, 7, 30, 3)
    responses = dx.draw_responses(bank, 300, population=population, seed=seed)
    reduced_bank = remove_keys(bank, removed_ids)
    discovery = dx.discover_misconceptions(reduced_bank, evolve(responses, bank=reduced_bank))
    return bank, [{(a.item, a.option) for a in p.answers} for p in discovery.proposals]


def check_recovery(seed: int) -> bool:
    """Return whether the first proposal is the removed misconception, by precision and recall."""
    bank, groups = discover_in_sample(seed, {"m0"})
    expected = {(item.id, o.id) for item in bank.items for o in item.options if "m0" in o.keys}
    return any(
        len(group & expected) >= MIN_OVERLAP * max(len(group), len(expected))
        for group in groups[:1]
    )


def main() -> None:
    """Print the rates, and the time for a large class."""
    seeds = range(2000, 2000 + RUN_COUNT)
    print(f"Recovered: {sum(map(check_recovery, seeds))} of {RUN_COUNT}")
    for population in ("Consistent(0.8)", "AsModelled", "Sometimes(0.6)", "TwoMisconceptions"):
        count = sum(bool(discover_in_sample(seed, set(), population)[1]) for seed in seeds)
        print(f"False proposals, {population}: {count} of {RUN_COUNT}")
    bank = dx.load_bank("subtraction-typed")
    samples = (dx.draw_responses(bank, 500, seed=seed) for seed in seeds[:TYPED_RUN_COUNT])
    count = sum(bool(dx.discover_misconceptions(bank, sample).proposals) for sample in samples)
    print(f"False proposals, subtraction-typed: {count} of {TYPED_RUN_COUNT}")
    bank = generate_bank(0, 10, 100, 3)
    unkeyed_bank = remove_keys(bank, {hypothesis.id for hypothesis in bank.hypotheses})
    responses = evolve(dx.draw_responses(bank, 10_000, seed=0), bank=unkeyed_bank)
    start = time.process_time()
    count = len(dx.discover_misconceptions(unkeyed_bank, responses).proposals)
    print(f"10,000 by 100: {count} proposals of 10 in {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    main()
