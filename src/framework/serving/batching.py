"""Sharing one model fairly among requests of all sizes.

A call costs a small model far more than one short text does, so the small requests that are waiting
when the model is free go to it together. None waits for company: a lone one is answered at once.

A large request is cut into slices, which take turns with those of other large requests in threads
of their own. So it holds up no small request, and it can be cancelled between any two slices.
"""

import asyncio
import math
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from typing import Any, NamedTuple, TypeVar

from framework.core.cancellation import stop_requested

Record = dict[str, Any]
# Gives a record for each text. Several threads may run it at once.
Call = Callable[[list[str]], list[Record]]
Result = TypeVar("Result")

# Sizes count characters, and this many more for each text.
TEXT_OVERHEAD = 150
SMALL_REQUEST = 5_000
SLICE = 25_000
# More would take the interpreter's lock from the event loop, and gain little.
LARGE_THREADS = 2
# Handing a call to a thread takes as long as a small model's whole call, so quick calls are made
# on the event loop. After one that took longer than this, the next goes to a thread.
QUICK_SECONDS = 0.005


class _Waiting(NamedTuple):
    texts: list[str]
    size: int
    records: asyncio.Future[list[Record]]


class Batcher:
    """Turns requests into calls of a bounded size."""

    def __init__(self) -> None:
        self._waiting: dict[Call, deque[_Waiting]] = {}
        self._worker: asyncio.Task[None] | None = None
        self._latest_seconds = math.inf
        self._small_thread = ThreadPoolExecutor(1, "small")
        self._large_threads = ThreadPoolExecutor(LARGE_THREADS, "large")

    async def answer(
        self, call: Call, texts: list[str], costly: bool = False
    ) -> AsyncIterator[list[Record]]:
        """The records of `call` for `texts`, slice by slice. Raises what it raises for them.

        Only requests with the same `call` are joined. If it is `costly`, each text is a slice.
        """
        size = TEXT_OVERHEAD * len(texts) + sum(map(len, texts))
        if size <= SMALL_REQUEST and not costly:
            yield await self._join(call, texts, size)
            return
        for part in _slices(texts, 0 if costly else SLICE):
            yield await self.in_turn(call, part)

    async def in_turn(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Do `work` as a slice of a large request. If this is cancelled, `work` is told to stop."""
        stop, context = threading.Event(), Context()
        context.run(stop_requested.set, stop)
        try:
            future = self._large_threads.submit(context.run, work, *arguments)
            return await asyncio.wrap_future(future)
        finally:
            stop.set()

    def _join(self, call: Call, texts: list[str], size: int) -> asyncio.Future[list[Record]]:
        loop = asyncio.get_running_loop()
        request = _Waiting(texts, size, loop.create_future())
        self._waiting.setdefault(call, deque()).append(request)
        if self._worker is None or self._worker.done():
            self._worker = loop.create_task(self._work())
        return request.records

    async def _work(self) -> None:
        while self._waiting:
            call = next(iter(self._waiting))
            queue, batch, size = self._waiting.pop(call), [], 0
            while queue and size < SLICE:
                if not (request := queue.popleft()).records.cancelled():
                    batch.append(request)
                    size += request.size
            if queue:
                self._waiting[call] = queue  # behind those for other calls
            if batch:
                await self._answer_together(call, batch)

    async def _answer_together(self, call: Call, requests: list[_Waiting]) -> None:
        texts = [text for request in requests for text in request.texts]
        try:
            if self._latest_seconds < QUICK_SECONDS:
                records = self._timed_call(call, texts)
            else:
                future = self._small_thread.submit(self._timed_call, call, texts)
                records = await asyncio.wrap_future(future)
        except Exception as error:
            if len(requests) > 1:  # one request's bad text must not fail the others
                for request in requests:
                    await self._answer_together(call, [request])
            elif not requests[0].records.cancelled():
                requests[0].records.set_exception(error)
            return
        end = 0
        for request in requests:
            start, end = end, end + len(request.texts)
            if not request.records.cancelled():
                request.records.set_result(records[start:end])

    def _timed_call(self, call: Call, texts: list[str]) -> list[Record]:
        started = time.perf_counter()
        try:
            return call(texts)
        finally:
            self._latest_seconds = time.perf_counter() - started


def _slices(texts: list[str], limit: int) -> Iterator[list[str]]:
    """`texts` in runs that each end with the text that takes their size past `limit`."""
    start = size = 0
    for end, text in enumerate(texts, 1):
        size += TEXT_OVERHEAD + len(text)
        if size > limit or end == len(texts):
            yield texts[start:end]
            start, size = end, 0
