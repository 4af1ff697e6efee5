"""Assembles the page as one HTML file, for the server and for `dialcoref view` alike."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import msgspec

from dialcoref.service.playground.view import View
from dialcoref.ua_format.reading import READABLE, read_documents
from dialcoref.ua_format.writing import EXTENSIONS

_HERE = Path(__file__).parent
_EXAMPLES = ("rewrites.txt", "examples.txt")
_SCRIPTS = """dom state judging dialogue arcs why panels rewrite navigation server shelf opening
form corrections saving snippets app""".split()


def _static(name: str) -> str:
    return (_HERE / "static" / name).read_text(encoding="utf-8")


def _page(data: object) -> str:
    script = "\n".join(_static(f"{name}.js") for name in _SCRIPTS)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # With "<" escaped, no text in the data can close its script element.
    embedded = msgspec.json.encode(data).decode().replace("<", "\\u003c")
    page = _static("index.html").replace("SCRIPT_HASH", digest)
    page = page.replace("/* STYLE */", _static("style.css")).replace("/* SCRIPT */", script)
    return page.replace('"DATA"', embedded)


@cache
def live_page() -> str:
    examples = []
    for document in (d for name in _EXAMPLES for d in read_documents(_HERE / name)):
        assert document.source
        turns = {document.places[s.start].message: (s.speaker, s.start) for s in document.sentences}
        lines = (f"{speaker}: {document.places[word].content}" for speaker, word in turns.values())
        annotated = "".join(document.source.lines)
        examples.append({"title": document.id, "text": "\n".join(lines), "annotated": annotated})
    return _page({"examples": examples, "layouts": READABLE, "formats": list(EXTENSIONS)})


def saved_page(title: str, views: Sequence[View]) -> str:
    return _page({"title": title, "views": views})
