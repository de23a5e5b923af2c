"""The dashboard's keys."""

import re

from dashboard import (
    ask_for_key,
    create_key,
)
from playwright.sync_api import expect
from processes import QUESTION, bearer, fetch

pytest_plugins = ["dashboard_fixtures"]


def chat_status(gateway, key):
    body = {"model": "m", "messages": QUESTION}
    return fetch(gateway.port, "/v1/chat/completions", body, bearer(key)).status


def test_a_key_is_shown_once_and_works_until_it_is_revoked(gateway, visit):
    tab = visit(gateway)
    key = create_key(tab, "ann")
    expect(tab.rows("In the store")).to_have_text([re.compile("ann.*desk.*active")])
    expect(tab.column("In the store", "Expires")).not_to_have_text("Never")
    expect(tab.page.get_by_label("New key")).to_have_count(0)
    assert chat_status(gateway, key) == 200

    tab.rows("In the store").get_by_role("button", name="Revoke").click()
    tab.button("Revoke key").click()
    expect(tab.column("In the store", "State")).to_have_text("revoked")
    assert chat_status(gateway, key) == 401


def test_a_second_enter_leaves_the_new_key_to_be_copied(gateway, visit):
    tab = visit(gateway)
    ask_for_key(tab, "ann")
    tab.dialog.get_by_label("User").press("Enter")
    expect(shown := tab.page.get_by_label("New key")).to_be_focused()
    tab.page.keyboard.press("Enter")
    key = shown.input_value()
    tab.button("Copy").click()
    expect(tab.button("Copied")).to_be_visible()
    tab.button("Close").click()

    tab.page.get_by_label("Search").press("ControlOrMeta+V")
    expect(tab.page.get_by_label("Search")).to_have_value(key)
    assert len(gateway.get("/api/keys")) == 1


def test_a_name_with_keys_of_two_profiles_is_warned_of(gateway, visit):
    tab = visit(gateway)
    create_key(tab, "ann", "desk")
    ask_for_key(tab, "ann", "editor")
    tab.button("Create").click()
    expect(tab.dialog.filter(has_text="Copy")).to_contain_text("ann also holds keys under desk")
    tab.button("Close").click()

    def change(row, profile):
        row.get_by_role("button", name="Change the profile").click()
        tab.dialog.get_by_label("Profile").select_option(profile)
        tab.button("Change").click()

    rows, profiles = tab.rows("In the store"), tab.column("In the store", "Profile")
    change(rows.filter(has_text="editor"), "desk")
    expect(profiles).to_have_text(["desk", "desk"])
    expect(tab.dialog).to_have_count(0)
    change(rows.first, "editor")
    expect(profiles).to_have_text(["editor", "desk"])
    expect(tab.dialog).to_contain_text("ann also holds keys under desk")


def test_a_key_whose_profile_is_gone_says_so_and_can_be_given_another(gateway, visit):
    tab = visit(gateway)
    key = create_key(tab, "ann", "desk")
    del gateway.config["profiles"]["desk"], gateway.config["users"]["desk"]
    assert gateway.reload()
    tab.page.reload()
    state = tab.column("In the store", "State").locator(".badge")
    expect(state).to_have_text("no profile")
    assert chat_status(gateway, key) == 401

    tab.page.get_by_role("button", name="Change the profile").click()
    expect(profile := tab.dialog.get_by_label("Profile")).to_have_value("")
    profile.select_option("editor")
    tab.button("Change").click()
    expect(state).to_have_text("active")
    assert chat_status(gateway, key) == 200
