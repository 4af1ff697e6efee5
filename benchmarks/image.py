"""Builds the Dockerfile's images with buildah, runs them without a network, and prints their sizes.

Usage, as root from the top of the checkout: [BASE=IMAGE] image.py [cpu] [cuda]
Without BASE, a stand-in is made with debootstrap. MODELS, PRECISION and NO_REWRITER are passed on.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

import psutil

from dialcoref import Client
from tests.support import ROOT, Process, Redis, Server, chat

WORK = ROOT / "build/image"
STAND_IN = "localhost/dialcoref-base"
MODEL = (os.environ.get("MODELS") or "base").split()[0]
TURNS = chat("The lamp broke.", "Can you fix it?")


def output(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True)
    return done.stdout.strip()


def use_own_storage() -> None:
    """The images stay apart from the host's, and need no engine, overlay mount or runtime."""
    WORK.mkdir(parents=True, exist_ok=True)
    settings = {"driver": "vfs", "graphroot": WORK / "storage", "runroot": WORK / "storage/run"}
    lines = [f"{name} = {json.dumps(str(value))}\n" for name, value in settings.items()]
    (WORK / "storage.conf").write_text("".join(["[storage]\n", *lines]))
    os.environ["CONTAINERS_STORAGE_CONF"] = str(WORK / "storage.conf")
    os.environ |= {"BUILDAH_ISOLATION": "chroot", "BUILDAH_FORMAT": "docker"}


def build(target: str, base: str) -> None:
    given = {name: os.environ.get(name, "") for name in ("MODELS", "PRECISION", "NO_REWRITER")}
    arguments = [f"--build-arg={name}={value}" for name, value in (given | {"BASE": base}).items()]
    command = ["buildah", "bud", "-f", "deploy/Dockerfile", "--target", target, "-t", target]
    subprocess.run([*command, *arguments, "."], cwd=ROOT, stdout=sys.stderr, check=True)


class Container:
    def __init__(self, image: str) -> None:
        self._name = output("buildah", "from", "--pull-never", image)
        self.files = Path(output("buildah", "mount", self._name))
        self.config = json.loads(output("buildah", "inspect", self._name))["Docker"]["config"]

    def command(self, *words: str, **variables: object) -> list[str]:
        """It runs as the image's user, in the image's environment."""
        settings = [f"--env={name}={value}" for name, value in variables.items()]
        return ["buildah", "run", *settings, self._name, "--", *words]

    def megabytes(self, pattern: str) -> str:
        return output("du", "-scBMB", *self.files.glob(pattern)).splitlines()[-1].split()[0]


@contextmanager
def stopped_cleanly(running: Process) -> Iterator[Process]:
    """SIGTERM goes to the container's command, as from an engine. buildah would not pass it on."""
    with running:
        try:
            yield running
        finally:
            inside = psutil.Process(running.process.pid).children(recursive=True)
            next(process for process in inside if process.name() == "dialcoref").terminate()
        assert running.process.wait(60) == 0, running.log()


def check_cpu(container: Container, redis: Redis, folder: Path) -> None:
    entry = container.config["Entrypoint"]
    settings = {"DIALCOREF_REDIS_URL": redis.url, "DIALCOREF_MODEL": MODEL}
    serve = container.command(*entry, *container.config["Cmd"], **settings)
    work = container.command(*entry, "worker", **settings)
    with (
        stopped_cleanly(Server(folder, command=serve)) as api,
        stopped_cleanly(Process(work, folder / "worker.log")),
    ):
        client = Client(api.url)
        job = client.wait_for_job(client.submit_job(ROOT / "examples/map.txt").id, timeout=600)
        assert job.status == "done" and b"{it|" in client.job_result(job.id)
        print("  a job:", job.status)
        assert api.post("resolve", TURNS)["entities"]
        if not os.environ.get("NO_REWRITER"):
            print("  a chat turn:", api.post("rewrite", TURNS)["text"])
        probe = container.config["Healthcheck"]["Test"][1:]
        health = container.command(*probe, DIALCOREF_HTTP_PORT=api.port)
        subprocess.run(health, check=True)
    assert subprocess.run(health, capture_output=True).returncode == 1
    print("  the health check passes, and fails once SIGTERM has stopped the server")


def check_cuda(container: Container) -> None:
    """On the CPU, which shows that the image is whole, and nothing about CUDA."""
    options = ["--device", "cpu", "--precision", os.environ.get("PRECISION") or "fp16"]
    command = container.command(*container.config["Entrypoint"], "resolve", "-m", MODEL, *options)
    said = subprocess.check_output(command, input="A: The lamp broke. Fix it.", text=True)
    assert "[it]" in said, said
    print("  its model answers on the CPU")


def check(target: str) -> None:
    """In a network namespace of its own."""
    output("ip", "link", "set", "lo", "up")
    container, folder = Container(target), WORK / "storage" / f"{target}-logs"
    parts = {"in all": "*", "packages": "opt/dialcoref/venv", "models": "opt/dialcoref/models"}
    sizes = [f"{container.megabytes(pattern)} {name}" for name, pattern in parts.items()]
    print(f"  unpacked: {', '.join(sizes)}; user {output(*container.command('id', '-u'))}")
    if target == "cuda":
        check_cuda(container)
    else:
        folder.mkdir()
        with Redis(folder) as redis:
            check_cpu(container, redis, folder)


def main(targets: list[str]) -> None:
    if os.geteuid() or not all(map(shutil.which, ("buildah", "debootstrap", "ip"))):
        sys.exit("This needs root, and the packages buildah, debootstrap and iproute2.")
    use_own_storage()
    shutil.rmtree(WORK / "storage", ignore_errors=True)
    if not (base := os.environ.get("BASE")):
        output("sh", ROOT / "scripts/build-base-image.sh", WORK / "base", base := STAND_IN)
    for target in targets:
        started = perf_counter()
        build(target, base)
        print(f"{target}: built in {perf_counter() - started:.0f} s", flush=True)
        offline = ["unshare", "--net", sys.executable, "-m", "benchmarks.image", "check", target]
        subprocess.run(offline, check=True)
    shutil.rmtree(WORK / "storage")


if __name__ == "__main__":
    if sys.argv[1:2] == ["check"]:
        check(sys.argv[2])
    else:
        main(sys.argv[1:] or ["cpu", "cuda"])
