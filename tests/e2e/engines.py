"""Starts the real engines, and asks each to render a prompt."""

import contextlib
import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from ports import free_port
from processes import ROOT, Process, eventually, fetch

VLLM_VARIABLES = {"vllm": "TAZUNA_VLLM", "current-vllm": "TAZUNA_CURRENT_VLLM"}
SCRIPTED = [*VLLM_VARIABLES, "sglang"]  # These take their script from each prompt.


def program(variable):
    return os.environ.get(variable) or pytest.skip(f"{variable} is not set; see scripts/test")


def make_reciter(folder, script):
    model = folder / "reciter.gguf"
    subprocess.run(
        [sys.executable, ROOT / "scripts/models/make_reciter.py", model, *script], check=True
    )
    return model


class Engine(Process):
    health_path = "/health"

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def generating(self):
        """Surrounds each call that a tap passes on."""
        return contextlib.nullcontext()

    def readable(self, body):
        """The body of a call, with any prompt in it as text."""
        return body

    def start(self, command, env=None):
        self.command = command
        super().__init__(command, self.folder / "engine.log", env)
        eventually(self.is_healthy, 240)

    def is_healthy(self):
        assert self.process.poll() is None, self.log
        try:
            return fetch(self.port, self.health_path).status == 200
        except OSError:
            return False

    def call(self, path, body):
        response = fetch(self.port, path, body, {"Content-Type": "application/json"})
        assert response.status < 300, response.text
        return json.loads(response.text or "null")

    def children(self):
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [int(pid) for task in tasks for pid in task.read_text().split()]


class LlamaCpp(Engine):
    def __init__(self, folder, script, flags):
        super().__init__(folder)
        self.serve(program("TAZUNA_LLAMA_SERVER"), make_reciter(folder, script), flags)

    def serve(self, server, model, flags):
        # With two threads it crawls whenever anything else runs.
        command = [server, "-m", model, "-t", "1", "--alias", "tiny", "--offline"]
        self.start([*command, "--host", "127.0.0.1", "--port", self.port, *flags])

    def render(self, body):
        return self.call("/apply-template", body)["prompt"]

    def kill_and_restart(self):
        self.process.kill()
        self.process.wait()
        self.start(self.command)


class Vllm(Engine):
    def __init__(self, folder, kind, flags):
        super().__init__(folder)
        server = ROOT / "tests/engines/scripted_vllm.py"
        self.start([program(VLLM_VARIABLES[kind]), server, *flags, "--port", self.port])

    def text_of(self, ids):
        return self.call("/detokenize", {"tokens": ids})["prompt"]

    def readable(self, body):
        is_ids = isinstance(body.get("prompt"), list) and isinstance(body["prompt"][0], int)
        return body | {"prompt": self.text_of(body["prompt"])} if is_ids else body

    def render(self, body):
        if "prompt" in body:
            return body["prompt"]
        if ids := body.get("kv_transfer_params", {}).get("prompt_token_ids"):
            return self.text_of(ids)
        names = ("messages", "tools", "chat_template_kwargs", "reasoning_effort")
        fields = {name: body[name] for name in names if name in body}
        return self.text_of(self.call("/tokenize", fields)["tokens"])

    def kill_and_restart(self):
        """Kills its engine process. The server reports that on every stream, and exits."""
        for pid in self.children():
            if "EngineCore" in Path(f"/proc/{pid}/cmdline").read_text():
                os.kill(pid, signal.SIGKILL)
        self.process.wait(60)
        self.start(self.command)


class Sglang(Vllm):
    health_path = "/ready"

    def __init__(self, folder, flags):
        Engine.__init__(self, folder)
        self.env = {"PYTHONPATH": program("TAZUNA_SGLANG"), "HOME": str(folder)}
        server = ROOT / "tests/engines/scripted_sglang.py"
        self.start([program("TAZUNA_CURRENT_VLLM"), server, *flags, "--port", self.port], self.env)

    def text_of(self, ids):
        return self.call("/detokenize", {"tokens": ids, "skip_special_tokens": False})["text"]

    def render(self, body):
        return self.text_of(body["input_ids"]) if "input_ids" in body else super().render(body)

    def kill_and_restart(self):
        for pid in [*self.children(), self.process.pid]:
            os.kill(pid, signal.SIGKILL)
        self.process.wait()
        self.start(self.command, self.env)


class Ollama(Engine):
    """With its built-in Qwen3.5 renderer and parser, or else a Go template."""

    health_path = "/api/version"

    def __init__(self, folder, script, built_in):
        super().__init__(folder)
        model = {"parameters": {"num_thread": 1, "repeat_penalty": 1}}
        if built_in:
            model |= {"renderer": "qwen3.5", "parser": "qwen3.5"}
        else:
            model["template"] = (ROOT / "tests/engines/reciter.gotmpl").read_text().rstrip("\n")
        self.serve(make_reciter(folder, [*script, "--opens-think"]), model)

    def serve(self, weights, model):
        env = {"OLLAMA_HOST": f"127.0.0.1:{self.port}", "OLLAMA_NO_CLOUD": "1"}
        self.start([program("TAZUNA_OLLAMA"), "serve"], env | {"HOME": str(self.folder)})
        with weights.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        (self.folder / f".ollama/models/blobs/sha256-{digest}").symlink_to(weights)
        files = {"m.gguf": f"sha256:{digest}"}
        self.call("/api/create", {"model": "tiny", "files": files, "stream": False} | model)
        self.slot = threading.Lock()

    @contextlib.contextmanager
    def generating(self):
        """At the reciter's speed, one hang-up in twenty leaves Ollama stuck (docs/engines.md).

        The gateway gets over that after a stall, which would add a leg to any test at random.
        """
        with self.slot:
            try:
                yield
            except OSError:
                if self.is_stuck():
                    self.call("/api/generate", {"model": "tiny", "keep_alive": 0})
                    eventually(lambda: not self.call("/api/ps", None)["models"])
                raise

    def is_stuck(self):
        body = {"model": "tiny", "prompt": "?", "options": {"num_predict": 1}}
        try:
            fetch(self.port, "/api/generate", body, seconds=2)
        except TimeoutError:
            return True
        return False

    def render(self, body):
        reply = self.call("/api/chat", body | {"_debug_render_only": True, "stream": False})
        return reply["_debug_info"]["rendered_template"]

    def kill_and_restart(self):
        """Kills its runner. The next request loads the model again."""
        for pid in self.children():
            os.kill(pid, signal.SIGKILL)
