"""Sentences on a calibration's fit, and on what does not fit."""

from collections.abc import Sequence

from diagnose.reports.text import format_count, format_list
lazy from diagnose.calibration.fit import Calibration
lazy from diagnose.calibration.model_checks import absolute_fit, criticism
lazy from diagnose.calibration.model_checks.suspected_keys import KeyWarning

_MAX_NAMED_EXAMINEES = 5
_MIN_PRINTED_P_VALUE = 0.001


def describe_estimation(calibration: Calibration) -> str:
    """Return a paragraph on the method, the information criteria and convergence."""
    text = (
        f"Calibrated {calibration.bank.calibrated}. Log-likelihood {calibration.loglik:,.2f}, with "
        f"{format_count(calibration.free_parameter_count, 'free parameter')}; "
        f"AIC {calibration.aic:,.1f}, BIC {calibration.bic:,.1f}"
    )
    if calibration.method != "ml":
        text += f", from the maximum log-likelihood of {calibration.max_loglik:,.2f}"
    if not (draws := calibration.draws):
        return f"{text}. EM converged in {format_count(calibration.iteration_count, 'iteration')}."
    _, chain_count, draw_count = draws.values.shape
    return (
        f"{text}. {chain_count} chains of {draw_count:,} draws converged, with "
        f"{format_count(draws.divergence_count, 'divergence')}: R-hat is at most "
        f"{draws.rhat.max():.3f}, and the effective sample at least {draws.ess.min():,.0f}."
    )


def describe_absolute_fit(calibration: Calibration) -> str:
    """Return a paragraph on the predicted and the observed mean score, SRMSR and M2."""
    if not (fit := calibration.fit):
        return f"Absolute fit was not assessed. {_describe_fit_requirement(calibration)}"
    text = (
        f"The predicted mean score is {fit.predicted_mean:.2f}, and the observed one "
        f"{fit.observed_mean:.2f}. SRMSR is {fit.srmsr:.3f}."
    )
    if fit.m2_p is not None:
        p_value = f"< {_MIN_PRINTED_P_VALUE}"
        if fit.m2_p >= _MIN_PRINTED_P_VALUE:
            p_value = f"= {fit.m2_p:.3f}"
        text += f" M2 is {fit.m2:,.1f} on {fit.m2_df:,} degrees of freedom (p {p_value})."
    return text


def _describe_fit_requirement(calibration: Calibration) -> str:
    """Return the requirement of `Calibration.fit` that the answers or the items do not meet."""
    is_complete, _ = absolute_fit.find_complete_sheets(calibration.responses)
    min_count = absolute_fit.get_min_complete_count(len(is_complete))
    if is_complete.sum() < min_count:
        return (
            f"It requires {min_count:,} examinees who answered every item, and "
            f"{is_complete.sum():,} of {len(is_complete):,} did."
        )
    return f"It requires 2 to {absolute_fit.MAX_ITEM_COUNT} items, each with a correct option."


def _describe_keys(warnings: Sequence[KeyWarning]) -> list[str]:
    """Return a sentence for each suspected key, and one for all the popular options with no key."""
    sentences = [f"{w.item}, wrong key? {w.message}" for w in warnings if w.kind == "wrong key"]
    unkeyed = sorted((w for w in warnings if w.kind != "wrong key"), key=lambda w: -w.share)
    if unkeyed:
        options = format_list(f"{w.item} “{w.option}” ({w.share:.0%})" for w in unkeyed)
        sentences.append(
            f"A missed misconception? These answers have no key, yet more chose them than slips "
            f"explain: {options}. `diagnose discover` finds those that belong together."
        )
    return sentences


def describe_warnings(calibration: Calibration) -> list[str]:
    """Return sentences on divergences, suspect keys, local misfit and unanswered items."""
    checks = calibration.criticism
    sentences = []
    if calibration.draws and (count := calibration.draws.divergence_count):
        sentences.append(f"Divergent MCMC transitions, which can bias the estimates: {count:,}.")
    sentences += _describe_keys(checks.keys)
    if items := checks.flagged_items:
        sentences.append(
            f"The model does not reproduce the answers to {format_list(fit.name for fit in items)} "
            f"(p < {criticism.ITEM_SIGNIFICANCE_LEVEL})."
        )
    if checks.pairs:
        pairs = format_list(
            f"{pair.first} with {pair.second} (r = {pair.correlation:.2f})" for pair in checks.pairs
        )
        sentences.append(f"These go together more than the model allows: {pairs}.")
    if persons := checks.flagged_persons:
        level = criticism.SIGNIFICANCE_LEVEL
        names = format_list(fit.name for fit in persons[:_MAX_NAMED_EXAMINEES])
        sentences.append(
            f"{len(persons):,} of {format_count(len(checks.persons), 'examinee')} fit poorly "
            f"(p < {level}; up to {level:.0%} would by chance). The worst: {names}."
        )
    if calibration.unanswered:
        item_ids = format_list(calibration.unanswered)
        sentences.append(f"Nobody answered {item_ids}, so their numbers stay as they were.")
    return sentences
