"""Q-matrix sheets whose column `model` gives each item's rule."""

import pytest

import diagnose as dx
from diagnose.errors import BankError

RULES = ["dina", "dino", "gdina", "acdm", "llm", "rrum"]
SHEET = "item,Model,add,borrow\nq0,DINA,1,0\n" + "".join(
    f"q{index},{rule},1,1\n"
    for index, rule in enumerate(["dino", "G-DINA", "A-CDM", "llm", "rrum"], 1)
)
ERROR_RATES = "item,guess,slip\n" + "".join(f"q{n},0.1{n},0.0{n + 1}\n" for n in range(6))


def get_rules(bank):
    return [item.evidence for item in bank.items]


def test_model_column_equals_python(load_sheets):
    expected = dx.Bank.from_qmatrix(
        [[1, 0]] + [[1, 1]] * 5,
        RULES,
        guess=[0.1, 0.11, 0.12, 0.13, 0.14, 0.15],
        slip=[0.01, 0.02, 0.03, 0.04, 0.05, 0.06],
        items=[f"q{index}" for index in range(6)],
        skills=["add", "borrow"],
    )
    assert load_sheets(SHEET, ERROR_RATES).fingerprint == expected.fingerprint


@pytest.mark.parametrize(
    ("sheets", "model"),
    [
        (["item,model,a,b\n1,,1,0\n2,acdm,1,1"], "dina"),
        (["item,a,b\n1,1,0\n2,1,1", "item,model\n2,acdm"], "dina"),
        (["model,a,b\ndina,1,0\nacdm,1,1"], None),
        (["item,skills,model\n1,a,dina\n2,a; b,acdm"], None),
        (
            [
                "item,option,correct,model,skills\n1,x,1,dina,\n1,y,,,\n2,x,1,acdm,\n2,y,,,",
                "item,skills\n1,a\n2,a;b",
            ],
            None,
        ),
    ],
)
def test_model_column_layouts(load_sheets, sheets, model):
    bank = load_sheets(*sheets, model=model)
    assert get_rules(bank) == ["dina", "acdm"]
    assert [(item.id, item.skills) for item in bank.items] == [("1", ("a",)), ("2", ("a", "b"))]


@pytest.mark.parametrize("flags", [("1", "0"), ("yes", "no")])
def test_skill_named_model(load_sheets, flags):
    bank = load_sheets("item,model,solve\n1,{0},{1}\n2,{1},{0}".format(*flags), model="dina")
    assert [item.skills for item in bank.items] == [("model",), ("solve",)]


def test_other_model_column_is_ignored(load_sheets):
    bank = load_sheets("question,A,B,correct,misconception B,model\nQ?,1,2,A,m,bar model")
    assert bank.model.kind == "keyed"


@pytest.mark.parametrize(
    ("sheets", "model", "message"),
    [
        (["item,model,a\n1,dina,1\n2,rum,1"], None, "row 3, column 'model'.*did you mean 'rrum'"),
        (["item,model,a\n1,dina,1\n2,,1"], None, "row 3, column 'model'.*an empty cell"),
        (["item,a\n1,1\n2,1", "item,model\n1,dina"], None, "item '2'.*dina"),
        (["item,model,a\n1,dina,1"], "gdina", "gdina does not fit"),
    ],
)
def test_model_column_faults(load_sheets, sheets, model, message):
    with pytest.raises(BankError, match=message) as error_info:
        load_sheets(*sheets, model=model)
    assert len(error_info.value.faults) == 1


@pytest.mark.parametrize("additional_sheets", [[], [ERROR_RATES]])
def test_convert_qmatrix_round_trip(load_sheets, run_cli, tmp_path, additional_sheets):
    bank = load_sheets(SHEET, *additional_sheets)
    source = tmp_path / "first.toml"
    dx.save_bank(bank, source)
    for name in ("second.xlsx", "third.csv", "fourth.toml"):
        assert run_cli("convert", source, "--out", tmp_path / name)[0] == 0
        source = tmp_path / name
        assert dx.load_bank(source).items == bank.items
        assert dx.load_bank(source).fingerprint == bank.fingerprint


def test_save_qmatrix_refuses_to_lose_priors(load_sheets, tmp_path):
    bank = load_sheets(SHEET, "profile,prior\n00,1\n11,3")
    with pytest.raises(BankError, match="settings of this skills bank"):
        dx.save_bank(bank, tmp_path / "saved.csv")
