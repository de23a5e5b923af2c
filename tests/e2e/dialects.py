"""The four dialects as their clients speak them, with one shape for request and reply."""

import json

import anthropic
import openai
import pytest
from processes import bearer, fetch
from replies import Reply, ask


class Refusal(Exception):
    def __init__(self, body):
        super().__init__(body)
        self.body = body


class Chat:
    """A conversation. `say` sends it, and adds the reply as the library would."""

    errors = (openai.APIError, anthropic.APIError)

    def __init__(self, gateway, text, user="editor", system=None, stream=False, tools=()):
        self.gateway, self.user, self.system, self.stream = gateway, user, system, stream
        self.tools = [it["function"] for it in tools]
        self.messages = [{"role": "user", "content": text}]

    def say(self, declines=False, max_tokens=None, schema=None, forced=None, **more):
        fields = {"tools": [{"type": "function", "function": it} for it in self.tools] or None}
        fields |= {"reasoning_effort": "none" if declines else None, "max_tokens": max_tokens}
        if schema:
            fields["response_format"] = {"type": "json_schema", "json_schema": {"schema": schema}}
        if forced:
            fields["tool_choice"] = {"type": "function", "function": {"name": forced}}
        system = [{"role": "developer", "content": self.system}] if self.system else []
        messages = system + self.messages
        self.last = ask(
            self.gateway, self.user, None, self.stream, messages=messages, **given(fields), **more
        )
        return self.last

    def answer_call(self, result):
        name, arguments = self.last.calls[0]
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": self.last.call_ids[0], "type": "function", "function": function}
        self.messages.append({"role": "assistant", "tool_calls": [call]})
        self.messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})

    def add_image(self, url):
        self.messages.append(
            {"role": "user", "content": [{"type": "image_url", "image_url": {"url": url}}]}
        )


class Messages(Chat):
    FINISHES = {
        "end_turn": "stop",
        "max_tokens": "length",
        "tool_use": "tool_calls",
        "refusal": "content_filter",
    }

    def client(self):
        url = f"http://127.0.0.1:{self.gateway.port}"
        return anthropic.Anthropic(base_url=url, api_key=f"{self.user}-key", max_retries=0)

    def fields(self, declines=False, schema=None, forced=None):
        tools = [{"name": it["name"], "input_schema": it["parameters"]} for it in self.tools]
        return given(
            {
                "model": "m",
                "messages": self.messages,
                "system": self.system,
                "tools": tools or None,
                "thinking": {"type": "disabled"} if declines else None,
                "output_config": schema and {"format": {"type": "json_schema", "schema": schema}},
                "tool_choice": forced and {"type": "tool", "name": forced},
            }
        )

    def say(self, declines=False, max_tokens=None, schema=None, forced=None, **more):
        fields = self.fields(declines, schema, forced) | {"max_tokens": max_tokens or 4000} | more
        with self.client() as client:
            if self.stream:
                with client.messages.stream(**fields) as events:
                    self.last = events.get_final_message()
            else:
                self.last = client.messages.create(**fields)
        reply = Reply(self.last.id.removeprefix("msg_"))
        for block in self.last.content:
            reply.thought += getattr(block, "thinking", "")
            reply.answer += getattr(block, "text", "")
            if block.type == "tool_use":
                reply.calls.append((block.name, block.input))
        reply.finish = self.FINISHES.get(self.last.stop_reason, self.last.stop_reason)
        usage = self.last.usage
        prompt_tokens = usage.input_tokens + (usage.cache_read_input_tokens or 0)
        reply.tokens = (prompt_tokens, usage.output_tokens)
        return reply

    def answer_call(self, result):
        self.messages.append({"role": "assistant", "content": self.last.content})
        block = {"type": "tool_result", "tool_use_id": self.last.content[-1].id, "content": result}
        self.messages.append({"role": "user", "content": [block]})

    def add_image(self, url):
        source = {"type": "url", "url": url}
        if url.startswith("data:"):
            source = {"type": "base64", "media_type": "image/png", "data": url.split(",")[1]}
        self.messages.append({"role": "user", "content": [{"type": "image", "source": source}]})


class Responses(Chat):
    def say(self, declines=False, max_tokens=None, schema=None, forced=None, **more):
        fields = (
            given(
                {
                    "model": "m",
                    "input": self.messages,
                    "instructions": self.system,
                    "tools": [{"type": "function"} | it for it in self.tools] or None,
                    "reasoning": {"effort": "none"} if declines else None,
                    "max_output_tokens": max_tokens,
                    "text": schema
                    and {"format": {"type": "json_schema", "name": "x", "schema": schema}},
                    "tool_choice": forced and {"type": "function", "name": forced},
                }
            )
            | more
        )
        with self.gateway.client(self.user) as client:
            if self.stream:
                with client.responses.stream(**fields) as stream:
                    events = list(stream)
                self.last = events[-1].response
                deltas = [it.delta for it in events if it.type == "response.output_text.delta"]
                assert "".join(deltas) == self.last.output_text
            else:
                self.last = client.responses.create(**fields)
        reply = Reply(self.last.id.removeprefix("resp_"), answer=self.last.output_text)
        for item in self.last.output:
            if item.type == "reasoning":
                reply.thought += (item.content or item.summary)[0].text
            elif item.type == "function_call":
                reply.calls.append((item.name, json.loads(item.arguments)))
        reply.finish = "tool_calls" if reply.calls else "stop"
        if details := self.last.incomplete_details:
            reply.finish = "length" if details.reason == "max_output_tokens" else details.reason
        reply.tokens = (self.last.usage.input_tokens, self.last.usage.output_tokens)
        return reply

    def answer_call(self, result):
        self.messages += [item.to_dict() for item in self.last.output]
        call_id = self.last.output[-1].call_id
        self.messages.append({"type": "function_call_output", "call_id": call_id, "output": result})

    def add_image(self, url):
        self.messages.append(
            {"role": "user", "content": [{"type": "input_image", "image_url": url}]}
        )


class OllamaChat(Chat):
    """Plain HTTP. test_frameworks.py runs Ollama's own library."""

    errors = (Refusal,)

    def say(self, declines=False, max_tokens=None, schema=None, forced=None, **more):
        if forced:
            pytest.skip("Ollama's API cannot force a tool")
        system = [{"role": "system", "content": self.system}] if self.system else []
        fields = {"model": "m", "messages": system + self.messages, "stream": self.stream}
        fields |= {"tools": [{"type": "function", "function": it} for it in self.tools]}
        fields |= {"think": False if declines else None, "format": schema}
        fields |= {"options": {"num_predict": max_tokens}}
        response = fetch(self.gateway.port, "/api/chat", fields | more, bearer(f"{self.user}-key"))
        reply, self.calls = Reply(response.getheader("X-Request-Id")), []
        for line in map(json.loads, response.text.splitlines()):
            if "error" in line:
                raise Refusal(line)
            reply.thought += line["message"].get("thinking", "")
            reply.answer += line["message"]["content"]
            self.calls += [it["function"] for it in line["message"].get("tool_calls", [])]
        assert line["done"]
        reply.calls = [(it["name"], it["arguments"]) for it in self.calls]
        reply.finish = "tool_calls" if reply.calls else line["done_reason"]
        reply.tokens = (line["prompt_eval_count"], line["eval_count"])
        return reply

    def answer_call(self, result):
        calls = [{"function": it} for it in self.calls]
        self.messages.append({"role": "assistant", "tool_calls": calls})
        self.messages.append({"role": "tool", "content": result})

    def add_image(self, url):
        if not url.startswith("data:"):
            pytest.skip("Ollama's API takes no URL")
        self.messages.append({"role": "user", "images": [url.split(",")[1]]})


def given(fields):
    return {name: value for name, value in fields.items() if value is not None}
