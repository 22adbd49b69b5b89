import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import diagnose as dx
from diagnose.analysis.classroom.students import IndicatorEvidence, Placement
from diagnose.analysis.classroom.summary import Classroom
from diagnose.reports.classroom import page, render_report
from diagnose.reports.classroom.entries import ClassReport
from diagnose.reports.classroom.export import iter_student_rows, serialize_report
from tests.helpers.custom_model import build_custom_bank
from tests.helpers.sheets import (
    build_chained_bank,
    build_keyed_bank,
    build_keyed_item,
    build_network_bank,
    build_responses,
    build_typed_bank,
)

BANK = build_keyed_bank(*[("m", "n")] * 10)
DISJOINT_BANK = build_keyed_bank(*[("m",), ("n",)] * 6)
LARGE_ITEM_COUNT = 2100
"""A chained bank of this size is too large for one test."""


def analyze_rows(bank, *rows):
    return Classroom(build_responses(bank, *rows))


def get_names(students):
    return [student.name for student in students]


def test_classroom_placements_groups_and_counts():
    classroom = analyze_rows(BANK, "a" * 10, "r" * 10, "c" * 10, "b", "abar", "")
    assert [student.placement for student in classroom.students] == [
        Placement.RETEACH,
        Placement.MOVE_ON,
        Placement.NO_PATTERN,
        Placement.LEANING,
        Placement.UNDECIDED,
        Placement.NOT_TESTED,
    ]
    groups = [
        (group.subject_ids, get_names(group.students), get_names(group.leaning_students))
        for group in classroom.reteach_groups
    ]
    assert groups == [(("m",), ["S0"], []), (("n",), [], ["S3"])]
    assert get_names(classroom.ungrouped_students) == ["S4"]
    counts = [
        (entry.id, entry.finding_count, entry.leaning_count, entry.error_count, entry.tested_count)
        for entry in classroom.tested_subjects
    ]
    assert counts == [("m", 1, 0, 2, 5), ("n", 0, 1, 2, 5)]


def test_class_report_sorts_groups_by_size_then_title():
    bank = build_keyed_bank(*[("m", "n", "o")] * 10)
    report = ClassReport(analyze_rows(bank, "b" * 10, "a" * 10, "c" * 10, "c" * 10))
    assert [group.title for group in report.reteach_groups] == ["o", "m", "n"]


@given(st.lists(st.text("rac.", min_size=10, max_size=10), min_size=1, max_size=4))
def test_classroom_results_match_full_replay(rows):
    responses = build_responses(BANK, *rows, "r" * 10)
    for student in Classroom(responses).students:
        expected = dx.replay(BANK, responses.answers(student.index), stop_early=False)
        assert student.result.posterior == pytest.approx(expected.posterior)
        assert student.result.diagnosis == expected.diagnosis
        assert student.result.length == len(student.result.steps) == expected.length


def test_classroom_counts_answers_after_adaptive_stop():
    responses = build_responses(build_keyed_bank(*[("m",)] * 30), "a" * 5 + "r" * 25)
    assert dx.replay(responses.bank, responses.answers(0)).diagnosis == "m"
    (student,) = Classroom(responses).students
    assert (student.result.diagnosis, student.result.findings["m"]) == (None, "unlikely")


def test_classroom_evidence_and_runner_up():
    (student,) = ClassReport(analyze_rows(BANK, "aara")).students
    assert student.summary.evidence == (IndicatorEvidence("m", ("q0", "q1", "q3"), ("q2",)),)
    assert student.summary.runner_up.subject_id == "no-pattern"
    assert student.evidence_lines == ["m: chose it on 3 of 4 chances (q0, q1 and q3; not q2)"]
    assert student.runner_up.startswith("No pattern")


def test_classroom_wrong_mark_is_no_opportunity():
    answers = {"q0": "a", "q1": dx.Mark.WRONG, "q2": dx.Mark.RIGHT, "q3": dx.Mark.SKIPPED}
    classroom = Classroom(dx.Responses.from_records(BANK, [("S", answers)]))
    assert classroom.counts.count_hits(0, "m") == (1, 2)
    assert classroom.students[0].answered_count == 3
    assert classroom.students[0].correct_count == 1


def test_classroom_co_occurring_misconceptions():
    responses = build_responses(DISJOINT_BANK, "a" * 12, "ar" * 6)
    assert dx.replay(DISJOINT_BANK, responses.answers(0), stop_early=False).diagnosis in ("m", "n")
    groups = Classroom(responses).reteach_groups
    assert {group.subject_ids: get_names(group.students) for group in groups} == {
        ("m",): ["S0", "S1"],
        ("n",): ["S0"],
    }


@pytest.mark.parametrize("item_count", [10, 30])
def test_classroom_error_rates_by_population(item_count):
    student_count = 600
    full_bank = dx.load_bank("subtraction")
    items = full_bank.items[:: len(full_bank.items) // item_count][:item_count]
    bank = full_bank.select_items(item.id for item in items)

    def sample_students(population):
        responses = dx.draw_responses(bank, student_count, seed=1, population=population)
        return Classroom(responses).students

    def evaluate_misconceptions(students, *, include_leanings=False):
        """Return whether each reported misconception is in its simulated student's name."""
        return [
            not set(classification.ids).isdisjoint(student.name.split("+"))
            for student in students
            for classification in student.classifications
            if (classification.is_finding or include_leanings)
            and classification.ids[0] not in ("no-misconception", "no-pattern")
        ]

    guessers = sample_students("Guessing()")
    assert len(evaluate_misconceptions(guessers)) / student_count <= 0.05
    # Control: the bound fails if leanings count as findings.
    assert len(evaluate_misconceptions(guessers, include_leanings=True)) / student_count > 0.05
    assert np.mean(evaluate_misconceptions(sample_students("Consistent(0.8)"))) >= 0.95
    pair_holders = sample_students("TwoMisconceptions()")
    assert np.mean(evaluate_misconceptions(pair_holders)) >= 0.95
    assert np.mean([student.placement is Placement.MOVE_ON for student in pair_holders]) <= 0.05


def test_classroom_large_bank_restricted_to_answered_items():
    large_bank = build_chained_bank(LARGE_ITEM_COUNT)
    classroom = analyze_rows(large_bank, "cbar", "rrrr")
    expected = analyze_rows(build_chained_bank(4), "cbar", "rrrr")
    assert [student.result.posterior for student in classroom.students] == [
        pytest.approx(student.result.posterior) for student in expected.students
    ]
    assert len(classroom.untested_ids) == LARGE_ITEM_COUNT + 2 - 6
    assert "Not tested: the bank" in render_report(ClassReport(classroom))
    assert "space" not in vars(large_bank)


def test_classroom_disjoint_item_sets_scored_separately():
    rows = ["." * first_index + "cbar" for first_index in range(0, 390, 10)]
    classroom = analyze_rows(build_chained_bank(LARGE_ITEM_COUNT), *rows)
    assert {len(student.result.posterior) for student in classroom.students} == {6 + 2}
    assert {subject.tested_count for subject in classroom.tested_subjects} == {1}
    assert {"m0", "m10"} <= set(classroom.undiagnosable_ids)


def test_move_on_group_untested_misconception_is_leaning():
    classroom = analyze_rows(DISJOINT_BANK, "r." * 6, "r" * 12)
    assert get_names(classroom.move_on_group.students) == ["S1"]
    assert get_names(classroom.move_on_group.leaning_students) == ["S0"]
    assert ClassReport(classroom).students[0].format_status("n") == "not tested"


def test_classroom_undiagnosable_ids():
    classroom = analyze_rows(build_keyed_bank(("m", "n", "o"), ("p", "q", "s")), "ar", "rr")
    assert sorted(classroom.undiagnosable_ids) == list("mnopqs")
    assert get_names(classroom.move_on_group.leaning_students) == ["S1"]
    assert "too few to settle 6 of the 6" in render_report(ClassReport(classroom))
    assert analyze_rows(BANK, "r" * 10).undiagnosable_ids == []


def test_classroom_unkeyed_options_above_thresholds():
    (entry,) = analyze_rows(BANK, "cac", "cac", "car", "rar", "r").unkeyed_options
    assert (entry.item.id, entry.option.id) == ("q0", "c")
    assert (entry.chosen_count, entry.answered_count) == (3, 5)


def test_class_report_duplicate_names():
    responses = dx.Responses.from_records(BANK, [("S", {"q0": "a"}), ("S", {"q0": "b"})])
    report = ClassReport(Classroom(responses))
    assert [student.label for student in report.students] == ["S (1)", "S (2)"]
    assert [(row["student"], row["leaning"]) for row in iter_student_rows(report)] == [
        ("S", ["m"]),
        ("S", ["n"]),
    ]


def test_classroom_skills_grouped_by_level():
    bank = dx.Bank.from_qmatrix([[1, 0]] * 4 + [[0, 1]] * 4, skills=["A", "B"])
    classroom = analyze_rows(bank, "11110000", "11111111", "1111")
    report = ClassReport(classroom)
    assert [get_names(group.students) for group in classroom.reteach_groups] == [["S0"]]
    assert [group.title for group in report.reteach_groups] == ["B: not mastered"]
    assert get_names(classroom.move_on_group.students) == ["S1"]
    assert dict(report.students[0].evidence)["B"] == "right on 0 of 4 questions (4, 5, 6 and 7)"
    assert report.students[2].format_status("B") == "not tested"


def test_classroom_skill_placement_independent_of_classmates():
    bank = dx.Bank.from_qmatrix([[1, 0]] * 4 + [[0, 1]] * 4, skills=["A", "B"])
    alone = analyze_rows(bank, "1111")
    assert alone.students[0].placement is analyze_rows(bank, "1111", "1" * 8).students[0].placement
    assert alone.is_partial_test


def test_class_report_partial_test_names_topic():
    items = [
        build_keyed_item(f"q{index}", *keys, topic=topic)
        for index, (topic, keys) in enumerate([("Adding up", "mn")] * 12 + [("Other", "op")] * 12)
    ]
    bank = dx.Bank(items)
    report = ClassReport(analyze_rows(bank, "r" * 12, "a" * 12))
    assert "only 12 of the bank's 24 questions" in report.partial_test_text
    assert "--topic 'Adding up'" in report.partial_test_text
    assert "nobody can be cleared" in render_report(report)
    assert "one topic with --topic" in ClassReport(analyze_rows(bank, "r" * 13)).partial_test_text
    assert analyze_rows(bank.on("Adding up"), "r" * 12).students[0].placement is Placement.MOVE_ON
    # Control: these unanswered items keep nobody from being cleared.
    assert not analyze_rows(bank, "rrcrrcrrrrr." * 2).is_partial_test


def test_class_report_many_misconceptions():
    keys = [[f"m{(index + offset) % 100}" for offset in (0, 7, 31)] for index in range(900)]
    bank = build_keyed_bank(*keys)
    rows = [
        "".join(
            next((option for option, key in zip("abc", item_keys, strict=True) if key in ids), "r")
            for item_keys in keys
        )
        for ids in (["m3"], ["m5", "m50"], [])
    ]
    report = ClassReport(analyze_rows(bank, *rows))
    finding_ids = [row["found"] for row in iter_student_rows(report)]
    assert finding_ids == [["m3"], ["m5", "m50"], ["no-misconception"]]
    assert report.headline_text in render_report(report)


def test_class_report_typed_answers_kept_and_grouped_by_value():
    bank = build_typed_bank()
    texts = ["7/2", "3.5", " 7/2", "3 1/2", "9", "9", "no idea", "2/4"]
    records = [(f"S{index}", {"q0": text}) for index, text in enumerate(texts)]
    report = ClassReport(Classroom(dx.Responses.from_records(bank, records)))
    (entry,) = report.classroom.unkeyed_options
    assert (entry.option.id, entry.chosen_count, entry.answered_count) == ("7/2", 4, 8)
    students = serialize_report(report)["students"]
    assert [student["typed"] for student in students] == [answers for _, answers in records]
    assert students[-1]["evidence"] == ["m: gave its answer on 1 of 1 chance (q0 “2/4”)"]
    assert "q0 “no idea”" in render_report(report)


def test_classroom_impossible_answers():
    bank = dx.Bank.from_table([[[1, 0], [0, 1]]] * 2)
    impossible, possible = ClassReport(analyze_rows(bank, "01", "11")).students
    assert impossible.summary.placement is Placement.UNDECIDED
    assert possible.summary.placement is Placement.RETEACH
    assert "nobody could give" in impossible.sentence


BANK_FACTORIES = {
    "agouti": lambda: dx.load_bank("agouti"),
    "figure9": lambda: dx.load_bank("figure9"),
    "decimals": lambda: dx.load_bank("decimals"),
    "co-occurring": lambda: build_keyed_bank(
        *[("m", "n"), ("o",)] * 4, model=dx.Keyed(co_occurring=True)
    ),
    "table": lambda: dx.Bank.from_table(
        np.random.default_rng(0).dirichlet([1] * 3, (9, 3)).swapaxes(1, 2)
    ),
    "typed": build_typed_bank,
    "network": build_network_bank,
    "custom": build_custom_bank,
}


@pytest.mark.parametrize("bank_name", BANK_FACTORIES)
def test_class_report_page_and_strict_json(bank_name):
    bank = BANK_FACTORIES[bank_name]()
    sampled = dx.draw_responses(bank, 6)
    for responses in (sampled, build_responses(bank, ""), build_responses(bank)):
        report = ClassReport(Classroom(responses))
        assert report.headline_text in page(responses)
        data = json.loads(json.dumps(serialize_report(report), allow_nan=False))
        assert len(data["students"]) == len(responses)


@pytest.mark.parametrize("bank_name", ["agouti", "table", "network", "custom"])
def test_classroom_unkeyed_model_matches_full_replay(bank_name):
    bank = BANK_FACTORIES[bank_name]()
    responses = dx.draw_responses(bank, 6)
    for student in Classroom(responses).students:
        expected = dx.replay(bank, responses.answers(student.index), stop_early=False)
        assert student.result.posterior == pytest.approx(expected.posterior)


def test_page_states_parameter_source():
    assert "default assumptions" in page(build_responses(BANK, "a"))
    calibrated_bank = build_keyed_bank(("m",), calibrated="EM on 900 examinees")
    assert "calibration: EM on 900 examinees" in page(build_responses(calibrated_bank, "a"))


@pytest.mark.parametrize(("correct_count", "is_leaning"), [(10, True), (8, True), (6, False)])
def test_classroom_leans_to_move_on_only_with_high_score(correct_count, is_leaning):
    items = [
        dx.Item(
            f"q{index}",
            options=[
                dx.Option("a", correct=True),
                *(dx.Option(option_id, keys=f"m{index}{option_id}") for option_id in "bcd"),
            ],
        )
        for index in range(200)
    ]
    answers = {f"q{index}": "a" if index < correct_count else "b" for index in range(10)}
    classroom = Classroom(dx.Responses.from_records(dx.Bank(items), [("S01", answers)]))
    assert bool(classroom.move_on_group.leaning_students) == is_leaning
