"""Real processes for the tests: the command, servers, workers and Redis."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
import redis

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "dialcoref"]
MAP = "A: I sent you the map.\nB: I lost it. Can you resend it?\n"


def unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(*names):
    path = os.pathsep.join([os.environ["PATH"], str(ROOT / ".tools/bin")])
    found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    return found or unavailable(f"{names[0]} is not installed; `make tools` gets it where it can")


def environment(**more):
    kept = ("DIALCOREF_CACHE_DIR", "DIALCOREF_BF16")
    clean = {k: v for k, v in os.environ.items() if not k.startswith("DIALCOREF_") or k in kept}
    return clean | {"COLUMNS": "200"} | more


def run(*arguments, stdin="", status=0, **variables):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=environment(**variables),
        timeout=600,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=120):
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := check():
                return result
        except (httpx.TransportError, redis.ConnectionError):
            pass
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def chat(*turns):
    """Messages from (speaker, text) pairs, or from texts that two speakers take in turn."""
    pairs = [t if isinstance(t, tuple) else ("AB"[i % 2], t) for i, t in enumerate(turns)]
    return [{"role": "user", "name": name, "content": text} for name, text in pairs]


def small_talk(turns, salt=0):
    things = ["report", "budget", "poster", "contract", "schedule", "invoice", "survey"]
    lines = ["Did you read the {} from week {}?", "Yes, I read it and sent it to Dana."]
    return [lines[i % 2].format(things[i % len(things)], salt + i) for i in range(turns)]


class Process:
    def __init__(self, command, log, **options):
        self.command, self.log_file, self.options = list(map(str, command)), log, options
        self.start()

    def start(self):
        with self.log_file.open("ab") as log:
            options = {"env": environment()} | self.options
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **options)
        eventually(self._is_up)

    def _is_up(self):
        assert self.process.poll() is None, self.log()
        return self.is_ready()

    def is_ready(self):
        return True

    def log(self):
        return self.log_file.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


class Server(Process):
    def __init__(self, folder, *arguments, command=(*COMMAND, "serve"), **options):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=300, trust_env=False)
        log = folder / f"server-{self.port}.log"
        super().__init__([*command, "--port", self.port, *arguments], log, **options)

    def is_ready(self):
        return self.http.get("/health/ready").status_code == 200

    def post(self, route, messages, status=200, **options):
        response = self.http.post(f"/v1/{route}", json={"messages": messages, **options})
        assert response.status_code == status, response.text
        return response.json()

    def metric(self, name):
        lines = self.http.get("/metrics").text.splitlines()
        return sum(
            float(line.split()[-1]) for line in lines if line.startswith(f"dialcoref_{name}")
        )


class Redis(Process):
    def __init__(self, folder):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        self.client = redis.Redis.from_url(self.url)
        settings = ["--port", port, "--bind", "127.0.0.1", "--dir", folder]
        settings += ["--appendonly", "yes", "--appendfsync", "always"]
        super().__init__(
            [program("redis-server", "valkey-server"), *settings], folder / "redis.log"
        )

    def is_ready(self):
        return self.client.ping()


def train(recipe, data, output, *more):
    return run("train", recipe, *more, "--data", data, "-o", output, "--device", "cpu")


def talk(text):
    """Turns are separated by " / ". The last is the user's, and `Ana@` names a speaker."""
    turns = [turn.rpartition("@") for turn in text.split(" / ")]
    return [
        {
            "role": "assistant" if (len(turns) - n) % 2 == 0 else "user",
            "name": name or None,
            "content": said,
        }
        for n, (name, _, said) in enumerate(turns)
    ]
