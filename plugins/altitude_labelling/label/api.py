"""The routes behind the page. They are its own, and no public interface."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel, Field

from altitude_labelling.label.session import Session
from altitude_labelling.label.training import Training
from framework import UserError

PAGE = Path(__file__).with_name("page")
Json = dict[str, Any]


class Change(BaseModel):
    """What a text is to be. Sending it twice does no harm, so a failed save can be retried.

    Attributes:
        id: The text's.
        labels: Its new labels, or None for it to have none.
        previous: Those that the page saw, so that another tab's aren't overwritten unseen.
        overwrite: Whether they are to be, all the same.
        skipped: Whether the person passes over it.
        checked: Whether they have reviewed it.
        tab: The browser's tab, if that wants its next text.
        undo: Whether that is to be this text again.
    """

    id: str
    labels: list[str] | None
    previous: list[str] | None
    overwrite: bool = False
    skipped: bool = False
    checked: bool = False
    tab: str | None = Field(None, max_length=100)
    undo: bool = False


class ClassName(BaseModel):
    """A new class, or the new `name` of the class `old`."""

    name: str
    old: str | None = None


class Settings(BaseModel):
    multilabel: bool


def create_app(session: Session, training: Training) -> FastAPI:
    """The application. Its handlers run in threads, and each finishes even if its client leaves."""
    app = FastAPI(openapi_url=None)
    store = session.store

    @contextmanager
    def locked(changes: bool = False) -> Iterator[None]:
        with session.lock:
            try:
                if store.refresh() or changes:
                    session.retrain()  # which waits for the lock, and so sees the change
                yield
            except OSError as error:
                raise UserError(f"Can't use {error.filename}: {error.strerror}.") from error

    def overview() -> Json:
        return {"overview": session.overview() | {"training": training.status()}}

    @app.get("/api/overview")
    def get_overview() -> Json:
        with locked():
            return overview()

    @app.get("/api/next")
    def get_next(tab: str) -> Json:
        with locked():
            return overview() | {"item": session.next_text(tab[:100])}

    @app.post("/api/label")
    def label(change: Change) -> Json:
        labels = None if change.labels is None else tuple(dict.fromkeys(change.labels))
        with locked(changes=True):
            current = store.get(change.id).labels
            if not (change.overwrite or _same(current, change.previous) or _same(current, labels)):
                now = "no label" if not current else ", ".join(current)
                raise HTTPException(409, f"This text was changed elsewhere, and now has: {now}.")
            if not _same(current, labels):
                store.label(change.id, labels)
            store.mark("skipped", change.id, change.skipped)
            store.mark("checked", change.id, change.checked)
            if change.tab and change.undo:
                session.show(change.tab, change.id)
            return overview() | {"item": change.tab and session.next_text(change.tab)}

    @app.post("/api/classes")
    def name_class(given: ClassName) -> Json:
        with locked(changes=True):
            if given.old is None:
                name = store.add_class(given.name)
            else:
                name = store.rename_class(given.old, given.name)
            return overview() | {"name": name}

    @app.post("/api/settings")
    def change_settings(settings: Settings) -> Json:
        with locked(changes=True):
            store.allow_several(settings.multilabel)
            return overview()

    @app.post("/api/unskip")
    def unskip() -> Json:
        with locked(changes=True):
            store.ask_skipped_again()
            return overview()

    @app.get("/api/review")
    def review(search: str = "", label: str | None = None, start: int = 0) -> Json:
        with locked():
            return overview() | session.review(search, label, max(start, 0))

    @app.post("/api/train")
    def train() -> Json:
        with locked():
            training.start()
            return overview()

    @app.get("/api/report")
    def report() -> Json:
        return {"html": training.report()}

    return app


def _same(first: Any, second: Any) -> bool:
    """Whether two lists hold the same labels, or both are None."""
    return (first is None) == (second is None) and set(first or ()) == set(second or ())
