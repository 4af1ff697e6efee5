"""The public way from a document to its entities."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.rewriting.rules import Rewrite, rewrite
from dialcoref.ua_format.document import UNTITLED, Document
from dialcoref.ua_format.messages import Message, build_document, parse_messages


class Resolver:
    """Finds the entities of documents. It is safe to share between threads.

    `model` is a shipped model's name, `salience` or a model folder. The first use of a model
    downloads its encoder. `precision` defaults to int8 on a CPU and fp16 on CUDA. `cache_mb` is
    memory for reusing work on a dialogue that comes back with more turns.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "base",
        *,
        device: str = "auto",
        precision: str | None = None,
        threads: int | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        cache_mb: int = 64,
    ) -> None:
        self._model = load(ModelChoice(model, device, precision, threads, cache_dir, cache_mb))
        self.name = self._model.name
        self.device = self._model.device

    def resolve(self, document: Document) -> Document:
        """The document with the model's entities in place of any that it had."""
        return self._model.resolve(document).document

    def rewrite(
        self,
        messages: Iterable[Message | Mapping[str, Any]],
        *,
        min_confidence: float | None = None,
    ) -> Rewrite:
        """The last of some OpenAI-style messages, with what points back spelled out."""
        parsed = parse_messages(messages) or [Message(content="")]
        resolved = self.resolve(build_document(UNTITLED, parsed))
        threshold = self._model.threshold(min_confidence)
        return rewrite(resolved, len(parsed) - 1, parsed[-1], threshold)
