"""An API, workers and a Redis of their own."""

import json
import sys
from pathlib import Path

from dialcoref.service.jobs.store import JobStore
from tests.support import COMMAND, Process, Redis, Server, chat, eventually

FAULTY_WORKER = [sys.executable, Path(__file__).with_name("faulty_worker.py")]
TEXT = "The van broke. Fix it."


def corpus(*texts):
    return "".join(
        json.dumps({"id": f"d{n}", "messages": chat(t)}) + "\n" for n, t in enumerate(texts)
    )


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self._stack, self._workers = folder, stack, 0
        self.redis = stack.enter_context(Redis(folder))
        self.store = JobStore(self.redis.url)

    def serve(self, *arguments, model="salience"):
        self.api = Server(self.folder, "--model", model, "--redis-url", self.redis.url, *arguments)
        return self._stack.enter_context(self.api)

    def worker(self, model="salience"):
        self._workers += 1
        command = [*FAULTY_WORKER, self.folder / "gate"] if model == "salience" else COMMAND
        arguments = ["worker", "--model", model, "--redis-url", self.redis.url]
        log = self.folder / f"worker-{self._workers}.log"
        return self._stack.enter_context(Process([*command, *arguments], log))

    def open_gate(self):
        (self.folder / "gate").touch()

    def submit(self, content, status=202, **fields):
        response = self.api.http.post(
            "/v1/jobs", files={"file": ("in.jsonl", content)}, data=fields
        )
        assert response.status_code == status, response.text
        return response.json()

    def wait(self, job, **expected):
        def matching():
            now = self.api.http.get(f"/v1/jobs/{job['id']}").json()
            return now.items() >= expected.items() and now

        return eventually(matching)

    def tasks(self):
        """The documents that are queued, and those of them that a worker has taken."""
        stream, client = "dialcoref:v1:tasks:salience", self.redis.client
        entries = {id: int(fields[b"index"]) for id, fields in client.xrange(stream)}
        taken = [
            task["message_id"] for task in client.xpending_range(stream, "workers", "-", "+", 99)
        ]
        return list(entries.values()), [entries.get(id) for id in taken]

    def wait_until_claimed(self, job, index):
        eventually(lambda: index in self.tasks()[1])

    def result(self, job):
        """Each document's id, and whether it is annotated."""
        response = self.api.http.get(f"/v1/jobs/{job['id']}/result")
        return [(d["id"], bool(d["entities"])) for d in map(json.loads, response.text.splitlines())]

    def assert_whole(self, job):
        self.wait(job, status="done", done=job["total"], failed=0)
        assert self.result(job) == [(f"d{n}", True) for n in range(job["total"])]
        assert self.store.load("salience").words == 0
