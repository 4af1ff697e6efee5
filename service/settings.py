"""The server's settings and their defaults."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

ROOT_PATH = re.compile(r"(/[\w.~%:@+-]+)*", re.ASCII)


@dataclass(frozen=True)
class Limits:
    max_body_bytes: int = 4 * 2**20
    max_messages: int = 5_000
    max_words: int = 50_000
    max_queued_tokens: int = 32_768
    max_open_requests: int = 256
    max_upload_bytes: int = 64 * 2**20
    max_queued_job_words: int = 10_000_000
    job_expiry_seconds: int = 24 * 3600
    max_read_seconds: int = 10
    max_job_document_words: int = 250_000
    max_job_documents: int = 100_000


@dataclass(frozen=True)
class Settings:
    limits: Limits = Limits()
    api_keys: tuple[str, ...] = field(default=(), repr=False)
    redis_url: str | None = field(default=None, repr=False)
    rewriter: bool = True
    root_path: str = ""
