"""A chat template that drops earlier calls and thoughts, and an engine that parses no call."""

import json

import pytest
from engines import VLLM_VARIABLES
from processes import tazuna
from replies import LOOKUP, ask, next_round, recited_thought, says

pytestmark = pytest.mark.parametrize("kind", ["llama.cpp", *VLLM_VARIABLES])

CALL = '<tool_call>\n{"name": "lookup", "arguments": {"q": "abc"}}\n</tool_call>'


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
def test_the_model_sees_its_own_call_and_thought_in_the_next_round(kind, recite, serve, stream):
    r = recite(kind, tool=1, template="forgetful")
    gateway = serve(r.tap.url)
    reply = ask(gateway, text=r.text, stream=stream, tools=[LOOKUP])
    assert reply.output == (recited_thought(8), "", [("lookup", {"q": "abc"})], "tool_calls")

    r.tap.bodies.clear()
    ask(gateway, messages=next_round(says(r.text), reply, "42"), tools=[LOOKUP])
    prompt = r.tap.engine.render(r.tap.bodies[0])
    assert f"<think>\n{recited_thought(8)}\n</think>\n\n{CALL}<|im_end|>" in prompt


def test_a_template_that_keeps_them_gets_them_in_their_fields(kind, recite, serve):
    r = recite(kind, tool=1)
    gateway = serve(r.tap.url)
    reply = ask(gateway, text=r.text, tools=[LOOKUP])
    r.tap.bodies.clear()
    ask(gateway, messages=next_round(says(r.text), reply, "42"), tools=[LOOKUP])
    earlier = r.tap.bodies[0]["messages"][1]
    assert len(earlier["tool_calls"]) == 1 and "tool_call" not in earlier["content"]


def test_doctor_says_what_the_template_drops(kind, engines, serve):
    script = ("--template", "forgetful")
    if kind in VLLM_VARIABLES:
        engine = engines(kind, flags=(*script, "--tool", "1"))
    else:
        engine = engines(kind, (*script, "--tool", "lookup"))
    report = tazuna("doctor", "--json", "--config", serve(engine.url).path)
    (tools,) = (it for it in json.loads(report.stdout)["findings"] if it["check"] == "tools")
    assert tools["status"] == "ok" and "drops earlier calls and thoughts" in tools["detail"]
