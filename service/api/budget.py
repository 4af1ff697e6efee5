"""What the process that checks uploads may spend on one. It holds whatever a reader does."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from dialcoref.service.api.problems import Kind, Problem
from dialcoref.service.settings import Limits

_MIB = 2**20
_FIXED_BYTES, _TIMES_THE_SIZE, _BYTES_A_WORD = 16 * _MIB, 40, 2500
_FIXED_SECONDS, _SECONDS_A_MIB = 10, 10


def too_costly(what: str) -> Problem:
    detail = f"reading this file takes more {what} than a file of its size may; split or convert it"
    return Problem(Kind.LIMIT_EXCEEDED, detail, field="file", limit="upload_budget")


def seconds_for(size: int) -> float:
    """Of processor time."""
    return _FIXED_SECONDS + _SECONDS_A_MIB * size / _MIB


@contextmanager
def memory_for(size: int, limits: Limits) -> Iterator[None]:
    """Only Linux enforces it."""
    if sys.platform != "linux":
        yield
        return
    import resource

    before = soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    most = psutil.Process().memory_info().data + _FIXED_BYTES + _TIMES_THE_SIZE * size
    most += _BYTES_A_WORD * limits.max_job_document_words
    resource.setrlimit(resource.RLIMIT_DATA, (most if soft < 0 else min(most, soft), hard))
    try:
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_DATA, before)
    except MemoryError:
        raise too_costly("memory") from None
