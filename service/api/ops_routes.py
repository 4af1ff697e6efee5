"""Health, limits and metrics."""

from __future__ import annotations

from importlib.metadata import version

from litestar import Response, get
from prometheus_client import generate_latest

from dialcoref.service.api.backend import backend_of
from dialcoref.service.api.bodies import AnyRequest
from dialcoref.service.api.problems import Problem
from dialcoref.service.api.schemas import Health, Info


@get("/health/live")
async def live() -> Health:
    return Health("live")


@get("/health/ready")
async def ready(request: AnyRequest) -> Health:
    await backend_of(request).check_ready()
    return Health("ready")


@get("/v1/info")
async def info(request: AnyRequest) -> Info:
    backend = backend_of(request)
    model = backend.model
    about = model.name, model.digest, model.device, model.precision
    thresholds = model.min_confidence, model.unsure_below
    return Info(
        version("dialcoref"),
        *about,
        *thresholds,
        backend.jobs is not None,
        backend.limits,
        backend.has_layers,
        backend.settings.rewriter,
    )


@get("/metrics")
async def metrics(request: AnyRequest) -> Response[bytes]:
    backend = backend_of(request)
    gauges = backend.metrics
    if backend.jobs:
        try:
            load = await backend.jobs.ask(lambda store: store.load(backend.model_digest))
        except Problem:
            gauges.redis_up.set(0)
        else:
            gauges.redis_up.set(1)
            gauges.active_jobs.set(load.jobs)
            gauges.queued_job_words.set(load.words)
            gauges.workers.set(load.workers)
            for event, count in load.events.items():
                gauges.job_events.labels(event).set(count)
    return Response(generate_latest(gauges.registry), media_type="text/plain; version=0.0.4")
