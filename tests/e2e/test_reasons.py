"""What the admin API says of why a turn waited or failed, and of an engine in trouble."""

import contextlib
import json
import socket
import time

from fakes import FakeEngine, Held, answering, chunk, read_until
from processes import ADMIN_KEY, QUESTION, eventually
from replies import ask, error_of


def causes(row):
    queued = [it for it in row["waits"] if it["cause"] not in ("upload", "slow_reader")]
    assert sum(it["ms"] for it in queued) == row["waited_ms"]
    return [it["cause"] for it in row["waits"]]


def waiting_for(gateway, cause, ms=60):
    def find():
        turns = gateway.get("/api/now")["turns"]
        return [it for it in turns if it["wait_cause"] == cause and it["waited_ms"] > ms]

    return eventually(find)[0]


def engine_of(gateway):
    return gateway.get("/api/now")["engines"][0]


def test_a_wait_changes_its_cause_as_the_turn_does(fake, serve):
    profiles = {"editor": {"limits": {"concurrent": 1}}, "other": {"priority": "interactive"}}
    gateway = serve(fake.url, engine={"slots": 1}, profiles=profiles)
    fake.replies = [own := Held(), others := Held()]
    first = gateway.open()
    assert own.started.wait(20)
    with gateway.open() as second:
        turn = waiting_for(gateway, "user_limit")
        with gateway.open("other"):
            assert others.started.wait(20)
            first.close()
            gateway.rows(1)
            waiting_for(gateway, "slot")
        read_until(second, b"Hi")
    assert causes(gateway.row(turn["id"]))[-2:] == ["user_limit", "slot"]


def test_a_drain_is_waited_out_past_the_queues_own_limit(fake, serve):
    gateway = serve(fake.url, queue={"max_wait": {"normal": "200ms"}})
    gateway.logged("gpu is up")
    gateway.admin("/api/engines/gpu/drain", method="POST")
    with gateway.open() as connection:
        turn = waiting_for(gateway, "engine_drained", 600)
        gateway.admin("/api/engines/gpu/resume", method="POST")
        assert connection.recv(12) == b"HTTP/1.1 200"
    assert causes(gateway.row(turn["id"]))[0] == "engine_drained"


def test_a_drained_engine_still_shows_its_health(serve, stopping):
    engine = FakeEngine()
    gateway = serve(engine.url)
    gateway.admin("/api/engines/gpu/drain", method="POST")
    eventually(lambda: engine_of(gateway)["health"] == "up")

    engine.serve = lambda call: call.send_json(500, {})
    eventually(lambda: engine_of(gateway)["health"] == "failing")
    assert "answers with errors (status 500" in engine_of(gateway)["problem"]

    engine.serve = lambda call: call.reset()
    engine.stop()
    eventually(lambda: engine_of(gateway)["health"] == "unreachable")
    assert engine_of(gateway)["state"] == "drained"
    gateway.admin("/api/engines/gpu/resume", method="POST")
    with gateway.open():
        assert waiting_for(gateway, "engine_down")


def test_a_slow_upload_and_a_slow_reader_are_the_clients_waits(fake, serve):
    gateway = serve(fake.url)
    fake.replies = [[*[chunk(content=f"{n:08}" * 8000) for n in range(200)], chunk("stop")]]
    body = json.dumps({"model": "m", "messages": QUESTION}).encode()
    head = "POST /v1/chat/completions HTTP/1.1\r\nAuthorization: Bearer editor-key\r\n"
    head += f"Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", gateway.port), timeout=20) as connection:
        connection.sendall(head.encode())
        read_until(connection, b"100 Continue")
        time.sleep(0.05)  # The slowness itself.
        connection.sendall(body)
        connection.recv(1)
        time.sleep(0.05)
        read_until(connection, b'"usage"')
    found = causes(gateway.rows(1)[0])
    assert (found[0], found[-1]) == ("upload", "slow_reader")


def test_the_operator_sees_what_a_failed_turns_client_saw(fake, serve):
    admin = {"listen": "127.0.0.1:0", "key": ADMIN_KEY, "read_key": "reader"}
    gateway = serve(fake.url, admin=admin)
    fake.replies = [lambda call: call.send_json(500, {"error": "CUDA out of memory"})] * 20
    told = error_of(gateway.post())["message"]
    (row,) = gateway.rows(1)
    assert "CUDA out of memory" in told and row["error_message"] == told
    assert told in gateway.command("requests", row["id"]).stdout

    # It can quote the request.
    for path in (f"/api/requests/{row['id']}", "/api/requests", "/api/requests.csv"):
        assert (
            "CUDA" in gateway.admin(path).text
            and "CUDA" not in gateway.admin(path, key="reader").text
        )
    gateway.command("forget", "editor")
    assert gateway.row(row["id"])["error_message"] is None


def test_only_a_cancel_that_stopped_an_engine_saved_anything(fake, serve):
    gateway = serve(fake.url, engine={"slots": 1})
    fake.replies = [Held(chunk(reasoning="Hm")), answering("Hi")]
    with gateway.open(stream=True) as running:
        read_until(running, b"Hm")
        with gateway.open():
            waiting_for(gateway, "slot", 0)
        gateway.rows(1)
    never_ran, stopped = gateway.rows(2)
    savings = gateway.get("/api/savings")
    assert (savings["cancel"], savings["estimated_turns"]) == ({"turns": 1, "tokens": 1}, 1)
    assert [it["id"] for it in gateway.get("/api/requests?event=stopped")] == [stopped["id"]]
    assert (never_ran["estimated"], stopped["estimated"]) == (False, True)


def test_a_context_that_cuts_every_thought_is_named_as_the_ceiling(recite, serve):
    recital = recite("llama.cpp", endless=1, context=512)
    gateway = serve(recital.tap.url, profiles={"editor": {"thinking": {"break_loops": False}}})
    lengths = [gateway.row(ask(gateway).id)["thinking_tokens"] for _ in range(2)]
    (ceiling,) = gateway.get("/api/users/editor/thinking")["ceilings"]
    assert (ceiling["reason"], ceiling["advice"], ceiling["tokens"]) == (
        "context",
        "raise_context",
        lengths[0],
    )
    assert gateway.get("/api/users")[0]["suggested_max"] is None


def test_search_takes_what_an_operator_pastes(fake, serve):
    gateway = serve(fake.url)
    reply_id = json.loads(gateway.post().text)["id"]
    (row,) = gateway.rows(1)
    for query in (f"search={reply_id}", "user=editor+", "search=editor%E3%80%80"):
        assert gateway.get(f"/api/requests?{query}") == [row]


def test_an_export_says_when_it_was_cut_and_runs_no_formula(fake, serve):
    gateway = serve(fake.url)
    for model in ("＝1+1", "\u3000＠x"):
        gateway.post(model=model)
    gateway.rows(2)
    whole, cut = (gateway.admin(f"/api/requests.csv?limit={it}") for it in (2, 1))
    assert [it.getheader("X-Tazuna-Truncated") for it in (whole, cut)] == [None, "true"]
    assert cut.text.count("\r\n") == 2 and "\"'＝1+1" in whole.text and "\"'\u3000＠x" in whole.text


def test_now_lists_who_goes_next_behind_a_long_batch(fake, serve):
    gateway = serve(fake.url, profiles={"night": {"priority": "batch"}})
    gateway.logged("gpu is up")
    gateway.admin("/api/engines/gpu/drain", method="POST")
    with contextlib.ExitStack() as connections:
        for user in ["night"] * 230 + ["editor"]:
            connections.enter_context(gateway.open(user))
        now = eventually(lambda: (it := gateway.get("/api/now"))["waiting"] == 231 and it)
        first = now["turns"][0]
        assert (len(now["turns"]), first["user"], first["place"]) == (200, "editor", 1)
        assert gateway.get("/api/now?priority=batch")["matching"] == 230
        assert gateway.get(f"/api/now?search=chatcmpl-{first['id']}")["matching"] == 1


def test_now_shows_and_cancels_the_turns_of_every_gateway(fake, pair):
    first, second = pair(fake.url)
    fake.replies = [held := Held()]
    with second.open() as connection:
        (turn,) = eventually(lambda: [it for it in first.get("/api/now")["turns"] if it["engine"]])
        gateways = {it["id"]: it["is_this"] for it in first.get("/api/now")["gateways"]}
        assert (len(gateways), gateways[turn["gateway"]]) == (2, False)
        assert first.admin(f"/api/turns/{turn['id']}/cancel", method="POST").status == 200
        assert connection.recv(12) == b"HTTP/1.1 410" and held.hung_up.wait(20)
    second.stop()
    assert len(first.get("/api/now")["gateways"]) == 1
