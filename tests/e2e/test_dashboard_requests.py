"""The dashboard's ledger, and its page for one turn."""

import codecs
import csv
import re
import time

import pytest
from dashboard import (
    allow_failed_loads,
    think,
)
from fakes import answering, read_until
from playwright.sync_api import expect
from replies import ask

pytest_plugins = ["dashboard_fixtures"]


def test_requests_are_searched_filtered_and_exported(gateway, fake, visit):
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
    expect(stages.first).to_contain_text("Waited")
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


NAMES = {"sato": "佐藤", "formula": "＝1+1"}


def rows_in(file):
    return list(csv.DictReader(file.decode("utf-8-sig").splitlines()))


def export(tab):
    with tab.page.expect_download() as download:
        tab.button("Export CSV").click()
    return download.value.path().read_bytes()


def test_an_export_takes_a_filter_that_was_just_typed_and_suits_excel(fake, serve, visit):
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
