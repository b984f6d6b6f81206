"""A file that was dropped on the page: read, answered slice by slice, and written back."""

import base64
import json
import re
import tempfile
from collections.abc import AsyncIterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from starlette.exceptions import HTTPException

from framework.core import console
from framework.core.cancellation import check_cancelled
from framework.core.errors import UserError
from framework.formats.reading.cells import Row
from framework.formats.reading.options import ReadOptions
from framework.formats.reading.source import Source
from framework.formats.reading.tables import FileTable
from framework.formats.writing.tables import OUTPUT_FORMATS, extend_columns, write_table
from framework.serving.batching import Record
from framework.serving.guards import Reservation
from framework.serving.service import Service
from framework.tasks.examples import Inputs

PREVIEW_ROWS = 8
PREVIEW_CHARACTERS = 300
# A workbook's XML is some ten times the size of the workbook.
UNPACKED_RATIO = 20
WORKBOOKS = ("xls", "xlsm", "ods")


class Upload(NamedTuple):
    """A file's `name` and `content`, and any `text_column` and `sheet` that its sender chose."""

    name: str
    content: bytes
    text_column: str | None
    sheet: str | None


class _Sheet(NamedTuple):
    table: FileTable
    rows: list[Row]
    texts: list[str]


async def answer(service: Service, upload: Upload, memory: Reservation) -> AsyncIterator[str]:
    """JSON lines: the progress, and then either the answered file or the `detail` of a refusal."""
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            sheet = await service.batcher.in_turn(_read, service, upload, Path(folder))
            answers: list[Record] = []
            async for records in service.answer(sheet.texts):
                answers += map(_summary, records)
                yield _line(done=len(answers), total=len(sheet.texts))
            name = _output_name(upload.name)
            target = Path(folder, "output").with_suffix(Path(name).suffix)
            content = await service.batcher.in_turn(_write, sheet, answers, target)
        memory.reserve(len(content))
        yield _line(name=name, content=content, **_overview(sheet, answers))
    except UserError as error:
        yield _line(detail=str(error))
    except HTTPException as refusal:
        yield _line(detail=refusal.detail)


def _read(service: Service, upload: Upload, folder: Path) -> _Sheet:
    limits = service.description
    path = folder / "input"  # the sender's name for it only says what format it has
    path.write_bytes(upload.content)
    options = ReadOptions(
        text_column=[upload.text_column] if upload.text_column else [],
        sheet=upload.sheet,
        limits=replace(service.model.limits, unpacked_bytes=UNPACKED_RATIO * limits.max_bytes),
        remembered=service.model.saved_metadata,
        origin=None,
    )
    with console.silence():
        inputs = Inputs.of_texts(Source(path, options, name=upload.name))
        sheet, size = _Sheet(inputs.table, [], []), 0
        for _, row, text in inputs:
            check_cancelled()
            sheet.rows.append(row)
            sheet.texts.append(text)
            size += len(row) + sum(len(cell) for cell in row if isinstance(cell, str))
            if len(sheet.rows) > limits.max_texts or size > 2 * limits.max_bytes:
                raise UserError(
                    f"{upload.name} is over this server's limits of {limits.max_texts:,} rows and "
                    f"{limits.max_bytes:,} bytes. Split it, or use altitude predict."
                )
    if not sheet.rows:
        raise UserError(f"{upload.name} has no rows.")
    return sheet


def _summary(record: Record) -> Record:
    """The prediction and its confidence, which for several labels or edits is the lowest."""
    prediction, abstained = record.get("prediction"), record.get("abstained", False)
    confidences = [edit["confidence"] for edit in record.get("edits", ())]
    if (probabilities := record.get("probabilities")) and not abstained:
        given = prediction if isinstance(prediction, list) else [prediction]
        names = (label if isinstance(label, str) else json.dumps(label) for label in given)
        confidences = [probabilities[name] for name in names if name in probabilities]
    confidence = round(min(confidences), 4) if confidences else None
    return {"prediction": prediction, "confidence": confidence, "abstained": abstained}


def _write(sheet: _Sheet, answers: list[Record], target: Path) -> str:
    """The rows with their answers, as a file in Base64."""
    with console.silence():
        columns = extend_columns(sheet.table.columns, ["prediction", "confidence"])
        rows = (
            [*row, found["prediction"], found["confidence"]]
            for row, found in zip(sheet.rows, answers, strict=True)
        )
        write_table(columns, rows, target, like=sheet.table)
    return base64.b64encode(target.read_bytes()).decode()


def _overview(sheet: _Sheet, answers: list[Record]) -> dict[str, Any]:
    preview = []
    for text, found in zip(sheet.texts[:PREVIEW_ROWS], answers, strict=False):
        prediction = found["prediction"]
        shown = ", ".join(map(str, prediction if isinstance(prediction, list) else [prediction]))
        preview.append(found | {"text": _cut(text), "prediction": _cut(shown)})
    return {
        "total": len(answers),
        "withheld": sum(found["abstained"] for found in answers),
        "columns": sheet.table.columns,
        "text_columns": [sheet.table.columns[i] for i in sheet.table.text_columns],
        "preview": preview,
    }


def _output_name(name: str) -> str:
    """The upload's name and format, or the nearest format that can be written."""
    path = PurePosixPath(re.sub(r"\.(gz|bz2|xz|zst|zip)$", "", name))
    ending = path.suffix.lstrip(".").lower()
    if ending not in OUTPUT_FORMATS:
        ending = "xlsx" if ending in WORKBOOKS else "csv"
    return f"{path.stem}-answers.{ending}"


def _cut(text: str) -> str:
    return text if len(text) <= PREVIEW_CHARACTERS else text[: PREVIEW_CHARACTERS - 1] + "…"


def _line(**message: Any) -> str:
    return json.dumps(message) + "\n"
