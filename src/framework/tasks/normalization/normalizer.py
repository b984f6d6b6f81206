"""The predicting half of every normalizer: from a model's proposals to edits of raw text."""

import itertools
import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

from rapidfuzz.distance import Indel

from framework.core import state
from framework.core.cancellation import check_cancelled
from framework.core.options import Options
from framework.core.predictor import Predictor
from framework.tasks.examples import texts_for
from framework.tasks.normalization.casing import carry_case
from framework.tasks.normalization.offensive import offence_pattern, offensive_words
from framework.tasks.normalization.options import NormalizerOptions
from framework.tasks.normalization.phrases import Phrases
from framework.tasks.normalization.structure import Structure
from framework.tasks.normalization.tokens import (
    TOKENIZER_VERSION,
    canonical,
    is_word,
    token_texts,
)

Item = TypeVar("Item")
SENTENCE_TOKENS = 1_000  # longer texts go to the model in pieces, so that memory stays flat
BATCH_TOKENS = 50_000
_PIECES = re.compile(r"\d+|[/&-]")  # what separates the words inside a token
_WORDS = re.compile(r"\w+")


class Candidate(NamedTuple):
    """A `text` that might replace a token, and the model's `confidence` in it, from 0 to 1."""

    text: str
    confidence: float


class Edit(NamedTuple):
    """`original`, which is `text[start:end]`, becomes `replacement`."""

    start: int
    end: int
    original: str
    replacement: str
    confidence: float
    alternatives: list[Candidate]


class _Change(NamedTuple):
    """Tokens from some position up to `end` become the first of `candidates`."""

    end: int
    candidates: list[Candidate]
    from_user: bool = False


class _Piece(NamedTuple):
    """Some `tokens` in a row from the text with this `number`, and where each starts."""

    number: int
    tokens: list[str]
    starts: list[int]

    def span(self, first: int, end: int) -> tuple[int, int]:
        """Where `tokens[first:end]` are in the text."""
        return self.starts[first], self.starts[end - 1] + len(self.tokens[end - 1])


@dataclass(eq=False, kw_only=True)
class Normalizer(Predictor):
    """Rewrites noisy words. A plugin implements `propose`.

    Attributes:
        cased: Whether the model sets capitals itself. If not, the writer's carry over.
        threshold: A proposal is taken if its confidence is above this.
        offensive: The words that no edit of raw text may write. A * stands for any letters.
        tokenizer: The version of the tokenizer.
    """

    task: ClassVar[str] = "normalization"
    options_model: ClassVar[type[Options]] = NormalizerOptions

    cased: bool
    threshold: float = 0.0
    offensive: list[str] = field(default_factory=offensive_words)
    tokenizer: int = TOKENIZER_VERSION

    _phrases = Phrases(None, None)

    @abstractmethod
    def propose(self, sentences: list[list[str]]) -> list[list[Sequence[Candidate]]]:
        """For each token of `sentences`, its candidates, best first. An empty one ends a merge."""

    def propose_for_text(self, sentences: list[list[str]]) -> list[list[Sequence[Candidate]]]:
        """Like `propose`, for `sentences` of raw text, which a corpus's conventions don't bind."""
        return self.propose(sentences)

    def unknown_words(self, words: list[str]) -> list[str]:
        """Those of the lower-case `words` that the model's dictionary lacks, if it has one."""
        return []

    def predict(self, texts: Sequence[str]) -> list[str]:
        """The `texts`, with nothing changed but the replaced words."""
        texts = texts_for(self, texts)
        return list(map(apply_edits, texts, self.edits(texts)))

    def edits(self, texts: Sequence[str]) -> list[list[Edit]]:
        """The edits of each of `texts`, in order. Offsets count code points."""
        texts = texts_for(self, texts)
        edits: list[list[Edit]] = [[] for _ in texts]
        structure = Structure("")
        for batch in _batches(_pieces(texts, self.tokenizer), lambda piece: len(piece.tokens)):
            check_cancelled()
            changes = self._changes([piece.tokens for piece in batch], raw=True)
            for piece, changed in zip(batch, changes, strict=True):
                text = texts[piece.number]
                if changed and self.prediction_options.protect_structure:
                    if structure.text is not text:
                        structure = Structure(text)
                    changed = _outside(structure, piece, changed)
                edits[piece.number] += _edits(text, piece, changed)
        return edits

    def predict_tokens(self, sentences: Sequence[Sequence[str]]) -> list[list[str]]:
        """A spelling for each token of `sentences`, as in the corpora: numbers too may change."""
        outputs = [list(sentence) for sentence in sentences]
        for batch in _batches(outputs, len):
            for output, changed in zip(batch, self._changes(batch, raw=False), strict=True):
                for start, (end, candidates, _) in changed.items():
                    output[start:end] = [candidates[0].text] + [""] * (end - start - 1)
        return outputs

    @classmethod
    def load(cls, folder: Path, **parts: Any) -> Self:
        unrecorded: dict[str, Any] = {"offensive": [], "tokenizer": 1}  # by formats 1 and 2
        return cls(**(unrecorded | state.read(folder, cls.__module__) | parts))

    def adjust(self, **options: Any) -> None:
        super().adjust(**options)
        chosen = self.prediction_options
        if chosen.threshold is not None:
            self.threshold = chosen.threshold
        if options.keys() & {"dictionary", "protect"}:
            self._phrases = Phrases(chosen.dictionary, chosen.protect, self.tokenizer)

    def _changes(self, sentences: list[list[str]], raw: bool) -> list[dict[int, _Change]]:
        """For each sentence, what is to be written at each position that changes."""
        sentences = [s if "".join(s).isascii() else list(map(canonical, s)) for s in sentences]
        changes, offence = [], offence_pattern(tuple(self.offensive))
        proposed = self.propose_for_text(sentences) if raw else self.propose(sentences)
        for tokens, proposals in zip(sentences, proposed, strict=True):
            changed = {}
            for i, candidates in itertools.compress(enumerate(proposals), proposals):
                if candidates[0].confidence > self.threshold:
                    if raw:
                        harmless = [c for c in candidates if not _harms(tokens[i], c.text, offence)]
                        if harmless[:1] != [candidates[0]]:
                            continue
                        candidates = harmless
                    if not self.cased:
                        candidates = [Candidate(carry_case(tokens, i, t), p) for t, p in candidates]
                    changed[i] = _Change(i + 1, list(candidates))
            for start, end, replacement in self._phrases.find(tokens):
                for i in range(start, end):
                    changed.pop(i, None)
                if replacement is not None:
                    written = Candidate(carry_case(tokens, start, replacement), 1.0)
                    changed[start] = _Change(end, [written], from_user=True)
                else:  # a protected word holds its place, so that no merge takes it in
                    for i in range(start, end):
                        changed[i] = _Change(i + 1, [Candidate(tokens[i], 1.0)], from_user=True)
            changes.append(changed)
        return changes


def apply_edits(text: str, edits: Sequence[Edit]) -> str:
    """`text` with its `edits`, which are in order, made."""
    pieces, position = [], 0
    for edit in edits:
        pieces += [text[position : edit.start], edit.replacement]
        position = edit.end
    return "".join([*pieces, text[position:]])


def _harms(token: str, replacement: str, offence: re.Pattern[str]) -> bool:
    """Whether `replacement` is only a piece of a token such as `his/her`, or adds an `offence`."""
    token, replacement = token.lower(), replacement.lower()
    if replacement == token or not replacement:
        return False
    if not token.isalpha() and replacement in _PIECES.split(token):
        return True
    return any(map(offence.match, _WORDS.findall(replacement)))


def _outside(
    structure: Structure, piece: _Piece, changed: dict[int, _Change]
) -> dict[int, _Change]:
    """Without the changes to structure. The user's own may replace a whole identifier."""

    def is_harmless(position: int, change: _Change) -> bool:
        span = piece.span(position, change.end)
        if not change.from_user:
            return not structure.holds(*span)
        return change.candidates[0].text == piece.tokens[position] or not structure.surrounds(*span)

    return {i: change for i, change in changed.items() if is_harmless(i, change)}


def _pieces(texts: list[str], tokenizer: int) -> Iterator[_Piece]:
    for number, text in enumerate(texts):
        tokens, starts = token_texts(text, tokenizer)
        for first in range(0, len(tokens), SENTENCE_TOKENS):
            part = slice(first, first + SENTENCE_TOKENS)
            yield _Piece(number, tokens[part], starts[part])


def _batches(items: Iterable[Item], tokens_in: Callable[[Item], int]) -> Iterator[list[Item]]:
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += tokens_in(item)
        if size >= BATCH_TOKENS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _edits(text: str, piece: _Piece, changed: dict[int, _Change]) -> Iterator[Edit]:
    done = 0
    for start, (end, (best, *others), from_user) in sorted(changed.items()):
        # An empty proposal is only ever the tail of a merge: raw text never just loses a word.
        if start < done or not best.text or not (from_user or is_word(piece.tokens[start])):
            continue
        done = end if from_user else _merge_end(text, piece, changed, start)
        first, last = piece.span(start, done)
        if best.text != canonical(text[first:last]):
            others = [other for other in others if other.text]
            yield Edit(first, last, text[first:last], best.text, best.confidence, others)


def _merge_end(text: str, piece: _Piece, changed: dict[int, _Change], start: int) -> int:
    """Where the tokens end that the replacement at `start` stands for."""
    goal = changed[start].candidates[0].text.lower()
    joined, end = piece.tokens[start].lower(), start + 1
    for token in piece.tokens[end : start + 6]:
        change, longer = changed.get(end), joined + token.lower()
        emptied = change is not None and not change.candidates[0].text
        closer = emptied and Indel.distance(longer, goal) < Indel.distance(joined, goal)
        if not (closer or (longer == goal and not (change and change.from_user))):
            break
        if "\n" in text[piece.starts[end - 1] : piece.starts[end]] or not is_word(token):
            break
        joined, end = longer, end + 1
    return end
