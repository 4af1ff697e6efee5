"""Runs prepared graphs in ONNX Runtime."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import onnxruntime

from model.backend import Floats, LinkInput, Ranking, SpanInput
from model.errors import ModelError
from model.folder import HEAD_GRAPHS
from model.runtime.prepare import ENCODER_GRAPH
from model.windows import Integers

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_GPU_BATCH_SUBWORDS = 8192
# Few distinct shapes let the GPU reuse its memory plans and kernels.
_GPU_LENGTH_STEP = 64
_ERRORS_ONLY = 3


def _session(path: Path, provider: str, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _ERRORS_ONLY
    # Three sessions take turns; one that kept spinning would hold up the next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Every window has another length, so remembered allocation patterns would only pile up.
    options.enable_mem_pattern = False
    # On a CPU this fusion is slower than the operators that it replaces.
    unwanted = {"SkipLayerNormFusion"} if provider == _CPU else set()
    try:
        # ONNX Runtime prints its fallbacks to standard output, where results belong.
        with contextlib.redirect_stdout(sys.stderr):
            session = onnxruntime.InferenceSession(
                path, options, providers=[provider], disabled_optimizers=unwanted
            )
    except Exception as error:  # Its exception classes share no base.
        raise ModelError(f"cannot load {path}: {error}. Delete {path.parent} and retry.") from error
    session.disable_fallback()
    if provider not in session.get_providers():
        raise ModelError(
            "ONNX Runtime could not start CUDA. Install the `gpu` extra, and check the driver."
        )
    return session


class OnnxBackend:
    def __init__(self, graphs: Path, device: str, threads: int) -> None:
        if device == "cuda":
            if _CUDA not in onnxruntime.get_available_providers():
                raise ModelError("this build of ONNX Runtime has no CUDA support")
            with contextlib.redirect_stdout(sys.stderr):
                onnxruntime.preload_dlls()
        provider = _CUDA if device == "cuda" else _CPU
        self._encoder = _session(graphs / ENCODER_GRAPH, provider, threads)
        self._spans = _session(graphs / HEAD_GRAPHS["spans"], provider, threads)
        self._links = _session(graphs / HEAD_GRAPHS["links"], provider, threads)
        # int8 takes its scales from the whole input, so batch mates would change an answer.
        self._pads = "lengths" in {value.name for value in self._encoder.get_inputs()}
        self.batch_subwords = _GPU_BATCH_SUBWORDS if self._pads and device == "cuda" else 0
        self.encoder_seconds = 0.0

    def encode(self, windows: Sequence[Integers]) -> list[Floats]:
        started = perf_counter()
        lengths = np.array([len(ids) for ids in windows], dtype=np.int32)
        if self._pads:
            longest = int(lengths.max() + -lengths.max() % _GPU_LENGTH_STEP)
            padded = np.stack([np.pad(ids, (0, longest - len(ids))) for ids in windows])
            given = {"ids": padded, "positions": np.arange(longest), "lengths": lengths}
            hidden = self._encoder.run(None, given)[0]
        else:
            feeds = ({"ids": ids[None], "positions": np.arange(len(ids))} for ids in windows)
            hidden = [self._encoder.run(None, given)[0][0] for given in feeds]
        self.encoder_seconds += perf_counter() - started
        return [states[:length] for states, length in zip(hidden, lengths, strict=True)]

    def score_spans(self, given: SpanInput) -> Floats:
        logits: Floats = self._spans.run(None, given._asdict())[0]
        return logits

    def rank(self, given: LinkInput) -> Ranking:
        return Ranking(*self._links.run(None, given._asdict()))
