"""A model run over a file: one answer for each input, in order, in flat memory."""

import io
import itertools
import os
import stat
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from framework import tasks
from framework.core import console
from framework.core.errors import UserError
from framework.core.predictor import Predictor
from framework.formats.reading.cells import Row
from framework.formats.reading.source import Source
from framework.formats.writing import tables as writing
from framework.formats.writing.rendering import flat
from framework.inference import workers
from framework.tasks.classification.classifier import Classifier
from framework.tasks.examples import Inputs
from framework.tasks.normalization.normalizer import Normalizer
from framework.tasks.normalization.summary import EditSummary

BATCH_ROWS = 4_000
BATCH_CHARACTERS = 4_000_000
Batch = tuple[list[Row], list[Any]]
Batches = Iterator[Batch]
Answered = Iterator[tuple[Row, dict[str, Any]]]


@dataclass(frozen=True)
class Output:
    """Where answers go, and what they hold.

    Attributes:
        path: The file; None for standard output.
        format: By default that of the path's ending, or else the input's.
        explain: Add the features behind each label.
        verbatim: Don't defuse formulas in CSV and TSV.
        summary: The file for a table of a normalizer's edits.
    """

    path: Path | None = None
    format: str | None = None
    explain: bool = False
    verbatim: bool = False
    summary: Path | None = None


def predict_file(model: Predictor, source: Source, output: Output, jobs: int) -> None:
    """Write the rows of `source` to `output` with `model`'s answers, in up to `jobs` processes."""
    writing.refuse_to_overwrite(source, output.path)
    task = tasks.named(model.task)
    source.options = replace(source.options, keep_rows=True)
    inputs = task.inputs(source)
    batches = _line_batches(source) if source.format == "lines" else _row_batches(inputs, model)
    format = writing.output_format(output.path, output.format, source.format)
    detailed = output.format == "jsonl" or (format == "jsonl" and source.format != "jsonl")
    summary = _summary(model, source, output)
    answer = partial(task.answer, detailed=detailed or bool(summary), explain=output.explain)
    # Workers read ahead, which would hold a pipe's answers back, and each would fill the GPU.
    jobs = 1 if _is_live(source) or model.device != "cpu" else jobs

    with writing.opened(output.path) as file:
        done = workers.mapped(answer, model, ((batch, batch[1]) for batch in batches), jobs)
        answered = _streamed(_summarized(done, summary, detailed), file)
        if format == "lines":
            # A normalizer's answer is the user's own text, but a label may hold anything.
            shown = _label_line if hasattr(model, "labels") else flat
            lines = ([*map(shown, answer.values())] for _, answer in answered)
            writing.write_rows(file, format, [], lines, None, output.verbatim)
        elif format == "norm":
            for (tokens,), found in answered:
                file.write("".join(map("{}\t{}\n".format, tokens, found["prediction"])) + "\n")
        else:
            if format not in ("json", "jsonl"):
                answered = ((row, task.as_cells(answer)) for row, answer in answered)
            columns = inputs.table.columns
            if inputs.tokens is not None and source.format != "norm" and not detailed:
                columns, answered = _with_output_filled_in(columns, answered)
            _write_table(file, format, inputs, columns, answered, output.verbatim)
    if summary:
        writing.write_table(*summary.table(), output.summary, verbatim=output.verbatim)


def _is_live(source: Source) -> bool:
    """Whether more input may be long in coming, as from a keyboard or a pipe."""
    return source.is_stream and not stat.S_ISREG(os.stat(source.path or sys.stdin.fileno()).st_mode)


def _summary(model: Predictor, source: Source, output: Output) -> EditSummary | None:
    if not output.summary:
        return None
    if not isinstance(model, Normalizer):
        raise UserError("--summary counts a normalizer's edits, and this model is no normalizer.")
    if output.path and output.path.resolve() == output.summary.resolve():
        raise UserError("--summary and --output name the same file. Choose another.")
    writing.refuse_to_overwrite(source, output.summary)
    writing.output_format(output.summary, None, "csv")  # which refuses some endings
    return EditSummary(model)


def _summarized(
    done: Iterator[tuple[Batch, list[Any]]], summary: EditSummary | None, detailed: bool
) -> Batches:
    """Each batch's rows and answers, which keep their edits only if they are `detailed`."""
    for (rows, texts), answers in done:
        if summary:
            summary.add(texts, answers)
            answers = answers if detailed else [{"prediction": a["prediction"]} for a in answers]
        yield rows, answers


def _line_batches(source: Source) -> Batches:
    """Plain lines, in batches that don't wait for input that hasn't arrived."""
    number = 0
    for block in source.line_blocks():
        for start in range(0, len(block), BATCH_ROWS):
            lines = [line.rstrip("\r\n") for line in block[start : start + BATCH_ROWS]]
            longest = max(lines, key=len)
            source.options.limits.check_text(longest, source.at(number + lines.index(longest) + 1))
            number += len(lines)
            yield [[line] for line in lines], lines


def _row_batches(inputs: Inputs, model: Predictor) -> Batches:
    rows: list[Row] = []
    texts: list[Any] = []
    size = empty = 0
    for _, row, text in inputs:
        rows.append(row)
        texts.append(text)
        size, empty = size + len(text), empty + (not text)
        if len(rows) == BATCH_ROWS or size > BATCH_CHARACTERS:
            yield rows, texts
            rows, texts, size = [], [], 0
    if rows:
        yield rows, texts
    if empty:
        withheld = isinstance(model, Classifier) and model.assess([""]).blank[0]
        outcome = ", and so get no answer" if withheld else ""
        console.say(f"{inputs.table.source.name}: {empty:,} rows have no text{outcome}.")


def _streamed(batches: Batches, file: "io.TextIOWrapper[Any]") -> Answered:
    """Each row with its answer. After each batch `file` is flushed, and progress is shown."""
    bar = None
    for rows, answers in batches:
        yield from zip(rows, answers, strict=True)
        file.flush()  # the next input may be long in coming
        if bar is None and len(rows) > 500 and not file.isatty():
            bar = console.progress(desc="predicting", unit=" rows", unit_scale=True)
        if bar is not None:
            bar.update(len(rows))
    if bar is not None:
        bar.close()


def _label_line(value: Any) -> str:
    text = flat(value)
    return text if text.isprintable() else console.visible(text).replace("\t", r"\t")


def _with_output_filled_in(columns: list[str], answered: Answered) -> tuple[list[str], Answered]:
    """In W-NUT's format the answer is called "output", and takes the place of any that is there."""
    kept = [i for i, name in enumerate(columns) if name != "output"]
    return [columns[i] for i in kept], (
        ([row[i] for i in kept], {"output": answer.pop("prediction"), **answer})
        for row, answer in answered
    )


def _write_table(
    file: "io.TextIOWrapper[Any]",
    format: str,
    inputs: Inputs,
    columns: list[str],
    answered: Answered,
    verbatim: bool,
) -> None:
    if format in ("json", "jsonl"):
        keys = cache(lambda *added: writing.distinct(writing.extend_columns(columns, added)))
        records = (dict(zip(keys(*a), (*row, *a.values()), strict=True)) for row, a in answered)
        writing.write_records(file, format, records)
        return
    # The header needs the answers' keys. A pipe isn't read ahead, or its answers would wait.
    first = list(itertools.islice(answered, 1 if _is_live(inputs.table.source) else BATCH_ROWS))
    added = dict.fromkeys(key for _, answer in first for key in answer) or {"prediction": None}

    def cells(row: Row, answer: dict[str, Any]) -> Row:
        if not answer.keys() <= added.keys():
            raise UserError("The answers' fields vary, so no header fits. Use --format jsonl.")
        return [*row, *map(answer.get, added)]

    rows = itertools.starmap(cells, itertools.chain(first, answered))
    header = writing.extend_columns(columns, list(added))
    writing.write_rows(file, format, header, rows, inputs.table, verbatim)
