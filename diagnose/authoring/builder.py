"""`build_bank`: a keyed bank from problems, a solver and a rule for each misconception."""

import itertools
import random
import string
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from diagnose.authoring.positions import balance_positions
from diagnose.authoring.selection import Candidate, list_candidates, select_candidates
from diagnose.authoring.worked_problems import CORRECT_INDEX, ProblemFunctions, WorkedProblem
from diagnose.errors import BankError, PolicyError, suggest_name
from diagnose.models.bank import Bank
from diagnose.models.validation import MAX_OPTION_COUNT
from diagnose.schema.hypotheses import BUILTIN_HYPOTHESES, Hypothesis
from diagnose.schema.items import ANSWER_TYPES, Item, Option
from diagnose.validation import make_choice_validator, make_integer_validator, validate_seed

MAX_PROBLEM_COUNT = 20_000


def build_bank[P](
    problems: Iterable[P],
    solve: Callable[[P], object],
    rules: Mapping[str, Callable[[P], object]],
    *,
    question: Callable[[P], str] = str,
    answer_type: str = "number",
    item_count: int | Mapping[str, int] | None = None,
    topic: Callable[[P], str] | None = None,
    option_count: int = 4,
    distractors: Callable[[P], Iterable[object]] | None = None,
    options: Callable[[P], Iterable[object]] | None = None,
    hypotheses: Iterable[Hypothesis] = (),
    name: str = "",
    description: str = "",
    id_prefix: str = "q",
    seed: int = 0,
) -> Bank:
    """Build a keyed bank by running a rule for each misconception on each problem.

    Every function takes one problem. An answer is a number or a text, and numbers of equal value
    are one answer.

    Args:
        problems: Values of any type, at most 20,000. Those with the same question count once.
        solve: Returns the correct answer.
        rules: By misconception id, a function that returns its holder's answer, or None if the
            misconception does not affect the problem.
        question: Returns the item's text.
        answer_type: "number" or "text" for typed answers, or "choice".
        item_count: How many problems to select: in all, or by topic. The default keeps them all.
        topic: Returns the item's topic.
        option_count: The most options of a multiple-choice item.
        distractors: Returns wrong answers that fill the options which the rules leave, best first.
        options: Returns all the options in their order, instead of their being selected.
        hypotheses: The names, descriptions and advice of some or all of the misconceptions.
        name: The bank's name.
        description: What the bank tests.
        id_prefix: What precedes the number in each item's id.
        seed: Determines tie breaks and the order of the options.

    Returns:
        The bank, with its items in the order of `problems`.

    Raises:
        BankError: If an argument is invalid, a function raises or returns no usable answer, or a
            rule never differs from the correct answer or from another rule.
    """
    _validate_settings(answer_type, item_count, option_count, seed)
    functions = ProblemFunctions(solve, rules, question, topic, distractors, options)
    _validate_functions(functions, answer_type)
    ordered_hypotheses = _order_hypotheses(list(rules), hypotheses)
    worked_problems = _evaluate_problems(problems, functions, answer_type)
    all_outcomes = [problem.rule_indices for problem in worked_problems]
    if faults := list(_find_rule_faults(all_outcomes, list(rules), "problem")):
        raise BankError(*(f"{fault}; correct the rule, or add problems" for fault in faults))

    rng = random.Random(int(seed))
    is_choice = answer_type == "choice"
    candidates = _select_items(
        worked_problems, item_count, option_count if is_choice else None, rng
    )
    # An author who fixes the options may mean a rule's answers never to be among them.
    outcomes = [
        candidate.problem.rule_indices if options else candidate.get_rule_outcomes()
        for candidate in candidates
    ]
    if faults := list(_find_rule_faults(outcomes, list(rules), "selected item")):
        raise BankError(*(f"{fault}; select more items or options" for fault in faults))
    if is_choice and not options:
        candidates = balance_positions(candidates, rng)
    items = [
        _build_item(f"{id_prefix}{number:03}", candidate, list(rules), answer_type)
        for number, candidate in enumerate(candidates, 1)
    ]
    return Bank(items, ordered_hypotheses, name=name, description=description)


def _validate_settings(
    answer_type: str, item_count: int | Mapping[str, int] | None, option_count: int, seed: int
) -> None:
    validate_count = make_integer_validator(1, MAX_PROBLEM_COUNT)
    try:
        make_choice_validator(*ANSWER_TYPES)(answer_type, "answer_type")
        make_integer_validator(2, MAX_OPTION_COUNT)(option_count, "option_count")
        validate_seed(seed)
        if isinstance(item_count, Mapping):
            if not item_count:
                raise BankError("item_count names no topic; give a count for at least one")
            for topic, count in item_count.items():
                validate_count(count, f"item_count[{topic!r}]")
        elif item_count is not None:
            validate_count(item_count, "item_count")
    except PolicyError as error:
        raise BankError(str(error)) from None


def _validate_functions(functions: ProblemFunctions, answer_type: str) -> None:
    rules = functions.rules
    if not (isinstance(rules, Mapping) and rules and all(isinstance(key, str) for key in rules)):
        raise BankError(f"rules must map misconception ids to functions, got {rules!r:.80}")
    if answer_type != "choice" and (functions.distractors or functions.options):
        raise BankError(f"distractors and options need answer_type='choice', got {answer_type!r}")
    if functions.distractors and functions.options:
        raise BankError("Give distractors or options, not both: options lists every option")


def _order_hypotheses(rule_ids: list[str], hypotheses: Iterable[Hypothesis]) -> list[Hypothesis]:
    """Return a hypothesis for each rule, then any built-in ones that the author describes."""
    by_id = {rule_id: Hypothesis(rule_id) for rule_id in rule_ids}
    if reserved_ids := by_id.keys() & BUILTIN_HYPOTHESES.keys():
        raise BankError(f"The id {min(reserved_ids)!r} is built in; rename that rule")
    for hypothesis in hypotheses if isinstance(hypotheses, Iterable) else [hypotheses]:
        if not isinstance(hypothesis, Hypothesis):
            raise BankError(f"hypotheses must be a list of Hypothesis, got {hypothesis!r:.80}")
        if hypothesis.id not in by_id and hypothesis.id not in BUILTIN_HYPOTHESES:
            suggestion = suggest_name(hypothesis.id, rule_ids)
            raise BankError(f"Hypothesis {hypothesis.id!r} has no rule; {suggestion}")
        by_id[hypothesis.id] = hypothesis
    return list(by_id.values())


def _evaluate_problems(
    problems: Iterable[object], functions: ProblemFunctions, answer_type: str
) -> list[WorkedProblem]:
    """Run the functions on the problems, and keep one problem for each question."""
    if isinstance(problems, str) or not isinstance(problems, Iterable):
        raise BankError(f"problems must be a list or another iterable, got {problems!r:.80}")
    problem_list = list(itertools.islice(problems, MAX_PROBLEM_COUNT + 1))
    if not problem_list:
        raise BankError("problems is empty; give at least one")
    if len(problem_list) > MAX_PROBLEM_COUNT:
        raise BankError(f"There are more than {MAX_PROBLEM_COUNT:,} problems; give a sample")
    by_question: dict[tuple[str, frozenset[str]], WorkedProblem] = {}
    for problem in problem_list:
        worked = functions.evaluate_problem(problem, answer_type)
        fixed_options = frozenset(worked.answers[index] for index in worked.fixed_indices)
        earlier = by_question.setdefault((worked.question, fixed_options), worked)
        if earlier.answers[CORRECT_INDEX] != worked.answers[CORRECT_INDEX]:
            raise BankError(
                f"Two problems have the question {worked.question!r:.80} but different correct "
                "answers; make question show the whole problem"
            )
    return list(by_question.values())


def _find_rule_faults(
    outcomes: Sequence[Sequence[int]], rule_ids: list[str], noun: str
) -> Iterator[str]:
    """Yield the rules that `outcomes`, of shape (item, rule), cannot diagnose."""
    first_ids: dict[bytes, str] = {}
    for rule_id, column in zip(rule_ids, np.array(outcomes).T, strict=True):
        first_id = first_ids.setdefault(column.tobytes(), rule_id)
        if column.max() <= CORRECT_INDEX:
            yield f"No {noun} tells rule {rule_id!r} from the correct answer"
        elif first_id != rule_id:
            yield f"No {noun} tells rule {rule_id!r} from rule {first_id!r}"


def _select_items(
    problems: list[WorkedProblem],
    item_count: int | Mapping[str, int] | None,
    option_count: int | None,
    rng: random.Random,
) -> list[Candidate]:
    if option_count:
        unusable = [problem for problem in problems if len(problem.answers) < 2]
        if unusable and item_count is None:
            raise BankError(
                f"No rule gives a wrong answer to {unusable[0].question!r:.80}, so it has one "
                "option; give distractors, or an item_count to leave such problems out"
            )
        problems = [problem for problem in problems if len(problem.answers) > 1]
    groups = [("item_count", problems, len(problems))]
    if isinstance(item_count, Mapping):
        topics = dict.fromkeys(problem.topic for problem in problems if problem.topic)
        groups = []
        for topic, count in item_count.items():
            if topic not in topics:
                suggestion = suggest_name(topic, topics)
                raise BankError(f"item_count: no problem has the topic {topic!r}; {suggestion}")
            members = [problem for problem in problems if problem.topic == topic]
            groups.append((f"item_count[{topic!r}]", members, count))
    elif item_count:
        groups = [("item_count", problems, item_count)]
    selected = []
    for label, members, count in groups:
        if count > len(members):
            raise BankError(
                f"{label} is {count}, but there are {len(members)} distinct usable problems"
            )
        candidate_sets = [list_candidates(problem, option_count, rng) for problem in members]
        selected += select_candidates(candidate_sets, count, rng)
    order = {problem: index for index, problem in enumerate(problems)}
    return sorted(selected, key=lambda candidate: order[candidate.problem])


def _build_item(item_id: str, candidate: Candidate, rule_ids: list[str], answer_type: str) -> Item:
    problem, offered_indices = candidate
    wrong_indices = {
        rule_id: index
        for rule_id, index in zip(rule_ids, problem.rule_indices, strict=True)
        if index != CORRECT_INDEX
    }
    options = []
    for position, answer_index in enumerate(offered_indices):
        text = problem.answers[answer_index]
        keys = [rule_id for rule_id, index in wrong_indices.items() if index == answer_index]
        is_correct = answer_index == CORRECT_INDEX
        if answer_type == "choice":
            options.append(Option(string.ascii_lowercase[position], text, is_correct, keys))
        else:
            options.append(Option(text, correct=is_correct, keys=keys))
    applies = [rule_id for rule_id, index in wrong_indices.items() if index not in offered_indices]
    return Item(
        item_id, problem.question, options, problem.topic, applies=applies, answer_type=answer_type
    )
