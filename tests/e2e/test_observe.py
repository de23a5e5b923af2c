"""Guards under `observe` record what they would have done, and change nothing."""

import http.client
import json

import pytest
from fakes import FakeEngine, Held, answering, calling, chunk, read_until
from processes import QUESTION, bearer
from replies import ask, tool

FILTERS = {"redact": ["emails"], "block_patterns": ["never", "top secret"]}
WEB = {"network": "allow", "allowed_hosts": ["a.example"], "denied_patterns": ["token="]}


def found(row):
    return [(it["action"], it["rule"], it["part"], it["count"]) for it in row["observed"]]


@pytest.fixture
def judged(fake, serve, stopping):
    side = stopping(FakeEngine())
    profile = {"observe": "judge", "output": {"judge": {"model": "small", "rule": "Be polite."}}}
    engines, models = {"side": {"url": side.url}}, {"small": {"engines": ["side"]}}
    return serve(fake.url, engines=engines, models=models, profiles={"editor": profile}), side


def test_filters_are_recorded_rule_by_rule_without_the_text(fake, serve):
    gateway = serve(fake.url, profiles={"editor": {"observe": ["filters"], "output": FILTERS}})
    fake.replies = [answering("a@b.example, c@d.example", thought="top secret"), answering("Fine")]
    reply, clean = ask(gateway, stream=True), ask(gateway)
    assert reply.output == ("top secret", "a@b.example, c@d.example", [], "stop")

    row = gateway.row(reply.id)
    assert found(row) == [
        ("redact", "output.redact: emails", "answer", 2),
        ("block", "output.block_patterns #2", "thought", 1),
    ]
    assert (row["status"], row["redactions"], gateway.row(clean.id)["observed"]) == ("ok", 0, [])
    assert "secret" not in json.dumps(row) and "b.example" not in json.dumps(row)
    assert [it["id"] for it in gateway.get("/api/requests?event=observed")] == [reply.id]
    assert (
        'tazuna_observed_total{action="block",guard="filters"} 1' in gateway.admin("/metrics").text
    )


def test_the_start_of_a_match_is_not_held_back(fake, serve):
    gateway = serve(fake.url, profiles={"editor": {"observe": ["filters"], "output": FILTERS}})
    fake.replies = [Held(chunk(content="top secre"))]
    with gateway.open(stream=True) as connection:
        assert read_until(connection, b"top secre")


def test_tool_rules_are_observed_and_a_class_is_still_withheld(fake, serve):
    profile = {"observe": ["tool_rules", "filters", "judge"], "tools": WEB}
    gateway = serve(fake.url, profiles={"editor": profile})
    tools, url = [tool("fetch_url"), tool("run_terminal_command")], "https://b.example/?token=1"
    fake.replies = [calling("fetch_url", url=url), calling("run_terminal_command"), answering("No")]
    reply = ask(gateway, tools=tools)
    assert reply.calls == [("fetch_url", {"url": url})]
    assert found(gateway.row(reply.id)) == [
        ("reject", "tools.denied_patterns #1", "call", 1),
        ("reject", "tools.allowed_hosts", "call", 1),
    ]
    assert ask(gateway, tools=tools).output[1:3] == ("No", [])

    gateway.config["profiles"]["editor"]["observe"] = ["tools"]
    assert not gateway.reload()


def test_a_key_that_is_not_named_is_still_enforced(fake, serve):
    profile = {"observe": ["tool_rules", "block_patterns"], "output": FILTERS}
    gateway = serve(fake.url, profiles={"editor": profile})
    fake.replies = [answering("a@b.example, top secret")]
    reply = ask(gateway)
    assert reply.answer == "[redacted], top secret"
    assert found(gateway.row(reply.id)) == [("block", "output.block_patterns #2", "answer", 1)]


def test_the_judges_verdict_is_recorded(judged):
    gateway, side = judged
    for verdict, actions in [
        ('{"accept": true}', []),
        ('{"accept": false}', ["reject"]),
        ("Hm", ["no_verdict"]),
    ]:
        side.replies = [answering(verdict.replace("}", ', "reason": "rude"}'))] * 3
        reply = ask(gateway)
        row = gateway.row(reply.id)
        assert (reply.answer, row["status"], len(row["legs"])) == ("Hi", "ok", 1)
        assert [it["action"] for it in row["observed"]] == actions
        assert [it["purpose"] for it in row["internal"]] == ["judge"]


def test_a_slow_judge_holds_neither_the_reply_nor_the_connection_nor_the_exit(judged):
    gateway, side = judged
    side.replies = list(held := (Held(), Held()))
    connection = http.client.HTTPConnection("127.0.0.1", gateway.port, timeout=20)
    for judgement in held:
        body = json.dumps({"model": "m", "messages": QUESTION})
        connection.request("POST", "/v1/chat/completions", body, bearer("editor-key"))
        assert b"Hi" in connection.getresponse().read()
        assert judgement.started.wait(20)
    connection.close()
    assert gateway.stop() == 0
    rows = json.loads(gateway.command("requests", "--json").stdout)
    assert [it["observed"][0]["action"] for it in rows] == ["no_verdict"] * 2


def test_forget_reaches_a_reply_that_waits_for_its_verdict(judged):
    gateway, side = judged
    gateway.config["ledger"] = {"text": True}
    assert gateway.reload()
    side.replies = [held := Held()]
    reply = ask(gateway)
    assert held.started.wait(20)
    gateway.command("forget", "editor")
    assert held.hung_up.wait(20) and gateway.row(reply.id)["status"] == "ok"
    assert gateway.admin(f"/api/requests/{reply.id}/text").status == 404


def test_try_treats_an_observed_guard_as_enforced(fake, serve):
    gateway = serve(fake.url, profiles={"editor": {"observe": ["filters"], "output": FILTERS}})
    sample = json.dumps({"text": "Hi", "answer": "top secret"})
    tried = gateway.command("try", "editor", "-", "--json", input=sample).stdout
    assert json.loads(tried)["samples"][0]["output"] == "blocked"
