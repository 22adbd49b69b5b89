"""Text for a replay's answers, scores and outcomes, shared by the terminal and the viewer."""

import math
from collections.abc import Mapping, Sequence

from diagnose.analysis.replay_comparison import PolicyReplay
from diagnose.components import Scale
from diagnose.engine.result import Result
from diagnose.reports.text import format_list, get_display_name
from diagnose.schema.answers import Answer, Mark


def format_answer(answer: Answer, *, include_part_ids: bool = True) -> str:
    """Format an answer compactly.

    Args:
        answer: An option id, a mark, or a task's option ids by part id.
        include_part_ids: Write a task's answer as "x1=a x2=b" and not as "a b".

    Returns:
        The option id, the mark in parentheses, or the task's answers separated by spaces.
    """
    if isinstance(answer, Mark):
        return f"({answer.value})"
    if not isinstance(answer, Mapping):
        return answer
    if include_part_ids:
        return " ".join(f"{part_id}={option_id}" for part_id, option_id in answer.items())
    return " ".join(answer.values())


def format_score(score: float, scale: Scale, decimals: int = 3) -> str:
    """Format a score, converting a log ratio to the ratio itself.

    Args:
        score: The score, on the scorer's scale.
        scale: The scorer's scale.
        decimals: The number of decimal places. A ratio outside 10**-decimals to 10**decimals is
            written in scientific notation.

    Returns:
        The formatted number.
    """
    if scale != "log ratio":
        return f"{score:z.{decimals}f}"
    if abs(score) < decimals * math.log(10):
        return f"{math.exp(score):.{decimals}f}"
    # The ratio is formatted from its logarithm, because exp(score) can overflow a float.
    exponent, log_mantissa = divmod(round(score / math.log(10), 3), 1)
    return f"{min(10**log_mantissa, 9.9):.1f}e{exponent:.0f}"


def format_equivalent_names(names: Sequence[str]) -> str:
    """Label the one curve of hypotheses that no answer distinguishes."""
    return names[0] if len(names) == 1 else f"{names[0]} or {len(names) - 1:,} equivalent"


def describe_outcome(result: Result) -> str:
    """Return a result's diagnosis id, its tied hypotheses, or "no diagnosis"."""
    if result.status == "tied":
        return f"a tie of {format_list(result.tied, max_count=3)}"
    return result.diagnosis or "no diagnosis"


def describe_stop(replay: PolicyReplay) -> str:
    """Return the step at which a replay stops and its outcome, as "stops at step 7, for H2"."""
    if replay.stop_step is None:
        return "never stops"
    outcome = get_display_name(replay.bank, describe_outcome(replay.stop_result))
    preposition = "for" if replay.stop_result.status == "diagnosed" else "with"
    return f"stops at step {replay.stop_step}, {preposition} {outcome}"
