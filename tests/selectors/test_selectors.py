"""Each selector against a direct implementation of its definition.

The reference functions take one item's probabilities[option, hypothesis] and the posterior.
"""

import itertools

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given
from scipy.stats import chisquare, entropy

import diagnose as dx
from diagnose.engine import loop
from diagnose.selectors import (
    Gdi,
    Information,
    InOrder,
    Mpwkl,
    PerCost,
    Pwkl,
    Quotas,
    Random,
    Randomesque,
    Stages,
)
from diagnose.stopping import MaxItems
from diagnose.testing import build_small_bank
from tests.helpers.banks import (
    SEEDS,
    build_random_keyed_bank,
    build_random_table_bank,
    compute_posterior,
    get_first_option,
    run_session,
)

BANK = build_small_bank()


def compute_information(probabilities, posterior):
    expected_entropy = sum((row @ posterior) * entropy(row * posterior) for row in probabilities)
    return entropy(posterior) - expected_entropy


def compute_pwkl(probabilities, posterior):
    leader_column = probabilities[:, posterior.argmax()]
    return sum(
        weight * entropy(leader_column, column)
        for weight, column in zip(posterior, probabilities.T, strict=True)
    )


def compute_mpwkl(probabilities, posterior):
    columns = probabilities.T
    return sum(
        posterior[first] * posterior[second] * entropy(columns[first], columns[second])
        for first, second in itertools.product(range(len(posterior)), repeat=2)
    )


def compute_gdi(probabilities, posterior):
    return sum(posterior @ (row - row @ posterior) ** 2 for row in probabilities) / 2


def compute_mutual_information(joint):
    """Return each item's mutual information, given joint[target, option, item]."""
    return [
        entropy(table.sum(0)) + entropy(table.sum(1)) - entropy(table.ravel())
        for table in joint.transpose(2, 0, 1)
    ]


def build_view(bank, item_index, option_index):
    """Return the one-row view after a single answer."""
    histories = loop.create_histories(bank.space, [])
    return loop.apply_answers(histories, np.array([item_index]), np.array([option_index])).view


def select_item_ids(selector, bank=BANK, length=4, **session_options):
    """Return the items that `selector` gives to a student who always picks the first option."""
    policy = dx.Policy(selector=selector, stop=MaxItems(length))
    return run_session(dx.Session(bank, policy, **session_options), get_first_option)


@pytest.mark.parametrize(
    ("selector", "compute_worth"),
    [
        (Information(), compute_information),
        (Pwkl(), compute_pwkl),
        (Mpwkl(), compute_mpwkl),
        (Gdi(), compute_gdi),
    ],
)
@given(SEEDS)
def test_worth_and_selection_match_reference(selector, compute_worth, seed):
    bank, probabilities, prior = build_random_table_bank(seed)
    posterior = compute_posterior(probabilities, prior, {0: 1})
    expected = [compute_worth(table, posterior) for table in probabilities]
    assert selector.worth(build_view(bank, 0, 1))[0] == pytest.approx(expected)
    session = dx.Session(bank, dx.Policy(selector=selector, stop=MaxItems(5)))
    session.answer("0", "1")
    assert session.next_item().id == str(1 + np.argmax(expected[1:]))


@pytest.mark.parametrize("has_unequal_pull", [False, True])
@given(SEEDS)
def test_information_marginalizes_consistency(has_unequal_pull, seed):
    bank = build_random_keyed_bank(seed)
    if has_unequal_pull:
        rng = np.random.default_rng(seed)
        items = []
        for item in bank.items:
            options = [evolve(option, pull=rng.uniform(1, 3)) for option in item.options]
            items.append(evolve(item, options=options))
        bank = evolve(bank, items=items)
    view = build_view(bank, 0, 1)
    state_joint = np.exp(view.belief.log_weights[0])[:, None, None] * bank.space.probabilities
    # The axes are hypothesis, consistency, option and item.
    joint = state_joint.reshape(-1, bank.space.nuisance_count, 4, 12).sum(1)
    assert Information().worth(view)[0] == pytest.approx(compute_mutual_information(joint))


def test_information_aimed_at_skill():
    bank = dx.Bank.from_qmatrix([[1, 0], [0, 1], [1, 1]], "gdina")
    view = build_view(bank, 2, 1)
    state_joint = view.posterior[0][:, None, None] * bank.space.probabilities
    # The axes are skill 0, skill 1, option and item.
    joint = state_joint.reshape(2, 2, 2, 3).sum(0)
    assert Information("1").worth(view)[0] == pytest.approx(compute_mutual_information(joint))


@pytest.mark.parametrize("selector", [Information(), Mpwkl(), Gdi()])
@pytest.mark.parametrize("option_count", [2, 5])
def test_float32_screening_preserves_selection(selector, option_count):
    _, probabilities, _ = build_random_table_bank(
        0, item_count=30, option_count=option_count, hypothesis_count=12
    )
    weights = probabilities**6
    near_duplicates = weights[:5] * (1 + 1e-6 * np.random.default_rng(0).random(weights[:5].shape))
    weights = np.concatenate([weights, near_duplicates])
    bank = dx.Bank.from_table(weights / weights.sum(1, keepdims=True))
    row_count = 3000
    rng = np.random.default_rng(1)
    histories = loop.create_histories(bank.space, []).take_rows(np.zeros(row_count, int))
    for item_index in range(10, 13):
        options = rng.integers(option_count, size=row_count)
        histories = loop.apply_answers(histories, np.full(row_count, item_index), options)
    view = histories.view
    float32_view = view.with_belief(view.belief.to_float32())
    errors = abs(selector.worth(float32_view) - selector.worth(view))
    assert errors.max() < selector.float32_tolerance
    expected, _ = loop.select_items(view, selector)
    assert (loop.select_items_in_blocks(view, selector, np.arange(row_count)) == expected).all()


def test_in_order_follows_bank():
    assert select_item_ids(InOrder()) == ["q0", "q1", "q2", "q3"]


def test_stages_opening_items_and_reasons():
    policy = dx.Policy(selector=Stages(["q7", "q2"], InOrder()), stop=MaxItems(4))
    session = dx.Session(BANK, policy)
    assert run_session(session, get_first_option) == ["q7", "q2", "q0", "q1"]
    reasons = [step.why.split(" (")[0] for step in session.result().steps]
    assert reasons[1:3] == ["a set opening item", "next in the bank"]


def test_per_cost_divides_by_cost():
    view = build_view(BANK, 0, 1)
    costs = [1, 2, 3, 4] * 3
    assert PerCost().worth(view)[0] == pytest.approx(Information().worth(view)[0] / costs)


@pytest.mark.parametrize(
    ("selector", "candidate_count"), [(Random(), 12), (Randomesque(5, InOrder()), 5)]
)
def test_random_selection_is_uniform(selector, candidate_count):
    comparison = dx.simulate(BANK, dx.Policy(selector=selector, stop=MaxItems(1)), examinees=6000)
    counts = [row["share"] * 6000 for row in comparison.exposure()]
    assert chisquare(counts[:candidate_count]).pvalue > 0.001
    # Control: the test rejects uniformity over one more item.
    assert chisquare([*counts, 0][: candidate_count + 1]).pvalue < 0.001


def test_random_selection_depends_on_seed():
    item_ids = select_item_ids(Random(), seed=1)
    assert select_item_ids(Random(), seed=1) == item_ids
    assert select_item_ids(Random(), seed=2) != item_ids


def test_quotas_maximum_and_minimum():
    assert select_item_ids(Quotas(most={"t0": 1}, of=InOrder())) == ["q0", "q1", "q3", "q5"]
    assert select_item_ids(Quotas(least={"t1": 2}, of=InOrder())) == ["q1", "q3", "q0", "q2"]
    item_ids = select_item_ids(Quotas({"t0": 1}, of=Randomesque()), length=6, seed=0)
    topics = [item.topic for item in BANK.items if item.id in item_ids]
    assert topics.count("t0") <= 1 < topics.count("t1")


def test_excludes_is_symmetric():
    first, second, third, *rest = BANK.items
    bank = dx.Bank([evolve(first, excludes="q3"), second, evolve(third, excludes="q1"), *rest])
    assert select_item_ids(InOrder(), bank) == ["q0", "q1", "q4", "q5"]


def test_cap_exposure_holds_on_new_examinees():
    bank = build_random_keyed_bank(0, item_count=80)
    capped_policy = dx.cap_exposure(bank, rate=0.35, examinees=3000)
    (uncapped,) = dx.simulate(bank, examinees=500, seed=99).summary()
    # The tolerance of 0.01 is three standard errors at this size.
    (capped,) = dx.simulate(bank, capped_policy, examinees=20_000, seed=99).summary()
    assert capped["max_exposure"] <= 0.36 < uncapped["max_exposure"]
    assert dx.Policy.from_dict(capped_policy.to_dict()) == capped_policy
