"""Label texts in the browser, while a model learns and picks the next."""

import threading
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from framework import LocalServer, UserError, add_reading_arguments, open_source, read_classes, say

if TYPE_CHECKING:
    from altitude_labelling.label.session import Session
    from altitude_labelling.label.training import Training

FORMATS = (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".parquet")


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments on `parser`."""
    add = parser.add_argument
    add("pool", type=Path, metavar="POOL", help="texts to label, or labelled ones to review")
    add("--classes", type=Path, metavar="FILE", help="columns: label, and perhaps description")
    add("--output", "-o", type=Path, metavar="FILE", help="default: POOL-labels.csv, here")
    add("--multi-label", action="store_true", help="a text may have several labels, or none")
    add("--ignore-labels", action="store_true", help="start without the labels that POOL has")
    add("--encoder", metavar="NAME", help="on the Hugging Face Hub, or a folder; none: use none")
    add("--runs", type=Path, default=Path("runs"), metavar="DIR", help="for models (default: runs)")
    LocalServer.add_arguments(parser)
    add_reading_arguments(parser, labelled=True)


def run(arguments: Namespace) -> None:
    """Serve the page for the pool that `arguments` name, until SIGTERM or Ctrl-C."""
    output = arguments.output or Path(f"{arguments.pool.name.partition('.')[0]}-labels.csv")
    if output.suffix.lower() not in FORMATS:
        raise UserError(f"--output {output} must end in one of {', '.join(FORMATS)}.")
    if output.exists() and arguments.pool.exists() and output.samefile(arguments.pool):
        raise UserError(f"--output {output} would overwrite the pool. Choose another file.")
    with ExitStack() as stack:
        server = stack.enter_context(LocalServer(arguments))
        from altitude_labelling.label import api, pool, session, store, training

        classes = read_classes(arguments.classes) if arguments.classes else {}
        texts = pool.read_pool(open_source(arguments, arguments.pool), not arguments.ignore_labels)
        stack.callback(_lock(output).release)
        labels = store.Store(texts, output, classes, arguments.multi_label)
        labelling, trainer = session.Session(labels), training.Training(labels, arguments.runs)
        stack.callback(trainer.stop)
        if arguments.encoder != "none" and (arguments.encoder or find_spec("onnxruntime")):
            named = [f"model.encoder={arguments.encoder}"] if arguments.encoder else []
            trainer.model = ["model=embedding", *named]
            loading = (labelling, trainer, arguments.encoder)
            threading.Thread(target=_load_encoder, args=loading, daemon=True).start()
        greeting = f"{output} has {len(labels.labelled):,} labels. Open {server.address} to go on."
        server.run(api.create_app(labelling, trainer), api.PAGE, greeting)


def _lock(output: Path) -> FileLock:
    """Two servers would overwrite each other's labels. The system frees a killed one's lock."""
    output = output.resolve()
    lock = FileLock(output.with_name(f".{output.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(
            f"Another altitude label is writing {output}. Use its page, or another --output."
        ) from None
    except OSError as error:
        raise UserError(f"Can't write {output}: {error.strerror}.") from error
    return lock


def _load_encoder(session: "Session", trainer: "Training", name: str | None) -> None:
    from altitude_embedding import encoder_for

    sample = [item.text for item in session.store.pool.items]
    try:
        encoder = encoder_for(sample, name)
    except UserError as error:
        say(f"The model goes on without an encoder. {error}")
        trainer.model = []
    else:
        session.use_encoder(encoder)
