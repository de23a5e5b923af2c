"""People behind one key."""

import json
import random

import openai
import pytest
from batches import BATCHING, chat_line, ended, submit
from fakes import Held, answering
from processes import bearer, eventually, fetch
from replies import error_of, says

# Names that a careless join, decoding or folding would take for one another.
PEOPLE = ["", "ann", "Ann", "a%6En", "ann@x", "web", "web/ann", "editor", "花子", "ann x", "%", "_"]


def person(name):
    return {"X-User": name.encode()} if name else {}


@pytest.fixture(params=["sqlite", "postgres"])
def front_end(request, fake, serve):
    """The user "web" names people, and "editor" may not."""
    store = {}
    if request.param == "postgres":
        store["store"] = request.getfixturevalue("postgres").new_database()

    def start(profile, **settings):
        users = {
            name: {"profile": "editor", "key": f"{name}-key"}
            for name in ("editor", "web", "web/ann")
        }
        users["web"]["end_user_header"] = users["web/ann"]["end_user_header"] = "X-User"
        return serve(fake.url, profiles={"editor": profile}, users=users, **store, **settings)

    return start


def test_limits_and_the_ledger_go_by_the_person(front_end):
    gateway = front_end({"limits": {"requests_per_minute": 1}})
    asks = [
        ("web", "ann"),
        ("web", "ann"),
        ("web", "花子"),
        ("web", ""),
        ("editor", "a"),
        ("editor", "b"),
    ]
    assert [gateway.post(user, person(name)).status for user, name in asks] == [
        200,
        429,
        200,
        200,
        200,
        429,
    ]
    rows = [(it["user"], it["end_user"]) for it in gateway.rows(6)]
    assert rows == [*((user, name or None) for user, name in asks[:4]), *[("editor", None)] * 2]

    people = json.loads(gateway.command("stats", "--by", "end-user", "--json").stdout)
    assert {it["end_user"]: it["requests"] for it in people} == {"ann": 2, "花子": 1}
    assert (
        len(gateway.get("/api/requests?end_user=ann"))
        == len(gateway.get("/api/requests?search=ANN"))
        == 2
    )
    usage = json.loads(
        fetch(gateway.port, "/v1/usage", headers=bearer("web-key") | person("bob")).text
    )
    assert (usage["end_user"], usage["limits"]["requests_per_minute"]["remaining"]) == ("bob", 1)
    assert "花子" not in gateway.admin("/metrics").text


def test_no_header_gives_anyone_anothers_session_or_more_than_the_profile(fake, front_end):
    profile = {
        "session": {"keep_history": True},
        "priority": "batch",
        "limits": {"answer_tokens": 7},
    }
    gateway, dice, said = front_end(profile), random.Random(20), {}
    for n in range(150):
        user, name, session = (
            dice.choice(["web", "web/ann", "editor"]),
            dice.choice(PEOPLE),
            dice.choice("st"),
        )
        claims = {
            "X-Session-Id": session,
            "X-Tazuna-Priority": "interactive",
            "X-OpenWebUI-User-Id": "ann",
        }
        reply = fetch(
            gateway.port,
            "/v1/chat/completions",
            {"model": "m", "messages": says(str(n)), "user": "ann", "max_tokens": 999},
            bearer(f"{user}-key") | person(name) | claims,
        )
        assert reply.status == 200
        own = said.setdefault((user, name if user != "editor" else "", session), [])
        own.append(str(n))
        assert [it["content"] for it in fake.bodies[-1]["messages"] if it["role"] == "user"] == own
    decisions = [
        {it["about"]: it["choice"] for it in row["decisions"]} for row in gateway.rows(150)
    ]
    assert {(it["priority"], it["answer"]) for it in decisions} == {("batch", "7 tokens at most")}


def test_a_name_that_could_forge_another_is_refused(front_end):
    gateway = front_end({})
    for name in (b"x" * 201, b"\xff", b"a\tb"):
        refusal = gateway.post("web", {"X-User": name})
        assert (refusal.status, error_of(refusal)["param"]) == (400, "X-User")
    gateway.logged("reason=bad_end_user user=web")


def test_one_persons_backlog_keeps_no_other_waiting(fake, front_end):
    gateway = front_end({"limits": {"concurrent": 1}})
    fake.replies = [held := Held()]
    with gateway.open("web"), gateway.open("web"):
        assert held.started.wait(20)
        assert gateway.post("web", person("ann")).status == 200


def test_files_batches_and_responses_are_the_persons_own(front_end):
    gateway = front_end(BATCHING)
    ann, bob = (gateway.client("web", default_headers={"X-User": it}) for it in ("ann", "bob"))
    batch = ended(ann, submit(ann, [chat_line("a")]))
    assert (batch.request_counts.completed, gateway.rows(1)[0]["end_user"]) == (1, "ann")
    assert [gateway.get("/api/batches")[0][it] for it in ("user", "end_user")] == ["web", "ann"]
    response = ann.responses.create(model="m", input="Hi")
    for other in (bob, gateway.client("web")):
        assert not list(other.batches.list()) and not list(other.files.list())
        with pytest.raises(openai.NotFoundError):
            other.responses.retrieve(response.id)


def test_forget_takes_one_person_or_all_behind_a_key(fake, front_end):
    gateway = front_end({"session": {"keep_history": True}}, ledger={"text": True})
    everyone = [("web", "ann"), ("web", "bob"), ("web/ann", "cy")]

    def remembered():
        for user, name in everyone:
            gateway.post(user, person(name) | {"X-Session-Id": "s"})
        return [len(it["messages"]) > 1 for it in fake.bodies[-3:]]

    def forget(*whom):
        before = gateway.log.count("was forgotten")
        assert gateway.command("forget", *whom).returncode == 0
        eventually(lambda: gateway.log.count("was forgotten") > before)

    remembered()
    rows = gateway.rows(3)
    forget("web", "--end-user", "ann")
    assert [gateway.admin(f"/api/requests/{it['id']}/text").status for it in rows] == [
        404,
        200,
        200,
    ]
    assert remembered() == [False, True, True]
    forget("web")
    assert remembered() == [False, False, True]


def test_budgets_are_learned_for_each_person(fake, front_end):
    gateway = front_end({})
    fake.replies = [answering("Hi", thought="So")] * 4
    for name in ("ann", "ann", "ann", "bob"):
        gateway.post("web", person(name))
    reasons = [it["thinking_reason"] for it in gateway.rows(4)]
    assert "2 of the user's thoughts" in reasons[2] and "of the user's" not in reasons[3]
