"""Latency and throughput over HTTP, against a server that is started for the purpose."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from time import perf_counter, sleep
from typing import Any

import httpx
import numpy as np
import psutil

from dialcoref.model.errors import ModelError
from dialcoref.model.loading import ModelChoice

EARLY, LATE = range(21, 101), range(201, 281)
CLIENTS = (1, 8, 32)
_SHORT_DIALOGUE_TURNS = 4

Turn = dict[str, Any]


@contextmanager
def running_server(
    choice: ModelChoice, *more: str
) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    settings = {
        name: getattr(choice, name)
        for name in ("model", "device", "precision", "threads", "cache_dir")
    }
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("DIALCOREF_") or name == "DIALCOREF_CACHE_DIR"
    }
    variables |= {
        f"DIALCOREF_{name.upper()}": str(value) for name, value in settings.items() if value
    }
    command = [sys.executable, "-m", "dialcoref", "serve", "--port", str(port), *more]
    server = psutil.Popen(command, env=variables, stderr=subprocess.DEVNULL)
    try:
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False
        ) as client:
            while not _is_ready(client):
                if server.poll() is not None:
                    raise ModelError("the server did not start; try `dialcoref serve` to see why")
                sleep(0.02)
            yield client, server
    finally:
        server.kill()
        server.wait()


def _is_ready(client: httpx.Client) -> bool:
    try:
        return client.get("/health/ready").is_success
    except httpx.TransportError:
        return False


def _seconds(client: httpx.Client, messages: Sequence[Turn], route: str = "resolve") -> float:
    started = perf_counter()
    client.post(f"/v1/{route}", json={"messages": messages}).raise_for_status()
    return perf_counter() - started


def _turn_times(client: httpx.Client, dialogue: Sequence[Turn]) -> dict[str, float]:
    figures = {}
    for name, counts in (("early", EARLY), ("late", LATE)):
        _seconds(client, dialogue[: counts.start - 1])
        times = [1000 * _seconds(client, dialogue[:count]) for count in counts]
        figures[f"{name}_turn_p50_ms"] = float(np.percentile(times, 50))
        figures[f"{name}_turn_p95_ms"] = float(np.percentile(times, 95))

    # Under other names, so that neither route finds the other's work in the cache.
    rounds = {
        route: [turn | {"name": f"{turn['name']} {route}"} for turn in dialogue[: EARLY.stop]]
        for route in ("resolve", "rewrite")
    }
    timed = [
        [_seconds(client, own[:count], route) for route, own in rounds.items()]
        for count in range(EARLY.start - 1, EARLY.stop)
    ]
    resolving, rewriting = 1000 * np.array(timed[1:]).T
    figures["rewrite_p50_ms"], figures["rewrite_p95_ms"] = np.percentile(
        rewriting, [50, 95]
    ).tolist()
    figures["rewrite_time_over_resolve"] = float(rewriting.sum() / resolving.sum())
    return figures


def _throughput(
    client: httpx.Client, server: psutil.Process, dialogue: Sequence[Turn], requests: int
) -> dict[str, float]:
    figures = {}

    def short_dialogue(label: str, number: int) -> list[Turn]:
        # Fresh speakers' names keep the cache from answering.
        first = number * _SHORT_DIALOGUE_TURNS % (len(dialogue) - _SHORT_DIALOGUE_TURNS)
        chosen = dialogue[first : first + _SHORT_DIALOGUE_TURNS]
        return [turn | {"name": f"{turn['name']} {label} {number}"} for turn in chosen]

    for clients in CLIENTS:
        bodies = [short_dialogue(str(clients), number) for number in range(requests)]
        started = perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            list(pool.map(lambda body: _seconds(client, body), bodies))
        figures[f"requests_per_second_{clients}"] = requests / (perf_counter() - started)
        figures[f"server_mb_after_{clients}"] = server.memory_info().rss / 1e6
    return figures


def measure(
    choice: ModelChoice, turns: Sequence[Turn], requests: int, skipped: Collection[str]
) -> dict[str, float]:
    dialogue = list(islice(cycle(turns), LATE.stop))
    started = perf_counter()
    with running_server(choice) as (client, server):
        figures = {"start_up_seconds": perf_counter() - started}
        if "turns" not in skipped:
            figures |= _turn_times(client, dialogue)
        if "clients" not in skipped:
            figures |= _throughput(client, server, dialogue, requests)
    return figures
