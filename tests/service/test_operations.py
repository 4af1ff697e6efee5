"""Errors, limits, load, keys, logs and the OpenAPI document."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from tests.support import Redis, Server, chat, environment, eventually, run, small_talk


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    limits = ["--max-body-bytes", 2000, "--max-messages", 3, "--max-words", 10]
    arguments = ["--model", "salience", "--api-key", "old,new", *limits]
    with Server(tmp_path_factory.mktemp("guarded"), *arguments) as running:
        running.http.headers["Authorization"] = "Bearer new"
        yield running


@pytest.mark.parametrize(
    ("body", "status", "type", "named"),
    [
        (b'{"messages": [', 400, "malformed-request", {}),
        (b"\xff\xfe{}", 400, "malformed-request", {}),
        (b'{"messages": [{"text": "Hi"}]}', 422, "invalid-field", {"field": "messages[0]"}),
        (b"{}", 422, "invalid-field", {"field": "messages"}),
        (b'{"messages": [{"content": 3}]}', 422, "invalid-field", {"field": "messages[0].content"}),
        (b'{"messages": [], "offsets": "bytes"}', 422, "invalid-field", {"field": "offsets"}),
        (json.dumps({"messages": chat(*"abcd")}), 422, "limit-exceeded", {"limit": "max_messages"}),
        (json.dumps({"messages": chat("a " * 11)}), 422, "limit-exceeded", {"limit": "max_words"}),
        (b" " * 2001, 413, "body-too-large", {"limit": "max_body_bytes"}),
        ([b" " * 1500] * 2, 413, "body-too-large", {"limit": "max_body_bytes"}),
    ],
)
def test_errors_are_problem_details(guarded, body, status, type, named):
    response = guarded.http.post(
        "/v1/resolve", content=iter(body) if isinstance(body, list) else body
    )
    assert (response.status_code, response.headers["content-type"]) == (
        status,
        "application/problem+json",
    )
    assert (
        response.json().items()
        >= {"type": f"urn:dialcoref:{type}", "status": status, **named}.items()
    )


def test_routing_errors_are_problem_details_too(guarded):
    assert guarded.http.get("/nowhere").json()["type"] == "urn:dialcoref:not-found"
    wrong_method = guarded.http.get("/v1/resolve")
    assert wrong_method.json()["status"] == 405 and "POST" in wrong_method.headers["allow"]


def test_info_shows_the_limits(guarded, server):
    assert guarded.http.get("/v1/info").json()["limits"]["max_words"] == 10
    limits = server.http.get("/v1/info").json()["limits"]
    assert limits["max_messages"] >= 5000 and limits["max_words"] >= 50_000


def test_keys_guard_all_but_health_and_pages(guarded):
    def status(method, path, key=None):
        headers = {"Authorization": key.encode()} if key else {}
        return httpx.request(
            method, guarded.url + path, headers=headers, trust_env=False
        ).status_code

    for route in (
        "POST /v1/resolve",
        "POST /v1/rewrite",
        "POST /v1/jobs",
        "GET /v1/jobs/1",
        "GET /v1/jobs/1/result",
        "DELETE /v1/jobs/1",
        "GET /metrics",
        "POST /playground/view",
    ):
        assert status(*route.split()) == 401, route
    keys = ["Bearer old", "bearer new", "Bearer ne", "Basic new", "Bearer é", "Bearer"]
    assert [status("GET", "/v1/info", key) for key in keys] == [200, 200, 401, 401, 401, 401]
    assert {status("GET", path) for path in ("/health/live", "/health/ready", "/", "/docs")} == {
        200
    }


def test_logs_are_json_with_request_ids_and_no_dialogue(guarded):
    messages = chat(("Zebedee", "My secret is marzipan"))
    sent = guarded.http.post(
        "/v1/resolve", json={"messages": messages}, headers={"X-Request-ID": "t-1"}
    )
    guarded.http.post("/v1/resolve", json={"messages": messages, "offsets": "marzipan"})
    odd = guarded.http.get("/marzipan?q=marzipan", headers={"X-Request-ID": 'mar "zipan'})
    eventually(lambda: odd.headers["x-request-id"] in guarded.log())
    entries = {e.get("request_id"): e for e in map(json.loads, guarded.log().splitlines())}
    assert sent.headers["x-request-id"] == "t-1" and entries["t-1"]["route"] == "/v1/resolve"
    for shown in (guarded.log(), guarded.http.get("/metrics").text):
        assert "zipan" not in shown and "Zebedee" not in shown


def test_metrics_count_stages_and_cache_hits(server):
    turns = chat(*small_talk(41, salt=500))
    server.post("resolve", turns[:40])
    hits = server.metric("cache_hits_total")
    server.post("resolve", turns)
    assert server.metric("cache_hits_total") == hits + 1
    for stage in ("tokenise", "queue", "inference", "answer"):
        assert server.metric(f'stage_seconds_count{{stage="{stage}"}}') >= 2


def test_a_long_request_starves_nobody_and_is_dropped_when_abandoned(server):
    body = json.dumps({"messages": chat(*small_talk(4000))}).encode()
    with socket.create_connection(("127.0.0.1", server.port)) as client:
        client.sendall(
            b"POST /v1/resolve HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s"
            % (len(body), body)
        )
        eventually(lambda: server.metric("queue_tokens") > 40_000)
        assert server.post("resolve", chat("The lamp broke."))["entities"]
        assert server.http.get("/health/ready").status_code == 200
        refused = server.http.post("/v1/resolve", json={"messages": chat(*small_talk(300))})
        assert (refused.status_code, refused.json()["limit"]) == (429, "max_queued_tokens")
        assert int(refused.headers["retry-after"]) >= 1
        assert server.metric("queue_tokens") > 30_000
    eventually(lambda: server.metric('refusals_total{reason="client-gone"}'))
    assert server.metric("queue_tokens") == 0
    assert server.metric('refusals_total{reason="overloaded"}') == 1


def test_stalled_bodies_hold_no_place_and_time_out(tmp_path):
    limits = "--max-open-requests", 2, "--max-read-seconds", 3
    with Server(tmp_path, "--model", "salience", *limits) as server, ExitStack() as stack:
        stalled = [
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            for _ in range(8)
        ]
        for client in stalled:
            client.sendall(b"POST /v1/resolve HTTP/1.1\r\nHost: x\r\nContent-Length: 99\r\n\r\n{")
        assert server.post("resolve", chat("The lamp broke."))["entities"]
        assert {client.recv(12) for client in stalled} == {b"HTTP/1.1 408"}


BREAKABLE = """
import pathlib, sys
from dialcoref.model.runtime.onnx_backend import OnnxBackend
from dialcoref.service.cli.main import main
broken, encode = pathlib.Path(sys.argv.pop(1)), OnnxBackend.encode
factor = lambda: float("nan") if broken.exists() else 1
OnnxBackend.encode = lambda *given: [vectors * factor() for vectors in encode(*given)]
main()
"""


def test_a_model_that_keeps_failing_is_not_ready_until_it_works_again(tmp_path):
    command = [sys.executable, "-c", BREAKABLE, tmp_path / "broken", "serve"]
    with Server(tmp_path, "--model", "small", command=command) as server:
        (tmp_path / "broken").touch()
        for number in range(3):
            server.post("resolve", chat(f"Lamp {number} broke."), 500)
        assert not server.is_ready()
        at_start = subprocess.run(
            [*command, "--model", "small", "--port", "0"], capture_output=True
        )
        assert at_start.returncode == 1 and b"a known sentence wrong" in at_start.stderr
        (tmp_path / "broken").unlink()
        assert server.is_ready()


def test_sigterm_drains(tmp_path, resolver):
    with Server(tmp_path, "--device", "cpu") as server, ThreadPoolExecutor() as pool:
        answer = pool.submit(server.post, "resolve", chat(*small_talk(200)))
        eventually(lambda: server.metric("queue_requests"))
        server.process.terminate()
        assert answer.result()["entities"]
        assert server.process.wait(60) == 0


def test_without_the_rewriter_only_rewriting_is_refused(tmp_path):
    variables = environment(DIALCOREF_NO_REWRITER="1", DIALCOREF_CACHE_DIR=str(tmp_path / "cache"))
    with Server(tmp_path, "--model", "small", env=variables) as server:
        refused = server.post("rewrite", chat("The lamp broke.", "Fix it."), 501)
        assert refused["type"] == "urn:dialcoref:no-rewriter"
        assert "--no-rewriter" in refused["detail"]
        assert server.post("resolve", chat("The lamp broke."))["entities"]
        assert server.http.get("/v1/info").json()["rewriter"] is False
    (prepared,) = [path for path in (tmp_path / "cache").iterdir() if path.is_dir()]
    options = "--model", "small", "--no-rewriter", "--cache-dir", prepared.parent
    assert run("prepare", *options).stdout.split() == [str(prepared)]


def test_a_server_that_cannot_start_says_why(guarded, tmp_path):
    assert "in use" in run("serve", "--model", "salience", "--port", guarded.port, status=1).stderr
    assert "neither a shipped model" in run("serve", "--model", tmp_path, status=1).stderr
    failed = run("serve", "--port", 0, "--device", "cuda", status=1, CUDA_VISIBLE_DEVICES="-1")
    assert "no NVIDIA GPU" in failed.stderr


def test_the_openapi_document_matches_the_server(tmp_path):
    with (
        Redis(tmp_path) as redis,
        Server(
            tmp_path, "--model", "salience", "--redis-url", redis.url, "--api-key", "k"
        ) as server,
    ):
        (tmp_path / "schemathesis.toml").write_text(
            # Any bytes fit the schema of a job's file, but few are a corpus.
            '[[operations]]\ninclude-path = "/v1/jobs"\n'
            "checks.positive_data_acceptance.expected-statuses = [202, 422]\n"
        )
        options = [
            "--checks",
            "all",
            # Deleting a live job cancels it, and it can then still be read.
            *("--exclude-checks", "use_after_free"),
            "--max-examples",
            "25",
            "--seed",
            "1",
            "-H",
            "Authorization: Bearer k",
        ]
        command = [
            sys.executable,
            "-m",
            "schemathesis.cli",
            "run",
            f"{server.url}/openapi.json",
            *options,
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "passed" in done.stdout, done.stdout + done.stderr
