"""The commands that work on the store, beside a gateway that is serving."""

import hashlib
import json
import re
import shlex
import sqlite3
from contextlib import closing

import pytest
from fakes import answering
from processes import ROOT, bearer, eventually, fetch, tazuna
from replies import ask, error_of, says, tool


def models(gateway, key):
    return fetch(gateway.port, "/v1/models", headers=bearer(key))


def report(gateway, *arguments, **options):
    result = gateway.command(*arguments, "--json", **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_a_key_works_until_it_is_revoked_or_expires(serve, fake):
    gateway = serve(fake.url)
    create = ("key", "create", "bob", "--profile", "editor")
    first, second = (gateway.command(*create).stdout.removesuffix("\n") for _ in range(2))
    brief = gateway.command(*create, "--expires", "1ms").stdout.strip()
    eventually(lambda: "expired" in models(gateway, brief).text)
    assert models(gateway, first).status == models(gateway, second).status == 200

    first_id = hashlib.sha256(first.encode()).hexdigest()[:12]
    assert gateway.command("key", "revoke", first_id).returncode == 0
    eventually(lambda: "revoked" in models(gateway, first).text)
    assert [it["state"] for it in report(gateway, "key", "list")] == [
        "revoked",
        "active",
        "expired",
    ]
    gateway.stop()
    assert first.encode() not in (gateway.folder / "tazuna.db").read_bytes()
    gateway = serve(fake.url)
    assert (models(gateway, first).status, models(gateway, second).status) == (401, 200)


def test_a_key_whose_profile_is_gone_opens_nothing(serve, fake):
    gateway = serve(fake.url, profiles={"old": {}})
    key = json.loads(gateway.admin("/api/keys", {"user": "bob", "profile": "old"}).text)["key"]
    assert models(gateway, key).status == 200
    del gateway.config["profiles"]["old"], gateway.config["users"]["old"]
    assert gateway.reload()
    assert "profile is gone" in error_of(models(gateway, key))["message"]


def test_stats_and_requests_say_what_the_admin_api_says(serve, fake):
    gateway = serve(fake.url)
    gateway.post(model="none")
    turn = ask(gateway).id
    row = gateway.row(turn)
    assert report(gateway, "stats") == gateway.get("/api/users")
    assert (
        report(gateway, "requests", "--status", "ok")
        == [row]
        == [report(gateway, "requests", turn)]
    )
    assert re.search(r"^user +requests +errors.*\neditor +2 +1 ", gateway.command("stats").stdout)
    assert re.search(
        r"thinking .* the profile's budget(.|\n)*gpu .* finished",
        gateway.command("requests", turn).stdout,
    )


def test_explain_gives_the_plan_that_a_turn_then_gets_and_runs_nothing(serve, fake):
    gateway = serve(fake.url, profiles={"web": {"tools": {"network": "on_request"}}})
    fake.replies.append(answering("Hi", thought="So"))
    ask(gateway, "web")
    eventually(lambda: "learned from 1" in gateway.command("explain", "web", "Hello").stdout)
    body = {
        "model": "m",
        "messages": says("Search the web for it"),
        "tools": [tool("web_search"), tool("run_shell")],
    }
    plan = report(gateway, "explain", "web", "--request", "-", input=json.dumps(body))
    assert len(fake.bodies) == 1
    assert plan[1:] == gateway.row(ask(gateway, "web", **body).id)["decisions"]
    assert report(gateway, "explain", "web", "Hi", "--model", "m:latest")[2]["choice"] == "m"
    assert [it["choice"] for it in plan if it["about"].endswith("tools")] == ["granted", "withheld"]
    assert (
        report(gateway, "explain", "web", "Hi", "--model", "x")[1]["choice"] == "refused with 404"
    )


def test_a_backup_made_while_serving_serves(serve, fake, tmp_path):
    gateway = serve(fake.url)
    row = gateway.row(ask(gateway).id)
    copy = tmp_path / "file:copy?.db"
    assert gateway.command("store", "backup", copy.name, cwd=tmp_path).returncode == 0
    assert copy.stat().st_mode & 0o777 == 0o600
    again = gateway.command("store", "backup", copy)
    assert (again.returncode, "name a new file" in again.stderr) == (1, True)
    gateway.row(ask(gateway).id)
    gateway.stop()
    assert serve(fake.url, store=str(copy)).get("/api/requests") == [row]


def test_forget_takes_one_users_sessions_and_learning_from_memory_and_disk(serve, fake):
    keeps = {"session": {"keep_history": True}}
    gateway = serve(fake.url, profiles={"ann": keeps, "bob": keeps}, ledger={"text": True})

    def recalled(user, text):
        fake.replies.append(answering("Hi", thought="So"))
        turn = gateway.post(user, {"X-Session-Id": "s"}, messages=says(text))
        learned = "learned" in gateway.row(turn.getheader("X-Request-Id"))["thinking_reason"]
        return len(fake.bodies[-1]["messages"]) > 1, learned

    assert recalled("ann", "ann's secret") == recalled("bob", "bob's secret") == (False, False)
    with closing(sqlite3.connect(gateway.folder / "tazuna.db")) as store:
        eventually(
            lambda: store.execute("SELECT 1 FROM memories WHERE username = 'bob'").fetchall()
        )
    assert gateway.command("forget", "ann").returncode == 0
    gateway.logged("a user was forgotten user=ann")
    assert (recalled("ann", "Hi"), recalled("bob", "Hi")) == ((False, False), (True, True))
    gateway.stop()
    stored = (gateway.folder / "tazuna.db").read_bytes()
    assert (b"ann's secret" in stored, b"bob's secret" in stored) == (False, True)


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("key create bob --profile edtor", 2, 'did you mean "editor"'),
        ("key create bob --profile editor --expires soon", 2, "--expires: "),
        ("key revoke tz-secret", 2, "no key has that id"),
        ("requests --thought-end x", 2, "--thought-end: "),
        ("explain edtor Hi", 2, 'did you mean "editor"'),
        ("explain editor", 2, "give a message"),
        ("forget ''", 2, "name the user"),
        ("stats --store missing.db", 1, "No such file"),
    ],
)
def test_a_mistake_is_named(serve, fake, command, status, words):
    result = serve(fake.url).command(*shlex.split(command))
    assert (result.returncode, result.stdout) == (status, "")
    assert words in result.stderr


def test_the_commands_in_the_docs_work_without_the_variables_that_hold_keys(serve, fake, tmp_path):
    gateway = serve(fake.url)
    turn = gateway.row(ask(gateway).id)["id"]
    key = json.loads(gateway.admin("/api/keys", {"user": "u", "profile": "editor"}).text)["id"]
    gateway.path.write_text((ROOT / "tazuna.example.yaml").read_text())
    (tmp_path / "request.json").write_text(json.dumps({"model": "qwen3", "messages": says("Hi")}))
    pages = (ROOT / "docs/operations.md").read_text() + (ROOT / "README.ja.md").read_text()
    commands = re.findall(r"^tazuna ((?:key|stats|requests|explain|store|forget).*)", pages, re.M)
    assert len(commands) > 8
    for command in commands:
        words = shlex.split(command.replace("KEY_ID", key).replace("TURN_ID", turn), comments=True)
        result = tazuna(*words, cwd=tmp_path)
        assert (result.returncode, "refused" in result.stdout) == (0, False), (command, result)
