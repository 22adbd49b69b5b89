"""Junction-tree inference, against brute-force enumeration and against pyAgrum."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from scipy.special import expit

import diagnose as dx
from diagnose.engine import loop
from diagnose.errors import AnswerError
from diagnose.testing import check_policy
from simulations.biomass_stand_in import build_stand_in_bank
from tests.helpers.banks import SEEDS, convert_to_network


def build_random_skills(rng):
    """Return two to five skills of two or three levels, with random parents and tables."""
    skills = []
    for skill_id in "ABCDE"[: rng.integers(2, 6)]:
        parents = [skill for skill in skills if rng.random() < 0.4]
        level_count = rng.integers(2, 4)
        row_count = np.prod([len(parent.levels) for parent in parents], dtype=int)
        table = rng.dirichlet(np.ones(level_count), row_count).tolist()
        parent_ids = [parent.id for parent in parents]
        levels = list("lmh"[:level_count])
        skills.append(dx.Skill(skill_id, levels=levels, parents=parent_ids, table=table))
    return skills


def build_random_bank(seed):
    """Return a bank of four two-part conjunctive tasks, and partial answers to the first three."""
    rng = np.random.default_rng(seed)
    skills = build_random_skills(rng)
    evidence = dx.EvidenceModel("EM", "c * min(P, Q) + d + e * context", skills=["P", "Q"])
    tasks = []
    for task_id in ("t0", "t1", "t2", "t3"):
        skill_ids = rng.choice([skill.id for skill in skills], 2).tolist()
        parts = [
            dx.Item(f"{task_id}.{index}", values={"c": rng.uniform(0.5, 3), "d": rng.normal()})
            for index in range(2)
        ]
        tasks.append(dx.Item(task_id, evidence="EM", skills=skill_ids, parts=parts))
    answers = {
        part.id: str(rng.integers(2))
        for task in tasks[:3]
        for part in task.parts
        if rng.random() < 0.8
    }
    return dx.Bank(tasks, model=dx.Skills(skills, [evidence])), answers


def compute_task_likelihood(task, coded_levels, answers):
    """Return the probability of the answers to `task`, averaged over its two contexts."""
    minimum_level = min(coded_levels[skill_id] for skill_id in task.skills)
    likelihoods = np.ones(2)
    for part in task.parts:
        if part.id in answers:
            theta = part.values["c"] * minimum_level + part.values["d"] + np.array([-0.5, 0.5])
            likelihoods *= expit(theta) if answers[part.id] == "1" else 1 - expit(theta)
    return likelihoods.mean()


def compute_joint_posterior(bank, answers):
    """Return the posterior with one axis per skill, by enumerating every profile."""
    level_counts = {skill.id: len(skill.levels) for skill in bank.model.skills}
    joint = np.ones(list(level_counts.values()))
    for profile in itertools.product(*map(range, joint.shape)):
        levels = dict(zip(level_counts, profile, strict=True))
        for skill in bank.model.skills:
            family = [*skill.parents, skill.id]
            table = np.reshape(skill.table, [level_counts[skill_id] for skill_id in family])
            joint[profile] *= table[*(levels[skill_id] for skill_id in family)]
        coded_levels = {
            skill_id: 2 * level / (level_counts[skill_id] - 1) - 1
            for skill_id, level in levels.items()
        }
        for task in bank.items:
            joint[profile] *= compute_task_likelihood(task, coded_levels, answers)
    return joint / joint.sum()


@given(SEEDS)
def test_marginals_and_leader_match_enumeration(seed):
    bank, answers = build_random_bank(seed)
    joint = compute_joint_posterior(bank, answers)
    dense_result = dx.replay(bank, answers, stop_early=False)
    network_result = dx.replay(convert_to_network(bank), answers, stop_early=False)
    for result in (dense_result, network_result):
        for axis, marginal in enumerate(result.marginals.values()):
            expected = np.moveaxis(joint, axis, 0).reshape(joint.shape[axis], -1).sum(1)
            assert list(marginal.values()) == pytest.approx(expected, abs=1e-12)
    assert network_result.confidence == pytest.approx(joint.max())
    assert network_result.leader == bank.space.profile_names[joint.argmax()]


@given(SEEDS)
def test_selector_worth_matches_dense_space(seed):
    bank, _ = build_random_bank(seed)
    dense_view = loop.create_histories(bank.space, []).view
    network_view = loop.create_histories(convert_to_network(bank).space, []).view
    for selector in (
        dx.selectors.Information(),
        dx.selectors.Information("skills"),
        dx.selectors.Mpwkl(),
        dx.selectors.Gdi(),
    ):
        assert selector.worth(network_view) == pytest.approx(selector.worth(dense_view), abs=1e-10)


# pyAgrum's SWIG bindings emit this warning on import, and crash if it is raised as an error.
@pytest.mark.filterwarnings("ignore:builtin type .* has no __module__ attribute:DeprecationWarning")
def test_marginals_match_pyagrum():
    pyagrum = pytest.importorskip("pyagrum")
    # A `lazy` import would not do: pytest resolves every module attribute during collection.
    from simulations.benchmarks.agrum import build_bayes_net  # noqa: PLC0415

    bank = build_stand_in_bank()
    rng = np.random.default_rng(0)
    option_indices = {
        part.id: int(rng.integers(3))
        for task in bank.items
        for part in task.parts
        if rng.random() < 0.7
    }
    inference = pyagrum.LazyPropagation(build_bayes_net(bank))
    inference.setEvidence(option_indices)
    answers = {part_id: str(index + 1) for part_id, index in option_indices.items()}
    result = dx.replay(bank, answers, stop_early=False)
    assert len(result.marginals) == 15
    for skill_id, marginal in result.marginals.items():
        expected = inference.posterior(skill_id).tolist()
        assert list(marginal.values()) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("selector", ["Information", "Pwkl", "Random"])
def test_check_policy_on_network(selector):
    bank, _ = build_random_bank(4)
    check_policy(dx.Policy(selector=selector), convert_to_network(bank))


def test_simulate_network_confidence_is_calibrated():
    bank = convert_to_network(build_random_bank(7)[0])
    (modeled,) = dx.simulate(bank, examinees=4000, population="AsModelled").summary()
    (guessing,) = dx.simulate(bank, examinees=4000, population="Guessing").summary()
    assert modeled["accuracy"] == pytest.approx(
        modeled["mean_confidence"], abs=3.5 * modeled["accuracy_se"]
    )
    assert guessing["accuracy"] < guessing["mean_confidence"] - 3.5 * guessing["accuracy_se"]


def test_network_rejects_impossible_answer():
    bank = dx.Bank.from_qmatrix([[1, 0], [1, 0], [0, 1]], guess=0, slip=0)
    session = dx.Session(convert_to_network(bank))
    session.answer("0", "1")
    with pytest.raises(AnswerError, match="No hypothesis allows"):
        session.answer("1", "0")
    assert session.result().marginals["0"]["mastered"] == 1


def test_network_default_aim_omits_untested_skill():
    bank = convert_to_network(dx.Bank.from_qmatrix([[1, 0]] * 9, skills="ab"))
    result = dx.replay(bank, {item.id: "1" for item in bank.items})
    assert (result.diagnosis, result.length) == ("a=mastered", 3)
    assert result.findings["b"] == "not tested"


@pytest.mark.parametrize("seed", range(5))
def test_sample_levels_follows_joint_distribution(seed):
    sample_count = 20_000
    bank, _ = build_random_bank(seed)
    joint = compute_joint_posterior(bank, {}).ravel()
    space = convert_to_network(bank).space
    factors = np.exp(space.log_prior).repeat(4, 0)
    rng = np.random.default_rng(0)
    levels = space.graph.junction_tree.sample_levels(factors, rng, sample_count // 4)
    profiles = space.network.get_cell_indices(levels, range(levels.shape[1]))
    frequencies = np.bincount(profiles, minlength=len(joint)) / sample_count
    assert abs(frequencies - joint).sum() < 0.06
    # Control: the tolerance rejects a permuted distribution.
    assert abs(frequencies[::-1] - joint).sum() > 0.06
