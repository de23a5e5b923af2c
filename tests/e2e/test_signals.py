"""Reloading and stopping, with no turn dropped; and TLS, whose files a reload reads again."""

import http.client
import json
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fakes import FakeEngine, FakeReciter, Held, answering, chunk, read_until
from processes import ADMIN_KEY, bearer, eventually, fetch
from replies import ask, error_of, recited, says

WHOLE = (recited("th", 10), recited("an", 10))


def test_twenty_reloads_under_load_lose_nothing(serve, stopping):
    engines = [stopping(FakeReciter()) for _ in range(3)]
    gateway = serve(engines[0].url)
    replies, done = [], threading.Event()

    def load(stream):
        while not done.is_set():
            replies.append(ask(gateway, stream=stream))

    with ThreadPoolExecutor(8) as pool:
        clients = [pool.submit(load, n % 2 == 0) for n in range(8)]
        try:
            for n in range(20):
                name = f"gpu{n // 4}"
                gateway.config["engines"] = {
                    name: {"url": engines[n // 2 % 3].url, "slots": 1 + n % 3}
                }
                gateway.config["models"]["m"]["engines"] = [name]
                gateway.config["profiles"]["editor"]["limits"] = {"concurrent": 2} if n % 3 else {}
                assert gateway.reload()
                eventually(lambda wanted=len(replies) + 8: len(replies) >= wanted)  # noqa: B008
        finally:
            done.set()
        for client in clients:
            client.result()
    assert {(it.thought, it.answer) for it in replies} == {WHOLE}
    assert {(it["status"], len(it["legs"])) for it in gateway.rows(len(replies))} == {("ok", 1)}
    assert all(engine.bodies for engine in engines)


def test_turns_keep_the_settings_that_they_began_with(serve, fake, stopping):
    old = stopping(FakeReciter())
    gateway = serve(old.url, engine={"slots": 1})
    old.gate.clear()
    with ThreadPoolExecutor() as pool:
        turns = [pool.submit(ask, gateway) for _ in range(3)]
        eventually(lambda: gateway.get("/api/now")["waiting"] == 2)
        gateway.config |= {
            "engines": {"new": {"url": fake.url}},
            "models": {"n": {"engines": ["new"]}},
            "profiles": {"p": {}},
            "users": {"editor": {"profile": "p", "key": "editor-key"}},
            "queue": {"max_waiting": 1},
        }
        assert gateway.reload()
        assert gateway.post().status == 404
        old.gate.set()
        assert {(it.result().thought, it.result().answer) for it in turns} == {WHOLE}
    assert ask(gateway, model="n").answer == "Hi"
    assert [it["name"] for it in gateway.get("/api/now")["engines"]] == ["new"]


@pytest.mark.parametrize("name", ["gpu", "new"])
def test_a_waiting_turn_goes_where_its_model_is_served_now(serve, fake, stopping, name):
    gateway = serve(stopping(FakeEngine()).url, engine={"slots": 1})
    gateway.admin("/api/engines/gpu/drain", method="POST")
    with ThreadPoolExecutor() as pool:
        turn = pool.submit(gateway.post)
        eventually(lambda: gateway.get("/api/now")["waiting"])
        gateway.config["engines"] = {name: {"url": fake.url}}
        gateway.config["models"]["m"] = {"engines": [name], "upstream": "big"}
        assert gateway.reload()
        gateway.admin("/api/engines/gpu/resume", method="POST")
        assert turn.result().status == 200
    assert fake.bodies[0]["model"] == "big"


def test_a_reload_can_add_an_engine_resize_another_and_name_an_intent_model(serve, fake, stopping):
    gateway = serve(fake.url, engine={"slots": 1})
    assert gateway.post().status == 200
    gateway.config["engines"]["gpu"]["slots"] = 2
    gateway.config["engines"]["added"] = {"url": stopping(FakeEngine()).url}
    gateway.config["models"]["small"] = {"engines": ["gpu", "added"]}
    gateway.config["intent"] = {"model": "small"}
    assert gateway.reload()
    eventually(lambda: "the intent model" in gateway.log)
    assert gateway.post().status == 200


def test_a_reload_refuses_a_socket_path_that_is_too_long_with_its_folder(serve, fake):
    gateway = serve(fake.url)
    gateway.config["engines"]["added"] = {"url": "unix:" + "s" * 100}
    assert not gateway.reload()
    assert "engines.added.url: is over 107 bytes once joined" in gateway.log
    assert gateway.post().status == 200


def test_a_bad_file_is_reported_and_the_old_one_stays(serve, fake):
    gateway = serve(fake.url)
    assert not gateway.reload(json.dumps(gateway.config | {"lisen": 1}))
    assert 'tazuna.yaml:1: lisen: unknown key; did you mean "listen"' in gateway.log
    assert gateway.post().status == 200


def test_a_reload_changes_the_admin_key_and_says_what_needs_a_restart(serve, fake):
    gateway = serve(fake.url)
    gateway.config |= {"store": "other.db", "admin": {"listen": "127.0.0.1:0", "key": "fresh"}}
    assert gateway.reload()
    assert "only at a restart key=store" in gateway.log
    assert [gateway.admin("/api/now", key=it).status for it in (ADMIN_KEY, "fresh")] == [401, 200]


def test_a_thought_that_outlasts_the_drain_goes_on_after_the_restart(serve, stopping):
    engine = stopping(FakeReciter())
    engine.faults.append(("stall", 6))
    gateway = serve(engine.url, drain_time="100ms")
    with ThreadPoolExecutor() as pool:
        cut = pool.submit(gateway.post)
        eventually(
            lambda: [it["thinking_tokens"] for it in gateway.get("/api/now")["turns"]] == [6]
        )
        assert gateway.stop() == 0
    assert "shutting down" in error_of(cut.result())["message"]

    gateway = serve(engine.url)
    reply = json.loads(gateway.post().text)["choices"][0]["message"]
    assert (reply["reasoning"], reply["content"]) == WHOLE
    assert gateway.rows(1)[0]["resumed_tokens"] == 6
    assert gateway.get("/api/users")[0]["thinking_tokens"] == 10


def make_certificate(folder, name):
    command = (
        f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
    )
    command += f" -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return {"cert": f"{name}.pem", "key": f"{name}.key"}


def secure(gateway, port, name):
    trust = ssl.create_default_context(cafile=gateway.folder / f"{name}.pem")
    return http.client.HTTPSConnection("127.0.0.1", port, context=trust, timeout=30)


@pytest.fixture
def over_tls(serve, stopping, tmp_path):
    engine = stopping(FakeEngine())
    admin = {"listen": "127.0.0.1:0", "key": ADMIN_KEY, "tls": make_certificate(tmp_path, "admin")}
    return serve(engine.url, tls=make_certificate(tmp_path, "first"), admin=admin), engine


def send(connection, **fields):
    body = json.dumps({"model": "m", "messages": says("Hi")} | fields)
    connection.request("POST", "/v1/chat/completions", body, bearer("editor-key"))
    return connection.getresponse()


def test_both_listeners_speak_tls_and_a_reload_renews_it(over_tls):
    gateway, engine = over_tls
    long = "word " * 1_000_000
    engine.replies += [[chunk(content=long[:50_000])] * 100 + [chunk("stop")], answering("Hi")]
    client = secure(gateway, gateway.port, "first")
    assert json.load(send(client, messages=says(long)))["choices"][0]["message"]["content"] == long

    gateway.config["tls"] = make_certificate(gateway.folder, "second")
    assert gateway.reload()
    assert send(client, stream=True).read().endswith(b"[DONE]\n\n")
    assert send(secure(gateway, gateway.port, "second")).status == 200
    admin = secure(gateway, gateway.admin_port, "admin")
    admin.request("GET", "/api/now", headers=bearer(ADMIN_KEY))
    assert admin.getresponse().status == 200

    gateway.config["tls"]["key"] = "first.key"
    assert not gateway.reload()
    assert "tls.key: cannot use" in gateway.log
    del gateway.config["tls"]
    assert gateway.reload()
    assert "only at a restart key=tls" in gateway.log
    assert send(secure(gateway, gateway.port, "second")).status == 200


def test_a_client_that_leaves_over_tls_stops_the_engine(over_tls):
    gateway, engine = over_tls
    engine.replies.append(held := Held(chunk(reasoning="Hm")))
    client = secure(gateway, gateway.port, "first")
    send(client, stream=True).close()
    client.close()
    assert held.hung_up.wait(20)


def test_plain_http_and_noise_on_a_tls_port_harm_nothing(over_tls):
    gateway, _ = over_tls
    assert "https://" in fetch(gateway.port, "/healthz").text
    with socket.create_connection(("127.0.0.1", gateway.port), timeout=30) as noisy:
        noisy.sendall(b"\x16\x03\x01\x00\x04\x01\x00\x00\x00")
        read_until(noisy, b"\x15\x03")
    assert send(secure(gateway, gateway.port, "first")).status == 200
