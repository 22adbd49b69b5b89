"""`diagnose tree`: a policy's decision tree, and its exact accuracy and length."""

from pathlib import Path
from typing import Annotated

from typer import Option

import diagnose as dx
from diagnose.cli import options
from diagnose.cli.output.terminal import (
    print_json,
    print_status,
    print_table,
    print_text,
    print_text_table,
    show_progress,
)
from diagnose.errors import DiagnoseError
from diagnose.formats.output import check_output_paths, write_atomically
lazy from diagnose.reports.charts.canvas import save_figure
lazy from diagnose.reports.study.tables import build_summary_table, is_truncated
lazy from diagnose.reports.tree import build_display_tree, draw_tree, get_top_hypotheses
lazy from diagnose.studies.tree import Tree

IMAGE_FORMATS = ("png", "svg", "pdf")


def run_command(
    bank_name: options.BankArgument,
    *,
    scorer: options.ScorerOption = None,
    selector: options.SelectorOption = None,
    stop: options.StopOption = None,
    exact_node_budget: Annotated[
        int,
        Option(
            "--budget",
            metavar="COUNT",
            min=1,
            help="Maximum nodes to expand for the accuracy and length.",
        ),
    ] = 500_000,
    tree_node_budget: Annotated[
        int,
        Option(
            "--nodes",
            metavar="COUNT",
            min=1,
            help="Maximum nodes to expand in the tree that is shown.",
        ),
    ] = 2_000,
    image_path: Annotated[
        Path | None,
        Option("--picture", metavar="FILE", help="Draw the top of the tree, as PNG, SVG or PDF."),
    ] = None,
    topic: options.TopicOption = None,
    model: options.ModelOption = None,
    additional_sheets: options.AdditionalSheetsOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Lay out a policy's decision tree, and give its accuracy and length with no sampling.

    Examples:
      diagnose tree figure9 --stop "Posterior(0.8)" --picture tree.png
      diagnose tree subtraction --json
    """
    image_format = _get_image_format(image_path) if image_path else ""
    check_output_paths([bank_name, *(additional_sheets or ())], picture=image_path)
    bank = dx.load_bank(bank_name, model=model, topic=topic, beside=additional_sheets)
    policy = dx.Policy(scorer, selector, stop)
    policies = {type(policy.scorer).__name__: policy}
    with show_progress("Expanding the tree"):
        tree = dx.tree(bank, policy, nodes=tree_node_budget)
        (summary,) = dx.exact(bank, policies, nodes=exact_node_budget).summary()
    if image_path:
        with write_atomically(image_path) as temporary_path:
            save_figure(draw_tree(tree), temporary_path, image_format)
        print_status(f"Wrote {image_path}")
    if as_json:
        print_json({"exact": summary} | tree.to_dict())
        return
    _print_likeliest_paths(tree)
    print_text_table(build_summary_table([summary]))
    if is_truncated(summary):
        print_text(
            f"{summary['unexplored']:.2%} of the probability is unexplored. Raise --budget, allow "
            "fewer items, or use `diagnose simulate`."
        )


def _get_image_format(path: Path) -> str:
    """Return the format that the suffix names, or raise `DiagnoseError` if it is unsupported."""
    image_format = path.suffix.lower().removeprefix(".")
    if image_format not in IMAGE_FORMATS:
        raise DiagnoseError(f"--picture must end with .png, .svg or .pdf, got {path}")
    return image_format


def _print_likeliest_paths(tree: Tree) -> None:
    """Print the top of the tree as an indented table."""
    rows = []
    for display_node in build_display_tree(tree):
        node = display_node.node
        leader, posterior = get_top_hypotheses(node)[0]
        if node.reason and node.leader in node.posterior:
            leader, posterior = node.leader, node.posterior[node.leader]
        label = display_node.action
        if display_node.answer:
            label = f"{display_node.answer}: {label}"
        indent = "  " * (node.depth - 1)
        rows.append(
            [indent + label, f"{display_node.path_probability:.1%}", leader, f"{posterior:.3f}"]
        )
    headers = ["Answer: next move", "Reached by", "Leader", "Posterior"]
    print_table(headers, rows, "The likeliest paths")
