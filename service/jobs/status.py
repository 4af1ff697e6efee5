"""What a server says about a job."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

Status = Literal["queued", "running", "done", "failed", "cancelled"]


class DocumentError(Struct):
    document: str
    detail: str


class Job(Struct):
    """A job's progress, counted in documents. `failed` means that some document failed."""

    id: str
    status: Status
    model: str
    format: str
    total: int
    done: int
    failed: int
    errors: list[DocumentError]

    @property
    def has_ended(self) -> bool:
        return self.status not in ("queued", "running")
