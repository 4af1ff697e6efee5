"""Times a bare pretrained encoder in PyTorch fp32, for the benchmark to compare with."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median
from time import perf_counter

import torch
import transformers

WINDOW = 384
_WINDOW_TIMINGS = 11


@torch.inference_mode()
def time_encoder(
    repository: str, texts: Sequence[str], device: str, threads: int
) -> tuple[float, float]:
    """Seconds for all the texts, in windows without overlap, and for one full window."""
    torch.set_num_threads(threads)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    encoder = (
        transformers.AutoModel.from_pretrained(repository, dtype=torch.float32).to(device).eval()
    )

    def seconds(ids: Sequence[int]) -> float:
        started = perf_counter()
        encoder(torch.tensor([ids], device=device))[0].cpu()
        return perf_counter() - started

    encoded = tokenizer(list(texts))["input_ids"]
    total = sum(
        seconds(ids[at : at + WINDOW]) for ids in encoded for at in range(0, len(ids), WINDOW)
    )
    # Last, since the first calls are slow.
    return total, median(seconds([tokenizer.sep_token_id] * WINDOW) for _ in range(_WINDOW_TIMINGS))
