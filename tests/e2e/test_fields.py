"""A field means what it means on an engine's own port, and none gets past the profile."""

import json

import pytest
from dialects import Messages
from fakes import answering
from processes import bearer, fetch
from replies import LOOKUP, ask, error_of, recited_answer, says

RAW_ROUTE = {"routes": ["chat", "completions"]}


@pytest.mark.parametrize(
    "fields",
    [
        {"grammar": 'root ::= "yes"'},
        {"guided_grammar": 'root ::= "yes"'},
        {"guided_choice": ["yes"]},
        {"structured_outputs": {"choice": ["yes"]}},
    ],
    ids=lambda it: next(iter(it)),
)
def test_llama_cpp_obeys_a_grammar_that_ollama_refuses(recite, serve, fields):
    assert ask(serve(recite("llama.cpp").tap.url), extra_body=fields).answer == "yes"
    assert serve(recite("ollama").tap.url).post(**fields).status == 400


def test_llama_cpps_json_schema_field_is_a_response_format(fake, serve):
    fake.replies = [answering("free text"), answering("7")]
    assert ask(serve(fake.url), extra_body={"json_schema": {"type": "integer"}}).answer == "7"
    assert fake.bodies[0]["response_format"]["json_schema"]["schema"] == {"type": "integer"}


@pytest.mark.parametrize("path", ["/v1/messages", "/v1/responses", "/api/chat"])
def test_another_dialect_refuses_a_grammar(fake, serve, path):
    body = {"model": "m", "messages": says("Hi"), "input": "Hi", "max_tokens": 9, "grammar": "x"}
    response = fetch(serve(fake.url).port, path, body, bearer("editor-key"))
    assert response.status == 400 and "grammar: " in response.text


def test_a_system_string_loses_only_its_billing_line(fake, serve):
    system = "x-anthropic-billing-header: cc_version=2.1; cch=1a2b3;\nAnswer in French."
    Messages(serve(fake.url), "Hello", system=system).say()
    assert fake.bodies[0]["messages"][0] == {"role": "system", "content": "Answer in French."}


@pytest.mark.parametrize(
    ("fields", "thinks"),
    [
        ({"enable_thinking": False}, False),
        ({"think": False}, False),
        ({"thinking": {"type": "disabled"}}, False),
        ({"reasoning": {"effort": "none"}}, False),
        ({"reasoning": {"enabled": False}}, False),
        ({"thinking_budget_tokens": 0}, False),
        ({"thinking_budget_tokens": "0"}, False),
        ({"include_reasoning": False}, True),
        ({"reasoning": {"exclude": True}}, True),
    ],
    ids=str,
)
def test_every_way_to_decline_or_hide_thinking_works(recite, serve, fields, thinks):
    gateway = serve(recite("llama.cpp").tap.url)
    reply = ask(gateway, extra_body=fields)
    assert reply.output == ("", recited_answer(4), [], "stop")
    assert (gateway.row(reply.id)["thinking_tokens"] > 0) == thinks


ASKING_FOR_MORE = [
    {"enable_thinking": True, "think": "high", "include_reasoning": True},
    {"thinking": {"type": "enabled", "budget_tokens": 999}, "reasoning": {"max_tokens": 999}},
    {"thinking_budget_tokens": -1, "reasoning_budget": -1, "thinking_token_budget": "999"},
    {"n_predict": -1, "max_completion_tokens": "-1", "options": {"num_predict": -2}},
]


# Promise 3.
@pytest.mark.parametrize("path", ["/v1/chat/completions", "/api/chat", "/api/generate"])
def test_no_spelling_gets_more_than_the_profile_gives(recite, serve, path):
    limits = {"limits": {"answer_tokens": 2}}
    profiles = {
        "editor": {"thinking": {"max": 4, "show": False}} | limits,
        "plain": {"thinking": {"mode": "off"}} | limits,
    }
    gateway = serve(recite("llama.cpp").tap.url, profiles=profiles)
    for fields in ASKING_FOR_MORE:
        for user, most in (("editor", 4), ("plain", 0)):
            body = {"model": "m", "messages": says("Hi"), "prompt": "Hi"} | fields
            response = fetch(gateway.port, path, body, bearer(f"{user}-key"))
            assert "anaaa" in response.text and "anaab" not in response.text
            assert "thaaa" not in response.text
            assert gateway.row(response.getheader("X-Request-Id"))["thinking_tokens"] <= most + 2


# Promise 3.
@pytest.mark.parametrize("fields", [{"ignore_eos": True}, {"min_tokens": 500}], ids=str)
def test_a_field_that_the_operator_allows_stays_within_the_turns_limits(recite, serve, fields):
    r = recite("vllm")
    profile = {"thinking": {"max": 30}, "limits": {"answer_tokens": 20}}
    allowed = {"pass_fields": ["ignore_eos", "min_tokens"]}
    gateway = serve(r.tap.url, engine=allowed, profiles={"editor": profile})
    reply = ask(gateway, text=r.text, extra_body=fields)
    assert fields.keys() <= r.tap.bodies[0].keys()
    assert reply.answer.startswith(recited_answer(4))
    assert gateway.row(reply.id)["generated_tokens"] <= 30 + 20 + 10


# Promise 3.
@pytest.mark.parametrize("fields", [{"echo": True}, {"logprobs": 1}, {"n": 2}], ids=str)
def test_a_completion_keeps_to_the_profiles_limit(recite, serve, fields):
    r = recite("vllm", answer=40)
    gateway = serve(r.tap.url, profiles={"editor": RAW_ROUTE | {"limits": {"answer_tokens": 2}}})
    body = {"model": "m", "prompt": f"{r.text}<|im_start|>Answer", "max_tokens": -1} | fields
    response = fetch(gateway.port, "/v1/completions", body, bearer("editor-key"))
    for choice in json.loads(response.text)["choices"]:
        assert choice["text"].endswith(" anaaa anaab") and choice["finish_reason"] == "length"
    assert gateway.rows(1)[0]["answer_tokens"] == 2


def test_an_echo_with_no_limit_finds_one_that_fits(recite, serve):
    r = recite("vllm")
    gateway = serve(r.tap.url, profiles={"editor": RAW_ROUTE})
    body = {
        "model": "m",
        "prompt": f"{r.text}<|im_start|>Answer",
        "max_tokens": None,
        "echo": "true",
    }
    response = fetch(gateway.port, "/v1/completions", body, bearer("editor-key"))
    assert json.loads(response.text)["choices"][0]["text"].endswith(recited_answer(4))


def test_ollamas_tag_finds_only_the_users_own_models(fake, serve):
    others = {"secret": {"engines": ["gpu"]}}
    gateway = serve(fake.url, models=others, profiles={"editor": {"models": ["m"]}})
    assert gateway.post(model="m:latest").status == 200
    assert '"secret:latest" is unknown' in error_of(gateway.post(model="secret:latest"))["message"]


def test_an_echo_is_refused_where_it_would_pass_a_filter(fake, serve):
    gateway = serve(fake.url, profiles={"editor": RAW_ROUTE | {"output": {"redact": "emails"}}})
    body = {"model": "m", "prompt": "x", "echo": True}
    response = fetch(gateway.port, "/v1/completions", body, bearer("editor-key"))
    assert (error_of(response)["param"], fake.bodies) == ("echo", [])


@pytest.mark.parametrize("kind", ["audio_url", "video_url"])
def test_audio_and_video_pass_only_as_data(fake, serve, kind):
    gateway = serve(fake.url)
    part = {"type": kind, kind: {"url": "data:x/y;base64,AAAA"}}
    assert gateway.post(messages=says([part])).status == 200
    assert fake.bodies[0]["messages"][0]["content"] == [part]
    refused = gateway.post(messages=says([{"type": kind, kind: {"url": "http://127.0.0.1/a"}}]))
    assert error_of(refused)["param"] == f"messages[0].content[0].{kind}.url"


@pytest.mark.parametrize("kind", ["llama.cpp", "vllm"])
def test_a_model_is_listed_with_its_context(kind, recite, serve):
    gateway = serve(recite(kind).tap.url)
    gateway.logged("is up")
    with gateway.client() as client:
        assert client.models.list().data == [client.models.retrieve("m")]
        assert client.models.retrieve("m").max_model_len == 8192
    assert fetch(gateway.port, "/v1/models/other", headers=bearer("editor-key")).status == 404
    assert fetch(gateway.port, "/v1/models/m").status == 401


# Promise 4.
def test_tokenizing_needs_its_route_and_shows_no_withheld_tool(recite, serve):
    profiles = {"editor": {"routes": ["chat", "tokenize"], "tools": {}}, "plain": {}}
    gateway = serve(recite("llama.cpp").tap.url, profiles=profiles)
    gateway.logged("is up")
    body = {"messages": says("Hello"), "tools": [LOOKUP]}
    assert fetch(gateway.port, "/tokenize", body, bearer("plain-key")).status == 403
    ids = json.loads(fetch(gateway.port, "/tokenize", body, bearer("editor-key")).text)["tokens"]
    text = fetch(gateway.port, "/detokenize", {"tokens": ids}, bearer("editor-key")).text
    assert "Hello" in text and "<tools>" not in text


def test_an_empty_list_of_tokens_does_not_make_tokenize_detokenize(recite, serve):
    gateway = serve(recite("vllm").tap.url, profiles={"editor": {"routes": ["tokenize"]}})
    gateway.logged("is up")
    plain, with_empty = (
        fetch(gateway.port, "/tokenize", {"prompt": "hi"} | it, bearer("editor-key")).text
        for it in ({}, {"tokens": []})
    )
    assert json.loads(plain)["count"] > 0 and with_empty == plain
