"""The dashboard's page for one turn: where its time went, and why it failed."""

import contextlib
import json
import re
import sqlite3
import time

import pytest
from dashboard import (
    READ_KEY,
    allow_failed_loads,
)
from fakes import answering, chunk, read_until
from playwright.sync_api import expect
from processes import QUESTION, bearer, eventually, fetch
from replies import ask, error_of

pytest_plugins = ["dashboard_fixtures"]


def test_a_turn_is_a_timeline_with_its_decisions(gateway, fake, visit, hold):
    held, tab = hold(gateway), visit(gateway)
    fake.replies.append(answering("Hi", thought="x" * 50))
    with gateway.open("desk") as client:
        expect(tab.rows("Turns")).to_have_count(2)
        expect(tab.column("Turns", "Waited").last).to_have_text(re.compile(r"\d s"))
        held.client.close()
        read_until(client, b"Hi")
    row = gateway.rows(2)[1]

    tab.go("Requests")
    tab.rows("Ledger").filter(has_text="desk").get_by_role("link").click()
    stages = tab.card("Timeline").get_by_role("listitem")
    expect(stages.first).to_contain_text("WaitedNo slot was free")
    legs = stages.filter(has_text="Leg")
    generated = row["legs"][0]["tokens"]
    assert generated >= 20
    expect(legs).to_contain_text([f"{generated} tokens. The thought reached its", "Finished"])
    wait, leg = (stage.locator("i").bounding_box() for stage in (stages.first, legs.first))
    assert wait["x"] + wait["width"] == pytest.approx(leg["x"], abs=1)
    assert row["decisions"]
    expect(tab.column("Decisions", "Reason")).to_have_text([d["reason"] for d in row["decisions"]])
    expect(tab.card("Details")).to_contain_text(row["id"])


def test_a_turn_that_is_not_in_the_ledger_shows_nothing_of_the_last_one(gateway, visit):
    row, tab = gateway.row(ask(gateway).id), visit(gateway)
    tab.page.goto(f"{tab.url}#turn?id={row['id']}")
    expect(tab.title).to_have_text("Turn of editor")
    tab.page.goto(f"{tab.url}#turn?id=gone")
    expect(tab.title).to_have_text("This cannot be shown")
    allow_failed_loads(tab)


def stages_of(tab):
    return tab.card("Timeline").get_by_role("listitem")


def has_waited(gateway, cause):
    turns = gateway.get("/api/now")["turns"]
    return any(it["wait_cause"] == cause and it["waited_ms"] > 20 for it in turns)


def test_each_wait_has_its_own_cause(fake, serve, visit, hold):
    gateway = serve(fake.url, profiles={"editor": {"limits": {"concurrent": 1}}})
    held = hold(gateway)
    with gateway.open() as client:
        eventually(lambda: has_waited(gateway, "user_limit"))
        gateway.admin("/api/engines/gpu/drain", method="POST")
        held.client.close()
        eventually(lambda: has_waited(gateway, "engine_drained"))
        gateway.admin("/api/engines/gpu/resume", method="POST")
        read_until(client, b"Hi")
    tab = visit(gateway)
    tab.open_turn(gateway.rows(2)[1]["id"])
    expect(stages_of(tab)).to_contain_text(["user's own limits.concurrent", "was drained", "Leg 1"])
    expect(tab.card("Timeline")).not_to_contain_text("No slot")


def test_a_slow_upload_is_not_a_wait_for_a_slot(gateway, visit):
    body = json.dumps({"model": "m", "messages": QUESTION}).encode()

    def slowly():
        yield body[:10]
        time.sleep(0.5)  # The fault itself.
        yield body[10:]

    gateway.logged("gpu is up")
    headers = bearer("editor-key") | {"Content-Length": len(body)}
    assert fetch(gateway.port, "/v1/chat/completions", slowly(), headers).status == 200
    tab = visit(gateway)
    tab.open_turn(gateway.rows(1)[0]["id"])
    expect(stages_of(tab).first).to_contain_text(
        "Held up by the clientThe client was still sending"
    )
    expect(tab.card("Timeline")).not_to_contain_text("Waited")


def test_a_slow_reader_is_not_a_wait_for_a_slot(fake, serve, visit):
    thought = [chunk(reasoning=f"{n:07} " * 100) for n in range(8000)]  # Far over socket buffers
    fake.replies = [[*thought, chunk(content="End"), chunk("stop")]]
    thinking = {"budget": 10_000_000, "break_loops": False}
    gateway = serve(fake.url, profiles={"editor": {"thinking": thinking}})
    gateway.logged("gpu is up")  # Or the turn may wait for that.
    with gateway.open(stream=True) as client:
        eventually(lambda: fake.bodies and not gateway.get("/api/now")["running"])
        tab = visit(gateway)
        read_until(client, b"[DONE]")
    tab.open_turn(gateway.rows(1)[0]["id"])
    expect(stages_of(tab).last).to_contain_text("Held up by the clientThe client was slow to read")
    expect(tab.card("Timeline")).not_to_contain_text("Waited")


def test_a_turn_of_an_older_release_is_given_no_cause(gateway, visit):
    row = gateway.row(ask(gateway).id)
    with contextlib.closing(sqlite3.connect(gateway.folder / "tazuna.db")) as store, store:
        store.execute("UPDATE ledger SET waits = 'null', waited_ms = 500")
    tab = visit(gateway)
    tab.open_turn(row["id"])
    expect(stages_of(tab)).to_have_text([re.compile("Leg 1")])
    expect(tab.card("Timeline")).to_contain_text("without when or why it waited")


def test_a_failed_turn_shows_what_its_client_was_told(gateway, fake, visit):
    failure = {"error": {"message": "CUDA out of memory"}}
    fake.replies = [lambda call: call.send_json(500, failure)] * 10
    told = error_of(gateway.post())["message"]
    assert "CUDA out of memory" in told
    [row], admin, reader = gateway.rows(1), visit(gateway), visit(gateway, READ_KEY)
    admin.open_turn(row["id"])
    expect(admin.card("Error").get_by_role("blockquote")).to_have_text(told)
    expect(stages_of(admin)).to_contain_text(["Leg 1", "after a failed leg", "Leg 2"])
    reader.open_turn(row["id"])
    expect(reader.card("Error")).to_contain_text("The engine failedOnly admin.key may read")
