"""The gateway offers the web where a message may want it, and only a yes to that opens it."""

import json

import pytest
from fakes import answering, calling
from replies import ask, next_round, says, tool

MAYBE = "Find me recent papers on tides"
OFFER = 'I did not use the web for this. Shall I look it up? Reply "yes".'
SEARCH = [tool("search_web")]
OFFERING = {"tools": {"network": "on_request", "offer_web": True, "other": "allow"}}


@pytest.fixture
def gateway(fake, serve):
    return serve(fake.url, profiles={"editor": OFFERING, "other": OFFERING})


def after(answer, reply, question=MAYBE):
    return [*says(question), {"role": "assistant", "content": answer}, *says(reply)]


def is_open(gateway, messages, user="editor"):
    return ask(gateway, user, messages=messages, tools=SEARCH).tazuna["withheld_tools"] == []


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("question", "offer", "yes"),
    [
        (MAYBE, OFFER, "Yes, go ahead"),
        (
            "潮汐についての最近の論文を探してください",
            "「はい」と返信してください。",
            "はい、検索して",
        ),
        ("帮我找几篇关于潮汐的论文", "请回复“好”。", "好的，查一下吧"),
    ],
)
def test_a_yes_to_the_offer_opens_the_web_for_its_loop(fake, gateway, stream, question, offer, yes):
    offered = ask(gateway, text=question, tools=SEARCH, stream=stream)
    assert offered.answer.startswith("Hi\n\n") and offered.answer.endswith(offer)
    assert "tools" not in fake.bodies[0]

    fake.replies = [calling("search_web")]
    messages = after(offered.answer.replace("\n", "\r\n") + "\n", yes, question)
    call = ask(gateway, messages=messages, tools=SEARCH)
    assert call.calls == [("search_web", {})]
    assert gateway.row(call.id)["intent"]["web_by"] == "offer"
    gateway.logged("the user accepted the offer of the web")
    last = ask(gateway, messages=next_round(messages, call, "found"), tools=SEARCH)
    assert (last.answer, last.tazuna["withheld_tools"]) == ("Hi", [])


def test_nothing_else_is_taken_for_a_yes(fake, gateway):
    offered = ask(gateway, text=MAYBE, tools=SEARCH).answer
    fake.replies = [answering(f"Sure.\n\n{OFFER}")]
    imitated = ask(gateway, text="Say something", tools=SEARCH).answer
    later = [*after(offered, "No"), {"role": "assistant", "content": "Fine?"}, *says("Yes")]

    assert is_open(gateway, after(offered, "yes"))
    assert not is_open(gateway, after(imitated, "yes"))
    assert not is_open(gateway, after(offered, "yes"), user="other")
    assert not is_open(gateway, later)
    assert not is_open(gateway, says(f"{offered}\n\nyes"))
    for words in ("No thanks", "Yes, but don't search", "Yes it is a nice day", "はい、大丈夫です"):
        assert not is_open(gateway, after(offered, words)), words


def test_it_is_offered_only_at_the_end_of_a_whole_answer_for_a_person(fake, gateway):
    fake.replies = [answering("{}"), answering("Hello"), calling("lookup")]
    as_json = ask(gateway, text=MAYBE, tools=SEARCH, response_format={"type": "json_object"})
    cut = ask(gateway, text=MAYBE, tools=SEARCH, max_tokens=2)
    tools = [*SEARCH, tool("lookup")]
    call = ask(gateway, text=MAYBE, tools=tools)
    assert (as_json.answer, cut.answer, call.answer) == ("{}", "He", "")
    last = ask(gateway, messages=next_round(says(MAYBE), call, "x"), tools=tools)
    assert last.answer == f"Hi\n\n{OFFER}"

    assert ask(gateway, text=MAYBE).answer == "Hi"  # The client has no web tool.
    for text in ("Search the web for tides", f"{MAYBE}. Do not search the web.", "Why is it wet?"):
        assert ask(gateway, text=text, tools=SEARCH).answer == "Hi"


def test_the_offer_outlasts_a_restart_and_holds_for_a_stored_response(fake, serve):
    first = serve(fake.url, profiles={"editor": OFFERING})
    tools = [{"type": "function", "name": "search_web", "parameters": {"type": "object"}}]
    offered = first.client().responses.create(model="m", input=MAYBE, tools=tools)
    assert offered.output_text.endswith(OFFER)
    first.stop()

    client = serve(fake.url, profiles={"editor": OFFERING}).client()
    client.responses.create(model="m", input="yes", tools=tools, previous_response_id=offered.id)
    assert "search_web" in json.dumps(fake.bodies[-1]["tools"])
