"""The routes for corpus jobs."""

from __future__ import annotations

from collections.abc import AsyncIterator
from typing import Annotated

from litestar import Response, get, post, route
from litestar.params import Parameter
from litestar.response import Stream

from dialcoref.service.api.backend import backend_of
from dialcoref.service.api.bodies import AnyRequest
from dialcoref.service.api.job_desk import JobDesk
from dialcoref.service.api.prefix import prefix_of
from dialcoref.service.api.problems import Kind, Problem
from dialcoref.service.jobs.status import Job
from dialcoref.ua_format.writing import EXTENSIONS

JobId = Annotated[str, Parameter()]


def _desk(request: AnyRequest) -> JobDesk:
    if not (desk := backend_of(request).jobs):
        raise Problem(Kind.JOBS_UNAVAILABLE, "this server has no Redis; start it with --redis-url")
    return desk


@post("/v1/jobs", status_code=202)
async def submit(request: AnyRequest) -> Response[Job]:
    backend = backend_of(request)
    job = await _desk(request).submit(request, backend.model_name, backend.model_digest)
    location = f"{prefix_of(request)}/v1/jobs/{job.id}"
    return Response(job, status_code=202, headers={"Location": location})


# One handler, because with two Litestar's `Allow` header names only the first one's method.
@route("/v1/jobs/{id:str}", http_method=["GET", "DELETE"], status_code=200)
async def show_or_delete(request: AnyRequest, id: JobId) -> Response[Job | None]:
    if request.method == "GET":
        return Response(await _desk(request).ask(lambda store: store.job(id)))
    await _desk(request).ask(lambda store: store.cancel_or_erase(id))
    return Response(None, status_code=204)


@get("/v1/jobs/{id:str}/result")
async def result(request: AnyRequest, id: JobId) -> Stream:
    desk = _desk(request)
    job = await desk.ask(lambda store: store.job(id))
    if job.status not in ("done", "failed"):
        raise Problem(Kind.JOB_NOT_FINISHED, f"the job is {job.status}")

    async def pieces() -> AsyncIterator[bytes]:
        unsent = desk.store.result(id)
        while (piece := await desk.ask(lambda _: next(unsent, None), is_bulky=True)) is not None:
            yield piece

    headers = {"Content-Disposition": f'attachment; filename="{job.id}{EXTENSIONS[job.format][0]}"'}
    return Stream(pieces(), media_type="text/plain", headers=headers)
