"""Loads a model on the device that suits, and says which that was."""

from __future__ import annotations

import logging
import os
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from threading import Condition

from cachetools import cached

from dialcoref.model.engine.findings import Resolution
from dialcoref.model.engine.protocol import Engine, finish
from dialcoref.model.errors import ModelError
from dialcoref.model.ranking.backend import Backend
from dialcoref.model.ranking.layers.reader import LayerReader
from dialcoref.model.ranking.ranker import Ranker
from dialcoref.model.ranking.windows import WindowCutter
from dialcoref.model.rewriting.chat import Chat
from dialcoref.model.rewriting.generator import Generator
from dialcoref.model.rewriting.options import DEFAULT_OPTIONS, RewriteOptions
from dialcoref.model.rewriting.released import rules
from dialcoref.model.rewriting.released.editor import Editor
from dialcoref.model.rewriting.result import Rewrite
from dialcoref.model.rewriting.spelling import Speller
from dialcoref.model.runtime.hardware import has_gpu, usable_cores, why_no_gpu
from dialcoref.model.runtime.integrity import KNOWN_SENTENCE
from dialcoref.model.runtime.prepare import PRECISIONS, prepare
from dialcoref.model.salience.engine import NAME as SALIENCE
from dialcoref.model.salience.engine import Salience, SalienceEngine
from dialcoref.model.store.folder import ModelFolder, StoredGenerator
from dialcoref.model.store.manifest import GeneratorManifest
from dialcoref.model.store.pretrained import TOKENIZER
from dialcoref.ua_format.chats.logs import from_messages
from dialcoref.ua_format.document import Document

DEVICES = ("auto", "cpu", "cuda")
DEFAULT_PRECISION = {"cpu": "int8", "cuda": "fp16"}
_SALIENCE_MIN_CONFIDENCE, _RULES_MIN_CONFIDENCE = 0.6, 0.8

logger = logging.getLogger("dialcoref")


@dataclass(frozen=True)
class ModelChoice:
    model: str | os.PathLike[str] = "base"
    device: str = "auto"
    precision: str | None = None
    threads: int | None = None
    cache_dir: str | os.PathLike[str] | None = None
    cache_mb: int = 0
    read_ahead: bool = False
    """For `resolve_stream`."""
    many_callers: bool = False
    """For a server's queue: under load, each core takes a caller's window."""
    rewrites: bool = False
    """Load the learned rewriter now, and not when it is first asked for."""
    vectors_on_host: bool = False
    """For a caller that reads the encoder's output itself."""
    warms_up: bool = False
    """For a process that lasts: on CUDA, run each shape of batch now."""

    def identify(self) -> tuple[str, str]:
        """The model's name and digest, without loading it."""
        if self.model == SALIENCE:
            return SALIENCE, SALIENCE
        folder = ModelFolder.open(self.model)
        return folder.manifest.name, folder.digest

    def layers_digest(self) -> str | None:
        """None if the model finds identity alone."""
        folder = None if self.model == SALIENCE else ModelFolder.open(self.model)
        return folder.layers.digest[:24] if folder and folder.layers else None


@dataclass(frozen=True)
class LoadedModel:
    name: str
    digest: str
    """Identifies the model, on any device."""
    device: str
    precision: str | None
    min_confidence: float
    engine: Engine
    backend: Backend | None = None
    unsure_below: float = rules.UNSURE_BELOW
    rewriter: Callable[[], Generator | Editor] | None = None
    """Loads it on the first call. Without one, the rules rewrite."""

    def thresholds(self, options: RewriteOptions, by_rules: bool = False) -> tuple[float, float]:
        """`min_confidence` and `unsure_below`: the caller's, else the model's own.

        A learned rewriter's do not suit the rules.
        """
        least, below = self.min_confidence, self.unsure_below
        if by_rules and self.rewriter:
            least, below = _RULES_MIN_CONFIDENCE, rules.UNSURE_BELOW
        return (
            least if options.min_confidence is None else options.min_confidence,
            below if options.unsure_below is None else options.unsure_below,
        )

    def resolve(
        self, document: Document, gold_mentions: bool = False, layers: bool = True
    ) -> Resolution:
        return finish(self.engine, self.engine.begin(document, gold_mentions, layers))

    def rewrite(
        self, chat: Chat, options: RewriteOptions = DEFAULT_OPTIONS, is_resolved: bool = False
    ) -> Rewrite:
        def resolved() -> Document:
            return chat.document if is_resolved else self.resolve(chat.document).document

        rewriter, thresholds = self.rewriter and self.rewriter(), self.thresholds(options)
        if isinstance(rewriter, Generator):
            work = rewriter.write(chat)
            return work.result(
                *thresholds, resolved() if options.entities and work.changes else None
            )
        if isinstance(rewriter, Editor):
            return rewriter.read(chat.resolved(resolved()), *thresholds).result()
        return rules.rewrite(chat.resolved(resolved()), *thresholds)


def known_document() -> Document:
    """Its speaker is new each time, so that no cache can answer for the model."""
    return from_messages([{"name": secrets.token_hex(8), "content": KNOWN_SENTENCE}])


def load_generator(
    stored: StoredGenerator,
    settings: GeneratorManifest,
    device: str = "cpu",
    precision: str = "int8",
    threads: int | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
) -> Generator:
    from dialcoref.model.runtime.onnx_generator import OnnxGenerator

    graphs = prepare(stored, precision, cache_dir)
    network = OnnxGenerator(graphs, device, threads or usable_cores(), settings.shares_history)
    return Generator(network.read, Speller(graphs / TOKENIZER), settings)


def _load_on(device: str, folder: ModelFolder, choice: ModelChoice) -> LoadedModel:
    from dialcoref.model.runtime.onnx_backend import Lanes, OnnxBackend, StoredHeads

    manifest, precision = folder.manifest, choice.precision or DEFAULT_PRECISION[device]
    graphs = prepare(folder.resolver, precision, choice.cache_dir)
    threads = choice.threads or usable_cores()
    lanes: Lanes = (
        "always" if choice.read_ahead else "when busy" if choice.many_callers else "never"
    )
    backend = OnnxBackend(graphs, manifest.heads, device, threads, lanes)
    if device == "cuda" and not choice.vectors_on_host:
        backend.keep_vectors_on_device()
    cutter = WindowCutter(graphs / TOKENIZER, manifest.architecture)
    layers = None
    if folder.layers and manifest.layers:
        layers = LayerReader(StoredHeads(folder.layers), manifest.layers)
    ranker = Ranker(
        backend,
        cutter,
        manifest.architecture,
        manifest.decoding,
        choice.cache_mb << 20,
        layers=layers,
        takes_turns=choice.many_callers,
    )

    @cached({}, condition=Condition())
    def rewriter() -> Generator | Editor:
        if folder.generator and manifest.generator:
            return load_generator(
                folder.generator, manifest.generator, device, precision, threads, choice.cache_dir
            )
        assert folder.rewriter and manifest.rewriter
        graphs = prepare(folder.rewriter, precision, choice.cache_dir)
        backend = OnnxBackend(graphs, manifest.rewriter.heads, device, threads)
        return Editor(backend, cutter, manifest.rewriter)

    settings = manifest.generator or manifest.rewriter
    loaded = LoadedModel(
        manifest.name,
        folder.digest,
        device,
        precision,
        manifest.min_confidence,
        ranker,
        backend,
        settings.unsure_below if settings else rules.UNSURE_BELOW,
        rewriter if settings else None,
    )
    if choice.rewrites and settings:
        rewriter()
    try:
        if choice.warms_up:
            backend.warm_up(manifest.architecture.window)
        known = loaded.resolve(known_document()).document
        if choice.rewrites:
            loaded.rewrite(Chat.ending(known), is_resolved=True)
    except Exception as error:  # ONNX Runtime's exception classes share no base.
        raise ModelError(f"{manifest.name} fails on {device}: {error}") from error
    logger.info("Running %s on %s in %s.", manifest.name, device, precision)
    return loaded


def load(choice: ModelChoice) -> LoadedModel:
    if choice.device not in DEVICES or choice.precision not in (None, *PRECISIONS):
        raise ValueError(f"`device` is one of {DEVICES}, and `precision` one of {PRECISIONS}")
    if choice.model == SALIENCE:
        engine = SalienceEngine(Salience())
        return LoadedModel(SALIENCE, SALIENCE, "cpu", None, _SALIENCE_MIN_CONFIDENCE, engine)
    folder = ModelFolder.open(choice.model)
    if choice.device != "cpu" and choice.precision == "int8" and has_gpu():
        logger.warning("int8 has no CUDA kernels, so it runs on the CPU. Use fp16 on a GPU.")
    elif choice.device != "cpu" and has_gpu():
        try:
            return _load_on("cuda", folder, choice)
        except ModelError as error:
            if choice.device == "cuda":
                raise
            logger.warning("Falling back to the CPU: %s", error)
    elif choice.device == "cuda":
        raise ModelError(
            f"CUDA was asked for, but there is no NVIDIA GPU with a working driver: {why_no_gpu()}"
        )
    return _load_on("cpu", folder, choice)


def prepare_choice(choice: ModelChoice) -> list[Path]:
    """Prepares all that `load` could need, without running it."""
    if choice.model == SALIENCE:
        return []
    devices = [choice.device] if choice.device != "auto" else ["cpu", *["cuda"] * has_gpu()]
    precisions = dict.fromkeys(choice.precision or DEFAULT_PRECISION[device] for device in devices)
    folder = ModelFolder.open(choice.model)
    return [
        prepare(network, precision, choice.cache_dir)
        for precision in precisions
        for network in (folder.networks if choice.rewrites else [folder.resolver])
    ]
