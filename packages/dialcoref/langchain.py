"""Drop-ins for LangChain and LangGraph, which call the language model only when unsure."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from dialcoref.model.rewriting.fallback import Spoken
from dialcoref.model.rewriting.result import Rewrite
from dialcoref.service.client.condenser import Condenser, Rewriter
from dialcoref.ua_format.chats.logs import ChatLog

try:
    from langchain_core.language_models import LanguageModelLike
    from langchain_core.messages import convert_to_messages, get_buffer_string
    from langchain_core.output_parsers import StrOutputParser
    from langchain_core.prompts import BasePromptTemplate
    from langchain_core.retrievers import RetrieverLike, RetrieverOutputLike
    from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"{error}. Install 'dialcoref[langchain]'", name=error.name
    ) from error

__all__ = ["create_condense_node", "create_history_aware_retriever"]

_INSTRUCTION = (
    "Rewrite the last message of this chat so that it can be understood without the rest. Change "
    "as little as you can, and do not answer it. Reply with the rewritten message alone."
)


def _condensing(
    llm: LanguageModelLike | None,
    prompt: BasePromptTemplate[Any] | None,
    condenser: Condenser,
    log_of: Callable[[Any], ChatLog],
) -> Runnable[Any, Rewrite]:
    if prompt is not None and "input" not in prompt.input_variables:
        raise ValueError(f"`prompt` needs the variable `input`, and has {prompt.input_variables}")

    def question(given: tuple[Any, Spoken]) -> Any:
        inputs, spoken = given
        if prompt is None:
            return f"{_INSTRUCTION}\n\n{get_buffer_string(convert_to_messages(spoken))}"
        read = {"input": spoken[-1]["content"], "chat_history": convert_to_messages(spoken[:-1])}
        own = inputs if isinstance(inputs, Mapping) else getattr(inputs, "__dict__", {})
        return prompt.invoke({**read, **own})

    ask = None
    if llm is not None:
        # LangGraph would stream this call's tokens to the user, as if they were the answer.
        chain = RunnableLambda(question) | llm | StrOutputParser() | str.strip
        ask = chain.with_config(run_name="fallback", tags=["nostream"])

    def condense(inputs: Any, config: RunnableConfig) -> Rewrite:
        fallback = (lambda spoken: ask.invoke((inputs, spoken), config)) if ask else None
        return condenser.condense(log_of(inputs), fallback)

    async def acondense(inputs: Any, config: RunnableConfig) -> Rewrite:
        fallback = (lambda spoken: ask.ainvoke((inputs, spoken), config)) if ask else None
        return await condenser.acondense(log_of(inputs), fallback)

    return RunnableLambda(condense, acondense, name="dialcoref")


def create_history_aware_retriever(
    llm: LanguageModelLike | None,
    retriever: RetrieverLike,
    prompt: BasePromptTemplate[Any] | None = None,
    *,
    rewriter: Rewriter = "base",
    unsure_below: float | None = None,
) -> RetrieverOutputLike:
    """As LangChain's: from `{"input", "chat_history"}`, or from messages, to documents.

    `rewriter` is a model's name, a server's URL, a `Resolver` or a client. With no `llm`, an unsure
    turn is searched for by the best guess.
    """

    def log_of(inputs: Any) -> Any:
        if isinstance(inputs, Mapping) and "input" in inputs:
            return {key: value for key, value in inputs.items() if key != "messages"}
        return inputs

    condense = _condensing(llm, prompt, Condenser(rewriter, unsure_below), log_of)
    chain = condense | (lambda rewrite: rewrite.text) | retriever
    return chain.with_config(run_name="chat_retriever_chain")


def create_condense_node(
    llm: LanguageModelLike | None,
    prompt: BasePromptTemplate[Any] | None = None,
    *,
    rewriter: Rewriter = "base",
    unsure_below: float | None = None,
    messages_key: str = "messages",
    query_key: str = "query",
    kind_key: str | None = None,
) -> Runnable[Any, dict[str, str | None]]:
    """A LangGraph node that writes the user's last turn, standing alone, to the state."""

    def log_of(state: Any) -> Any:
        return state[messages_key] if isinstance(state, Mapping) else getattr(state, messages_key)

    def update(rewrite: Rewrite) -> dict[str, str | None]:
        return {query_key: rewrite.text, **({kind_key: rewrite.kind} if kind_key else {})}

    return _condensing(llm, prompt, Condenser(rewriter, unsure_below), log_of) | update
