"""The Responses API with state: previous_response_id, item references and custom tools."""

import json

import openai
import pytest
from fakes import answering, calling
from replies import LOOKUP, says

FUNCTION = {"type": "function"} | LOOKUP["function"]


def create(gateway, user="editor", **fields):
    with gateway.client(user) as client:
        return client.responses.create(model="m", **fields)


def texts(body):
    return [(it["role"], it["content"]) for it in body["messages"]]


def test_a_conversation_goes_on_from_any_response_and_over_a_restart(fake, serve):
    gateway = serve(fake.url)
    fake.replies = [answering("One"), answering("Two")]
    first = create(gateway, input="A", instructions="Only for the first.")
    second = create(gateway, input="B", previous_response_id=first.id)
    assert gateway.stop() == 0

    gateway = serve(fake.url)
    create(gateway, input="C", previous_response_id=second.id, instructions="New.")
    create(gateway, input="D", previous_response_id=first.id)
    start = [("user", "A"), ("assistant", "One")]
    assert texts(fake.bodies[2]) == [
        ("system", "New."),
        *start,
        ("user", "B"),
        ("assistant", "Two"),
        ("user", "C"),
    ]
    assert texts(fake.bodies[3]) == [*start, ("user", "D")]


@pytest.mark.parametrize("by_reference", [False, True])
def test_a_tool_loop_keeps_its_call_and_its_thought(recite, serve, by_reference):
    r = recite("llama.cpp", tool=1)
    gateway = serve(r.tap.url)
    first = create(gateway, input=r.text, tools=[FUNCTION])
    result = {"type": "function_call_output", "call_id": first.output[-1].call_id, "output": "42"}
    if by_reference:
        references = [{"type": "item_reference", "id": it.id} for it in first.output]
        create(gateway, input=[*says(r.text), *references, result], tools=[FUNCTION])
    else:
        create(gateway, input=[result], previous_response_id=first.id, tools=[FUNCTION])
    prompt = r.tap.engine.render(r.tap.bodies[-1])
    assert [prompt.count(it) for it in ("Hello", "thaah", '"abc"', "\n42\n")] == [1] * 4


@pytest.mark.parametrize(
    ("profile", "fields", "user"),
    [
        ({}, {}, "other"),
        ({}, {"store": False}, "editor"),
        ({"session": {"store_responses": False}}, {}, "editor"),
        ({"session": {"expire_after": "1ms"}}, {}, "editor"),
    ],
    ids=["another-users", "not-stored", "profile-stores-none", "expired"],
)
def test_a_response_that_is_not_there_is_an_error_with_a_remedy(fake, serve, profile, fields, user):
    gateway = serve(fake.url, profiles={"editor": profile, "other": {}})
    first = create(gateway, input="A", **fields)
    reference = {"type": "item_reference", "id": first.output[-1].id}
    for naming in ({"previous_response_id": first.id}, {"input": [reference, *says("B")]}):
        with pytest.raises(openai.BadRequestError, match="send the whole input"):
            create(gateway, user, **{"input": "B"} | naming)
    assert len(fake.bodies) == 1


def test_a_profile_that_stores_none_refuses_to_be_told_to(fake, serve):
    gateway = serve(fake.url, profiles={"editor": {"session": {"store_responses": False}}})
    with pytest.raises(openai.BadRequestError, match="session.store_responses"):
        create(gateway, input="A", store=True)


def test_a_conversation_that_cannot_be_kept_whole_is_not_shortened(fake, serve):
    gateway = serve(fake.url)
    first = create(gateway, input=[{"role": "assistant", "content": "a"}] * 2001 + says("A"))
    with pytest.raises(openai.BadRequestError, match="send the whole input"):
        create(gateway, input="B", previous_response_id=first.id)


def test_only_what_the_user_saw_is_stored(fake, serve):
    profile = {"thinking": {"show": False}, "output": {"redact": "emails"}}
    gateway = serve(fake.url, profiles={"editor": profile})
    fake.replies = [answering("a@b.jp", "secret")]
    create(gateway, input="B", previous_response_id=create(gateway, input="A").id)
    assert texts(fake.bodies[1]) == [("user", "A"), ("assistant", "[redacted]"), ("user", "B")]
    assert "secret" not in json.dumps(fake.bodies[1])


@pytest.mark.parametrize("stream", [False, True])
def test_a_custom_tool_takes_free_text(fake, serve, stream):
    gateway = serve(fake.url)
    fake.replies = [calling("draw", input='a "line"\n')]
    tools = [{"type": "custom", "name": "draw"}]
    with gateway.client() as client:
        reply = client.responses.create(model="m", input="A", tools=tools, stream=stream)
        (call,) = (list(reply)[-1].response if stream else reply).output
    assert (call.type, call.name, call.input) == ("custom_tool_call", "draw", 'a "line"\n')

    result = {"type": "custom_tool_call_output", "call_id": call.call_id, "output": "done"}
    create(gateway, input=[*says("A"), call.to_dict(), result], tools=tools)
    past = fake.bodies[1]["messages"][1]["tool_calls"][0]["function"]
    assert json.loads(past["arguments"]) == {"input": 'a "line"\n'}


# Promise 4.
def test_a_withheld_tool_stays_withheld_as_a_custom_tool_and_in_a_later_response(fake, serve):
    gateway = serve(fake.url, profiles={"editor": {"tools": {"network": "on_request"}}})
    tools = [{"type": "custom", "name": "search_web"}]
    first = create(gateway, input="Search the web", tools=tools)
    fake.replies = [calling("search_web", input="x")]
    later = create(gateway, input="Thanks", tools=tools, previous_response_id=first.id)
    assert ["tools" in it for it in fake.bodies] == [True, False, False]
    assert later.output_text == "Hi"
