"""Starts the programs under test: the gateway and the real engines."""

import contextlib
import http.client
import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import time
from pathlib import Path

import openai

ROOT = Path(__file__).parents[2]
TAZUNA = Path(os.environ.get("TAZUNA_BINARY", ROOT / "build/release/tazuna"))
ADMIN_KEY = "admin-secret"
QUESTION = [{"role": "user", "content": "Hello"}]


def eventually(condition, seconds=20):
    """Polls until the condition gives something, and returns that."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return found


def fetch(port, path, body=None, headers=None, method=None, seconds=60):
    """One plain HTTP request. The response gets its text as `.text`."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=seconds)
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    try:
        connection.request(method or ("GET" if body is None else "POST"), path, data, headers or {})
        response = connection.getresponse()
        response.text = response.read().decode()
    finally:
        connection.close()
    return response


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def tazuna(*arguments, seconds=20, **options):
    """Runs a command that is expected to exit."""
    command = [TAZUNA, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=seconds, **options)


class Process:
    def __init__(self, command, log, env=None):
        self.log_path = log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                list(map(str, command)), stdout=file, stderr=file, env=os.environ | (env or {})
            )

    @property
    def log(self):
        return self.log_path.read_text()

    def logged(self, pattern):
        def search():
            exited = self.process.poll() is not None
            found = re.search(pattern, self.log)
            assert found or not exited, self.log
            return found

        return eventually(search)

    def proc(self, name):
        return Path(f"/proc/{self.process.pid}/{name}").read_text()

    def kill(self):
        """Returns when that was."""
        self.process.kill()
        moment = time.monotonic()
        self.process.wait()
        return moment

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(10)
        finally:
            self.process.kill()


class Gateway(Process):
    """Serves the model "m". Each profile has one user, whose key is the profile's name + "-key"."""

    def __init__(
        self, folder, url, engine=None, model=None, profiles=None, env=None, launcher=(), **more
    ):
        profiles = {"editor": {}} | (profiles or {})
        profiles = {name: {"tools": {"other": "allow"}} | it for name, it in profiles.items()}
        config = {
            "listen": "127.0.0.1:0",
            "admin": {"listen": "127.0.0.1:0", "key": ADMIN_KEY},
            "engines": {"gpu": {"url": url} | (engine or {})} | more.pop("engines", {}),
            "models": {"m": {"engines": ["gpu"], "upstream": "tiny"} | (model or {})}
            | more.pop("models", {}),
            "profiles": profiles,
            "users": {name: {"profile": name, "key": f"{name}-key"} for name in profiles},
        }
        config |= more.pop("exactly", {}) | more
        self.folder, self.config, self.path = folder, config, folder / "tazuna.yaml"
        self.path.write_text(json.dumps(config, ensure_ascii=False))
        super().__init__([*launcher, TAZUNA, "serve", "--config", self.path], folder / "log", env)
        self.port = int(self.logged(r"listening on https?://\S+:(\d+)")[1])
        self.url = f"http://127.0.0.1:{self.port}"
        self.admin_port = int(self.logged(r"admin API on https?://\S+:(\d+)")[1])

    def reload(self, text=None):
        """Has it read `config` again, or else that text. Returns whether it took it."""
        outcomes = re.compile("was reloaded|reload failed")
        before = len(outcomes.findall(self.log))
        self.path.write_text(text or json.dumps(self.config))
        self.process.send_signal(signal.SIGHUP)
        return eventually(lambda: outcomes.findall(self.log)[before:]) == ["was reloaded"]

    def command(self, *arguments, **options):
        return tazuna(*arguments, "--config", self.path, **options)

    def admin(self, path, body=None, method=None, key=ADMIN_KEY):
        return fetch(self.admin_port, path, body, bearer(key), method)

    def get(self, path):
        response = self.admin(path)
        assert response.status == 200, response.text
        return json.loads(response.text)

    def client(self, user="editor", **options):
        url = f"{self.url}/v1"
        return openai.OpenAI(base_url=url, api_key=f"{user}-key", max_retries=0, **options)

    def post(self, user="editor", headers=None, **fields):
        body = {"model": "m", "messages": QUESTION} | fields
        return fetch(
            self.port, "/v1/chat/completions", body, bearer(f"{user}-key") | (headers or {})
        )

    def open(self, user="editor", path="/v1/chat/completions", **fields):
        """Sends a request, and returns its socket with nothing read."""
        body = json.dumps({"model": "m", "messages": QUESTION} | fields).encode()
        head = f"POST {path} HTTP/1.1\r\nAuthorization: Bearer {user}-key\r\n"
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=30)
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        return connection

    def row(self, turn_id):
        def find():
            found = fetch(self.admin_port, f"/api/requests/{turn_id}", headers=bearer(ADMIN_KEY))
            return found.status == 200 and json.loads(found.text)

        return eventually(find)

    def audits(self):
        """Early exit's counts in the SQLite store: those of all users, and then each user's."""
        with contextlib.closing(sqlite3.connect(self.folder / "tazuna.db")) as store:
            return store.execute("SELECT username, counts FROM audits ORDER BY 1").fetchall()

    def rows(self, count):
        """The ledger's rows in the order that their turns ended, once there are that many."""
        eventually(lambda: self.log.count(" turn id=") >= count)
        return [self.row(turn_id) for turn_id in re.findall(r" turn id=(\w+)", self.log)]
