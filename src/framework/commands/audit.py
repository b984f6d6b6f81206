"""Rank a labelled file's rows by how likely their label is wrong."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from framework.commands import reading, writing
from framework.core import console
from framework.core.data import Splits
from framework.core.errors import UserError
from framework.tasks.classification.auditing import Finding, audit
from framework.tasks.files import read_rows

COLUMNS = ["suggested_label", "suspicion", "issue", "line", "conflicting_lines"]
FEW_ROWS, FOLDS_IF_FEW = 300, 20  # of so few, a model can't spare a fifth


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("input", type=Path, metavar="FILE", help="a classifier's labelled data")
    parser.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="as for training, such as model=NAME"
    )
    parser.add_argument("-n", type=writing.row_count, help="rows to write (default: all)")
    parser.add_argument("--group-column", metavar="NAME", help="rows that stay in one fold")
    writing.add_arguments(parser, "for the ranked rows (default: standard output)")
    reading.add_reading_arguments(parser, labelled=True)


def run(arguments: Namespace) -> None:
    """Write the rows of the file that `arguments` name, the likeliest wrong label first."""
    for override in arguments.overrides:
        if override.lstrip("+").startswith(("data.", "data=")):
            raise UserError(
                f"{override} has no effect: audit reads FILE. Say how with flags such as "
                "--text-column; `altitude audit --help` lists them."
            )
    source = reading.open_source(arguments, arguments.input, None)
    source.options = replace(source.options, group_column=arguments.group_column)
    writing.refuse_harmful_output(arguments, source)
    documents = read_rows(source, "classification")

    from framework.training.pipeline import cross_validate  # slow, so only once the file is read

    splits = Splits(list(documents), groups=documents.groups or None)
    defaults = [f"split.folds={FOLDS_IF_FEW}"] if len(documents) <= FEW_ROWS else []
    folds: list[Any] = cross_validate([*defaults, *arguments.overrides], splits)
    findings = audit(documents, folds)
    separator = documents.facts.get("label_separator", "none")

    def row(finding: Finding) -> list[Any]:
        others = " ".join(str(documents.lines[i]) for i in finding.conflicts)
        suggested = finding.suggested
        if isinstance(suggested, list) and separator != "none":  # to be pasted over the label
            suggested = separator.join(suggested)
        found = [suggested, round(finding.suspicion, 4), finding.issue]
        return [*documents.rows[finding.row], *found, documents.lines[finding.row], others]

    writing.write(arguments, documents.table, COLUMNS, map(row, findings[: arguments.n]))
    issues = Counter(finding.issue for finding in findings if finding.issue)
    console.say(f"{issues.total():,} of {len(documents):,} rows deserve a look.")
    for issue, count in issues.most_common():
        console.say(f"  {count:,}: {issue}")
