"""Spreading a long prediction over processes. A short one ends before they would start."""

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from framework.core.errors import UserError

Context = TypeVar("Context")
Answer = Callable[[Any, list[Any]], list[Any]]

SECONDS_ALONE = 3.0

_worker: dict[str, Any] = {}


def mapped(
    answer: Answer, model: Any, batches: Iterator[tuple[Context, list[Any]]], jobs: int
) -> Iterator[tuple[Context, list[Any]]]:
    """Each batch's context with `answer(model, inputs)`, in order. Reads only a little ahead."""
    started = time.monotonic()
    for context, inputs in batches:
        yield context, answer(model, inputs)
        if jobs > 1 and time.monotonic() - started > SECONDS_ALONE:
            yield from _in_processes(answer, model, batches, jobs)


def _in_processes(
    answer: Answer, model: Any, batches: Iterator[tuple[Context, list[Any]]], jobs: int
) -> Iterator[tuple[Context, list[Any]]]:
    import multiprocessing
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor

    pending: deque[tuple[Context, Future[list[Any]]]] = deque()
    jobs = min(jobs, 61) if sys.platform == "win32" else jobs  # the most that Windows allows
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _start, (answer, model))
    try:
        for context, inputs in batches:
            pending.append((context, pool.submit(_answer, inputs)))
            if len(pending) > 2 * jobs:
                done, future = pending.popleft()
                yield done, future.result()
        for done, future in pending:
            yield done, future.result()
    except BrokenExecutor as error:
        raise UserError(
            "A predicting process was ended, perhaps for lack of memory. Try fewer: --jobs 1."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start(answer: Answer, model: Any) -> None:
    import multiprocessing

    def die_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    os.environ["OMP_NUM_THREADS"] = "1"
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=die_with_parent, daemon=True).start()
    _worker.update(answer=answer, model=model)


def _answer(inputs: list[Any]) -> list[Any]:
    answers: list[Any] = _worker["answer"](_worker["model"], inputs)
    return answers
