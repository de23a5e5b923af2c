"""The dashboard's Thoughts saved."""

from dashboard import (
    PROFILES,
    figures,
    think,
)
from fakes import FakeReciter, chunk
from playwright.sync_api import expect
from processes import eventually
from replies import ask

pytest_plugins = ["dashboard_fixtures"]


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
    gateway.admin("/api/engines/gpu/drain", method="POST")
    with gateway.open("books"):  # It is cancelled, but it never ran.
        eventually(lambda: gateway.get("/api/now")["waiting"])
    gateway.rows(5)

    tab.go("Thoughts saved")
    for card, tokens in (("Resume", 4), ("Closing", 20), ("Loop breaking", looped), ("Cancel", 7)):
        expect(figures(tab.card(card))).to_have_text(["1", str(tokens)])
    users = {"Resume": "editor", "Closing": "desk", "Loop breaking": "books", "Cancel": "editor"}
    for card, user in users.items():
        tab.card(card).get_by_role("link").click()
        expect(tab.column("Ledger", "User")).to_have_text([user])
        tab.go("Thoughts saved")


def test_tokens_that_no_engine_counted_are_called_estimates(fake, stopping, serve, visit):
    counting = stopping(FakeReciter())
    gateway = serve(
        fake.url,
        engines={"counting": {"url": counting.url}},
        models={"c": {"engines": ["counting"], "upstream": "tiny"}},
    )
    exact, tab = gateway.row(ask(gateway, model="c").id), visit(gateway)
    main = tab.page.get_by_role("main")
    tab.go("Thoughts saved")
    expect(main).not_to_contain_text("estimate")
    tab.open_turn(exact["id"])
    expect(main).not_to_contain_text("estimate")

    tab.open_turn(gateway.row(ask(gateway).id)["id"])
    expect(main).to_contain_text("the gateway's estimate")
    tab.go("Thoughts saved")
    expect(main).to_contain_text("In 1 turn of this period an engine sent no counts")
