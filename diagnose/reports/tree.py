"""The most probable paths of a decision tree, selected for display and drawn as a figure."""

from collections.abc import Iterator, Mapping, Sequence

from attrs import define, field
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.patches import FancyBboxPatch

from diagnose.reports.replay_text import format_answer
from diagnose.studies.tree import Node, Tree
lazy from diagnose.reports.charts.canvas import GRID_COLOR, MUTED_COLOR, TEXT_COLOR, format_label

MAX_LEAF_COUNT = 20
MAX_DEPTH = 4

# Dimensions of the figure, in inches.
_LEVEL_WIDTH = 3.15
_LEAF_HEIGHT = 0.74
_BOX_WIDTH = 2.25
_MIN_FIGURE_WIDTH = 8.4

_UNEXPLORED_TOLERANCE = 1e-3


@define(eq=False)
class DisplayNode:
    """A tree node as reached by one path. Iteration yields the subtree in preorder.

    Attributes:
        node: The decision tree's node, which several paths may share.
        answer: The formatted answer on the branch from the parent; empty for the root.
        branch_probability: That answer's probability, given the parent.
        path_probability: The probability of the whole path from the root.
        children: The displayed children; empty if the node is not expanded.
        option_label: `answer` without the ids of a task's parts.
    """

    node: Node
    answer: str = ""
    branch_probability: float = 1.0
    path_probability: float = 1.0
    children: list[DisplayNode] = field(factory=list)
    option_label: str = ""

    def __iter__(self) -> Iterator[DisplayNode]:
        yield self
        for child in self.children:
            yield from child

    @property
    def action(self) -> str:
        """What the test does at this node, such as "ask q3" or "stop, diagnosed"."""
        if self.node.status == "asks":
            return f"ask {self.node.item}"
        if self.node.status == "unexplored":
            return "unexplored"
        return f"stop, {self.node.status}"


def build_display_tree(tree: Tree) -> DisplayNode:
    """Expand a tree's paths in order of probability, and return the root.

    A node is expanded only within `MAX_DEPTH` levels and `MAX_LEAF_COUNT` leaves. A root with more
    branches than that keeps its most probable ones.
    """
    root = DisplayNode(tree.nodes[0])
    frontier = [root]
    leaf_count = 1
    while frontier:
        parent = max(frontier, key=lambda candidate: candidate.path_probability)
        frontier.remove(parent)
        branches = parent.node.branches
        if parent is root and len(branches) > MAX_LEAF_COUNT:
            branches = sorted(branches, key=lambda branch: -branch.probability)[:MAX_LEAF_COUNT]
        expanded_leaf_count = leaf_count - 1 + len(branches)
        if branches and expanded_leaf_count <= MAX_LEAF_COUNT and parent.node.depth < MAX_DEPTH:
            parent.children = [
                DisplayNode(
                    tree.nodes[branch.node],
                    answer=format_answer(branch.answer),
                    branch_probability=branch.probability,
                    path_probability=parent.path_probability * branch.probability,
                    option_label=format_answer(branch.answer, include_part_ids=False),
                )
                for branch in branches
            ]
            frontier += parent.children
            leaf_count = expanded_leaf_count
    return root


def get_top_hypotheses(node: Node) -> list[tuple[str, float]]:
    """Return a node's two most probable hypotheses as (id, posterior); ties keep bank order."""
    return sorted(node.posterior.items(), key=lambda entry: -round(entry[1], 9))[:2]


def draw_tree(tree: Tree) -> Figure:
    """Draw a tree's most probable paths from left to right.

    An edge's width increases with its path's probability. Terminal nodes are shaded.

    Args:
        tree: The decision tree.

    Returns:
        A figure that is not registered with pyplot.
    """
    display_nodes = list(build_display_tree(tree))
    y_positions = _compute_y_positions(display_nodes)
    leaf_count = sum(not display_node.children for display_node in display_nodes)
    depth = max(display_node.node.depth for display_node in display_nodes)
    height = leaf_count * _LEAF_HEIGHT + 0.6
    width = max(depth * _LEVEL_WIDTH + _BOX_WIDTH + 0.4, _MIN_FIGURE_WIDTH)
    figure = Figure((width, height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.2, width - 0.2), ylim=(height - 0.8, -0.8))
    axes.set_axis_off()

    unexplored_probability = tree.summary["unexplored"]
    is_complete = unexplored_probability < _UNEXPLORED_TOLERANCE
    legend = (
        "Lines: an answer and its chance. Boxes: the next move, the two likeliest hypotheses, "
        "and what is expected from there on."
    )
    if not is_complete:
        legend += (
            f"\n{unexplored_probability:.1%} of tests run past the nodes laid out, "
            "so those are lower bounds."
        )
    axes.text(0, -0.7, legend, size=8, color=MUTED_COLOR, va="top")
    for display_node in reversed(display_nodes):
        _draw_edges(axes, display_node, y_positions)
        _draw_node(axes, display_node, y_positions[display_node], is_complete=is_complete)
    return figure


def _compute_y_positions(preorder_nodes: Sequence[DisplayNode]) -> dict[DisplayNode, float]:
    """Space the leaves evenly, and center each parent between its first and last child."""
    leaves = (display_node for display_node in preorder_nodes if not display_node.children)
    y_positions = {leaf: index * _LEAF_HEIGHT for index, leaf in enumerate(leaves)}
    for display_node in reversed(preorder_nodes):
        if children := display_node.children:
            y_positions[display_node] = (y_positions[children[0]] + y_positions[children[-1]]) / 2
    return y_positions


def _draw_edges(axes: Axes, parent: DisplayNode, y_positions: Mapping[DisplayNode, float]) -> None:
    """Draw the edges to a node's children, labeled with each answer and its probability."""
    parent_x = parent.node.depth * _LEVEL_WIDTH
    parent_y = y_positions[parent]
    junction_x = parent_x + _BOX_WIDTH + 0.15
    label_x = junction_x + 0.07
    for child in parent.children:
        child_y = y_positions[child]
        axes.plot(
            [parent_x + _BOX_WIDTH, junction_x, junction_x, parent_x + _LEVEL_WIDTH],
            [parent_y, parent_y, child_y, child_y],
            color=MUTED_COLOR,
            linewidth=0.5 + 4 * child.path_probability,
            zorder=0,
        )
        answer_label = format_label(child.option_label, 12)
        axes.text(label_x, child_y - 0.05, answer_label, size=8, weight="bold")
        probability_label = f"{child.branch_probability:.1%}"
        axes.text(label_x, child_y + 0.15, probability_label, size=7.5, color=MUTED_COLOR)


def _draw_node(axes: Axes, display_node: DisplayNode, y: float, *, is_complete: bool) -> None:
    """Draw a node's box with its action, top hypotheses and expected remainder."""
    node = display_node.node
    x = node.depth * _LEVEL_WIDTH
    box = FancyBboxPatch((x, y - 0.33), _BOX_WIDTH, 0.66, "round,pad=0,rounding_size=0.05")
    box.set(facecolor=GRID_COLOR if node.reason else "white", edgecolor=TEXT_COLOR, linewidth=0.6)
    axes.add_patch(box)
    hypothesis_lines = "\n".join(
        f"{probability:.0%} {format_label(hypothesis_id, 36)}"
        for hypothesis_id, probability in get_top_hypotheses(node)
    )
    expectation = _format_expectation(node, is_complete=is_complete)
    text_x = x + 0.07
    axes.text(text_x, y - 0.17, format_label(display_node.action, 28), size=8, weight="bold")
    axes.text(text_x, y - 0.11, hypothesis_lines, size=6.5, va="top", linespacing=1.4)
    axes.text(text_x, y + 0.26, expectation, size=6.5, color=MUTED_COLOR)


def _format_expectation(node: Node, *, is_complete: bool) -> str:
    """Return a node's expected remaining items, cost and accuracy; lower bounds if truncated."""
    if node.reason:
        return f"{node.accuracy:.0%} right"
    if is_complete:
        return (
            f"{node.expected_items:.1f} items, cost {node.expected_cost:.1f}, "
            f"{node.accuracy:.0%} right"
        )
    return f"≥ {node.expected_items:.1f} items, cost ≥ {node.expected_cost:.1f}"
