"""Many questions at a time: announced, cached as they are answered, and stopped if pointless."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import Context

from altitude_llm.cache import AnswerCache
from altitude_llm.prompt import Answer, Answers
from altitude_llm.server import Server
from framework import UserError, progress, say

MOST_FAILURES = 5  # in a row, each after its retries
MOST_UNUSABLE = 50  # answers before the first that is a label


class Questioner:
    """Asks `server` about up to `concurrency` texts at a time, and adds its answers to `cache`."""

    def __init__(self, server: Server, cache: AnswerCache, concurrency: int) -> None:
        self.server, self.cache, self.concurrency = server, cache, concurrency
        self._answers: list[Answer] = []

    @contextmanager
    def announced(self, count: int) -> Iterator[None]:
        """Say that `count` texts are about to be sent, and show the progress. Then disconnect."""
        if count:
            what = f"{count:,} texts to {self.server.host}, for {self.server.model} to label"
            Context().run(say, f"Sending {what}.")  # in a context that no caller has silenced
        bar = progress(desc="Asking", total=count, unit=" texts", leave=False)
        with self.server.client, bar as self._bar:
            yield

    def ask(self, texts: Sequence[str]) -> Answers:
        """An answer about each of `texts`."""
        start = len(self._answers)
        if not start:  # one alone finds out whether the settings work, and what the server accepts
            self._count(self._ask(texts[0]))
        threads = ThreadPoolExecutor(self.concurrency)
        try:
            for answer in threads.map(self._ask, texts[len(self._answers) - start :]):
                self._count(answer)
        finally:
            threads.shutdown(cancel_futures=True)  # requests under way are paid for, so they finish
        return dict(zip(texts, self._answers[start:], strict=True))

    def _ask(self, text: str) -> Answer:
        answer = self.server.ask(text)
        if answer.outcome != "failed":
            self.cache.add(text, answer)
        return answer

    def _count(self, answer: Answer) -> None:
        self._answers.append(answer)
        self._bar.update()
        if self._answers[-MOST_FAILURES:] == [Answer("failed")] * MOST_FAILURES:
            raise UserError(
                f"{MOST_FAILURES} requests in a row to {self.server.host} failed, the last with "
                f"{self.server.last_problem}. The answers so far are cached: check the server, or "
                "lower teacher.concurrency, and run the same command again."
            )
        if len(self._answers) == MOST_UNUSABLE and not any(each.label for each in self._answers):
            raise self.server.unusable()
