"""Teams, months, exceptions for one user, and one's own usage."""

import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from fakes import Held, chunk
from processes import bearer, eventually, fetch
from replies import ask, error_of


def lab(own=None, **limits):
    """Ann and Bob are in the team, and Cy is not."""
    users = {name: {"profile": "editor", "key": f"{name}-key"} for name in ("ann", "bob", "cy")}
    users["ann"] |= {"team": "lab", "overrides": {"limits": own or {}}}
    users["bob"]["team"] = "lab"
    return {"teams": {"lab": {"limits": limits}}, "users": users}


def costing(tokens):
    usage = {"prompt_tokens": 10, "completion_tokens": tokens - 10}
    return [chunk(content="Hi") | {"usage": usage}, chunk("stop")]


def usage(gateway, user):
    response = fetch(gateway.port, "/v1/usage", headers=bearer(f"{user}-key"))
    assert response.status == 200, response.text
    return json.loads(response.text)


def test_one_user_gets_an_exception_and_explain_says_where_each_value_came_from(recite, serve):
    recital = recite("llama.cpp", think=40)
    profiles = {
        "editor": {"priority": "batch", "thinking": {"max": 10}},
        "senior": {"extends": "editor", "priority": "normal"},
    }
    users = {
        "ann": {"profile": "senior", "key": "ann-key", "overrides": {"thinking": {"max": 20000}}},
        "bob": {"profile": "senior", "key": "bob-key"},
    }
    gateway = serve(recital.tap.url, profiles=profiles, users=users)
    ends = [gateway.row(ask(gateway, it).id)["thought_end"] for it in ("ann", "bob")]
    assert ends == ["natural", "ceiling"]

    def origins(user):
        rows = json.loads(gateway.command("explain", user, "Hi", "--json").stdout)
        return {it["about"]: (it["choice"], it["reason"]) for it in rows}

    assert origins("ann")["profile.thinking.max"] == ("20000", "users.ann.overrides, line 1")
    assert origins("bob")["profile.thinking.max"] == ("10", "profiles.editor, line 1")
    assert origins("bob")["profile.priority"] == ("normal", "profiles.senior, line 1")


def test_a_teams_month_is_shared_and_outlives_a_restart(fake, serve):
    settings = lab(tokens_per_month=100) | {"timezone": "Asia/Tokyo"}
    gateway = serve(fake.url, **settings)
    fake.replies = [costing(60), costing(50)]
    assert [gateway.post(it).status for it in ("ann", "bob", "ann", "cy")] == [200, 200, 429, 200]
    assert [it["team"] for it in gateway.rows(4)] == ["lab", "lab", "lab", None]
    gateway.stop()

    gateway = serve(fake.url, **settings)
    refusal = error_of(gateway.post("bob"))
    assert refusal["reason"] == "token_limit"
    assert "00:00 Asia/Tokyo on the 1st" in refusal["message"]
    (team,) = json.loads(gateway.command("stats", "--by", "team", "--json").stdout)
    assert [team[it] for it in ("team", "users", "tokens_this_month", "tokens_per_month")] == [
        "lab",
        2,
        110,
        100,
    ]
    eventually(lambda: gateway.get("/api/teams")[0]["requests"] == 4)
    assert {it["user"]: it["team"] for it in gateway.get("/api/users")} == {
        "ann": "lab",
        "bob": "lab",
        "cy": None,
    }
    assert len(gateway.get("/api/requests?team=lab")) == 4


def test_a_teammates_waiting_turn_is_refused_once_the_tokens_are_gone(fake, serve):
    gateway = serve(fake.url, **lab(concurrent=1, tokens_per_day=50))
    fake.replies = [held := Held(costing(60)[0])]
    with gateway.open("ann", stream=True) as first:
        assert held.started.wait(20) and first.recv(1)
        waiting = gateway.open("bob")
        eventually(
            lambda: [
                it for it in gateway.get("/api/now")["turns"] if it["wait_cause"] == "team_limit"
            ]
        )
        assert gateway.post("cy").status == 200
    with waiting:
        assert waiting.recv(12) == b"HTTP/1.1 429"


def test_a_teams_limits_hold_across_gateways(fake, pair):
    first, second = pair(
        fake.url,
        queue={"max_wait": {"normal": "1500ms"}},
        **lab(concurrent=1, tokens_per_month=100),
    )
    fake.replies = [held := Held()]
    with first.open("ann"):
        assert held.started.wait(20)
        assert "your team's limits.concurrent" in error_of(second.post("bob"))["message"]
    first.rows(1)
    fake.replies = [costing(100)]
    assert first.post("ann").status == 200
    assert usage(second, "bob")["team"]["limits"]["tokens_per_month"]["remaining"] == 0
    assert error_of(second.post("bob"))["reason"] == "token_limit"


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/New_York", "Australia/Lord_Howe"])
def test_usage_shows_each_limit_of_ones_own_and_of_the_team(fake, serve, zone):
    own = {"tokens_per_day": 500, "requests_per_minute": 2, "concurrent": 3, "answer_tokens": 99}
    gateway = serve(fake.url, timezone=zone, **lab(own, tokens_per_month=1000))
    fake.replies = [costing(60), costing(50)]
    assert [gateway.post(it).status for it in ("ann", "bob")] == [200, 200]

    got = usage(gateway, "ann")
    assert (got["user"], got["team"]["name"], set(got["limits"])) == ("ann", "lab", set(own))
    day, month = got["limits"]["tokens_per_day"], got["team"]["limits"]["tokens_per_month"]
    assert [(it["used"], it["remaining"]) for it in (day, month)] == [(60, 440), (110, 890)]
    assert got["limits"]["concurrent"] == {"limit": 3, "used": 0, "remaining": 3}
    day_end, month_end = (
        datetime.fromisoformat(it["resets_at"]).astimezone(ZoneInfo(zone)) for it in (day, month)
    )
    assert (f"{day_end:%T}", f"{month_end:%d %T}") == ("00:00:00", "01 00:00:00")
    assert (day_end - datetime.now(UTC)).total_seconds() <= 25 * 3600

    assert usage(gateway, "ann")["limits"]["requests_per_minute"]["remaining"] == 1
    assert (usage(gateway, "cy")["limits"], usage(gateway, "cy")["team"]) == ({}, None)
    assert fetch(gateway.port, "/v1/usage").status == 401
