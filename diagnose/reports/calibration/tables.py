"""A calibration's tables as text, shared by the terminal output and the HTML page."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from attrs import evolve

from diagnose.reports.markup import format_plain_text
from diagnose.reports.text import TextTable, get_display_name
from diagnose.schema.hypotheses import BUILTIN_HYPOTHESES
lazy from diagnose.calibration.fit import Calibration
lazy from diagnose.calibration.model_checks.criticism import Criticism
lazy from diagnose.calibration.summaries import ParameterSummary

_MAX_EXAMINEE_ROWS = 500
_MAX_LABEL_COLUMN_COUNT = 8
_MAX_VALUES_PER_CELL = 16
_SPREAD_NOTES = frozendict(
    mcmc="Posterior means, with their SDs in parentheses.",
    em="",
    ml="Estimates, with their standard errors in parentheses.",
)


class _Column(NamedTuple):
    header: str
    format_spec: str


# Keyed by the attributes of `ParameterSummary`.
_ESTIMATE_COLUMNS = frozendict(
    name=_Column("Parameter", ""),
    prior_mean=_Column("Prior mean", "z.2f"),
    prior_sd=_Column("Prior SD", "z.2f"),
    mean=_Column("Mean", "z.2f"),
)
_LIKELIHOOD_COLUMNS = frozendict(
    name=_Column("Parameter", ""),
    mean=_Column("Estimate", "z.3f"),
    sd=_Column("Standard error", "z.3f"),
)
_POSTERIOR_COLUMNS = _ESTIMATE_COLUMNS | frozendict(
    sd=_Column("SD", "z.2f"),
    gain=_Column("Gain in precision, %", "z,.0f"),
    ess=_Column("ESS", "z,.0f"),
    rhat=_Column("R-hat", ".3f"),
)
_METHOD_COLUMNS = frozendict(mcmc=_POSTERIOR_COLUMNS, em=_ESTIMATE_COLUMNS, ml=_LIKELIHOOD_COLUMNS)
# Keyed by `ExamineeColumn.statistic`. The prior's statistics appear only in the JSON.
_EXAMINEE_COLUMNS = frozendict(
    leader=_Column("leader", ""),
    probability=_Column("probability", "z.2f"),
    mean=_Column("mean", "z.2f"),
    sd=_Column("SD", "z.2f"),
    gain=_Column("gain, %", "z,.0f"),
)


def build_parameter_table(
    calibration: Calibration, summaries: Sequence[ParameterSummary]
) -> TextTable:
    """Tabulate parameters as in Mislevy et al., Tables 6 and 7.

    Args:
        calibration: The fit, whose method determines the columns.
        summaries: The members of `calibration.parameters` to list.
    """
    columns = _METHOD_COLUMNS[calibration.method]
    rows = [
        [_format_cell(getattr(summary, name), column) for name, column in columns.items()]
        for summary in label_prevalences(calibration, summaries)
    ]
    return TextTable([column.header for column in columns.values()], rows)


def label_prevalences(
    calibration: Calibration, summaries: Sequence[ParameterSummary]
) -> list[ParameterSummary]:
    """Return `summaries`, with a hypothesis's display name after that of its prevalence."""
    labels = {
        f"P({hypothesis.id})": f"P({hypothesis.id}): {format_plain_text(hypothesis.display_name)}"
        for hypothesis in calibration.bank.hypotheses
        if hypothesis.display_name != hypothesis.id and hypothesis.id not in BUILTIN_HYPOTHESES
    }
    return [evolve(s, name=labels[s.name]) if s.name in labels else s for s in summaries]


def _format_cell(value: object, column: _Column) -> str:
    return "" if value is None else format(value, column.format_spec)


def build_item_table(
    calibration: Calibration, by_item: Mapping[str, Mapping[str, ParameterSummary]]
) -> TextTable:
    """Tabulate one item a row, with one column a parameter unless the items have too many kinds.

    Args:
        calibration: The fit.
        by_item: The entries of `GroupedParameters.by_item` to list.
    """
    labels = list(dict.fromkeys(label for row in by_item.values() for label in row))
    note = _SPREAD_NOTES[calibration.method]
    # The digits of a label such as `P(1 | 01)` are the levels of the item's skills, in order.
    headings = {
        item.id: f"{item.id} ({', '.join(item.skills)})" if item.evidence == "gdina" else item.id
        for item in calibration.bank.observables
    }
    by_item = {headings[item_id]: row for item_id, row in by_item.items()}
    if len(labels) <= _MAX_LABEL_COLUMN_COUNT:
        rows = [
            [item_id, *(_format_estimate(row[label]) if label in row else "" for label in labels)]
            for item_id, row in by_item.items()
        ]
        return TextTable(["Item", *labels], rows, note)
    rows = [[item_id, _format_labeled_estimates(row)] for item_id, row in by_item.items()]
    return TextTable(["Item", "Parameters"], rows, note)


def _format_estimate(summary: ParameterSummary) -> str:
    spread = "" if summary.sd is None else f" ({summary.sd:z.3f})"
    return f"{summary.mean:z.3f}{spread}"


def _format_labeled_estimates(summaries: Mapping[str, ParameterSummary]) -> str:
    phrases = [
        f"{label.replace(' | ', '|')}={_format_estimate(summary)}"
        for label, summary in summaries.items()
    ]
    if len(phrases) > _MAX_VALUES_PER_CELL:
        phrases[_MAX_VALUES_PER_CELL:] = [f"and {len(phrases) - _MAX_VALUES_PER_CELL:,} more"]
    return ", ".join(phrases)


def build_reliability_table(calibration: Calibration) -> TextTable:
    """Tabulate the classification accuracy and consistency of each skill or hypothesis."""
    return TextTable(
        ["Skill or hypothesis", "Accuracy", "Consistency"],
        [
            [
                format_plain_text(get_display_name(calibration.bank, entry.subject)),
                f"{entry.accuracy:.2f}",
                f"{entry.consistency:.2f}",
            ]
            for entry in calibration.reliabilities
        ],
        "Accuracy is the expected share of examinees whom the whole test classifies correctly. "
        "Consistency is the probability that two such tests agree.",
    )


def build_qmatrix_table(calibration: Calibration) -> TextTable:
    """Tabulate the items whose suggested skills or rule differ from the bank's."""
    rows = []
    for advice in calibration.qmatrix:
        skill_change = pvaf_change = rule_change = ""
        if set(advice.suggested_skills) != set(advice.skills):
            skill_change = f"{', '.join(advice.skills)} → {', '.join(advice.suggested_skills)}"
            pvaf_change = f"{advice.pvaf:.3f} → {advice.suggested_pvaf:.3f}"
        if advice.suggested_rule != advice.rule:
            rule_change = f"{advice.rule} → {advice.suggested_rule}"
        if skill_change or rule_change:
            rows.append([advice.item, skill_change, pvaf_change, rule_change])
    return TextTable(
        ["Item", "Skills", "PVAF", "Rule"],
        rows,
        "PVAF is the share of the variance of P(correct) among profiles that the skills explain. "
        "The suggested rule has the lowest BIC on the item's own skills. No change was made.",
    )


def build_misfit_tables(criticism: Criticism) -> dict[str, TextTable]:
    """Tabulate every flagged option, item, pair and examinee, by a noun for one row."""

    def format_p_value(p_value: float) -> str:
        return f"{p_value:.4f}" if p_value else f"< {1 / criticism.draws:.4f}"

    item_rows = [[fit.name, format_p_value(fit.p)] for fit in criticism.flagged_items]
    examinee_rows = [[fit.name, format_p_value(fit.p)] for fit in criticism.flagged_persons]
    pair_rows = [
        [f"{pair.first} with {pair.second}", f"{pair.correlation:.2f}", f"{pair.p:.1e}"]
        for pair in criticism.pairs
    ]
    key_rows = [[f"{w.item} “{w.option}”", w.kind, f"{w.share:.0%}"] for w in criticism.keys]
    return {
        "suspect option": TextTable(["Option", "Suspicion", "Chosen by"], key_rows),
        "misfitting item": TextTable(["Item", "p"], item_rows),
        "dependent pair": TextTable(["Items", "r", "p"], pair_rows),
        "misfitting examinee": TextTable(["Examinee", "p"], examinee_rows),
    }


def build_examinee_table(calibration: Calibration) -> TextTable:
    """Tabulate the first 500 examinees as in Mislevy et al., Table 8."""
    headers = ["Examinee"]
    rows = [[name] for name in calibration.responses.examinees[:_MAX_EXAMINEE_ROWS]]
    for skill_id, statistic, values in calibration.examinee_columns:
        if column := _EXAMINEE_COLUMNS.get(statistic):
            header = column.header if skill_id is None else f"{skill_id} {column.header}"
            headers.append(header[0].upper() + header[1:])
            for row, value in zip(rows, values, strict=False):
                row.append(format(value, column.format_spec))
    return TextTable(headers, rows)


def build_structure_table(structure_rows: Sequence[Mapping[str, Any]]) -> TextTable:
    """Tabulate the result of `cross_validate`."""
    return TextTable(
        ["Bank", "Held-out log-likelihood", "Gap to the best", "Standard error"],
        [
            [row["bank"], *(f"{row[key]:,.1f}" for key in ("loglik", "gap", "gap_se"))]
            for row in structure_rows
        ],
        "A gap under two standard errors does not tell the structures apart.",
    )
