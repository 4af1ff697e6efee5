"""Runs prepared graphs in ONNX Runtime."""

from __future__ import annotations

import contextlib
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from threading import get_ident
from time import perf_counter, thread_time
from typing import Any

import numpy as np
import onnxruntime

from dialcoref.model.errors import ModelError
from dialcoref.model.ranking.backend import (
    Floats,
    Given,
    Outputs,
)
from dialcoref.model.ranking.windows import Integers
from dialcoref.model.runtime.prepare import ENCODER_GRAPH
from dialcoref.model.store.folder import graph_files

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_GPU_BATCH_SUBWORDS = 8192
# Few distinct shapes let the GPU reuse its memory plans and kernels.
_GPU_LENGTH_STEP = 64
_ERRORS_ONLY = 3
# One thread decodes for all lanes, and each holds a window's activations.
_MOST_LANES = 16
_WINDOWS_AHEAD_A_LANE = 4


def _session(path: Path, provider: str, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _ERRORS_ONLY
    # The sessions take turns; one that kept spinning would hold up the next.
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
    def __init__(
        self,
        graphs: Path,
        heads: Iterable[str],
        device: str,
        threads: int,
        read_ahead: bool = False,
    ) -> None:
        """With `read_ahead` a CPU's threads take a window each: more words a second than when
        they share one, and a longer wait for any one. Only one thread may then call the backend.
        """
        if device == "cuda":
            if _CUDA not in onnxruntime.get_available_providers():
                raise ModelError("this build of ONNX Runtime has no CUDA support")
            with contextlib.redirect_stdout(sys.stderr):
                onnxruntime.preload_dlls()
        provider = _CUDA if device == "cuda" else _CPU
        self._lanes = (
            min(threads, _MOST_LANES) if read_ahead and device == "cpu" and threads > 1 else 0
        )
        self._pool = ThreadPoolExecutor(self._lanes or 1, "encoder")
        self._started: dict[int, tuple[Integers, Future[Floats]]] = {}
        threads = 1 if self._lanes else threads
        self._encoder = _session(graphs / ENCODER_GRAPH, provider, threads)
        self._heads = {
            head: _session(file, provider, threads)
            for head, file in graph_files(graphs, heads).items()
        }
        # int8 takes its scales from the whole input, so batch mates would change an answer.
        self._pads = "lengths" in {value.name for value in self._encoder.get_inputs()}
        self.batch_subwords = _GPU_BATCH_SUBWORDS if self._pads and device == "cuda" else 0
        self._clock = thread_time if self._lanes else perf_counter
        self._encoder_seconds: dict[int, float] = defaultdict(float)

    @property
    def encoder_seconds(self) -> float:
        """With `read_ahead` on a CPU, processor time summed over threads."""
        return sum(self._encoder_seconds.values())

    def expect(self, windows: Iterable[Integers]) -> None:
        if self._lanes:
            self._started = {
                id(ids): self._started.get(id(ids))
                or (ids, self._pool.submit(lambda one: self._encode([one])[0], ids))
                for ids in islice(windows, _WINDOWS_AHEAD_A_LANE * self._lanes)
            }

    def encode(self, windows: Sequence[Integers]) -> list[Floats]:
        if all(id(ids) in self._started for ids in windows):
            return [self._started.pop(id(ids))[1].result() for ids in windows]
        return self._encode(windows)

    def _encode(self, windows: Sequence[Integers]) -> list[Floats]:
        started = self._clock()
        lengths = np.array([len(ids) for ids in windows], dtype=np.int32)
        if self._pads:
            longest = int(lengths.max() + -lengths.max() % _GPU_LENGTH_STEP)
            padded = np.stack([np.pad(ids, (0, longest - len(ids))) for ids in windows])
            given = {"ids": padded, "positions": np.arange(longest), "lengths": lengths}
            hidden = self._encoder.run(None, given)[0]
        else:
            feeds = ({"ids": ids[None], "positions": np.arange(len(ids))} for ids in windows)
            hidden = [self._encoder.run(None, given)[0][0] for given in feeds]
        self._encoder_seconds[get_ident()] += self._clock() - started
        return [states[:length] for states, length in zip(hidden, lengths, strict=True)]

    def run(self, head: str, given: Given) -> Outputs:
        session, offered = self._heads[head], given._asdict()
        # A graph has only the inputs that its network uses.
        feed = {value.name: offered[value.name] for value in session.get_inputs()}
        names = [value.name for value in session.get_outputs()]
        return dict(zip(names, session.run(names, feed), strict=True))
