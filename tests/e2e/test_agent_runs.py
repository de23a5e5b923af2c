"""The gateway never ends an agent's run for what the agent itself would accept."""

import json

import pytest
from dialects import Messages
from fakes import Held, calling, chunk, read_until
from replies import LOOKUP, ask, error_of, says, tool

PAGE = tool("page", limit={"type": "integer"}, tags={"type": "array"}, after={"type": "string"})
STRICT_PAGE = PAGE | {"function": PAGE["function"] | {"strict": True}}


@pytest.mark.parametrize("arguments", [{"limit": "20"}, {"tags": '["a"]'}, {"after": None}])
def test_a_loose_call_is_questioned_once_and_then_delivered(fake, serve, dialect, arguments):
    fake.replies = [calling("page", **arguments)] * 3
    reply = dialect(serve(fake.url), "Hello", tools=[PAGE]).say()
    assert (reply.calls, len(fake.bodies)) == ([("page", arguments)], 2)


def test_a_strict_tool_is_strict_at_the_engine_and_in_the_check(fake, serve, dialect):
    fake.replies = [calling("page", limit="20")] * 3
    talk = dialect(serve(fake.url), "Hello", tools=[STRICT_PAGE])
    more = {}
    if dialect is Messages:
        more["tools"] = [it | {"strict": True} for it in talk.fields()["tools"]]
    with pytest.raises(dialect.errors, match="no_answer|was invalid|schema"):
        talk.say(**more)
    assert [it["tools"][0]["function"]["strict"] for it in fake.bodies] == [True] * 3


def test_policy_still_rejects_a_loose_call(fake, serve):
    fake.replies = [calling("page", limit="rm -rf")] * 4
    profile = {"tools": {"other": "allow", "denied_patterns": ["rm -rf"]}}
    response = serve(fake.url, profiles={"editor": profile}).post(tools=[PAGE])
    assert error_of(response)["reason"] == "output_rejected"


def test_a_call_that_max_tokens_cuts_ends_with_length(kind, recite, serve, dialect):
    r = recite(kind, tool=1)
    reply = dialect(serve(r.tap.url), r.text, tools=[LOOKUP]).say(max_tokens=3)
    assert reply.output[1:] in [("", [], "length"), ("", [("lookup", {"q": "abc"})], "tool_calls")]
    assert kind == "ollama" or reply.finish == "length"  # It shows a call only when that is whole.


def test_an_overflow_has_the_words_that_make_agents_compact(recite, serve, dialect):
    talk = dialect(serve(recite("llama.cpp").tap.url), " x" * 9000)
    with pytest.raises(dialect.errors) as error:
        talk.say()
    assert "context_length_exceeded" in str(error.value)
    assert "prompt is too long" in str(error.value)


def test_a_pdf_in_an_earlier_result_becomes_a_note_and_a_new_one_is_refused(fake, serve):
    pdf = {"type": "document", "source": {"type": "base64", "data": "AAAA"}}
    fake.replies = [calling("lookup", q="a")]
    talk = Messages(serve(fake.url), "Hello", tools=[LOOKUP])
    talk.say()
    talk.answer_call([pdf])
    assert talk.say().answer == "Hi"
    assert "was left out" in json.dumps(fake.bodies[1]["messages"][-1])
    talk.messages = says([pdf])
    with pytest.raises(Messages.errors, match=r"messages\[0\].content\[0\]"):
        talk.say()


def test_a_final_assistant_message_under_a_format_starts_a_new_turn(recite, serve):
    r = recite("current-vllm", json=1)
    messages = [*says(r.text), {"role": "assistant", "content": "Here it is."}]
    reply = ask(serve(r.tap.url), messages=messages, response_format={"type": "json_object"})
    assert json.loads(reply.answer) == {"q": "abc"}


@pytest.mark.parametrize(
    ("path", "keep_alive"),
    [
        ("/v1/chat/completions", rb'"delta":{},"finish_reason":null}]}' + b"\n\n"),
        ("/api/chat", b'"content":""},"done":false}\n'),
    ],
    ids=["chat", "ollama"],
)
def test_a_keep_alive_is_an_empty_piece_of_the_reply(fake, serve, path, keep_alive):
    fake.replies = [Held(*calling("lookup")[:1])]
    with serve(fake.url).open(path=path, tools=[LOOKUP], stream=True) as connection:
        assert b"keep-alive\n\n" not in read_until(connection, keep_alive)


def test_two_calls_with_no_arguments_stay_apart(fake, serve):
    call = {"index": 0, "function": {"name": "lookup", "arguments": ""}}
    fake.replies = [[*(chunk(tool_calls=[call | {"id": it}]) for it in "ab"), chunk("tool_calls")]]
    assert ask(serve(fake.url), tools=[LOOKUP]).calls == [("lookup", {})] * 2


@pytest.mark.parametrize(
    "call",
    [{"function": {"name": "f", "arguments": [1]}}, {"custom": {"name": "f", "input": "[1]"}}],
    ids=["array", "custom"],
)
def test_any_past_call_reaches_the_engine_as_an_object(fake, serve, call):
    ask(serve(fake.url), messages=[{"role": "assistant", "tool_calls": [call]}, *says("Hi")])
    arguments = fake.bodies[0]["messages"][0]["tool_calls"][0]["function"]["arguments"]
    assert json.loads(arguments) == {"unparsed_arguments": "[1]"}


def test_a_handoff_is_an_ordinary_tool(fake, serve):
    fake.replies = [calling("transfer_to_billing")]
    reply = ask(serve(fake.url), tools=[tool("transfer_to_billing")])
    assert reply.calls == [("transfer_to_billing", {})]


def test_a_denied_output_tool_names_the_key_to_set(fake, serve):
    gateway = serve(fake.url, profiles={"editor": {"tools": {}}})
    response = gateway.post(tools=[tool("final_result")], tool_choice="required")
    assert response.status == 403 and "`tools.other: allow`" in error_of(response)["message"]


@pytest.mark.parametrize("numbers", [(0, 0), (None, None), (1, 0), (3, 7)])
def test_parallel_calls_stay_apart_however_they_are_numbered(fake, serve, numbers):
    pieces = []
    for number, word in zip(numbers, "ab", strict=True):
        opening = {"id": word, "function": {"name": "lookup", "arguments": '{"q":'}}
        rest = {"function": {"arguments": f'"{word}"}}'}}
        pieces += [chunk(tool_calls=[it | {"index": number}]) for it in (opening, rest)]
    fake.replies = [[*pieces, chunk("tool_calls")]]
    calls = ask(serve(fake.url), tools=[LOOKUP]).calls
    assert sorted(it["q"] for _, it in calls) == ["a", "b"] and len(fake.bodies) == 1
