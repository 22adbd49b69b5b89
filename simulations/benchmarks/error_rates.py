"""What the default policy tells each kind of student, as rows of a Markdown table.

DIAGNOSE_DATA=... python -m simulations.benchmarks.error_rates [BANK ...]
"""

import os
import sys
from pathlib import Path

import diagnose as dx
from simulations import students

EXAMINEE_COUNT = 10_000
# Arguments of `generate_bank`. No constant of the model was chosen on the last two.
GENERATED_BANKS = ((101, 7, 90, 3), (102, 10, 140, 4), (103, 14, 160, 3))


def print_rates(label: str, bank: dx.Bank) -> None:
    """Print a row for each population."""
    print(f"\n{label}\n| Students | Items | Named | Misnamed | Cleared | No pattern | Undecided |")
    populations = students.build_populations(bank)
    for name, population in populations.items():
        length, *shares = students.measure_outcomes(bank, population, EXAMINEE_COUNT)
        print(f"| {name} | {length:.1f} | {' | '.join(f'{share:.1%}' for share in shares)} |")
    share = students.measure_false_refutations(bank, populations["two"], 2000)
    print(f"Holders of two with one marked unlikely: {share:.1%}", flush=True)


if __name__ == "__main__":
    for source in sys.argv[1:]:
        print_rates(source, dx.load_bank(source))
    if not sys.argv[1:]:
        path = Path(os.environ["DIAGNOSE_DATA"]) / "keyed-120/bank.csv"
        print_rates("keyed-120", dx.load_bank(path))
        for arguments in GENERATED_BANKS:
            print_rates(f"generate_bank{arguments}", students.generate_bank(*arguments))
