"""The recognized column headings, by the role of the column.

Headings are listed as `normalize_header` returns them. If a sheet has several headings of one role,
the first listed takes precedence.
"""

from collections.abc import Mapping
from string import ascii_lowercase

type Role = str | tuple[str, str]
"""A column's meaning. A per-option column has a pair: "text" or "keys", and the option label."""

LETTER_LABELS = tuple(ascii_lowercase)
NUMBER_LABELS = tuple(str(number) for number in range(1, 27))
OPTION_LABELS = LETTER_LABELS + NUMBER_LABELS
"""The suffixes of `Answer` and `Misconception` in a sheet with one row per question."""

ITEM_ROLES = ("question", "answer_type", "topic", "cluster", "cost", "guess", "slip")
SUBJECT_ROLES = ("name", "description", "advice", "prior")

# fmt: off
_ITEM_ID_HEADINGS = (
    "item", "itemid", "questionid", "qid", "itemnumber", "questionnumber", "itemno", "questionno",
)
_OPTION_TEXT_TEMPLATES = ("answer{}text", "option{}text", "answer{}", "option{}", "choice{}", "{}")
_OPTION_KEY_TEMPLATES = (
    "misconception{}id", "misconception{}", "{}misconception", "hypothesis{}", "skills{}",
    "misconceptionfor{}",
)
_NAME_PROMPTS = ("", "whatis", "whats", "enter", "pleaseenter", "type", "write")
# fmt: on


def _expand_option_templates(
    field_name: str, templates: tuple[str, ...]
) -> dict[Role, tuple[str, ...]]:
    """Return the headings of one per-option field, for every option label."""
    return {
        (field_name, label): tuple(template.format(label) for template in templates)
        for label in OPTION_LABELS
    }


def _add_form_prompts(*headings: str) -> tuple[str, ...]:
    """Append the forms that an online form uses, such as `What is your name?`."""
    prompts = (
        f"{prompt}your{heading}"
        for heading in headings
        if heading.endswith("name")
        for prompt in _NAME_PROMPTS
    )
    return (*headings, *prompts)


# fmt: off
BANK_HEADINGS: Mapping[Role, tuple[str, ...]] = {
    "item": (*_ITEM_ID_HEADINGS, "id", "no", "number", "q", "#"),
    "question": ("question", "questiontext", "itemtext", "stem", "prompt"),
    "answer_type": ("answertype",),
    "option": ("option", "optionid", "choice", "letter"),
    "text": ("text", "optiontext", "answertext", "answer"),
    "correct": (
        "correct", "correctanswer", "correctoption", "iscorrect", "rightanswer", "answerkey",
        "right", "key", "answer",
    ),
    "hypothesis": (
        "hypothesis", "hypothesisid", "misconceptionid", "misconception", "hypotheses",
        "misconceptions", "profile", "skill", "skills",
    ),
    "name": ("name", "hypothesisname", "misconceptionname", "skillname"),
    "description": ("description", "misconceptiondescription"),
    "advice": ("advice", "teachingadvice"),
    "prior": ("prior", "prevalence"),
    "topic": ("topic", "subjectname", "subject"),
    "cluster": ("cluster",),
    "cost": ("cost",),
    "feedback": ("feedback",),
    "pull": ("pull",),
    "applies": ("applies",),
    "excludes": ("excludes",),
    "model": ("model", "itemmodel"),
    "guess": ("guess", "guessing"),
    "slip": ("slip", "slipping"),
    "options": (
        "options", "answers", "choices", "responses", "items", "inventoryitem", "inventoryitems",
        "pairs",
    ),
    **_expand_option_templates("text", _OPTION_TEXT_TEMPLATES),
    **_expand_option_templates("keys", _OPTION_KEY_TEMPLATES),
}

RESPONSE_HEADINGS: Mapping[str, tuple[str, ...]] = {
    "name": _add_form_prompts(
        "examinee", "student", "pupil", "name", "fullname", "studentname", "pupilname", "learner",
        "respondent", "participant", "candidate", "person",
    ),
    "first_name": _add_form_prompts("firstname", "forename", "givenname"),
    "last_name": _add_form_prompts("lastname", "surname", "familyname"),
    "id": (
        "examineeid", "studentid", "pupilid", "userid", "studentnumber", "respondentid",
        "participantid", "sessionid", "session", "email", "emailaddress", "username", "id",
    ),
    "item": (*_ITEM_ID_HEADINGS, "question", "questiontext"),
    "option": (
        "option", "optionid", "answer", "response", "choice", "answervalue", "answertext",
        "optiontext",
    ),
    "option_digest": ("optiondigest",),
    "attempt": ("attempt", "attemptnumber", "attemptno"),
    "mark": ("correct", "iscorrect", "mark", "score"),
    "metadata": (
        "timestamp", "time", "date", "starttime", "completiontime", "submitted", "duration",
        "class", "group", "grade", "year", "gender", "age", "school", "teacher", "comment",
        "comments", "notes", "total", "score", "totalscore", "points", "totalpoints", "percent",
    ),
}
# fmt: on

ALL_BANK_HEADINGS = frozenset[str]().union(*BANK_HEADINGS.values())
ALL_RESPONSE_HEADINGS = frozenset[str]().union(*RESPONSE_HEADINGS.values())

DISTINCTIVE_BANK_HEADINGS = ALL_BANK_HEADINGS - {*OPTION_LABELS, "no", "#"}
"""The bank headings that identify a header row, because data cells rarely contain them."""
