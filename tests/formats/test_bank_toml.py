"""The TOML form of a bank."""

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import diagnose as dx
from diagnose.errors import BankError
from diagnose.formats import bundled
from diagnose.formats.banks.toml_format import parse_bank, serialize_bank
from tests.formats.samples import FROZEN_DIRECTORY

FINGERPRINTS = {
    "keyed": "512c76035962a4ee785176a0dd1da387",
    "table": "cfe0ad8ad630d909d9b351fd9758968b",
    "skills": "8b12aa8da460f1d16c8a0daf9a616b1f",
    "qmatrix": "92d1fed2e0292c5038a9ed8e632c1201",
    "keyed_format_2": "e8c6dd234bce88962db8522b736779aa",
    "skills_format_2": "4df016c7acb0974464765942beae5452",
}


@pytest.mark.parametrize("kind", FINGERPRINTS)
def test_load_bank_frozen_fingerprint(kind):
    assert dx.load_bank(FROZEN_DIRECTORY / f"{kind}.toml").fingerprint == FINGERPRINTS[kind]


@pytest.mark.parametrize("name", [*FINGERPRINTS, *bundled.find_bank_paths()])
def test_save_bank_round_trip(tmp_path, name):
    bank = dx.load_bank(FROZEN_DIRECTORY / f"{name}.toml" if name in FINGERPRINTS else name)
    dx.save_bank(bank, tmp_path / "saved.toml")
    loaded_bank = dx.load_bank(tmp_path / "saved.toml")
    assert (loaded_bank, loaded_bank.fingerprint) == (bank, bank.fingerprint)


def test_load_bank_format_2_images_and_additive_rules():
    bank = dx.load_bank(FROZEN_DIRECTORY / "skills_format_2.toml")
    assert [item.evidence for item in bank.items] == ["acdm", "llm", "rrum"]
    assert bank.images["dot.png"].content.startswith(b"\x89PNG")
    assert serialize_bank(bank).startswith("format = 2")


def test_load_bank_format_2_fields():
    bank = dx.load_bank(FROZEN_DIRECTORY / "keyed_format_2.toml")
    assert bank.model == dx.Keyed(
        partial_weights=[0.1, 0.05, 0.05], slip_weights=[3, 1], error_weights=[1, 2, 3, 2, 1]
    )
    assert [item.answer_type for item in bank.items] == ["number", "text", "choice"]
    assert [(option.listed_answer, option.pull) for option in bank.items[0].options] == [
        ("5/6", 1),
        ("2/5", 1),
        ("0.8 to 0.9", 1),
        ("another answer", 12),
    ]
    assert bank.items[0].options[0].feedback == "Both are in sixths."


@given(st.text(min_size=1), st.text(), st.floats(1e-300, 1e5))
def test_serialize_bank_arbitrary_text_and_numbers(name, text, number):
    options = [dx.Option(name, text, chances=[0.5]), dx.Option(name + "x", chances=[0.5])]
    path = dx.Path({name: name}, {name: (0.25,), name + "x": (0.75,)})
    items = [dx.Item(name, text, options, cost=np.float64(number))]
    items.append(dx.Item(name + "x", options=options, paths=[path]))
    bank = dx.Bank(items, [dx.Hypothesis(name, prior=number)], dx.Table(), text)
    assert parse_bank(serialize_bank(bank)) == bank


def test_serialize_bank_omits_defaults():
    options = [dx.Option("a", "5/6", correct=True), dx.Option("b", keys="m")]
    assert serialize_bank(dx.Bank([dx.Item("q", options=options)])) == (
        'format = 1\nmodel = "keyed"\n\n[[hypotheses]]\nid = "m"\n\n[[items]]\nid = "q"\n'
        'options = [\n  { id = "a", text = "5/6", correct = true },\n'
        '  { id = "b", keys = ["m"] },\n]\n'
    )


def test_parse_bank_shorthand_values():
    bank = parse_bank(
        "consistency = 0.8\nco_occurring = true\n"
        'items = [{ id = 7, options = [{ id = 1, correct = true }, { id = 2, keys = "slip" }] }]'
    )
    assert bank.model == dx.Keyed(consistency=[0.8], co_occurring=3)
    assert (bank.items[0].id, bank.items[0].options[1].keys) == ("7", ("slip",))


@pytest.mark.parametrize(
    ("kind", "old", "new", "message"),
    [
        ("keyed", "format = 1", "format = 3", "reads format 2 at most, not 3"),
        ("keyed", 'model = "keyed"', 'model = "keyd"', "model: .*did you mean 'keyed'"),
        ("keyed", "no_pattern", "no_patern", "no_patern: .*did you mean 'no_pattern'"),
        ("keyed", "pull", "pul", r"items\[1\].options\[2\].pul: .*did you mean 'pull'"),
        (
            "keyed",
            "correct = true",
            'correct = "no"',
            r"options\[1\].correct: expected true or false",
        ),
        ("keyed", "cost = 1.5", 'cost = "1.5"', r"items\[1\].cost: expected a number"),
        ("keyed", "cost = 1.5", "cost = true", "cost: expected a number"),
        ("keyed", 'text = "5/6"', "text = 0.50", "text: expected a quoted string, got 0.5"),
        (
            "keyed",
            "co_occurring = 2",
            "co_occurring = 2.5",
            "co_occurring: expected an integer, true",
        ),
        ("keyed", 'id = "q2"\n', "", r"items\[2\].id: this key is missing"),
        ("keyed", "{ id = 1, correct = true }", '"a"', r"options\[1\]: expected a table"),
        ("keyed", '"5/6"', r'"\(5\)"', "line 29.*single quotes"),
        ("keyed", '"across", pull', '"acros", pull', "b.toml, item 'q1', option 'b': 'acros'"),
        (
            "table",
            'first = "yes"',
            "first = []",
            r"paths\[1\].after.first: expected a quoted string",
        ),
        ("skills", "e = 0.25", "e = true", r"parts\[1\].values.e: expected a label, a number"),
        ("skills", ", sd = 0.2", "", r"values.d.sd: this key is missing"),
        ("skills", '{ c = "strong" }', "3", r"evidence\[1\].values: expected a table"),
    ],
)
def test_parse_bank_error_names_key(kind, old, new, message):
    with pytest.raises(BankError, match=message):
        parse_bank((FROZEN_DIRECTORY / f"{kind}.toml").read_text().replace(old, new, 1), "b.toml")


def test_parse_bank_reports_all_errors():
    with pytest.raises(BankError) as exception_info:
        parse_bank('nam = "x"\nno_pattern = 1\nitems = [{ id = "a", cost = "" }, { id = 1.5 }]')
    keys = {fault.message.split(":")[0] for fault in exception_info.value.faults}
    assert keys == {"nam", "no_pattern", "items[1].cost", "items[2].id"}


def test_save_bank_suffix_and_default_name(tmp_path):
    bank = evolve(dx.load_bank("figure9"), name="")
    with pytest.raises(BankError, match="path must end with .toml"):
        dx.save_bank(bank, tmp_path / "custom.json")
    dx.save_bank(bank, tmp_path / "custom.toml")
    assert dx.load_bank(tmp_path / "custom.toml").name == "custom"
    assert [path.name for path in tmp_path.iterdir()] == ["custom.toml"]


@pytest.mark.parametrize("kind", FINGERPRINTS)
def test_parse_bank_records_are_hashable(kind):
    text = (FROZEN_DIRECTORY / f"{kind}.toml").read_text()
    assert len({parse_bank(text), parse_bank(text)}) == 1
