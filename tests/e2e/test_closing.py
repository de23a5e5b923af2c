"""Closing and resuming a thought waste no work, and the ledger shows what a turn cost."""

import json
import re

import pytest
from fakes import FakeReciter, Held, answering, calling, chunk, read_until
from processes import bearer, fetch
from replies import LOOKUP, ask, error_of, recited_answer, recited_thought, says

ANSWER = recited_answer(4)
WRAP_UP = {"wrap_up": "Done."}  # five tokens for the reciters
TWO_SLOTS = ("--parallel", "2", "-c", "16384")


def thinking(**settings):
    return {"editor": {"thinking": {"break_loops": False} | settings}}


def prompt_of(engine, body):
    """What the engine reads for a body that the gateway sent."""
    return body["prompt"] if "prompt" in body else engine.render(body)


@pytest.mark.parametrize("template", ["reciter", "forgetful"])
@pytest.mark.parametrize("tools", [{}, {"tools": [LOOKUP]}], ids=["plain", "with-tools"])
def test_a_close_on_llama_cpp_reads_only_the_wrap_up(engines, serve, template, tools):
    script = ("--think", "300", "--answer", "4", "--ffn", "16384", "--template", template)
    gateway = serve(
        engines("llama.cpp", script, TWO_SLOTS).url, model=WRAP_UP, profiles=thinking(max=100)
    )
    for turn in range(5):
        row = gateway.row(ask(gateway, text=f"Question {turn}", **tools).id)
        assert (row["thought_end"], row["ceiling_reason"]) == ("ceiling", "profile")
        assert 0 < row["reread_tokens"] <= 5 + 8


@pytest.mark.parametrize("template", ["reciter", "forgetful"])
def test_after_a_cut_the_prompt_goes_on_with_exactly_what_was_written(
    kind, recite, serve, template
):
    if (kind, template) == ("ollama", "forgetful"):
        pytest.skip("Ollama does not read a Jinja template")
    r = recite(kind, template=template)
    gateway = serve(r.tap.url)
    written = f"assistant\n<think>\n{recited_thought(8)}\n</think>\n\n{ANSWER}"
    for cut, last_word in [(6, "thaa"), (16, "anaa")]:
        r.tap.bodies.clear()
        r.tap.limits[:] = [cut]
        assert ask(gateway, text=r.text).answer == ANSWER
        prompt = prompt_of(r.tap.engine, r.tap.bodies[1])
        tail = prompt[prompt.rindex("assistant\n") :]
        assert written.startswith(tail) and tail[-5:-1] == last_word, tail


def test_mode_always_opens_the_thought_that_the_model_would_skip(vllm_kind, recite, serve):
    r = recite(vllm_kind, skip=1)
    gateway = serve(r.tap.url, profiles={"thorough": {"thinking": {"mode": "always"}}})
    assert ask(gateway, text=r.text).output == ("", ANSWER, [], "stop")
    assert ask(gateway, "thorough", r.text).output == (recited_thought(8), ANSWER, [], "stop")
    assert ask(gateway, "thorough", r.text, reasoning_effort="none").thought == ""


@pytest.mark.parametrize("template", ["reciter", "forgetful"])
def test_mode_always_on_llama_cpp(recite, serve, template):
    r = recite("llama.cpp", opens=1, template=template)
    reply = ask(serve(r.tap.url, profiles=thinking(mode="always")), stream=True)
    assert reply.output == (recited_thought(8), ANSWER, [], "stop")
    assert prompt_of(r.tap.engine, r.tap.bodies[0]).endswith("assistant\n<think>\n")

    r.tap.limits[:] = [3]
    ask(serve(r.tap.url, profiles=thinking(mode="always")))
    assert prompt_of(r.tap.engine, r.tap.bodies[2]).endswith("assistant\n<think>\nSo thaaa thaab")


def test_a_retry_with_no_thought_before_it_stays_under_the_ceiling(fake, serve):
    fake.replies = [calling("unknown"), endless := Held(*[chunk(reasoning=" so")] * 100)]
    gateway = serve(fake.url, profiles=thinking(max=25))
    response = gateway.post(tools=[LOOKUP])
    assert (response.status, error_of(response)["reason"]) == (502, "no_answer")
    assert "thinking.max" in error_of(response)["message"] and endless.hung_up.wait(10)
    assert fake.bodies[1]["chat_template_kwargs"]["enable_thinking"] is False
    assert gateway.rows(1)[0]["generated_tokens"] <= 25 + 5
    assert "a leg failed" not in gateway.log


def test_a_retry_on_a_real_engine_answers_from_a_closed_thought(vllm_kind, recite, serve):
    r = recite(vllm_kind, skip=1, tool=1)
    function = {"name": "lookup", "strict": True, "parameters": {"required": ["missing"]}}
    strict = LOOKUP | {"function": function}
    gateway = serve(r.tap.url, profiles=thinking(max=25))
    assert gateway.post(messages=says(r.text), tools=[strict]).status == 502
    retry = r.tap.engine.render(r.tap.bodies[-1])
    assert r.text in retry and "was invalid" in retry.rpartition("</think>")[0]


class Closing(FakeReciter):
    """Thinks past any ceiling, and gives the leg after the close the next of `answers`."""

    def __init__(self):
        self.answers = []
        super().__init__()

    def recite(self, call):
        if len(call.body["messages"]) == 1:
            call.stream(*[chunk(reasoning=" so")] * 10)
        else:
            answer = self.answers.pop(0) if self.answers else answering("Four")
            answer(call) if callable(answer) else call.stream(*answer)


@pytest.fixture
def closing(serve, stopping):
    engine = stopping(Closing())
    return engine, serve(engine.url, profiles=thinking(max=5))


def test_max_tokens_stops_the_engine_while_the_answer_is_held(closing):
    engine, gateway = closing
    engine.answers = [endless := Held(*[chunk(content=" word")] * 25)]
    reply = ask(gateway, stream=True, max_tokens=25)
    assert (reply.answer, reply.finish) == (" word" * 25, "length") and endless.hung_up.wait(10)
    assert engine.bodies[1]["max_tokens"] <= 25 + 8


def test_an_answer_streams_after_twenty_clean_closes_and_is_held_again_after_a_leftover(closing):
    engine, gateway = closing
    leftover = [chunk(content="and so"), chunk(content="</think>Four"), chunk("stop")]
    for _ in range(19):
        ask(gateway)
    engine.answers = [leftover]
    assert ask(gateway, stream=True).answer == "Four"

    for _ in range(20):
        ask(gateway)
    engine.answers = [Held(chunk(content="First"))]
    with gateway.open(stream=True) as connection:
        read_until(connection, b"First")

    engine.answers = [leftover, leftover]
    assert ask(gateway, stream=True).answer == "and soFour"
    assert ask(gateway, stream=True).answer == "Four"


def test_the_ledger_stats_and_metrics_count_discarded_text(fake, serve):
    def counted(events, **usage):
        return [*events, {"choices": [], "usage": usage}]

    cached = {"prompt_tokens_details": {"cached_tokens": 90}}
    fake.replies = [
        counted(calling("unknown"), prompt_tokens=100, completion_tokens=30, **cached),
        counted(answering("Hi"), prompt_tokens=120, completion_tokens=2, **cached),
    ]
    gateway = serve(fake.url)
    reply = ask(gateway, tools=[LOOKUP])
    costs = {"generated_tokens": 32, "cached_tokens": 90, "reread_tokens": 30}
    assert reply.usage.completion_tokens == 2
    assert gateway.row(reply.id).items() >= costs.items()
    assert json.loads(gateway.command("stats", "--json").stdout)[0].items() >= costs.items()
    metrics = gateway.admin("/metrics").text
    for name, value in costs.items():
        assert re.search(
            rf'^tazuna_{name}_total{{model="m",user="editor"}} {value}$', metrics, re.M
        )


def test_what_an_engine_does_not_say_is_null(fake, serve):
    gateway = serve(fake.url)
    reply = ask(gateway, reasoning_effort="none")
    row = gateway.row(reply.id)
    assert [row[it] for it in ("cached_tokens", "reread_tokens", "ceiling_reason")] == [None] * 3
    assert reply.usage.prompt_tokens_details is None


def test_the_ceilings_reason(recite, serve):
    r = recite("llama.cpp", endless=1, context=512)
    gateway = serve(r.tap.url, model=WRAP_UP, profiles=thinking())
    assert gateway.row(ask(gateway).id)["ceiling_reason"] == "context"
    lowered = ask(gateway, extra_body={"thinking_token_budget": 20})
    assert gateway.row(lowered.id)["ceiling_reason"] == "client"
    assert 'tazuna_ceilings_total{ceiling_reason="client"} 1' in gateway.admin("/metrics").text


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
def test_each_dialect_reports_cached_tokens(recite, serve, stream):
    gateway = serve(recite("llama.cpp").tap.url)
    ask(gateway)
    usage = ask(gateway, stream=stream).usage
    prompt, cached = usage.prompt_tokens, usage.prompt_tokens_details.cached_tokens
    assert cached == prompt - 1

    def usage_at(path, **fields):
        body = {"model": "m", "stream": stream} | fields
        text = fetch(gateway.port, path, body, bearer("editor-key")).text
        return json.JSONDecoder().raw_decode(text[text.rindex('"usage":') + 8 :])[0]

    messages = usage_at("/v1/messages", messages=says("Hello"), max_tokens=100)
    assert (messages["input_tokens"], messages["cache_read_input_tokens"]) == (1, cached)
    responses = usage_at("/v1/responses", input="Hello")
    assert responses["input_tokens"] == prompt
    assert responses["input_tokens_details"] == {"cached_tokens": cached}
