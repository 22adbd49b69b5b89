"""The public functions that accept file paths as well as objects."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from diagnose.errors import BankError
from diagnose.formats.banks import loader as bank_loader
from diagnose.formats.input_files import PathSource
from diagnose.models.bank import Bank, require_bank
lazy import diagnose.analysis.discovery.proposals as proposals
lazy import diagnose.analysis.item_analysis as item_analysis
lazy import diagnose.calibration.cross_validation as cross_validation
lazy import diagnose.calibration.fit as calibration_fit
lazy import diagnose.formats.banks.writer as bank_writer
lazy import diagnose.formats.responses.loader as response_loader
lazy import diagnose.formats.studies as study_loader
lazy from diagnose.calibration.fit import Calibration
lazy from diagnose.engine.policy import Policy
lazy from diagnose.engine.responses import Responses
lazy from diagnose.engine.result import Result
lazy from diagnose.engine.scoring import score_sheets
lazy from diagnose.formats.loaded_bank import LoadedBank
lazy from diagnose.formats.responses.options import ReadingOptions
lazy from diagnose.studies.study import Study


def load_bank(
    source: PathSource | Bank,
    *,
    model: str | None = None,
    topic: str | None = None,
    beside: Iterable[PathSource] | PathSource | None = (),
) -> Bank:
    """Load and validate a bank.

    Args:
        source: A bundled bank's name, a `Bank`, or the path of a TOML file, a sheet (CSV, TSV or
            XLSX), a QTI or Moodle XML file, or a zip package. Questions that are left out are
            logged as a warning.
        model: "dina", "dino", "gdina", "acdm", "llm", "rrum" or "mcdina" for a Q-matrix; "table"
            for probabilities that are all 0 or 1; or "co-occurring" for a keyed bank in which a
            student may hold several misconceptions.
        topic: If given, only the items of this topic are kept.
        beside: Additional sheets: a key, the hypotheses' names, priors, or guess and slip.

    Returns:
        The bank. Unless the file gives a name, it is named after the file.

    Raises:
        BankError: If a file cannot be read, the bank is invalid, or `model` or `topic` does not
            apply to it. `faults` lists every fault, with its row and column where known.
    """
    return bank_loader.load_bank(source, model=model, topic=topic, beside=beside)


def import_bank(
    source: PathSource | Bank,
    *,
    model: str | None = None,
    topic: str | None = None,
    beside: Iterable[PathSource] | PathSource | None = (),
) -> LoadedBank:
    """Load a bank as `load_bank` does, but return what was left out instead of logging it.

    Args:
        source: As for `load_bank`; usually a QTI or Moodle XML file, or a zip package.
        model: As for `load_bank`.
        topic: As for `load_bank`.
        beside: As for `load_bank`.

    Returns:
        A record with `bank`; `skipped`, which has a fault for each question that is left out; and
        `losses`, which has one for anything else that is, such as a missing image.

    Raises:
        BankError: As for `load_bank`, or if no question can be imported.
    """
    return bank_loader.import_bank(source, model=model, topic=topic, beside=beside)


def save_bank(bank: Bank, path: PathSource) -> None:
    """Write a bank as TOML, CSV or XLSX. Loading the file gives a bank with the same fingerprint.

    Args:
        bank: A bank of any registered kind. A sheet holds a keyed bank with default settings, or a
            Q-matrix with guess and slip. It omits the bank's `name` and `description`, and its
            images become files beside it.
        path: The destination, with the suffix `.toml`, `.csv` or `.xlsx`. An existing file is
            replaced atomically.

    Raises:
        BankError: If `path` has another suffix, its format cannot represent the bank, or an
            imported image is missing.
        DiagnoseError: If the file cannot be written.
    """
    require_bank(bank)
    bank_writer.save_bank(bank, Path(path))


def load_responses(
    bank: Bank,
    source: Any,
    *,
    student_column: str | None = None,
    missing: str | Iterable[object] = (),
    ignore_columns: str | Iterable[str] = (),
    item_columns: Mapping[str, str] = frozendict(),
    answer_format: str | None = None,
    attempt: str | None = None,
    worksheet: str | None = None,
) -> Responses:
    """Load recorded answers, from a table with one row per examinee or one row per answer.

    Args:
        bank: The bank that was answered.
        source: A sheet's path; the name of a bundled bank that has answers; `Responses`; a list of
            dicts; a dict of columns; a pandas or polars frame; or an array of shape
            (examinee_count, observable_count), in the bank's order.
        student_column: The column of names. A column is given by its heading, or as "#3".
        missing: Further cell values that mean no answer.
        ignore_columns: Columns to omit.
        item_columns: An item id for each heading that does not identify its item.
        answer_format: How cells denote options: "id", "letter", "text", "label", "position" or
            "mark". By default it is detected.
        attempt: Which of a student's attempts to use: "latest", "first" or "all". By default it
            is the latest, and rows that have only a name in common are different students.
        worksheet: The worksheet to read, if several contain answers.

    Returns:
        The answers to the items of `bank`. Their `reading` lists all that was ignored or omitted.

    Raises:
        AnswerError: If the table cannot be read, or has an invalid heading, an ambiguous cell or
            more than a few unreadable cells. The message gives the row and column.
    """
    options = ReadingOptions(
        student_column=student_column,
        missing=missing,
        ignore_columns=ignore_columns,
        item_columns=item_columns,
        answer_format=answer_format,
        attempt=attempt,
        worksheet=worksheet,
    )
    return response_loader.load_responses(bank, source, options=options)


def score_responses(
    bank: PathSource | Bank, responses: Any, policy: Policy | None = None
) -> list[Result]:
    """Score every examinee's complete answers, each exactly as a session would.

    A result depends only on that examinee's answers, the bank and the policy.

    Args:
        bank: A bank, or anything that `load_bank` accepts.
        responses: Anything that `load_responses` accepts.
        policy: The policy whose rule judges the answers. The default is `Policy()`.

    Returns:
        One result for each examinee, in order. If the bank gives an answer probability zero, the
        result is undecided, and its `stop_cause` is `IMPOSSIBLE_ANSWER`.

    Raises:
        AnswerError: If the answers cannot be read.
        BankError: If the bank cannot be loaded.
        PolicyError: If the policy does not support the bank.
    """
    return score_sheets(load_responses(load_bank(bank), responses), policy)


def analyze_items(bank: PathSource | Bank, responses: Any) -> item_analysis.ItemAnalysis:
    """Compute classical item and distractor statistics, and test each item's key.

    Args:
        bank: Anything that `load_bank` accepts. It needs no misconception keys.
        responses: Anything that `load_responses` accepts.

    Returns:
        The reliability, and each item's difficulty, discrimination, trace lines and suspected key.

    Raises:
        AnswerError: If the answers cannot be read, or there are none.
        BankError: If the bank cannot be loaded.
    """
    return item_analysis.analyze_items(load_responses(load_bank(bank), responses))


def discover_misconceptions(bank: PathSource | Bank, responses: Any) -> proposals.Discovery:
    """Find groups of wrong answers that the same students give, and that no key explains.

    Args:
        bank: Anything that `load_bank` accepts, with or without misconception keys.
        responses: Anything that `load_responses` accepts.

    Returns:
        The proposals, and the bank with them added.

    Raises:
        AnswerError: If the answers cannot be read.
        BankError: If the bank cannot be loaded, or is a table or skills bank.
    """
    return proposals.discover_misconceptions(load_responses(load_bank(bank), responses))


def load_study(path: PathSource) -> Study:
    """Load a study, with its banks and populations.

    Args:
        path: A TOML study file. Paths in it are relative to its directory.

    Returns:
        The validated study, ready to run.

    Raises:
        StudyError: If the file cannot be read or is invalid. Each error is listed with its key.
    """
    return study_loader.load_study(Path(path))


def calibrate(
    bank: PathSource | Bank, responses: Any, method: str = "mcmc", **settings: Any
) -> Calibration:
    """Estimate a bank's parameters from recorded answers.

    Args:
        bank: Any source that `load_bank` accepts.
        responses: Any source that `load_responses` accepts.
        method: "mcmc" to sample the posterior, "em" for its mode, or "ml" for maximum likelihood.
        **settings: `seed`, `most_draws`, `starts`, `monotone` and `progress`, as for
            `diagnose.calibration.fit.calibrate`.

    Returns:
        The calibrated bank, with parameter summaries and model checks.

    Raises:
        BankError: If `bank` is invalid.
        AnswerError: If `responses` is invalid.
        CalibrationError: If the bank cannot be calibrated, or the estimation does not converge.
    """
    return calibration_fit.calibrate(load_responses(load_bank(bank), responses), method, **settings)


def cross_validate(
    banks: Mapping[str, PathSource | Bank], responses: Any, *, folds: int = 10, seed: int = 0
) -> list[dict[str, Any]]:
    """Compare banks for the same items by how well each predicts held-out examinees.

    Args:
        banks: Sources that `load_bank` accepts, by name.
        responses: Any source that `load_responses` accepts.
        folds: The number of cross-validation folds.
        seed: The seed of the assignment of examinees to folds.

    Returns:
        One row of results per bank.

    Raises:
        BankError: If `banks` is not a non-empty mapping, or a bank is invalid.
        AnswerError: If `responses` is invalid.
        CalibrationError: If `folds` is invalid, or a bank cannot be calibrated.
    """
    if not isinstance(banks, Mapping) or not banks:
        raise BankError(
            "banks must be a non-empty mapping by name, such as {'a': bank, 'b': other}, "
            f"got {banks!r:.60}"
        )
    loaded_banks = {name: load_bank(source) for name, source in banks.items()}
    loaded_responses = load_responses(next(iter(loaded_banks.values())), responses)
    return cross_validation.cross_validate(loaded_banks, loaded_responses, folds=folds, seed=seed)
