"""The report of a calibration. This module renders its page."""

from collections.abc import Mapping, Sequence
from typing import Any

from diagnose.analysis.item_parameters import group_parameters
from diagnose.models.bank import describe_unsound_calibration
from diagnose.reports.calibration import tables, wording
from diagnose.reports.page import render_template
lazy import diagnose.reports.calibration.charts as charts
lazy from diagnose.calibration.fit import Calibration
lazy from diagnose.reports.charts.canvas import encode_data_uri


def page(
    calibration: Calibration, structure_rows: Sequence[Mapping[str, Any]] | None = None
) -> str:
    """Render a calibration as one self-contained HTML page.

    Args:
        calibration: The fit to report.
        structure_rows: The result of `cross_validate`, if other banks were compared.
    """
    figures = {
        "p_values": charts.draw_p_values(calibration.criticism),
        "estimates": charts.draw_estimates(calibration),
    }
    if calibration.fit:
        figures["scores"] = charts.draw_score_distribution(calibration.fit)
    if calibration.draws:
        figures["traces"] = charts.draw_traces(calibration.draws, calibration.parameters)
    return render_template(
        "calibration.html",
        calibration=calibration,
        title=f"Calibration of {calibration.bank.name or 'the bank'}",
        readings=[calibration.responses.reading],
        wording=wording,
        unsound_reason=describe_unsound_calibration(calibration.bank),
        charts={name: encode_data_uri(figure) for name, figure in figures.items()},
        misfit_tables=tables.build_misfit_tables(calibration.criticism),
        reliability_table=tables.build_reliability_table(calibration),
        qmatrix_table=tables.build_qmatrix_table(calibration),
        structure_table=tables.build_structure_table(structure_rows or ()),
        item_table=tables.build_item_table(calibration, group_parameters(calibration).by_item),
        parameter_table=tables.build_parameter_table(calibration, calibration.parameters),
        examinee_table=tables.build_examinee_table(calibration),
        max_row_count=charts.MAX_PARAMETER_COUNT,
    )
