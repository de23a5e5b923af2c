"""Routes, keys, what reaches an engine, and the ledger."""

import json
import socket

import pytest
from fakes import chunk
from processes import ADMIN_KEY, QUESTION, bearer, fetch
from replies import LOOKUP, ask, error_of, events

CHAT = "/v1/chat/completions"
PIXEL = "data:image/png;base64,iVBORw0KGgo="


def exchange(gateway, data):
    """Sends raw bytes, and reads until the gateway closes."""
    with socket.create_connection(("127.0.0.1", gateway.port), timeout=20) as connection:
        connection.sendall(data)
        return connection.makefile("rb").read()


def test_only_a_valid_key_gets_in(fake, serve):
    gateway = serve(fake.url)
    body = {"model": "m", "messages": QUESTION}
    for headers in ({}, bearer(""), bearer("editor-ke"), bearer(ADMIN_KEY), {"x-api-key": "no"}):
        for response in (
            fetch(gateway.port, CHAT, body, headers),
            fetch(gateway.port, "/v1/models", None, headers),
        ):
            assert response.status == 401 and response.getheader("X-Request-Id")
    assert not fake.calls
    assert fetch(gateway.port, CHAT, body, {"x-api-key": "editor-key"}).status == 200
    assert len(gateway.rows(1)) == 1


@pytest.mark.parametrize(
    "path",
    [
        "/",
        "/api/pull",
        "/invocations",
        "/metrics",
        "/v1/audio/speech",
        "/v1/../slots",
        "/api/requests/1",
    ],
)
def test_no_other_route_can_be_reached(fake, serve, path):
    gateway = serve(fake.url)
    for body in (None, {"prompt": "x"}):
        assert fetch(gateway.port, path, body, bearer("editor-key")).status == 404
    assert not fake.calls


def test_a_user_sees_and_uses_only_their_models(fake, serve):
    gateway = serve(
        fake.url, models={"big": {"engines": ["gpu"]}}, profiles={"few": {"models": ["m"]}}
    )
    for user, names in (("editor", ["big", "m"]), ("few", ["m"])):
        with gateway.client(user) as client:
            assert [model.id for model in client.models.list()] == names
    assert gateway.post("few", model="big").status == 404
    assert gateway.post("editor", model="big").status == 200
    assert fake.bodies[0]["model"] == "big"


def test_the_stream_has_the_shape_that_editors_need(fake, serve):
    call = {"index": 0, "id": "x", "function": {"name": "lookup", "arguments": "{}"}}
    mixed = chunk(
        "tool_calls", reasoning="Hm", reasoning_content="Hm", content="See", tool_calls=[call]
    )
    fake.replies = [[mixed | {"usage": {"prompt_tokens": 5, "completion_tokens": 9}}]] * 2
    gateway = serve(fake.url)
    *chunks, usage, done = events(
        gateway.post(stream=True, tools=[LOOKUP], stream_options={"include_usage": True})
    )
    assert [list(c["choices"][0]["delta"]) for c in chunks] == [
        ["role"],
        ["reasoning", "reasoning_content"],
        ["content"],
        ["tool_calls"],
        [],
    ]
    assert chunks[1]["choices"][0]["delta"]["reasoning"] == "Hm"
    assert chunks[-1]["choices"][0]["finish_reason"] == "tool_calls"
    assert not any("usage" in c for c in chunks)
    assert (usage["choices"], usage["usage"]["total_tokens"], done) == ([], 14, "[DONE]")
    assert "usage" not in gateway.post(stream=True, tools=[LOOKUP]).text


def test_schemas_and_numbers_reach_the_engine_byte_for_byte(fake, serve):
    schema = '{"type":"object", "properties":{"zebra":{"maximum":1.50},"apple":{},"mango":{}}}'
    body = (
        f'{{"model":"m","messages":{json.dumps(QUESTION)},"temperature":0.70,'
        f'"seed":123456789012345678901234,'
        f'"tools":[{{"type":"function","function":{{"name":"f","parameters":{schema}}}}}],'
        f'"response_format":{{"type":"json_schema","json_schema":{{"schema":{schema}}}}}}}'
    )
    fake.replies = [[chunk("stop", content="{}")]] * 2
    gateway = serve(fake.url)
    for _ in range(2):
        assert fetch(gateway.port, CHAT, body.encode(), bearer("editor-key")).status == 200
    first, second = (raw.decode() for _, _, raw in fake.calls)
    assert first == second and first.count(schema) == 2
    assert '"temperature":0.70' in first and "123456789012345678901234" in first


def test_only_known_fields_and_headers_reach_the_engine(fake, serve):
    profiles = {"editor": {"thinking": {"mode": "off"}}}
    gateway = serve(
        fake.url, engine={"key": "engine-key", "pass_fields": ["mirostat"]}, profiles=profiles
    )
    response = gateway.post(
        headers={"X-Vllm-Priority": "-9"},
        messages=[{"role": "user", "content": "Hello", "tools": [LOOKUP]}],
        chat_template_kwargs={"x": 1, "enable_thinking": True, "chat_template": "{{ 1 }}"},
        **{"n_cmpl": 9999, "mirostat": 1, "odd\r\nX-Evil: 1": 1, "stop": "x", "logprobs": None},
    )
    assert response.getheader("X-Tazuna-Dropped") == (
        "n_cmpl, chat_template_kwargs.chat_template, odd%0d%0aX-Evil%3a%201"
    )
    assert fake.bodies[0] == {
        "model": "tiny",
        "mirostat": 1,
        "messages": QUESTION,
        "chat_template_kwargs": {"x": 1, "enable_thinking": False, "thinking": False},
        "stream": True,
        "stream_options": {"include_usage": True, "continuous_usage_stats": True},
    }
    headers = fake.calls[0][1]
    assert headers["Authorization"] == "Bearer engine-key" and "X-Vllm-Priority" not in headers


def test_images_pass_only_as_data(fake, serve):
    def with_image(url):
        parts = [
            {"type": "text", "text": "What?"},
            {"type": "image_url", "image_url": {"url": url}},
        ]
        return [{"role": "user", "content": parts}]

    gateway = serve(fake.url)
    assert gateway.post(messages=with_image(PIXEL)).status == 200
    refused = gateway.post(messages=with_image(f"{fake.url}/cat.png"))
    assert error_of(refused)["param"] == "messages[0].content[1].image_url.url"
    assert [body["messages"] for body in fake.bodies] == [with_image(PIXEL)]


def test_a_refused_turn_has_its_row_and_one_line(fake, serve):
    gateway = serve(fake.url)
    responses = [
        gateway.post(temperature="hot"),
        gateway.post(model='x"\nturn id=forged'),
        fetch(gateway.port, CHAT, b"{", bearer("editor-key")),
        fetch(gateway.port, CHAT, b" " * (33 << 20), bearer("editor-key")),
    ]
    assert [r.status for r in responses] == [400, 404, 400, 413]
    assert error_of(responses[0])["message"].startswith("temperature: must be a number")
    rows = [gateway.row(r.getheader("X-Request-Id")) for r in responses]
    assert {row["status"] for row in rows} == {"rejected"}
    assert rows[1]["model"] == 'x"\nturn id=forged'
    gateway.logged("body_too_large")
    assert not any(line.startswith("turn") for line in gateway.log.splitlines())


def test_the_ledger_needs_the_admin_key_and_holds_no_text(fake, serve):
    fake.replies = [[chunk(reasoning="private-thought"), chunk("stop", content="private-answer")]]
    gateway = serve(fake.url, profiles={"editor": {"session": {"carry_thinking": False}}})
    reply = ask(gateway, text="private-question")
    row = gateway.row(reply.id)
    assert (row["user"], row["model"], row["status"], row["thought_end"]) == (
        "editor",
        "m",
        "ok",
        "natural",
    )
    assert [(it["engine"], it["end"], it["tokens"]) for it in row["legs"]] == [
        ("gpu", "finished", 2)
    ]
    for headers in ({}, bearer("editor-key")):
        assert fetch(gateway.admin_port, f"/api/requests/{reply.id}", None, headers).status == 401
    assert fetch(gateway.admin_port, "/api/requests/'--", None, bearer(ADMIN_KEY)).status == 404

    gateway.stop()
    store = gateway.folder / "tazuna.db"
    assert store.stat().st_mode & 0o077 == 0
    for kept in (store.read_bytes(), gateway.log.encode()):
        assert reply.id.encode() in kept
        assert b"private-" not in kept and b"editor-key" not in kept


def test_ordinary_oddities_of_http(fake, serve):
    gateway = serve(fake.url)
    body = json.dumps({"model": "m", "messages": QUESTION, "stream": True}).encode()
    head = b"POST /v1/chat/completions?a=b HTTP/1.%d\r\nauthorization: bearer editor-key\r\n%s\r\n"
    length = b"Content-Length: %d\r\n" % len(body)
    close = b"Connection: close\r\n"

    assert exchange(gateway, head % (0, length) + body).endswith(b"data: [DONE]\n\n")
    chunked = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    assert b"[DONE]" in exchange(
        gateway, head % (1, b"Transfer-Encoding: chunked\r\n" + close) + chunked
    )
    expecting = head % (1, length + close + b"Expect: 100-continue\r\n") + body
    assert exchange(gateway, expecting).startswith(b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200")
    pipelined = head % (1, length) + body + head % (1, length + close) + body
    assert exchange(gateway, pipelined).count(b"[DONE]") == 2
    assert exchange(gateway, b"hello there\r\n\r\n").startswith(b"HTTP/1.1 400")
    assert exchange(gateway, head % (1, b"X: " + b"x" * 100_000 + b"\r\n")).startswith(
        b"HTTP/1.1 400"
    )
    assert fetch(gateway.port, CHAT).status == 405


def test_a_large_body_is_served(fake, serve):
    assert ask(serve(fake.url), text="large " * 500_000).answer == "Hi"
    assert len(fake.bodies[0]["messages"][0]["content"]) == 3_000_000


def test_a_chunked_body_has_the_same_limit(fake, serve):
    pieces = (b" " * (1 << 20) for _ in range(33))
    assert fetch(serve(fake.url).port, CHAT, pieces, bearer("editor-key")).status == 413
