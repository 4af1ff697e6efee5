"""`dialcoref serve`, `dialcoref worker` and `dialcoref prepare`"""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

import typer

from dialcoref.service.cli import options
from dialcoref.service.cli.options import option
from dialcoref.service.logs import log_as_json
from dialcoref.service.settings import ROOT_PATH, Limits, Settings

NoRewriter = Annotated[
    bool, option("no-rewriter", "Leave the rewriter out. `/v1/rewrite` then answers 501.")
]


def _checked_url(url: str | None) -> str | None:
    from dialcoref.service.jobs.connection import connect

    try:
        return url if url and connect(url) else None
    except ValueError:
        # The error would quote the URL, password and all.
        raise typer.BadParameter(
            "expected a URL such as redis://localhost:6379/0 or redis+sentinel://a,b,c/service, "
            "with no options but those of redis-py",
            param_hint="--redis-url",
        ) from None


def serve(
    host: Annotated[str, option("host", "0.0.0.0 listens on all interfaces.")] = "127.0.0.1",
    # Kubernetes sets DIALCOREF_PORT itself, for a service of that name.
    port: Annotated[
        int,
        option("port", "Or DIALCOREF_HTTP_PORT.", envvar="DIALCOREF_HTTP_PORT", min=0, max=65535),
    ] = 8000,
    api_key: Annotated[
        list[str] | None,
        option("api-key", "Require this bearer key. Give several by repeating it, or with commas."),
    ] = None,
    redis_url: options.RedisUrl = None,
    model: options.Model = "base",
    device: options.Device = "auto",
    precision: options.Precision = None,
    threads: options.Threads = None,
    cache_dir: options.CacheDir = None,
    cache_mb: Annotated[
        int, option("cache-mb", "Memory for reusing work on dialogues.", min=0)
    ] = 64,
    max_body_bytes: Annotated[
        int, option("max-body-bytes", "Of a dialogue request.", min=1)
    ] = Limits.max_body_bytes,
    max_messages: Annotated[
        int, option("max-messages", "In one dialogue.", min=1)
    ] = Limits.max_messages,
    max_words: Annotated[int, option("max-words", "In one dialogue.", min=1)] = Limits.max_words,
    max_queued_tokens: Annotated[
        int, option("max-queued-tokens", "Subwords waiting for the model.", min=1)
    ] = Limits.max_queued_tokens,
    max_open_requests: Annotated[
        int, option("max-open-requests", "At one time.", min=1)
    ] = Limits.max_open_requests,
    max_upload_bytes: Annotated[
        int, option("max-upload-bytes", "Of a job's file.", min=1)
    ] = Limits.max_upload_bytes,
    max_queued_job_words: Annotated[
        int, option("max-queued-job-words", "In all live jobs.", min=1)
    ] = Limits.max_queued_job_words,
    job_expiry_seconds: Annotated[
        int, option("job-expiry-seconds", "How long an ended job is kept.", min=1)
    ] = Limits.job_expiry_seconds,
    max_read_seconds: Annotated[
        int, option("max-read-seconds", "How long a request or a download may stall.", min=1)
    ] = Limits.max_read_seconds,
    max_job_document_words: Annotated[
        int, option("max-job-document-words", "In one document of a job.", min=1)
    ] = Limits.max_job_document_words,
    max_job_documents: Annotated[
        int, option("max-job-documents", "In one job.", min=1)
    ] = Limits.max_job_documents,
    drain_seconds: Annotated[
        int, option("drain-seconds", "How long a stop waits for open requests.", min=0)
    ] = 120,
    root_path: Annotated[
        str, option("root-path", "The prefix that a proxy strips, such as /coref.")
    ] = "",
    no_rewriter: NoRewriter = False,
) -> None:
    """Run the HTTP API and the playground."""
    from dialcoref.service.api import app

    keys = tuple(key for given in api_key or () for key in given.replace(",", " ").split())
    if api_key and not keys:
        raise typer.BadParameter(
            "it is empty, which would leave the server open", param_hint="--api-key"
        )
    if not ROOT_PATH.fullmatch(root_path := root_path.rstrip("/")):
        raise typer.BadParameter("expected a path such as /coref", param_hint="--root-path")
    limits = Limits(
        max_body_bytes=max_body_bytes,
        max_messages=max_messages,
        max_words=max_words,
        max_queued_tokens=max_queued_tokens,
        max_open_requests=max_open_requests,
        max_upload_bytes=max_upload_bytes,
        max_queued_job_words=max_queued_job_words,
        job_expiry_seconds=job_expiry_seconds,
        max_read_seconds=max_read_seconds,
        max_job_document_words=max_job_document_words,
        max_job_documents=max_job_documents,
    )
    settings = Settings(limits, keys, _checked_url(redis_url), not no_rewriter, root_path)
    log_as_json()
    choice = options.model_choice(model, device, precision, threads, cache_dir, cache_mb)
    app.serve(choice, settings, host, port, drain_seconds)


def worker(
    redis_url: options.RedisUrl = "redis://localhost:6379/0",
    model: options.Model = "base",
    device: options.Device = "auto",
    precision: options.Precision = None,
    threads: options.Threads = None,
    cache_dir: options.CacheDir = None,
) -> None:
    """Annotate the documents of queued jobs. Run as many as you like, with the server's model."""
    from dialcoref.model.loading import load
    from dialcoref.service.heap import settle_heap
    from dialcoref.service.jobs.store import UnsupportedRedisError
    from dialcoref.service.jobs.worker import Worker

    if not (url := _checked_url(redis_url)):
        raise typer.BadParameter("a worker needs Redis", param_hint="--redis-url")
    log_as_json()
    choice = options.model_choice(model, device, precision, threads, cache_dir)
    loaded = load(replace(choice, warms_up=True))
    settle_heap()
    try:
        if not Worker(loaded, url).run():
            raise typer.Exit(1)
    except UnsupportedRedisError as error:
        raise typer.BadParameter(str(error), param_hint="--redis-url") from None


def prepare(
    model: options.Model = "base",
    device: options.Device = "auto",
    precision: options.Precision = None,
    cache_dir: options.CacheDir = None,
    no_rewriter: NoRewriter = False,
) -> None:
    """Download and merge a model now, for an offline or read-only host. It needs no GPU."""
    from dialcoref.model.loading import prepare_choice

    choice = options.model_choice(model, device, precision, None, cache_dir)
    for path in prepare_choice(replace(choice, rewrites=not no_rewriter)):
        print(path)
