"""The heads' inputs as the resolver makes them from a document's own mentions, with the answers."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from dialcoref.model.engine.findings import Finding
from dialcoref.model.ranking.backend import Backend, Floats, Given, Outputs
from dialcoref.model.ranking.layers import inputs
from dialcoref.model.ranking.layers.inputs import BridgeInput, DeixisInput, HeadInput, Recent, Seen
from dialcoref.model.ranking.windows import Integers, Window
from dialcoref.ua_format.document import Document
from dialcoref.ua_format.layers import ENTITY_TYPES, bridges_among, deixis_links
from dialcoref.ua_format.writing import atomic_output

UNKNOWN = -100
Input = TypeVar("Input", HeadInput, BridgeInput, DeixisInput)


class StoringBackend(Backend):
    """Encodes each window once, for all corpora and for a run that resumes."""

    def __init__(self, backend: Backend, store: Path) -> None:
        self._backend, self._store, self.batch_subwords = backend, store, 0

    def encode(self, windows: Sequence[Integers]) -> list[Floats]:
        paths = [self._store / f"{sha256(w.tobytes()).hexdigest()[:24]}.npy" for w in windows]
        for ids, path in zip(windows, paths, strict=True):
            if not path.exists():
                with atomic_output(path) as file:
                    np.save(file, self._backend.encode([ids])[0].astype(np.float16))
        return [np.load(path).astype(np.float32) for path in paths]

    def run(self, head: str, given: Given) -> Outputs:
        return self._backend.run(head, given)


class Naming(NamedTuple):
    given: HeadInput
    options: Integers  # [mentions, longest] -1 after a mention's last
    heads: Integers  # [mentions] among its options
    types: Integers  # [mentions]


class Choice(NamedTuple, Generic[Input]):
    given: Input
    right: NDArray[np.bool_]  # [anaphors, 1 + candidates] all False if the answer is out of reach


@dataclass
class Lesson:
    subwords: int
    naming: Naming | None = None
    bridging: Choice[BridgeInput] | None = None
    deixis: Choice[DeixisInput] | None = None


def _compact(given: Input) -> Input:
    def narrowed(array: Any) -> Any:
        return array.astype({"f": np.float16, "i": np.int16}.get(array.dtype.kind, array.dtype))

    return type(given)(*map(narrowed, given))


class Recorder:
    """Stands in for a `LayerReader`, and keeps a lesson for each window."""

    def __init__(self, document: Document, layers: Collection[str]) -> None:
        self._document, self._layers = document, layers
        self._owners = {span: entity for entity in document.entities for span in entity.spans}
        self._anchors = {b.anaphor: e for b, e in bridges_among(document, document.entities)}
        self._statements = {link.anaphor: link.antecedents for link in deixis_links(document)}
        self.lessons: list[Lesson] = []

    def described(self, window: Window, words: Floats, found: Sequence[Finding]) -> list[Finding]:
        self.lessons.append(Lesson(len(window.ids)))
        if "heads" in self._layers or "types" in self._layers:
            self.lessons[-1].naming = self._naming(window, words, found)
        return list(found)

    def _naming(self, window: Window, words: Floats, found: Sequence[Finding]) -> Naming:
        first, last = window.locate([finding.span for finding in found])
        given, starts, _ = inputs.head_input(words, first, last)
        places = np.arange((last - first).max() + 1)
        options = np.where(places <= (last - first)[:, None], starts[:, None] + places, -1)
        known = self._document.heads if "heads" in self._layers else {}
        heads = np.array([known.get(finding.span, -1) for finding in found]) - window.words[first]
        names = ENTITY_TYPES if "types" in self._layers else ()
        types = [self._owners[finding.span].type for finding in found]
        return Naming(
            _compact(given),
            options,
            np.where((heads >= 0) & (heads <= last - first), heads, UNKNOWN),
            np.array([names.index(type) if type in names else UNKNOWN for type in types]),
        )

    def related(self, seen: Seen, recent: Recent, found: Sequence[Finding]) -> list[Finding]:
        spans, lesson = [f.span for f in found if f.referring], self.lessons[-1]
        if "bridging" in self._layers and len(rows := inputs.bridge_anaphors(seen)):
            owners = [self._owners.get(span) for span in seen.table[["start", "end"]].tolist()]
            bridging = inputs.bridge_input(seen, rows)
            right = np.array(
                [
                    [anchor is None, *(bool(anchor) and owner is anchor for owner in owners)]
                    for anchor in (self._anchors.get(spans[row]) for row in rows)
                ]
            )
            right[:, 1:] &= bridging.allowed
            lesson.bridging = Choice(_compact(bridging), right)
        if "deixis" in self._layers and len(rows := inputs.deixis_anaphors(seen)):
            deixis, answers = inputs.deixis_input(seen, rows, recent), []
            for row, listed in zip(rows, deixis.candidates.tolist(), strict=True):
                ends = {end for _, end in self._statements.get(spans[row], ())}
                answers.append(
                    [not ends, *(at >= 0 and recent.pieces[at].span[1] in ends for at in listed)]
                )
            lesson.deixis = Choice(_compact(deixis), np.array(answers))
        return list(found)
