"""Redis as it is really run: with access rules, eviction, replicas and sentinels."""

import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
import redis

from dialcoref.service.jobs.store import JobStore, NewJob
from tests.service.cluster import TEXT, corpus
from tests.support import Process, Redis, eventually, free_port, program, run

TASKS = "dialcoref:v1:tasks:salience"


def port_of(server):
    return urlsplit(server.url).port


@pytest.fixture
def replica(cluster, tmp_path):
    (tmp_path / "replica").mkdir()
    cluster.redis.client.config_set("repl-diskless-sync-delay", 0)
    with Redis(tmp_path / "replica") as second:
        second.client.replicaof("127.0.0.1", port_of(cluster.redis))
        eventually(lambda: second.client.info("replication")["master_link_status"] == "up")
        yield second


def test_a_managed_redis_without_info_and_with_options_in_its_url(cluster):
    client = cluster.redis.client
    client.execute_command(*"ACL SETUSER app on >pw ~* +@all -@dangerous".split())
    cluster.redis.url = cluster.redis.url.replace("//", "//app:pw@")
    cluster.redis.url += "?protocol=3&decode_responses=true"
    api, _ = cluster.serve(), cluster.worker()
    cluster.assert_whole(cluster.submit(corpus(TEXT, TEXT)))
    assert api.log().count("INFO is refused") == 1
    client.config_set("maxmemory", 1)
    assert cluster.submit(corpus(TEXT), 429)["limit"] == "maxmemory"


@pytest.mark.parametrize("url", ["redis://:marzipan@localhost?colour=red", "redis+sentinel://a,b"])
def test_a_bad_url_is_refused_and_not_shown(url):
    said = run("worker", "--model", "salience", "--redis-url", url, status=2).stderr
    assert "expected a URL" in said and "marzipan" not in said


def test_a_worker_that_stops_on_an_error_says_so(cluster):
    cluster.redis.client.xadd(TASKS, {"written by": "another program"})
    worker = cluster.worker()
    assert worker.process.wait(120) == 1 and "KeyError" in worker.log()


def test_a_policy_that_evicts_is_warned_of(cluster, caplog):
    JobStore(cluster.redis.url).check_server()
    assert not caplog.text
    cluster.redis.client.config_set("maxmemory-policy", "volatile-lru")
    api, worker = cluster.serve(), cluster.worker()
    eventually(lambda: "volatile-lru" in api.log() and "volatile-lru" in worker.log())


@pytest.mark.parametrize("lost", ["an entry", "the stream"])
def test_lost_tasks_are_queued_again(cluster, lost):
    cluster.serve()
    job, client = cluster.submit(corpus(TEXT, TEXT)), cluster.redis.client
    client.delete(TASKS) if lost == "the stream" else client.xdel(TASKS, client.xrange(TASKS)[0][0])
    cluster.worker()
    cluster.assert_whole(job)


def test_only_lost_tasks_are_queued_again_however_busy_the_queue(cluster):
    new = NewJob("salience", "salience", "jsonl", "jsonl", "", [("d0", corpus(TEXT), 7)])
    store, client = cluster.store, cluster.redis.client
    lost, handed_back, waiting = (store.submit(new, 100, 60).id for _ in range(3))
    client.xdel(TASKS, client.xrange(TASKS)[0][0])
    store.hand_back(store.next_task("salience"))
    for id in (lost, handed_back, waiting) * 2:
        store.take_up(id, "salience")
    queued = [fields[b"job"].decode() for _, fields in client.xrange(TASKS)]
    assert queued == [waiting, handed_back, lost]


class Endpoint(socketserver.ThreadingTCPServer):
    """As a managed Redis' name: new connections go to the primary, and old ones stay."""

    daemon_threads = True

    def __init__(self, primary):
        super().__init__(("127.0.0.1", 0), None)
        self.primary = primary
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, client, _):
        def relay(source, target):
            with suppress(OSError):
                while data := source.recv(2**16):
                    target.sendall(data)
                target.shutdown(socket.SHUT_RDWR)

        with socket.create_connection(("127.0.0.1", port_of(self.primary))) as server:
            threading.Thread(target=relay, args=(server, client), daemon=True).start()
            relay(client, server)


def test_a_demoted_primary_is_left(cluster, replica):
    with Endpoint(cluster.redis) as endpoint:
        first = cluster.redis
        direct, first.url = first.url, f"redis://127.0.0.1:{endpoint.server_address[1]}"
        cluster.serve(), cluster.worker()
        first.url = direct
        cluster.assert_whole(cluster.submit(corpus(TEXT)))
        replica.client.replicaof("NO", "ONE")
        endpoint.primary = replica
        first.client.replicaof("127.0.0.1", port_of(replica))
        cluster.wait(cluster.submit(corpus(TEXT)), status="done")
        endpoint.shutdown()


def test_sentinels_lead_to_the_new_primary(cluster, replica, tmp_path):
    port, settings = free_port(), tmp_path / "sentinel.conf"
    settings.write_text(
        f"bind 127.0.0.1\nport {port}\nrequirepass watch\ndir {tmp_path}\n"
        f"sentinel monitor jobs 127.0.0.1 {port_of(cluster.redis)} 1\n"
        "sentinel down-after-milliseconds jobs 2000\nsentinel failover-timeout jobs 5000\n"
    )
    command = [program("redis-server", "valkey-server"), settings, "--sentinel"]
    with Process(command, tmp_path / "sentinel.log"):
        sentinel = redis.Redis("127.0.0.1", port, password="watch")
        eventually(lambda: sentinel.sentinel_slaves("jobs"))
        hosts = f"127.0.0.1:{free_port()},127.0.0.1:{port}"
        cluster.redis.url = f"redis+sentinel://{hosts}/jobs/0?sentinel_password=watch"
        cluster.serve(), cluster.worker()
        cluster.assert_whole(cluster.submit(corpus(TEXT)))
        cluster.redis.kill()
        eventually(lambda: sentinel.sentinel_master("jobs")["port"] == port_of(replica))
        cluster.wait(cluster.submit(corpus(TEXT)), status="done")
