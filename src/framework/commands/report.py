"""Write a run's report, or rank a sweep's jobs."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from framework.core.errors import UserError
from framework.reports import sweep
from framework.reports.run import write_report
from framework.storage.run_folder import RunFolder


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="RUN_OR_SWEEP")


def run(arguments: Namespace) -> None:
    folder = arguments.folder
    if RunFolder(folder).has("run.json"):
        print(f"Report: {write_report(RunFolder(folder))}")
    elif sweep.jobs(folder):
        summary = sweep.summarize(folder)
        print(summary.text())
        print(f"Table:  {summary.write_csv()}\nPlot:   {summary.write_plot()}")
    else:
        raise UserError(f"{folder} is neither a run nor a sweep. Give a folder that training made.")
