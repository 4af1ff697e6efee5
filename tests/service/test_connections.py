"""Clients that connect, and then send or read too little."""

import json
import resource
import select
import socket
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.support import Server, chat, eventually

LIVE = b"GET /health/live HTTP/1.1\r\nHost: x\r\n\r\n"
DESCRIPTORS = 64


@pytest.fixture(scope="module")
def hasty(tmp_path_factory):
    arguments = "--model", "salience", "--api-key", "k", "--max-read-seconds", 2
    with Server(tmp_path_factory.mktemp("hasty"), *arguments) as running:
        yield running


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=60)


def is_held(server, client):
    own = psutil.Process(server.process.pid).net_connections()
    return client.getsockname() in [connection.raddr for connection in own]


def test_a_socket_that_never_finishes_a_request_is_closed(hasty):
    with ExitStack() as stack:
        silent, *dribbling, kept = (stack.enter_context(connect(hasty)) for _ in range(5))
        for client in (dribbling[1], kept):
            client.sendall(LIVE)
            eventually(lambda client=client: client.recv(4096).endswith(b"}"))
        for client in dribbling[:2]:
            client.sendall(b"GET / HTTP/1.1\r\nX-Slow: ")
        dribbling[2].sendall(b"POST /v1/jobs HTTP/1.1\r\nHost: x\r\nContent-Length: 9999\r\n\r\n")
        assert dribbling[2].recv(12) == b"HTTP/1.1 401"

        def are_closed():
            for client in dribbling:
                with suppress(OSError):
                    client.send(b"a")
            return not any(is_held(hasty, client) for client in (silent, *dribbling))

        eventually(are_closed, 60)
        kept.sendall(LIVE)
        assert kept.recv(12) == b"HTTP/1.1 200"


def test_a_stalled_download_is_closed_and_a_slow_one_is_not(hasty):
    body = json.dumps({"messages": chat("The van hit it. " * 1000), "explain": True}).encode()
    request = b"POST /v1/resolve HTTP/1.0\r\nAuthorization: Bearer k\r\n"
    request += b"Content-Length: %d\r\n\r\n%s" % (len(body), body)
    with connect(hasty) as stalled, connect(hasty) as slow:
        for client in (stalled, slow):
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
            client.sendall(request)
        pieces = []
        with slow.makefile("rb") as answer:
            while piece := answer.read(2**16):
                pieces.append(piece)
                time.sleep(0.25)
        assert len(pieces) > 12 and json.loads(b"".join(pieces).partition(b"\r\n\r\n")[2])
        assert select.select([stalled], [], [], 60)[0]
        eventually(lambda: not is_held(hasty, stalled), 60)


def test_idle_sockets_use_up_neither_the_descriptors_nor_the_log(tmp_path):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))

    arguments = "--model", "salience", "--max-read-seconds", 3600
    with Server(tmp_path, *arguments, preexec_fn=few_descriptors) as server, ExitStack() as stack:
        for number in range(3 * DESCRIPTORS):
            stack.enter_context(connect(server)).sendall(b"GET /" if number % 2 else b"\0\r\n\r\n")
        with connect(server) as client:
            client.sendall(LIVE)
            assert client.recv(12) == b"HTTP/1.1 200"
        assert len(server.log().splitlines()) < 30
