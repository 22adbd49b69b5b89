"""Simulated students who need not obey a bank's model, and what the default policy tells them.

The answer probabilities are computed here from the items alone, with none of the engine's code.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from attrs import evolve

import diagnose as dx
from diagnose.schema.hypotheses import BUILTIN_HYPOTHESES, NO_MISCONCEPTION, NO_PATTERN

type Behavior = Callable[[dx.Item], np.ndarray]
"""Gives the probability of each of an item's options."""


class Student(NamedTuple):
    """The listed misconceptions that a student holds, and how they answer."""

    held_ids: tuple[str, ...]
    behavior: Behavior


class Outcomes(NamedTuple):
    """The mean test length, and the share of students who were told each thing."""

    mean_length: float
    named: float
    misnamed: float
    cleared: float
    no_pattern: float
    undecided: float


def _normalize_weights(weights: Sequence[float]) -> np.ndarray:
    return np.array(weights, float) / max(sum(weights), 1e-300)


def predict_correct(item: dx.Item) -> np.ndarray:
    """Answer correctly."""
    return _normalize_weights([option.correct for option in item.options])


def predict_guess(item: dx.Item) -> np.ndarray:
    """Click at random, or type something at random."""
    return _normalize_weights([option.pull for option in item.options])


def predict_error(item: dx.Item) -> np.ndarray:
    """Give a wrong answer at random."""
    return _normalize_weights([0 if option.correct else option.pull for option in item.options])


def predict_keyed_error(item: dx.Item) -> np.ndarray:
    """Give some misconception's wrong answer, each as often."""
    weights = [bool(option.keys) and not option.correct for option in item.options]
    return _normalize_weights(weights) if any(weights) else predict_error(item)


def follow_rules(misconception_ids: Sequence[str]) -> Behavior:
    """Follow one of the misconceptions that apply to the item, or else answer correctly."""

    def predict_options(item: dx.Item) -> np.ndarray:
        predictions = [
            predict_guess(item)
            if key in item.applies
            else _normalize_weights([key in option.keys for option in item.options])
            for key in misconception_ids
            if key in item.keyed_ids
        ]
        return np.mean(predictions, 0) if predictions else predict_correct(item)

    return predict_options


def mix_behaviors(rate: float, behavior: Behavior, fallback: Behavior) -> Behavior:
    """Follow `behavior` on a share `rate` of the items, and otherwise `fallback`."""
    return lambda item: rate * behavior(item) + (1 - rate) * fallback(item)


def add_guessing(consistency: float, behavior: Behavior) -> Behavior:
    """Give the behavior's answer with probability `consistency`, if typed or out of four."""

    def predict_options(item: dx.Item) -> np.ndarray:
        rate = consistency if item.is_typed else (4 * consistency - 1) / 3
        return mix_behaviors(rate, behavior, predict_guess)(item)

    return predict_options


def invent_misconception(bank: dx.Bank, seed: int) -> Behavior:
    """Follow a random rule that errs on as many items as the bank's misconceptions do."""
    rng = np.random.default_rng(seed)
    wrong_key_count = sum(len(o.keys) for item in bank.items for o in item.options if not o.correct)
    share = wrong_key_count / len(bank.items) / len(list_misconception_ids(bank))
    predictions = {}
    for item in bank.items:
        predictions[item.id] = predict_correct(item)
        if rng.random() < share:
            predictions[item.id] = rng.multinomial(1, predict_error(item)).astype(float)
    return lambda item: predictions[item.id]


def list_misconception_ids(bank: dx.Bank) -> list[str]:
    """Return the ids of the bank's own hypotheses."""
    return [key for key in bank.subjects if key not in BUILTIN_HYPOTHESES]


def build_populations(bank: dx.Bank) -> dict[str, list[Student]]:
    """Return equally common students, by a description of their kind."""
    ids = list_misconception_ids(bank)

    def hold_each(rate: float, consistency: float) -> list[Student]:
        behaviors = (mix_behaviors(rate, follow_rules([key]), predict_correct) for key in ids)
        pairs = zip(ids, behaviors, strict=True)
        return [Student((key,), add_guessing(consistency, behavior)) for key, behavior in pairs]

    return {
        "one, 80% consistent": hold_each(1, 0.8),
        "one, 60% consistent": hold_each(1, 0.6),
        "one, applied 60% of the time": hold_each(0.6, 0.9),
        "one, applied 40% of the time": hold_each(0.4, 0.9),
        "two": [
            Student(pair, add_guessing(0.8, follow_rules(pair)))
            for pair in itertools.combinations(ids, 2)
        ],
        "unlisted": [
            Student((), add_guessing(0.8, invent_misconception(bank, seed))) for seed in range(40)
        ],
        "none, 95% correct": [Student((), mix_behaviors(0.95, predict_correct, predict_error))],
        "random": [Student((), predict_guess)],
        "various errors, 75% of the time": [
            Student((), mix_behaviors(0.75, predict_keyed_error, predict_correct))
        ],
        "various errors, half the time": [
            Student((), mix_behaviors(0.5, predict_keyed_error, predict_correct))
        ],
        "various errors, always": [Student((), predict_keyed_error)],
    }


def build_population_bank(bank: dx.Bank, students: Sequence[Student]) -> dx.Bank:
    """Return a table bank of the same items, whose hypothesis `n` is `students[n]`."""
    items = []
    for item in bank.items:
        chances = np.clip([student.behavior(item) for student in students], 0, 1).T.tolist()
        pairs = zip(item.options, chances, strict=True)
        options = [evolve(option, keys=(), chances=row) for option, row in pairs]
        items.append(evolve(item, options=options, applies=()))
    return dx.Bank(items, [dx.Hypothesis(str(n)) for n in range(len(students))], dx.Table())


def measure_outcomes(bank: dx.Bank, students: Sequence[Student], examinee_count: int) -> Outcomes:
    """Give the default test to `examinee_count` of `students`."""
    population = build_population_bank(bank, students)
    study = dx.simulate(bank, population=population, examinees=examinee_count, keep_examinees=True)
    counts = Counter[str]()
    for row in study.examinees():
        counts["mean_length"] += row["length"]
        if row["status"] == "undecided":
            counts["undecided"] += 1
        elif row["leader"] in BUILTIN_HYPOTHESES:
            counts[{NO_MISCONCEPTION: "cleared", NO_PATTERN: "no_pattern"}[row["leader"]]] += 1
        else:
            is_held = row["leader"] in students[int(row["truth"])].held_ids
            counts["named" if is_held else "misnamed"] += 1
    return Outcomes(*(counts[field] / examinee_count for field in Outcomes._fields))


def measure_false_refutations(
    bank: dx.Bank, students: Sequence[Student], examinee_count: int
) -> float:
    """Return the share of students for whom a live test marks a held misconception "unlikely"."""
    population = build_population_bank(bank, students)
    sheets = dx.draw_responses(bank, examinee_count, population=population)
    study = dx.simulate(bank, population=sheets, keep_examinees=True)
    records = []
    for index, row in enumerate(study.examinees()):
        answers = sheets.answers(index)
        records.append((sheets.examinees[index], {key: answers[key] for key in row["items"]}))
    results = dx.score_responses(bank, dx.Responses.from_records(bank, records))
    return float(
        np.mean(
            [
                any(result.findings[key] == "unlikely" for key in students[int(name)].held_ids)
                for name, result in zip(sheets.examinees, results, strict=True)
            ]
        )
    )


def generate_bank(
    seed: int, misconception_count: int, item_count: int, keys_per_item: int
) -> dx.Bank:
    """Return four-option items, each keyed at random to `keys_per_item` misconceptions."""
    rng = np.random.default_rng(seed)
    items = []
    for index in range(item_count):
        correct, *wrong = rng.permutation(4).tolist()
        keys: list[list[str]] = [[] for _ in range(4)]
        for key in rng.choice(misconception_count, keys_per_item, replace=False):
            keys[rng.choice(wrong)].append(f"m{key}")
        options = [dx.Option("abcd"[o], correct=o == correct, keys=keys[o]) for o in range(4)]
        items.append(dx.Item(f"q{index}", options=options))
    return dx.Bank(items)
