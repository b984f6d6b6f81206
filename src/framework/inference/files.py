"""A model run over a file: one answer for each input, in order, in flat memory."""

import gzip
import io
import itertools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

from framework import tasks
from framework.core import atomic, console
from framework.core.contracts import Predictor
from framework.core.errors import UserError
from framework.formats import writing
from framework.formats.source import Source, format_of
from framework.formats.tables import FileTable
from framework.inference import workers
from framework.tasks.base import Inputs

OUTPUT_FORMATS = ("csv", "tsv", "xlsx", "json", "jsonl", "parquet")
BATCH_ROWS = 4_000
BATCH_CHARACTERS = 4_000_000
Row = list[Any]


@dataclass(frozen=True)
class Output:
    path: Path | None = None  # None: standard output
    format: str | None = None  # None: that of the path's ending, or else the input's
    explain: bool = False
    verbatim: bool = False


def predict_file(model: Predictor, source: Source, output: Output, jobs: int) -> None:
    _refuse_to_clobber(source, output.path)
    task = tasks.named(model.task)
    if source.format == "lines":
        inputs = Inputs(FileTable(source, ["text"], iter(())), 0, "lines")
        batches = _line_batches(source)
    else:
        inputs = task.inputs(source)
        batches = _row_batches(inputs)
    form = _output_format(inputs, output)
    detailed = output.format == "jsonl" or (form == "jsonl" and inputs.format != "jsonl")
    answer = partial(task.answer, detailed=detailed, explain=output.explain)
    jobs = 1 if source.is_live else jobs  # workers read ahead, which would hold answers back

    with _opened(output.path) as file:
        text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")

        def answered() -> Iterator[tuple[Row, dict[str, Any]]]:
            bar = None
            for rows, answers in workers.mapped(answer, model, batches, jobs):
                yield from zip(rows, answers, strict=True)
                text.flush()  # the next input may be long in coming
                if bar is None and len(rows) > 500 and (output.path or not sys.stdout.isatty()):
                    bar = console.progress(desc="predicting", unit=" rows", unit_scale=True)
                if bar is not None:
                    bar.update(len(rows))
            if bar is not None:
                bar.close()

        try:
            _write(text, form, inputs, answered(), output, detailed)
            text.flush()
        finally:
            text.detach()  # which leaves the file open


def _line_batches(source: Source) -> Iterator[tuple[list[Row], list[Any]]]:
    number = 0
    for block in source.line_blocks():
        for start in range(0, len(block), BATCH_ROWS):
            lines = [line.rstrip("\r\n") for line in block[start : start + BATCH_ROWS]]
            longest = max(lines, key=len)
            source.options.limits.check_text(longest, source.at(number + lines.index(longest) + 1))
            number += len(lines)
            yield [[line] for line in lines], lines


def _row_batches(inputs: Inputs) -> Iterator[tuple[list[Row], list[Any]]]:
    rows: list[Row] = []
    texts: list[Any] = []
    size = 0
    for line, row in inputs.table.rows:
        cell = row[inputs.column]
        rows.append(row)
        texts.append(cell if inputs.tokenized else inputs.table.text(line, cell))
        size += len(texts[-1])
        if len(rows) == BATCH_ROWS or size > BATCH_CHARACTERS:
            yield rows, texts
            rows, texts, size = [], [], 0
    if rows:
        yield rows, texts


def _output_format(inputs: Inputs, output: Output) -> str:
    named = format_of(str(output.path)) if output.path else None
    form = output.format or (named if named in OUTPUT_FORMATS else inputs.format)
    if form == "folder" or (form in ("xlsx", "parquet") and not (output.path or output.format)):
        return "csv"
    return "lines" if form == "fasttext" else form


def _write(
    file: "io.TextIOWrapper[Any]",
    form: str,
    inputs: Inputs,
    answered: Iterator[tuple[Row, dict[str, Any]]],
    output: Output,
    detailed: bool,
) -> None:
    if form == "lines":
        for _, answer in answered:
            file.write("\t".join(map(writing.flat, answer.values())) + "\n")
        return
    if form == "norm":
        for (tokens,), answer in answered:
            file.writelines(map("{}\t{}\n".format, tokens, answer["prediction"]))
            file.write("\n")
        return
    first = list(itertools.islice(answered, 1))
    names = list(first[0][1]) if first else ["prediction"]
    if inputs.answer != "prediction" and not detailed:
        names[0] = inputs.answer
    kept, columns = _columns(inputs, names)
    rows = ([*(row[i] for i in kept), *a.values()] for row, a in itertools.chain(first, answered))
    if form in ("json", "jsonl"):
        columns = _distinct(columns)
        records = (dict(zip(columns, row, strict=True)) for row in rows)
        (writing.write_json if form == "json" else writing.write_json_lines)(file, records)
    elif form == "xlsx":
        writing.write_xlsx(file.buffer, columns, rows)
    elif form == "parquet":
        source = inputs.table.source
        writing.write_parquet(
            file.buffer, _distinct(columns), rows, source.path if source.format == form else None
        )
    else:
        own = inputs.table.delimiter if form == inputs.format else None
        delimiter = own or {"csv": ",", "tsv": "\t"}[form]
        writing.write_delimited(file, columns, rows, delimiter, output.verbatim)


def _columns(inputs: Inputs, added: list[str]) -> tuple[list[int], list[str]]:
    """Which of the input's columns are kept, and all the output's names."""
    given = inputs.table.columns
    filled_in = inputs.answer if inputs.tokenized else None
    kept = [i for i, name in enumerate(given) if not (name == filled_in and name in added)]
    names = [given[i] for i in kept]
    for i, name in enumerate(names):
        if name in added:
            names[i] = _distinct([*given, name])[-1]
            console.say(f"The input has a column {name} already, which is kept as {names[i]}.")
    return kept, names + added


def _distinct(names: list[str]) -> list[str]:
    """Names that can be a record's keys: a repeated one is numbered."""
    distinct: dict[str, None] = {}
    for name in names:
        numbered = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(1)))
        distinct[next(n for n in numbered if n not in distinct)] = None
    return list(distinct)


def _refuse_to_clobber(source: Source, path: Path | None) -> None:
    if path is None:
        return
    if path.is_dir():
        raise UserError(f"--output {path} is a folder. Name a file.")
    read = os.stat(source.path or sys.stdin.fileno())
    inside = source.path is not None and source.path.resolve() in path.resolve().parents
    if inside or (path.is_file() and os.path.samestat(read, path.stat())):
        raise UserError(f"--output {path} would overwrite the input. Choose another file.")


@contextmanager
def _opened(path: Path | None) -> Iterator[IO[bytes]]:
    if path is None:
        yield sys.stdout.buffer
    elif path.exists() and not path.is_file():  # a pipe or device, which can't be replaced
        with path.open("wb") as file:
            yield file
    else:
        with atomic.replacing(path) as draft, draft.open("wb") as file:
            if path.suffix.lower() != ".gz":
                yield file
                return
            with gzip.GzipFile("", "wb", 6, file) as packed:
                yield cast("IO[bytes]", packed)
