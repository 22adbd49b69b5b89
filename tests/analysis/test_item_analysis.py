"""Item statistics against their textbook formulas, and the page and command that show them."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import diagnose as dx
from diagnose.errors import AnswerError
from diagnose.reports.item_analysis import render_item_analysis
from diagnose.schema.answers import ABSENT, RIGHT, SKIPPED, WRONG
from simulations.key_checks import build_ability_bank, move_key, remove_model
from tests.helpers.browser import PHONE_VIEWPORT

RESPONSES = remove_model(dx.draw_responses(build_ability_bank(), 300, seed=1))


def analyze_codes(codes):
    """Analyze a table of codes on a bank without keys, in which option 0 is correct."""
    codes = np.array(codes, np.int8)
    options = [dx.Option("a", correct=True), dx.Option("b"), dx.Option("c")]
    bank = dx.Bank([dx.Item(f"q{index}", options=options) for index in range(codes.shape[1])])
    names = list(map(str, range(len(codes))))
    return dx.analyze_items(bank, dx.Responses(bank, names, codes, np.arange(codes.shape[1])[None]))


def test_analyze_items_matches_textbook_formulas():
    analysis = dx.analyze_items(RESPONSES.bank, RESPONSES)
    scores = (RESPONSES.codes == 0).astype(float)
    totals = scores.sum(1)
    item_count = scores.shape[1]
    alpha = item_count / (item_count - 1) * (1 - scores.var(0).sum() / totals.var())
    assert (analysis.reliability, analysis.mean_score) == pytest.approx((alpha, scores.mean()))
    group_rows = np.split(np.argsort(totals), np.cumsum(analysis.group_sizes)[:-1])
    assert len(group_rows) == 5
    for item, codes in zip(analysis.items, RESPONSES.codes.T, strict=True):
        rest_scores = totals - (codes == 0)
        assert item.difficulty == pytest.approx(np.mean(codes == 0))
        assert item.rest_correlation == pytest.approx(np.corrcoef(codes == 0, rest_scores)[0, 1])
        option = item.options[1]
        assert option.rest_correlation == pytest.approx(np.corrcoef(codes == 1, rest_scores)[0, 1])
        assert option.group_shares == pytest.approx([np.mean(codes[r] == 1) for r in group_rows])


def test_analyze_items_skips_and_marks():
    analysis = analyze_codes([[0, 0], [RIGHT, 0], [WRONG, 1], [2, ABSENT], [SKIPPED, ABSENT]])
    first = analysis.items[0]
    assert (first.answered, first.skipped, first.difficulty) == (4, 1, 0.5)
    assert [(option.count, option.share) for option in first.options] == [
        (1, 0.5),
        (0, 0),
        (1, 0.5),
    ]
    assert first.rest_correlation == pytest.approx(1)


def test_analyze_items_sparse_answers_have_no_reliability():
    codes = np.where(np.indices(RESPONSES.codes.shape).sum(0) % 2, RESPONSES.codes % 3, ABSENT)
    assert analyze_codes(codes).reliability is None


def test_analyze_items_ordered_categories():
    responses = dx.load_responses(dx.load_bank("agouti"), "agouti")
    analysis = dx.analyze_items("agouti", "agouti")
    expected = (responses.codes == 2).mean(0)
    assert [item.difficulty for item in analysis.items] == pytest.approx(expected.tolist())


def test_analyze_items_no_correct_options():
    analysis = dx.analyze_items("figure9", "figure9")
    assert (analysis.mean_score, analysis.items[0].difficulty) == (None, None)
    assert [option.count for option in analysis.items[0].options] == [1, 0, 0]
    assert "No option is marked correct" in render_item_analysis(analysis)


def test_analyze_items_no_answers():
    with pytest.raises(AnswerError, match="no answers to analyze"):
        analyze_codes([[SKIPPED, ABSENT]])


@given(st.integers(1, 12), st.integers(1, 4), st.data())
def test_analyze_items_any_table_gives_strict_json(row_count, item_count, data):
    codes = st.sampled_from([0, 1, 2, SKIPPED, ABSENT, RIGHT, WRONG])
    cells = data.draw(st.lists(codes, min_size=(size := row_count * item_count - 1), max_size=size))
    analysis = analyze_codes(np.reshape([0, *cells], (row_count, item_count)))
    document = json.loads(json.dumps(analysis.to_dict(), allow_nan=False))
    assert [item["suspected_key"] for item in document["items"]] == [None] * item_count
    assert "q0" in render_item_analysis(analysis)


def test_analyze_command_names_suspected_key(run_cli, tmp_path):
    bank_path, answers_path, page_path = (tmp_path / n for n in ("b.toml", "a.csv", "p.html"))
    dx.save_bank(move_key(RESPONSES, 2, 1).bank, bank_path)
    header = ",".join(f"q{item.id}" for item in RESPONSES.bank.items)
    bank_path.write_text(bank_path.read_text().replace('[[items]]\nid = "', '[[items]]\nid = "q'))
    np.savetxt(answers_path, RESPONSES.codes, "%d", ",", header=header, comments="")
    exit_code, output, _ = run_cli("analyze", bank_path, answers_path, "--json")
    suspects = {item["item"]: item["suspected_key"] for item in json.loads(output)["items"]}
    assert (exit_code, suspects.pop("q2"), set(suspects.values())) == (0, "0", {None})
    _, output, _ = run_cli("analyze", bank_path, answers_path, "--html", page_path)
    assert "q2, wrong key?" in output
    assert "q2, wrong key?" in page_path.read_text("utf-8")
    assert run_cli("analyze", bank_path, answers_path, "--html", answers_path)[0] == 2


def test_render_item_analysis_in_browser(page):
    text = "<script>alert(1)</script>" + "x" * 80
    options = [dx.Option("a", text, correct=True), dx.Option("b", "<b>2</b>", keys=[text])]
    bank = dx.Bank([dx.Item(f"<i>{n}", text, options) for n in range(2)], name=text)
    records = [(str(n), dict.fromkeys(["<i>0", "<i>1"], "ab"[n % 2])) for n in range(6)]
    page.set_viewport_size(PHONE_VIEWPORT)
    analysis = dx.analyze_items(bank, dx.Responses.from_records(bank, records))
    page.open_html(render_item_analysis(analysis))
    assert page.locator("h1").inner_text() == f"Item analysis: {text}"
    assert page.locator("polyline.key").first.get_attribute("points") == "48,130.0 304,10.0"
    assert (page.locator("script").count(), page.measure_overflow()) == (0, 0)


def test_analyze_items_lists_common_typed_answers():
    item = dx.Item("q", options=[dx.Option("18", correct=True)], answer_type="number")
    bank = dx.Bank([item])
    texts = ["18", "12", "12", "36", "36.0", "36", "7"]
    responses = dx.Responses.from_records(bank, [("s", {"q": text}) for text in texts])
    analysis = dx.analyze_items(bank, responses)
    assert analysis.items[0].unlisted == (("36", 3), ("12", 2))
    assert "“<bdi>36</bdi>” (43%)" in render_item_analysis(analysis)
