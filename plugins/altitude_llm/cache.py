"""Answers that were paid for, kept on disk as they arrive."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from altitude_llm.prompt import Answer, Answers
from framework import UserError


class AnswerCache:
    """The answers to one `question`, which is all that a request holds beside its text.

    It stores a hash of each text, and neither the text nor the reply. Threads and processes may
    share it.
    """

    def __init__(self, folder: Path, question: Any) -> None:
        self.path = folder / f"{_digest(json.dumps(question, sort_keys=True))}.sqlite"
        with self._connected() as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS answers (text PRIMARY KEY, outcome, label)"
            )

    def add(self, text: str, answer: Answer) -> None:
        """Store the `answer` about `text`."""
        with self._connected() as database:
            row = (_digest(text), *answer)
            database.execute("INSERT OR IGNORE INTO answers VALUES (?, ?, ?)", row)

    def answers(self, texts: Sequence[str], limit: int) -> Answers:
        """The earliest `limit` of the stored answers that are about any of `texts`."""
        known = {_digest(text): text for text in texts}
        with self._connected() as database:
            rows = database.execute("SELECT * FROM answers ORDER BY rowid")
            found = [(known[key], Answer(*answer)) for key, *answer in rows if key in known]
        return dict(found[:limit])

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                yield database
        except (OSError, sqlite3.Error) as error:
            raise UserError(
                f"Can't use {self.path} to cache the teacher's answers: {error}. Name another "
                "folder: teacher.cache=FOLDER."
            ) from error


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
