"""Only an engine's own failures take it out of use."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from engines import LlamaCpp
from fakes import FakeEngine, FakeReciter, Held, chunk, plain_answer, read_until, sse
from processes import bearer, eventually, fetch
from replies import LOOKUP, ask, error_of, recited, recited_answer


def with_fallback(serve, url, side, **settings):
    return serve(
        url,
        engines={"side": {"url": side.url}},
        model={"fallback": ["small"]},
        models={"small": {"engines": ["side"]}},
        profiles={"job": {"priority": "batch"}},
        **settings,
    )


def failing(status, message=""):
    return lambda call: call.send_json(status, {"error": {"message": message}})


def trusted_slots(gateway):
    return gateway.get("/api/now")["engines"][0]["trusted_slots"]


def test_a_schema_that_llama_cpp_cannot_enforce_is_its_senders_alone(recite, serve, fake):
    gateway = with_fallback(serve, recite("llama.cpp").tap.url, fake)
    schema = {"type": "object", "properties": {"a": {"type": "string", "maxLength": 5000}}}
    form = {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}
    with ThreadPoolExecutor(4) as pool:
        bad = [pool.submit(gateway.post, "job", response_format=form) for _ in range(4)]
        assert {ask(gateway).answer for _ in range(20)} == {recited_answer(4)}
    for response in (it.result() for it in bad):
        assert (response.status, error_of(response)["param"]) == (400, "response_format")
        assert "maxLength" in response.text and "anaaa" not in response.text
    assert (fake.bodies, trusted_slots(gateway)) == ([], 4)


def test_an_error_that_quotes_the_request_does_not_count_against_the_engine(recite, serve, fake):
    gateway = with_fallback(serve, recite("llama.cpp").tap.url, fake)
    function = {"name": "f", "description": ["context size has been exceeded"]}
    assert gateway.post("job", tools=[{"type": "function", "function": function}]).status == 400
    assert ask(gateway).answer == recited_answer(4)


@pytest.mark.parametrize(("status", "times"), [(500, 1), (501, 99)])
def test_a_probe_gets_over_a_passing_fault_and_a_missing_route(serve, stopping, status, times):
    class Faulty(FakeReciter):
        faults_left = times

        def serve(self, call):
            is_hit = status == 501 or b'"enable_thinking":false' in call.raw
            if call.path == "/apply-template" and is_hit and self.faults_left:
                self.faults_left -= 1
                call.send_json(status, {})
            else:
                super().serve(call)

    gateway = serve(stopping(Faulty()).url, retry={"wait": "1s"})
    assert gateway.post().status == 200
    assert status == 501 or gateway.logged("Off is enable_thinking=false")


def test_too_many_calls_are_the_models_fault(fake, serve):
    function = {"name": "lookup", "arguments": "{}"}
    calls = [chunk(tool_calls=[{"index": n, "function": function}]) for n in range(129)]
    fake.replies = [[*calls, chunk("tool_calls")]] * 3
    gateway = serve(fake.url)
    response = gateway.post(tools=[LOOKUP])
    assert (response.status, error_of(response)["reason"]) == (502, "no_answer")
    assert "over 128 tool calls" in response.text
    assert trusted_slots(gateway) == 4


def test_an_unexplained_error_counts_against_the_engine_only_from_two_users(fake, serve):
    gateway = serve(fake.url, profiles={"job": {}})
    fake.replies = [failing(500, "roles must alternate")] * 4
    response = gateway.post("job")
    assert (response.status, "roles must alternate" in response.text) == (502, True)
    assert trusted_slots(gateway) == 4
    assert ask(gateway).answer == "Hi"
    assert trusted_slots(gateway) == 2


def test_a_lone_users_turn_falls_back_from_an_engine_that_fails_it(fake, serve, stopping):
    fake.replies = [failing(500)] * 9
    gateway = with_fallback(serve, fake.url, stopping(FakeEngine()))
    assert json.loads(gateway.post().text)["model"] == "small"


TURNED_AWAY = {
    "429": failing(429),
    "503": failing(503, "the queue is full"),
    "in-the-stream": [{"error": {"message": "Request failed; please retry", "code": 503}}],
}


@pytest.mark.parametrize("how", TURNED_AWAY)
def test_an_overloaded_engine_is_waited_out_and_stays_in_use(fake, serve, how):
    fake.replies = [TURNED_AWAY[how]] * 3
    gateway = serve(fake.url)
    reply = ask(gateway, stream=True)
    assert (reply.answer, reply.tazuna["legs"], trusted_slots(gateway)) == ("Hi", 4, 4)


def test_the_wait_for_an_overloaded_engine_ends_with_its_cause(fake, serve):
    fake.replies = [failing(503)] * 9
    response = serve(fake.url, retry={"wait": "300ms"}).post()
    assert (response.status, "overloaded" in response.text) == (503, True)


def test_a_turn_that_one_engine_turns_away_goes_to_another(fake, serve, stopping):
    fake.replies = [failing(503)] * 9
    spare = {"spare": {"url": stopping(FakeEngine()).url}}
    gateway = serve(fake.url, engines=spare, model={"engines": ["gpu", "spare"]})
    gateway.logged("gpu is up")
    gateway.logged("spare is up")
    assert [leg["engine"] for leg in gateway.row(ask(gateway).id)["legs"]] == ["gpu", "spare"]


def test_a_frozen_engine_is_down_and_its_turn_goes_on_at_another(serve, stopping, tmp_path_factory):
    script = ("--think", "400", "--answer", "4", "--ffn", "16384")
    frozen, spare = (stopping(LlamaCpp(tmp_path_factory.mktemp("e"), script, ())) for _ in "ab")
    engines = {"spare": {"url": spare.url}}
    gateway = serve(frozen.url, engines=engines, model={"engines": ["gpu", "spare"]})
    gateway.logged("gpu is up")
    with gateway.open(stream=True) as connection:
        read_until(connection, b"thaab")
        frozen.process.send_signal(signal.SIGSTOP)
        try:
            assert b"anaad" in read_until(connection, b"[DONE]")
            assert gateway.get("/api/now")["engines"][0]["state"] == "down"
        finally:
            frozen.process.send_signal(signal.SIGCONT)
    assert [leg["engine"] for leg in gateway.rows(1)[0]["legs"]] == ["gpu", "spare"]


@pytest.mark.parametrize("ping", [b": ping\n\n", sse(chunk())], ids=["comment", "empty-chunk"])
def test_a_stream_with_no_tokens_is_a_stall(fake, serve, ping):
    def keep_pinging(call):
        call.begin()
        while not threading.Event().wait(0.05):
            call.write(ping)

    fake.replies = [keep_pinging]
    reply = ask(serve(fake.url, engine={"stall_timeout": "500ms"}))
    assert (reply.answer, reply.tazuna["legs"]) == ("Hi", 2)


def test_an_embeddings_engine_gets_all_its_slots_back(fake, serve):
    vectors = {"data": [{"embedding": [0.5]}]}
    fake.replies = [lambda call: (call.begin(), call.reset())]
    fake.replies += [lambda call: call.send_json(200, vectors)] * 2
    gateway = serve(fake.url, profiles={"editor": {"routes": ["embeddings"]}})
    for slots in (2, 4):
        body = {"model": "m", "input": "a"}
        assert fetch(gateway.port, "/v1/embeddings", body, bearer("editor-key")).status == 200
        assert trusted_slots(gateway) == slots


def test_a_renamed_engine_keeps_its_count_of_legs(fake, serve):
    fake.replies = [held := Held(chunk(content="x")), plain_answer]
    gateway = serve(fake.url, engine={"slots": 1})
    with gateway.open() as holder:
        assert held.started.wait(20)
        gateway.config["engines"] = {"new": gateway.config["engines"]["gpu"]}
        gateway.config["models"]["m"]["engines"] = ["new"]
        assert gateway.reload()
        with gateway.open() as waiter:
            eventually(lambda: gateway.get("/api/now")["waiting"] == 1)
            assert [it["busy"] for it in gateway.get("/api/now")["engines"]] == [1]
            holder.close()
            read_until(waiter, b'"Hi"')


def test_other_weights_behind_the_same_address_are_noticed_and_probed(serve, stopping):
    class Swapped(FakeReciter):
        size, renderings = 1, 0

        def serve(self, call):
            self.renderings += call.path == "/apply-template"
            if call.path == "/v1/models":
                model = {"id": "tiny", "owned_by": "llamacpp", "meta": {"size": self.size}}
                call.send_json(200, {"data": [model]})
            else:
                super().serve(call)

    engine = stopping(Swapped())
    gateway = serve(engine.url)
    ask(gateway)
    engine.size, engine.renderings = 2, 0
    gateway.logged("no longer serves the model that it did.* model=tiny")
    assert ask(gateway).answer == recited("an", 10)
    assert engine.renderings > 0


def test_a_probe_that_spans_a_reload_is_not_kept(serve, stopping):
    class Slow(FakeReciter):
        is_asked, may_answer = threading.Event(), threading.Event()

        def serve(self, call):
            if call.path == "/apply-template":
                self.is_asked.set()
                self.may_answer.wait(20)
            super().serve(call)

    old, new = stopping(Slow()), stopping(FakeReciter())
    gateway = serve(old.url)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(ask, gateway)
        assert old.is_asked.wait(20)
        gateway.config["engines"]["gpu"]["url"] = new.url
        assert gateway.reload()
        eventually(lambda: gateway.log.count("gpu is up") == 2)
        old.may_answer.set()
        assert first.result().answer == recited("an", 10)
    assert "a model was probed" not in gateway.log
    ask(gateway)
    gateway.logged("a model was probed")
