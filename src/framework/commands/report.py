"""altitude report"""

from argparse import Namespace

from framework.errors import UserError
from framework.reports import sweep
from framework.reports.run import write_report
from framework.runs import RunFolder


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
