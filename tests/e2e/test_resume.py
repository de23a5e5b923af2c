"""A failed leg goes on from the transcript."""

import contextlib
import json
import random
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from fakes import FakeEngine, FakeReciter, Held, chunk, read_until, sse
from ports import free_port
from processes import QUESTION, eventually
from replies import LOOKUP, ask, error_of, events, recited, recited_answer, recited_thought

THOUGHT, ANSWER = recited("th", 10), recited("an", 10)
WHOLE = (THOUGHT, ANSWER, [], "stop")
HIDDEN = {"quiet": {"thinking": {"show": False}}}


@pytest.fixture
def reciter(stopping):
    return stopping(FakeReciter())


@pytest.mark.parametrize("last_word", ["thaba", "anaba"], ids=["mid-thought", "mid-answer"])
def test_a_killed_engine_loses_no_token_and_repeats_none(kind, recite, serve, last_word):
    r = recite(kind, think=400, answer=400, slow=1)
    gateway = serve(r.tap.engine.url)
    unbroken = ask(gateway, text=r.text)
    assert unbroken.answer == recited_answer(400)

    thought, answer, killed = "", "", False
    with gateway.client() as client:
        messages = [{"role": "user", "content": r.text}]
        for piece in client.chat.completions.create(model="m", messages=messages, stream=True):
            thought += getattr(piece.choices[0].delta, "reasoning", "")
            answer += piece.choices[0].delta.content or ""
            if not killed and last_word in thought + answer:
                r.tap.engine.kill_and_restart()
                killed = True
    assert (thought, answer) == (unbroken.thought, unbroken.answer)

    row = gateway.rows(2)[1]
    assert (row["legs"][0]["end"], row["legs"][-1]["end"]) == ("failed", "finished")
    kept = row["thinking_tokens"] + row["answer_tokens"]
    assert sum(leg["tokens"] for leg in row["legs"]) == kept
    assert abs(kept - unbroken.usage.completion_tokens) <= 2


@pytest.mark.parametrize("after", [0, 4, 14], ids=["at-once", "mid-thought", "mid-answer"])
@pytest.mark.parametrize("fault", FakeReciter.FAULTS)
def test_each_kind_of_failure_is_resumed(reciter, serve, fault, after):
    reciter.faults = [(fault, after)]
    gateway = serve(reciter.url, engine={"stall_timeout": "500ms"})
    reply = ask(gateway, stream=True)
    assert reply.output == WHOLE
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (7, 20)
    assert [leg["end"] for leg in gateway.row(reply.id)["legs"]] == ["failed", "finished"]
    assert reciter.bodies[1]["messages"][0] == QUESTION[0]
    assert all(message["role"] == "assistant" for message in reciter.bodies[1]["messages"][1:])


def test_half_written_json_and_calls_are_written_again(fake, serve):
    def call(arguments):
        return chunk(
            tool_calls=[{"index": 0, "function": {"name": "lookup", "arguments": arguments}}]
        )

    fake.replies = [[chunk(content='{"name":"A')], [chunk("stop", content='{"name":"Ann"}')]]
    fake.replies += [[call('{"q":"a')], [call('{"q":"abc"}'), chunk("tool_calls")]]
    gateway = serve(fake.url)
    assert (
        ask(gateway, stream=True, response_format={"type": "json_object"}).answer
        == '{"name":"Ann"}'
    )
    assert ask(gateway, stream=True, tools=[LOOKUP]).calls == [("lookup", {"q": "abc"})]


def test_an_engine_that_cannot_continue_starts_over_only_if_nothing_was_seen(fake, serve):
    fake.replies = [[chunk(reasoning="Lost"), chunk(content="Half")]]
    gateway = serve(fake.url)
    assert ask(gateway).answer == "Hi"

    fake.replies = [held := Held(chunk(content="Half"), then="reset")]
    with gateway.open(stream=True) as connection:
        read_until(connection, b"Half")
        held.release.set()
        rest = read_until(connection, b"[DONE]")
    assert b'"finish_reason":"error"' in rest and b'"code":502' in rest and b"Hi" not in rest


def test_a_turn_moves_to_another_engine(reciter, serve, stopping):
    spare = stopping(FakeReciter())
    reciter.faults = [("reset", 4)]
    gateway = serve(
        reciter.url, engines={"spare": {"url": spare.url}}, model={"engines": ["gpu", "spare"]}
    )
    gateway.logged("spare is up")
    gateway.logged("gpu is up")
    reply = ask(gateway, stream=True)
    assert reply.output == WHOLE
    assert [leg["engine"] for leg in gateway.row(reply.id)["legs"]] == ["gpu", "spare"]


def test_a_fallback_serves_only_those_who_may_use_it_and_is_named(reciter, serve):
    gateway = serve(
        f"http://127.0.0.1:{free_port()}",
        engines={"side": {"url": reciter.url}},
        model={"fallback": ["small"]},
        models={"small": {"engines": ["side"]}},
        profiles={"strict": {"models": ["m"]}},
        retry={"wait": "200ms"},
    )
    assert json.loads(gateway.post().text)["model"] == "small"
    assert {event["model"] for event in events(gateway.post(stream=True))[:-1]} == {"small"}
    assert gateway.post("strict").status == 503
    assert [row["model"] for row in gateway.rows(3)] == ["small", "small", "m"]


@pytest.mark.parametrize(("after", "status"), [(4, 200), (14, 503)], ids=["thought", "answer"])
def test_a_fallback_takes_over_a_thought_but_not_an_answer(reciter, serve, stopping, after, status):
    side = stopping(FakeReciter())
    reciter.faults = [("die", after)]
    gateway = serve(
        reciter.url,
        engines={"side": {"url": side.url}},
        model={"fallback": ["small"]},
        models={"small": {"engines": ["side"]}},
        retry={"wait": "500ms"},
    )
    assert gateway.post().status == status
    assert len(side.bodies) == (status == 200)


def test_a_clients_mistake_is_not_retried(fake, serve):
    for status, said in ((400, "top_k is wrong"), (500, "image input is not supported")):
        fake.replies = [lambda call, s=status, m=said: call.send_json(s, {"error": {"message": m}})]
        assert serve(fake.url).post().status == 400
    assert len(fake.bodies) == 2


def test_a_turn_that_keeps_crashing_the_engine_fails_alone(reciter, serve):
    """One crash breaks all four turns. Only the one that crashes it again and again is failed."""
    reciter.gate.clear()
    gateway = serve(reciter.url, engine={"slots": 4})
    with ThreadPoolExecutor(4) as pool:
        others = [pool.submit(ask, gateway) for _ in range(3)]
        eventually(lambda: len(reciter.open_calls) == 3)
        poison = pool.submit(gateway.post, messages=[{"role": "user", "content": "poison"}])
        assert (poison.result().status, error_of(poison.result())["reason"]) == (
            502,
            "engine_failed",
        )
        reciter.gate.set()
        assert [other.result().output for other in others] == [WHOLE] * 3
    legs = gateway.row(poison.result().getheader("X-Request-Id"))["legs"]
    assert len(legs) == 4  # three of them alone


def test_a_turn_that_fails_beside_a_long_one_comes_to_an_end(fake, serve):
    over = threading.Event()

    def long_answer(call):
        call.begin()
        while not over.wait(0.02):
            call.write(sse(chunk(content="on ")))
        call.write(sse(chunk("stop")))
        call.end()

    fake.replies = [long_answer] + [lambda call: call.send_json(500, {})] * 50
    gateway = serve(fake.url)
    with gateway.open() as long_turn:
        eventually(lambda: fake.bodies)
        assert gateway.post().status == 502
        over.set()
        read_until(long_turn, b'"stop"')
    assert len(gateway.rows(2)[0]["legs"]) == 8


@pytest.mark.parametrize("status", [404, 500])
def test_a_turn_waits_for_a_busy_engine_rather_than_a_broken_one(fake, serve, stopping, status):
    broken = stopping(FakeEngine())
    broken.replies = [lambda call: call.send_json(status, {})] * 9
    fake.replies = [held := Held(chunk(content="x"))]
    gateway = serve(
        fake.url,
        engine={"slots": 1},
        engines={"z": {"url": broken.url}},
        model={"engines": ["gpu", "z"]},
    )
    gateway.logged("gpu is up")
    with gateway.open(stream=True) as holder, gateway.open() as waiter:
        assert held.started.wait(20)
        eventually(lambda: len(broken.bodies) == 2)
        holder.close()
        read_until(waiter, b'"Hi"')
    assert len(broken.bodies) == 2


def test_a_probe_that_fails_after_a_crash_does_not_end_the_resume(serve, stopping):
    class Reloading(FakeReciter):
        def serve(self, call):
            if call.path == "/apply-template" and self.bodies:
                call.send_json(500, {"error": "out of memory"})
            else:
                super().serve(call)

    engine = stopping(Reloading())
    engine.faults = [("reset", 4)]
    assert ask(serve(engine.url), stream=True).output == WHOLE


def test_a_kept_answer_that_cannot_be_continued_is_not_sent(fake, serve):
    first, held = Held(chunk(content="Half"), then="reset"), Held(chunk(content="x"))
    fake.replies = [first, held]
    gateway = serve(fake.url, engine={"slots": 1})
    with gateway.open(stream=True) as connection:
        read_until(connection, b"Half")
        first.release.set()
        read_until(connection, b"[DONE]")
    with gateway.open(seed=1) as holder:
        assert held.started.wait(20)
        with gateway.open(stream=True) as retry:
            start = read_until(retry, b'"role"')
            holder.close()
            reply = start + read_until(retry, b"[DONE]")
    assert b'"Hi"' in reply and b"Half" not in reply


def test_a_failed_turn_is_claimed_once_and_by_its_own_user(reciter, serve):
    reciter.faults = [("reset", 6), *[("reset", 0)] * 3]
    gateway = serve(reciter.url, profiles=HIDDEN)
    with pytest.raises(openai.InternalServerError):
        ask(gateway)
    replies = [ask(gateway, "quiet"), ask(gateway, seed=1), ask(gateway), ask(gateway)]
    assert [gateway.row(reply.id)["resumed_tokens"] for reply in replies] == [0, 0, 6, 0]
    assert replies[2].output == WHOLE


def test_a_client_that_times_out_and_retries_gets_its_thought_back(recite, serve):
    r = recite("vllm", think=300, tps=100)
    gateway = serve(r.tap.engine.url)
    with gateway.client(timeout=1).with_options(max_retries=10) as client:
        reply = client.chat.completions.create(
            model="m", messages=[{"role": "user", "content": r.text}]
        )
    message = reply.choices[0].message
    assert (message.reasoning.strip(), message.content) == (recited_thought(300), recited_answer(4))
    row = gateway.row(reply.id.removeprefix("chatcmpl-"))
    assert row["resumed_tokens"] > 0 and gateway.rows(2)[0]["status"] == "cancelled"


@pytest.mark.parametrize(("user", "resumed"), [("editor", 0), ("quiet", 4)])
def test_someone_who_watched_and_pressed_stop_starts_fresh(reciter, serve, user, resumed):
    reciter.faults = [("stall", 4)]
    gateway = serve(reciter.url, profiles=HIDDEN)
    with gateway.open(user, stream=True) as connection:
        read_until(connection, b"thaad" if user == "editor" else b'"role"')
    gateway.rows(1)
    with gateway.open(user, stream=True) as connection:
        read_until(connection, b"[DONE]")
    assert gateway.rows(2)[1]["resumed_tokens"] == resumed


def test_ten_thousand_turns_with_seeded_faults(serve, stopping):
    """Promises 1, 2 and 6, through the whole gateway."""
    engines = {f"e{n}": {"url": stopping(FakeReciter()).url} for n in range(1, 8)}
    gateway = serve(
        stopping(FakeReciter()).url, engines=engines, model={"engines": ["gpu", *engines]}
    )

    def run(seed):
        dice = random.Random(seed)
        faults = [
            [dice.choice(FakeReciter.QUICK_FAULTS), dice.randrange(20)]
            for _ in range(4)
            if dice.random() < 0.02
        ]
        if dice.random() < 0.002:
            faults = [["reset", 0]] * 8
        fields = {
            "messages": [{"role": "user", "content": json.dumps([seed, faults])}],
            "stream": True,
        }
        if dice.random() < 0.02:
            gateway.open(**fields).close()
            return "left"
        response = gateway.post(**fields)
        if response.status != 200:
            assert response.status == 502 and error_of(response)["message"]
            return "failed"
        choices = [event["choices"][0] for event in events(response)[:-1] if "choices" in event]
        thought = "".join(choice["delta"].get("reasoning", "") for choice in choices)
        answer = "".join(choice["delta"].get("content", "") for choice in choices)
        assert (thought, answer, choices[-1]["finish_reason"]) == (THOUGHT, ANSWER, "stop"), seed
        return "resumed" if faults else "ok"

    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(run, range(10_000)))
    assert outcomes.count("resumed") > 500 and outcomes.count("left") > 100

    assert gateway.stop() == 0
    with contextlib.closing(sqlite3.connect(gateway.folder / "tazuna.db")) as store:
        rows = dict(store.execute("SELECT status, count(*) FROM ledger GROUP BY status"))
    assert sum(rows.values()) == 10_000
    assert rows.get("failed", 0) == outcomes.count("failed")
