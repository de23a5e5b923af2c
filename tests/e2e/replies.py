"""Asks through the official library, and gives a streamed and a whole reply the same shape."""

import json
from dataclasses import dataclass, field

LOOKUP = {
    "type": "function",
    "function": {
        "name": "lookup",
        "parameters": {"type": "object", "properties": {"q": {"type": "string"}}},
    },
}


@dataclass
class Reply:
    id: str = ""
    thought: str = ""
    answer: str = ""
    calls: list = field(default_factory=list)
    call_ids: list = field(default_factory=list)
    finish: str = ""
    tokens: tuple = ()
    usage: object = None
    tazuna: dict = None

    @property
    def output(self):
        # Engines differ in whether a thought keeps its last newline.
        return self.thought.removesuffix("\n"), self.answer, self.calls, self.finish

    def add(self, part, finish):
        thought = getattr(part, "reasoning", "")
        assert thought == getattr(part, "reasoning_content", "")
        self.thought += thought
        self.answer += part.content or ""
        for call in part.tool_calls or []:
            self.call_ids.append(call.id)
            self.calls.append((call.function.name, json.loads(call.function.arguments)))
        self.finish = finish or self.finish


def ask(gateway, user="editor", text="Hello", stream=False, **fields):
    fields = {"model": "m", "messages": [{"role": "user", "content": text}]} | fields
    if stream:
        fields |= {"stream": True, "stream_options": {"include_usage": True}}
    with gateway.client(user) as client:
        raw = client.chat.completions.with_raw_response.create(**fields)
        reply = Reply(id=raw.headers["x-request-id"])
        for piece in raw.parse() if stream else [raw.parse()]:
            for choice in piece.choices:
                reply.add(choice.delta if stream else choice.message, choice.finish_reason)
            reply.usage = piece.usage or reply.usage
            reply.tazuna = getattr(piece, "tazuna", reply.tazuna)
    reply.tokens = (reply.usage.prompt_tokens, reply.usage.completion_tokens)
    return reply


def says(text):
    return [{"role": "user", "content": text}]


def next_round(messages, reply, result):
    """The conversation after a reply's calls, as an editor sends it: without the thought."""
    calls = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(values)}}
        for id, (name, values) in zip(reply.call_ids, reply.calls, strict=True)
    ]
    results = [{"role": "tool", "tool_call_id": id, "content": result} for id in reply.call_ids]
    return [
        *messages,
        {"role": "assistant", "content": reply.answer, "tool_calls": calls},
        *results,
    ]


def tool(name, **properties):
    parameters = {"type": "object", "properties": properties}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def events(response):
    """The data of each event of a raw stream."""
    lines = [line[6:] for line in response.text.split("\n") if line.startswith("data: ")]
    return [line if line == "[DONE]" else json.loads(line) for line in lines]


def error_of(response):
    return json.loads(response.text)["error"]


def recited(prefix, count):
    """The reciter's numbered words."""
    labels = ("".join(chr(97 + n // 26**p % 26) for p in (2, 1, 0)) for n in range(count))
    return "".join(f" {prefix}{label}" for label in labels)


def recited_thought(words):
    return f"So{recited('th', words)}."


def recited_answer(words):
    return f"Answer{recited('an', words)}"
