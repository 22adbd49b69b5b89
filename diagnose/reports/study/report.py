"""A study's HTML page, and its output directory of tables and charts."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from diagnose.analysis.policy_curves import compute_lengths_at_accuracy, split_by_condition
from diagnose.components.registry import format_component
from diagnose.engine.reading import Reading
from diagnose.errors import StudyError
from diagnose.formats.output import check_output_paths, write_atomically, write_csv
from diagnose.reports import charts
from diagnose.reports.charts.canvas import encode_data_uri, save_figure
from diagnose.reports.page import render_template
from diagnose.reports.study.tables import (
    REPRESENTATIVE_NOTE,
    build_main_tables,
    build_summary_table,
    format_condition,
)
from diagnose.studies.comparison import RESULT_TABLES, Comparison, Row


class ChartDefinition(NamedTuple):
    """A function that draws a chart, and the chart's caption on the page."""

    draw: Callable[[Comparison], Figure]
    caption: str
    draws_every_threshold: bool = False


CHARTS: Mapping[str, ChartDefinition] = frozendict(
    accuracy=ChartDefinition(
        charts.accuracy,
        "Accuracy against mean length. Higher and further left is better. "
        "Bars are two standard errors.",
        draws_every_threshold=True,
    ),
    lengths=ChartDefinition(charts.lengths, "The share of tests that have ended by each length."),
    confusion=ChartDefinition(charts.confusion, "What the students of each truth were told."),
    calibration=ChartDefinition(
        charts.calibration,
        "How often the leader was right, against the posterior stated for it. "
        "Under the diagonal, a test is surer than it should be.",
    ),
    exposure=ChartDefinition(charts.exposure, "How many examinees saw each item."),
)
"""The charts by output file stem, in page order."""

TABLES: Mapping[str, Callable[[Comparison], list[Row]]] = frozendict(
    {**RESULT_TABLES, "at_equal_accuracy": compute_lengths_at_accuracy}
)
"""The functions that compute the CSV tables, by output file stem."""

_EXAMINEE_TABLE_STEM = "examinees"
_TABLE_PREFIX = "bank,population,".encode("utf-8-sig")
_PAGE_FILE_NAME = "report.html"
_LOCK_FILE_NAME = ".diagnose.lock"
_CHART_FORMATS = ("pdf", "png")


def page(comparison: Comparison, *, seed: int | None = None) -> str:
    """Render a comparison's tables and charts as one self-contained HTML page.

    Args:
        comparison: The result of a simulation, an exact evaluation or a study.
        seed: The seed to state on the page, if any.

    Returns:
        The HTML document.
    """
    return _render_page(comparison, _draw_figures(comparison), seed)


def write_report(
    comparison: Comparison,
    output_directory: str | Path,
    *,
    seed: int | None = None,
    include_examinees: bool = False,
    input_paths: Sequence[str | Path] = (),
    readings: Sequence[Reading] = (),
) -> None:
    """Write the page, each non-empty table as CSV, and each chart as PDF and PNG.

    All files are written to temporary paths first, and renamed only if every write succeeds.
    An earlier study's other tables are then deleted.

    Args:
        comparison: The result of a simulation, an exact evaluation or a study.
        output_directory: The destination, which is created if necessary.
        seed: The seed to state on the page, if any.
        include_examinees: Also write examinees.csv, with one row per examinee and policy.
        input_paths: Files that must not be overwritten.
        readings: How the study's files of recorded answers were read, to state on the page.

    Raises:
        DiagnoseError: An output path is one of `input_paths`, or cannot be written.
        StudyError: `include_examinees` is set, but `comparison` did not keep examinees' rows.
    """
    tables: dict[str, Iterable[Row]] = {
        stem: compute_table(comparison) for stem, compute_table in TABLES.items()
    }
    if include_examinees:
        tables[_EXAMINEE_TABLE_STEM] = comparison.examinees()
    figures = _draw_figures(comparison)
    stale_paths = [
        path
        for stem in (_EXAMINEE_TABLE_STEM, *TABLES)
        if not tables.get(stem) and _is_study_table(path := Path(output_directory, f"{stem}.csv"))
    ]
    for stale_path in stale_paths:
        check_output_paths(input_paths, out=stale_path)
    with contextlib.ExitStack() as stack:

        def reserve_temporary_path(file_name: str) -> Path:
            output_path = Path(output_directory, file_name)
            check_output_paths(input_paths, out=output_path)
            return stack.enter_context(write_atomically(output_path))

        for stem, rows in tables.items():
            if rows:
                write_csv(reserve_temporary_path(f"{stem}.csv"), rows)
        for stem, figure in figures.items():
            for file_format in _CHART_FORMATS:
                save_figure(figure, reserve_temporary_path(f"{stem}.{file_format}"), file_format)
        html = _render_page(comparison, figures, seed, readings)
        reserve_temporary_path(_PAGE_FILE_NAME).write_text(html, encoding="utf-8")
    for stale_path in stale_paths:
        stale_path.unlink(missing_ok=True)


@contextlib.contextmanager
def lock_output_directory(output_directory: Path) -> Iterator[None]:
    """Reserve a directory for one run. If the run writes nothing, a new directory is removed.

    Raises:
        StudyError: Another run has reserved the directory, or it cannot be written.
    """
    lock_path = output_directory / _LOCK_FILE_NAME
    is_new = not output_directory.exists()
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
        lock_path.touch(exist_ok=False)
    except FileExistsError:
        raise StudyError(
            f"Another study is writing to {output_directory}; give --out another directory or, "
            f"if that run was killed, delete {lock_path}"
        ) from None
    except OSError as error:
        raise StudyError(f"Cannot write {output_directory}: {error.strerror}") from None
    try:
        yield
    finally:
        lock_path.unlink(missing_ok=True)
        if is_new and not any(output_directory.iterdir()):
            output_directory.rmdir()


def check_output_directory(output_directory: Path) -> None:
    """Check that `write_report` would overwrite only an earlier study's files.

    Args:
        output_directory: The destination, which need not exist.

    Raises:
        StudyError: A file with a table's name is not a study's table; or the directory has a file
            with the name of the page or of a chart, and no study's table.
    """
    table_paths = [output_directory / f"{stem}.csv" for stem in (_EXAMINEE_TABLE_STEM, *TABLES)]
    protected_paths = [path for path in table_paths if not _is_study_table(path)]
    if protected_paths == table_paths:
        chart_names = (f"{stem}.{suffix}" for stem in CHARTS for suffix in _CHART_FORMATS)
        protected_paths += [output_directory / name for name in (_PAGE_FILE_NAME, *chart_names)]
    for path in protected_paths:
        if path.exists():
            raise StudyError(f"That would overwrite {path}; give --out another directory")


def _is_study_table(path: Path) -> bool:
    """Return whether `path` is a file that begins as every table of a study does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_TABLE_PREFIX)) == _TABLE_PREFIX


def _draw_figures(comparison: Comparison) -> dict[str, Figure]:
    """Draw every chart in `CHARTS`, by file stem."""
    return {stem: chart.draw(comparison) for stem, chart in CHARTS.items()}


def _format_caption(chart: ChartDefinition, *, has_sweep: bool) -> str:
    """Return the chart's caption, with how it selects a sweep's threshold if it does."""
    if has_sweep and not chart.draws_every_threshold:
        return f"{chart.caption} {REPRESENTATIVE_NOTE} Each panel selects its own."
    return chart.caption


def _render_page(
    comparison: Comparison,
    figures: Mapping[str, Figure],
    seed: int | None,
    readings: Sequence[Reading] = (),
) -> str:
    """Render study.html with figures that are already drawn."""
    policies = {
        name: policy
        for condition in comparison.conditions
        for name, policy in condition.policies.items()
    }
    has_sweep = bool(compute_lengths_at_accuracy(comparison))
    return render_template(
        "study.html",
        readings=readings,
        title=comparison.title or "A comparison of policies",
        seed=seed,
        conditions=[
            {
                "heading": format_condition(condition),
                "main_tables": build_main_tables(condition),
                "full_table": build_summary_table(condition.summary()),
            }
            for _, condition in split_by_condition(comparison)
        ],
        charts=[
            {
                "name": stem,
                "caption": _format_caption(CHARTS[stem], has_sweep=has_sweep),
                "data_uri": encode_data_uri(figure),
                "width_inches": figure.get_figwidth(),
            }
            for stem, figure in figures.items()
        ],
        policy_rows=[
            [name, *map(format_component, (policy.scorer, policy.selector, policy.stop))]
            for name, policy in policies.items()
        ],
    )
