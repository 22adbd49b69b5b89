"""The text form of components, policy validation, and the contract of every component."""

import itertools

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import diagnose as dx
from diagnose.components.registry import format_component, list_components, parse_component
from diagnose.errors import PolicyError
from diagnose.testing import build_small_bank, check_part, check_policy
from tests.helpers.banks import build_path_bank, get_first_option, run_session

COMPONENT_TEXTS = {
    "scorer": ["Bayes", "Sprt", "Binomial", "Certainty", "Ranking", "Cascade", "DecisionPath"],
    "selector": [
        "InOrder",
        "Random",
        "Information",
        "Pwkl",
        "Mpwkl",
        "Gdi",
        "PerCost",
        "Randomesque",
        "Stages(['q3', 'q1'], Random)",
        "ExposureCap({'q2': 0.5, 'q5': 0.2})",
        "Quotas({'t0': 2})",
    ],
    "rule": [
        "Posterior(0.7)",
        "Plausible(0.5)",
        "BeyondChance(2) & MinItems(3)",
        "Wald(0.2)",
        "NoHypothesisLeft(0.9)",
        "Entropy(1.5)",
        "EntropyFall(0.3)",
        "Certainty(0.6)",
        "Ranking(0.1)",
        "Lead(0.5)",
        "Majority",
        "MinItems(2)",
        "MaxItems(5)",
        "NoInformation(0.1)",
        "Curtail(0.7) | MaxItems(7)",
        "Conclusive(0.8)",
    ],
}
KINDS_AND_TEXTS = [(kind, text) for kind, texts in COMPONENT_TEXTS.items() for text in texts]


def get_class_name(text):
    return text.split("(")[0]


FUZZ_TOKENS = [
    *"()[]{}|&,=:-*'",
    *("0.5", "3", "1e999", "None", "True", "'q1'", "level", "of", "aim"),
    *(get_class_name(text) for _, text in KINDS_AND_TEXTS),
]


@dx.register
@attrs.frozen
class ThreeCorrect(dx.stopping.Rule):
    reason = "three correct"

    def met(self, view):
        return (view.sheet == 0).sum(1) >= 3


@pytest.mark.parametrize("kind", COMPONENT_TEXTS)
def test_component_texts_cover_all_builtins(kind):
    builtins = [cls for cls in list_components(kind) if cls.__module__.startswith("diagnose.")]
    assert {cls.__name__ for cls in builtins} == set(map(get_class_name, COMPONENT_TEXTS[kind]))


@pytest.mark.parametrize(("kind", "text"), KINDS_AND_TEXTS)
def test_builtin_contract_and_text_round_trip(kind, text):
    component = parse_component(text, kind)
    check_part(component)
    assert parse_component(format_component(component), kind) == component
    assert parse_component(format_component(component, explicit=True), kind) == component


@pytest.mark.parametrize(
    ("kind", "text"), [*KINDS_AND_TEXTS, ("scorer", "Cascade(hit={'m1': 0.6})")]
)
def test_builtin_is_hashable(kind, text):
    assert hash(parse_component(text, kind)) == hash(parse_component(text, kind))


@pytest.mark.parametrize("scorer", COMPONENT_TEXTS["scorer"])
def test_policy_combinations_run_or_fail_at_construction(scorer):
    bank = build_small_bank()
    run_count = 0
    for selector, rule in itertools.product(COMPONENT_TEXTS["selector"], COMPONENT_TEXTS["rule"]):
        try:
            policy = dx.Policy(scorer, selector, rule)
        except PolicyError as error:
            assert "reads" in str(error)
            continue
        item_ids = run_session(dx.Session(bank, policy, seed=0), get_first_option)
        assert len(set(item_ids)) == len(item_ids)
        run_count += 1
    assert run_count >= 8 * len(COMPONENT_TEXTS["selector"])


@pytest.mark.parametrize("scorer", ["DecisionPath", "Sprt", "Cascade"])
def test_check_policy_with_paths(scorer):
    bank, _ = build_path_bank()
    check_policy(dx.Policy(scorer), bank)


def test_check_policy_with_tasks():
    check_policy(dx.Policy(stop="Curtail(0.6)"), dx.load_bank("agouti"))


@pytest.mark.parametrize(
    ("components", "message"),
    [
        ({"scorer": "Bays"}, "did you mean 'Bayes'"),
        ({"scorer": dx.scorers.Bayes}, "is a class"),
        ({"scorer": dx.selectors.Random()}, "is not a scorer"),
        (
            {"scorer": "Sprt", "stop": "MaxItems(3) | Posterior(0.9)"},
            "Posterior reads a probability",
        ),
        ({"scorer": "Cascade(0.2, 0.5)"}, "above its false-positive rate"),
        ({"stop": "Ranking"}, "does not offer"),
        ({"stop": "Posterior(95)"}, "level must be a number above 0 and below 1, got 95"),
        ({"stop": "Posterior(levle=0.9)"}, "did you mean 'level'"),
        ({"stop": "Posterior(0.9, aim='skills')"}, "no skills"),
        ({"stop": "MaxItems(2.5)"}, "must be an integer"),
        ({"stop": "MaxItems"}, "missing"),
        ({"stop": "Posterior(0.9) or MaxItems(3)"}, "joined by"),
        ({"stop": "__import__('os').system('x')"}, "Cannot read"),
        ({"stop": "Wald(0.6, 0.6)", "scorer": "sprt"}, "bounds cross"),
        ({"selector": "PerCost(Stages(['q99']))"}, "unknown item 'q99'"),
        ({"selector": "Quotas({'t9': 1})"}, "unknown topic 't9'"),
        ({"selecter": "Random"}, "did you mean 'selector'"),
    ],
)
def test_policy_invalid_components(components, message):
    with pytest.raises(PolicyError, match=message):
        dx.Session(build_small_bank(), dx.Policy.from_dict(components))


@settings(max_examples=400)
@given(st.sampled_from(KINDS_AND_TEXTS), st.lists(st.sampled_from(FUZZ_TOKENS), max_size=6))
def test_parse_component_fuzzed_arguments(kind_and_text, tokens):
    kind, text = kind_and_text
    try:
        component = parse_component(f"{get_class_name(text)}({' '.join(tokens)})", kind)
    except PolicyError:
        return
    assert parse_component(format_component(component, explicit=True), kind) == component


def test_custom_rule_in_sessions_and_exact_trees():
    check_part(ThreeCorrect())
    bank = build_small_bank()
    policy = dx.Policy(selector="InOrder", stop="ThreeCorrect | MaxItems(4)")
    early_stop_probability = bank.space.probabilities[:, 0, :3].prod(1) @ bank.space.prior.ravel()
    (summary,) = dx.exact(bank, policy).summary()
    assert summary["mean_length"] == pytest.approx(4 - early_stop_probability)


def test_check_part_detects_row_mixing():
    @dx.register
    class RowMixingRule(dx.stopping.Rule):
        reason = "mixed"

        def met(self, view):
            return np.full(len(view), view.top.max() > 0.7)

    with pytest.raises(AssertionError, match="One row and many rows disagree"):
        check_part(RowMixingRule())


def test_check_part_detects_state_mutation():
    @dx.register
    class MutatingScorer(dx.scorers.Sprt):
        def update(self, state, evidence):
            state[0][:] += evidence.likelihood
            return state

    with pytest.raises(AssertionError, match="changed the state"):
        check_part(MutatingScorer())


def test_unregistered_component_runs_but_cannot_be_saved():
    class LastItemSelector:
        def worth(self, view):
            return np.arange(12.0)

    session = dx.Session(build_small_bank(), dx.Policy(selector=LastItemSelector()))
    assert session.next_item().id == "q11"
    with pytest.raises(PolicyError, match="diagnose.register"):
        session.to_json()


@pytest.mark.parametrize(
    "compute_rows", [lambda view: view.given >= 5, lambda view: view.posterior.max() >= 0.9]
)
def test_rule_with_one_value_for_all_rows_is_refused(compute_rows):
    class SharedValue(dx.stopping.Rule):
        def met(self, view):
            return compute_rows(view)

    with pytest.raises(PolicyError, match=r"SharedValue\.met must return a Boolean array"):
        dx.simulate(dx.load_bank("decimals"), dx.Policy(stop=SharedValue()), examinees=20)


def test_rule_without_base_class_is_refused():
    class NoBase:
        def met(self, view):
            return view.confidence >= 0.9

    with pytest.raises(PolicyError, match=r"must subclass diagnose\.stopping\.Rule"):
        dx.Policy(stop=NoBase())
