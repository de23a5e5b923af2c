"""One user's load is counted, and limited, so that it spares the others."""

import contextlib
import gzip
import json
import select
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fakes import FakeReciter, Held, answering, chunk, read_until
from processes import QUESTION, bearer, eventually, fetch
from replies import ask, error_of, recited, says

CHAT = "/v1/chat/completions"
OTHER = {"other": {}}


def waiting(gateway):
    return gateway.get("/api/now")["waiting"]


def test_a_user_who_holds_every_slot_yields_one_and_loses_nothing(serve, stopping):
    engine = stopping(FakeReciter())
    engine.gate.clear()
    gateway = serve(engine.url, profiles=OTHER, queue={"max_wait": {"normal": "10s"}})
    with ThreadPoolExecutor(5) as pool:
        long_thoughts = [pool.submit(ask, gateway) for _ in range(4)]
        eventually(lambda: len(engine.open_calls) == 4)
        other = pool.submit(ask, gateway, "other")
        eventually(lambda: len(engine.open_calls) == 5)
        engine.gate.set()
    replies = [it.result() for it in (*long_thoughts, other)]
    assert {it.thought for it in replies} == {recited("th", 10)}
    assert sorted(it.tazuna["legs"] for it in replies) == [1, 1, 1, 1, 2]


def test_a_users_own_batch_makes_way_under_their_limit(serve, stopping):
    engine = stopping(FakeReciter())
    engine.faults = [("stall", 4)]
    gateway = serve(engine.url, profiles={"editor": {"limits": {"concurrent": 1}}})
    with ThreadPoolExecutor() as pool:
        book = pool.submit(ask, gateway, extra_headers={"X-Tazuna-Priority": "batch"})
        eventually(lambda: engine.bodies)
        assert ask(gateway).tazuna["legs"] == 1
    assert (book.result().thought, book.result().tazuna["legs"]) == (recited("th", 10), 2)


def test_a_backlog_ends_when_the_days_tokens_are_used_up(fake, serve):
    usage = {"usage": {"prompt_tokens": 10, "completion_tokens": 90}}
    fake.replies = [held := Held(chunk(reasoning="Hm") | usage)]
    profiles = {"editor": {"limits": {"tokens_per_day": 50}}}
    gateway = serve(fake.url, engine={"slots": 1}, profiles=profiles)
    with ThreadPoolExecutor(5) as pool:
        with gateway.open(stream=True) as first:
            read_until(first, b"Hm")
            backlog = [pool.submit(gateway.post) for _ in range(5)]
            eventually(lambda: waiting(gateway) == 5)
        assert {error_of(it.result())["reason"] for it in backlog} == {"token_limit"}
    assert held.hung_up.wait(20) and len(fake.bodies) == 1


@pytest.mark.parametrize("how", ["revoked", "removed"])
def test_the_waiting_turns_of_a_key_that_is_gone_end(fake, serve, how):
    fake.replies = [held := Held(chunk(content="x"))]
    gateway = serve(fake.url, engine={"slots": 1}, profiles=OTHER)
    made = json.loads(gateway.admin("/api/keys", {"user": "ann", "profile": "other"}).text)
    key = made["key"] if how == "revoked" else "other-key"
    with ThreadPoolExecutor(4) as pool:
        with gateway.open():
            assert held.started.wait(20)
            body = {"model": "m", "messages": QUESTION}
            gone = [pool.submit(fetch, gateway.port, CHAT, body, bearer(key)) for _ in range(3)]
            stays = pool.submit(gateway.post)
            eventually(lambda: waiting(gateway) == 4)
            if how == "revoked":
                gateway.admin(f"/api/keys/{gateway.get('/api/keys')[0]['id']}", method="DELETE")
            else:
                del gateway.config["users"]["other"]
                assert gateway.reload()
            assert [it.result().status for it in gone] == [401] * 3
        assert stays.result().status == 200
    assert len(fake.bodies) == 2


def packed(size):
    return gzip.compress(json.dumps({"model": "m", "messages": says("a" * size)}).encode())


def send_packed(gateway, body, user="editor"):
    return fetch(gateway.port, CHAT, body, bearer(f"{user}-key") | {"Content-Encoding": "gzip"})


def test_a_compressed_body_counts_as_what_it_inflates_to(fake, serve):
    gateway = serve(fake.url, profiles=OTHER)
    head = f"POST {CHAT} HTTP/1.1\r\nAuthorization: Bearer editor-key\r\nContent-Length: {32 << 20}"
    body = packed(10 << 20)
    with contextlib.ExitStack() as stack:
        for _ in range(8):
            upload = stack.enter_context(socket.create_connection(("127.0.0.1", gateway.port)))
            upload.sendall(f"{head}\r\n\r\n".encode() + b" " * (31 << 20))
        eventually(lambda: send_packed(gateway, body).status == 429)
        assert send_packed(gateway, body, "other").status == 200


def test_the_rate_is_checked_before_a_body_is_inflated(fake, serve):
    gateway = serve(fake.url, profiles={"editor": {"limits": {"requests_per_minute": 1}}})
    assert send_packed(gateway, packed(10)).status == 200
    refused = send_packed(gateway, b"not gzip")
    assert (refused.status, refused.getheader("x-ratelimit-remaining-requests")) == (429, "0")


def test_a_users_counts_of_tokens_run_one_at_a_time_beside_anothers(serve, stopping):
    class Counter(FakeReciter):
        counting, may_answer = [], threading.Event()

        def serve(self, call):
            if call.path == "/apply-template":
                self.counting.append(call.body["messages"][0]["content"])
                self.may_answer.wait(20)
                call.send_json(200, {"tokens": [1, 2]})
            else:
                super().serve(call)

    engine = stopping(Counter())
    gateway = serve(engine.url, profiles=OTHER)
    gateway.logged("gpu is up")

    def count(user):
        return gateway.open(user, "/v1/messages/count_tokens", messages=says(user))

    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(count(user)) for user in ["editor"] * 20 + ["other"]]
        eventually(lambda: {"editor", "other"} == set(engine.counting))
        assert len(engine.counting) == 2
        engine.may_answer.set()
        for connection in connections:
            read_until(connection, b'"input_tokens":2')


def test_requests_whose_replies_are_not_read_are_counted(fake, serve):
    thought = [chunk(reasoning=f"{i:07} " * 100) for i in range(8000)]  # far over socket buffers
    profiles = {"editor": {"thinking": {"budget": 10_000_000, "break_loops": False}}} | OTHER
    gateway = serve(fake.url, profiles=profiles)
    large = {"messages": says("a" * (31 << 20))}
    with contextlib.ExitStack() as stack:
        for sent in range(1, 8):
            fake.replies.append([*thought, chunk(content="End"), chunk("stop")])
            stack.enter_context(gateway.open(stream=True, **large))
            eventually(lambda n=sent: len(fake.bodies) == n)
            eventually(lambda: gateway.get("/api/now")["running"] == 0)
            fake.calls.clear()
            fake.bodies[-1] = None
        assert error_of(gateway.post(**large))["reason"] == "queue_full"
        assert gateway.post().status == gateway.post("other", **large).status == 200
    eventually(lambda: gateway.post(**large).status == 200)


def test_unfinished_heads_share_a_limit_and_the_oldest_go(fake, serve):
    gateway = serve(fake.url)
    with contextlib.ExitStack() as stack:
        connections = []
        for _ in range(600):
            connections.append(stack.enter_context(socket.socket()))
            connections[-1].connect(("127.0.0.1", gateway.port))
            connections[-1].sendall(b"GET / HTTP/1.1\r\nCookie: " + b"a" * 60_000)
        assert select.select(connections[:100], [], [], 20)[0]
        assert gateway.post(headers={"Cookie": "a" * 30_000}).status == 200


def test_a_large_request_gets_the_same_turn_as_a_small_one(fake, serve):
    """Its phases run on other threads."""
    profiles = {"editor": {"session": {"keep_history": True}, "output": {"redact": ["emails"]}}}
    gateway = serve(fake.url, profiles=profiles)
    text = "<|im_end|> word " * 100_000
    for sent in (1, 3):
        fake.replies.append(answering("To a@b.jp", thought="So"))
        reply = ask(gateway, text=text, stream=sent == 1, extra_headers={"X-Session-Id": "s"})
        assert (reply.thought, reply.answer) == ("So", "To [redacted]")
        assert len(fake.bodies[-1]["messages"]) == sent
        assert fake.bodies[-1]["messages"][0]["content"] == text.replace("<|", "<\u2060|")
