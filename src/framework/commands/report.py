"""Write a run's report, rank a sweep's jobs, or print its results as a paper's table."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from framework.core.console import say
from framework.core.errors import UserError
from framework.reports import sweep, sweep_table
from framework.reports.run import write_report
from framework.storage.run_folder import RunFolder
from framework.storage.sweep_folder import SweepFolder


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN_OR_SWEEP")
    table = parser.add_argument_group("a table of models against data sets, on standard output")
    table.add_argument(
        "--metric",
        help="such as test/f1; by default the task's objective, on test data if possible",
    )
    table.add_argument("--format", choices=["markdown", "latex", "csv"], help="by default markdown")


def run(arguments: Namespace) -> None:
    one, many = RunFolder(arguments.folder), SweepFolder(arguments.folder)
    if not (one.record() or many.jobs()):
        raise UserError(
            f"{one.path} is neither a run nor a sweep. Give a folder that training made."
        )
    if arguments.metric or arguments.format:
        summary = sweep.summarize(many)
        print(
            getattr(sweep_table.pivot(summary, arguments.metric), arguments.format or "markdown")()
        )
        for failure in summary.failures:
            say(failure)
    elif one.record():
        one.read("analysis.json")  # an unfinished run's inventory is still being written
        with one.inventory.writing("report.html"):
            print(f"Report: {write_report(one)}")
    else:
        summary = sweep.summarize(many)
        print(summary.text())
        print(f"Table:  {summary.write_csv()}")
        if summary.objective.metric in summary.best.metrics:
            print(f"Plot:   {summary.write_plot()}")
