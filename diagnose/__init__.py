"""Adaptive diagnostic testing: select each item, weigh the evidence, stop when that is safe.

Each name is imported on first use, so that a program loads only what it needs.
"""

lazy import diagnose.errors as errors
lazy import diagnose.scorers as scorers
lazy import diagnose.selectors as selectors
lazy import diagnose.stopping as stopping
lazy import diagnose.studies.populations as populations
lazy from diagnose.analysis.discovery.proposals import Discovery
lazy from diagnose.analysis.item_analysis import ItemAnalysis
lazy from diagnose.api import (
    analyze_items,
    calibrate,
    cross_validate,
    discover_misconceptions,
    import_bank,
    load_bank,
    load_responses,
    load_study,
    save_bank,
    score_responses,
)
lazy from diagnose.authoring.builder import build_bank
lazy from diagnose.components import register
lazy from diagnose.engine.policy import Policy
lazy from diagnose.engine.replay import replay, weigh_claim
lazy from diagnose.engine.responses import Responses
lazy from diagnose.engine.result import Result, Step
lazy from diagnose.engine.session import Session
lazy from diagnose.errors import DiagnoseError
lazy from diagnose.models.bank import Bank
lazy from diagnose.models.base import MeasurementModel
lazy from diagnose.models.keyed.model import Keyed
lazy from diagnose.models.skills.model import Skills
lazy from diagnose.models.table import Table
lazy from diagnose.schema.answers import Mark
lazy from diagnose.schema.hypotheses import Hypothesis
lazy from diagnose.schema.images import Image
lazy from diagnose.schema.items import Estimate, Item, Option, Path
lazy from diagnose.schema.skills import EvidenceModel, Skill
lazy from diagnose.studies.exact import exact
lazy from diagnose.studies.exposure import cap_exposure
lazy from diagnose.studies.response_sampling import draw_responses
lazy from diagnose.studies.simulation import simulate
lazy from diagnose.studies.study import Study, sweep
lazy from diagnose.studies.tree import tree
lazy from diagnose.studies.tuning import tune

__version__ = "0.2.0"

__all__ = [
    "Bank",
    "DiagnoseError",
    "Discovery",
    "Estimate",
    "EvidenceModel",
    "Hypothesis",
    "Image",
    "Item",
    "ItemAnalysis",
    "Keyed",
    "Mark",
    "MeasurementModel",
    "Option",
    "Path",
    "Policy",
    "Responses",
    "Result",
    "Session",
    "Skill",
    "Skills",
    "Step",
    "Study",
    "Table",
    "analyze_items",
    "build_bank",
    "calibrate",
    "cap_exposure",
    "cross_validate",
    "discover_misconceptions",
    "draw_responses",
    "errors",
    "exact",
    "import_bank",
    "load_bank",
    "load_responses",
    "load_study",
    "populations",
    "register",
    "replay",
    "save_bank",
    "score_responses",
    "scorers",
    "selectors",
    "simulate",
    "stopping",
    "sweep",
    "tree",
    "tune",
    "weigh_claim",
]  # fmt: skip
