"""Batches concurrent requests, so that they share a statement, a commit or NumPy's calls."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

MAX_BATCH_SIZE = 64
LINGER_SECONDS = 0.001


class Batcher[Argument, Outcome]:
    """Processes together the arguments that arrive while the previous batch is being processed.

    Use it from one event loop at a time.

    Args:
        process_batch: Returns the outcome of each argument, in order.
        linger_seconds: How long a batch waits for more arguments, if the last one had several.
    """

    def __init__(
        self,
        process_batch: Callable[[list[Argument]], Awaitable[Sequence[Outcome]]],
        linger_seconds: float = LINGER_SECONDS,
    ) -> None:
        self._process_batch = process_batch
        self._linger_seconds = linger_seconds
        self._last_size = 0
        self._queue: list[tuple[Argument, asyncio.Future[Outcome]]] = []
        self._task: asyncio.Task[None] | None = None

    def submit_argument(self, argument: Argument) -> asyncio.Future[Outcome]:
        """Return the future outcome of `argument`, from a batch that starts after this call."""
        future: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._queue.append((argument, future))
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._drain_queue())
        return future

    async def _drain_queue(self) -> None:
        while self._queue:
            if self._linger_seconds and self._last_size > 1:
                await asyncio.sleep(self._linger_seconds)
            batch = self._queue[:MAX_BATCH_SIZE]
            self._last_size = len(batch)
            try:
                outcomes = await self._process_batch([argument for argument, _ in batch])
            except Exception as error:
                # Fail the entire queue, so that it cannot grow while the database hangs.
                while self._queue:
                    _, future = self._queue.pop()
                    if not future.cancelled():
                        future.set_exception(error)
            else:
                del self._queue[: len(batch)]
                for (_, future), outcome in zip(batch, outcomes, strict=True):
                    if not future.cancelled():
                        future.set_result(outcome)


def create_inline_batcher[Argument, Outcome](
    process_batch: Callable[[list[Argument]], Sequence[Outcome]],
) -> Batcher[Argument, Outcome]:
    """Return a batcher that calls `process_batch`, which must be quick, on the event loop."""

    async def process_inline(arguments: list[Argument]) -> Sequence[Outcome]:
        return process_batch(arguments)

    return Batcher(process_inline, linger_seconds=0)


def create_thread_batcher[Argument, Outcome](
    process_batch: Callable[[list[Argument]], Sequence[Outcome]],
) -> Batcher[Argument, Outcome]:
    """Return a batcher that calls the blocking function `process_batch` on a thread."""
    return Batcher(lambda arguments: asyncio.to_thread(process_batch, arguments))
