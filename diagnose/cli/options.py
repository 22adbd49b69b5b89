"""Arguments and options shared by several subcommands.

These are plain assignments because Typer does not unwrap `type` aliases.
"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

BankArgument = Annotated[
    str,
    Argument(
        metavar="BANK",
        help="A sheet, a TOML, QTI or Moodle XML file, or a bundled bank's name.",
    ),
]
ResponsesArgument = Annotated[
    Path,
    Argument(
        metavar="RESPONSES", help="A sheet of answers: one row a student, or one row an answer."
    ),
]
TopicOption = Annotated[
    str | None, Option("--topic", metavar="TOPIC", help="Use only the items on this topic.")
]
ModelOption = Annotated[
    str | None,
    Option(
        "--model",
        metavar="MODEL",
        help="dina, dino, gdina, acdm, llm, rrum or mcdina for a Q-matrix; table; "
        "co-occurring for keys.",
    ),
]
AdditionalSheetsOption = Annotated[
    list[Path] | None,
    Option(
        "--with",
        metavar="FILE",
        help="A further sheet of the bank: names, a key, priors, or guess and slip. Repeatable.",
    ),
]
ScorerOption = Annotated[
    str | None, Option("--scorer", metavar="SCORER", help="Such as bayes, sprt or 'Binomial(0.7)'.")
]
SelectorOption = Annotated[
    str | None,
    Option("--selector", metavar="SELECTOR", help="Such as information, inorder or random."),
]
StopOption = Annotated[
    str | None, Option("--stop", metavar="RULE", help="Such as 'Posterior(0.9) | MaxItems(20)'.")
]
OverwriteOption = Annotated[
    bool, Option("--overwrite", help="Let --out replace a bank, with any edits that it has.")
]
SeedOption = Annotated[
    int, Option("--seed", metavar="SEED", min=0, help="Fixes every random draw.")
]
JsonOption = Annotated[bool, Option("--json", help="Print the results as JSON.")]
