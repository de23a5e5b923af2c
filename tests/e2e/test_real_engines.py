"""The official openai library, through the gateway, to real llama.cpp and real vLLM."""

import json

import openai
import pytest
from fakes import read_until
from processes import eventually, fetch
from replies import LOOKUP, ask, recited, recited_answer, recited_thought

THOUGHT, ANSWER = recited_thought(8), recited_answer(4)
CALL = ("lookup", {"q": "abc"})
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def thinking(**settings):
    return {"editor": {"thinking": {"break_loops": False} | settings}}


def leg_ends(gateway, reply):
    return [leg["end"] for leg in gateway.row(reply.id)["legs"]]


@both_ways
def test_each_profile_gets_its_own_thinking(kind, recite, serve, stream):
    r = recite(kind)
    profiles = {"summariser": {"thinking": {"mode": "off"}}, "quiet": {"thinking": {"show": False}}}
    gateway = serve(r.tap.url, profiles=profiles)
    gateway.logged(f"is up kind={kind.removeprefix('current-')}")

    seen = ask(gateway, "editor", r.text, stream)
    assert seen.output == (THOUGHT, ANSWER, [], "stop")
    assert seen.tazuna == {
        "thought_end": "natural",
        "first_grant": 8000,
        "legs": 1,
        "withheld_tools": [],
    }

    hidden = ask(gateway, "quiet", r.text, stream)
    assert hidden.output == ("", ANSWER, [], "stop")
    cached = {"prompt_tokens_details"}  # The second request finds its prompt in the cache.
    assert hidden.usage.model_dump(exclude=cached) == seen.usage.model_dump(exclude=cached)
    assert hidden.usage.completion_tokens_details.reasoning_tokens in (10, 11, 12)

    insistent = {"chat_template_kwargs": {"enable_thinking": True}, "thinking_token_budget": 500}
    none = ask(gateway, "summariser", r.text, stream, reasoning_effort="high", extra_body=insistent)
    assert none.output == ("", ANSWER, [], "stop")
    assert gateway.row(none.id)["thinking_tokens"] == 0


def test_usage_equals_the_engines_own(kind, recite, serve):
    r = recite(kind)
    body = {"model": "tiny", "messages": [{"role": "user", "content": r.text}]}
    direct = r.tap.engine.call("/v1/chat/completions", body)["usage"]
    usage = ask(serve(r.tap.url), text=r.text).usage
    assert usage.prompt_tokens == direct["prompt_tokens"]
    assert usage.completion_tokens == direct["completion_tokens"]


def test_the_grant_doubles_without_a_new_leg(kind, recite, serve):
    r = recite(kind)
    gateway = serve(r.tap.url, profiles=thinking(budget=4, max=100))
    reply = ask(gateway, text=r.text)
    row = gateway.row(reply.id)
    assert reply.output == (THOUGHT, ANSWER, [], "stop")
    assert (row["first_grant"], row["extensions"], len(row["legs"])) == (4, 2, 1)


@pytest.mark.parametrize("opens", [0, 1], ids=["model-opens", "template-opens"])
@pytest.mark.parametrize("tool", [0, 1], ids=["answer", "call"])
def test_a_cut_at_every_token_changes_nothing(kind, recite, serve, tool, opens):
    flags = ("--reasoning-parser", "deepseek_r1") if opens and "vllm" in kind else ()
    r = recite(kind, tool=tool, opens=opens, flags=flags)
    gateway = serve(r.tap.url)
    fields = {"tools": [LOOKUP]} if tool else {}
    uncut = ask(gateway, text=r.text, **fields)
    assert uncut.thought.strip() == THOUGHT.strip()
    assert uncut.output[1:] == (("", [CALL], "tool_calls") if tool else (ANSWER, [], "stop"))

    legs = []
    for cut in range(1, uncut.usage.completion_tokens + 1):
        r.tap.limits[:] = [cut]
        reply = ask(gateway, text=r.text, stream=cut % 2 == 0, **fields)
        assert (reply.thought, reply.output) == (uncut.thought, uncut.output), f"cut at {cut}"
        assert reply.usage.prompt_tokens == uncut.usage.prompt_tokens
        assert abs(reply.usage.completion_tokens - uncut.usage.completion_tokens) <= 4
        legs.append(reply.tazuna["legs"])
    assert max(legs) == 2


@pytest.mark.parametrize("fields", [{}, {"tools": [LOOKUP]}], ids=["plain", "with-tools"])
@pytest.mark.parametrize("mode", ["on", "off"])
def test_an_engine_that_cuts_every_call(kind, recite, serve, mode, fields):
    r = recite(kind, think=20, answer=20)
    r.tap.limits[:] = [5] * 40
    reply = ask(serve(r.tap.url, profiles=thinking(mode=mode)), text=r.text, stream=True, **fields)
    thought = recited_thought(20) if mode == "on" else ""
    assert reply.output == (thought, recited_answer(20), [], "stop")
    assert reply.tazuna["legs"] >= 4


def test_a_cut_thought_goes_on_under_a_larger_grant(kind, recite, serve):
    r = recite(kind)
    r.tap.limits[:] = [6]
    gateway = serve(r.tap.url, profiles=thinking(budget=100))
    reply = ask(gateway, text=r.text)
    assert leg_ends(gateway, reply) == ["cut", "finished"]
    assert gateway.row(reply.id)["extensions"] == 1
    assert "So thaaa thaab" in json.dumps(r.tap.bodies[1])


@both_ways
def test_the_ceiling_closes_the_thought(kind, recite, serve, stream):
    r = recite(kind, endless=1)
    gateway = serve(
        r.tap.url, model={"wrap_up": "Time is up."}, profiles=thinking(budget=10, max=30)
    )
    reply = ask(gateway, text=r.text, stream=stream)
    assert (reply.answer, reply.finish) == (ANSWER, "stop")
    assert reply.tazuna["thought_end"] == "ceiling"
    assert 30 <= reply.usage.completion_tokens_details.reasoning_tokens <= 45
    assert leg_ends(gateway, reply) == ["ceiling", "finished"]
    assert "Time is up." not in reply.thought
    assert json.dumps(reply.thought + "\n\nTime is up.")[1:-1] in json.dumps(r.tap.bodies[1])


def test_a_tool_call_follows_a_closed_thought(kind, recite, serve):
    r = recite(kind, endless=1, tool=1)
    reply = ask(serve(r.tap.url, profiles=thinking(max=20)), text=r.text, tools=[LOOKUP])
    assert (reply.calls, reply.finish) == ([CALL], "tool_calls")
    assert reply.tazuna["thought_end"] == "ceiling"


def test_a_japanese_conversation_is_wrapped_up_in_japanese(kind, recite, serve):
    r = recite(kind, endless=1)
    ask(serve(r.tap.url, profiles=thinking(max=20)), text=f"{r.text} 登場人物を整理してください。")
    assert "回答します。" in json.dumps(r.tap.bodies[1], ensure_ascii=False)


def test_the_ceiling_leaves_room_for_the_answer(kind, recite, serve):
    r = recite(kind, endless=1, context=512)
    gateway = serve(r.tap.url, model={"wrap_up": "Done."}, profiles=thinking())
    reply = ask(gateway, text=r.text)
    assert (reply.answer, reply.tazuna["thought_end"]) == (ANSWER, "ceiling")
    assert 200 < gateway.row(reply.id)["ceiling"] < 400


def test_a_full_context_gives_up_the_middle_of_the_thought(kind, recite, serve):
    r = recite(kind, think=250, answer=300, context=512)
    gateway = serve(r.tap.url)
    reply = ask(gateway, text=r.text)
    assert reply.output == (recited_thought(250), recited_answer(300), [], "stop")
    assert "context_full" in leg_ends(gateway, reply)


@both_ways
def test_a_prompt_that_is_too_long_is_a_400(kind, recite, serve, stream):
    gateway = serve(recite(kind, endless=1, context=512).tap.url)
    with pytest.raises(openai.BadRequestError, match="maximum context length of 512"):
        ask(gateway, text="long " * 600, stream=stream)
    assert gateway.rows(1)[0]["status"] == "rejected"


def test_a_limit_that_does_not_fit_beside_the_prompt_is_no_error(kind, recite, serve):
    r = recite(kind, context=512)
    reply = ask(serve(r.tap.url), text=r.text + "x" * 350, max_tokens=200, reasoning_effort="none")
    assert reply.answer == ANSWER


@pytest.mark.parametrize("mode", ["on", "off"])
def test_max_tokens_caps_only_the_answer(kind, recite, serve, mode):
    r = recite(kind)
    gateway = serve(r.tap.url, profiles=thinking(mode=mode))
    reply = ask(gateway, text=r.text, max_tokens=3)
    assert reply.output == (THOUGHT if mode == "on" else "", recited_answer(2), [], "length")
    assert leg_ends(gateway, reply) == ["answer_limit"]


@both_ways
def test_stop_applies_only_to_the_answer(kind, recite, serve, stream):
    r = recite(kind)
    reply = ask(serve(r.tap.url), text=r.text, stream=stream, stop=["thaab", "ab anaa"])
    assert reply.output == (THOUGHT, "Answer anaaa ana", [], "stop")


@pytest.mark.parametrize("kind", ["llama.cpp", "vllm", "current-vllm"])
def test_as_a_generic_engine_the_thought_goes_back_as_notes(kind, recite, serve):
    r = recite(kind, endless=1)
    gateway = serve(r.tap.url, engine={"kind": "openai"}, profiles=thinking(max=20))
    reply = ask(gateway, text=r.text)
    assert (reply.answer, reply.tazuna["thought_end"]) == (ANSWER, "ceiling")
    assert reply.thought in r.tap.bodies[1]["messages"][-1]["content"]


@pytest.mark.parametrize("kind", ["llama.cpp", "vllm", "current-vllm"])
def test_a_client_that_leaves_frees_the_engine(kind, recite, serve):
    r = recite(kind, endless=1, context=100_000)
    gateway = serve(r.tap.engine.url, profiles=thinking(max=90_000))

    def running():
        if kind == "llama.cpp":
            return '"is_processing":true' in fetch(r.tap.engine.port, "/slots").text
        lines = fetch(r.tap.engine.port, "/metrics").text.splitlines()
        return any(x.startswith("vllm:num_requests_running") and x.endswith(" 1.0") for x in lines)

    with gateway.open(messages=[{"role": "user", "content": r.text}]):
        eventually(running)
    eventually(lambda: not running(), seconds=10)
    assert gateway.rows(1)[0]["status"] == "cancelled"


@pytest.mark.parametrize("kind", ["llama.cpp", "ollama"])
def test_json_follows_a_closed_thought(kind, recite, serve):
    r = recite(kind, endless=1)
    schema = {
        "type": "object",
        "properties": {"a": {"enum": ["b"]}},
        "required": ["a"],
        "additionalProperties": False,
    }
    format = {"type": "json_schema", "json_schema": {"name": "x", "schema": schema}}
    r.tap.limits[:] = [1000, 4]  # The JSON is cut once too.
    reply = ask(serve(r.tap.url, profiles=thinking(max=20)), stream=True, response_format=format)
    assert json.loads(reply.answer) == {"a": "b"}
    assert reply.tazuna["legs"] == 3


def test_grammars_follow_a_closed_thought_on_current_vllm(recite, serve):
    r = recite("current-vllm", endless=1, json=1)
    gateway = serve(r.tap.url, profiles=thinking(max=20))
    reply = ask(gateway, text=r.text, response_format={"type": "json_object"})
    assert (json.loads(reply.answer), reply.tazuna["legs"]) == ({"q": "abc"}, 2)


def test_ollamas_built_in_parser(recite, serve):
    r = recite("ollama", flags=("built-in",))
    gateway = serve(r.tap.url, profiles={"brief": {"thinking": {"max": 4}}})
    r.tap.limits[:] = [100, 4, 100]
    assert ask(gateway).output == ask(gateway).output == (THOUGHT, ANSWER, [], "stop")
    assert ask(gateway, "brief", tools=[LOOKUP]).answer == ANSWER


def test_a_client_that_leaves_frees_ollamas_one_slot(recite, serve):
    r = recite("ollama", endless=1, slow=1)
    gateway = serve(r.tap.engine.url, profiles=thinking())
    with gateway.open(stream=True) as connection:
        read_until(connection, b"thaab")
    assert ask(gateway, reasoning_effort="none").answer == ANSWER
    assert gateway.rows(2)[0]["status"] == "cancelled"


def test_a_stalled_ollama_is_made_to_load_its_model_again(recite, serve):
    r = recite("ollama")
    gateway = serve(r.tap.url, engine={"stall_timeout": "4s"})
    r.tap.stalls = 1
    assert ask(gateway).output == (THOUGHT, ANSWER, [], "stop")
    assert r.tap.bodies[1] == {"model": "tiny", "keep_alive": 0}


def test_inline_tags_are_split_off_on_llama_cpp(recite, serve):
    r = recite("llama.cpp", flags=("--reasoning-format", "none"))
    for engine in ({}, {"kind": "openai"}):
        assert ask(serve(r.tap.url, engine=engine), stream=True).output == (
            THOUGHT,
            ANSWER,
            [],
            "stop",
        )


@pytest.mark.parametrize(("parser", "opens"), [("none", 0), ("none", 1), ("qwen3", 1)])
def test_vllm_with_no_parser_that_fits_the_template(vllm_kind, recite, serve, parser, opens):
    r = recite(vllm_kind, opens=opens, flags=("--reasoning-parser", parser))
    gateway = serve(r.tap.url)
    for limits in ([], [6, 6]):
        r.tap.limits[:] = limits
        assert ask(gateway, text=r.text).output == (THOUGHT, ANSWER, [], "stop")


def test_a_closing_tag_in_the_prompt_does_not_show_a_hidden_thought(vllm_kind, recite, serve):
    r = recite(vllm_kind)
    gateway = serve(r.tap.url, profiles=thinking(show=False))
    reply = ask(gateway, text=r.text + " What does </think> do?", tools=[LOOKUP], stream=True)
    assert reply.output == ("", ANSWER, [], "stop")


@pytest.mark.parametrize("burst", [2, 3, 5, 7])
def test_a_call_survives_several_tokens_a_chunk(vllm_kind, recite, serve, burst):
    r = recite(vllm_kind, tool=1, burst=burst)
    assert ask(serve(r.tap.url), text=r.text, tools=[LOOKUP]).calls == [CALL]


def test_a_cut_inside_a_character_on_vllm(vllm_kind, recite, serve):
    r = recite(vllm_kind, utf8=1)
    gateway = serve(r.tap.url)
    for cut in range(3, 8):
        r.tap.limits[:] = [cut]
        assert ask(gateway, text=r.text).thought == f"So€{recited('th', 8)}.\n"
