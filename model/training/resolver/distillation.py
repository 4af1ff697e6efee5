"""A teacher's view of unlabelled dialogue: its entities, and how sure it is of each choice.

The labels are kept by word, so teacher and student need not share a tokenizer.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from dialcoref.model.engine.protocol import finish
from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.ranking.backend import (
    Backend,
    Floats,
    Given,
    Outputs,
)
from dialcoref.model.ranking.decoding import NO_MENTION, softmax
from dialcoref.model.ranking.features import possible_spans
from dialcoref.model.ranking.ranker import Ranker
from dialcoref.model.ranking.windows import Integers, WindowCutter
from dialcoref.model.runtime.hardware import usable_cores
from dialcoref.model.store import pretrained
from dialcoref.model.store.folder import ModelFolder
from dialcoref.ua_format.document import Document, Entity, Span
from dialcoref.ua_format.writing import atomic_output

NEW_ENTITY = -1
_WORTH_KEEPING = 0.02


class Labels(msgspec.Struct):
    entities: list[Entity]
    classes: list[tuple[int, int, list[float]]]
    """Start, end and class probabilities of each span that might be a mention."""
    choices: list[tuple[Span, dict[int, float]]]
    """For each mention, the probability of each entity, by position, or of `NEW_ENTITY`."""


@dataclass(frozen=True, slots=True)
class TaughtDocument(Document):
    labels: Labels | None = None

    @classmethod
    def of(cls, text: Document, labels: Labels) -> TaughtDocument:
        return cls(text.id, text.words, text.sentences, tuple(labels.entities), labels=labels)


class _Listening(Backend):
    """A backend that keeps the span scores which pass through it."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self.batch_subwords = backend, backend.batch_subwords
        self.logits: list[Floats] = []

    def expect(self, windows: Iterable[Integers]) -> None:
        self._backend.expect(windows)

    def encode(self, windows: Sequence[Integers]) -> list[Floats]:
        return self._backend.encode(windows)

    def run(self, head: str, given: Given) -> Outputs:
        outputs = self._backend.run(head, given)
        if head == "spans":
            self.logits.append(outputs["logits"])
        return outputs


class Teacher:
    def __init__(self, model: Path, device: str, threads: int | None, store: Path) -> None:
        self._manifest, self._store = ModelFolder.open(model).manifest, store
        # A chat is a window or two, so the cores are kept busy only if each takes a document.
        loaded = load(ModelChoice(model, device, threads=1))
        self._backend = loaded.backend
        self._lanes = (threads or usable_cores()) if loaded.device == "cpu" else 1
        tokenizer = pretrained.fetch(self._manifest.architecture.encoder, pretrained.TOKENIZER)
        self._cutter = WindowCutter(tokenizer, self._manifest.architecture)

    def teach(self, documents: Iterable[Document]) -> Iterator[Labels]:
        """Each document's are stored, for a resumed run and for other corpora that have it."""
        with ThreadPoolExecutor(self._lanes, "teacher") as pool:
            yield from pool.map(self._stored, documents)

    def _stored(self, document: Document) -> Labels:
        text = msgspec.json.encode([document.words, document.sentences])
        path = self._store / f"{hashlib.sha256(text).hexdigest()[:24]}.msgpack"
        if not path.exists():
            with atomic_output(path) as file:
                file.write(msgspec.msgpack.encode(self._label(document)))
        return msgspec.msgpack.decode(path.read_bytes(), type=Labels)

    def _label(self, document: Document) -> Labels:
        assert self._backend
        architecture, listening = self._manifest.architecture, _Listening(self._backend)
        ranker = Ranker(listening, self._cutter, architecture, self._manifest.decoding)
        resolution = finish(ranker, ranker.begin(document))
        entities = [
            replace(e, name=None, confidences=(), type=None) for e in resolution.document.entities
        ]

        classes = []
        for window, logits in zip(self._cutter.cut(document), listening.logits, strict=True):
            probabilities = softmax(logits)
            likely = probabilities[..., NO_MENTION] < 1 - _WORTH_KEEPING
            for row, extra in np.argwhere(
                likely & possible_spans(window, likely.shape[1])
            ).tolist():
                start = int(window.words[row])
                classes.append((start, start + extra + 1, probabilities[row, extra].tolist()))

        starting = {entity.spans[0]: index for index, entity in enumerate(entities)}
        position: dict[int | None, int] = {}
        choices = []
        for finding in resolution.findings:
            if finding.referring and finding.span in starting:
                position[finding.entity] = starting[finding.span]
            if finding.referring and finding.entity in position:
                started = finding.entity if finding.weighing.starts_entity else None
                votes: dict[int, float] = defaultdict(float)
                total = sum(chance for _, chance in finding.weighing.votes)
                for entity, chance in finding.weighing.votes:
                    known = NEW_ENTITY if entity == started else position.get(entity, NEW_ENTITY)
                    votes[known] += chance / total
                choices.append((finding.span, dict(votes)))
        return Labels(entities, classes, choices)
