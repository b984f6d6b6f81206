"""Score a saved model on a labelled file."""

import json
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import NamedTuple

from framework import tasks
from framework.commands import loading, reading
from framework.core import console
from framework.core.errors import UserError, suggest
from framework.core.results import Evaluation, Objective, mode_of
from framework.reports.run import ROWS_PRINTED, headline


class Requirement(NamedTuple):
    """A `bound` on a `score`. The `relation` "=" means "at least as good as"."""

    score: str
    relation: str
    bound: float

    @classmethod
    def parse(cls, word: str) -> "Requirement":
        """The requirement in a `word` such as f1=0.8."""
        match = re.fullmatch(r"([\w-]+)([<>]?=)(-?(?:\d+\.?\d*|\.\d+))", word)
        if not match:
            raise ArgumentTypeError(f"expected a score and a number, such as f1=0.8, not {word!r}")
        return cls(match[1], match[2], float(match[3]))

    def shortfall(self, evaluation: Evaluation, objective: Objective) -> str:
        """How `evaluation` falls short, or "" if it doesn't. `objective` is its task's."""
        score, relation, bound = self
        if score not in evaluation.scores:
            raise UserError(f"--require: no score {score}. {suggest(score, evaluation.scores)}")
        if evaluation.fractions and bound > 1:
            raise UserError(f"--require: scores are fractions, as in {score}={bound / 100:g}.")
        if relation == "=":
            mode = objective.mode if score == objective.score else mode_of(score)
            relation = ">=" if mode == "max" else "<="
        value = evaluation.scores[score]
        if value >= bound if relation == ">=" else value <= bound:
            return ""
        side = "below" if relation == ">=" else "above"
        return f"{score} is {value:.6g}, {side} the required {bound:g}."


def add_arguments(parser: ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("input", type=Path, metavar="FILE")
    parser.add_argument("--json", action="store_true", help="print the scores alone, as JSON")
    parser.add_argument(
        "--require",
        type=Requirement.parse,
        action="append",
        default=[],
        metavar="SCORE=VALUE",
        help="end with status 1 if the score is worse; repeat it for several",
    )
    parser.add_argument("--full-text", action="store_true", help="mask no address or long number")
    loading.add_arguments(parser, top=False)
    reading.add_reading_arguments(parser, labelled=True)


def run(arguments: Namespace) -> None:
    """Print the scores of the model that `arguments` name, and where it goes wrong."""
    model = loading.load_model(arguments)
    source = reading.open_source(arguments, arguments.input, model)
    task = tasks.named(model.task)
    examples = task.read(source)
    if not examples:
        raise UserError(f"{source.name} is empty: it holds no labelled examples.")
    evaluation = task.evaluate(model, examples, detailed=not arguments.json)
    shortfalls = [each.shortfall(evaluation, task.objective) for each in arguments.require]
    if not arguments.json:
        evaluation.tables += model.analyze(examples)
    if not arguments.full_text:
        evaluation = evaluation.masked(getattr(model, "labels", ()))
    for note in evaluation.notes:
        console.say(note)
    if arguments.json:
        print(json.dumps(evaluation.scores, indent=2), flush=True)
    else:
        print(_shown(evaluation, task.baseline), flush=True)
    if any(shortfalls):
        sys.exit("\n".join(filter(None, shortfalls)))


def _shown(evaluation: Evaluation, baseline: str) -> str:
    tables = [t for t in evaluation.tables if t.kind != "sentences" and len(t.rows) <= ROWS_PRINTED]
    tables.append(headline({"score": evaluation}, baseline))
    return "\n\n".join(console.render(table) for table in tables if table.rows)
