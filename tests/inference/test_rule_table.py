"""A keyed bank's rules, against their definition applied to one item at a time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import diagnose as dx
from diagnose.inference.keyed import rule_table
from diagnose.inference.keyed.key_table import KeyTable

IDS = [f"m{index}" for index in range(6)]
NOT_APPLICABLE, NOT_OFFERED, CORRECT = -2, -1, 0
EFFECTS = st.lists(
    st.lists(st.integers(NOT_APPLICABLE, 2), min_size=len(IDS), max_size=len(IDS)),
    min_size=1,
    max_size=3,
).map(np.array)
"""Where each misconception leads, of shape (item, misconception). Option 0 is correct."""


def build_rule_table(effects):
    items = []
    for index, row in enumerate(effects):
        ids = {code: np.array(IDS)[row == code].tolist() for code in range(NOT_OFFERED, 3)}
        options = [dx.Option(str(code), correct=not code, keys=ids[code]) for code in range(3)]
        items.append(dx.Item(f"q{index}", options=options, applies=ids[NOT_OFFERED]))
    return rule_table.RuleTable(KeyTable.from_items(items, IDS))


@settings(max_examples=60)
@given(EFFECTS)
def test_rule_table_equals_definition(effects):
    table = build_rule_table(effects)
    changes = np.where(effects == NOT_APPLICABLE, CORRECT, effects).T
    for member, rule in enumerate(table.member_rules):
        assert (rule == rule_table.NO_RULE) == (changes[member] == CORRECT).all()
        if rule == rule_table.NO_RULE:
            continue
        assert table.members[rule] == np.flatnonzero((changes == changes[member]).all(1)).tolist()
        assert table.is_sole_member[member] == (len(table.members[rule]) == 1)
        has_indicator = (changes[member] > CORRECT).any()
        for item, change in enumerate(changes[member]):
            suspects = {CORRECT: [], NOT_OFFERED: [1, 2]}.get(change, [change])
            hits = [] if has_indicator and change == NOT_OFFERED else suspects
            assert table.is_tested[rule, item] == bool(suspects)
            assert np.flatnonzero(table.is_suspect[rule, :, item]).tolist() == suspects
            assert np.flatnonzero(table.is_hit[rule, :, item]).tolist() == hits


@pytest.mark.parametrize("max_cells", [0, 10**6])
def test_find_tested_rules_equals_direct_search(monkeypatch, max_cells):
    monkeypatch.setattr(rule_table, "_MAX_MULTIPLIED_CELLS", max_cells)
    rng = np.random.default_rng(0)
    table = build_rule_table(rng.choice([NOT_APPLICABLE, 1], (8, len(IDS)), p=[0.7, 0.3]))
    is_included = rng.random((30, 8)) < 0.4
    expected = (is_included[:, None] & table.is_tested).any(2)
    assert 0 < expected.mean() < 1
    assert (table.find_tested_rules(is_included) == expected).all()
