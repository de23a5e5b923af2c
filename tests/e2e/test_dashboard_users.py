"""The dashboard's totals: Users and Thoughts saved."""

from dashboard import (
    PROFILES,
    figures,
    think,
)
from fakes import FakeReciter, chunk
from playwright.sync_api import expect
from replies import ask

pytest_plugins = ["dashboard_fixtures"]


def test_users_shows_totals_and_charts_them(gateway, fake, visit):
    for user, tokens in (("editor", 60), ("editor", 30), ("desk", 5)):
        think(gateway, fake, user, tokens)
    gateway.post("desk", model="unknown")
    gateway.rows(4)
    tab = visit(gateway)
    tab.go("Users")
    expect(tab.card("Usage").get_by_role("link")).to_have_text(["editor", "desk"])
    expect(tab.column("Usage", "Thinking tokens")).to_have_text(["90", "5"])
    expect(tab.column("Usage", "Errors")).to_have_text(["0", "1"])
    assert sum(tab.chart("Requests")["Requests"]) == 4
    assert sum(tab.chart("Tokens")["Thinking"]) == 95
    assert sum(tab.chart("Errors")["Rejected, blocked or failed"]) == 1
    assert set(tab.chart("Waits")) == {"Mean", "Longest"}

    tab.page.get_by_role("combobox", name="User").select_option("desk")
    expect(tab.title).to_have_text("desk")
    assert sum(tab.chart("Tokens")["Thinking"]) == 5


def test_a_users_thoughts_are_set_against_their_grant_and_ceiling(gateway, fake, visit):
    for user, tokens in (("desk", 4), ("desk", 4), ("desk", 4), ("desk", 50), ("editor", 50)):
        think(gateway, fake, user, tokens)
    gateway.rows(5)
    tab = visit(gateway)
    tab.go("Users")
    tab.page.get_by_role("link", name="desk").click()
    card = tab.card("Thinking lengths")
    expect(card).to_contain_text("25% of these thoughts reached the ceiling. Try thinking.max: 40")

    chart = tab.chart("Thinking lengths")
    [short], [closed] = ([p for p in chart[s] if p["y"]] for s in ("Thoughts", "At the ceiling"))
    grant, ceiling = chart["Grant 10"][0]["x"], chart["Ceiling 20"][0]["x"]
    assert (short["y"], closed["y"]) == (3, 1)
    assert short["x"] < grant < ceiling and abs(ceiling - closed["x"]) <= 0.5

    tab.page.get_by_role("combobox", name="User").select_option("editor")
    expect(card).to_contain_text("1 thought, 0 at the ceiling")
    expect(card).not_to_contain_text("Try")


def test_an_audit_shows_what_early_exit_would_save(recite, serve, visit):
    recital = recite("llama.cpp", think=420, settles=200)
    auditing = {"thinking": {"early_exit": "audit", "break_loops": False}}
    gateway = serve(recital.tap.url, profiles={"editor": auditing})
    found = gateway.row(ask(gateway, text="Solve 6 + 1.").id)["early_exit"]

    tab = visit(gateway)
    tab.go("Thoughts saved")
    shown = ["0", str(found["net_tokens"]), str(found["would_save"]), "0%"]
    expect(figures(tab.card("Early exit"))).to_contain_text(shown)


def test_thoughts_saved_shows_what_the_ledger_counted(fake, stopping, serve, visit, hold):
    reciter = stopping(FakeReciter())
    gateway = serve(
        fake.url,
        profiles=PROFILES | {"books": {}},
        engines={"frail": {"url": reciter.url}},
        models={"r": {"engines": ["frail"], "upstream": "tiny"}},
    )
    reciter.faults = [("reset", 4)]
    ask(gateway, model="r")
    think(gateway, fake, "desk", 50)
    fake.replies.append([chunk(reasoning="Wait, let me check that again.\n")] * 500)
    ask(gateway, "books")
    held, tab = hold(gateway, tokens=7), visit(gateway)
    expect(tab.page.get_by_role("meter")).to_have_attribute("aria-valuenow", "7")
    held.client.close()
    looped = gateway.rows(4)[2]["thinking_tokens"]

    tab.go("Thoughts saved")
    for card, tokens in (("Resume", 4), ("Closing", 20), ("Loop breaking", looped), ("Cancel", 7)):
        expect(figures(tab.card(card))).to_have_text(["1", str(tokens)])
    tab.page.get_by_role("link", name="Turns that looped").click()
    expect(tab.column("Ledger", "User")).to_have_text(["books"])
