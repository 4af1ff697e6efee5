"""From an uploaded form to a job's documents. It runs in a process of its own."""

from __future__ import annotations

import io
from dataclasses import dataclass

import multipart

from dialcoref.model.engine.given import with_mentions
from dialcoref.service.api.budget import memory_for
from dialcoref.service.api.limits import check_labels
from dialcoref.service.api.problems import Kind, Problem, over_limit
from dialcoref.service.jobs.store import NewJob
from dialcoref.service.settings import Limits
from dialcoref.ua_format.errors import FormatError, TooLongError, quoted
from dialcoref.ua_format.reading import READABLE, read_stream
from dialcoref.ua_format.transcripts.turns import Columns
from dialcoref.ua_format.writing import STREAMED, check_room, file_header

FIELDS = {
    "from": READABLE,
    "to": STREAMED,
    "speaker_column": (),
    "text_column": (),
    "gold_mentions": ("true", "false"),
    "layers": ("true", "false"),
}
"""Besides `file`, with the values that they may take, if those are few."""


@dataclass
class _Upload:
    content: bytes
    name: str
    fields: dict[str, str]


def _parse_form(body: bytes, content_type: str) -> _Upload:
    kind, options = multipart.parse_options_header(content_type)
    if kind != "multipart/form-data" or not options.get("boundary"):
        raise Problem(
            Kind.INVALID_FIELD, "send multipart/form-data with a field `file`", field="file"
        )
    sizes = {"spool_limit": len(body) + 1, "memory_limit": len(body) + 1}
    try:
        parts = multipart.MultipartParser(io.BytesIO(body), options["boundary"], **sizes).parts()
    except (multipart.MultipartError, UnicodeError) as error:
        raise Problem(Kind.MALFORMED_REQUEST, f"the form cannot be parsed: {error}") from None
    files = [part for part in parts if part.name == "file"]
    if len(files) != 1:
        raise Problem(Kind.INVALID_FIELD, "the form needs exactly one field `file`", field="file")
    fields = {part.name: part.raw.decode(errors="replace") for part in parts if part.name in FIELDS}
    for field, value in fields.items():
        if value and FIELDS[field] and value not in FIELDS[field]:
            detail = f"`{field}`: {quoted(value)} is none of {', '.join(FIELDS[field])}"
            raise Problem(Kind.INVALID_FIELD, detail, field=field)
    return _Upload(files[0].raw, (files[0].filename or "file")[:200], fields)


def check(body: bytes, content_type: str, limits: Limits, model: str, digest: str) -> NewJob:
    with memory_for(len(body), limits):
        return _as_job(_parse_form(body, content_type), limits, model, digest)


def _as_job(upload: _Upload, limits: Limits, model: str, digest: str) -> NewJob:
    if len(upload.content) > limits.max_upload_bytes:
        raise over_limit(
            Kind.BODY_TOO_LARGE, "the file's size", "max_upload_bytes", limits.max_upload_bytes
        )
    documents, own_format, words = [], "", 0
    gold_mentions = upload.fields.get("gold_mentions") == "true"
    try:
        columns = Columns(upload.fields.get("speaker_column"), upload.fields.get("text_column"))
        stream, layout = io.BytesIO(upload.content), upload.fields.get("from")
        read = read_stream(stream, upload.name, layout, columns, limits.max_job_document_words)
        for document in with_mentions(read, upload.name) if gold_mentions else read:
            assert document.source
            check_labels(document)
            own_format, words = document.source.format, words + len(document.words)
            documents.append((document.id, "".join(document.source.lines), len(document.words)))
            if words > (most := limits.max_queued_job_words):
                raise over_limit(
                    Kind.LIMIT_EXCEEDED, "the number of words", "max_queued_job_words", most
                )
            if len(documents) > (most := limits.max_job_documents):
                raise over_limit(
                    Kind.LIMIT_EXCEEDED, "the number of documents", "max_job_documents", most
                )
        format = upload.fields.get("to") or own_format
        check_room(format, len(documents))
    except TooLongError:
        most = limits.max_job_document_words
        raise over_limit(
            Kind.LIMIT_EXCEEDED, "a document's length", "max_job_document_words", most
        ) from None
    except FormatError as error:
        raise Problem(Kind.INVALID_FILE, str(error), field="file", line=error.line) from None
    header = file_header(own_format, format)
    layers = upload.fields.get("layers") != "false"
    return NewJob(model, digest, own_format, format, header, documents, gold_mentions, layers)
