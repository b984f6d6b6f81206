import asyncio
import threading
import time

from framework import UserError
from framework.serving import batching


async def answered(batcher, call, texts, costly=False):
    return [record async for part in batcher.answer(call, texts, costly) for record in part]


def at_once(batcher, *requests):
    async def gathered():
        answers = (answered(batcher, *request) for request in requests)
        return await asyncio.gather(*answers, return_exceptions=True)

    return asyncio.run(gathered())


def test_waiting_requests_share_a_call_and_not_a_failure():
    calls = []

    def upper(texts):
        calls.append(texts)
        if "bad" in texts:
            raise UserError("bad")
        return [text.upper() for text in texts]

    def other(texts):
        return upper(texts)

    requests = [(upper, ["a", "b"]), (other, ["c"]), (upper, ["d"]), (other, ["bad"])]
    *answers, failure = at_once(batching.Batcher(), *requests)
    assert answers == [["A", "B"], ["C"], ["D"]]
    assert isinstance(failure, UserError)
    assert calls[0] == ["a", "b", "d"]


def test_no_call_is_large_however_the_texts_arrive():
    sizes = []

    def call(texts):
        sizes.append(len(texts))
        return texts

    requests = [[str(n) for n in range(10_000)], *([str(n)] * 20 for n in range(100))]
    assert at_once(batching.Batcher(), *((call, texts) for texts in requests)) == requests
    assert max(sizes) < 200


def test_large_requests_take_turns_and_a_cancelled_one_stops():
    seen = []

    def call(texts):
        seen.extend(texts)
        return texts

    async def scenario():
        batcher = batching.Batcher()
        endless = [
            asyncio.create_task(answered(batcher, call, ["a"] * 100_000, True)) for _ in range(6)
        ]
        assert await answered(batcher, call, ["b"] * 3, True) == ["b"] * 3
        for task in endless:
            task.cancel()
        await asyncio.gather(*endless, return_exceptions=True)

    asyncio.run(scenario())
    assert 0 < seen.count("a") < 100_000


def test_a_slow_model_leaves_the_event_loop_free():
    def call(texts):
        time.sleep(2 * batching.QUICK_SECONDS)
        return [threading.current_thread()]

    batcher = batching.Batcher()
    for text in ("first", "second"):
        [[thread]] = at_once(batcher, (call, [text]))
        assert thread is not threading.current_thread()
