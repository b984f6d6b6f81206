"""A person's labelling: which text is next, and the model that learns meanwhile."""

import math
import threading
import traceback
from collections import Counter
from typing import TYPE_CHECKING, Any

from altitude_labelling.label.advice import Advice, Adviser, Score
from altitude_labelling.label.pool import SCORING_PERIOD, Item
from altitude_labelling.label.store import Store
from framework import wilson

if TYPE_CHECKING:
    from altitude_embedding import Encoder

# With this many, an estimate is within 5 points, and further labels are better spent on learning.
ENOUGH_FOR_SCORING = 400
REVIEW_PAGE = 30
MAX_TABS = 20


class Session:
    """Serves the texts of a `store`. A request never waits for the model, which has a thread.

    Attributes:
        lock: To be held around any use of the store.
        uses_encoder: Whether the model has an encoder by now.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.lock = threading.Lock()
        self.uses_encoder = False
        items = list(store.items.values())
        self._for_scoring = [item for item in items if item.is_held_out]
        self._for_training = [item for item in items if not item.is_held_out]
        self._shown: dict[str, str] = {}  # the id of the text in each tab
        self._adviser = Adviser(items)
        self._advice = self._adviser.advise(store.labelled, store.notes)
        self._changes = self._changes_learned = 0
        self._changed = threading.Event()
        threading.Thread(target=self._learn, name="learning", daemon=True).start()

    def use_encoder(self, encoder: "Encoder") -> None:
        """Go on with an `encoder`, once it has read the candidates, which takes a while."""
        adviser = Adviser(list(self.store.items.values()), encoder)
        with self.lock:
            labelled, notes = self.store.labelled, self.store.notes
        adviser.advise(labelled, notes)
        with self.lock:
            self._adviser, self.uses_encoder = adviser, True
            self.retrain()

    def retrain(self) -> None:
        """Let the model catch up with the store, in the background."""
        self._changes += 1
        self._changed.set()

    def next_text(self, tab: str) -> dict[str, Any] | None:
        """The text for the browser's `tab` to show, if any is left. Other tabs get other texts."""
        store, advice = self.store, self._advice
        skipped, taken = set(store.notes.skipped), {*self._shown.values()}
        own = self._shown.pop(tab, None)
        picked = [store.items[id_] for id_ in advice.queue]
        sources = [picked, self._for_training, self._for_scoring]
        if self._scoring_is_due():
            sources.insert(0, self._for_scoring)
        if own:  # as after a reload
            sources.insert(0, [store.get(own)])
        first = None
        for item in (item for source in sources for item in source):
            if item.id in store.labelled or item.id in skipped:
                continue
            if item.id == own or item.id not in taken:
                first = item
                break
            first = first or item
        if first is None:
            return None
        self.show(tab, first.id)
        return self.describe(first)

    def show(self, tab: str, id_: str) -> None:
        """Note that `tab` shows the text `id_`."""
        self._shown[tab] = id_
        if len(self._shown) > MAX_TABS:
            del self._shown[next(iter(self._shown))]

    def describe(self, item: Item) -> dict[str, Any]:
        """`item` for the page. One for scoring gets no suggestion, which would sway the person."""
        suggestion = None if item.is_held_out else self._advice.queue.get(item.id)
        return {
            "id": item.id,
            "text": item.text,
            "labels": item.labels,
            "scoring": item.is_held_out,
            "suggestion": suggestion and suggestion._asdict(),
        }

    def review(self, search: str, label: str | None, start: int) -> dict[str, Any]:
        """A page of the labels given, likeliest mistakes first, and those that were checked last.

        Texts for scoring aren't ranked: fixing only the model's errors would inflate its score.
        """
        doubts, checked = self._advice.doubts, set(self.store.notes.checked)
        items = [
            item
            for item in self.store.labelled.values()
            if search.casefold() in item.text.casefold()
            and (label is None or label in (item.labels or ()))
        ]
        unranked = (-math.inf, None)
        items.sort(key=lambda item: (item.id in checked, -doubts.get(item.id, unranked)[0]))
        rows = []
        for item in items[start : start + REVIEW_PAGE]:
            doubt, proposed = doubts.get(item.id, unranked)
            differs = doubt > 0 and set(proposed or ()) != set(item.labels or ())
            marks = {"proposed": proposed if differs else None, "checked": item.id in checked}
            rows.append(self.describe(item) | marks)
        return {"total": len(items), "items": rows}

    def overview(self) -> dict[str, Any]:
        """The classes with their counts, the progress, and the model's scores."""
        store = self.store
        labelled, notes = store.labelled, store.notes
        counts = Counter(name for item in labelled.values() for name in item.labels or ())
        return {
            "output": str(store.output),
            "multilabel": notes.multilabel,
            "classes": [
                {"name": name, "description": description, "count": counts[name]}
                for name, description in notes.classes.items()
            ],
            "texts": len(store.items) + sum(id_ not in store.items for id_ in labelled),
            "labelled": len(labelled),
            "skipped": sum(id_ not in labelled for id_ in notes.skipped),
            "curve": list(map(_estimate, self._advice.curve)),
            "learning": self._changes_learned < self._changes,
            "encoder": self.uses_encoder,
        }

    def _scoring_is_due(self) -> bool:
        labelled = self.store.labelled
        drawn = sum(item.is_held_out for item in labelled.values())
        asked = len(labelled) - self.store.notes.imported + 1
        return drawn < min(asked // SCORING_PERIOD, ENOUGH_FOR_SCORING)

    def _learn(self) -> None:
        while self._changed.wait():
            with self.lock:
                self._changed.clear()
                changes, labelled, notes = self._changes, self.store.labelled, self.store.notes
            try:
                self._advice = self._adviser.advise(labelled, notes)
            except Exception:  # labelling goes on without advice, in random order
                traceback.print_exc()
                self._advice = Advice()
            self._changes_learned = changes


def _estimate(score: Score) -> dict[str, float]:
    """The accuracy of `score`, with Wilson's 95% interval."""
    low, high = wilson(score.right / score.total, score.total)
    return score._asdict() | {"accuracy": score.right / score.total, "low": low, "high": high}
