"""The heaviest request of each kind that the limits allow, and what the engine replies to it."""

import gzip
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

LARGE = 31 << 20
CHAT = "/v1/chat/completions"
Json = dict[str, Any]


@dataclass
class Heavy:
    body: bytes
    deltas: list[Json] = field(default_factory=lambda: [{"content": "Hi"}])
    path: str = CHAT
    headers: str = ""
    copies: int = 1
    reads: bool = True


def fill(piece: str, size: int = LARGE) -> str:
    return piece * (size // (len(json.dumps(piece)) - 2))


def chat(text: str = "Hi", **fields: object) -> bytes:
    messages = [{"role": "user", "content": text}]
    return json.dumps({"model": "heavy", "stream": True, "messages": messages} | fields).encode()


def in_pieces(member: str, text: str) -> list[Json]:
    return [{member: text[at : at + 2000]} for at in range(0, len(text), 2000)]


def with_schema(schema: Json, answer: object) -> Heavy:
    form = {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}
    return Heavy(chat(response_format=form), in_pieces("content", json.dumps(answer)))


def patterns() -> Heavy:
    fields = {f"f{n}": {"pattern": rf"^[\p{{L}}\p{{N}} ]{{1,{255 + n}}}$"} for n in range(5000)}
    return with_schema({"properties": fields}, dict.fromkeys(fields, "text"))


def type_lists() -> Heavy:
    schema = {"items": {"allOf": [{"type": ["null"] * 9000 + ["integer"]}] * 100}}
    return with_schema(schema, [1] * 10_000)


def many_parts() -> Heavy:
    message = {"role": "user", "content": [{"type": "text", "text": "語"}] * 16}
    return Heavy(chat(messages=[message] * 19_000))


def tools() -> Heavy:
    names = (f"search_{n}_{'a' * 29_000}" for n in range(1024))
    return Heavy(chat(tools=[{"type": "function", "function": {"name": it}} for it in names]))


def large_call() -> Heavy:
    arguments = json.dumps({"text": fill("see https://a.jp/ ", 7 << 20)})
    functions = [{"name": "f"}, *in_pieces("arguments", arguments)]
    deltas = [{"tool_calls": [{"index": 0, "function": it}]} for it in functions]
    return Heavy(chat(tools=[{"type": "function", "function": {"name": "f"}}]), deltas)


def prefill() -> Heavy:
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": fill("<s>")}]
    return Heavy(chat(messages=messages))


def responses() -> Heavy:
    choice = {"type": "function", "name": "f", "more": fill("a")}
    body = {"model": "heavy", "stream": True, "input": "Hi", "tool_choice": choice}
    return Heavy(
        json.dumps(body | {"tools": [{"type": "function", "name": "f"}]}).encode(),
        [{"tool_calls": [{"index": 0, "function": {"name": "f", "arguments": "{}"}}]}],
        path="/v1/responses",
    )


KINDS: dict[str, Callable[[], Heavy]] = {
    "31 MiB of CSV": lambda: Heavy(chat(fill('"a","b",1\n'))),
    "31 MiB of control tokens": lambda: Heavy(chat(fill("<s>"))),
    "a prefill of those": prefill,
    "304,000 parts": many_parts,
    "999,000 fields": lambda: Heavy(chat("Hi", **{f"f{n}": 1 for n in range(999_000)})),
    "1,024 tools with long names": tools,
    "a Responses field that is echoed": responses,
    "a kept history of 4 MiB": lambda: Heavy(
        chat(fill("word ", 1 << 20)), headers="X-Session-Id: s\r\n", copies=8
    ),
    "the most that stays on the loop": lambda: Heavy(chat(fill("'a' <s>", 127 << 10))),
    "128 choices of that": lambda: Heavy(chat(fill("'a' <s>", 127 << 10), n=128)),
    "the most that is copied on the loop": lambda: Heavy(
        chat(messages=[{"role": "user", "content": "a"}] * 5200), headers="X-Session-Id: t\r\n"
    ),
    "5,000 patterns in a schema": patterns,
    "lists of types under allOf": type_lists,
    "a tool call of 7 MiB": large_call,
    "an answer of 7 MiB that is nearly an address": lambda: Heavy(
        chat(), in_pieces("content", fill("a.", 7 << 20) + "a@2x.png")
    ),
    "an answer of unfinished private keys": lambda: Heavy(
        chat(), in_pieces("content", fill("-----BEGIN PRIVATE KEY-----\n", 7 << 20))
    ),
    "60 MiB of embeddings": lambda: Heavy(
        json.dumps({"model": "heavy", "input": "a"}).encode(), path="/v1/embeddings"
    ),
    "100 gzip bodies of 31 MiB": lambda: Heavy(
        gzip.compress(chat(fill("a"))), headers="Content-Encoding: gzip\r\n", copies=100
    ),
    "57 counts of 16 MiB": lambda: Heavy(
        chat(fill("a", 16 << 20)), path="/v1/messages/count_tokens", copies=57
    ),
    "40 requests of 31 MiB, never read": lambda: Heavy(
        chat(fill("a")), in_pieces("content", fill("so ", 7 << 20)), copies=40, reads=False
    ),
}
