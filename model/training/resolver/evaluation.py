"""Scores a network that is still in torch."""

from __future__ import annotations

from collections.abc import Sequence

import msgspec
import torch

from dialcoref.model.engine.protocol import finish
from dialcoref.model.network.backend import Encode, TorchBackend
from dialcoref.model.network.network import Network
from dialcoref.model.ranking.ranker import Ranker
from dialcoref.model.ranking.windows import WindowCutter
from dialcoref.model.store.architecture import Decoding
from dialcoref.model.training.corpora.options import ResolverCorpus
from dialcoref.model.training.corpora.trees import ParsedDocument
from dialcoref.model.training.resolver.calibration import Judged, judged
from dialcoref.model.training.resolver.tree_losses import tree_accuracy
from dialcoref.ua_format import Document, score


class Evaluator:
    def __init__(self, network: Network, cutter: WindowCutter, frozen: Encode | None) -> None:
        self._network, self._cutter, self._frozen = network, cutter, frozen

    def resolve(
        self, documents: Sequence[Document], decoding: Decoding, scheme: int = 0
    ) -> list[Document]:
        backend, architecture = (
            TorchBackend(self._network, self._frozen),
            self._network.architecture,
        )
        ranker = Ranker(backend, self._cutter, architecture, decoding, scheme=scheme)
        return [finish(ranker, ranker.begin(document)).document for document in documents]

    def judge(
        self, corpus: ResolverCorpus, gold: Sequence[Document], decoding: Decoding
    ) -> tuple[float, list[Judged]]:
        """CoNLL F1, and the mentions that can calibrate the model."""
        scheme = self._network.architecture.schemes.index(corpus.scheme)
        guesses = self.resolve(gold, msgspec.structs.replace(decoding, calibration=None), scheme)
        pairs = zip(gold, guesses, strict=True) if not scheme else ()
        mentions = [mention for pair in pairs for mention in judged(*pair, corpus.partial)]
        return round(score(gold, guesses, singletons=not corpus.partial).conll, 2), mentions

    @torch.no_grad()
    def trees(self, corpus: ResolverCorpus, gold: Sequence[Document]) -> dict[str, float]:
        backend = TorchBackend(self._network, self._frozen)
        encoded = (
            (document.tree, window, self._network.tensor(backend.encode([window.ids])[0]))
            for document in gold
            if isinstance(document, ParsedDocument)
            for window in self._cutter.cut(document)
        )
        return tree_accuracy(self._network, encoded, corpus.teaches)
