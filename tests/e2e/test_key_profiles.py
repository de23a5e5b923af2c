"""A stored key's profile: changing it, a second one under one name, and one that is gone."""

import json

import pytest
from processes import QUESTION, bearer, eventually, fetch


@pytest.fixture
def gateway(fake, serve):
    users = {"ann": {"overrides": {"limits": {"answer_tokens": 5}}}}
    return serve(fake.url, profiles={"night": {"priority": "batch"}}, users=users)


def turn_with(gateway, key):
    reply = fetch(
        gateway.port, "/v1/chat/completions", {"model": "m", "messages": QUESTION}, bearer(key)
    )
    return gateway.row(reply.getheader("X-Request-Id")) if reply.status == 200 else {}


def listed(gateway):
    return json.loads(gateway.command("key", "list", "--json").stdout)


def test_a_key_gets_another_profile_and_keeps_its_users_overrides(gateway):
    made = gateway.command("key", "create", "ann", "--profile", "editor")
    key, key_id = made.stdout.strip(), listed(gateway)[0]["id"]
    assert "Warning" not in made.stderr
    assert gateway.command("key", "update", key_id, "--profile", "night").returncode == 0
    gateway.logged("a key's profile was changed")
    row = turn_with(gateway, key)
    assert (row["profile"], row["priority"]) == ("night", "batch")
    assert "5 tokens at most" in json.dumps(row["decisions"])

    assert gateway.admin(f"/api/keys/{key_id}", {"profile": "editor"}, "PATCH").status == 200
    assert turn_with(gateway, key)["profile"] == "editor"
    assert gateway.admin(f"/api/keys/{key_id}", {"profile": "nite"}, "PATCH").status == 400
    assert gateway.admin(f"/api/keys/{key}", {"profile": "night"}, "PATCH").status == 404
    assert "night" in gateway.command("key", "update", key_id, "--profile", "nite").stderr


def test_a_second_profile_under_one_name_is_warned_of(gateway):
    gateway.command("key", "create", "ann", "--profile", "editor")
    second = gateway.command("key", "create", "ann", "--profile", "night")
    assert second.returncode == 0 and "ann also has the profile editor" in second.stderr
    third = gateway.admin("/api/keys", {"user": "ann", "profile": "editor"})
    assert json.loads(third.text)["other_profiles"] == ["night"]


def test_a_key_whose_profile_is_gone_is_listed_so_until_it_gets_another(gateway):
    key = gateway.command("key", "create", "bob", "--profile", "night").stdout.strip()
    del gateway.config["profiles"]["night"]
    assert gateway.reload()
    assert listed(gateway)[0]["state"] == gateway.get("/api/keys")[0]["state"] == "no_profile"
    assert not turn_with(gateway, key)
    gateway.command("key", "update", listed(gateway)[0]["id"], "--profile", "editor")
    assert eventually(lambda: turn_with(gateway, key))["profile"] == "editor"
