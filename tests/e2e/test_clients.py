"""The real clients' own code, through the gateway, to real vLLM."""

import json

import pytest
from clients import ClaudeCode, Codex, ContinueCli, Copilot, Opencode
from fakes import Held, calling, chunk
from ports import free_port
from processes import tazuna
from replies import recited_answer, recited_thought

EDITOR = {"editor": {"tools": dict.fromkeys(["read", "write", "shell", "other"], "allow")}}
EDITORS = [Copilot, ContinueCli]


@pytest.mark.parametrize("kind", [*EDITORS, Opencode, Codex, ClaudeCode])
def test_a_tool_loop_keeps_its_thought_through_a_crash(kind, recite, serve, tmp_path):
    r = recite("vllm", think=60, tool=1, call=kind.call, context=200_000)
    gateway = serve(r.tap.url, profiles=EDITOR)
    client = kind(tmp_path, gateway.url)
    if kind in EDITORS:
        r.tap.crash_at("thaak")
    assert recited_answer(4) in client.ask(f"Read a.txt {r.text}")

    second_round = next(it for it in r.tap.bodies if "[[tool=0]]" in json.dumps(it))
    assert r.tap.engine.render(second_round).count(recited_thought(60)) == 1
    rows = [row for row in gateway.rows(2) if row["thinking_tokens"] > 1]
    assert [row["status"] for row in rows] == ["ok", "ok"]
    assert rows[0]["client"].startswith(kind.name)
    assert (rows[0]["legs"][0]["end"] == "failed") == (kind in EDITORS)
    if kind is Copilot:
        assert [it["thought"].strip() for it in client.rounds] == [recited_thought(60)] * 2


@pytest.mark.parametrize(
    ("kind", "fault", "cause"),
    [
        *((kind, "mid-stream", "not available") for kind in EDITORS),
        *((kind, "model", "not yours") for kind in EDITORS),
        (Copilot, "down", "is unreachable"),  # The Continue CLI first retries that for 100 s.
    ],
)
def test_an_editor_shows_an_errors_cause(kind, fake, serve, tmp_path, fault, cause):
    fake.replies = [[chunk(reasoning="Hm"), *calling("search_web")]] * 3
    url = f"http://127.0.0.1:{free_port()}" if fault == "down" else fake.url
    profile = {"models": []} if fault == "model" else {}
    gateway = serve(url, profiles={"editor": profile}, retry={"wait": "100ms"})
    assert cause in kind(tmp_path, gateway.url).ask("Hello")


@pytest.mark.parametrize("kind", EDITORS)
def test_an_editor_sits_out_a_wait(kind, fake, serve, tmp_path):
    fake.replies = [Held(chunk(role="assistant"))]
    gateway = serve(fake.url, engine={"stall_timeout": "11s"})  # Past the first keep-alive.
    assert kind(tmp_path, gateway.url).ask("Hello").strip() == "Hi"
    assert len(gateway.rows(1)) == 1


def test_a_configuration_takes_the_files_address_and_never_a_users_key(fake, serve):
    file = serve(fake.url, models={"it's": {"engines": ["gpu"]}}).folder / "tazuna.yaml"
    file.write_text(file.read_text().replace('"127.0.0.1:0"', '"0.0.0.0:8123"', 1))
    for name in ("continue", "copilot", "opencode", "codex", "claude-code", "open-webui", "openai"):
        printed = tazuna("client", name, "--config", file, check=True).stdout
        assert "http://127.0.0.1:8123" in printed and "editor-key" not in printed
    assert r"MODEL='it'\''s'" in tazuna("client", "claude-code", "--config", file).stdout
    assert tazuna("client", "vim").returncode == 2
