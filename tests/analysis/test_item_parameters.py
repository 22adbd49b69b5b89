"""Grouping of a calibration's parameters by item."""

import pytest

import diagnose as dx
from diagnose.analysis.item_parameters import group_parameters


def group_calibrated(bank):
    calibration = dx.calibrate(bank, dx.draw_responses(bank, 30), "em")
    by_item, population = group_parameters(calibration)
    assert sum(map(len, by_item.values())) + len(population) == len(calibration.parameters)
    return by_item, [summary.name for summary in population]


@pytest.mark.parametrize(
    ("model", "expected_labels"),
    [
        ("dina", ["guess", "slip"]),
        ("acdm", ["guess", "slip", "weight 0", "weight 1"]),
        ("gdina", ["P(1 | 00)", "P(1 | 01)", "P(1 | 10)", "P(1 | 11)"]),
    ],
)
def test_group_parameters_qmatrix(model, expected_labels):
    by_item, population = group_calibrated(dx.Bank.from_qmatrix([[1, 0], [0, 1], [1, 1]], model))
    assert list(by_item["2"]) == expected_labels
    assert population == ["P(00)", "P(01)", "P(10)", "P(11)"]


def test_group_parameters_evidence_models():
    by_item, population = group_calibrated(dx.load_bank("agouti"))
    assert {label: summary.name for label, summary in by_item["x4"].items()} == {
        "c": "c4",
        "d": "d4",
    }
    assert all(name.startswith("lambda") for name in population)
