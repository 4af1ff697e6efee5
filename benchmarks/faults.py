"""Kills the API, workers and Redis at random under a stream of jobs, and checks every result.

Usage: faults.py [KILLS [SEED]], from the top of the checkout.
"""

import json
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from random import Random

from dialcoref import Client, Resolver, UnavailableError
from dialcoref.ua_format.reading import parse_document
from dialcoref.ua_format.writing import document_text
from tests.support import COMMAND, Process, Redis, Server, chat, small_talk

DOCUMENTS_A_JOB = 6


def main(kills: int, seed: int, folder: Path, stack: ExitStack) -> None:
    random, resolver = Random(seed), Resolver("salience")
    redis = stack.enter_context(Redis(folder))
    options = ["--model", "salience", "--redis-url", redis.url]
    api = stack.enter_context(Server(folder, *options))
    workers = [
        stack.enter_context(Process([*COMMAND, "worker", *options], folder / f"worker-{n}.log"))
        for n in range(2)
    ]
    client, expected, killed = Client(api.url, timeout=60, retries=5), {}, Counter[str]()
    for number in range(kills):
        lines = [
            json.dumps(
                {"id": f"{number}-{n}", "messages": chat(*small_talk(random.randint(1, 150), n))}
            )
            + "\n"
            for n in range(DOCUMENTS_A_JOB)
        ]
        (folder / "job.jsonl").write_text("".join(lines))
        with suppress(UnavailableError):
            expected[client.submit_job(folder / "job.jsonl").id] = lines
        time.sleep(random.uniform(0, 0.05))
        name = random.choice(["API", "worker", "worker", "Redis"])
        victim = {"API": api, "Redis": redis, "worker": random.choice(workers)}[name]
        victim.kill()
        victim.start()
        killed[name] += 1
    wrong = 0
    for id, lines in expected.items():
        job = client.wait_for_job(id, timeout=600)
        right = (
            document_text(resolver.resolve(parse_document(line, "jsonl")), "jsonl")
            for line in lines
        )
        wrong += job.done != len(lines) or client.job_result(id).decode() != "".join(right)
    logs = "".join(worker.log() for worker in workers)
    print(f"kills: {dict(killed)}; jobs accepted: {len(expected)}; wrong or unfinished: {wrong}")
    again = logs.count("document redelivered")
    print(f"documents: {DOCUMENTS_A_JOB * len(expected)}; redelivered: {again}")
    sys.exit(bool(wrong) or not expected)


if __name__ == "__main__":
    kills, seed = [*map(int, sys.argv[1:]), *(200, 1)[len(sys.argv) - 1 :]]
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        main(kills, seed, Path(name), stack)
