"""Typed answers: matching by value and by form, and how a session keeps them."""

import contextlib
from decimal import Decimal
from fractions import Fraction

import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

import diagnose as dx
from diagnose.errors import AnswerError, BankError, ConflictError
from diagnose.schema.answers import encode_answer
from diagnose.schema.items import OTHER_ANSWER
from diagnose.testing import check_policy

NUMBER_LIKE_TEXT = st.text("0123456789 .,/-+eE−½⁄'±%to٣²_\n", max_size=12) | st.text(max_size=8)


def build_bank(correct, *keyed, answer_type="number"):
    options = [dx.Option(correct, correct=True), *(dx.Option(text, keys="m") for text in keyed)]
    return dx.Bank([dx.Item("q", options=options, answer_type=answer_type)], [dx.Hypothesis("m")])


def match_answer(bank, text):
    (item,) = bank.items
    return item.options[encode_answer(item, text)].id


@pytest.mark.parametrize(
    ("listed", "equal", "unequal"),
    [
        (
            "2/5",
            ["6/15", "0.4", " .40", "0,4", "2 / 5", "2⁄5", "⅖", "4e-1", "-2/-5", "٢/٥"],
            ["0.41"],
        ),
        ("0.3", ["1.5/5", "3/10", "+0.30"], ["0.30000000000000004", "1/3", "3"]),
        ("16/3", ["5.33", "5,333", "5.33333333"], ["5.3", "5.34", "5.330001", "533"]),
        ("-2/3", ["-0.67", "-.66", "-0.667"], ["0.67", "-0.7", "-0.68"]),
        ("1/70", ["0.014"], ["0.01"]),
        ("1/8", ["0.125"], ["0.13", "0.12"]),
        ("-3/2", ["−1.5", "-1 1/2", "- 1½", "–1,5"], ["1.5", "-1/2", "-11/2"]),
        ("1234567.5", ["1,234,567.5", "1.234.567,5", "1 234 567,5", "12,34,567.5"], ["1,23,4"]),
        ("1500", ["1,500", "1\u202f500", "1'500", "1500.", "1.5E3"], ["1.500", "15,00", "1_500"]),
        ("103", ["0103"], ["10³", "1 03", "103 apples", "100+3"]),
        ("3.14 ± 0.01", ["3.13", "22/7", "3.15"], ["3.1299", "3.16"]),
        ("-10 +/- 5%", ["-9.5", "-10.5"], ["-9.4", "10"]),
        ("-1 to 1/2", ["-1", "0", "0.5"], ["0.51"]),
        ("1.5..2", ["1.5", "7/4"], ["1.49"]),
        ("1/0", ["1 / 0"], ["2/0", "0", "inf"]),
        ("0", ["0.0", "-0", "0/7"], ["1e-999999999", "0/0", "nan", "."]),
    ],
)
def test_number_matching(listed, equal, unequal):
    bank = build_bank(listed)
    assert [match_answer(bank, text) for text in equal] == [listed] * len(equal)
    assert [match_answer(bank, text) for text in unequal] == [OTHER_ANSWER] * len(unequal)


def test_rounded_decimal_matches_only_if_unlisted_and_unambiguous():
    assert match_answer(build_bank("1/3", "0.33"), "0.33") == "0.33"
    assert match_answer(build_bank("1/3", "0.33"), "0.333") == "1/3"
    assert match_answer(build_bank("1/3", "100/301"), "0.33") == OTHER_ANSWER
    assert match_answer(build_bank("1/301"), "0.00") == OTHER_ANSWER


def test_exact_form_then_value_then_narrowest_range():
    bank = build_bank("1/2", "2/4", "0 to 2", "0.4 to 0.6", "1500", "1.5")
    typed = ["2/4", "3/6", "0.45", "0.1", "1,500", "1,50"]
    expected = ["2/4", "1/2", "0.4 to 0.6", "0 to 2", "1500", "1.5"]
    assert [match_answer(bank, text) for text in typed] == expected


def test_text_matching():
    bank = build_bank("Straße 5", "CO", "Co", answer_type="text")
    typed = [" STRASSE  5", "straße5", "Co", "CO", "C0"]
    expected = ["Straße 5", "Straße 5", "Co", "CO", OTHER_ANSWER]
    assert [match_answer(bank, text) for text in typed] == expected


@pytest.mark.parametrize(
    ("listed", "equal", "unequal"),
    [
        ("1 1/2", ["1  1/2", "1 1 / 2", "1\u00a01/2"], ["11/2", "11 / 2"]),
        ("11/2", ["11 / 2"], ["1 1/2", "1\t1/2"]),
        ("x = 1 2 3", ["X=1 2 3"], ["x = 12 3", "x = 1 23"]),
        ("٢ ٣", ["٢  ٣"], ["٢٣"]),
    ],
)
def test_space_between_digits_is_significant_in_text(listed, equal, unequal):
    bank = build_bank(listed, answer_type="text")
    assert [match_answer(bank, text) for text in equal] == [listed] * len(equal)
    assert [match_answer(bank, text) for text in unequal] == [OTHER_ANSWER] * len(unequal)
    get_value = bank.items[0].answer_matcher.get_value
    assert {get_value(text) for text in equal} == {get_value(listed)}
    assert get_value(listed) not in {get_value(text) for text in unequal}


@given(st.fractions(max_denominator=50), st.fractions(max_denominator=50), st.integers(1, 9))
def test_fractions_match_as_fraction_equality(listed, typed, scale):
    bank = build_bank(str(listed))
    for value in (listed, typed):
        integer, numerator = divmod(abs(value.numerator), value.denominator)
        mixed = f"{'-' if value < 0 else ''}{integer} {numerator}/{value.denominator}"
        for text in (f"{value.numerator * scale}/{value.denominator * scale}", mixed):
            assert (match_answer(bank, text) != OTHER_ANSWER) == (value == listed)


@given(st.decimals(-(10**9), 10**9, places=4))
def test_decimals_match_their_fraction(value):
    bank = build_bank(str(Fraction(value)))
    for text in (f"{value}", f"{value:,}", f"{value:e}", f"{value}".replace(".", ",")):
        assert match_answer(bank, text) != OTHER_ANSWER
    assert match_answer(bank, str(value + Decimal("0.0001"))) == OTHER_ANSWER


@settings(max_examples=600)
@given(NUMBER_LIKE_TEXT, NUMBER_LIKE_TEXT, st.sampled_from(["number", "text"]))
def test_fuzzing_raises_only_diagnose_error(listed, typed, answer_type):
    for listed_answer in (listed, "1"):
        with contextlib.suppress(dx.DiagnoseError):
            bank = build_bank(listed_answer, answer_type=answer_type)
            assert match_answer(bank, typed) in (listed_answer, OTHER_ANSWER)


@pytest.mark.parametrize(
    ("text", "expected"), [("1e999999999", True), ("1/0", True), ("9" * 900, False), ("x", False)]
)
def test_is_well_formed(text, expected):
    assert build_bank("1").items[0].answer_matcher.is_well_formed(text) is expected


@pytest.mark.parametrize(
    ("arguments", "answer_type", "message"),
    [
        (["two"], "number", "'two' is not a number"),
        (["1/2", "1 / 2"], "number", "is listed twice"),
        (["1"], "numbr", "did you mean 'number'"),
    ],
)
def test_invalid_listed_answer(arguments, answer_type, message):
    with pytest.raises(BankError, match=message):
        build_bank(*arguments, answer_type=answer_type)


def test_fingerprint_covers_listed_answers():
    bank = build_bank("1", "2")
    (item,) = bank.items
    edited = evolve(item, options=[evolve(item.options[0], text="3"), *item.options[1:]])
    assert evolve(bank, items=[edited]).fingerprint != bank.fingerprint
    assert evolve(bank, items=[evolve(item, text="Reworded")]).fingerprint == bank.fingerprint


def test_session_keeps_typed_text():
    bank = build_bank("2/5", "1/2")
    session = dx.Session(bank)
    for invalid in (" ", 0.4, "1" * 1001):
        with pytest.raises(AnswerError):
            session.answer("q", invalid)
    session.answer("q", "7")
    session.answer("q", "7")
    with pytest.raises(ConflictError):
        session.answer("q", "8")
    session.revise("q", "6/15")
    restored = dx.Session.from_json(bank, session.to_json())
    assert restored.answers == {"q": "6/15"}
    assert (restored.result().correct, restored.result().steps[0].answer) == (1, "6/15")


@pytest.mark.parametrize("scorer", ["Bayes", "Sprt", "Binomial", "Certainty", "Ranking", "Cascade"])
def test_mixed_bank_keeps_component_contract(scorer):
    from_rules = [dx.load_bank(name).items[-6:] for name in ("subtraction", "subtraction-typed")]
    items = [evolve(item, id=f"q{n}") for n, item in enumerate([*from_rules[0], *from_rules[1]])]
    check_policy(dx.Policy(scorer), dx.Bank(items))
