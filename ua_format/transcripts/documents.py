"""Makes documents of what an importer found. They are saved, and queued, as JSON Lines."""

from __future__ import annotations

import json
import unicodedata
from dataclasses import replace
from typing import Any

from dialcoref.ua_format.chats.messages import as_messages, build_document
from dialcoref.ua_format.corpora import jsonl
from dialcoref.ua_format.corpora.base import one_line
from dialcoref.ua_format.document import UNTITLED, Document, Source
from dialcoref.ua_format.errors import FormatError, TooLongError, quoted
from dialcoref.ua_format.transcripts.turns import Dialogue, Found

_LONGEST_NAME = 1000


def _chat_log(dialogue: Dialogue) -> dict[str, Any]:
    """Names that differ only in letter case or Unicode form are one speaker."""
    spellings: dict[str, str] = {}
    key, messages = "role" if dialogue.has_roles else "name", []
    for speaker, text, time in dialogue.turns:
        if text.strip():
            if len(speaker or "") > _LONGEST_NAME:  # It would be copied for each turn.
                raise FormatError(f"{quoted(speaker or '')} is too long for a speaker's name")
            name = one_line(speaker or "")
            same = unicodedata.normalize("NFKC", name).lower()
            message = {key: spellings.setdefault(same, name), "time": time}
            messages.append({k: v for k, v in message.items() if v} | {"content": text.strip()})
    return {"id": None if dialogue.id is None else str(dialogue.id), "messages": messages}


def _annotated_log(document: Document, max_words: int | None) -> dict[str, Any]:
    if max_words and len(document.words) > max_words:
        raise TooLongError(f"a document has more than {max_words} words")
    usual = build_document("", as_messages(document)[0])
    if (usual.words, usual.sentences) != (document.words, document.sentences):
        document = replace(document, places=())  # Then its own words are written out.
    return jsonl.as_dialogue(document) | {"id": None if document.id == UNTITLED else document.id}


def document_of(found: Found, layout: str, default_id: str, max_words: int | None) -> Document:
    if isinstance(found, Dialogue):
        log = _chat_log(found)
    else:
        log = _annotated_log(found, max_words) if isinstance(found, Document) else found
    has_id = log.get("id") not in (None, "")
    if not has_id:
        log = {"id": default_id} | {key: value for key, value in log.items() if key != "id"}
        if default_id == UNTITLED:
            del log["id"]
    document, doubts = jsonl.from_fields(log, max_words=max_words)
    if isinstance(found, Document) and found.source:
        doubts = [*found.source.doubts, *doubts]
    lines = (json.dumps(log, ensure_ascii=False) + "\n",)
    source = Source(
        jsonl.NAME, 1, lines, document, has_id=has_id, imported_from=layout, doubts=tuple(doubts)
    )
    return replace(document, source=source)
