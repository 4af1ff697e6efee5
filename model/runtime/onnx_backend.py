"""Runs prepared graphs in ONNX Runtime."""

from __future__ import annotations

import contextlib
import io
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version
from itertools import islice
from pathlib import Path
from threading import get_ident
from time import perf_counter, thread_time
from typing import Any, Literal, NamedTuple

import numpy as np
import onnxruntime

from dialcoref.model.errors import ModelError
from dialcoref.model.ranking.backend import (
    Floats,
    Given,
    Outputs,
)
from dialcoref.model.ranking.windows import Integers
from dialcoref.model.runtime import integrity
from dialcoref.model.store.folder import ENCODER_GRAPH, StoredNetwork, graph_files

Lanes = Literal["never", "when busy", "always"]

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_GPU_BATCH_SUBWORDS = 8192
# cuDNN's attention builds a graph for each batch size, length and thread. So lengths go in steps,
# batch sizes in powers of two, and one thread runs every batch.
_GPU_LENGTH_STEP = 64
_ERRORS_ONLY, _FATAL_ONLY = 3, 4
# One thread decodes for all lanes, and each holds a window's activations.
_MOST_LANES = 16
_WINDOWS_AHEAD_A_LANE = 4
_CUDA_TRIAL = f"""
import onnxruntime, sys
onnxruntime.preload_dlls()
onnxruntime.InferenceSession(sys.stdin.buffer.read(), providers=["{_CUDA}"])
"""
_LOGGED_ERROR = re.compile(r"\[E:onnxruntime.*(?:\] | : )(.+)")


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Without CUDA's libraries ONNX Runtime prints a page of errors, partly to standard output."""
    onnxruntime.set_default_logger_severity(_FATAL_ONLY)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    finally:
        onnxruntime.set_default_logger_severity(_ERRORS_ONLY)


def _start_cuda() -> None:
    with contextlib.suppress(PackageNotFoundError):
        version("onnxruntime"), version("onnxruntime-gpu")
        raise ModelError(
            "both `onnxruntime` and `onnxruntime-gpu` are installed, and overwrite each other. Run "
            "`pip uninstall onnxruntime onnxruntime-gpu`, then "
            "`pip install 'onnxruntime-gpu[cuda,cudnn]'`."
        )
    if _CUDA not in onnxruntime.get_available_providers():
        raise ModelError("this build of ONNX Runtime has no CUDA support")
    with _quietly():
        onnxruntime.preload_dlls()


def _why_no_cuda() -> str:
    """ONNX Runtime gives the cause only on its process' standard error, so another one tries."""
    from dialcoref.model.runtime.encoder_graph import slicer_graph

    command = [sys.executable, "-c", _CUDA_TRIAL]
    said = subprocess.run(command, input=slicer_graph(), capture_output=True).stderr
    logged = _LOGGED_ERROR.search(said.decode(errors="replace").replace("\0", ""))
    return logged[1].strip() if logged else "it gives no cause"


@cache
def _register_arena() -> None:
    """One pool of working memory for all sessions, each of which would keep its own peak."""
    place = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    onnxruntime.create_and_register_allocator(onnxruntime.OrtMemoryInfo("Cpu", *place), None)


def _session(path: Path | bytes, provider: str, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _ERRORS_ONLY
    # The sessions take turns; one that kept spinning would hold up the next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Every window has another length, so remembered allocation patterns would only pile up.
    options.enable_mem_pattern = False
    _register_arena()
    options.add_session_config_entry("session.use_env_allocators", "1")
    # On a CPU this fusion is slower than the operators that it replaces.
    unwanted = {"SkipLayerNormFusion"} if provider == _CPU else set()
    try:
        with _quietly() if provider == _CUDA else contextlib.nullcontext():
            session = onnxruntime.InferenceSession(
                path, options, [provider], disabled_optimizers=unwanted, enable_fallback=False
            )
    except Exception as error:  # Its exception classes share no base.
        raise ModelError(f"ONNX Runtime cannot load the model: {error}") from error
    session.disable_fallback()
    if provider not in session.get_providers():
        raise ModelError(
            f"ONNX Runtime could not start CUDA ({_why_no_cuda()}). Install the `gpu` extra, and "
            "check the driver."
        )
    return session


def device_session(path: Path, device: str, threads: int) -> Any:
    return _session(path, _CUDA if device == "cuda" else _CPU, threads)


def _padded_length(length: int) -> int:
    return length + -length % _GPU_LENGTH_STEP


def _batch_sizes(length: int) -> list[int]:
    return [2**n for n in range(max(1, _GPU_BATCH_SUBWORDS // length).bit_length())]


class _Head:
    def __init__(self, file: Path, provider: str, threads: int) -> None:
        self._session = _session(file, provider, threads)
        self._inputs = [value.name for value in self._session.get_inputs()]
        self._outputs = [value.name for value in self._session.get_outputs()]

    def run(self, offered: dict[str, Any]) -> Outputs:
        # A graph has only the inputs that its network uses.
        outputs = self._session.run(self._outputs, {name: offered[name] for name in self._inputs})
        if any(np.isnan(output).any() for output in outputs):  # As after an overflow in fp16.
            raise ModelError("the model's scores are not numbers; try `--precision fp32`")
        return dict(zip(self._outputs, outputs, strict=True))


class _Sessions(NamedTuple):
    encoder: Any
    heads: dict[str, _Head]

    @classmethod
    def load(cls, graphs: Path, heads: Iterable[str], provider: str, threads: int) -> _Sessions:
        files = graph_files(graphs, heads)
        return cls(
            _session(graphs / ENCODER_GRAPH, provider, threads),
            {head: _Head(file, provider, threads) for head, file in files.items()},
        )


class OnnxBackend:
    def __init__(
        self,
        graphs: Path,
        heads: Collection[str],
        device: str,
        threads: int,
        lanes: Lanes = "never",
    ) -> None:
        """In `lanes` a CPU's threads take a window each: more words a second than when they share
        one, and a longer wait for any one. Only one thread may then call the backend.

        It is busy when a window is expected for every lane. A session's threads are fixed, so that
        takes a second copy of the model.
        """
        if device == "cuda":
            _start_cuda()
        provider = _CUDA if device == "cuda" else _CPU
        has_lanes = lanes != "never" and device == "cpu" and threads > 1
        self._lanes = min(threads, _MOST_LANES) if has_lanes else 0
        self._busy_from = self._lanes if lanes == "when busy" else 0
        self._pool = ThreadPoolExecutor(self._lanes or 1, "encoder")
        self._started: dict[int, tuple[Integers, Future[list[Floats]]]] = {}
        sessions = cache(partial(_Sessions.load, graphs, heads, provider))
        self._in_lanes = sessions(1 if self._lanes else threads)
        self._usual = sessions(threads) if self._busy_from else self._in_lanes
        # int8 takes its scales from the whole input, so batch mates would change an answer.
        self._pads = "lengths" in {value.name for value in self._usual.encoder.get_inputs()}
        self.batch_subwords = _GPU_BATCH_SUBWORDS if self._pads and device == "cuda" else 0
        self._clock = thread_time if self._lanes else perf_counter
        self._encoder_seconds: dict[int, float] = defaultdict(float)
        self._device, self._provider, self._slicer = device, provider, None
        integrity.check_answer(graphs, self.encode([integrity.known_ids(graphs)])[0], device)
        self._encoder_seconds.clear()

    def keep_vectors_on_device(self) -> None:
        """`encode` then gives ONNX Runtime's own values, which only `run` can read."""
        if self._pads:
            from dialcoref.model.runtime.encoder_graph import slicer_graph

            self._slicer = _session(slicer_graph(), self._provider, 1)

    def warm_up(self, longest: int) -> None:
        """Runs each shape of batch once, so that no request waits for its graph to be built."""
        if self.batch_subwords:
            for length in range(_GPU_LENGTH_STEP, _padded_length(longest) + 1, _GPU_LENGTH_STEP):
                for size in _batch_sizes(length):
                    self.encode([np.zeros(length, np.int64)] * size)
            self._encoder_seconds.clear()

    def _on_device(self, session: Any, given: dict[str, Any]) -> Any:
        binding = session.io_binding()
        for name, value in given.items():
            is_array = isinstance(value, np.ndarray)
            (binding.bind_cpu_input if is_array else binding.bind_ortvalue_input)(name, value)
        binding.bind_output(session.get_outputs()[0].name, self._device)
        session.run_with_iobinding(binding)
        return binding.get_outputs()[0]

    @property
    def encoder_seconds(self) -> float:
        """With lanes, processor time summed over threads."""
        return sum(self._encoder_seconds.values())

    def expect(self, windows: Iterable[Integers]) -> None:
        if not self._lanes:
            return
        ahead = {id(ids): ids for ids in islice(windows, _WINDOWS_AHEAD_A_LANE * self._lanes)}
        for dropped in self._started.keys() - ahead.keys():
            self._started.pop(dropped)[1].cancel()
        if len(ahead) >= self._busy_from:
            for key, ids in ahead.items():
                if key not in self._started:
                    encoded = self._pool.submit(self._encode, [ids], self._in_lanes.encoder)
                    self._started[key] = ids, encoded

    def encode(self, windows: Sequence[Integers]) -> list[Floats]:
        if all(id(ids) in self._started for ids in windows):
            return [self._started.pop(id(ids))[1].result()[0] for ids in windows]
        if self.batch_subwords:
            return self._pool.submit(self._encode, windows, self._usual.encoder).result()
        return self._encode(windows, self._usual.encoder)

    def _encode(self, windows: Sequence[Integers], encoder: Any) -> list[Floats]:
        started = self._clock()
        if self._pads:
            length = _padded_length(max(map(len, windows)))
            most = _batch_sizes(length)[-1]
            batches = (windows[first : first + most] for first in range(0, len(windows), most))
            hidden = [
                own for batch in batches for own in self._encode_batch(batch, length, encoder)
            ]
        else:
            feeds = ({"ids": ids[None], "positions": np.arange(len(ids))} for ids in windows)
            hidden = [encoder.run(None, given)[0][0] for given in feeds]
        self._encoder_seconds[get_ident()] += self._clock() - started
        return hidden

    def _encode_batch(self, windows: Sequence[Integers], length: int, encoder: Any) -> list[Floats]:
        size = next(size for size in _batch_sizes(length) if size >= len(windows))
        rows = [*windows, *[windows[0]] * (size - len(windows))]
        given = {
            "ids": np.stack([np.pad(ids, (0, length - len(ids))) for ids in rows]),
            "positions": np.arange(length),
            "lengths": np.array([len(ids) for ids in rows], dtype=np.int32),
        }
        lengths = [len(ids) for ids in windows]
        if not self._slicer:
            vectors = encoder.run(None, given)[0]
            return [vectors[row, :n] for row, n in enumerate(lengths)]
        batch = self._on_device(encoder, given)
        corners = (
            {"starts": np.array([row, 0]), "ends": np.array([row + 1, n])}
            for row, n in enumerate(lengths)
        )
        return [self._on_device(self._slicer, {"batch": batch, **corner}) for corner in corners]

    def on_host(self, hidden: Any) -> Floats:
        return np.asarray(hidden if isinstance(hidden, np.ndarray) else hidden.numpy())

    def run(self, head: str, given: Given) -> Outputs:
        # While lanes are at work, there is no core for a second thread.
        return (self._in_lanes if self._started else self._usual).heads[head].run(given._asdict())


class StoredHeads:
    """Runs small heads on the CPU as they are stored, with their weights among their inputs."""

    def __init__(self, network: StoredNetwork) -> None:
        (tensors,) = network.tensors()
        self._heads = {head: _Head(file, _CPU, 1) for head, file in network.graphs.items()}
        self._weights: dict[str, dict[str, Floats]] = defaultdict(dict)
        for name, tensor in tensors.items():
            head, _, own = name.partition(".")
            self._weights[head][own] = tensor.astype(np.float32)

    def run(self, head: str, given: Given) -> Outputs:
        return self._heads[head].run(self._weights[head] | given._asdict())


def known_answer(graphs: Path) -> Floats:
    """On the CPU, which runs every precision."""
    return OnnxBackend(graphs, (), "cpu", 1).encode([integrity.known_ids(graphs)])[0]
