"""A data plugin: the rows of a query are the documents."""

import sqlite3
from contextlib import closing
from pathlib import Path

from framework import Document, Splits, UserError


def query(
    path: Path, train_query: str, test_query: str | None, with_test: bool
) -> Splits[Document]:
    def documents(sql: str) -> list[Document]:
        try:
            address = f"{Path(path).absolute().as_uri()}?mode=ro"
            with closing(sqlite3.connect(address, uri=True)) as database:
                return [Document(text or "", str(label)) for text, label in database.execute(sql)]
        except (sqlite3.Error, ValueError) as error:
            raise UserError(f"{path}: {sql!r} should give a text and a label: {error}.") from error

    return Splits(
        documents(train_query), test=documents(test_query) if with_test and test_query else None
    )
