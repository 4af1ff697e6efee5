"""The public way from a dialogue to its entities, or to its last turn standing alone."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterable

from dialcoref.model.loading import ModelChoice, load
from dialcoref.model.rewriting.chat import Chat, context_strings
from dialcoref.model.rewriting.fallback import AsyncFallback, Fallback, afall_back, fall_back
from dialcoref.model.rewriting.options import RewriteOptions
from dialcoref.model.rewriting.result import Rewrite
from dialcoref.ua_format.chats.logs import ChatLog, from_messages, parse_messages
from dialcoref.ua_format.chats.messages import Message, Whose
from dialcoref.ua_format.document import Document


class Resolver:
    """Resolves and rewrites dialogues in this process. It is safe to share between threads.

    `model` is a shipped model's name, `salience` or a model folder. The first use of a model
    downloads its encoder, and the first rewrite its generator. `precision` defaults to int8 on a
    CPU and fp16 on CUDA. `cache_mb` is memory for reusing work on a dialogue that comes back with
    more turns.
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
        choice = ModelChoice(model, device, precision, threads, cache_dir, cache_mb)
        self._model = load(choice)
        self.name = self._model.name
        self.device = self._model.device

    def resolve(
        self, document: Document | ChatLog, *, gold_mentions: bool = False, layers: bool = True
    ) -> Document:
        """The document or chat log, with the model's annotation in place of any that it had.

        With `gold_mentions`, the document's own mentions are linked, and none is added.
        `layers=False` leaves out heads, types, bridging and deixis, which is quicker.
        """
        given = document if isinstance(document, Document) else from_messages(document)
        return self._model.resolve(given, gold_mentions, layers).document

    def rewrite(
        self,
        messages: ChatLog,
        *,
        min_confidence: float | None = None,
        context: str | Iterable[str] = (),
        unsure_below: float | None = None,
        fallback: Fallback | None = None,
        of: Whose = "last",
        entities: bool = True,
    ) -> Rewrite:
        """The last spoken message, or with `of="user"` the user's last, made to stand alone.

        `context` is text that the user can see but nobody said, such as the open page's title.
        Below the confidence `unsure_below` the verdict is `unsure`. `fallback` is then called with
        the spoken messages, and its string becomes the text.
        """
        options = RewriteOptions(min_confidence, unsure_below, entities)
        return fall_back(*self._rewrite(messages, context, of, options), fallback)

    def _rewrite(
        self, log: ChatLog, context: str | Iterable[str], of: Whose, options: RewriteOptions
    ) -> tuple[Rewrite, list[Message]]:
        messages = parse_messages(log)
        chat = Chat.of(messages, context_strings(context), whose=of)
        return self._model.rewrite(chat, options), messages

    async def aresolve(
        self, document: Document | ChatLog, *, gold_mentions: bool = False, layers: bool = True
    ) -> Document:
        """As `resolve`, in a thread."""
        return await asyncio.to_thread(
            self.resolve, document, gold_mentions=gold_mentions, layers=layers
        )

    async def arewrite(
        self,
        messages: ChatLog,
        *,
        min_confidence: float | None = None,
        context: str | Iterable[str] = (),
        unsure_below: float | None = None,
        fallback: AsyncFallback | None = None,
        of: Whose = "last",
        entities: bool = True,
    ) -> Rewrite:
        """As `rewrite`, in a thread. `fallback` may be async."""
        options = RewriteOptions(min_confidence, unsure_below, entities)
        rewrite, parsed = await asyncio.to_thread(self._rewrite, messages, context, of, options)
        return await afall_back(rewrite, parsed, fallback)
