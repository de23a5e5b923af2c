"""The gateway's own machine lets it down, or a client asks for too much of it."""

import contextlib
import gzip
import json
import os
import re
import resource
import socket
import sqlite3
import subprocess
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from fakes import Held, chunk, read_until
from ports import free_port
from processes import QUESTION, TAZUNA, bearer, eventually, fetch
from replies import ask, error_of, says

CHAT = "/v1/chat/completions"
BODY = json.dumps({"model": "m", "messages": QUESTION}).encode()
HEAD = (
    b"POST /v1/chat/completions HTTP/1.1\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n"
)
UNLIMITED = resource.RLIM_INFINITY


def send(gateway, body, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return fetch(gateway.port, CHAT, body, bearer("editor-key") | headers)


def connect(gateway):
    return socket.create_connection(("127.0.0.1", gateway.port), timeout=30)


def metric(gateway, name):
    return float(re.search(rf"^tazuna_{name} (\S+)", gateway.admin("/metrics").text, re.M)[1])


def test_odd_requests_are_served(serve, fake):
    gateway = serve(fake.url)
    nulls = dict.fromkeys(("stream", "tools", "stop", "max_tokens", "temperature", "tool_choice"))
    for body, headers in [
        (gzip.compress(BODY), {"Content_Encoding": "gzip"}),
        (gzip.compress(BODY[:9]) + gzip.compress(BODY[9:]), {"Content_Encoding": "GZIP"}),
        (iter([zlib.compress(BODY)]), {"Content_Encoding": "deflate"}),
        (b"\xef\xbb\xbf" + BODY, {"Content_Type": "text/plain"}),
        (json.loads(BODY) | nulls, {}),
    ]:
        assert send(gateway, body, **headers).status == 200
        assert fake.bodies.pop()["messages"] == QUESTION
    for half in ("\ud83d", "\ude00"):
        assert gateway.post(messages=says(f"a{half}b 😀")).status == 200
        assert fake.bodies.pop()["messages"] == says("a\ufffdb 😀")


@pytest.mark.parametrize(
    ("make", "coding", "status", "words"),
    [
        (lambda: gzip.compress(b" " * (33 << 20)), "gzip", 413, "over 32 MiB"),
        (lambda: gzip.compress(BODY)[:-9], "gzip", 400, "cut short"),
        (lambda: BODY, "br", 400, "send gzip"),
        (lambda: b"[" * 100_000, "", 400, "not valid JSON"),
        (lambda: b'{"a":' + b"[" * 200 + b"]" * 200 + b"}", "", 400, "nests over 128"),
        (lambda: b'{"a":[' + b"0," * 1_000_000 + b"0]}", "", 400, "over 1000000 values"),
        (lambda: {"model": "m", "messages": QUESTION * 20_001}, "", 400, "at most 20000"),
        (lambda: json.loads(BODY) | {"tools": [{}] * 1025}, "", 400, "at most 1024"),
    ],
)
def test_a_request_past_a_limit_is_told_which(serve, fake, make, coding, status, words):
    response = send(serve(fake.url), make(), Content_Encoding=coding)
    assert (response.status, words in error_of(response)["message"]) == (status, True)


def test_a_wrong_key_is_refused_before_its_body_is_sent(serve, fake):
    with connect(serve(fake.url)) as client:
        client.sendall(HEAD % (b"wrong", 30 << 20))
        assert client.recv(12) == b"HTTP/1.1 401"


def test_one_users_half_sent_bodies_have_a_cap_that_spares_others(serve, fake):
    gateway = serve(fake.url, profiles={"other": {}})
    large = {"messages": says("word " * 2_000_000)}
    with contextlib.ExitStack() as stack:
        for _ in range(8):
            stack.enter_context(connect(gateway)).sendall(
                HEAD % (b"editor-key", 32 << 20) + b" " * ((32 << 20) - 1)
            )
        eventually(lambda: gateway.post(**large).status == 429)
        assert gateway.post().status == gateway.post("other", **large).status == 200
    eventually(lambda: gateway.post(**large).status == 200)


def test_a_kill_loses_no_key_and_no_row_that_is_a_second_old(serve, fake):
    gateway = serve(fake.url)
    ended, done = [], threading.Event()

    def load():
        with contextlib.suppress(Exception):
            while not done.is_set():
                ended.append((gateway.post().getheader("X-Request-Id"), time.monotonic()))

    with ThreadPoolExecutor() as pool:
        for _ in range(3):
            pool.submit(load)
        eventually(lambda: ended and ended[-1][1] - ended[0][1] > 1.5)
        key = json.loads(gateway.admin("/api/keys", {"user": "u", "profile": "editor"}).text)["key"]
        killed_at = gateway.kill()
        done.set()

    gateway = serve(fake.url)
    assert fetch(gateway.port, "/v1/models", headers=bearer(key)).status == 200
    with contextlib.closing(sqlite3.connect(gateway.folder / "tazuna.db")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        stored = {it for (it,) in store.execute("SELECT id FROM ledger")}
    assert {turn for turn, at in ended if at < killed_at - 1} <= stored
    assert gateway.get("/api/users")[0]["requests"] == len(stored)


@contextlib.contextmanager
def locked(gateway):
    with contextlib.closing(sqlite3.connect(gateway.folder / "tazuna.db", timeout=20)) as store:
        store.execute("BEGIN EXCLUSIVE")
        yield


@contextlib.contextmanager
def full(gateway):
    size = (gateway.folder / "tazuna.db-wal").stat().st_size
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (size, UNLIMITED))
    yield
    resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (UNLIMITED, UNLIMITED))


@pytest.mark.parametrize("trouble", [locked, full])
def test_a_store_that_cannot_be_written_stops_no_turn_and_catches_up(serve, fake, trouble):
    gateway = serve(fake.url)
    gateway.row(ask(gateway).id)
    with trouble(gateway):
        first = ask(gateway)
        gateway.logged("cannot write to the store")
        second = ask(gateway)
        assert metric(gateway, "store_failing") == 1 <= metric(gateway, "store_failures_total")
    gateway.logged("the store has caught up")
    assert [gateway.row(it.id)["status"] for it in (first, second)] == ["ok", "ok"]
    assert gateway.get("/api/users")[0]["requests"] == 3


def test_with_no_descriptors_left_it_waits_and_then_serves(serve, fake):
    gateway = serve(fake.url)
    fake.replies.append(held := Held(chunk(reasoning="Hm")))
    pid = gateway.process.pid
    with gateway.open(stream=True) as running, contextlib.ExitStack() as stack:
        read_until(running, b"Hm")
        before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (1, before[1]))
        waiting = [stack.enter_context(gateway.open()) for _ in range(3)]
        waiting[0].settimeout(0.3)
        with pytest.raises(TimeoutError):
            waiting[0].recv(1)
        waiting[0].settimeout(30)
        eventually(lambda: gateway.proc("stat").split()[2] == "S")
        resource.prlimit(pid, resource.RLIMIT_NOFILE, before)
        assert {it.recv(12) for it in waiting} == {b"HTTP/1.1 200"}
        assert not held.hung_up.is_set()


def test_past_the_limit_on_connections_an_idle_one_yields_or_the_new_is_told(serve, fake):
    gateway = serve(fake.url, engine={"slots": 1}, launcher=["prlimit", "--nofile=128"])
    with contextlib.ExitStack() as stack:
        for _ in range(96):
            stack.enter_context(connect(gateway))
        eventually(lambda: fetch(gateway.port, "/healthz").status == 200)
    fake.replies.append(Held(chunk(reasoning="Hm")))
    eventually(lambda: len(os.listdir(f"/proc/{gateway.process.pid}/fd")) < 30)
    with contextlib.ExitStack() as stack:
        for _ in range(96):
            stack.enter_context(gateway.open())
        eventually(lambda: gateway.get("/api/now")["waiting"] == 95)
        with connect(gateway) as refused:
            assert read_until(refused, b"too_many_connections").startswith(b"HTTP/1.1 503")


def test_a_log_that_nobody_reads_stops_neither_turns_nor_the_exit(fake, tmp_path):
    port = free_port()
    command = [TAZUNA, "serve", "--engine", fake.url, "--listen", f"127.0.0.1:{port}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "pipesize": 4096}
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as process:
        try:
            key = next(line.split()[1] for line in process.stdout if "Key" in line)
            body = {"model": "tiny", "messages": QUESTION}
            assert {fetch(port, CHAT, body, bearer(key)).status for _ in range(50)} == {200}
            process.terminate()
            assert process.wait(20) == 0
        finally:
            process.kill()
