"""The real Open WebUI, set up as `tazuna client open-webui` says, in front of a real model."""

import json
import os
import re
import shlex

import pytest
from ports import free_port
from processes import Process, bearer, eventually, fetch
from real_model import RealLlamaCpp

# It calls nobody but the gateway.
QUIET = {
    "OFFLINE_MODE": "true",
    "ENABLE_VERSION_UPDATE_CHECK": "false",
    "ENABLE_COMMUNITY_SHARING": "false",
    "ENABLE_PIP_INSTALL_FRONTMATTER_REQUIREMENTS": "false",
    "ANONYMIZED_TELEMETRY": "false",
    "DO_NOT_TRACK": "true",
    "SCARF_NO_ANALYTICS": "true",
    "RAG_EMBEDDING_ENGINE": "openai",
}


class OpenWebUi(Process):
    def __init__(self, program, folder, recipe):
        self.port = free_port()
        env = dict(shlex.split(line)[1].split("=", 1) for line in recipe.splitlines()) | QUIET
        env |= {
            "DATA_DIR": str(folder),
            "WEBUI_SECRET_KEY": "s" * 32,
            "BYPASS_MODEL_ACCESS_CONTROL": "true",
        }
        command = [program, "serve", "--host", "127.0.0.1", "--port", self.port]
        super().__init__(command, folder / "open-webui.log", env)
        eventually(self.is_up, 200)

    def is_up(self):
        assert self.process.poll() is None, self.log
        try:
            return fetch(self.port, "/health").status == 200
        except OSError:
            return False

    def call(self, path, body=None, token=None):
        headers = {"Content-Type": "application/json"} | (bearer(token) if token else {})
        return fetch(self.port, path, body, headers, seconds=200)

    def add_person(self, name, admin=None):
        """Returns their token. The first is the administrator."""
        person = {
            "name": name,
            "email": f"{name}@example.com",
            "password": "A-long-pass-1",
            "role": "user",
        }
        reply = self.call("/api/v1/auths/add" if admin else "/api/v1/auths/signup", person, admin)
        return json.loads(reply.text)["token"]

    def chat(self, token):
        assert '"m"' in self.call("/api/models", token=token).text
        question = [{"role": "user", "content": "What is the capital of France? One word."}]
        body = {"model": "m", "messages": question, "stream": True}
        return self.call("/api/chat/completions", body, token)


@pytest.mark.timeout(600)
def test_each_person_has_their_own_limit(serve, stopping, tmp_path):
    if not (program := os.environ.get("TAZUNA_OPEN_WEBUI")):
        pytest.skip("TAZUNA_OPEN_WEBUI is not set; see scripts/test --open-webui")
    profile = {"thinking": {"max": 30}, "limits": {"tokens_per_day": 10}}
    gateway = serve(stopping(RealLlamaCpp(tmp_path)).url, profiles={"editor": profile})
    recipe = gateway.command("client", "open-webui", "--url", gateway.url, "--key", "editor-key")
    header = re.search(r"end_user_header: (\S+)", recipe.stderr)[1]
    gateway.config["users"]["editor"]["end_user_header"] = header
    assert gateway.reload()

    web = stopping(OpenWebUi(program, tmp_path, recipe.stdout))
    ann = web.add_person("ann")
    first, refused, other = (web.chat(it) for it in (ann, ann, web.add_person("bob", ann)))
    assert "Paris" in first.text and "reasoning" in first.text and "Paris" in other.text
    assert "tokens for today are used up" in refused.text
    assert [(it["end_user"], it["status"]) for it in gateway.rows(3)] == [
        ("ann@example.com", "ok"),
        ("ann@example.com", "rejected"),
        ("bob@example.com", "ok"),
    ]
