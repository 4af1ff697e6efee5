"""The routes for corpus jobs."""

from __future__ import annotations

import asyncio
import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

import multipart
import redis
from dialcoref.service.api.backend import AnyRequest, Backend, backend_of, read_body
from dialcoref.service.api.problems import Kind, Problem, over_limit, overloaded
from dialcoref.service.jobs.store import Job, JobStore, NewJob, UnknownJobError
from dialcoref.ua_format.errors import FormatError, quoted
from dialcoref.ua_format.files import FORMATS, check_room, file_header, read_stream
from litestar import Response, get, post, route
from litestar.params import Parameter
from litestar.response import Stream

JobId = Annotated[str, Parameter()]
_FORM_OVERHEAD_BYTES = 4096
_RETRY_SECONDS = 15


@contextmanager
def _store(backend: Backend) -> Iterator[JobStore]:
    if backend.store is None:
        raise Problem(Kind.JOBS_UNAVAILABLE, "this server has no Redis; start it with --redis-url")
    try:
        yield backend.store
    except UnknownJobError:
        raise Problem(Kind.NOT_FOUND, "there is no such job; it may have expired") from None
    except redis.RedisError as error:
        detail = f"Redis did not take the request ({type(error).__name__})"
        raise Problem(Kind.JOBS_UNAVAILABLE, detail, {"Retry-After": "5"}) from None


@dataclass
class _Upload:
    content: bytes
    name: str
    formats: dict[str, str]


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
    formats = {p.name: p.raw.decode(errors="replace") for p in parts if p.name in ("from", "to")}
    for field, format in formats.items():
        if format not in FORMATS:
            detail = f"`{field}`: {quoted(format)} is none of {', '.join(FORMATS)}"
            raise Problem(Kind.INVALID_FIELD, detail, field=field)
    return _Upload(files[0].raw, (files[0].filename or "file")[:200], formats)


def _check(upload: _Upload, backend: Backend) -> NewJob:
    limits = backend.limits
    if len(upload.content) > limits.max_upload_bytes:
        raise over_limit(
            Kind.BODY_TOO_LARGE, "the file's size", "max_upload_bytes", limits.max_upload_bytes
        )
    documents, own_format, words = [], "", 0
    try:
        for document in read_stream(
            io.BytesIO(upload.content), upload.name, upload.formats.get("from")
        ):
            assert document.source
            own_format, words = document.source.format, words + len(document.words)
            documents.append((document.id, "".join(document.source.lines), len(document.words)))
            if words > (most := limits.max_queued_job_words):
                raise over_limit(
                    Kind.LIMIT_EXCEEDED, "the number of words", "max_queued_job_words", most
                )
        format = upload.formats.get("to", own_format)
        check_room(format, len(documents))
    except FormatError as error:
        raise Problem(Kind.INVALID_FILE, str(error), field="file", line=error.line) from None
    model = backend.model_name, backend.model_digest
    return NewJob(*model, own_format, format, file_header(own_format, format), documents)


@post("/v1/jobs", status_code=202)
async def submit(request: AnyRequest) -> Response[Job]:
    backend = backend_of(request)
    limits = backend.limits
    with _store(backend) as store, backend.admitted():
        body = await read_body(
            request, "max_upload_bytes", limits.max_upload_bytes, _FORM_OVERHEAD_BYTES
        )

        def accept() -> Job | None:
            new = _check(_parse_form(body, request.headers.get("content-type", "")), backend)
            return store.submit(new, limits.max_queued_job_words, limits.job_expiry_seconds)

        job = await asyncio.to_thread(accept)
    if job is None:
        raise overloaded("max_queued_job_words", _RETRY_SECONDS)
    return Response(job, status_code=202, headers={"Location": f"/v1/jobs/{job.id}"})


# One handler, because with two Litestar's `Allow` header names only the first one's method.
@route("/v1/jobs/{id:str}", http_method=["GET", "DELETE"], status_code=200, sync_to_thread=True)
def show_or_delete(request: AnyRequest, id: JobId) -> Response[Job | None]:
    with _store(backend_of(request)) as store:
        if request.method == "GET":
            return Response(store.job(id))
        store.cancel_or_erase(id)
        return Response(None, status_code=204)


@get("/v1/jobs/{id:str}/result", sync_to_thread=True)
def result(request: AnyRequest, id: JobId) -> Stream:
    with _store(backend_of(request)) as store:
        job = store.job(id)
        if job.status not in ("done", "failed"):
            raise Problem(Kind.JOB_NOT_FINISHED, f"the job is {job.status}")
        name = job.id + FORMATS[job.format].EXTENSIONS[0]
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return Stream(store.result(id), media_type="text/plain", headers=headers)
