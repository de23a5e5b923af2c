"""Thoughts carried across a session, checked on the prompt that the engine renders."""

import contextlib
import json
import sqlite3

import openai
import pytest
from fakes import Held, chunk
from processes import eventually
from replies import LOOKUP, ask, recited_answer, recited_thought

THOUGHT = recited_thought(8)
HIDDEN = {"quiet": {"thinking": {"show": False}}}
HIDDEN_BUT_CARRIED = {"quiet": HIDDEN["quiet"] | {"session": {"carry_hidden_thinking": True}}}
SESSION = {"X-Session-Id": "s1"}


def user(text):
    return {"role": "user", "content": text}


def said(text):
    return {"role": "assistant", "content": text}


def tool_round(gateway, messages, who="editor", **echoed):
    """One round as an editor makes it: the call goes back without its thought."""
    reply = json.loads(gateway.post(who, messages=messages, tools=[LOOKUP]).text)
    calls = reply["choices"][0]["message"]["tool_calls"]
    result = {"role": "tool", "tool_call_id": calls[0]["id"], "content": "7"}
    return [*messages, {"role": "assistant", "content": " ", "tool_calls": calls} | echoed, result]


def think(fake, *thoughts):
    fake.replies += [
        [chunk(reasoning=thought), chunk("stop", content="Hi")] for thought in thoughts
    ]


@pytest.mark.parametrize(
    "echoed",
    [{}, {"reasoning": THOUGHT}, {"reasoning_content": THOUGHT}],
    ids=["dropped", "reasoning", "reasoning_content"],
)
def test_each_thought_of_a_tool_loop_is_in_the_prompt_once(kind, recite, serve, echoed):
    r = recite(kind, tool=1)
    gateway = serve(r.tap.url, profiles=HIDDEN)
    messages, prompts = [user(r.text)], []
    for _ in range(4):
        r.tap.bodies.clear()
        messages = tool_round(gateway, messages, "quiet", **echoed)
        prompts.append(r.tap.engine.render(r.tap.bodies[0]))
    assert [prompt.count(THOUGHT) for prompt in prompts] == [0, 1, 2, 3]
    assert prompts[3].startswith(prompts[2]) and prompts[2].startswith(prompts[1])


def test_the_latest_thought_crosses_a_user_message(kind, recite, serve):
    r = recite(kind)
    gateway = serve(r.tap.url)
    first = ask(gateway, text=r.text)
    ask(gateway, messages=[user(r.text), said(first.answer + " "), user("Why?")])
    assert r.tap.engine.render(r.tap.bodies[-1]).count(THOUGHT) == 1


def test_carried_thoughts_never_overflow_the_context(kind, recite, serve):
    r = recite(kind, tool=1, think=150, context=1536)
    gateway = serve(r.tap.url)
    messages = [user(r.text)]
    for _ in range(8):
        messages = tool_round(gateway, messages)
    assert "thaft" in json.dumps(r.tap.bodies[-1])


def test_kept_history_gives_way_to_the_context(kind, recite, serve):
    r = recite(kind, context=512)
    gateway = serve(r.tap.url, profiles={"editor": {"session": {"keep_history": True}}})
    for n in range(8):
        reply = ask(gateway, text=f"{r.text} number {n} {'x' * 60}", extra_headers=SESSION)
        assert reply.answer == recited_answer(4)
    assert "number 0" not in json.dumps(r.tap.bodies[-1])


def follow_up(gateway, fake, who="editor", headers=None, first="Hello", **fields):
    """What the engine is sent when the conversation goes on."""
    gateway.post(who, headers, messages=[user(first), said("Hi"), user("Why?")], **fields)
    return json.dumps(fake.bodies[-1])


@pytest.mark.parametrize(
    "header",
    ["X-Session-Id", "session-id", "thread-id", "x-claude-code-session-id", "X-OpenWebUI-Chat-Id"],
)
def test_a_hidden_thought_crosses_only_under_its_own_id(fake, serve, header):
    gateway = serve(fake.url, profiles=HIDDEN_BUT_CARRIED)
    think(fake, "Anonymous", "Named")
    gateway.post("quiet")
    gateway.post("quiet", {header: "a"})
    for headers in ({}, {header: "b"}):
        sent = follow_up(gateway, fake, "quiet", headers)
        assert "Anonymous" not in sent and "Named" not in sent
    assert "Named" not in follow_up(gateway, fake, "editor", {header: "a"})
    assert "Named" in follow_up(gateway, fake, "quiet", {header: "a"})


def test_a_hidden_thought_is_never_put_in_a_users_message_by_default(fake, serve):
    gateway, session = serve(fake.url, profiles=HIDDEN), {"X-Session-Id": "a"}
    think(fake, "Secret")
    gateway.post("quiet", session)
    assert "Secret" not in follow_up(gateway, fake, "quiet", session)

    gateway.config["profiles"]["quiet"]["thinking"] = {"show": True}
    assert gateway.reload()
    assert "Secret" not in follow_up(gateway, fake, "quiet", session)


def test_a_cache_key_needs_the_history_to_match_too(fake, serve):
    gateway = serve(fake.url, profiles=HIDDEN_BUT_CARRIED)
    think(fake, "Mine")
    gateway.post("quiet", prompt_cache_key="k")
    assert "Mine" not in follow_up(gateway, fake, "quiet", first="Another", prompt_cache_key="k")
    assert "Mine" in follow_up(gateway, fake, "quiet", prompt_cache_key="k")


def test_when_in_doubt_there_is_no_session(fake, serve):
    gateway = serve(fake.url)
    think(fake, "About Ann")
    gateway.post()
    assert "About" not in follow_up(gateway, fake, first="Other words")
    assert "About Ann" in follow_up(gateway, fake)
    think(fake, "About Bob")
    gateway.post()  # Someone else on the same key, with the same words and the same answer.
    assert "About" not in follow_up(gateway, fake)


def test_a_side_requests_thought_stays_out_of_the_conversation(fake, serve):
    gateway = serve(fake.url)
    think(fake, "A title", "The fix")
    gateway.post(
        headers=SESSION, messages=[{"role": "system", "content": "Titles"}, user("Fix it")]
    )
    for text, carried in (("Fix it", "Fix it"), ("Why?", "The fix")):
        gateway.post(headers=SESSION, messages=[user(text)])
        assert carried in json.dumps(fake.bodies[-1]) and "title" not in json.dumps(fake.bodies[-1])


def test_a_kept_transcript_is_not_claimed_after_the_history_has_moved_on(fake, serve):
    fake.replies = [held := Held(chunk(reasoning="Stale"))]
    gateway = serve(fake.url, profiles={"editor": {"session": {"keep_history": True}}})
    with gateway.client(timeout=0.5) as client, pytest.raises(openai.APITimeoutError):
        client.chat.completions.create(model="m", messages=[user("Go on")], extra_headers=SESSION)
    assert held.hung_up.wait(20)
    ask(gateway, text="New topic", extra_headers=SESSION)
    assert ask(gateway, text="Go on", extra_headers=SESSION).thought == ""


def test_another_user_cannot_use_a_call_id(fake, serve):
    call = {"index": 0, "function": {"name": "lookup", "arguments": "{}"}}
    fake.replies = [[chunk(reasoning="Mine"), chunk("tool_calls", tool_calls=[call])]]
    gateway = serve(fake.url, profiles={"other": {}})
    messages = tool_round(gateway, [user("Hello")])
    for who, carried in (("other", False), ("editor", True)):
        gateway.post(who, messages=messages, tools=[LOOKUP])
        assert ("Mine" in json.dumps(fake.bodies[-1])) == carried


def test_nothing_is_kept_without_carry_thinking(fake, serve):
    gateway = serve(fake.url, profiles={"editor": {"session": {"carry_thinking": False}}})
    think(fake, "Private")
    gateway.post(headers=SESSION)
    assert "Private" not in follow_up(gateway, fake, headers=SESSION)
    gateway.stop()
    assert b"Private" not in (gateway.folder / "tazuna.db").read_bytes()


def test_kept_history_takes_only_new_messages(fake, serve):
    profiles = {"editor": {"session": {"keep_history": True}}}
    gateway = serve(fake.url, profiles=profiles)
    system = {"role": "system", "content": "Be brief"}
    gateway.post(headers=SESSION, messages=[system, user("One")])
    gateway.post(headers=SESSION, messages=[user("Two")])
    assert fake.bodies[-1]["messages"] == [system, user("One"), said("Hi"), user("Two")]

    gateway.stop()
    gateway = serve(fake.url, profiles=profiles)
    other = system | {"content": "Be kind"}
    gateway.post(headers=SESSION, messages=[other, user("Three")])
    history = [user("One"), said("Hi"), user("Two"), said("Hi"), user("Three")]
    assert fake.bodies[-1]["messages"] == [other, *history]
    for headers in ({}, {"X-Session-Id": "s2"}):
        gateway.post(headers=headers, messages=[user("Alone")])
        assert fake.bodies[-1]["messages"] == [user("Alone")]


def test_a_session_survives_a_restart_and_then_expires(fake, serve):
    gateway = serve(fake.url, profiles={"brief": {"session": {"expire_after": "50ms"}}})
    think(fake, "Lasting", "Fleeting")
    gateway.post("editor")
    gateway.post("brief")
    gateway.stop()

    gateway = serve(fake.url, profiles={"brief": {"session": {"expire_after": "50ms"}}})
    assert "Lasting" in follow_up(gateway, fake)
    with contextlib.closing(sqlite3.connect(gateway.folder / "tazuna.db")) as store:
        eventually(
            lambda: not store.execute("SELECT 1 FROM memories WHERE username='brief'").fetchall()
        )
    assert "Fleeting" not in follow_up(gateway, fake, "brief")
