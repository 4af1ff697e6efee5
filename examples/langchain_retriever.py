"""A retriever that takes a chat's messages, and calls a language model only when it has to."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.retrievers import RetrieverLike
from langchain_core.runnables import Runnable, RunnableLambda

import dialcoref

INSTRUCTION = HumanMessage("Repeat my last message so that it stands alone. Say nothing else.")


def history_aware(retriever: RetrieverLike, fallback: BaseChatModel) -> Runnable:
    resolver = dialcoref.Resolver("small")

    def query(messages: list[BaseMessage]) -> str:
        rewrite = resolver.rewrite(messages)
        if rewrite.verdict == "unsure":
            return fallback.invoke([*messages, INSTRUCTION]).text
        return rewrite.text

    return RunnableLambda(query) | retriever
