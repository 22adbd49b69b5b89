"""The default policy on students who do not obey the model, simulated independently and real."""

import functools

import numpy as np
import pytest
from attrs import evolve

import diagnose as dx
from simulations import students
from simulations.real_children import measure_agreement
from tests.helpers.banks import build_random_keyed_bank, run_session

EXAMINEE_COUNT = 2000


@pytest.fixture(params=["keyed-120", "subtraction", "generated"])
def bank(request):
    if request.param == "keyed-120":
        return dx.load_bank(request.getfixturevalue("data_directory") / "keyed-120/bank.csv")
    if request.param == "generated":
        return students.generate_bank(11, 8, 110, 3)
    return dx.load_bank(request.param)


def make_meter(bank):
    populations = students.build_populations(bank)
    return functools.cache(
        lambda name: students.measure_outcomes(bank, populations[name], EXAMINEE_COUNT)
    )


def assert_error_bounds(bank, measure):
    assert measure("one, 80% consistent").misnamed <= 0.02
    careless = measure("one, 60% consistent")
    assert careless.misnamed + careless.cleared + careless.no_pattern <= 0.03
    assert measure("one, applied 60% of the time").cleared <= 0.03
    assert measure("unlisted").cleared <= 0.05
    assert measure("unlisted").misnamed <= 0.05
    assert measure("random").misnamed <= 0.05
    assert measure("random").cleared <= 0.01
    pairs = students.build_populations(bank)["two"]
    assert students.measure_false_refutations(bank, pairs, 300) <= 0.05


def test_default_policy_meets_targets(bank):
    measure = make_meter(bank)
    populations = students.build_populations(bank)
    assert_error_bounds(bank, measure)
    assert measure("one, 80% consistent").named >= 0.98
    assert measure("one, 80% consistent").mean_length <= 10.5
    assert measure("one, 60% consistent").named >= 0.85
    assert measure("one, applied 60% of the time").named >= 0.95
    assert measure("unlisted").no_pattern >= 0.9
    assert measure("unlisted").mean_length <= 32
    assert measure("none, 95% correct").cleared >= 0.97
    assert measure("none, 95% correct").mean_length <= 16
    assert (
        students.measure_outcomes(bank, populations["various errors, always"], 300).misnamed <= 0.05
    )


@pytest.mark.parametrize(("discount", "is_safe"), [(None, True), (1e30, False)])
def test_default_policy_seldom_names_various_errors(monkeypatch, discount, is_safe):
    if discount:  # Control: without these references, over 5% are misnamed.
        monkeypatch.setattr("diagnose.inference.keyed.references._ATTRACTED_DISCOUNT", discount)
    bank = evolve(dx.load_bank("subtraction"))
    population = students.build_populations(bank)["various errors, 75% of the time"]
    assert (students.measure_outcomes(bank, population, 400).misnamed <= 0.05) == is_safe


def test_default_policy_sees_pattern_in_two_of_few_misconceptions():
    bank = build_random_keyed_bank(2, item_count=40)
    pairs = students.build_populations(bank)["two"]
    assert students.measure_outcomes(bank, pairs, 500).no_pattern <= 0.02


def test_default_policy_error_bounds_on_decimals():
    bank = dx.load_bank("decimals")
    assert_error_bounds(bank, make_meter(bank))


def test_default_policy_on_typed_subtraction():
    bank = dx.load_bank("subtraction-typed")
    measure = make_meter(bank)
    assert_error_bounds(bank, measure)
    assert measure("one, 80% consistent").named >= 0.98
    assert measure("one, 80% consistent").mean_length <= 4.5
    assert measure("various errors, half the time").misnamed <= 0.05
    assert measure("various errors, always").misnamed <= 0.05


def test_closed_model_control_exceeds_error_bounds():
    bank = evolve(students.generate_bank(11, 8, 110, 3), model=dx.Keyed(no_pattern=False))
    measure = make_meter(bank)
    assert measure("one, applied 60% of the time").cleared > 0.1
    assert measure("unlisted").misnamed > 0.1
    pairs = students.build_populations(bank)["two"]
    assert students.measure_false_refutations(bank, pairs, 300) > 0.5


@pytest.mark.parametrize("name", ["subtraction", "decimals"])
def test_fixed_position_is_never_named_or_cleared(name):
    whole_bank = dx.load_bank(name)
    for bank in (whole_bank, *map(whole_bank.on, whole_bank.topics)):
        for position in range(len(bank.items[0].options)):
            answers = {item.id: item.options[position].id for item in bank.items}
            for adaptive in (False, True):
                assert dx.replay(bank, answers, adaptive=adaptive).diagnosis in (None, "no-pattern")


def test_repeated_items_count_once():
    bank = dx.load_bank("subtraction").on("no borrowing")
    copies = [evolve(item, id=f"{item.id}-copy", options=item.options[::-1]) for item in bank.items]
    doubled_bank = evolve(bank, items=[*bank.items, *copies])
    sheets = dx.draw_responses(bank, 60, population="Guessing")
    records = [
        ("", answers | {f"{key}-copy": answer for key, answer in answers.items()})
        for answers in map(sheets.answers, range(len(sheets)))
    ]
    doubled = dx.score_responses(doubled_bank, dx.Responses.from_records(doubled_bank, records))
    for actual, expected in zip(doubled, dx.score_responses(bank, sheets), strict=True):
        assert (actual.diagnosis, actual.findings) == (expected.diagnosis, expected.findings)
        assert actual.posterior == pytest.approx(expected.posterior)
    session = dx.Session(doubled_bank, dx.Policy(stop="MaxItems(40)"))
    item_ids = run_session(session, lambda item: item.options[0].id)
    assert len({item_id.removesuffix("-copy") for item_id in item_ids}) == len(item_ids) == 20


@pytest.mark.parametrize(
    ("suffix", "adaptive"), [("-recoded", False), ("-recoded", True), ("", True)]
)
def test_real_children_strategies_are_rarely_unlikely(data_directory, suffix, adaptive):
    agreement = measure_agreement(data_directory / "fraction-arithmetic", suffix, adaptive=adaptive)
    assert agreement.pairs == 114
    assert agreement.pairs_unlikely <= 9


def test_real_children_typed_answers(data_directory):
    agreement = measure_agreement(data_directory / "fraction-arithmetic")
    assert agreement.children_with_pair == 87
    assert agreement.children_named >= 72
    assert agreement.findings_supported >= 0.9 * agreement.findings
    assert agreement.pairs_unlikely <= 9


def test_perfect_pupil_is_cleared_on_concept_inventory(data_directory):
    session = dx.Session(dx.load_bank(data_directory / "fci/taxonomy.csv"))
    run_session(session, lambda item: item.options[np.argmax(students.predict_correct(item))].id)
    assert session.result().diagnosis == "no-misconception"
