"""Tests of `diagnose tree` and of the tree's rendering."""

import json

import pytest

import diagnose as dx
from diagnose.reports.tree import build_display_tree, draw_tree

TWO_MATCHES_RULE = "Posterior(0.8) | MaxItems(3)"
"""Two matching answers give a posterior of 9/11. Any other pair leads to a third item."""


def get_figure_texts(**settings):
    tree = dx.tree(dx.load_bank("figure9"), dx.Policy(stop=TWO_MATCHES_RULE), **settings)
    return [text.get_text() for text in draw_tree(tree).axes[0].texts]


def test_tree_json_has_exact_metrics_and_nodes(run_cli):
    _, stdout, _ = run_cli("tree", "figure9", "--stop", TWO_MATCHES_RULE, "--json")
    result = json.loads(stdout)
    match_probability = 0.6**2 + 2 * 0.2**2
    correct_majority_probability = 0.6**3 + 3 * 0.6**2 * 0.4
    all_different_probability = 6 * 0.6 * 0.2 * 0.2
    expected_accuracy = correct_majority_probability + all_different_probability / 3
    assert result["exact"]["mean_length"] == pytest.approx(3 - match_probability)
    assert result["exact"]["accuracy"] == pytest.approx(expected_accuracy)
    assert result["nodes"][0]["expected_items"] == pytest.approx(3 - match_probability)


def test_tree_truncated_prints_bounds(run_cli):
    exit_code, stdout, _ = run_cli("tree", "figure9")
    assert exit_code == 0
    assert "unexplored" not in stdout
    _, stdout, _ = run_cli("tree", "figure9", "--budget", 20)
    assert "of the probability is unexplored" in stdout
    assert "%–" in stdout


@pytest.mark.parametrize(("file_name", "signature"), [("t.png", b"\x89PNG"), ("t.SVG", b"<?xml")])
def test_tree_picture_format_follows_suffix(run_cli, tmp_path, file_name, signature):
    path = tmp_path / file_name
    exit_code, _, _ = run_cli("tree", "figure9", "--stop", TWO_MATCHES_RULE, "--picture", path)
    assert exit_code == 0
    assert path.read_bytes().startswith(signature)


def test_tree_picture_unsupported_suffix(run_cli, tmp_path):
    exit_code, _, stderr = run_cli("tree", "figure9", "--picture", tmp_path / "tree.docx")
    assert exit_code == 2
    assert not list(tmp_path.iterdir())
    assert ".png" in stderr


@pytest.mark.parametrize("max_leaf_count", [3, 8, 20])
def test_build_display_tree_leaves_cover_all_probability(monkeypatch, max_leaf_count):
    monkeypatch.setattr("diagnose.reports.tree.MAX_LEAF_COUNT", max_leaf_count)
    root = build_display_tree(dx.tree(dx.load_bank("figure9")))
    leaves = [node for node in root if not node.children]
    assert max_leaf_count - 2 < len(leaves) <= max_leaf_count
    assert sum(leaf.path_probability for leaf in leaves) == pytest.approx(1)


def test_draw_tree_shows_probabilities_posteriors_and_costs():
    texts = get_figure_texts()
    assert {"44.0%", "82% H1\n9% H2", "2.6 items, cost 2.6, 70% right"} <= set(texts)
    assert "lower bounds" not in texts[0]


def test_draw_tree_truncated_mentions_bounds():
    assert "lower bounds" in get_figure_texts(nodes=2)[0]
