"""What engines and clients do wrong, with a fake engine."""

import json
import socket
import ssl
import subprocess
import threading

import pytest
from fakes import FakeEngine, FakeReciter, Held, chunk, plain_answer, read_until, sse
from ports import free_port
from processes import eventually, fetch
from replies import LOOKUP, ask, error_of

TEN = [chunk(content=f"w{i} ") for i in range(10)]


def test_a_stream_split_at_every_byte(fake, serve):
    def dribble(call):
        call.begin()
        data = sse(chunk(reasoning="考"), chunk(content="答🙂 a [DONE] b"), chunk("stop"), "[DONE]")
        for byte in data.replace(b"\n", b"\r\n"):
            call.write(bytes([byte]))
        call.end()

    fake.replies = [dribble]
    assert ask(serve(fake.url), stream=True).output == ("考", "答🙂 a [DONE] b", [], "stop")


def reset_after_ten(call):
    call.begin()
    call.write(sse(*TEN))
    call.reset()


BREAKS = {
    "reset": reset_after_ten,
    "clean-end": TEN,
    "done-alone": [*TEN, "[DONE]"],
    "error-frame": [*TEN, {"error": {"message": "boom", "code": 400}}, "[DONE]"],
    "abort": [*TEN, chunk("abort"), "[DONE]"],
    "garbage": [*TEN, "{not json"],
}


@pytest.mark.parametrize("name", BREAKS)
def test_a_broken_stream_is_a_failure_never_a_stop(fake, serve, name):
    fake.replies = [BREAKS[name]] * 9
    gateway = serve(fake.url)
    response = gateway.post()
    assert (response.status, error_of(response)["reason"]) == (502, "engine_failed")
    assert [leg["end"] for leg in gateway.rows(1)[0]["legs"]] == ["failed"] * 4


def test_a_thought_with_no_answer_is_closed_and_answered(fake, serve):
    leftover = [chunk(content="and so on."), chunk(content="</thi"), chunk(content="nk>\n\nFour")]
    fake.replies = [[chunk(reasoning="Two and two"), chunk("stop")], [*leftover, chunk("stop")]]
    reply = ask(serve(fake.url), stream=True)
    assert reply.output == ("Two and two", "Four", [], "stop")
    assert reply.tazuna["thought_end"] == "unfinished"


def test_leftover_thought_is_dropped_even_if_a_leg_ends_inside_it(serve, stopping):
    class Leftover(FakeReciter):
        def recite(self, call):
            call.stream(*legs.pop(0))

    legs = [
        [chunk(reasoning="Hm"), chunk("stop")],
        [chunk(content="SECRET and"), chunk("length")],
        [chunk(content=" more")],
        [chunk(content=" `f()`</think>"), chunk(content="\n\nReal"), chunk("stop")],
    ]
    engine = stopping(Leftover())
    assert ask(serve(engine.url), stream=True).answer == "Real"
    assert engine.bodies[-1]["messages"][-1]["content"] == "SECRET and more"


def test_a_model_that_never_answers_is_an_error(fake, serve):
    fake.replies = [[chunk(reasoning="Hm"), chunk("stop")]] * 10
    response = serve(fake.url).post()
    assert (response.status, error_of(response)["reason"]) == (502, "no_answer")
    assert len(fake.bodies) == 4


def test_a_model_that_ignores_the_switch_shows_a_summariser_no_thought(fake, serve):
    fake.replies = [[chunk(content="<think>Hm"), chunk(content="</think>Short"), chunk("stop")]] * 2
    gateway = serve(fake.url, profiles={"editor": {"thinking": {"mode": "off"}}})
    assert ask(gateway, stream=True).output == ("", "Short", [], "stop")


def test_a_broken_call_never_reaches_the_client(fake, serve):
    def call(arguments):
        fragment = {"index": 0, "function": {"name": "lookup", "arguments": arguments}}
        return [chunk(tool_calls=[fragment]), chunk("tool_calls")]

    fake.replies = [call('{"q": "a'), call('{"q": "abc"}')]
    assert ask(serve(fake.url), stream=True, tools=[LOOKUP]).calls == [("lookup", {"q": "abc"})]


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize(
    "first", [[], [chunk(reasoning="Hm")] * 3, TEN], ids=["before-headers", "thought", "answer"]
)
def test_a_client_that_leaves_closes_the_engines_socket(fake, serve, stream, first):
    fake.replies = [held := Held(*first)]
    gateway = serve(fake.url)
    with gateway.open(stream=stream) as connection:
        assert held.started.wait(20)
        if stream and first:
            read_until(connection, b"w9" if first is TEN else b"Hm")
    assert held.hung_up.wait(20)
    (row,) = gateway.rows(1)
    assert (row["status"], row["legs"][0]["end"]) == ("cancelled", "cancelled")
    if stream:
        assert row["thinking_tokens"] + row["answer_tokens"] == len(first)


def test_turns_wait_in_order_and_one_that_left_never_runs(fake, serve):
    fake.replies = [held := Held(chunk(content="x"))]
    gateway = serve(fake.url, engine={"slots": 1})
    holder = gateway.open()
    assert held.started.wait(20)
    waiting = []
    for seed in range(4):
        waiting.append(gateway.open(seed=seed))
        fetch(gateway.port, "/healthz")  # Once this is answered, the one loop has read the request.
    waiting.pop(1).close()
    assert gateway.rows(1)[0]["legs"] == []
    assert len(fake.bodies) == 1

    holder.close()
    for connection in waiting:
        with connection:
            read_until(connection, b'"Hi"')
    assert [body["seed"] for body in fake.bodies[1:]] == [0, 2, 3]


def test_a_slow_reader_holds_no_slot(fake, serve):
    words = [f"{i:07} " * 100 for i in range(8000)]  # 13 MB to the client, far over socket buffers
    fake.replies = [[*(chunk(reasoning=w) for w in words), chunk(content="End"), chunk("stop")]]
    profiles = {"editor": {"thinking": {"budget": 10_000_000, "break_loops": False}}}
    gateway = serve(fake.url, engine={"slots": 1}, profiles=profiles)
    with gateway.open(stream=True) as slow:
        eventually(lambda: fake.bodies)
        assert ask(gateway).answer == "Hi"
        assert gateway.log.count(" turn id=") <= 1
        lines = read_until(slow, b"[DONE]").split(b"\n")
    deltas = [json.loads(x[6:])["choices"][0]["delta"] for x in lines if x.startswith(b"data: {")]
    assert "".join(delta.get("reasoning", "") for delta in deltas) == "".join(words)


def test_a_silent_stream_is_committed_and_kept_alive(fake, serve):
    fake.replies = [Held()]
    with serve(fake.url).open(stream=True) as connection:
        assert read_until(connection, b": keep-alive\n").startswith(b"HTTP/1.1 200")


def test_an_engine_that_keeps_stalling_names_the_setting(fake, serve):
    fake.replies = [held := Held()] * 3
    response = serve(fake.url, engine={"stall_timeout": "200ms"}).post()
    assert response.status == 502 and "stall_timeout" in response.text
    assert held.hung_up.wait(20)


@pytest.mark.parametrize(("status", "expected"), [(400, 400), (401, 502), (404, 502), (500, 502)])
def test_an_engines_error_gives_away_neither_key_nor_address(fake, serve, status, expected):
    said = f"top_k is wrong for 'engine-secret' at {fake.url}/v1 (127.0.0.1:{fake.port})"
    fake.replies = [lambda call: call.send_json(status, {"error": {"message": said}})] * 3
    gateway = serve(fake.url, engine={"key": "engine-secret"})
    response = gateway.post(stream=True)
    assert response.status == expected
    assert ("top_k is wrong" in response.text) == (status != 401)
    for text in (response.text, json.dumps(gateway.rows(1)), gateway.log):
        assert "engine-secret" not in text and f":{fake.port}" not in text


def test_connections_are_reused_and_a_stale_one_is_retried_unseen(fake, serve):
    reused = []

    def close_unanswered(call):
        reused.append(call.requests_before > 0)
        call.close_connection = True

    fake.replies = [plain_answer, close_unanswered]
    gateway = serve(fake.url)
    assert ask(gateway).answer == "Hi"
    reply = ask(gateway)
    assert (reply.answer, reply.tazuna["legs"], reused) == ("Hi", 1, [True])
    assert fetch(gateway.port, "/readyz").status == 200
    assert "unreachable" not in gateway.log


def test_the_gateway_serves_while_its_engine_is_down(serve, stopping):
    port = free_port()
    gateway = serve(f"http://127.0.0.1:{port}", retry={"wait": "1s"})
    assert fetch(gateway.port, "/healthz").status == 200
    assert fetch(gateway.port, "/readyz").status == 503
    response = gateway.post(stream=True)
    assert response.status == 503
    assert "correct its URL" in response.text and str(port) not in response.text
    gateway.logged(r"Engine gpu is unreachable \(Connection refused\)")

    stopping(FakeEngine(port=port))
    gateway.logged("gpu is up")
    assert ask(gateway).answer == "Hi"
    assert fetch(gateway.port, "/readyz").status == 200


def test_a_model_is_served_by_the_engine_that_is_up(fake, serve):
    down = f"http://127.0.0.1:{free_port()}"
    gateway = serve(down, engines={"spare": {"url": fake.url}}, model={"engines": ["gpu", "spare"]})
    assert gateway.row(ask(gateway).id)["legs"][0]["engine"] == "spare"


def test_an_engine_on_a_unix_socket(serve, stopping, tmp_path_factory):
    engine = stopping(FakeEngine(socket_path=tmp_path_factory.mktemp("s") / "e.sock"))
    assert ask(serve(engine.url)).answer == "Hi"


def test_an_engine_under_a_prefix(fake, serve):
    assert ask(serve(f"http://localhost:{fake.port}/llm/v1/")).answer == "Hi"
    assert fake.calls[0][0] == "/llm/v1/chat/completions"


@pytest.mark.parametrize(
    ("host", "trusted", "status"),
    [("localhost", True, 200), ("localhost", False, 503), ("127.0.0.1", True, 503)],
)
def test_https_checks_the_certificate_and_its_name(
    serve, stopping, tmp_path, host, trusted, status
):
    pem = tmp_path / "engine.pem"
    command = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ed25519",
        "-nodes",
        "-subj",
        "/CN=localhost",
        "-days",
        "1",
    ]
    made = subprocess.run([*command, "-keyout", "-"], capture_output=True, check=True)
    pem.write_bytes(made.stdout)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    engine = stopping(FakeEngine(tls=tls))
    env = {"SSL_CERT_FILE": str(pem)} if trusted else {}
    assert (
        serve(f"https://{host}:{engine.port}", env=env, retry={"wait": "500ms"}).post().status
        == status
    )


def test_sigterm_lets_a_turn_finish_and_a_second_ends_it(fake, serve):
    may_finish = threading.Event()

    def slow(call):
        may_finish.wait(20)
        plain_answer(call)

    fake.replies = [slow, Held(chunk(content="x"))]
    gateway = serve(fake.url)
    with gateway.open() as finishing:
        eventually(lambda: fake.bodies)
        with gateway.open(stream=True) as endless:
            read_until(endless, b'"x"')
            gateway.process.terminate()
            gateway.logged("draining")
            with pytest.raises(ConnectionRefusedError):
                socket.create_connection(("127.0.0.1", gateway.port))
            may_finish.set()
            read_until(finishing, b'"Hi"')
            gateway.process.terminate()
            assert b"shutting_down" in read_until(endless, b"[DONE]")
    assert gateway.process.wait(20) == 0
    turn_ids = [
        line.split("id=")[1].split()[0] for line in gateway.log.splitlines() if " turn " in line
    ]
    again = serve(fake.url)
    assert [again.row(turn_id)["status"] for turn_id in turn_ids] == ["ok", "failed"]
