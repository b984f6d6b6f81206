"""Answering concurrent requests with few calls of the model.

A call costs a small model far more than one short text does. So the requests that are waiting when
the model is free go to it together. None waits for company: a lone request is answered at once.
"""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

Record = dict[str, Any]
Options = tuple[tuple[str, Any], ...]

# A request beyond either bound gets a thread of its own, so that it holds up no other.
SHARED_TEXTS = 16
SHARED_CHARACTERS = 5_000
# Handing a call to a thread takes as long as a small model's whole call, so quick calls are made
# on the event loop. After one that took longer than this, the next goes to a thread.
QUICK_SECONDS = 0.005


class _Waiting(NamedTuple):
    texts: list[str]
    records: asyncio.Future[list[Record]]


class Batcher:
    """Joins the texts of requests that have the same options, and parts the answers again.

    Args:
        call: Gives a record for each text, under the options. Several threads may run it at once.
    """

    def __init__(self, call: Callable[[list[str], Options], list[Record]]) -> None:
        self._call = call
        self._waiting: dict[Options, list[_Waiting]] = defaultdict(list)
        self._worker: asyncio.Task[None] | None = None
        self._latest_seconds = math.inf

    async def answer(self, texts: list[str], options: Options) -> list[Record]:
        """A record for each of `texts`, under `options`. Raises what the call raises for them."""
        if len(texts) > SHARED_TEXTS or sum(map(len, texts)) > SHARED_CHARACTERS:
            return await asyncio.to_thread(self._call, texts, options)
        loop = asyncio.get_running_loop()
        request = _Waiting(texts, loop.create_future())
        self._waiting[options].append(request)
        if self._worker is None or self._worker.done():
            self._worker = loop.create_task(self._work())
        return await request.records

    async def _work(self) -> None:
        while self._waiting:
            options = next(iter(self._waiting))
            await self._answer_together(self._waiting.pop(options), options)

    async def _answer_together(self, requests: list[_Waiting], options: Options) -> None:
        texts = [text for request in requests for text in request.texts]
        try:
            if self._latest_seconds < QUICK_SECONDS:
                records = self._timed_call(texts, options)
            else:
                records = await asyncio.to_thread(self._timed_call, texts, options)
        except Exception as error:
            if len(requests) > 1:  # one request's bad text must not fail the others
                for request in requests:
                    await self._answer_together([request], options)
            elif not requests[0].records.cancelled():
                requests[0].records.set_exception(error)
            return
        end = 0
        for request in requests:
            start, end = end, end + len(request.texts)
            if not request.records.cancelled():
                request.records.set_result(records[start:end])

    def _timed_call(self, texts: list[str], options: Options) -> list[Record]:
        started = time.perf_counter()
        try:
            return self._call(texts, options)
        finally:
            self._latest_seconds = time.perf_counter() - started
