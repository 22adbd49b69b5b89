"""Tests of the replay viewer."""

import re

import numpy as np
import pytest

import diagnose as dx
from diagnose.analysis.replay_comparison import replay_policies, select_featured_ids
from diagnose.reports import viewer
from diagnose.reports.replay_text import format_score
from diagnose.reports.viewer.plots import build_plots
from tests.helpers.browser import PHONE_VIEWPORT
from tests.helpers.custom_model import build_custom_bank
from tests.helpers.sheets import build_typed_bank

MARKUP = '</script><img src=x onerror="alert(1)">'


def locate_plot(page, name):
    return page.locator("figure").filter(has=page.get_by_role("heading", name=name, exact=True))


def build_skill_plots(replays):
    plots = build_plots(replays, select_featured_ids(replays))
    return [plot for plot in plots if plot.name == "Skills"]


def test_viewer_navigation_by_keyboard_slider_and_button(page, run_cli, tmp_path):
    def get_displayed_step():
        values = locate_plot(page, "SPRT").locator("[data-values]").all_inner_texts()
        return page.locator(".item h3:visible").inner_text(), values

    run_cli("figure9", "--html", tmp_path / "page.html")
    page.open_html((tmp_path / "page.html").read_text("utf-8"))
    assert get_displayed_step() == ("Item q10: answered 1", ["7.594", "0.211", "0.035"])
    page.keyboard.press("Home")
    assert get_displayed_step() == ("Before any answer", ["1.000"] * 3)
    page.keyboard.press("ArrowRight")
    assert get_displayed_step() == ("Item q1: answered 1", ["3.000", "0.500", "0.500"])
    page.locator("#step").fill("4")
    assert get_displayed_step() == ("Item q4: answered 3", ["0.375", "0.375", "2.250"])
    # The focused slider's own key handling must not add a second step.
    page.locator("#step").press("ArrowLeft")
    assert get_displayed_step()[0] == "Item q3: answered 3"
    page.get_by_label("Next step").click()
    assert page.locator(".picked:visible b").inner_text() == "3"

    binomial_plot = locate_plot(page, "Binomial")
    assert binomial_plot.locator(".verdict").text_content() == "stops at step 7, for H2"
    assert binomial_plot.locator(".limit").all_text_contents() == [".25", "4"]
    curves = locate_plot(page, "SPRT").locator(".curve:not(.key)")
    for property_name in ("strokeDasharray", "markerMid"):
        script = f"curves => curves.map(curve => getComputedStyle(curve).{property_name})"
        assert len(set(curves.evaluate_all(script))) == 3

    page.emulate_media(media="print")
    assert not page.locator("#step").is_visible()
    assert page.locator("tbody tr:visible").count() == 10


def test_viewer_escapes_markup_and_fits_phone_viewport(page):
    options = [dx.Option(MARKUP, MARKUP, keys=[MARKUP]), dx.Option("b", "w" * 200, correct=True)]
    bank = dx.Bank([dx.Item(MARKUP, MARKUP, options)], [dx.Hypothesis(MARKUP, MARKUP)], name=MARKUP)
    page.set_viewport_size(PHONE_VIEWPORT)
    page.open_html(viewer.page(bank, {MARKUP: MARKUP}, {MARKUP: dx.Policy()}, why={MARKUP: MARKUP}))
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 1
    assert f"Why this item: {MARKUP}" in page.locator(".item section:visible").inner_text()
    assert page.measure_overflow() == 0


def test_viewer_adaptive_replay_shows_selection_reasons(run_cli, tmp_path):
    html_path = tmp_path / "page.html"
    run_cli("replay", "figure9", "--adaptive", "--html", html_path)
    assert html_path.read_text("utf-8").count("Why this item: most informative") == 10


def test_viewer_custom_measurement_model():
    bank = build_custom_bank()
    item = bank.items[0]
    option_id = item.options[0].id
    assert f"Item {item.id}: answered {option_id}" in viewer.page(bank, {item.id: option_id})


@pytest.mark.parametrize("answers", [{}, {"q1": dx.Mark.SKIPPED}])
@pytest.mark.parametrize("model", [None, "co-occurring"])
def test_viewer_without_evidence(answers, model):
    assert "Not tested" in viewer.page(dx.load_bank("figure9", model=model), answers)


def test_build_plots_curve_crosses_threshold_at_stop_marker():
    answers = {"q1": "2", "q2": "1", "q3": "2", "q4": "2", "q5": "2", "q6": "2"}
    policies = {"SPRT": dx.Policy("sprt", stop="Wald(0.1, 0.1)")}
    replays = replay_policies(dx.load_bank("figure9"), answers, policies)
    (plot,) = build_plots(replays, ["H1", "H2", "H3"])
    points = re.findall(r"[ML]([\d.]+) ([\d.]+)", plot.build_path(plot.curves[1].values))
    threshold_y = plot.scale_y(max(plot.thresholds))
    crossing_x = next(float(x) for x, y in points if float(y) < threshold_y)
    # The ratio 3 * 0.5 * 3 * 3 at step 4 is the first to exceed 9.
    assert crossing_x == plot.scale_x(plot.marker.step) == plot.scale_x(4)


def test_build_plots_equivalent_profiles_share_one_curve(run_cli):
    bank = dx.load_bank("agouti")
    (replay,) = replay_policies(bank, dx.load_responses(bank, "agouti").answers(2))
    plot = build_plots([replay], select_featured_ids([replay]))[0]
    result = replay.stop_result
    tied_probability = sum(result.posterior[profile] for profile in result.tied)
    assert max(result.posterior.values()) < 0.5 < 0.95 < tied_probability
    assert plot.curves[0].name == "DKMendel=Low, WKInqry=Low or 2 equivalent"
    assert plot.curves[0].values[plot.marker.step] == pytest.approx(tied_probability)
    _, stdout, _ = run_cli("replay", "agouti", "--examinee", 3)
    assert re.search(f"{tied_probability:.3f} .* stop", stdout)


def test_build_plots_skill_levels_match_published_posterior():
    bank = dx.load_bank("agouti")
    replays = replay_policies(bank, dx.load_responses(bank, "agouti").answers(16))
    (plot,) = build_skill_plots(replays)
    expected = [0.5995 / 2 + 0.3783, 0.3310 / 2 + 0.6151]
    assert [curve.values[-1] for curve in plot.curves] == pytest.approx(expected, abs=2e-4)


def test_build_plots_many_hypotheses_use_band():
    table = np.random.default_rng(0).dirichlet([0.5] * 4, (12, 300)).swapaxes(1, 2)
    answers = {str(item): str(table[item, :, 217].argmax()) for item in range(12)}
    replays = replay_policies(dx.Bank.from_table(table), answers, {"Bayes": dx.Policy()})
    plot = build_plots(replays, select_featured_ids(replays))[0]
    assert "217" in [curve.name for curve in plot.curves]
    assert len(plot.curves) == 5
    assert len(plot.band_series) == 295


def test_build_plots_network_has_one_curve_per_skill():
    replays = replay_policies(dx.Bank.from_qmatrix(np.eye(24)), {"0": "1", "7": "0"})
    assert sum(len(plot.curves) for plot in build_skill_plots(replays)) == 24
    assert "Item 7: answered 0" in viewer.render_replays(replays)


@pytest.mark.parametrize(
    ("exponent", "expected"), [(2, "9.000"), (1000, "1.3e477"), (-1000, "7.6e-478")]
)
def test_format_score_ratio_beyond_float_range(exponent, expected):
    assert format_score(np.log(3) * exponent, "log ratio") == expected


def test_page_typed_answer_marks_its_listed_answer(page):
    page.open_html(viewer.page(build_typed_bank(), {"q0": "7", "q1": "0.50"}, dx.Policy()))
    assert "answered 0.50" in page.locator(".item section:visible h3").inner_text()
    assert page.locator(".picked b").all_text_contents() == ["another answer", "1/2"]
    assert page.locator(".limit").all_text_contents() == [".95"]
