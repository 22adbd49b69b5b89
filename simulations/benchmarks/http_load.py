"""The server process and the closed-loop clients of the service benchmark."""

import asyncio
import json
import multiprocessing
import random
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import psutil
from fastapi import FastAPI

from diagnose.service import server

type Json = dict[str, Any]
type TimeSpan = tuple[float, float]
type RequestBuilder = Callable[[Json | None], Request]

API_KEY = "the-key-of-this-benchmark"
BANK_NAME = "subtraction"
CLIENT_COUNT = 16
CONCURRENT_PAUSE_SECONDS = 0.1
MAX_CONCURRENT_SECONDS = 8


class Request(NamedTuple):
    """An HTTP request. `target` is the method and the path."""

    target: str
    body: str = ""
    secret: str = API_KEY
    headers: str = "Content-Type: application/json"


class LoadMetrics(NamedTuple):
    """Throughput, latency and server resource usage over one trial's answers.

    If the trial has concurrent requests, the latencies are of the answers that overlap one.
    """

    answer_count: int
    answer_rate: float
    p99_milliseconds: float
    max_milliseconds: float
    cpu_milliseconds: float
    resident_megabytes: float


class LoadResult(NamedTuple):
    """The last state of each session, and the metrics if any answer was sent."""

    states: list[Json]
    metrics: LoadMetrics | None


class LoadGenerator:
    """A server process on a port that the operating system assigns, and its clients."""

    def __init__(self, app_factory: Callable[[], FastAPI], worker_count: int) -> None:
        with server.open_listener("127.0.0.1", 0) as listener:
            self.port = listener.getsockname()[1]
            self.process = multiprocessing.get_context("spawn").Process(
                target=server.run_server, args=(app_factory, listener, worker_count)
            )
            self.process.start()
        self.rng = random.Random(1)
        self.tokens: dict[str, str] = {}

    def close(self) -> None:
        """Stop the server."""
        self.process.terminate()
        self.process.join()

    def create_sessions(
        self, session_count: int, key: str = API_KEY, **fields: object
    ) -> list[Json]:
        """Create sessions with extra request `fields`, and return their states."""
        request = Request("POST /sessions", json.dumps({"bank": BANK_NAME, **fields}), key)
        states = self._send_requests([None] * session_count, lambda _: request, 1).states
        self.tokens |= {state["id"]: state["token"] for state in states}
        return states

    def send_answers(
        self,
        states: list[Json | None],
        round_count: int,
        *,
        key: str | None = API_KEY,
        concurrent_requests: Sequence[Request] = (),
    ) -> LoadResult:
        """Send `round_count` requests per session, round-robin.

        Args:
            states: The sessions. One that is None or finished is replaced, which uses one request.
            round_count: The number of requests per session.
            key: The host's key, or None to use each session's token.
            concurrent_requests: Requests that one more client sends. Rounds go on until they end,
                for up to `MAX_CONCURRENT_SECONDS`.
        """

        def build_request(state: Json | None) -> Request:
            if state is None or state["item"] is None:
                return Request("POST /sessions", json.dumps({"bank": BANK_NAME}))
            item = state["item"]
            body = {"item": item["id"], "option": self.rng.choice(item["options"])["id"]}
            secret = key or self.tokens[state["id"]]
            return Request(f"POST /sessions/{state['id']}/answers", json.dumps(body), secret)

        return self._send_requests(states, build_request, round_count, concurrent_requests)

    def _get_resource_usage(self) -> tuple[float, float]:
        """Return the cumulative CPU seconds and resident megabytes of the server's processes."""
        parent = psutil.Process(self.process.pid)
        processes = [parent, *parent.children(recursive=True)]
        cpu_seconds = sum(sum(process.cpu_times()[:2]) for process in processes)
        return cpu_seconds, sum(process.memory_info().rss for process in processes) / 1e6

    def _send_requests(
        self,
        states: list[Json | None],
        build_request: RequestBuilder,
        round_count: int,
        concurrent_requests: Sequence[Request] = (),
    ) -> LoadResult:
        """Send requests from `CLIENT_COUNT` concurrent connections, and time the answers."""
        queue = deque((state, round_count) for state in states)
        final_states = []
        answer_spans = []
        concurrent_spans = []
        deadline = time.perf_counter() + MAX_CONCURRENT_SECONDS

        async def run_client() -> None:
            reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
            while queue:
                state, remaining_count = queue.popleft()
                start_time = time.perf_counter()
                request = build_request(state)
                state = json.loads(await send_request(reader, writer, request))
                if request.target != "POST /sessions":
                    answer_spans.append((start_time, time.perf_counter()))
                is_waiting = len(concurrent_spans) < len(concurrent_requests)
                if remaining_count > 1 or (is_waiting and time.perf_counter() < deadline):
                    queue.append((state, remaining_count - 1))
                else:
                    final_states.append(state)
            writer.close()

        async def run_concurrent_client() -> None:
            reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
            for request in concurrent_requests:
                await asyncio.sleep(CONCURRENT_PAUSE_SECONDS)
                start_time = time.perf_counter()
                await send_request(reader, writer, request)
                concurrent_spans.append((start_time, time.perf_counter()))
            writer.close()

        async def run_clients() -> float:
            concurrent_task = asyncio.create_task(run_concurrent_client())
            start_time = time.perf_counter()
            await asyncio.gather(*(run_client() for _ in range(CLIENT_COUNT)))
            elapsed_seconds = time.perf_counter() - start_time
            await concurrent_task
            return elapsed_seconds

        start_cpu_seconds, _ = self._get_resource_usage()
        elapsed_seconds = asyncio.run(run_clients())
        end_cpu_seconds, resident_megabytes = self._get_resource_usage()
        if not answer_spans:
            return LoadResult(final_states, None)
        latencies = select_latencies(answer_spans, concurrent_spans)
        metrics = LoadMetrics(
            answer_count=len(latencies),
            answer_rate=len(answer_spans) / elapsed_seconds,
            p99_milliseconds=1000 * np.quantile(latencies, 0.99),
            max_milliseconds=1000 * max(latencies),
            cpu_milliseconds=1000 * (end_cpu_seconds - start_cpu_seconds) / len(answer_spans),
            resident_megabytes=resident_megabytes,
        )
        return LoadResult(final_states, metrics)


def select_latencies(answer_spans: list[TimeSpan], concurrent_spans: list[TimeSpan]) -> list[float]:
    """Return the duration of each answer that overlaps a concurrent request, or else of all."""
    return [
        end - start
        for start, end in answer_spans
        if not concurrent_spans
        or any(
            start < other_end and other_start < end for other_start, other_end in concurrent_spans
        )
    ]


async def send_request(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, request: Request
) -> bytes:
    """Return a response's body, with a minimal client that leaves most of the CPU to the server."""
    body = request.body.encode()
    writer.write(
        f"{request.target} HTTP/1.1\r\nHost: localhost\r\n"
        f"Authorization: Bearer {request.secret}\r\n"
        f"{request.headers}\r\nContent-Length: {len(body)}\r\n\r\n".encode()
        + body
    )
    headers = await reader.readuntil(b"\r\n\r\n")
    content = await reader.readexactly(int(headers.split(b"content-length: ")[1].split()[0]))
    if not headers.startswith((b"HTTP/1.1 20", b"HTTP/1.1 303")):
        raise RuntimeError(headers + content)
    return content
