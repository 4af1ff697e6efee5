"""Times a file locally and as a job on one and two workers, with one thread each.

Usage: jobs.py FILE REDIS_URL [MODEL]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from dialcoref import read_documents, write_documents
from dialcoref.model.loading import ModelChoice, load
from dialcoref.service.batch.files import Formats
from dialcoref.service.batch.patient import JobClient
from dialcoref.service.bench.serving import running_server
from dialcoref.service.jobs.store import JobStore


def main(file: Path, redis_url: str, choice: ModelChoice, output: Path) -> None:
    loaded = load(choice)
    started = time.perf_counter()
    write_documents((loaded.resolve(d).document for d in read_documents(file)), output)
    print(f"local: {time.perf_counter() - started:.1f} s")
    expected = output.read_bytes()

    command = [sys.executable, "-m", "dialcoref", "worker", "--threads", "1", "--device", "cpu"]
    command += ["--redis-url", redis_url, "--model", str(choice.model)]
    workers = []
    with running_server(choice, "--redis-url", redis_url) as (http, _):
        client = JobClient(str(http.base_url), None, 10)
        try:
            for count in (1, 2):
                workers.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
                while JobStore(redis_url).live_workers(loaded.digest) < count:
                    time.sleep(0.2)
                started = time.perf_counter()
                job = client.submit(file, Formats(None, None))
                client.wait(job, lambda _: None)
                client.save_result(job, output)
                print(f"{count} worker(s): {time.perf_counter() - started:.1f} s")
                assert output.read_bytes() == expected
        finally:
            for worker in workers:
                worker.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        model = ModelChoice(*sys.argv[3:4], device="cpu", threads=1)
        main(Path(sys.argv[1]), sys.argv[2], model, Path(folder) / "out")
