"""Runs a file as a job on a server, and rides out that server's restarts."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from dialcoref.service.batch.errors import JobError, QueueFullError, ServerError
from dialcoref.service.batch.files import Formats
from dialcoref.service.client import calls
from dialcoref.service.client.blocking import Client
from dialcoref.service.client.errors import ServiceError, UnauthorizedError, UnavailableError
from dialcoref.service.jobs.status import Job
from dialcoref.ua_format.writing import atomic_output

Answer = TypeVar("Answer")
_RETRY_SECONDS = 1.0
logger = logging.getLogger("dialcoref")


class JobClient:
    def __init__(self, url: str, api_key: str | None, patience_seconds: float) -> None:
        try:
            base_url = calls.connection(url, None)["base_url"]
        except ValueError as error:
            raise ServerError(f"--server is {error}") from None
        self._address = f"{base_url.scheme}://{base_url.netloc.decode()}"
        self._client = Client(url, api_key=api_key, timeout=120, retries=0)
        self._hasty = Client(url, api_key=api_key, timeout=2, retries=0)
        self._patience, self._has_answered = patience_seconds, False
        try:
            self.info: dict[str, Any] = self._patiently(self._hasty.info)
            has_jobs = self.info["jobs"]
        except (JobError, KeyError):
            raise ServerError(f"{self._address} does not answer like a dialcoref server") from None
        if not has_jobs:
            raise ServerError(f"{self._address} runs without Redis, so it takes no jobs")
        self._has_answered = True

    def _patiently(self, call: Callable[[], Answer]) -> Answer:
        started, warned = time.monotonic(), False
        while True:
            try:
                return call()
            except UnauthorizedError:
                raise ServerError(f"{self._address} needs a valid key: pass --api-key") from None
            except UnavailableError as error:
                if error.kind == "overloaded":
                    raise QueueFullError from None
                # A server that never answered is more likely a typing error than a restart.
                is_known = self._has_answered or error.status
                if time.monotonic() - started >= min(
                    self._patience, self._patience if is_known else 10
                ):
                    raise ServerError(f"cannot reach {self._address}: {error}") from None
                if not warned:
                    logger.warning("Waiting for %s: %s", self._address, error)
                    warned = True
            except ServiceError as error:
                raise JobError(str(error)) from None
            time.sleep(_RETRY_SECONDS)

    def submit(self, path: Path, formats: Formats) -> str:
        if path.stat().st_size > (most := self.info["limits"]["max_upload_bytes"]):
            raise JobError(f"the file's size is past the server's limit max_upload_bytes = {most}")
        if formats.gold_mentions and "layers" not in self.info:  # It would ignore the field.
            raise JobError("the server is too old for --gold-mentions")
        return self._patiently(
            lambda: self._client.submit_job(
                path,
                from_format=formats.input,
                to_format=formats.output,
                speaker_column=formats.columns.speaker,
                text_column=formats.columns.text,
                gold_mentions=formats.gold_mentions,
                layers=formats.layers,
            )
        ).id

    def wait(self, id: str, on_progress: Callable[[float], None]) -> Job:
        started, warned, waits = time.monotonic(), False, iter(calls.polling_waits(None))
        while True:
            job = self._patiently(lambda: self._client.job(id))
            on_progress((job.done + job.failed) / job.total)
            if job.status == "cancelled":
                raise JobError("its job was cancelled")
            if job.has_ended:
                return job
            if job.status == "queued" and time.monotonic() - started > 20 and not warned:
                logger.warning("The job is still queued. Is a `dialcoref worker` running?")
                warned = True
            time.sleep(next(waits))

    def save_result(self, id: str, target: Path) -> None:
        content = self._patiently(lambda: self._client.job_result(id))
        with atomic_output(target) as file:
            file.write(content)

    def discard(self, id: str) -> None:
        """Cancels or erases a job. If that fails, the job expires by itself."""
        with suppress(ServiceError):
            self._hasty.delete_job(id)
