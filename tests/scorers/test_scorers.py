"""Each scorer against its definition on random tables, and McArthur & Chou's worked values."""

import math
import types

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given

import diagnose as dx
from diagnose.scorers import Binomial, Cascade, Certainty, DecisionPath, Ranking, Sprt, ranking
from tests.helpers.banks import (
    SEEDS,
    build_figure9_bank,
    build_path_bank,
    build_random_keyed_bank,
    build_random_table_bank,
    compute_posterior,
    compute_scores,
    number_answers,
)

ANSWER_INDICES = {0: 2, 3: 0, 1: 1, 4: 1}
ANSWERS = {str(item): str(option) for item, option in ANSWER_INDICES.items()}


def compute_ratios(bank, answers, scorer):
    """Return the scores of a log-ratio scorer as plain ratios."""
    return np.exp(list(compute_scores(bank, answers, scorer).values()))


def compute_complement_means(values, prior):
    """Return, for each hypothesis, the prior-weighted mean of the other hypotheses' values."""
    return np.array(
        [
            np.average(np.delete(values, index), weights=np.delete(prior, index))
            for index in range(len(prior))
        ]
    )


def compute_last_step(bank, answers, scorer):
    return dx.replay(bank, answers, dx.Policy(scorer), stop_early=False).steps[-1]


@given(SEEDS)
def test_bayes_equals_posterior(seed):
    bank, probabilities, prior = build_random_table_bank(seed)
    expected = compute_posterior(probabilities, prior, ANSWER_INDICES)
    assert list(compute_scores(bank, ANSWERS).values()) == pytest.approx(expected)


@given(SEEDS)
def test_sprt_ratio_against_complement_mean(seed):
    bank, probabilities, prior = build_random_table_bank(seed)
    expected = np.ones(len(prior))
    for item, option in ANSWER_INDICES.items():
        likelihood = probabilities[item, option]
        expected *= likelihood / compute_complement_means(likelihood, prior)
    assert compute_ratios(bank, ANSWERS, Sprt()) == pytest.approx(expected)
    assert compute_ratios(bank, ANSWERS, Cascade(1, 0)) == pytest.approx(expected)


@given(SEEDS)
def test_binomial_hit_is_most_probable_option(seed):
    bank, probabilities, prior = build_random_table_bank(seed)
    expected = np.ones(len(prior))
    for item, option in ANSWER_INDICES.items():
        expected *= np.where(probabilities[item].argmax(0) == option, 2.2, 0.4)
    assert compute_ratios(bank, ANSWERS, Binomial()) == pytest.approx(expected)


def test_binomial_unkeyed_hypothesis_is_unchanged():
    bank = build_random_keyed_bank(0)
    item = next(item for item in bank.items if "m1" not in item.keyed_ids)
    scores = [compute_scores(bank, {item.id: option_id}, Binomial())["m1"] for option_id in "abcd"]
    assert scores == pytest.approx([0] * 4)


def test_binomial_printed_formula_drifts_under_guessing():
    def measure_error_rate(scorer):
        policy = dx.Policy(scorer, "InOrder", "Wald(0.05, 0.05) | MaxItems(20)")
        bank = dx.load_bank("figure9")
        (summary,) = dx.simulate(bank, policy, population="Guessing", examinees=2000).summary()
        return summary["wrong"]

    assert measure_error_rate(Binomial(printed=False)) < 0.15
    assert measure_error_rate(Binomial(printed=True)) > 0.95


@given(SEEDS)
def test_certainty_1975_and_emycin_rules(seed):
    bank, probabilities, prior = build_random_table_bank(seed)
    belief = np.zeros(len(prior))
    disbelief = np.zeros(len(prior))
    factor = np.zeros(len(prior))
    for item, option in ANSWER_INDICES.items():
        posterior = compute_posterior(probabilities, prior, {item: option})
        step_belief = np.maximum(posterior - prior, 0) / (1 - prior)
        step_disbelief = np.maximum(prior - posterior, 0) / prior
        belief += step_belief * (1 - belief)
        disbelief += step_disbelief * (1 - disbelief)
        step_factor = step_belief - step_disbelief
        same_sign = factor + step_factor - np.sign(step_factor) * factor * step_factor
        opposite_sign = (factor + step_factor) / (1 - np.minimum(abs(factor), abs(step_factor)))
        factor = np.where(factor * step_factor > 0, same_sign, opposite_sign)
    step = compute_last_step(bank, ANSWERS, Certainty("1975"))
    assert list(step.scores.values()) == pytest.approx(belief - disbelief)
    assert list(step.outputs["MB"].values()) == pytest.approx(belief)
    assert list(step.outputs["MD"].values()) == pytest.approx(disbelief)
    assert list(compute_scores(bank, ANSWERS, Certainty()).values()) == pytest.approx(factor)


@pytest.mark.parametrize(
    ("order", "probability"),
    [
        ("123", 1),
        ("132", 0.4154),
        ("213", 0.3945),
        ("231", 0.1574),
        ("312", 0.1958),
        ("321", 0.1811),
    ],
)
def test_ranking_matches_reconstructed_table(order, probability):
    answers = number_answers(order[0] * 3 + order[1] * 2 + order[2])
    step = compute_last_step(build_figure9_bank(), answers, Ranking())
    assert step.outputs["order"] == pytest.approx(probability, abs=0.004)
    assert sum(step.scores.values()) == pytest.approx(1)


@pytest.mark.parametrize("strong", [False, True])
@pytest.mark.parametrize("hypothesis_count", [1, 4, 70])
def test_ranking_scores_match_all_draws(hypothesis_count, strong):
    rng = np.random.default_rng(0)
    hit_counts = rng.integers(4, size=(20, hypothesis_count))
    expected_order = rng.permutation(hypothesis_count)
    view = types.SimpleNamespace(answered=np.ones(len(hit_counts)), posterior=0)
    scores = Ranking(strong=strong).scores((hit_counts, expected_order[None]), view)
    log_priors, log_likelihoods = ranking._generate_draws(hypothesis_count)
    tie_breakers = np.arange(hypothesis_count) * (-1 if strong else 1)
    for hits, row_scores in zip(hit_counts, scores, strict=True):
        ranks = np.lexsort([tie_breakers, -hits[expected_order]]).argsort()
        winners = expected_order[(log_priors + log_likelihoods[ranks]).argmax(0)]
        expected = np.bincount(winners, minlength=hypothesis_count) / ranking.DRAW_COUNT
        assert row_scores == pytest.approx(expected, abs=1e-3)


def test_ranking_custom_expected_order():
    policy = dx.Policy(Ranking(["H3", "H2"]), stop="Ranking(0.8)")
    result = dx.replay(build_figure9_bank(), number_answers("333221"), policy)
    assert (result.diagnosis, result.scores["H3"]) == ("H3", 1)


@pytest.mark.parametrize(
    ("cluster", "answers", "ratio"),
    [
        ("", "1", 2.231),
        ("", "11", 4.976),
        ("c", "11", 2.882),
        ("c", "12", 1.276),
        ("c", "21", 1.276),
    ],
)
def test_cascade_repeated_and_contradictory_reports(cluster, answers, ratio):
    ratios = compute_ratios(build_figure9_bank(cluster), number_answers(answers), Cascade())
    assert ratios[0] == pytest.approx(ratio, abs=1e-3)


def test_cascade_matches_cluster_options_by_hypothesis():
    bank = build_figure9_bank("c")
    first, second, *_ = bank.items
    reordered_bank = evolve(bank, items=[first, evolve(second, options=second.options[::-1])])
    ratios = compute_ratios(reordered_bank, number_answers("11"), Cascade())
    assert ratios[0] == pytest.approx(2.882, abs=1e-3)


def test_cascade_rates_by_hypothesis_and_joint_output():
    step = compute_last_step(build_figure9_bank(), number_answers("1"), Cascade(hit={"H1": 0.6}))
    assert math.exp(step.scores["H1"]) == pytest.approx((0.6 * 0.5 + 0.1) / 0.26)
    assert step.outputs["joint"] == sorted(step.scores.values())[-2]


@pytest.mark.parametrize(("first_option", "equivalent_option"), [(0, 0), (1, 1)])
def test_decision_path_replaces_later_likelihood(first_option, equivalent_option):
    bank, probabilities = build_path_bank()
    prior = np.array([hypothesis.prior for hypothesis in bank.hypotheses])
    step = compute_last_step(bank, {"0": str(first_option), "1": "0"}, DecisionPath())
    expected = compute_posterior(probabilities, prior, {0: first_option, 1: equivalent_option})
    assert list(step.scores.values()) == pytest.approx(expected)
    assert step.outputs["cost"] == 3.5


@pytest.mark.parametrize("scorer", ["Bayes", "Sprt", "Binomial", "Certainty", "Ranking", "Cascade"])
@pytest.mark.parametrize("hypothesis_count", [1, 2, 40])
def test_scores_finite_for_any_hypothesis_count(scorer, hypothesis_count):
    bank, _, _ = build_random_table_bank(1, hypothesis_count=hypothesis_count)
    scores = compute_scores(bank, ANSWERS, scorer)
    assert len(scores) == hypothesis_count
    assert np.isfinite(list(scores.values())).all()
