"""Keeps Python's garbage collector out of the way of a process that serves one model."""

from __future__ import annotations

import gc

_ALLOCATIONS_A_COLLECTION = 50_000


def settle_heap() -> None:
    """Call once the model is loaded. A dialogue makes many small objects, and few cycles."""
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
