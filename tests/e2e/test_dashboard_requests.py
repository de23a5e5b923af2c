"""The dashboard's ledger: search, filters and export."""

import codecs
import csv
import json
import time

import pytest
from dashboard import (
    think,
)
from fakes import FakeReciter, answering, read_until
from playwright.sync_api import expect
from processes import eventually
from replies import ask

pytest_plugins = ["dashboard_fixtures"]


NAMES = {"sato": "佐藤", "formula": "＝1+1"}


def rows_in(file):
    return list(csv.DictReader(file.decode("utf-8-sig").splitlines()))


@pytest.fixture
def export(downloads):
    """It watches the folder, as Playwright is not told of Firefox's downloads."""

    def finished(files):
        return [it for it in files if it.suffix in ("", ".csv") and it.stat().st_size > 0]

    def click(tab):
        before = set(downloads.iterdir())
        tab.button("Export CSV").click()
        [file] = eventually(lambda: finished(set(downloads.iterdir()) - before))
        return file.read_bytes()

    return click


def test_requests_are_searched_filtered_and_exported(gateway, fake, visit, export):
    ids = [think(gateway, fake, user, n) for user, n in (("editor", 5), ("desk", 5), ("desk", 50))]
    gateway.post("editor", model="unknown")
    gateway.rows(4)
    tab = visit(gateway)
    tab.go("Requests")
    users, search = tab.column("Ledger", "User"), tab.page.get_by_label("Search")
    expect(users).to_have_text(["editor", "desk", "desk", "editor"])

    search.press_sequentially("DES")
    expect(users).to_have_text(["desk", "desk"])
    expect(search).to_be_focused()
    assert [row["id"] for row in rows_in(export(tab))] == [ids[2], ids[1]]

    tab.page.get_by_role("combobox", name="Thought").select_option("ceiling")
    expect(tab.column("Ledger", "Thinking")).to_have_text(["20Closed at its ceiling"])
    tab.page.reload()
    expect(search).to_have_value("DES")
    expect(users).to_have_count(1)

    tab.page.get_by_label("Status").select_option("rejected")
    expect(tab.card("Ledger")).to_contain_text("No request matches")
    tab.page.get_by_role("link", name="Clear filters").click()
    expect(users).to_have_count(4)
    expect(search).to_have_value("")


def test_requests_come_fifty_to_a_page(gateway, visit):
    for user in ["desk"] + ["editor"] * 50:
        gateway.post(user)
    gateway.rows(51)
    tab = visit(gateway)
    tab.go("Requests")
    users = tab.column("Ledger", "User")
    expect(users).to_have_text(["editor"] * 50)
    tab.page.get_by_role("link", name="Older").click()
    expect(users).to_have_text(["desk"])
    expect(tab.page.get_by_role("navigation", name="Pages")).to_have_text("Newest")


def test_an_export_takes_a_filter_that_was_just_typed_and_suits_excel(fake, serve, visit, export):
    users = {name: {"profile": "editor", "key": f"{key}-key"} for key, name in NAMES.items()}
    gateway = serve(fake.url, users=users)
    for key in NAMES:
        gateway.post(key)
    gateway.rows(2)
    tab = visit(gateway, key=None)
    tab.page.clock.install()
    tab.sign_in()
    tab.go("Requests")
    tab.page.clock.pause_at(time.time() + 3600)  # The pause after typing never ends.
    tab.page.get_by_label("Search").fill("佐藤")
    file = export(tab)
    assert file.startswith(codecs.BOM_UTF8 + b"id,")
    assert [row["user"] for row in rows_in(file)] == ["佐藤"]
    expect(tab.dialog).to_have_count(0)
    tab.page.get_by_label("Search").fill("1+1")
    assert [row["user"] for row in rows_in(export(tab))] == ["'＝1+1"]


def test_an_export_says_when_it_was_cut(gateway, visit, export):
    ids = [ask(gateway).id for _ in range(3)]
    gateway.rows(3)
    tab = visit(gateway)
    tab.page.goto(f"{tab.url}#requests?limit=2")
    assert [row["id"] for row in rows_in(export(tab))] == [ids[2], ids[1]]
    expect(tab.dialog).to_contain_text("The export was cut")


def test_search_finds_a_running_turn_a_replys_id_and_a_name_with_a_space(gateway, visit, hold):
    reply = json.loads(gateway.post("desk").text)
    gateway.post("editor")
    gateway.rows(2)
    hold(gateway)
    [running] = gateway.get("/api/now")["turns"]
    tab = visit(gateway)
    tab.go("Requests")
    search, users = tab.page.get_by_label("Search"), tab.column("Ledger", "User")
    search.fill(reply["id"])
    expect(users).to_have_text(["desk"])
    expect(tab.card("Still open")).to_have_count(0)
    search.fill(running["id"])
    expect(tab.rows("Still open")).to_contain_text(["editor"])
    expect(users).to_have_count(0)
    search.fill("")
    tab.page.get_by_role("searchbox", name="User").fill("editor ")
    expect(users).to_have_text(["editor"])


def test_resumed_and_preempted_turns_can_be_listed(stopping, serve, visit):
    engine = stopping(FakeReciter())
    profiles = {"job": {"priority": "batch"}, "frail": {}, "editor": {"priority": "interactive"}}
    gateway = serve(engine.url, engine={"slots": 1}, profiles=profiles)
    engine.faults = [("stall", 4)]
    with gateway.open("job") as client:
        eventually(lambda: any(it["thinking_tokens"] for it in gateway.get("/api/now")["turns"]))
        ask(gateway)
        read_until(client, b"finish_reason")
    engine.faults = [("reset", 4)]
    ask(gateway, "frail")
    gateway.rows(3)

    tab = visit(gateway)
    tab.go("Requests")
    for event, users in (("resumed", ["frail", "job"]), ("preempted", ["job"])):
        tab.choose("Event", event)
        expect(tab.column("Ledger", "User")).to_have_text(users)


def test_turns_that_an_observing_guard_flagged_are_listed(fake, serve, visit):
    observing = {"observe": ["filters"], "output": {"redact": ["emails"]}}
    gateway = serve(fake.url, profiles={"editor": observing})
    fake.replies = [answering("Ask ann@example.com or bob@example.com now")]
    ask(gateway)
    ask(gateway)
    gateway.rows(2)
    tab = visit(gateway)
    tab.go("Users")
    tab.column("Usage", "Flagged").get_by_role("link", name="1").click()
    expect(tab.rows("Ledger")).to_have_count(1)
    expect(tab.column("Ledger", "If enforced")).to_have_text(
        "Would redactoutput.redact: emails · Answer"
    )
    tab.rows("Ledger").get_by_role("link").click()
    expect(tab.card("Flagged by an observing guard").get_by_role("cell")).to_have_text(
        ["Filters", "output.redact: emails", "Would redact", "Answer", "2"]
    )
