"""Tests of the study charts and the study page."""

import base64
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import diagnose as dx
from diagnose.reports import charts, study
from diagnose.reports.charts.canvas import encode_data_uri, get_line_style
from diagnose.reports.charts.line_charts import MAX_LINE_COUNT
from diagnose.reports.study.report import CHARTS
from diagnose.reports.study.tables import REPRESENTATIVE_NOTE
from tests.helpers.browser import PHONE_VIEWPORT

SPECIAL_TEXT = r"$\oops{$ <b>&中"


@pytest.fixture(scope="module")
def sweep_comparison():
    policies = dx.sweep(["Bayes", "Ranking"], stop="Posterior(t) | MaxItems(3)", t=[0.6, 0.8])
    return dx.exact(dx.load_bank("figure9"), policies)


@pytest.fixture(scope="module")
def special_text_comparison():
    table = np.tile([[0.8, 0.2], [0.2, 0.8]], (4, 1, 1))
    bank = dx.Bank.from_table(table, hypotheses=[SPECIAL_TEXT, "b\x07"], name=SPECIAL_TEXT)
    policies = {SPECIAL_TEXT: dx.Policy(), "_second": dx.Policy(stop="MaxItems(1)")}
    return dx.Study([bank], policies, ["AsModelled", "Guessing"], 200, title=SPECIAL_TEXT).run()


def get_svg_texts(figure):
    svg = ElementTree.fromstring(base64.b64decode(encode_data_uri(figure).partition(",")[2]))
    return [element.text for element in svg.iter("{http://www.w3.org/2000/svg}text")]


def get_line_points(figure):
    return [line.get_xydata() for line in figure.axes[0].lines]


def get_heatmap_values(figure):
    return figure.axes[0].collections[0].get_array()


def test_accuracy_sweep_is_one_curve(sweep_comparison):
    figure = charts.accuracy(sweep_comparison)
    bayes_points, _ = get_line_points(figure)
    assert bayes_points == pytest.approx(np.array([[1, 0.6], [2.56, 0.696]]))
    assert [text.get_text() for text in figure.legends[0].texts] == ["Bayes", "Ranking"]


def test_lengths_draws_representative_policy(sweep_comparison):
    points = get_line_points(charts.lengths(sweep_comparison))[0]
    assert points == pytest.approx(np.array([[0, 0], [2, 0.44], [3, 1]]))


def test_exposure_draws_representative_policy(sweep_comparison):
    points = get_line_points(charts.exposure(sweep_comparison))[0]
    assert points[:4, 1] == pytest.approx([1, 1, 0.56, 0])


@pytest.mark.parametrize("chart_name", ["lengths", "calibration", "exposure"])
def test_line_charts_label_each_panel_with_its_threshold(chart_name):
    banks = [
        dx.Bank.from_table(np.tile([[rate, 1 - rate], [1 - rate, rate]], (3, 1, 1)), name=str(rate))
        for rate in (0.99, 0.9)
    ]
    policies = dx.sweep(stop="MaxItems(n)", name="fixed", n=[1, 3])
    figure = CHARTS[chart_name].draw(dx.Study(banks, policies, examinees=1000).run())
    labels = [[text.get_text() for text in axes.get_legend().texts] for axes in figure.axes]
    assert labels == [["fixed @ 1"], ["fixed @ 3"]]
    assert not figure.legends


def test_study_page_captions_state_threshold_selection(sweep_comparison, special_text_comparison):
    captions = re.findall("<figcaption>(.*?)</figcaption>", study.page(sweep_comparison))
    assert [REPRESENTATIVE_NOTE in caption for caption in captions] == [False, *[True] * 4]
    assert REPRESENTATIVE_NOTE not in study.page(special_text_comparison)


def test_calibration_exact_bayes_is_on_diagonal(sweep_comparison):
    confidences, accuracies = get_line_points(charts.calibration(sweep_comparison))[0].T
    assert len(confidences) > 1
    assert accuracies == pytest.approx(confidences)


def test_confusion_draws_representative_policy(sweep_comparison):
    first_row = get_heatmap_values(charts.confusion(sweep_comparison))[0]
    assert list(first_row) == pytest.approx([0.36, 0.04, 0.04, 0.56])


@pytest.mark.parametrize("chart_name", CHARTS)
def test_charts_draw_user_text_literally(special_text_comparison, chart_name):
    figure = CHARTS[chart_name].draw(special_text_comparison)
    assert {SPECIAL_TEXT, "_second"} <= set(get_svg_texts(figure))


def test_charts_do_not_import_pyplot_or_change_rc_params():
    script = """import sys, matplotlib, diagnose as dx
from diagnose.reports import charts
from diagnose.reports.charts.canvas import encode_data_uri
encode_data_uri(charts.lengths(dx.simulate(dx.load_bank("figure9"), examinees=9)))
sys.exit("matplotlib.pyplot" in sys.modules or matplotlib.rcParams["svg.fonttype"] != "path")"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_text_reports_do_not_import_matplotlib():
    script = """import sys, diagnose.reports.study.tables, diagnose.reports.tree
sys.exit("matplotlib" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_get_line_style_is_unique_without_color():
    styles = [get_line_style(line_index) for line_index in range(MAX_LINE_COUNT)]
    assert len({(style["marker"], style["linestyle"]) for style in styles}) == MAX_LINE_COUNT


def test_charts_state_truncation():
    bank = dx.Bank.from_table(np.random.default_rng(0).dirichlet([1] * 3, (6, 40)).swapaxes(1, 2))
    policy = dx.Policy(stop="Posterior(0.2)")
    figure = charts.lengths(dx.simulate(bank, {str(index): policy for index in range(20)}))
    assert figure.get_supxlabel() == "The first 16 of 20 policies are shown."
    figure = charts.confusion(dx.simulate(bank, policy))
    assert figure.get_supxlabel() == "The first 16 of 40 truths are shown."
    assert list(get_heatmap_values(figure).sum(1)) == pytest.approx([1] * 16)


def test_study_page_shows_all_charts_and_fits_phone_viewport(page, special_text_comparison):
    page.set_viewport_size(PHONE_VIEWPORT)
    page.open_html(study.page(special_text_comparison))
    assert page.locator("h1").inner_text() == SPECIAL_TEXT
    assert page.locator("b").count() == 0
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 5
    assert page.measure_overflow() == 0
