"""Requests that people send to an engine's own port, for test_differences.py.

QUESTION stands for the question that makes the engine at hand recite its script.
"""

from replies import LOOKUP

CHAT, COMPLETIONS = "/v1/chat/completions", "/v1/completions"
RAW_PROMPT = "QUESTION<|im_start|>Answer"


def user(content="QUESTION"):
    return {"role": "user", "content": content}


def assistant(content, **more):
    return {"role": "assistant", "content": content} | more


def system(content, role="system"):
    return {"role": role, "content": content}


def past_call(arguments, result="42"):
    call = {"id": "c1", "type": "function", "function": {"name": "lookup", "arguments": arguments}}
    answer = {"role": "tool", "tool_call_id": "c1", "content": result}
    return [user(), assistant(None, tool_calls=[call]), answer]


def chat(*messages, **fields):
    return CHAT, {"messages": list(messages) or [user()]} | fields


def completion(**fields):
    return COMPLETIONS, {"prompt": RAW_PROMPT, "max_tokens": 16} | fields


PDF = {"type": "file", "file": {"file_data": "data:application/pdf;base64,AAAA"}}
NO_THOUGHT = {"chat_template_kwargs": {"enable_thinking": False}}

OPENAI_REQUESTS = {
    "plain": chat(),
    "streamed": chat(stream=True),
    "text parts": chat(user([{"type": "text", "text": "QUESTION"}])),
    "system message": chat(system("Be brief."), user()),
    "developer message": chat(system("Be brief.", "developer"), user()),
    "system message in mid-chat": chat(user("Hi"), assistant("Hi"), system("Be brief."), user()),
    "a question that starts like a task": chat(user("### Task:\nQUESTION")),
    "nulls": chat(stop=None, tools=None, max_tokens=None, temperature=None, n=None),
    "empty tools": chat(tools=[]),
    "unknown field": chat(metadata={"team": "a"}, user="someone", store=False),
    "sampling": chat(temperature=0, top_p=0.9, top_k=20, seed=1, presence_penalty=0),
    "numbers as strings": chat(temperature="0", max_tokens="500"),
    "max_tokens of -1": chat(max_tokens=-1),
    "top_k of -1": chat(top_k=-1),
    "max_tokens in the thought": chat(max_tokens=5),
    "max_tokens with no thought": chat(max_tokens=2, **NO_THOUGHT),
    "stop in the answer": chat(stop=" anaab"),
    "stop in the thought": chat(stop=" thaab"),
    "n": chat(n=2),
    "n, streamed": chat(n=2, stream=True),
    "switch in chat_template_kwargs": chat(**NO_THOUGHT),
    "enable_thinking": chat(enable_thinking=False),
    "prefill": chat(
        user(), assistant("Answer"), continue_final_message=True, add_generation_prompt=False
    ),
    "final assistant message": chat(user(), assistant("Answer")),
    "add_generation_prompt": chat(user(), assistant("Answer"), add_generation_prompt=True),
    "two final assistant messages": chat(user(), assistant("Hi"), assistant("Well")),
    "tools": chat(tools=[LOOKUP]),
    "tool result": chat(*past_call('{"q": "abc"}'), tools=[LOOKUP]),
    "past call with cut arguments": chat(*past_call('{"q": "ab'), tools=[LOOKUP]),
    "PDF in a tool result": chat(*past_call("{}", [PDF]), tools=[LOOKUP]),
    "refusal in history": chat(
        user("Hi"), assistant([{"type": "refusal", "refusal": "No"}]), user()
    ),
    "overflow": chat(user("QUESTION" + " x" * 9000)),
    "no messages": (CHAT, {"messages": []}),
    "chat_template": chat(chat_template="{{ messages[0].content }}<|im_start|>Answer"),
    "completion": completion(),
    "completion, streamed": completion(stream=True),
    "completion with stop": completion(stop=[" anaab"]),
    "completion with max_tokens": completion(max_tokens=2),
    "several prompts": completion(prompt=[RAW_PROMPT, RAW_PROMPT + " anaaa"]),
    "completion with n": completion(n=2),
    "token ids": completion(prompt="IDS"),
    "echo": completion(echo=True),
    "completion with logprobs": completion(logprobs=1),
    "suffix": completion(suffix="x"),
    "tokenize": ("/tokenize", {"prompt": RAW_PROMPT}),
    "tokenize as llama.cpp does": ("/tokenize", {"content": RAW_PROMPT}),
    "tokenize a chat": ("/tokenize", {"messages": [user()]}),
    "detokenize": ("/detokenize", {"tokens": "IDS"}),
}


def ollama(*messages, **fields):
    return "/api/chat", {"messages": list(messages) or [user()]} | fields


def generate(**fields):
    return "/api/generate", {"prompt": "QUESTION"} | fields


OLLAMA_CALL = assistant("", tool_calls=[{"function": {"name": "lookup", "arguments": {"q": "a"}}}])

OLLAMA_REQUESTS = {
    "chat": ollama(),
    "chat, whole": ollama(stream=False),
    "think": ollama(think=True),
    "no think": ollama(think=False),
    "options": ollama(options={"temperature": 0, "num_predict": -1, "top_k": 20}, keep_alive="5m"),
    "num_predict in the thought": ollama(options={"num_predict": 5}),
    "stop in options": ollama(options={"stop": [" anaab"]}),
    "tool result": ollama(user(), OLLAMA_CALL, {"role": "tool", "content": "42"}, tools=[LOOKUP]),
    "load": ("/api/chat", {"messages": []}),
    "generate": generate(system="Be brief.", think=True),
    "generate, raw": generate(prompt=RAW_PROMPT, raw=True, think=False, stream=False),
    "context": generate(context=[65, 66], think=True),
}
