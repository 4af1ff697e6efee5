"""A chat loop that searches with each turn's rewrite, and asks for one only when unsure."""

from collections.abc import Callable, Iterable, Iterator

from openai import OpenAI

import dialcoref

CONDENSE = {"role": "user", "content": "Repeat my last message so that it stands alone."}


def answers(
    questions: Iterable[str],
    openai: OpenAI,
    model: str,
    search: Callable[[str], str],
    unsure_below: float | None = None,
) -> Iterator[str]:
    def ask(*messages: dict) -> str:
        reply = openai.chat.completions.create(model=model, messages=messages).choices[0].message
        return reply.content or reply.refusal or ""

    resolver = dialcoref.Resolver("small")  # Or dialcoref.Client("http://localhost:8000").
    messages = [{"role": "system", "content": "Answer from the notes."}]
    for question in questions:
        messages.append({"role": "user", "content": question})
        rewrite = resolver.rewrite(
            messages, unsure_below=unsure_below, fallback=lambda spoken: ask(*spoken, CONDENSE)
        )
        answer = ask(*messages, {"role": "system", "content": search(rewrite.text)})
        messages.append({"role": "assistant", "content": answer})
        yield answer
