"""Jobs against a real Redis, with real workers that are killed, restarted and poisoned."""

import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from urllib.parse import urljoin

import psutil
import pytest

from dialcoref.model.loading import ModelChoice, load
from dialcoref.service.jobs import worker as worker_module
from dialcoref.service.jobs.store import NewJob, Task
from dialcoref.ua_format.writing import document_text
from tests.service.cluster import TEXT, corpus
from tests.support import ROOT, Server, chat, eventually, free_port, run


def test_remote_and_local_annotation_are_the_same_bytes(cluster, tmp_path, resolver):
    (tmp_path / "in").mkdir()
    for format in ("conllua", "conllu", "conll", "jsonl", "txt"):
        run("convert", ROOT / "service/playground/examples.txt", "-o", tmp_path / f"in/a.{format}")
    (tmp_path / "in/bad.jsonl").write_text(corpus(TEXT) + "{oops}\n")
    api = cluster.serve("--api-key", "k", model="base")
    cluster.worker("base"), cluster.worker("base")
    remote = ["annotate", tmp_path / "in", "-o", tmp_path / "remote", "--server", api.url]
    remote += ["--cache-dir", tmp_path / "cache"]
    assert "--api-key" in run(*remote, status=1).stderr
    first = run(*remote, "--api-key", "k", status=1)
    assert "bad.jsonl, line 2" in first.stderr and "5 annotated, 1 failed" in first.stderr
    assert "5 skipped" in run(*remote, "--api-key", "k", status=1).stderr
    run("annotate", tmp_path / "in", "-o", tmp_path / "local", status=1)
    files = [
        {p.name: p.read_bytes() for p in (tmp_path / side).iterdir()}
        for side in ("local", "remote")
    ]
    assert len(files[0]) == 5 and files[0] == files[1]


def test_a_job_from_queued_to_erased(cluster):
    http = cluster.serve().http
    job = cluster.submit(corpus(TEXT, TEXT), to="conll-ua")
    path = f"/v1/jobs/{job['id']}"
    assert (job["status"], job["total"], http.get(f"{path}/result").status_code) == (
        "queued",
        2,
        409,
    )
    assert cluster.api.metric("jobs_queued_words") == 14
    cluster.worker()
    cluster.wait(job, status="done")
    assert http.get(f"{path}/result").text.startswith("# global.columns")
    assert cluster.api.metric('job_events{event="document_done"}') == 2
    assert [http.delete(path).status_code, http.get(path).status_code] == [204, 404]


def test_bad_and_oversized_files_and_a_full_queue_are_refused(cluster):
    cluster.serve("--max-upload-bytes", 1000, "--max-queued-job-words", 20)
    assert cluster.submit(corpus(TEXT) + "{oops}", 422)["line"] == 2
    assert cluster.submit(" " * 1001, 413)["limit"] == "max_upload_bytes"
    assert cluster.submit(corpus(TEXT * 3), 422)["limit"] == "max_queued_job_words"
    assert cluster.submit(corpus(TEXT), 422, to="pdf")["field"] == "to"
    job = cluster.submit(corpus(TEXT, TEXT))
    assert cluster.submit(corpus(TEXT), 429)["limit"] == "max_queued_job_words"
    cluster.api.http.delete(f"/v1/jobs/{job['id']}")
    cluster.submit(corpus(TEXT))


def test_a_cancelled_job_stops_and_ended_jobs_expire(cluster):
    http = cluster.serve("--job-expiry-seconds", 3).http
    worker = cluster.worker()
    cancelled, later = cluster.submit(corpus("STALL", TEXT, TEXT)), cluster.submit(corpus(TEXT))
    cluster.wait(cancelled, status="running")
    http.delete(f"/v1/jobs/{cancelled['id']}")
    cluster.wait(cancelled, status="cancelled", done=0)
    cluster.open_gate()
    eventually(lambda: http.get(f"/v1/jobs/{later['id']}/result").status_code == 404)
    assert worker.log().count("document done") == 1
    assert not cluster.redis.client.keys("dialcoref:v1:job:*")


def test_a_worker_killed_mid_document(cluster):
    cluster.serve()
    worker, job = cluster.worker(), cluster.submit(corpus(TEXT, f"STALL. {TEXT}", TEXT))
    cluster.wait_until_claimed(job, 1)
    worker.kill()
    cluster.open_gate()
    cluster.worker()
    cluster.assert_whole(job)


def test_a_stopped_worker_hands_its_document_back(cluster):
    cluster.serve()
    worker, job = cluster.worker(), cluster.submit(corpus(f"STALL. {TEXT}"))
    cluster.wait_until_claimed(job, 0)
    worker.process.terminate()
    eventually(lambda: "Stopping." in worker.log())
    cluster.open_gate()
    assert worker.process.wait(60) == 0
    assert (cluster.store.job(job["id"]).done, cluster.tasks()) == (0, ([0], []))
    cluster.worker()
    cluster.assert_whole(job)


def test_redis_killed_and_restarted_mid_job(cluster):
    http = cluster.serve().http
    worker, job = cluster.worker(), cluster.submit(corpus(TEXT, f"STALL. {TEXT}", TEXT))
    cluster.wait_until_claimed(job, 1)
    cluster.redis.kill()
    cluster.open_gate()
    assert http.get(f"/v1/jobs/{job['id']}").status_code == 503
    eventually(lambda: "Waiting for Redis" in worker.log())
    cluster.redis.start()
    cluster.assert_whole(job)


def test_the_client_rides_out_an_api_restart(cluster, tmp_path):
    api, _ = cluster.serve(), cluster.worker()
    (tmp_path / "in.jsonl").write_text(corpus(TEXT, f"STALL. {TEXT}"))
    with ThreadPoolExecutor() as pool:
        client = pool.submit(
            run, "annotate", tmp_path / "in.jsonl", "-o", tmp_path / "out", "--server", api.url
        )
        eventually(lambda: api.metric('requests_total{method="GET",route="/v1/jobs/{id}"'))
        api.kill()
        cluster.open_gate()
        api.start()
        client.result()
    assert (tmp_path / "out").read_text().count('"name": "The van"') == 2


def test_tasks_delivered_many_times_count_once(cluster):
    cluster.serve()
    job = cluster.submit(corpus(f"STALL. {TEXT}", TEXT))
    for index in (1, 1, 0, 0):
        cluster.redis.client.xadd("dialcoref:v1:tasks:salience", {"job": job["id"], "index": index})
    cluster.worker(), cluster.worker()
    eventually(lambda: cluster.tasks()[1] == [0, 0])
    cluster.open_gate()
    cluster.assert_whole(job)
    cluster.store.finish(Task(b"", "salience", job["id"], 0, 1), "late")
    cluster.assert_whole(job)
    eventually(lambda: cluster.tasks() == ([], []))


def test_documents_that_raise_or_kill_their_worker_spoil_no_other(cluster):
    cluster.serve()
    worker, job = cluster.worker(), cluster.submit(corpus(TEXT, "RAISE marzipan", "DIE", TEXT))
    for _ in range(worker_module.MAX_ATTEMPTS):
        assert worker.process.wait(120) == 9
        worker.start()
    errors = cluster.wait(job, status="failed", done=2, failed=2)["errors"]
    assert [error["document"] for error in errors] == ["d1", "d2"] and "died" in errors[1]["detail"]
    assert cluster.result(job) == [("d0", True), ("d1", False), ("d2", False), ("d3", True)]
    assert "ValueError" in worker.log() and "marzipan" not in worker.log()


def worker_named(name, url):
    return worker_module.Worker(replace(load(ModelChoice("salience")), name=name), url)


@pytest.mark.parametrize("name", ["other-11", "old-10", "old-9", "old"])
def test_a_job_whose_model_no_worker_runs_fails_instead_of_mixing(cluster, monkeypatch, name):
    new = NewJob("old-10", "0123", "jsonl", "jsonl", "", [("d0", corpus(TEXT), 7)])
    job = cluster.store.submit(new, 100, 60)
    worker = worker_named(name, cluster.redis.url)
    worker.sweep()
    assert cluster.store.job(job.id).status == "queued"
    monkeypatch.setattr(worker_module, "_ORPHANED_SECONDS", 0)
    worker.sweep()
    assert "old-10" in cluster.store.job(job.id).errors[0].detail


@pytest.mark.parametrize("format", ["jsonl", "conll-ua", "csv"])
def test_a_half_done_job_is_done_again_by_the_next_release_of_its_model(
    cluster, monkeypatch, format
):
    documents = [(f"d{n}", line, 7) for n, line in enumerate(corpus(TEXT, TEXT).splitlines(True))]
    old, fresh = (
        cluster.store.submit(NewJob(name, digest, "jsonl", format, "", documents), 100, 60)
        for name, digest in (("salience-9", "0123"), ("salience", "salience"))
    )
    unannotated = document_text(cluster.store.document(old.id, 0), format)
    cluster.store.finish(Task(b"", "0123", old.id, 0, 1), unannotated)
    monkeypatch.setattr(worker_module, "_ORPHANED_SECONDS", -1)
    worker_named("salience-10", cluster.redis.url).sweep()
    cluster.store.finish(Task(b"", "0123", old.id, 1, 1), "from a worker that woke up late")
    cluster.worker()
    eventually(lambda: not cluster.store.active_jobs())
    assert cluster.store.job(old.id).model == "salience-10"
    assert b"".join(cluster.store.result(old.id)) == b"".join(cluster.store.result(fresh.id))


def test_a_full_redis_takes_no_job_and_can_be_freed(cluster):
    http, client = cluster.serve().http, cluster.redis.client
    ended = cluster.submit(corpus(TEXT))
    with cluster.worker():
        cluster.wait(ended, status="done")
    live = cluster.submit(corpus(TEXT))
    client.config_set("maxmemory", 2**23)
    assert cluster.submit(corpus(TEXT * 20_000), 413)["limit"] == "maxmemory"
    client.setrange("another tenant", 2**22, "x")
    assert cluster.submit(corpus(TEXT * 3000), 429)["limit"] == "maxmemory"
    client.config_set("maxmemory", 1)
    assert cluster.result(ended) == [("d0", True)]
    assert http.delete(f"/v1/jobs/{live['id']}").status_code == 204
    cluster.wait(live, status="cancelled")
    assert [http.delete(f"/v1/jobs/{job['id']}").status_code for job in (ended, live)] == [204, 204]
    assert not client.keys("dialcoref:v1:job:*")


@pytest.mark.parametrize("framing", ["length", "chunks", "a length that fits the part", "whole"])
def test_an_abandoned_upload_is_no_job(cluster, framing):
    api = cluster.serve()
    part = (
        b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
        + corpus(TEXT).encode()
    )
    head = b"POST /v1/jobs HTTP/1.1\r\nHost: x\r\nContent-Type: multipart/form-data; boundary=b\r\n"
    part += b"\r\n--b--\r\n" * (framing == "whole")
    if framing == "chunks":
        sent = head + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n" % (len(part), part)
    else:
        sent = head + b"Content-Length: %d\r\n\r\n%s" % (
            len(part) + 500 * (framing == "length"),
            part,
        )
    with socket.create_connection(("127.0.0.1", api.port)) as client:
        client.sendall(sent)
    eventually(lambda: api.metric('requests_total{method="POST",route="/v1/jobs"'))
    assert not cluster.store.active_jobs()


def test_huge_documents_and_many_empty_ones_are_refused_in_little_memory(cluster):
    api = cluster.serve("--max-job-documents", 50)
    assert cluster.submit(corpus(*[""] * 51), 422)["limit"] == "max_job_documents"
    server = psutil.Process(api.process.pid)
    for process in (server, *server.children()):
        cap = process.memory_info().data + 400 * 2**20
        process.rlimit(psutil.RLIMIT_DATA, (cap, cap))
    assert cluster.submit(corpus("a b, " * 3_600_000), 422)["limit"] == "max_job_document_words"
    nested = "# entities = inline\nA: " + "{a " * 5000 + "".join(f"b|{n}}} " for n in range(5000))
    assert "over 100 mentions" in cluster.submit(nested, 422)["detail"]


def test_with_redis_frozen_chat_is_answered_and_job_routes_give_up(cluster):
    # Redis' own client would wait for ever.
    cluster.redis.url += "?socket_timeout=3600"
    api = cluster.serve()
    path = f"/v1/jobs/{cluster.submit(corpus(TEXT))['id']}"
    cluster.redis.process.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor(40) as pool:
        waiting = [pool.submit(api.http.get, route) for route in (path, f"{path}/result") * 16]
        upload = pool.submit(cluster.submit, corpus(TEXT), 503)
        assert api.post("resolve", chat(TEXT))["entities"] and api.metric("redis_up") == 0
        assert {request.result().status_code for request in waiting} == {503} and upload.result()
    cluster.redis.process.send_signal(signal.SIGCONT)
    eventually(lambda: api.metric("jobs_active") == 1)


def test_an_upload_that_gets_no_processor_is_refused_and_the_next_is_checked(cluster):
    api = cluster.serve("--max-read-seconds", 1)
    upload = partial(api.http.post, "/v1/jobs", files={"file": corpus(TEXT).encode()})
    eventually(lambda: upload().is_success)
    children = psutil.Process(api.process.pid).children()
    (checker,) = [c for c in children if c.status() != "zombie" and "spawn" in str(c.cmdline())]
    checker.suspend()
    refused = upload()
    assert refused.status_code == 429 and "retry-after" in refused.headers
    eventually(lambda: upload().is_success)
    assert len(cluster.store.active_jobs()) == 2


def test_a_job_is_located_under_the_proxy_s_prefix(cluster):
    def location(**headers):
        made = cluster.api.http.post("/v1/jobs", files={"file": corpus(TEXT)}, headers=headers)
        return made.headers["location"].replace(made.json()["id"], "ID")

    cluster.serve()
    assert location() == location(**{"X-Forwarded-Prefix": "//elsewhere"}) == "/v1/jobs/ID"
    assert location(**{"X-Forwarded-Prefix": "/a/b/"}) == "/a/b/v1/jobs/ID"
    cluster.serve("--root-path", "/coref/")
    assert location() == "/coref/v1/jobs/ID"
    (server,) = cluster.api.http.get("/openapi.json").json()["servers"]
    assert urljoin("http://proxy/coref/openapi.json", server["url"]) == "http://proxy/coref/"


def test_a_job_stored_in_format_1_is_finished(cluster):
    id = "a" * 32
    about = {"model": "salience", "digest": "salience", "input_format": "jsonl", "format": "jsonl"}
    about |= {"header": "", "total": 1, "done": 0, "failed": 0, "expiry": 60, "touched": 0}
    document = {"name:0": "d0", "input:0": corpus(TEXT), "words:0": 7}
    cluster.redis.client.hset(f"dialcoref:v1:job:{id}", mapping=about | document)
    cluster.redis.client.hset("dialcoref:v1:active", id, 7)
    cluster.serve(), cluster.worker()
    cluster.assert_whole({"id": id, "total": 1})


@pytest.mark.parametrize("is_configured", [False, True])
def test_without_redis_only_jobs_are_unavailable(tmp_path, is_configured):
    arguments = ["--redis-url", f"redis://127.0.0.1:{free_port()}"] if is_configured else []
    with Server(tmp_path, "--model", "salience", *arguments) as api:
        response = api.http.post("/v1/jobs", files={"file": corpus(TEXT).encode()})
        assert response.json()["type"] == "urn:dialcoref:jobs-unavailable"
        assert api.post("resolve", chat(TEXT))["entities"] and api.metric("redis_up") == 0


def test_a_job_links_gold_mentions(cluster, tmp_path):
    api, given = cluster.serve(), tmp_path / "given.txt"
    cluster.worker()
    given.write_text("# entities = inline\nA: The van hit {the fence|1}. {It|2} fell on me.\n")
    run("annotate", given, "-o", tmp_path / "linked.txt", "--gold-mentions", "--server", api.url)
    assert "The van hit {the fence|1}. {It|1} fell on me." in (tmp_path / "linked.txt").read_text()
    assert "marks no mentions" in cluster.submit(corpus(TEXT), 422, gold_mentions="true")["detail"]
    assert cluster.submit(corpus(TEXT), 422, gold_mentions="yes")["field"] == "gold_mentions"


def test_a_job_can_leave_the_layers_out(cluster, tmp_path):
    api, given = cluster.serve("--no-rewriter", model="small"), tmp_path / "given.jsonl"
    cluster.worker("small")
    given.write_text(corpus(TEXT))
    run("annotate", given, "-o", tmp_path / "bare.jsonl", "--no-layers", "--server", api.url)
    bare = (tmp_path / "bare.jsonl").read_text()
    assert '"The van"' in bare and '"head"' not in bare
    job = cluster.wait(cluster.submit(corpus(TEXT)), status="done")
    assert '"head"' in api.http.get(f"/v1/jobs/{job['id']}/result").text
    assert cluster.submit(corpus(TEXT), 422, layers="no")["field"] == "layers"
