"""A message's parts. Each is known to be speech, or known not to be, or is refused."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby
from typing import Any

from dialcoref.ua_format.chats.fields import PLAIN, MessageError, filled, first, get, words_of
from dialcoref.ua_format.chats.messages import ContentPart

ATTACHED, HIDDEN = ContentPart("attachment"), ContentPart("hidden")
"""What a speaker showed, and what a program put there."""

_KIND_KEYS = ("type", "part_kind", "block_type", "kind")
_SPEECH = {
    **dict.fromkeys(("text", "input_text", "output_text", "plain_text"), ("text", "content")),
    "text-content": ("content",),
    "refusal": ("refusal", "text"),
}
"""By kind, where the text is."""
# The first of these that shares a word with a part's kind decides, so `file_search_call` is hidden.
_NOT_SPEECH = [
    (frozenset(words.split()), part)
    for words, part in {
        "tool tools function mcp call result": HIDDEN,
        "attachment image audio video speech media file document binary inline upload citable"
        " plain": ATTACHED,
        "hidden think thinking thought reasoning summary system instruction compaction cache retry"
        " capability settings fallback executable source citation reference step data"
        " structured": HIDDEN,
    }.items()
]
_WITHOUT_TEXT = frozenset({*_KIND_KEYS, "id", "index", "cache_control", "citations", "annotations"})


def _text(text: Any, field: str) -> ContentPart:
    if not isinstance(text, PLAIN):  # The Assistants API wraps it.
        text = get(text, "value")
    if not isinstance(text, str):
        raise MessageError(field, "expected a string")
    return ContentPart(text=text)


def _joined(given: Any, field: str, joint: str) -> ContentPart:
    """Parts within a part. They are nested no further."""
    if not isinstance(given, list | tuple):
        return _text(given, field)
    parts = [_flat_part(part, f"{field}[{index}]") for index, part in enumerate(given)]
    texts = [part.text for part in parts if part.text is not None]
    return ContentPart(text=joint.join(texts)) if texts else ATTACHED


def _flat_part(part: Any, field: str) -> ContentPart:
    if isinstance(part, str):
        return ContentPart(text=part)
    if isinstance(part, PLAIN):
        raise MessageError(field, "expected a string or an object")
    kind_key, kind = first(part, _KIND_KEYS)
    if not isinstance(kind, str | None):
        raise MessageError(f"{field}.{kind_key}", "expected a string")
    if get(part, "thought"):
        return HIDDEN
    key, text = first(part, _SPEECH.get(kind.lower(), ()) if kind else ("text",))
    if key:
        return _text(text, f"{field}.{key}")
    keys = filled(part) - _WITHOUT_TEXT
    words = {word for label in ([kind] if kind else keys) for word in words_of(label)}
    known = next((known for telling, known in _NOT_SPEECH if words & telling), None)
    if known is ATTACHED and words & {"audio", "speech"}:
        heard = first(part, ("audio_transcription", "audioTranscription"))[1]
        if transcript := get(part, "transcript") or get(heard, "text"):
            return _text(transcript, f"{field}.transcript")
    if known:
        return known
    if not keys and (not kind or kind in _SPEECH):
        return ContentPart()
    raise MessageError(
        field, 'this is no known kind of part. Give text as {"type": "text", "text"}'
    )


def _part(part: Any, field: str) -> ContentPart:
    if get(part, "type") == "non_standard":  # LangChain keeps a provider's own block there.
        part, field = get(part, "value"), f"{field}.value"
    if get(part, "part_kind") == "user-prompt":
        return _joined(get(part, "content"), f"{field}.content", "\n")
    if cited := get(part, "citationsContent"):
        return _joined(get(cited, "content") or "", f"{field}.citationsContent.content", "")
    if guarded := get(part, "guardContent"):
        if (block := get(guarded, "text")) is None:
            return ATTACHED
        qualifiers = get(block, "qualifiers")
        if isinstance(qualifiers, list) and "grounding_source" in qualifiers:
            return HIDDEN
        return _text(get(block, "text"), f"{field}.guardContent.text.text")
    return _flat_part(part, field)


def read_parts(given: Iterable[Any], field: str) -> list[ContentPart]:
    """Citations cut a sentence into blocks, so a run with any is joined in its first part."""
    read = [(_part(part, f"{field}[{index}]"), part) for index, part in enumerate(given)]
    parts: list[ContentPart] = []
    for is_text, group in groupby(read, lambda pair: pair[0].text is not None):
        run = list(group)
        if is_text and any(get(raw, "citations") or get(raw, "citationsContent") for _, raw in run):
            parts.append(ContentPart(text="".join(part.text or "" for part, _ in run)))
            parts += [ContentPart()] * (len(run) - 1)
        else:
            parts += [part for part, _ in run]
    return parts
