"""Sends ordinary requests to each real engine, bare and through the gateway, and compares."""

import json
import re
from collections import defaultdict

import pytest
from ordinary_requests import OLLAMA_REQUESTS, OPENAI_REQUESTS, RAW_PROMPT
from processes import ROOT, bearer, fetch

PROFILES = {"editor": {"routes": ["chat", "completions", "tokenize"]}}
THOUGHT_NAMES = ("reasoning", "reasoning_content", "thinking")
NAMES = {
    "vllm": "vLLM 0.10.2",
    "current-vllm": "vLLM 0.35",
    "llama.cpp": "llama.cpp",
    "sglang": "SGLang",
    "ollama": "Ollama",
}


def documented_differences(kind):
    """The requests that the table in docs/api.md names for this engine."""
    text = (ROOT / "docs/api.md").read_text()
    section = text.partition("## Differences from a bare engine")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (.+?) \| (.+?) \| .+ \|$", section, re.MULTILINE)[1:]
    here = [names for names, engines in rows if NAMES[kind] in engines.split(", ")]
    return {name.replace("`", "") for names in here for name in names.split("; ")}


def meaning_of(response):
    """What a client would take from a reply, whether that came whole or in pieces."""
    if response.status != 200:
        return "refused"
    lines = [it.removeprefix("data: ") for it in response.text.split("\n")]
    choices = defaultdict(lambda: defaultdict(str))
    for body in (json.loads(it) for it in lines if it.startswith("{")):
        if "error" in body:
            return "refused"
        if "choices" not in body and "done" not in body:
            return body.get("tokens", body.get("prompt", body.get("content", body.get("text"))))
        for piece in body.get("choices", [body]):
            part = piece.get("message") or piece.get("delta") or {}
            choice = choices[piece.get("index", 0)]
            thoughts = (it.get(name) for it in (part, piece) for name in THOUGHT_NAMES)
            choice["thought"] += next(filter(None, thoughts), "")
            choice["answer"] += part.get("content") or piece.get("text", piece.get("response", ""))
            choice["finish"] += piece.get("finish_reason") or piece.get("done_reason", "")
            choice["logprobs"] += ",".join(sorted(piece.get("logprobs") or {}))
    return [{k: v.strip() for k, v in choices[i].items()} for i in sorted(choices)]


def ids_of(engine, kind, text):
    path = "/v1/tokenize" if kind == "sglang" else "/tokenize"
    return engine.call(path, {"model": "tiny", "prompt": text, "content": text})["tokens"]


def test_every_difference_is_documented(kind, recite, serve):
    r = recite(kind, flags=("built-in",) * (kind == "ollama"))
    gateway = serve(r.tap.url, profiles=PROFILES)
    prompt = RAW_PROMPT.replace("QUESTION", r.text)
    ids = [] if kind == "ollama" else ids_of(r.tap.engine, kind, prompt)
    headers = bearer("editor-key") | {"Content-Type": "application/json"}

    differences = {}
    for name, (path, fields) in (OLLAMA_REQUESTS if kind == "ollama" else OPENAI_REQUESTS).items():
        text = json.dumps(fields).replace("QUESTION", r.text).replace('"IDS"', str(ids))
        bare, through = (
            meaning_of(fetch(port, path, json.loads(text) | {"model": model}, headers))
            for port, model in ((r.tap.port, "tiny"), (gateway.port, "m"))
        )
        if bare != through:
            differences[name] = f"bare: {bare}\nthrough the gateway: {through}"
    documented = documented_differences(kind)
    undocumented = [f"{name}\n{it}" for name, it in differences.items() if name not in documented]
    if undocumented:
        pytest.fail("\n".join(undocumented), pytrace=False)
    assert documented == set(differences)
