"""Two gateways on one PostgreSQL."""

import contextlib
import json
import os
import re
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from fakes import FakeReciter, Held, answering, calling, chunk, read_until
from processes import ROOT, bearer, eventually, fetch, tazuna
from replies import LOOKUP, ask, recited, recited_answer, recited_thought, says, tool

SLOW = ("--think", "200", "--answer", "4", "--ffn", "16384")


def requests_seen(gateway):
    return sum(it["requests"] for it in gateway.get("/api/users"))


def leased(gateway):
    return int(
        re.search(r"^tazuna_engine_leased_slots\S+ (\d+)", gateway.admin("/metrics").text, re.M)[1]
    )


def test_postgres_keeps_the_stores_contract(postgres):
    if not (unit_tests := ROOT / "build/sanitize/unit_tests").exists():
        pytest.skip("the unit tests are not built; see scripts/test")
    env = os.environ | {"TAZUNA_POSTGRES": postgres.new_database()}
    result = subprocess.run(
        [unit_tests, "--gtest_filter=*/Postgres"], env=env, capture_output=True, text=True
    )
    assert (result.returncode, "SKIPPED" in result.stdout) == (0, False), result.stdout
    assert "[       OK ]" in result.stdout


def test_a_tool_loop_that_alternates_keeps_its_thoughts(pair, recite):
    recital = recite("llama.cpp", tool=1)
    gateways, messages = pair(recital.tap.url), says(recital.text)
    for n in range(4):
        reply = ask(gateways[n % 2], messages=messages, tools=[LOOKUP], stream=n < 2)
        assert recital.tap.engine.render(recital.tap.bodies[-1]).count(recited_thought(8)) == n
        call = {
            "id": reply.call_ids[0],
            "type": "function",
            "function": {"name": "lookup", "arguments": "{}"},
        }
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": "42"})


def test_a_history_and_what_was_learned_are_shared(pair, fake):
    gateways = pair(fake.url, profiles={"editor": {"session": {"keep_history": True}}})
    for n in range(10):
        fake.replies.append(answering(f"Hi\0{n}", thought="So"))
        gateways[n % 2].post(headers={"X-Session-Id": "s"}, stream=n % 3 == 0)
        assert len(fake.bodies[-1]["messages"]) == 2 * n + 1
    assert fake.bodies[-1]["messages"][-2]["content"] == "Hi\0008"
    for gateway in gateways:
        eventually(lambda it=gateway: requests_seen(it) == 10)
    eventually(lambda: "learned from 10" in gateways[0].command("explain", "editor", "Hi").stdout)

    def learned_by_second():
        fake.replies.append(answering("Hi"))  # With no thought, it adds nothing to learn from.
        return "learned from 10" in gateways[1].row(ask(gateways[1]).id)["thinking_reason"]

    eventually(learned_by_second)


def test_a_stored_response_goes_on_at_the_other_gateway(pair, fake):
    gateways, previous = pair(fake.url), None
    for n in range(6):
        with gateways[n % 2].client() as client:
            previous = client.responses.create(
                model="m", input="A", previous_response_id=previous
            ).id
        assert len(fake.bodies[-1]["messages"]) == 2 * n + 1


def test_a_turn_that_one_saved_at_its_shutdown_is_finished_by_the_other(pair, engines):
    first, second = pair(engines("llama.cpp", SLOW).url, drain_time="1ms")
    with ThreadPoolExecutor() as pool:
        cut = pool.submit(first.post)
        eventually(lambda: any(it["thinking_tokens"] > 5 for it in first.get("/api/now")["turns"]))
        first.process.terminate()
        assert cut.result().status == 503
    reply = second.post()
    message = json.loads(reply.text)["choices"][0]["message"]
    assert (message["reasoning"].strip(), message["content"]) == (
        recited_thought(200),
        recited_answer(4),
    )
    assert second.row(reply.getheader("X-Request-Id"))["resumed_tokens"] > 5
    assert first.process.wait(20) == 0


def test_two_slots_are_never_exceeded(pair, engines):
    engine = engines("llama.cpp", SLOW, ("-np", "6"))
    gateways = pair(engine.url, engine={"slots": 2}, profiles={"job": {"priority": "batch"}})
    seen = []
    with ThreadPoolExecutor(6) as pool:
        replies = [pool.submit(ask, gateways[n % 2], ("job", "editor")[n > 3]) for n in range(6)]
        while not all(it.done() for it in replies):
            seen.append(sum(it["is_processing"] for it in engine.call("/slots", None)))
    assert {(it.result().thought.strip(), it.result().answer) for it in replies} == {
        (recited_thought(200), recited_answer(4))
    }
    assert max(seen) == 2


def test_a_persons_turn_takes_a_slot_from_the_other_gateways_batch(pair, stopping):
    engine = stopping(FakeReciter())
    first, second = pair(engine.url, engine={"slots": 1}, profiles={"job": {"priority": "batch"}})
    engine.faults.append(("stall", 4))
    with ThreadPoolExecutor() as pool:
        job = pool.submit(ask, first, "job")
        eventually(lambda: engine.bodies)
        assert ask(second).answer == recited("an", 10)
    assert job.result().thought == recited("th", 10)
    assert [it["end"] for it in second.row(job.result().id)["legs"]] == ["preempted", "finished"]


def test_limits_hold_across_both(pair, fake):
    profiles = {
        "rate": {"limits": {"requests_per_minute": 5}},
        "day": {"limits": {"tokens_per_day": 1}},
    }
    gateways = pair(fake.url, profiles=profiles)
    with ThreadPoolExecutor(4) as pool:
        statuses = list(pool.map(lambda n: gateways[n % 2].post("rate").status, range(12)))
    assert sorted(statuses) == [200] * 5 + [429] * 7
    assert [it.post("day").status for it in gateways] == [200, 429]


def test_a_revoked_key_is_refused_on_both(pair, fake):
    gateways = pair(fake.url)

    def statuses():
        return [fetch(it.port, "/v1/models", headers=bearer(key)).status for it in gateways]

    key = gateways[0].command("key", "create", "ann", "--profile", "editor").stdout.strip()
    eventually(lambda: statuses() == [200, 200])
    gateways[1].admin(f"/api/keys/{gateways[1].get('/api/keys')[0]['id']}", method="DELETE")
    eventually(lambda: statuses() == [401, 401])


def test_a_killed_gateways_slots_return(pair, fake):
    first, second = pair(fake.url, engine={"slots": 2})
    fake.replies += [Held(chunk(reasoning="Hm")) for _ in range(2)]
    with first.open(), first.open():
        eventually(lambda: len(fake.bodies) == 2)
        killed_at = first.kill()
    assert second.post().status == 200
    print(f"the slots returned after {time.monotonic() - killed_at:.1f} s")
    second.logged("another gateway's leases ran out")
    assert leased(second) == 2


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_restart_of_the_database_fails_no_turn_and_loses_no_row(pair, postgres, engines, mode):
    limits = {"limits": {"requests_per_minute": 100_000}}
    engine = engines("llama.cpp", ("--think", "8", "--answer", "4"))
    gateways = pair(engine.url, engine={"slots": 2}, profiles={"editor": limits})
    replies, done = [], threading.Event()

    def load(gateway):
        while not done.is_set():
            replies.append(ask(gateway))

    def more_turns():
        wanted = len(replies) + 10
        eventually(lambda: len(replies) >= wanted)

    with ThreadPoolExecutor() as pool, contextlib.ExitStack() as stack:
        stack.callback(done.set)
        clients = [pool.submit(load, it) for it in gateways * 2]
        more_turns()
        postgres.halt(mode)
        try:
            for gateway in gateways:
                gateway.logged("cannot write to the store")
            more_turns()
        finally:
            postgres.start()
        for gateway in gateways:
            gateway.logged("the store has caught up")
        more_turns()
    assert [it.exception() for it in clients] == [None] * 4
    assert {it.answer for it in replies} == {recited_answer(4)}
    eventually(lambda: requests_seen(gateways[0]) == len(replies))
    stored = json.loads(gateways[1].command("requests", "--json", "--limit", 1000).stdout)
    assert {it["id"] for it in stored} == {it.id for it in replies}


def test_a_database_that_has_gone_silent_holds_up_no_turn(pair, postgres, fake):
    gateways = pair(fake.url)
    eventually(lambda: [leased(it) for it in gateways] == [2, 2])
    postgres.freeze(True)
    try:
        for gateway in gateways * 2:
            fake.replies.append(answering("Hi", thought="So"))
            with gateway.open(stream=True) as client:
                assert read_until(client, b"[DONE]").startswith(b"HTTP/1.1 200")
    finally:
        postgres.freeze(False)
    eventually(lambda: requests_seen(gateways[0]) == 4)


def test_a_sqlite_store_is_copied_whole(postgres, serve, fake):
    settings = {
        "profiles": {"editor": {"session": {"keep_history": True}}},
        "ledger": {"text": True},
    }
    gateway, url = serve(fake.url, **settings), postgres.new_database()
    key = json.loads(gateway.admin("/api/keys", {"user": "ann", "profile": "editor"}).text)["key"]
    fake.replies.append(answering("Hi", thought="So\0"))
    turn = gateway.post(headers={"X-Session-Id": "s"}).getheader("X-Request-Id")
    gateway.row(turn)
    paths = ["requests", f"requests/{turn}/text", "keys", "users", "users/editor/thinking"]
    before = [gateway.get(f"/api/{it}") for it in paths]
    gateway.stop()

    assert gateway.command("store", "copy", url).returncode == 0
    again = gateway.command("store", "copy", url)
    assert (again.returncode, "must be empty" in again.stderr) == (1, True)
    gateway = serve(fake.url, store=url, **settings)
    assert [gateway.get(f"/api/{it}") for it in paths] == before
    assert fetch(gateway.port, "/v1/models", headers=bearer(key)).status == 200
    gateway.post(headers={"X-Session-Id": "s"})
    assert len(fake.bodies[-1]["messages"]) == 3


@pytest.mark.parametrize(
    "store",
    [
        "postgresql://tazuna:hunter2@127.0.0.1:{port}/none",
        "postgresql://tazuna:hun%zzter2@127.0.0.1:{port}/d",
        "postgresql://tazuna:hunter2/x@127.0.0.1:{port}/d",
        "postgresql://tazuna:a@hunter2@127.0.0.1:{port}/d",
        "postgresql+psycopg://tazuna:hunter2@127.0.0.1:{port}/d",
        "host=127.0.0.1 password=hunter2",
    ],
)
def test_a_store_that_cannot_be_used_is_never_named_with_its_password(postgres, store, tmp_path):
    result = tazuna("key", "list", "--store", store.format(port=postgres.port), cwd=tmp_path)
    assert (result.returncode > 0, "store" in result.stderr, "ter2" in result.stderr) == (
        True,
        True,
        False,
    )


def test_a_history_outlasts_a_restart_of_the_database(pair, postgres, fake):
    first, second = pair(fake.url, profiles={"editor": {"session": {"keep_history": True}}})
    eventually(lambda: leased(first) == 2)

    def messages_sent(gateway):
        gateway.post(headers={"X-Session-Id": "s"})
        return len(fake.bodies[-1]["messages"])

    assert messages_sent(first) == 1
    postgres.halt()
    try:
        assert messages_sent(first) == 3
    finally:
        postgres.start()
    assert [messages_sent(first) for _ in range(20)] == list(range(5, 45, 2))
    eventually(lambda: requests_seen(second) == 22)
    assert messages_sent(first) == 45
    assert messages_sent(second) == 47


def test_a_gateway_with_no_slot_and_no_database_is_not_ready(pair, postgres, fake):
    gateways = pair(fake.url, engine={"slots": 1})
    eventually(lambda: sorted(map(leased, gateways)) == [0, 1])
    postgres.halt()
    try:
        eventually(
            lambda: sorted(fetch(it.port, "/readyz").status for it in gateways) == [200, 503]
        )
    finally:
        postgres.start()


def say(gateway, text):
    return gateway.post(headers={"X-Session-Id": "s"}, messages=says(text))


def history_sent(fake):
    return [it["content"] for it in fake.bodies[-1]["messages"] if it["role"] == "user"]


@contextlib.contextmanager
def frozen(postgres):
    postgres.freeze(True)
    try:
        yield
    finally:
        postgres.freeze(False)


def test_a_history_waits_out_a_short_pause_of_the_database(pair, postgres, fake):
    first, second = pair(fake.url, profiles={"editor": {"session": {"keep_history": True}}})
    eventually(lambda: leased(first) == leased(second) == 2)
    say(first, "1")
    with ThreadPoolExecutor() as pool, frozen(postgres):
        reply = pool.submit(say, second, "2")
        first.post()  # It has no history, and waits for the database as long as such a turn does.
        postgres.freeze(False)
    assert (reply.result().getheader("X-Tazuna-History"), history_sent(fake)) == (None, ["1", "2"])


def test_a_stale_history_is_named_and_overwrites_nothing(pair, postgres, fake):
    first, second = pair(fake.url, profiles={"editor": {"session": {"keep_history": True}}})
    eventually(lambda: leased(first) == leased(second) == 2)
    say(second, "1")
    say(first, "2")
    with frozen(postgres):
        reply = say(second, "3")
    assert history_sent(fake) == ["1", "3"]
    assert reply.getheader("X-Tazuna-History") == json.loads(reply.text)["tazuna"]["history"]
    assert reply.getheader("X-Tazuna-History") == "stale"

    second.row(reply.getheader("X-Request-Id"))
    for gateway, text in ((second, "4"), (first, "5")):
        assert say(gateway, text).getheader("X-Tazuna-History") is None
    assert history_sent(fake) == ["1", "2", "3", "4", "5"]


def test_an_exchange_that_could_not_be_saved_is_named(pair, postgres, fake):
    first, _ = pair(fake.url, profiles={"editor": {"session": {"keep_history": True}}})
    fake.replies.append(lambda call: (postgres.freeze(True), call.stream(*answering("Hi"))))
    try:
        assert say(first, "1").getheader("X-Tazuna-History") == "unsaved"
    finally:
        postgres.freeze(False)


def test_a_users_limit_on_concurrent_turns_holds_across_both(pair, postgres, fake):
    profiles = {"editor": {"limits": {"concurrent": 1}}, "other": {}}
    first, second = pair(fake.url, profiles=profiles)
    fake.replies.append(held := Held(chunk(content="x")))
    with first.open() as holder:
        assert held.started.wait(20)
        with second.open() as waiter:
            eventually(lambda: second.get("/api/now")["waiting"] == 1)
            assert second.post("other").status == 200
            assert len(fake.bodies) == 2
            holder.close()
            read_until(waiter, b'"Hi"')
    eventually(lambda: leased(first) == 2)
    with frozen(postgres):
        assert first.post().status == 200


def test_a_drain_holds_for_both_until_either_resumes(pair, fake):
    def state(gateway):
        return gateway.get("/api/now")["engines"][0]["state"]

    first, second = pair(fake.url)
    fake.replies.append(held := Held(chunk(content="x")))
    with second.open():
        assert held.started.wait(20)
        first.admin("/api/engines/gpu/drain", method="POST")
        eventually(lambda: state(second) == state(first) == "draining")
    eventually(lambda: state(second) == state(first) == "drained")
    second.admin("/api/engines/gpu/resume", method="POST")
    assert first.post().status == 200


def test_a_switch_holds_for_its_tool_loop_on_the_other(pair, fake):
    first, second = pair(fake.url, profiles={"editor": {"tools": {"shell": "on_switch"}}})
    tools = [tool("run_in_terminal")]
    fake.replies.append(calling("run_in_terminal"))
    response = first.post(headers={"X-Tazuna-Tools": "shell"}, tools=tools)
    message = json.loads(response.text)["choices"][0]["message"]
    result = {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "ok"}
    second.post(messages=[*says("Hello"), message, result], tools=tools)
    assert "tools" in fake.bodies[-1]


def test_an_engine_that_one_has_renamed_keeps_its_slots_for_both(pair, fake):
    first, second = pair(fake.url, engine={"slots": 2})
    first.config["engines"] = {"new": first.config["engines"]["gpu"]}
    first.config["models"]["m"]["engines"] = ["new"]
    assert first.reload()
    assert first.post().status == 200
    eventually(lambda: leased(first) == leased(second) == 1)
