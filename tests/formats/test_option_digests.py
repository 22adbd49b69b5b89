"""Answers that were recorded on another version of an item."""

import pytest

import diagnose as dx
from diagnose.formats.responses.option_digests import compute_option_digests


def build_bank(*texts):
    options = [
        dx.Option(option_id, text, correct=option_id == "a", keys=() if option_id == "a" else "m")
        for option_id, text in zip("abc", texts, strict=True)
    ]
    return dx.Bank([dx.Item("q", "Which?", options)])


@pytest.mark.parametrize(
    ("texts", "cell", "expected_id"),
    [
        (("0.5", "0.50", "5"), "b", "b"),
        (("0.50", "5", "0.5"), "b", "a"),
        (("0.5", "reworded", "5"), "b", "b"),
        (("0.50", "0.50", "5"), "b", "b"),
        (("0.5", "0.50", "5"), "c", "c"),
    ],
    ids=["unchanged", "reordered", "reworded", "repeated text", "corrected by hand"],
)
def test_load_responses_option_digest(texts, cell, expected_id):
    digest = compute_option_digests(build_bank("0.5", "0.50", "5").observables)["q", "b"]
    rows = [{"examinee": "S01", "item": "q", "option": cell, "option digest": digest}]
    responses = dx.load_responses(build_bank(*texts), rows)
    assert responses.answers(0) == {"q": expected_id}
    assert not responses.reading.ignored_columns
