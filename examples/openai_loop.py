"""A chat loop that searches with each turn's rewrite, in place of a call to make it stand alone."""

from collections.abc import Callable, Iterable, Iterator

from openai import OpenAI

import dialcoref


def answers(
    questions: Iterable[str], openai: OpenAI, model: str, search: Callable[[str], str]
) -> Iterator[str | None]:
    resolver = dialcoref.Resolver("small")  # Or dialcoref.Client("http://localhost:8000").
    messages: list = [{"role": "system", "content": "Answer from the notes."}]
    for question in questions:
        messages.append({"role": "user", "content": question})
        notes = {"role": "system", "content": search(resolver.rewrite(messages).text)}
        reply = openai.chat.completions.create(model=model, messages=[*messages, notes])
        messages.append(reply.choices[0].message)
        yield reply.choices[0].message.content
