"""The dashboard's view of engines and open turns."""

import contextlib
import re

from dashboard import (
    PROFILES,
)
from fakes import FakeReciter, Held, read_until
from playwright.sync_api import expect

pytest_plugins = ["dashboard_fixtures"]


def test_now_shows_a_thought_against_its_grant_and_ceiling(gateway, visit, hold):
    tab = visit(gateway)
    hold(gateway)
    with gateway.open("desk"):
        expect(tab.column("Turns", "State")).to_contain_text(
            ["thinking", "waitingfor a free slotnext in line"]
        )
        expect(tab.page.get_by_text("1 turn running, 1 waiting")).to_be_visible()
        expect(tab.card("gpu")).to_contain_text("1 of 1 slot busy")
        bar = tab.page.get_by_role("meter").first
        expect(bar).to_have_attribute("aria-valuetext", "50 tokens, grant 100 · ceiling 400")
        expect(bar.locator(".thinking")).to_have_attribute("style", "width: 12.5%;")
        expect(bar.locator(".granted")).to_have_attribute("style", "width: 25%;")
    expect(tab.rows("Turns")).to_have_count(1)


def test_a_refresh_keeps_focus_on_a_turn_that_changes_place(fake, serve, visit, hold):
    profiles = PROFILES | dict.fromkeys(("editor", "urgent"), {"priority": "interactive"})
    gateway = serve(fake.url, engine={"slots": 1}, profiles=profiles)
    held, tab = hold(gateway), visit(gateway)
    users = tab.column("Turns", "User").get_by_role("link")
    with gateway.open("desk"):
        expect(users).to_have_text(["editor", "desk"])
        with gateway.open("urgent"):
            expect(users).to_have_text(["editor", "urgent", "desk"])
            (button := tab.button("Cancel the turn of urgent")).focus()
            fake.replies.append(Held())
            held.client.close()
            expect(users).to_have_text(["urgent", "desk"])
            expect(button).to_be_focused()


def test_a_waiting_turn_says_what_it_waits_for(fake, serve, visit, hold):
    profiles = PROFILES | {"editor": {"limits": {"concurrent": 1}}}
    gateway = serve(fake.url, engine={"slots": 2}, profiles=profiles)
    hold(gateway)
    tab = visit(gateway)
    states = tab.column("Turns", "State")
    with gateway.open("editor"):
        expect(states.nth(1)).to_have_text("waitingat the user's limits.concurrent")
    gateway.admin("/api/engines/gpu/drain", method="POST")
    with gateway.open("desk"):
        expect(states.nth(1)).to_contain_text("for an engine that is drained")


def test_the_person_who_goes_next_is_seen_behind_a_long_queue(fake, serve, visit, hold):
    profiles = {"job": {"priority": "batch"}} | dict.fromkeys(("editor", "desk"), {})
    gateway = serve(fake.url, engine={"slots": 1}, profiles=profiles)
    hold(gateway)
    with contextlib.ExitStack() as clients:
        for user in ["job"] * 230 + ["desk"]:
            clients.enter_context(gateway.open(user))
        tab = visit(gateway)
        expect(tab.card("Turns")).to_contain_text("And 32 more")
        expect(tab.rows("Turns").nth(1)).to_contain_text(re.compile("desk.*next in line"))

        users = tab.column("Turns", "User").get_by_role("link")
        tab.choose("Priority", "normal")
        expect(users).to_have_text(["editor", "desk"])
        tab.page.get_by_label("Search").fill("desk ")
        expect(users).to_have_text(["desk"])
        expect(tab.page.get_by_text("1 turn running, 231 waiting")).to_be_visible()
        tab.page.get_by_label("Search").fill("nobody")
        expect(tab.card("Turns")).to_contain_text("No open turn matches")


def test_a_silent_leg_is_marked(gateway, visit, hold):
    hold(gateway)
    state = visit(gateway).column("Turns", "State")
    expect(state).to_have_text(re.compile(r"thinkingno token for ([5-9]\.\d|\d\d) s"))


def test_a_drained_engine_that_is_dead_says_so(stopping, serve, visit):
    engine = stopping(FakeReciter())
    gateway = serve(engine.url)
    gateway.admin("/api/engines/gpu/drain", method="POST")
    tab = visit(gateway)
    expect(tab.card("gpu")).to_contain_text("It answers, and is idle")
    engine.dead = True
    expect(tab.card("gpu").locator(".badge")).to_have_text(["drained", "unreachable"])
    expect(tab.card("gpu")).not_to_contain_text("safe")
    tab.button("Resume gpu").click()
    expect(tab.dialog).to_contain_text("It is not up")


def test_an_engine_that_answers_with_errors_is_not_called_unreachable(fake, serve, visit):
    fake.serve = lambda call: call.send_json(500, {"error": {"message": "boom"}})
    card = visit(serve(fake.url)).card("gpu")
    expect(card.locator(".badge")).to_have_text("failing")
    expect(card).to_contain_text("500")
    expect(card).not_to_contain_text("unreachable")


def test_now_shows_every_gateway_and_cancels_a_turn_of_another(pair, fake, visit, hold):
    here, there = pair(fake.url, engine={"slots": 4}, profiles=PROFILES)
    hold(here, "editor")
    held, tab = hold(there, "desk", tokens=5), visit(here)
    expect(tab.column("Gateways", "Running")).to_have_text(["1", "1"])
    expect(tab.card("gpu")).to_contain_text(re.compile(r"1 of 4 slots busyOther gateways hold \d"))
    names = tab.column("Gateways", "Gateway")
    expect(names.first).to_contain_text("Serves this page")
    for user, times in (("editor", 0), ("desk", 1)):
        row = tab.rows("Turns").filter(has_text=user)
        expect(row.filter(has_text=f"through {names.last.inner_text()}")).to_have_count(times)

    tab.button("Cancel the turn of desk").click()
    tab.button("Cancel turn").click()
    assert read_until(held.client, b"\r\n").startswith(b"HTTP/1.1 410")
    expect(tab.column("Gateways", "Running")).to_have_text(["1", "0"])
