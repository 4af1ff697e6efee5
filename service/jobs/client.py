"""Runs a file as a job on a server, and rides out that server's restarts."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
from dialcoref.ua_format.files import atomic_output

_POLL_SECONDS = 0.1
_RETRY_SECONDS = 1.0
_TRANSIENT = (429, 502, 503, 504)
logger = logging.getLogger("dialcoref")


class JobError(Exception):
    """One file's job was refused or lost."""


class ServerError(Exception):
    """The server cannot take any file."""


class QueueFullError(Exception):
    pass


def _detail(response: httpx.Response) -> str:
    with suppress(ValueError, KeyError, TypeError):
        return str(response.json()["detail"])
    return f"HTTP {response.status_code}"


class JobClient:
    def __init__(self, url: str, api_key: str | None, patience_seconds: float) -> None:
        headers = {b"Authorization": f"Bearer {api_key.strip()}".encode()} if api_key else {}
        try:
            base_url = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL as error:
            raise ServerError(f"--server is not a URL: {error}") from None
        timeout = httpx.Timeout(120, connect=5)
        self._http = httpx.Client(base_url=base_url, headers=headers, timeout=timeout)
        self._address = f"{base_url.scheme}://{base_url.netloc.decode()}"
        # A server that never answered is more likely a typing error than a restart.
        self._patience = min(patience_seconds, 10)
        response = self._retrying(
            lambda: self._http.get("/v1/info"), loading_is_normal=patience_seconds
        )
        self._patience = patience_seconds
        try:
            self.info: dict[str, Any] = response.raise_for_status().json()
            has_jobs = self.info["jobs"]
        except (httpx.HTTPError, ValueError, KeyError, TypeError):
            raise ServerError(f"{self._address} does not answer like a dialcoref server") from None
        if not has_jobs:
            raise ServerError(f"{self._address} runs without Redis, so it takes no jobs")

    def _retrying(
        self, send: Callable[[], httpx.Response], loading_is_normal: float = 0
    ) -> httpx.Response:
        started, warned = time.monotonic(), False
        while True:
            patience = self._patience
            try:
                response = send()
            except httpx.TransportError as error:
                cause = str(error) or type(error).__name__
            else:
                if response.status_code == 401:
                    raise ServerError(f"{self._address} needs a valid key: pass --api-key")
                if response.status_code == 429 and response.request.method == "POST":
                    raise QueueFullError
                if response.status_code not in _TRANSIENT:
                    return response
                cause, patience = _detail(response), max(patience, loading_is_normal)
            if time.monotonic() - started >= patience:
                raise ServerError(f"cannot reach {self._address}: {cause}")
            if not warned:
                logger.warning("Waiting for %s: %s", self._address, cause)
                warned = True
            time.sleep(_RETRY_SECONDS)

    def _succeeding(self, send: Callable[[], httpx.Response]) -> httpx.Response:
        response = self._retrying(send)
        if not response.is_success:
            raise JobError(_detail(response))
        return response

    def submit(self, path: Path, formats: dict[str, str]) -> str:
        if path.stat().st_size > (most := self.info["limits"]["max_upload_bytes"]):
            raise JobError(f"the file's size is past the server's limit max_upload_bytes = {most}")
        files = {"file": (path.name.encode(errors="replace").decode(), path.read_bytes())}
        response = self._succeeding(lambda: self._http.post("/v1/jobs", files=files, data=formats))
        return str(response.json()["id"])

    def wait(self, id: str, on_progress: Callable[[float], None]) -> dict[str, Any]:
        started, warned = time.monotonic(), False
        while True:
            job: dict[str, Any] = self._succeeding(lambda: self._http.get(f"/v1/jobs/{id}")).json()
            on_progress((job["done"] + job["failed"]) / job["total"])
            if job["status"] == "cancelled":
                raise JobError("its job was cancelled")
            if job["status"] in ("done", "failed"):
                return job
            waited = time.monotonic() - started
            if job["status"] == "queued" and waited > 20 and not warned:
                logger.warning("The job is still queued. Is a `dialcoref worker` running?")
                warned = True
            time.sleep(min(1.0, _POLL_SECONDS + waited / 100))

    def save_result(self, id: str, target: Path) -> None:
        content = self._succeeding(lambda: self._http.get(f"/v1/jobs/{id}/result")).content
        with atomic_output(target) as file:
            file.write(content)

    def discard(self, id: str) -> None:
        """Cancels or erases a job. If that fails, the job expires by itself."""
        with suppress(httpx.HTTPError):
            self._http.delete(f"/v1/jobs/{id}", timeout=2)
