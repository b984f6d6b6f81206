"""The commands' arguments."""

import argparse
from pathlib import Path


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="altitude", description="Small, fast models for noisy text."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary.capitalize() + ".")

    command("train", "train a model; see `altitude train --help`")

    predict = command("predict", "run a saved model on a file, or on standard input")
    predict.add_argument("model", type=Path, metavar="MODEL")
    predict.add_argument("input", type=Path, metavar="INPUT", nargs="?")
    predict.add_argument("--output", "-o", type=Path, metavar="FILE")
    predict.add_argument(
        "--format",
        choices=("jsonl", "json", "csv", "tsv", "xlsx", "parquet"),
        help="of the output (default: the input's); jsonl adds probabilities or edits",
    )
    predict.add_argument("--explain", action="store_true", help="add the features behind a label")
    predict.add_argument("--verbatim", action="store_true", help="don't defuse formulas in CSV")
    predict.add_argument("--jobs", type=int, metavar="N", help="processes (default: one a core)")
    _add_model_options(predict)
    _add_read_options(predict)

    evaluate = command("evaluate", "score a saved model on a labelled file")
    evaluate.add_argument("model", type=Path, metavar="MODEL")
    evaluate.add_argument("input", type=Path, metavar="FILE")
    evaluate.add_argument("--json", action="store_true", help="print the scores alone, as JSON")
    _add_model_options(evaluate)
    labels = _add_read_options(evaluate)
    labels.add_argument("--label-column", metavar="NAME")
    labels.add_argument("--label-separator", metavar="MARK", help="parts several labels in a cell")
    labels.add_argument("--skip-unlabelled", action="store_true")

    report = command("report", "write a run's report, or rank a sweep's jobs")
    report.add_argument("folder", type=Path, metavar="RUN_OR_SWEEP")

    command("plugins", "list the installed plugins, their options and their health")

    new_plugin = command("new-plugin", "write an installable plugin to start from")
    new_plugin.add_argument("name", type=Path, metavar="NAME")
    return parser


def _add_model_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("changing a normalizer without retraining")
    group.add_argument("--threshold", type=float, metavar="P", help="higher: fewer, surer edits")
    group.add_argument("--dictionary", type=Path, metavar="FILE", help="your own replacements")
    group.add_argument("--protect", type=Path, metavar="FILE", help="words that never change")
    group.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an option of the model's own, such as conformer=false",
    )


def _add_read_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("reading the input (default: found from the file)")
    group.add_argument("--input-format", metavar="NAME", help="csv, xlsx, jsonl, norm, lines, ...")
    group.add_argument("--encoding", metavar="NAME")
    group.add_argument("--delimiter", metavar="CHARACTER")
    group.add_argument("--sheet", metavar="NAME")
    group.add_argument("--header", choices=("yes", "no"))
    group.add_argument("--text-column", metavar="NAME")
    group.add_argument("--limit", action="append", default=[], metavar="NAME=N")
    return group
