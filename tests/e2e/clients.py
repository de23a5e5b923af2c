"""Runs the real clients, each set up by what `tazuna client` prints, in an empty home."""

import json
import platform
import shlex
import subprocess
from pathlib import Path

from engines import program
from ports import free_port
from processes import ROOT, tazuna

FILE_TEXT = "[[tool=0]]"  # Once it has read this, the scripted model answers.
ARCH = {"x86_64": "x64", "aarch64": "arm64"}[platform.machine()]
FRAMEWORKS = ["langchain", "pydantic-ai", "agents-sdk", "ollama", "ai-sdk", "ai-sdk-compatible"]


class Sandbox:
    """An empty home for other people's programs."""

    def __init__(self, folder):
        self.home = folder / "home"
        self.home.mkdir(parents=True)

    def run(self, *command, **variables):
        """What it printed. Whatever it sends past loopback goes to a port that takes nothing."""
        proxy = f"http://127.0.0.1:{free_port()}"
        env = {"HOME": self.home, "PATH": "/usr/bin:/bin", "DO_NOT_TRACK": "1"}
        env |= {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": "127.0.0.1"}
        done = subprocess.run(
            command,
            env=env | variables,
            cwd=self.home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=240,
        )
        self.errors = done.stderr
        return done.stdout

    def run_node(self, script, *arguments, **variables):
        fence = ROOT / "tests/clients/loopback_only.cjs"
        node = [program("TAZUNA_NODE"), "--require", fence, script, *arguments]
        return self.run(*node, **{"NODE_PATH": packages("TAZUNA_EDITORS")} | variables)


def use_framework(name, folder, gateway, questions, tool_result):
    """What tests/clients/frameworks/user.py prints."""
    sandbox = Sandbox(folder)
    arguments = [name, gateway.url, "editor-key", *questions, tool_result]
    if name.startswith("ai-sdk"):
        script = ROOT / "tests/clients/ai_sdk.cjs"
        printed = sandbox.run_node(script, *arguments, NODE_PATH=packages("TAZUNA_AI_SDK"))
    else:
        python = Path(program("TAZUNA_FRAMEWORKS")) / "bin/python"
        printed = sandbox.run(python, ROOT / "tests/clients/frameworks/user.py", *arguments)
    assert printed, sandbox.errors
    return json.loads(printed.splitlines()[-1])


class Client(Sandbox):
    name = ""  # for `tazuna client`
    call = 0  # the scripted model's call that reads a.txt in this client

    def __init__(self, folder, url):
        super().__init__(folder)
        (self.home / "a.txt").write_text(FILE_TEXT)
        options = ["--url", url, "--model", "m", "--key", "editor-key", "--context", 200_000]
        self.config = tazuna("client", self.name, *options, check=True).stdout

    def save_config(self, name):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.config)
        return path


def packages(variable):
    return Path(program(variable)) / "node_modules"


class Copilot(Client):
    name, call = "copilot", 1

    def ask(self, question):
        config = self.save_config("chatLanguageModels.json")
        output = self.run_node(ROOT / "tests/clients/copilot.cjs", config, question, FILE_TEXT)
        self.rounds = list(map(json.loads, output.splitlines()))
        assert self.rounds, self.errors
        return self.rounds[-1]["answer"] or self.rounds[-1]["reason"]


class ContinueCli(Client):
    name, call = "continue", 2

    def ask(self, question):
        cli = packages("TAZUNA_EDITORS") / ".bin/cn"
        arguments = ["--config", self.save_config(".continue/config.yaml"), "-p", question]
        return self.run_node(cli, *arguments, CONTINUE_METRICS_ENABLED="0") or self.errors


class Opencode(Client):
    name, call = "opencode", 3

    def ask(self, question):
        self.save_config(".config/opencode/opencode.json")
        binary = packages("TAZUNA_AGENTS") / f"opencode-linux-{ARCH}/bin/opencode"
        off = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"]
        switches = {f"OPENCODE_DISABLE_{it}": "1" for it in off} | {"OPENCODE_PURE": "1"}
        return self.run(binary, "run", question, **switches) or self.errors


class Codex(Client):
    name, call = "codex", 4

    def ask(self, question):
        quiet = "check_for_update_on_startup = false\nanalytics.enabled = false\n"
        self.config = quiet + self.config
        self.save_config(".codex/config.toml")
        (binary,) = packages("TAZUNA_AGENTS").glob("@openai/codex-*/vendor/*/bin/codex")
        command = [binary, "exec", "--skip-git-repo-check", question]
        return self.run(*command, TAZUNA_KEY="editor-key") or self.errors


class ClaudeCode(Client):
    name, call = "claude-code", 5

    def ask(self, question):
        variables = dict(shlex.split(line)[1].split("=", 1) for line in self.config.splitlines())
        binary = packages("TAZUNA_AGENTS") / f"@anthropic-ai/claude-code-linux-{ARCH}/claude"
        return self.run(binary, "-p", question, **variables) or self.errors
