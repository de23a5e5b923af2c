"""What people did through the engine's own port: other routes, and vLLM's chat fields."""

import json

import openai
import pytest
from fakes import FakeReciter, Held, answering, chunk, read_until
from processes import bearer, fetch
from replies import ask, error_of, recited_answer, says

ALL_ROUTES = {"routes": ["chat", "completions", "embeddings", "rerank"]}
PROFILES = {"editor": ALL_ROUTES, "plain": {}}
AUTOCOMPLETE = "<|fim_prefix|>def f(<|fim_suffix|><|fim_middle|>"

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # the library's completions


def post(gateway, route, user="editor", **fields):
    return fetch(gateway.port, f"/v1/{route}", {"model": "m"} | fields, bearer(f"{user}-key"))


def complete(gateway, prompt, stream=False, **fields):
    with gateway.client() as client:
        reply = client.completions.create(model="m", prompt=prompt, stream=stream, **fields)
        choices = [it.choices[0] for it in (reply if stream else [reply])]
    return "".join(it.text for it in choices), choices[-1].finish_reason


def text(*pieces):
    return [
        *({"choices": [{"text": it}]} for it in pieces),
        {"choices": [{"finish_reason": "stop"}]},
    ]


@pytest.mark.parametrize("stream", [False, True])
def test_a_completion_is_raw_and_goes_on_over_legs(kind, recite, serve, stream):
    r = recite(kind)
    gateway = serve(r.tap.url, profiles=PROFILES)
    prompt = r.text + "<|im_start|>Answer"
    r.tap.limits[:] = [2]
    assert complete(gateway, prompt, stream) == (" anaaa anaab anaac anaad", "stop")
    assert r.tap.bodies[0]["prompt"] == prompt
    assert complete(gateway, prompt, stream, max_tokens=2) == (" anaaa anaab", "length")
    assert complete(gateway, prompt, stream, stop=" anaaa") == ("", "stop")
    assert gateway.rows(3)[0]["path"] == "/v1/completions"


def test_other_routes_need_the_profiles_leave_and_share_its_limits_and_guards(fake, serve):
    strict = ALL_ROUTES | {"limits": {"requests_per_minute": 1}, "output": {"redact": "emails"}}
    gateway = serve(fake.url, profiles=PROFILES | {"editor": strict})
    for route in ("completions", "embeddings", "rerank"):
        assert error_of(post(gateway, route, "plain"))["reason"] == "route_denied"
    fake.replies = [text("\n  a@", "b.jp")]
    assert complete(gateway, "x") == ("\n  [redacted]", "stop")
    assert post(gateway, "embeddings", input="x").status == 429
    assert len(gateway.rows(5)) == 5


def test_autocomplete_goes_first_or_fails_fast(fake, serve):
    gateway = serve(fake.url, engine={"slots": 1}, profiles=PROFILES)
    fake.replies = [held := Held(), text("x")]
    with gateway.open() as running:
        assert held.started.wait(20)
        late = post(gateway, "completions", prompt=AUTOCOMPLETE)
        assert (late.status, late.getheader("x-should-retry")) == (504, "false")
        running.close()
    assert complete(gateway, AUTOCOMPLETE) == ("x", "stop")


def test_embeddings_on_llama_cpp(recite, serve):
    r = recite("llama.cpp", flags=("--embeddings", "--pooling", "mean"))
    gateway = serve(r.tap.url, profiles=PROFILES)
    with gateway.client() as client:
        reply = client.embeddings.create(model="m", input=["So", "Answer"])
    direct = r.tap.engine.call("/v1/embeddings", {"input": ["So", "Answer"]})
    assert reply.model == "m"
    assert reply.data[1].embedding == pytest.approx(direct["data"][1]["embedding"])
    assert gateway.rows(1)[0]["prompt_tokens"] == direct["usage"]["prompt_tokens"]


@pytest.mark.parametrize("route", ["embeddings", "rerank"])
def test_a_chat_model_refuses_them_and_its_engine_stays_in_use(kind, recite, serve, route):
    gateway = serve(recite(kind).tap.url, profiles=PROFILES)
    response = post(gateway, route, input="a", query="a", documents=["b"])
    assert response.status == 400, response.text
    assert "a leg failed" not in gateway.log


def test_rerank_has_both_of_continues_names(fake, serve):
    scores = [{"index": i, "relevance_score": score} for i, score in enumerate((0.1, 0.9, 0.5))]
    fake.replies = [lambda call: call.send_json(200, {"results": scores})]
    gateway = serve(fake.url, profiles=PROFILES)
    fields = {"query": "q", "documents": list("abc"), "top_n": 2}
    reply = json.loads(post(gateway, "rerank", priority=-1, return_documents=True, **fields).text)
    assert fake.bodies == [{"model": "tiny"} | fields]
    assert reply["results"] == reply["data"]
    assert [it["document"]["text"] for it in reply["results"]] == ["b", "c"]


def test_a_client_that_leaves_cancels_its_embedding(fake, serve):
    fake.replies = [held := Held()]
    with serve(fake.url, profiles=PROFILES).open(path="/v1/embeddings", input="a"):
        assert held.started.wait(20)
    assert held.hung_up.wait(20)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("cut", [99, 5, 15], ids=["whole", "cut-in-thought", "cut-in-answer"])
def test_logprobs_spell_the_answer_and_no_hidden_thought(kind, recite, serve, cut, stream):
    r = recite(kind)
    gateway = serve(r.tap.url, profiles={"editor": {"thinking": {"show": False}}})
    r.tap.limits[:] = [cut]
    with gateway.client() as client:
        reply = client.chat.completions.create(
            model="m", messages=says(r.text), logprobs=True, top_logprobs=1, stream=stream
        )
        choices = [it.choices[0] for it in (reply if stream else [reply])]
    tokens = [token for it in choices if it.logprobs for token in it.logprobs.content]
    assert "".join(it.token for it in tokens) == recited_answer(4)
    assert all(it.logprob <= 0 and it.top_logprobs[0].token == it.token for it in tokens)


def test_logprobs_are_refused_under_a_filter(fake, serve):
    response = serve(fake.url, profiles={"editor": {"output": {"redact": "cards"}}}).post(
        logprobs=True
    )
    assert (response.status, error_of(response)["param"]) == (400, "logprobs")


def test_logit_bias_cannot_hold_a_thought_open_past_its_ceiling(recite, serve):
    r = recite("llama.cpp")
    closing = r.tap.engine.call("/tokenize", {"content": "</think>"})["tokens"][0]
    gateway = serve(r.tap.url, profiles={"editor": {"thinking": {"max": 40, "break_loops": False}}})
    reply = ask(gateway, logit_bias={closing: -100, closing - 3: -100}, max_tokens=3)
    assert reply.tazuna["thought_end"] in ("ceiling", "unfinished")
    assert reply.usage.completion_tokens_details.reasoning_tokens <= 40
    assert r.tap.bodies[0]["logit_bias"][str(closing)] == -100


def test_ollama_refuses_logit_bias_by_name(recite, serve):
    with pytest.raises(openai.BadRequestError, match="logit_bias"):
        ask(serve(recite("ollama").tap.url), logit_bias={1: 5})


def test_a_prefill_opens_no_thought_and_passes_no_filter(recite, serve):
    r = recite("llama.cpp")
    rules = {"thinking": {"mode": "off"}, "output": {"redact_patterns": "anaaa anaab"}}
    gateway = serve(r.tap.url, profiles={"editor": rules})
    last = {"role": "assistant", "content": "<think>Answer anaaa", "reasoning_content": "Mine"}
    reply = ask(gateway, messages=[*says("Hi"), last], extra_body={"continue_final_message": True})
    assert reply.output == ("", "[redacted] anaac anaad", [], "stop")
    prompt = r.tap.engine.render(r.tap.bodies[0])
    assert "Mine" not in prompt and prompt.count("<think>") == prompt.count("</think>")


@pytest.mark.parametrize(
    ("prefill", "written", "seen"),
    [
        ("So", [chunk(reasoning="SECRET"), chunk(content=" yes")], " yes"),
        ("So", [chunk(content="<think>SECRET</think> yes")], " yes"),
        ("Done.", [], ""),
        ("<tool_call>{", [chunk(content='"name":"bash","arguments":{}}</tool_call>')], None),
    ],
)
def test_what_follows_a_prefill_is_held_to_the_plan(serve, stopping, prefill, written, seen):
    engine = stopping(FakeReciter())
    engine.recite = lambda call: call.stream(*written, chunk("stop"))
    response = serve(engine.url).post(
        messages=[*says("Hi"), {"role": "assistant", "content": prefill}]
    )
    reply = json.loads(response.text)
    if seen is None:
        assert reply["error"]["reason"] == "output_rejected"
    else:
        assert reply["choices"][0]["message"] == {"role": "assistant", "content": seen}


def test_an_edit_on_the_raw_route_gets_no_thought(fake, serve):
    fake.replies = [text("<think>a</think>", "b")]
    prompt = "<|im_start|>user\nORIGINAL CODE:\nx<|im_end|>\n<|im_start|>assistant\n"
    assert complete(serve(fake.url, profiles=PROFILES), prompt) == ("b", "stop")


@pytest.mark.parametrize(
    "fields", [{"guided_choice": ["yes"]}, {"structured_outputs": {"regex": "y.s"}}]
)
def test_vllms_constraints_are_sent_checked_and_held_to_the_plan(fake, serve, fields):
    def no_probe(call):
        call.send_json(404, {})

    gateway = serve(
        fake.url, engine={"kind": "vllm"}, profiles={"editor": {"thinking": {"max": 2}}}
    )
    fake.replies = [no_probe, answering("", "Hmm"), answering("no"), answering("yes")]
    assert ask(gateway, extra_body=fields, stream=True).output == ("Hm", "yes", [], "stop")
    ((name, value),) = fake.bodies[-1]["structured_outputs"].items()
    assert fake.bodies[-1][f"guided_{name}"] == value


def test_current_vllm_enforces_a_choice_after_the_thought(recite, serve):
    r = recite("current-vllm")
    choice = {"structured_outputs": {"choice": [recited_answer(4)]}}
    assert ask(serve(r.tap.url), text=r.text, extra_body=choice).answer == recited_answer(4)


def test_only_configured_origins_may_call_from_a_page(fake, serve):
    gateway = serve(fake.url, cors={"origins": ["https://chat.example.com"]})
    for origin, status in (("https://chat.example.com", 200), ("https://other.example.com", 403)):
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        preflight = fetch(gateway.port, "/v1/messages", None, headers, "OPTIONS")
        assert preflight.status == status
        for response in (preflight, gateway.post(headers=headers), gateway.post("nobody", headers)):
            allowed = response.getheader("Access-Control-Allow-Origin")
            assert allowed == (origin if status == 200 else None)


@pytest.mark.parametrize(
    "opening",
    [
        "Given the following... please reply with a title for the chat",
        "The user has requested a section of code in a file to be rewritten.",
        "ORIGINAL CODE:\n```",
        "Create a comprehensive summary of this conversation",
        "### Task:\nGenerate a title\n<chat_history>Hi</chat_history>",
    ],
)
def test_a_side_request_never_thinks_or_gets_a_thought(fake, serve, opening):
    fake.replies = [answering("Hi", "Thinks anyway")]
    reply = ask(serve(fake.url), text=opening, stream=True)
    assert (reply.thought, reply.answer) == ("", "Hi")
    assert fake.bodies[0]["chat_template_kwargs"]["enable_thinking"] is False


def test_only_open_webuis_tasks_are_side_requests(fake, serve):
    gateway = serve(fake.url)
    for headers in ({}, {"X-OpenWebUI-Chat-Id": "1"}):
        gateway.post(headers=headers, messages=says("### Task:\nProve it."))
    assert [it["chat_template_kwargs"]["enable_thinking"] for it in fake.bodies] == [True, False]


def test_continues_vllm_provider_gets_an_error_that_names_the_fix(fake, serve):
    rendered = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n"
    gateway = serve(fake.url)
    assert "provider: openai" in error_of(gateway.post(messages=says(rendered)))["message"]
    assert gateway.post(messages=says("Explain this:\n" + rendered)).status == 200


def test_each_delta_has_one_kind_of_payload(fake, serve):
    call = {"index": 0, "function": {"name": "lookup", "arguments": "{}"}}
    fake.replies = [[chunk("tool_calls", reasoning="a", content="b", tool_calls=[call])]]
    tools = [{"type": "function", "function": {"name": "lookup"}}]
    with serve(fake.url).open(stream=True, tools=tools) as connection:
        lines = read_until(connection, b"[DONE]").decode().splitlines()
    deltas = [json.loads(it[6:])["choices"][0]["delta"] for it in lines if it.startswith("data: {")]
    kinds = [["role"], ["reasoning", "reasoning_content"], ["content"], ["tool_calls"], []]
    assert list(map(list, deltas)) == kinds
