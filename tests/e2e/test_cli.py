"""The commands, as an operator meets them."""

import json
import os
import re
import socket
import subprocess

import pytest
from engines import program
from ports import free_port
from processes import ROOT, TAZUNA, Process, bearer, fetch, tazuna


def test_help_and_version(tmp_path):
    assert re.fullmatch(r"tazuna \d+\.\d+\.\d+\n", tazuna("--version").stdout)
    assert "serve" in tazuna("--help").stdout
    for mistake in ([], ["serve"], ["check"], ["serve", "--engine", "gpu:8000"], ["nonsense"]):
        result = tazuna(*mistake, cwd=tmp_path)
        assert result.returncode == 2 and result.stderr


@pytest.mark.parametrize("command", ["serve", "check", "doctor", "client codex", "stats"])
def test_every_command_finds_the_file_in_its_folder(tmp_path, command):
    (tmp_path / "tazuna.yaml").write_text("lisen: 127.0.0.1:0\n")
    result = tazuna(*command.split(), cwd=tmp_path)
    assert result.returncode == 2 and "tazuna.yaml:1: lisen: unknown key" in result.stderr


def test_a_flag_that_a_file_would_override_is_refused(tmp_path):
    (tmp_path / "tazuna.yaml").write_text("listen: 127.0.0.1:0\n")
    result = tazuna("serve", "--listen", "127.0.0.1:0", cwd=tmp_path)
    assert result.returncode == 2 and "--engine" in result.stderr


def test_client_asks_the_engine_with_its_key_and_says_when_it_cannot(engines, tmp_path):
    engine = engines("llama.cpp", flags=("--api-key", "sesame", "-c", "2048", "--parallel", "1"))
    config = {
        "engines": {"gpu": {"url": engine.url, "key": "${ENGINE_KEY}"}},
        "models": {"m": {"engines": ["gpu"]}},
        "profiles": {"editor": {}},
        "users": {"ann": {"profile": "editor", "key": "${UNSET_KEY}"}},
    }
    (tmp_path / "tazuna.yaml").write_text(json.dumps(config))
    asked = tazuna("client", "codex", cwd=tmp_path, env=os.environ | {"ENGINE_KEY": "sesame"})
    assert "model_context_window = 2048\n" in asked.stdout and "--context" not in asked.stderr
    refused = tazuna("client", "codex", cwd=tmp_path)
    assert "model_context_window = 32768\n" in refused.stdout and "--context" in refused.stderr


@pytest.mark.parametrize("command", ["check", "serve"])
def test_every_mistake_is_reported_at_once(tmp_path, command):
    (tmp_path / "t.yaml").write_text(
        "engines:\n  gpu: {url: 'http://127.0.0.1:1', slot: 2}\nmodels:\n  m: {engines: [gpv]}\n"
    )
    result = tazuna(command, "--config", "t.yaml", cwd=tmp_path)
    first, second = result.stderr.splitlines()
    assert result.returncode == 2
    assert first.startswith('t.yaml:2: engines.gpu.slot: unknown key; did you mean "slots"?')
    assert second.startswith(
        't.yaml:4: models.m.engines: unknown engine "gpv"; did you mean "gpu"?'
    )


def test_the_configurations_in_the_docs_are_valid(tmp_path):
    texts = [(ROOT / "tazuna.example.yaml").read_text()]
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        texts += re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)
    assert len(texts) > 1
    for text in texts:
        (tmp_path / "t.yaml").write_text(text)
        env = os.environ | {name: name.lower() for name in re.findall(r"\$\{(\w+)\}", text)}
        result = tazuna("check", "--config", tmp_path / "t.yaml", env=env)
        assert result.returncode == 0, result.stderr


def test_trouble_at_start_is_one_line_with_the_remedy(fake, tmp_path):
    (tmp_path / "notes.txt").write_text("This is no database. " * 100)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for listen, store, remedy in [
            (f"127.0.0.1:{taken.getsockname()[1]}", tmp_path / "t.db", "--listen"),
            ("127.0.0.1:0", tmp_path / "missing/t.db", "--store"),
            ("127.0.0.1:0", tmp_path / "notes.txt", "--store"),
        ]:
            result = tazuna("serve", "--engine", fake.url, "--listen", listen, "--store", store)
            (line,) = result.stderr.splitlines()
            assert result.returncode == 1 and remedy in line
    assert (tmp_path / "notes.txt").read_text() == "This is no database. " * 100
    assert "--config" in tazuna("check", "--config", tmp_path).stderr


def run_curl_line(process):
    line = process.logged(r"\n(curl .*)\n")[1]
    return json.loads(subprocess.run(line, shell=True, capture_output=True, check=True).stdout)


def test_the_first_start_prints_a_key_that_goes_on_working(fake, stopping, tmp_path):
    command = [
        TAZUNA,
        "serve",
        "--engine",
        fake.url,
        "--listen",
        "127.0.0.1:0",
        "--store",
        tmp_path / "t.db",
    ]
    first = stopping(Process(command, tmp_path / "first", {"TAZUNA_ENGINE_KEY": "engine-key"}))
    assert run_curl_line(first)["choices"][0]["message"]["content"] == "Hi"
    assert fake.calls[0][1]["Authorization"] == "Bearer engine-key"
    key = first.logged(r"Key +(tz-\w+)")[1]
    assert first.stop() == 0
    assert key.encode() not in (tmp_path / "t.db").read_bytes()

    second = stopping(Process(command, tmp_path / "second"))
    port = int(second.logged(r"Address +http://\S+:(\d+)")[1])
    assert "tz-" not in second.log
    assert '"tiny"' in fetch(port, "/v1/models", None, bearer(key)).text


def test_sigterm_works_while_the_engine_has_never_answered(stopping, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        command = [
            TAZUNA,
            "serve",
            "--engine",
            url,
            "--listen",
            "127.0.0.1:0",
            "--store",
            tmp_path / "t.db",
        ]
        gateway = stopping(Process(command, tmp_path / "log"))
        gateway.logged("listening")
        assert gateway.stop() == 0
    assert "tz-" in gateway.log


def test_scripts_run_falls_back_to_the_reciter_and_says_so(stopping, tmp_path):
    env = {
        "PATH": f"{os.path.dirname(program('TAZUNA_LLAMA_SERVER'))}:{os.environ['PATH']}",
        "TAZUNA_CACHE": str(tmp_path),
        "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}",
    }
    command = [ROOT / "scripts/run", "--listen", "127.0.0.1:0", "--store", tmp_path / "t.db"]
    run = stopping(Process(command, tmp_path / "log", env))
    assert run_curl_line(run)["choices"][0]["message"]["content"].startswith("Answer anaaa")
    assert "TEST MODEL" in run.log
    assert run.stop() == 0
    assert "cleaning up" in (tmp_path / "llama-server.log").read_text()
