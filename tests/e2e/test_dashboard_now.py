"""The dashboard's view of engines and open turns."""

from dashboard import (
    PROFILES,
)
from fakes import Held
from playwright.sync_api import expect

pytest_plugins = ["dashboard_fixtures"]


def test_now_shows_a_thought_against_its_grant_and_ceiling(gateway, visit, hold):
    tab = visit(gateway)
    hold(gateway)
    with gateway.open("desk"):
        expect(tab.column("Turns", "State")).to_have_text(["thinking", "waiting"])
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
            expect(users).to_have_text(["editor", "desk", "urgent"])
            (button := tab.button("Cancel the turn of urgent")).focus()
            fake.replies.append(Held())
            held.client.close()
            expect(users).to_have_text(["urgent", "desk"])
            expect(button).to_be_focused()
