"""altitude predict"""

from argparse import Namespace

from framework import saved
from framework.commands.shared import model_and_source
from framework.cores import available_cores
from framework.errors import UserError
from framework.predicting import Output, predict_file


def run(arguments: Namespace) -> None:
    model, source = model_and_source(arguments)
    path = arguments.output
    if path and saved.locate(arguments.model).resolve() in path.resolve().parents:
        raise UserError(f"--output {path} lies inside the model. Choose another place.")
    output = Output(path, arguments.format, arguments.explain, arguments.verbatim)
    predict_file(model, source, output, arguments.jobs or available_cores())
