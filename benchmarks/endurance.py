"""A server's memory over many new dialogues, and chat's latency while an upload is checked.

Usage: endurance.py [MODEL], from the top of the checkout.
"""

import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import count, takewhile
from pathlib import Path
from time import perf_counter

import numpy as np
import psutil

from tests.support import Redis, Server, chat, small_talk

ROUNDS, DIALOGUES_A_ROUND, UPLOAD_BYTES = 6, 250, 20 * 10**6


def main(model: str, folder: Path) -> None:
    salts = count(step=100)
    with Redis(folder) as redis, Server(folder, "-m", model, "--redis-url", redis.url) as server:

        def turn(turns: int = 4) -> float:
            started = perf_counter()
            server.post("rewrite", chat(*small_talk(turns, next(salts))))
            return 1000 * (perf_counter() - started)

        for _ in range(ROUNDS):
            for _ in range(DIALOGUES_A_ROUND):
                turn(20)
            print(
                f"{psutil.Process(server.process.pid).memory_info().rss / 1e6:.0f} MB", flush=True
            )
        idle = [turn() for _ in range(200)]
        line = json.dumps({"messages": chat(*small_talk(100))}) + "\n"
        file = line * (UPLOAD_BYTES // len(line))
        with ThreadPoolExecutor() as pool:
            upload = pool.submit(server.http.post, "/v1/jobs", files={"file": ("a.jsonl", file)})
            busy = [turn() for _ in takewhile(lambda _: not upload.done(), count())]
            upload.result().raise_for_status()
        calm, loaded = np.percentile(idle, 95), np.percentile(busy, 95)
        print(f"p95: {calm:.0f} ms idle, {loaded:.0f} ms in {len(busy)} turns beside the upload")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(*sys.argv[1:] or ["small"], Path(name))
