"""The dashboard's Users: totals, teams, people and ceilings."""

import json
import re
from datetime import datetime
from zoneinfo import ZoneInfo

from dashboard import (
    think,
)
from fakes import answering, chunk
from playwright.sync_api import expect
from processes import bearer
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
    for user, tokens in [("desk", 4)] * 3 + [("desk", 50)] * 2 + [("editor", 50)]:
        think(gateway, fake, user, tokens)
    gateway.rows(6)
    tab = visit(gateway)
    tab.go("Users")
    tab.page.get_by_role("link", name="desk").click()
    card = tab.card("Thinking lengths")
    expect(card).to_contain_text(
        "2 of 5 thoughts reached the ceiling: 20, set by the profile.Try thinking.max: 40"
    )

    chart = tab.chart("Thinking lengths")
    [short], [closed] = ([p for p in chart[s] if p["y"]] for s in ("Thoughts", "At the ceiling"))
    grant, ceiling = chart["Grant 10"][0]["x"], chart["Ceiling 20, set by the profile"][0]["x"]
    assert (short["y"], closed["y"]) == (3, 2)
    assert short["x"] < grant < ceiling and abs(ceiling - closed["x"]) <= 0.5

    tab.page.get_by_role("combobox", name="User").select_option("editor")
    expect(card).to_contain_text("1 thought, 0 at the ceiling")
    expect(card).not_to_contain_text("Try")


def lengths_of(tab, user):
    tab.go("Users")
    tab.card("Usage").get_by_role("link", name=user).click()
    expect(card := tab.card("Thinking lengths")).to_be_visible()
    return card


def test_thoughts_that_the_context_cuts_show_that_ceiling(recite, serve, visit):
    gateway = serve(
        recite("llama.cpp", endless=1, context=512).tap.url,
        profiles={"editor": {"thinking": {"break_loops": False}}},
    )
    cut = [gateway.row(ask(gateway).id)["thinking_tokens"] for _ in range(2)][0]
    tab = visit(gateway)
    card = lengths_of(tab, "editor")
    ceiling = f"{cut}, set by the engine's context"
    expect(tab.column("Usage", "At the ceiling")).to_have_text(f"100%{ceiling}try a larger context")
    expect(card).to_contain_text("thinking.max (32,000) will not help")
    expect(card).to_contain_text("larger context (now 512)")
    lines = [name for name in tab.chart("Thinking lengths") if name[0] in "Ct"]
    assert lines == [f"Ceiling {ceiling}"]


def test_advice_needs_two_thoughts_under_the_present_setting(gateway, fake, visit):
    tab = visit(gateway)
    gateway.row(think(gateway, fake, "desk", 50))
    card = lengths_of(tab, "desk")
    expect(card).to_contain_text("1 of 1 thought reached")
    expect(card).not_to_contain_text("Try")
    gateway.row(think(gateway, fake, "desk", 50))
    expect(lengths_of(tab, "desk")).to_contain_text("Try thinking.max: 40")

    gateway.config["profiles"]["desk"]["thinking"] = {"budget": 10, "max": 40}
    assert gateway.reload()
    expect(lengths_of(tab, "desk")).to_contain_text("2 of them reached a ceiling under earlier")
    expect(card).not_to_contain_text("Try")


def test_advice_names_the_profile_that_needs_it_among_a_users_two(gateway, fake, visit):
    for profile in ("desk", "editor"):
        made = gateway.admin("/api/keys", {"user": "ann", "profile": profile})
        for _ in range(2):
            fake.replies.append(answering("Hi", thought="x" * 50))
            assert gateway.post(headers=bearer(json.loads(made.text)["key"])).status == 200
    gateway.rows(4)
    advice = lengths_of(visit(gateway), "ann").locator(".advice")
    expect(advice).to_have_text([re.compile("profile desk, 2 of 2.*Try thinking.max: 40")])


def test_counts_of_tokens_are_exact(gateway, fake, visit):
    usage = {"usage": {"prompt_tokens": 1_234_567, "completion_tokens": 1}}
    fake.replies.append([chunk(content="Hi"), chunk("stop") | usage])
    gateway.row(ask(gateway).id)
    tab = visit(gateway)
    tab.go("Users")
    expect(tab.column("Usage", "Prompt tokens")).to_have_text("1,234,567")
    expect(tab.card("Tokens")).to_contain_text("1,234,568")


def test_thirty_days_are_the_gateways_days_in_the_chart_and_in_the_list(fake, serve, visit):
    # These zones are 25 hours apart, so their dates always differ.
    gateway = serve(fake.url, timezone="Pacific/Kiritimati")
    row = gateway.row(ask(gateway).id)
    tab = visit(gateway, timezone_id="Pacific/Pago_Pago")
    tab.go("Users")
    tab.choose("Period", "30d")
    tab.choose("User", "editor")
    expect(tab.title).to_have_text("editor")
    expect(tab.page.get_by_text("those of Pacific/Kiritimati")).to_be_visible()
    canvas = tab.card("Requests").locator("canvas")
    labels = canvas.evaluate("it => Chart.getChart(it).data.labels")
    day = datetime.fromisoformat(row["arrived"]).astimezone(ZoneInfo("Pacific/Kiritimati"))
    assert labels[tab.chart("Requests")["Requests"].index(1)] == f"{day:%b} {day.day}"

    with tab.page.expect_request("**/api/requests?*") as listing:
        tab.page.get_by_role("link", name="See their requests").click()
    assert "period=30d" in listing.value.url and "since" not in listing.value.url
    expect(tab.rows("Ledger")).to_have_count(1)


def test_users_are_grouped_by_team_and_by_person(fake, serve, visit):
    users = {
        "webui": {
            "profile": "editor",
            "key": "webui-key",
            "team": "lab",
            "end_user_header": "X-User",
        },
        "solo": {"profile": "editor", "key": "solo-key"},
    }
    teams = {"lab": {"limits": {"tokens_per_month": 1000}}, "idle": {"limits": {"concurrent": 1}}}
    gateway = serve(fake.url, users=users, teams=teams)
    for person in ("ann", "ann", "bob"):
        gateway.post("webui", {"X-User": person})
    gateway.post("solo")
    gateway.rows(4)
    tab = visit(gateway)
    tab.go("Users")
    names = tab.column("Usage", "User").get_by_role("link")
    expect(names).to_have_text(["webui", "solo"])
    lab = tab.rows("Teams").filter(has_text="lab")
    [used] = [it["tokens_this_month"] for it in gateway.get("/api/teams") if it["team"] == "lab"]
    assert used > 0
    expect(lab.get_by_role("meter")).to_have_attribute("aria-valuetext", f"{used} of 1,000")

    tab.choose("Group by", "end_user")
    expect(names).to_have_text(["webui / ann", "webui / bob", "solo"])
    lab.get_by_role("link").click()
    expect(names).to_have_text(["webui"])
    tab.choose("Group by", "end_user")
    expect(names).to_have_text(["webui / ann", "webui / bob"])
    expect(tab.column("Usage", "Requests")).to_have_text(["2", "1"])
    names.first.click()
    expect(tab.title).to_have_text("webui / ann")
    assert sum(tab.chart("Requests")["Requests"]) == 2
    tab.page.get_by_role("link", name="See their requests").click()
    expect(tab.column("Ledger", "User")).to_have_text(["webui / ann"] * 2)
