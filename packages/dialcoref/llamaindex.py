"""LlamaIndex's condensing chat engines, which condense with the language model only when unsure."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Self

from dialcoref.service.client.condenser import Condenser, Rewriter

try:
    from llama_index.core import chat_engine
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"{error}. Install 'dialcoref[llamaindex]'", name=error.name
    ) from error

__all__ = ["CondensePlusContextChatEngine", "CondenseQuestionChatEngine"]


class _Condensing:
    """Comes before an engine among the bases, whose own condensing is then the fallback."""

    _skip_condense = False

    @classmethod
    def from_defaults(
        cls,
        *args: Any,
        rewriter: Rewriter = "base",
        unsure_below: float | None = None,
        **kwargs: Any,
    ) -> Self:
        """As LlamaIndex's. `rewriter` is a model's name, a URL, a `Resolver` or a client."""
        engine: Self = super().from_defaults(*args, **kwargs)  # type: ignore[misc]
        engine._condenser = Condenser(rewriter, unsure_below)
        return engine

    @cached_property
    def _condenser(self) -> Condenser:
        """For an engine that was made by its constructor."""
        return Condenser("base", None)

    def _log(self, chat_history: list[Any], message: str) -> dict[str, Any]:
        return {"chat_history": [] if self._skip_condense else chat_history, "input": message}

    def _condense_question(self, chat_history: list[Any], message: str) -> str:
        ask = super()._condense_question  # type: ignore[misc]
        log = self._log(chat_history, message)
        return self._condenser.condense(log, lambda _: ask(chat_history, message)).text

    async def _acondense_question(self, chat_history: list[Any], message: str) -> str:
        ask = super()._acondense_question  # type: ignore[misc]
        log = self._log(chat_history, message)
        return (await self._condenser.acondense(log, lambda _: ask(chat_history, message))).text


class CondenseQuestionChatEngine(_Condensing, chat_engine.CondenseQuestionChatEngine):  # type: ignore[misc]
    """Queries a query engine with each turn, standing alone."""


class CondensePlusContextChatEngine(_Condensing, chat_engine.CondensePlusContextChatEngine):  # type: ignore[misc]
    """Retrieves with each turn, standing alone, and answers from what it finds."""
