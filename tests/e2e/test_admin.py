"""The admin API: what it shows, what it changes, and who may use it."""

import csv
import io
import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import jsonschema
import pytest
import yaml
from batches import BATCHING, chat_line, submit
from fakes import FakeEngine, FakeReciter, Held, answering, chunk
from processes import ADMIN_KEY, ROOT, bearer, eventually, fetch
from replies import ask, error_of, says, tool

API = yaml.safe_load((ROOT / "docs/admin-api.yaml").read_text())
OPERATIONS = [(method.upper(), path) for path, item in API["paths"].items() for method in item]
ADMIN = {"listen": "127.0.0.1:0", "key": ADMIN_KEY, "read_key": "watcher"}
HOSTILE = '=a/b "c"\\ <i>é'
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


def exact(schema):
    """The schema, with each object held to just the properties that it lists."""
    if not isinstance(schema, dict):
        return schema
    strict = {key: exact(value) for key, value in schema.items()}
    if "properties" in schema:
        required = schema.get("required", list(schema["properties"]))
        strict |= {"required": required, "additionalProperties": False}
    return strict


def id_of(response):
    return response.getheader("X-Request-Id")


@pytest.fixture
def pool():
    with ThreadPoolExecutor() as threads:
        yield threads


def test_each_operation_answers_as_the_openapi_file_says(serve, fake, pool):
    gateway = serve(
        fake.url, ledger={"text": True}, profiles={"editor": BATCHING}, teams={"lab": {}}
    )
    fake.replies += [answering("Hi", thought="So"), held := Held(chunk(reasoning="Hm")), Held()]
    done = ask(gateway)
    gateway.post(model="none")
    running = pool.submit(gateway.post)
    held.started.wait(20)
    key = json.loads(gateway.admin("/api/keys", {"user": "u", "profile": "editor"}).text)
    subjects = {"turns": gateway.get("/api/now")["turns"][0]["id"], "requests": done.id}
    subjects |= {"engines": "gpu", "users": "editor", "keys": key["id"]}
    subjects["batches"] = submit(gateway.client(), [chat_line("a")]).id
    values = {"since": "1h", "user": "editor", "model": "m", "status": "ok", "search": "edit"}
    values |= {"thought_end": "natural", "slower_than": "1ms", "before": "f", "limit": 5}
    values |= {"team": "lab", "end_user": "a", "priority": "batch", "by": "user"}
    values |= {"period": "30d", "event": "closed"}

    for method, path in OPERATIONS:
        operation = API["paths"][path][method.lower()]
        url = re.sub(r"(\w+)/\{\w+\}", lambda it: f"{it[1]}/{subjects[it[1]]}", path)
        body = {"user": "v", "profile": "editor"} if "requestBody" in operation else None
        response = gateway.admin(url, {"profile": "editor"} if method == "PATCH" else body, method)
        ((media, content),) = operation["responses"]["200"]["content"].items()
        assert (response.status, response.getheader("Content-Type").split(";")[0]) == (200, media)
        if "schema" in content:
            assert (reply := json.loads(response.text)) != []
            jsonschema.validate(reply, exact(content["schema"] | {"components": API["components"]}))
        if names := [it["name"] for it in operation.get("parameters", []) if it["in"] == "query"]:
            assert (
                gateway.admin(url + "?" + "&".join(f"{it}={values[it]}" for it in names)).status
                == 200
            )
            assert error_of(gateway.admin(url + "?x=1"))["message"].endswith(", ".join(names))
    assert running.result().status == 410
    error = json.loads(gateway.admin("/api/requests/none").text)
    jsonschema.validate(error, exact(API["components"]["schemas"]["Error"]))


def test_the_server_has_no_operation_that_the_file_lacks():
    served = re.findall(r'\{"([A-Z]+)", "(/\S+)",', (ROOT / "src/app/admin/admin.cpp").read_text())
    assert {("GET", "/"), *served} == {(m, re.sub(r"\{\w+\}", "*", p)) for m, p in OPERATIONS}


def test_a_client_key_opens_nothing_and_the_read_key_changes_nothing(serve, fake):
    gateway = serve(fake.url, admin=ADMIN)
    assert fetch(gateway.port, "/v1/models", headers=bearer(ADMIN_KEY)).status == 401
    for method, template in OPERATIONS[1:]:
        path = re.sub(r"\{\w+\}", "gpu", template)
        for key in ("", "editor-key"):
            assert gateway.admin(path, method=method, key=key).status == 401
        is_refused = gateway.admin(path, method=method, key="watcher").status == 403
        assert is_refused == (method != "GET" or path.endswith("/text"))
    gateway.logged(r"authentication failed listener=admin peer=127.0.0.1 path=/metrics reason=unkn")
    gateway.logged(r"authentication failed listener=client .* reason=unknown")
    assert ADMIN_KEY not in gateway.log


def test_another_site_gets_nothing_through_a_browser(serve, fake):
    gateway = serve(fake.url, cors={"origins": ["*"]})
    site = {"Origin": "https://evil.example", "Access-Control-Request-Method": "POST"}
    preflight = fetch(gateway.admin_port, "/api/keys", headers=site, method="OPTIONS")
    page = fetch(gateway.admin_port, "/", headers=site)
    assert preflight.status == 401
    assert "frame-ancestors 'none'" in page.getheader("Content-Security-Policy")
    for response in (preflight, page, gateway.admin("/api/now")):
        assert not [it for it, _ in response.getheaders() if re.match("Access-|Set-Cookie", it)]


def test_cancel_ends_a_waiting_turn_and_stops_a_running_one(serve, fake, pool):
    gateway = serve(fake.url, engine={"slots": 1})
    fake.replies.append(held := Held(chunk(reasoning="Hm")))
    replies = [pool.submit(gateway.post) for _ in range(2)]

    def both():
        turns = gateway.get("/api/now")["turns"]
        return [it["state"] for it in turns] == ["thinking", "waiting"] and turns

    for turn in reversed(eventually(both)):
        assert gateway.admin(f"/api/turns/{turn['id']}/cancel", method="POST").status == 200
        assert gateway.row(turn["id"])["status"] == "cancelled"
        assert gateway.admin(f"/api/turns/{turn['id']}/cancel", method="POST").status == 404
    assert held.hung_up.wait(20)
    assert [it.result().status for it in replies] == [410, 410]
    assert gateway.get("/api/savings")["cancel"] == {"turns": 1, "tokens": 1}


def test_a_drained_engine_finishes_its_legs_and_takes_no_more_until_resumed(serve, stopping, pool):
    engine = stopping(FakeReciter())
    gateway = serve(engine.url)
    engine.gate.clear()
    first = pool.submit(gateway.post)
    eventually(lambda: engine.open_calls)
    gateway.admin("/api/engines/gpu/drain", method="POST")
    second = pool.submit(gateway.post)
    eventually(lambda: gateway.get("/api/now")["waiting"])
    assert gateway.get("/api/now")["engines"][0]["state"] == "draining"
    assert fetch(gateway.port, "/readyz").status == 503
    engine.gate.set()
    assert first.result().status == 200
    assert gateway.reload()
    assert (gateway.get("/api/now")["engines"][0]["state"], len(engine.bodies)) == ("drained", 1)
    gateway.admin("/api/engines/gpu/resume", method="POST")
    assert second.result().status == 200


def test_a_drained_engines_work_goes_to_another(serve, fake, stopping):
    other = stopping(FakeEngine())
    gateway = serve(fake.url, engines={"b": {"url": other.url}}, model={"engines": ["gpu", "b"]})
    gateway.admin("/api/engines/gpu/drain", method="POST")
    assert [gateway.post().status for _ in range(3)] == [200] * 3
    assert (len(fake.bodies), len(other.bodies)) == (0, 3)


def test_savings_and_the_timeline_are_counted(serve, fake, stopping):
    engine = stopping(FakeReciter())
    other = {"engines": {"b": {"url": fake.url}}, "models": {"n": {"engines": ["b"]}}}
    gateway = serve(engine.url, profiles={"terse": {"thinking": {"budget": 4, "max": 4}}}, **other)
    fake.replies.append(answering("Hi", thought="endless"))
    engine.faults.append(("reset", 6))
    row = gateway.row(ask(gateway).id)
    gateway.row(ask(gateway, "terse", model="n").id)
    savings = gateway.get("/api/savings")
    assert (savings["resume"], savings["closing"]) == (
        {"turns": 1, "tokens": 6},
        {"turns": 1, "tokens": 4},
    )
    assert gateway.get("/api/savings?user=terse")["resume"] == {"turns": 0, "tokens": 0}

    failed, finished = row["legs"]
    assert failed["start_ms"] <= row["first_token_ms"] <= failed["start_ms"] + failed["took_ms"]
    assert failed["start_ms"] + failed["took_ms"] <= finished["start_ms"] <= row["took_ms"]
    fake.replies.append(answering("Hi", thought="endless"))
    gateway.row(ask(gateway, "terse", model="n").id)
    assert {it["user"]: it["suggested_max"] for it in gateway.get("/api/users")} == {
        "editor": None,
        "terse": 8,
    }
    thinking = gateway.get("/api/users/terse/thinking")
    assert [(it["tokens"], it["advice"]) for it in thinking.pop("ceilings")] == [(4, "raise_max")]
    assert thinking == {
        "grant": 4,
        "ceiling": 4,
        "bins": [{"from": 4, "to": 6, "thoughts": 2, "at_ceiling": 2}],
    }


def test_a_users_text_stays_text_everywhere(serve, fake):
    gateway = serve(fake.url, users={HOSTILE: {"profile": "editor", "key": "editor-key"}})
    fake.replies.append(answering("Hi", thought="So"))
    gateway.post()
    forged = "@x\n2026 info turn id=1 \x1b[2J"
    gateway.row(id_of(gateway.post(model=forged)))

    rows = list(csv.DictReader(io.StringIO(gateway.admin("/api/requests.csv").text, newline="")))
    assert {(it["user"], it["model"]) for it in rows} == {
        (f"'{HOSTILE}", re.sub("[\n\x1b]", "\ufffd", f"'{forged}")),
        (f"'{HOSTILE}", "m"),
    }
    assert len(gateway.get(f"/api/requests?user={quote(HOSTILE)}")) == 2
    assert gateway.get("/api/requests?search=%25") == gateway.get("/api/requests?user=%FF'") == []
    assert gateway.get(f"/api/users/{quote(HOSTILE, safe='')}/thinking")["bins"]
    gateway.logged("model_not_found")
    for text in (gateway.log, gateway.command("requests").stdout):
        assert not re.search("\x1b|^2026 ", text, re.M)
    assert "@x" not in gateway.admin("/metrics").text


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("/api/users?since=yesterday", None, "since"),
        ("/api/requests?status=okay", None, "status"),
        ("/api/requests?limit=1001", None, "limit"),
        ("/api/keys", b"[", "body"),
        ("/api/keys", {"user": "u", "profile": "editor", "expire": "1d"}, "body"),
        ("/api/keys", {"user": "u", "profile": "editor", "expires": 5}, "expires"),
        ("/api/keys", {"user": "u\n", "profile": "editor"}, "user"),
        ("/api/keys", {"user": "u", "profile": "edtor"}, "profile"),
    ],
)
def test_a_mistake_is_named(serve, fake, path, body, field):
    response = serve(fake.url).admin(path, body)
    assert (response.status, error_of(response)["param"]) == (400, field)


def test_promtool_accepts_the_metrics_and_their_labels_are_bounded(serve, fake):
    users = {f"{HOSTILE}{n}": {"profile": "editor", "key": f"{n}-key"} for n in range(205)}
    gateway = serve(fake.url, users=users)
    for n in range(205):
        gateway.post(n, model="m" if n else "made up")
    gateway.post("nobody")
    gateway.reload()
    text = gateway.admin("/metrics").text
    if not (promtool := os.environ.get("TAZUNA_PROMTOOL")):
        pytest.skip("TAZUNA_PROMTOOL is not set; see scripts/test")
    checked = subprocess.run(
        [promtool, "check", "metrics"], input=text, capture_output=True, text=True
    )
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    assert text.count("tazuna_turns_total{") == 201
    for line in (
        'tazuna_turns_total{model="m",status="ok",user="(other)"} 5',
        'tazuna_legs_total{end="finished",engine="gpu"} 204',
        'tazuna_time_to_first_token_seconds_count{priority="normal"} 204',
        'tazuna_engine_up{engine="gpu"} 1',
    ):
        assert line in text.splitlines()
    documented = set(re.findall(r"tazuna_\w+", (ROOT / "docs/monitoring.md").read_text()))
    assert set(re.findall(r"# TYPE (\w+)", text)) == documented


@pytest.mark.parametrize(
    ("parent", "is_valid"),
    [(f"00-{TRACE}-00f067aa0ba902b7-01", True), (f"00-{TRACE}-{'0' * 16}-01", False), ("x", False)],
)
def test_a_valid_traceparent_is_passed_on_and_finds_the_turn(serve, fake, parent, is_valid):
    gateway = serve(fake.url)
    row = gateway.row(id_of(gateway.post(headers={"traceparent": parent, "tracestate": "a=b"})))
    sent = fake.calls[0][1]
    assert (sent["traceparent"], sent["tracestate"]) == (
        (parent, "a=b") if is_valid else (None, None)
    )
    assert gateway.get(f"/api/requests?search={TRACE}") == [row] * is_valid


def test_text_is_stored_only_when_asked_for_and_goes_with_its_row(serve, fake):
    gateway = serve(fake.url)
    assert gateway.admin(f"/api/requests/{ask(gateway).id}/text").status == 404
    gateway.config["ledger"] = {"text": True}
    gateway.reload()
    fake.replies.append(answering("Hi", thought="So"))
    path = f"/api/requests/{gateway.row(ask(gateway, text='secret plan').id)['id']}"
    text = gateway.get(f"{path}/text")
    assert (json.loads(text["request"])["messages"], text["thought"], text["answer"]) == (
        says("secret plan"),
        "So",
        "Hi",
    )
    gateway.config["ledger"] = {"keep": "1ms"}
    gateway.reload()
    eventually(lambda: gateway.admin(path).status == gateway.admin(f"{path}/text").status == 404)


def test_the_json_log_has_each_thing_that_must_be_on_record(serve, fake):
    gateway = serve(
        fake.url, log={"format": "json"}, profiles={"web": {"tools": {"network": "on_request"}}}
    )
    gateway.post("web", tools=[tool("web_search")])
    granted = gateway.post("web", messages=says("#web news?"), tools=[tool("web_search")])
    gateway.post("nobody")
    key = json.loads(gateway.admin("/api/keys", {"user": HOSTILE, "profile": "web"}).text)
    gateway.command("key", "revoke", key["id"])
    gateway.logged("was revoked")
    gateway.reload()
    lines = [json.loads(line) for line in gateway.log.splitlines()]

    def having(message, field):
        return [it[field] for it in lines if it["message"] == message]

    assert having("network tools were granted", "id") == [id_of(granted)]
    assert having("authentication failed", "reason") == ["unknown"]
    assert having("a key was created", "user") == [HOSTILE]
    assert having("a key was revoked", "source") == ["command line"]
    assert having("the configuration was reloaded", "level") == ["info"]
    assert having("turn", "legs") == [1, 1]
    assert key["key"] not in gateway.log
