"""Write the tutorial's sample files: two tests on adding fractions, and simulated answers.

python simulations/tutorial_class.py docs/samples
"""

import itertools
import math
import random
import sys
from fractions import Fraction
from pathlib import Path

from diagnose.formats.output import write_csv

CORRECT = "correct"
# Each rule's (numerator, denominator) for a/b + c/d. The bank has no key for `multiply`.
RULES = {
    CORRECT: lambda a, b, c, d: (a + c, b) if b == d else (a * d + c * b, b * d),
    "across": lambda a, b, c, d: (a + c, b + d),
    "larger": lambda a, b, c, d: (a + c, max(b, d)),
    "unscaled": lambda a, b, c, d: (a + c, b * d),
    "whole": lambda a, b, c, d: (a + c, d),
    "multiply": lambda a, b, c, d: (a * c, b * d),
}
# The name, description and advice of each keyed rule.
MISCONCEPTIONS = {
    "across": (
        "Adds tops and bottoms",
        "Treats a fraction as two whole numbers, so 1/2 + 1/3 is 2/5.",
        "Shade a half and a third of one strip. Can the total be 2/5, which is less than the half?",
    ),
    "larger": (
        "Keeps the larger denominator",
        "Adds the numerators over the larger denominator, so 1/2 + 1/3 is 2/3.",
        "On a fraction wall, show that a half is not one third. Rename both as sixths, then add.",
    ),
    "unscaled": (
        "Does not scale the numerators",
        "Finds a common denominator but leaves the numerators, so 1/2 + 1/3 is 2/6.",
        "Write each equivalent fraction on its own line, and check it by drawing, before adding.",
    ),
    "whole": (
        "Adds a whole number to the top",
        "Adds the whole number to the numerator, so 2 + 1/3 is 3/3.",
        "Count along a number line in thirds. How many thirds make two wholes?",
    ),
}
# The operands (a, b, c, d) of each question, and the rules that give its distractors.
QUESTIONS = [
    ((1, 2, 1, 3), ("across", "larger", "unscaled")),
    ((2, 7, 3, 7), ("across", "unscaled", "multiply")),
    ((1, 4, 2, 5), ("across", "larger", "multiply")),
    ((2, 3, 1, 5), ("larger", "unscaled", "multiply")),
    ((1, 2, 2, 7), ("across", "larger", "unscaled")),
    ((1, 5, 3, 5), ("across", "unscaled", "multiply")),
    ((3, 4, 1, 7), ("larger", "unscaled", "multiply")),
    ((2, 1, 3, 8), ("whole", "across", "multiply")),
    ((2, 5, 1, 2), ("across", "larger", "unscaled")),
    ((3, 1, 2, 7), ("whole", "across", "multiply")),
]
# The number of pupils who hold each set of rules. None denotes a pupil who always guesses.
PUPIL_COUNTS = {
    (): 9,
    ("across",): 6,
    ("larger",): 4,
    ("unscaled",): 3,
    ("larger", "unscaled"): 1,
    None: 1,
    ("multiply",): 4,
}
CONSISTENCY = 0.85
OPTION_IDS = "ABCD"
# The test without keys, and the weight of each set of rules among those who take it.
EXAM_QUESTION_COUNT = 24
EXAM_PUPIL_COUNT = 300
EXAM_RULES = ("across", "larger", "unscaled", "multiply")
EXAM_WEIGHTS = {(): 40, ("across",): 25, ("larger",): 16, ("unscaled",): 10, None: 9}


def _format_fraction(numerator: int, denominator: int) -> str:
    """Format with U+2044, because a spreadsheet converts 2/3 to a date."""
    return f"{numerator}\N{FRACTION SLASH}{denominator}" if denominator > 1 else str(numerator)


def _build_question_row(
    item_id: str, operands: tuple[int, ...], option_ids: dict[str, str]
) -> dict[str, str]:
    """Build a row of the bank sheet, given each rule's option id."""
    question = f"What is {_format_fraction(*operands[:2])} + {_format_fraction(*operands[2:])}?"
    row = {"Item": item_id, "Question": question}
    for rule, option_id in option_ids.items():
        row[option_id] = _format_fraction(*RULES[rule](*operands))
    row["Correct"] = option_ids[CORRECT]
    for rule, option_id in option_ids.items():
        row[f"Misconception {option_id}"] = rule if rule in MISCONCEPTIONS else ""
    return row


def _sample_answer(
    rules: tuple[str, ...] | None, option_ids: dict[str, str], rng: random.Random
) -> str:
    """Sample the option id that a pupil who holds `rules` selects."""
    if rules is None or rng.random() > (4 * CONSISTENCY - 1) / 3:
        return rng.choice(OPTION_IDS)
    applicable_rules = [rule for rule in rules if rule in option_ids]
    return option_ids[rng.choice(applicable_rules or [CORRECT])]


def write_sample_files(output_directory: Path, seed: int = 1) -> None:
    """Write `fractions.csv`, `misconceptions.csv` and `answers.csv`."""
    rng = random.Random(seed)
    option_ids_by_item = {}
    question_rows = []
    for number, (operands, rules) in enumerate(QUESTIONS, 1):
        option_ids = dict(zip(rng.sample([*rules, CORRECT], 4), OPTION_IDS, strict=True))
        option_ids_by_item[f"Q{number}"] = option_ids
        question_rows.append(_build_question_row(f"Q{number}", operands, option_ids))

    pupils = [rules for rules, count in PUPIL_COUNTS.items() for _ in range(count)]
    answer_rows = []
    for number, rules in enumerate(rng.sample(pupils, len(pupils)), 1):
        answers = {
            item_id: _sample_answer(rules, option_ids, rng)
            for item_id, option_ids in option_ids_by_item.items()
        }
        answer_rows.append({"Name": f"Pupil {number:02}"} | answers)

    misconception_rows = [
        {"Misconception": rule, "Name": name, "Description": description, "Advice": advice}
        for rule, (name, description, advice) in MISCONCEPTIONS.items()
    ]
    write_csv(output_directory / "fractions.csv", question_rows)
    write_csv(output_directory / "misconceptions.csv", misconception_rows)
    write_csv(output_directory / "answers.csv", answer_rows)


def _list_distinct_operands() -> list[tuple[int, ...]]:
    """List the sums of two reduced proper fractions on which all of the exam's rules differ."""
    fractions = [(a, b) for b in range(2, 10) for a in range(1, b) if math.gcd(a, b) == 1]
    rules = [RULES[rule] for rule in (CORRECT, *EXAM_RULES)]
    return [
        (*first, *second)
        for first, second in itertools.combinations(fractions, 2)
        if len({Fraction(*rule(*first, *second)) for rule in rules}) == len(rules)
    ]


def write_exam_files(output_directory: Path, seed: int = 1) -> None:
    """Write `exam.csv`, which has no keys, and `exam-answers.csv`."""
    rng = random.Random(seed)
    option_ids_by_item = {}
    question_rows = []
    for number, operands in enumerate(
        rng.sample(_list_distinct_operands(), EXAM_QUESTION_COUNT), 1
    ):
        rules = rng.sample([CORRECT, *rng.sample(EXAM_RULES, 3)], 4)
        option_ids = option_ids_by_item[f"Q{number}"] = dict(zip(rules, OPTION_IDS, strict=True))
        row = _build_question_row(f"Q{number}", operands, option_ids)
        question_rows.append({key: row[key] for key in row if not key.startswith("Misconception")})

    pupils = rng.choices(list(EXAM_WEIGHTS), list(EXAM_WEIGHTS.values()), k=EXAM_PUPIL_COUNT)
    answer_rows = [
        {"Name": f"Pupil {number:03}"}
        | {item_id: _sample_answer(rules, ids, rng) for item_id, ids in option_ids_by_item.items()}
        for number, rules in enumerate(pupils, 1)
    ]
    write_csv(output_directory / "exam.csv", question_rows)
    write_csv(output_directory / "exam-answers.csv", answer_rows)


if __name__ == "__main__":
    write_sample_files(Path(sys.argv[1]))
    write_exam_files(Path(sys.argv[1]))
