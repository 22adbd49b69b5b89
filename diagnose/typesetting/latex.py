"""Rewriting of LaTeX into the subset that math-core converts without loss."""

import re

from diagnose.errors import DiagnoseError
from diagnose.schema.rich_text import Formula, split_text

_TOKEN_PATTERN = re.compile(
    r"\\(?:begin|end)\s*\{[^{}]*\}"
    r"|\\\\\*?(?:\[\s*-?[\d.]+\s*[a-z]{2}\s*\])?"  # A line break, with its optional spacing.
    r"|\\[A-Za-z]+|\\.|\s+|.",
    re.DOTALL,
)
_TABULAR_PATTERN = re.compile(
    r"\\begin\{tabular\}(?:\[[tcb]\])?\s*(?P<columns>\{[^{}]*\})(?P<body>.*?)\\end\{tabular\}",
    re.DOTALL,
)
_CELL_SEPARATOR_PATTERN = re.compile(r" ?(\\\\(?:\[[^\]]*\])?|(?<!\\)&|\\hline) ?")
_BOLD_SYMBOL_PATTERN = re.compile(r"(\\(?:boldsymbol|bm)\s*)(\{[^{}]*\}|\d)")
_DEFINITION_PATTERN = re.compile(r"\\(\w?def|\w*let|\w*(command|environment)|Declare\w*)")
_TEXT_COMMAND_PATTERN = re.compile(r"\\(text(?!color|style)\w*|fbox|emph)")
_SYNONYMS = frozendict(
    {r"\mbox": r"\text", r"\hbox": r"\text", r"\newline": "\\\\", r"\pounds": "£"}
)
_ESCAPED_CHARACTERS = frozenset("\\" + character for character in "%$&#_{}")


class FormulaError(DiagnoseError):
    """A formula that cannot be displayed as its author wrote it."""


def normalize_latex(latex: str) -> str:
    """Rewrite the constructs that math-core rejects, or drops without an error.

    Args:
        latex: A formula without its delimiters.

    Returns:
        Equivalent LaTeX. Lines that are outside every environment become rows of `gathered`.

    Raises:
        FormulaError: If part of the formula would be lost, or it defines a macro.
    """
    latex = _TABULAR_PATTERN.sub(_convert_tabular, latex)
    latex = _BOLD_SYMBOL_PATTERN.sub(_format_bold_digits, latex)
    tokens: list[str] = []
    # The token that opened each enclosing group: an environment, a command, or whatever else.
    openers: list[str] = []
    previous_token = ""
    has_lines = False
    for source_token in _TOKEN_PATTERN.findall(latex):
        token = _SYNONYMS.get(source_token, source_token)
        _check_token(token, openers)
        if token.startswith("\\\\"):
            token = "\\\\"
            has_lines = has_lines or not openers
        elif token in _ESCAPED_CHARACTERS and any(map(_TEXT_COMMAND_PATTERN.fullmatch, openers)):
            token += "{}"  # Otherwise math-core drops the space that follows.
        elif token == "{":
            openers.append(previous_token if previous_token[1:].isalpha() else token)
        elif token == r"\left" or token.startswith(r"\begin"):
            openers.append(token)
        elif token in ("}", r"\right") or token.startswith(r"\end"):
            del openers[-1:]
        tokens.append(token)
        if not token.isspace():
            previous_token = token
    normalized = "".join(tokens)
    return rf"\begin{{gathered}}{normalized}\end{{gathered}}" if has_lines else normalized


def _check_token(token: str, openers: list[str]) -> None:
    """Raise `FormulaError` if `token` is not supported inside the groups that `openers` opened."""
    if token == "%":
        raise FormulaError(r"% starts a comment, which hides the rest; write \% for a percent sign")
    if _DEFINITION_PATTERN.fullmatch(token):
        # The size of a macro's expansion can be exponential in the formula's length.
        raise FormulaError("macro definitions are not supported")
    if token.startswith("\\\\") and openers:
        has_rows = openers[-1].startswith(r"\begin") and "equation" not in openers[-1]
        if not has_rows:
            raise FormulaError(r"\\ cannot break a line here; use \begin{array} or \begin{aligned}")


def _convert_tabular(match: re.Match[str]) -> str:
    r"""Convert a `tabular`, whose cells are text, to an `array` with the text in `\text`."""
    fragments = []
    for segment in split_text(" ".join(match["body"].split())):
        if isinstance(segment, Formula):
            fragments.append(f"{{{segment.latex}}}")
        elif isinstance(segment, str):
            for index, piece in enumerate(_CELL_SEPARATOR_PATTERN.split(segment)):
                is_separator = index % 2 == 1
                fragments.append(piece if is_separator or not piece else rf"\text{{{piece}}}")
        else:
            raise FormulaError("a table cannot contain an image")
    return rf"\begin{{array}}{match['columns']}{' '.join(fragments)}\end{{array}}"


def _format_bold_digits(match: re.Match[str]) -> str:
    r"""Put each digit in `\mathbf`, since math-core's `\boldsymbol` changes only letters."""
    argument = re.sub(r"\d", r"{\\mathbf{\g<0>}}", match[2])
    return match[1] + argument
