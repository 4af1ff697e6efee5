"""The Python API, in this process and over HTTP."""

import asyncio
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from dialcoref import (
    AsyncClient,
    Client,
    InvalidRequestError,
    ServiceError,
    UnauthorizedError,
    UnavailableError,
    from_messages,
    read_documents,
)
from dialcoref.service.client import blocking
from tests.support import COMMAND, ROOT, Process, Redis, Server, chat, free_port, small_talk

MESSAGES = chat("Mary met John. It rained, and **the 🎉 van** broke.", "Did they fix it?")


def test_a_client_answers_as_a_resolver_does(server, resolver):
    with Client(server.url, timeout=300) as client:
        assert client.rewrite(iter(MESSAGES), context=["Vans"]) == resolver.rewrite(
            MESSAGES, context="Vans"
        )
        assert client.resolve(iter(MESSAGES)) == resolver.resolve(MESSAGES)
        assert client.resolve(from_messages(MESSAGES)) == resolver.resolve(from_messages(MESSAGES))
        corpus = next(read_documents(ROOT / "examples/shop.conllua"))
        assert client.resolve(corpus).entities == resolver.resolve(corpus).entities


def test_awaiting_leaves_the_event_loop_free(server, resolver):
    async def main():
        async with AsyncClient(server.url, timeout=300) as client:
            slow = asyncio.create_task(resolver.aresolve(chat(*small_talk(90, salt=7))))
            await asyncio.sleep(0)
            assert not slow.done()
            answers = await asyncio.gather(
                client.rewrite(MESSAGES),
                resolver.arewrite(MESSAGES),
                client.resolve(MESSAGES),
                slow,
            )
        return answers[:3]

    rewritten = resolver.rewrite(MESSAGES)
    assert asyncio.run(main()) == [rewritten, rewritten, resolver.resolve(MESSAGES)]


def test_threads_share_a_resolver_and_its_cache(resolver, monkeypatch):
    turns = chat(*small_talk(50, salt=900))
    dialogues = [turns[:count] for count in range(44, 50)]
    alone = [resolver.rewrite(messages) for messages in dialogues]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(resolver.rewrite, dialogues)) == alone
    backend, encoded = resolver._model.backend, []
    encode = backend.encode
    monkeypatch.setattr(backend, "encode", lambda windows: encoded.append(1) or encode(windows))
    resolver.resolve(turns)
    assert len(encoded) == 1


def test_jobs_and_typed_errors(tmp_path):
    (tmp_path / "call.csv").write_text("Orator,Remark\nAl,The van broke. Fix it.\n")
    with Redis(tmp_path) as redis:
        options = ["--model", "salience", "--redis-url", redis.url]
        with Server(tmp_path, *options, "--api-key", "k", "--max-messages", 1) as server:
            with pytest.raises(UnauthorizedError):
                Client(server.url).info()
            client = Client(server.url, api_key="k", timeout=120)
            with pytest.raises(InvalidRequestError) as refused:
                client.rewrite(MESSAGES)
            assert (refused.value.status, refused.value.kind) == (422, "limit-exceeded")
            job = client.submit_job(
                tmp_path / "call.csv", speaker_column="Orator", text_column="Remark"
            )
            with pytest.raises(TimeoutError):
                client.wait_for_job(job.id, timeout=0.2)

            async def finish():
                async with AsyncClient(server.url, api_key="k") as awaited:
                    assert (await awaited.wait_for_job(job.id, timeout=120)).status == "done"
                    return await awaited.job_result(job.id)

            with Process([*COMMAND, "worker", *options], tmp_path / "worker.log"):
                result = json.loads(asyncio.run(finish()))
            assert (result["id"], result["entities"][0]["name"]) == ("call", "The van")
            client.delete_job(job.id)
            with pytest.raises(InvalidRequestError, match="no such job"):
                client.job(job.id)


@contextmanager
def answering(*answers):
    unsent = list(answers)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, retry_after, body = unsent.pop(0)
            self.send_response(status)
            self.send_header("Retry-After", retry_after)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_retry_after_is_honoured_while_it_fits_the_timeout(monkeypatch):
    waits = []
    monkeypatch.setattr(blocking.time, "sleep", waits.append)
    answers = (
        (429, "3", b""),
        (503, "7", b""),
        (200, "", b'{"jobs": true}'),
        (429, "90", b""),
        (200, "", b"<html>"),
    )
    with answering(*answers) as url, Client(url, timeout=60) as client:
        assert (client.info(), waits) == ({"jobs": True}, [3, 7])
        with pytest.raises(UnavailableError) as refused:
            client.info()
        assert (refused.value.retry_after, waits) == (90, [3, 7])
        with pytest.raises(ServiceError, match="no dialcoref server"):
            client.info()


def test_a_silent_or_absent_server_is_unavailable():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port in (silent.getsockname()[1], free_port()):
            with pytest.raises(UnavailableError) as failed:
                Client(f"http://127.0.0.1:{port}", timeout=0.3).rewrite(MESSAGES)
            assert failed.value.status is None
