"""`tazuna init`: the file that it writes is private, valid, and serves."""

import json
import os
import re
import stat

import pytest
from fakes import FakeEngine
from ports import free_port
from processes import QUESTION, TAZUNA, Process, bearer, fetch, tazuna
from replies import recited_answer

ODD_NAMES = [
    "Qwen/Qwen3-32B",
    "qwen3:1.7b",
    "${HOME}",
    "${",
    "{a}",
    "null",
    "~",
    "0x10",
    "<<",
    " padded ",
    "*alias # &anchor !tag",
    "a\"b'c\\",
    'x": {engines: [main]}\nusers:\n  eve: {profile: editor, key: eve}\n#',
    "\x00\x1b\t\r\x7f\x85\u2028\ufeff",
    "日本語🙂",
]


class Lister(FakeEngine):
    def __init__(self, names, status=200):
        self.listing = status, {"data": [{"id": name} for name in names]}
        super().__init__()

    def serve(self, call):
        if call.path.endswith("/v1/models"):
            call.send_json(*self.listing)
        else:
            super().serve(call)


@pytest.fixture
def init(tmp_path, monkeypatch):
    monkeypatch.delenv("TAZUNA_ENGINE_KEY", raising=False)
    return lambda url, *more: tazuna("init", "--engine", url, *more, cwd=tmp_path)


class Served(Process):
    """Serves a file as it was written, but on free ports."""

    def __init__(self, path):
        checked = tazuna("check", "--config", path)
        assert checked.returncode == 0 and "users: 1)" in checked.stdout, checked
        text, changes = re.subn(r"(listen: 127\.0\.0\.1):870[01]", r"\1:0", path.read_text())
        assert changes == 2
        path.write_text(text)
        self.key = bearer(re.search(r"  me: .* key: (tz-\w{48})", text)[1])
        super().__init__([TAZUNA, "serve", "--config", path], path.with_name("log"))
        self.port = int(self.logged(r"listening on http://\S+:(\d+)")[1])

    def models(self):
        listed = json.loads(fetch(self.port, "/v1/models", headers=self.key).text)
        return [model["id"] for model in listed["data"]]

    def answer(self, model):
        body = {"model": model, "messages": QUESTION}
        response = fetch(self.port, "/v1/chat/completions", body, self.key)
        assert response.status == 200, response.text
        return json.loads(response.text)["choices"][0]["message"]["content"]


def test_the_file_serves_a_real_engine(kind, engines, init, tmp_path, stopping):
    result = init(engines(kind).url)
    assert result.returncode == 0 and f"kind: {kind.removeprefix('current-')}," in result.stdout
    assert "dashboard will be at http://127.0.0.1:8701/" in result.stdout
    doctor = tazuna("doctor", cwd=tmp_path)
    assert doctor.returncode == 0 and "thinking.max" not in doctor.stdout, doctor.stdout
    context = re.search(r"context +(\d+) tokens", doctor.stdout)[1]
    assert f"model_context_window = {context}\n" in tazuna("client", "codex", cwd=tmp_path).stdout
    gateway = stopping(Served(tmp_path / "tazuna.yaml"))
    gateway.logged(r"dashboard and admin API on http://127.0.0.1:\d+")
    (model,) = gateway.models()
    assert gateway.answer(model) == recited_answer(8)


def test_the_file_is_private_and_its_keys_are_new(fake, init, tmp_path):
    keys = []
    for name in ("a.yaml", "b.yaml"):
        result = init(fake.url, "--config", name)
        assert f"tazuna serve --config {name}" in result.stdout and "tz-" not in result.stdout
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
        keys += re.findall(r"tz-\w+", (tmp_path / name).read_text())
    assert len(set(keys)) == 4


def test_nothing_is_overwritten(fake, init, tmp_path):
    (tmp_path / "mine.yaml").write_text("mine")
    (tmp_path / "link.yaml").symlink_to("elsewhere.yaml")
    for name in ("mine.yaml", "link.yaml"):
        result = init(fake.url, "--config", name)
        assert result.returncode == 1 and f"{name} exists" in result.stderr
    assert (tmp_path / "mine.yaml").read_text() == "mine"
    assert not (tmp_path / "elsewhere.yaml").exists()


def test_model_names_stay_text(stopping, init, tmp_path):
    engine = stopping(Lister(ODD_NAMES))
    assert init(engine.url).stderr == ""
    gateway = stopping(Served(tmp_path / "tazuna.yaml"))
    assert sorted(gateway.models()) == sorted(ODD_NAMES)
    assert [gateway.answer(name) for name in ODD_NAMES] == ["Hi"] * len(ODD_NAMES)
    assert [body["model"] for body in engine.bodies] == ODD_NAMES


@pytest.mark.parametrize("in_environment", [False, True])
def test_the_engines_key_is_written_only_if_it_was_an_argument(
    fake, init, tmp_path, stopping, monkeypatch, in_environment
):
    key = "sesame\"#'\\}"
    monkeypatch.setenv("TAZUNA_ENGINE_KEY", key if in_environment else "another")
    assert init(fake.url, *([] if in_environment else ["--engine-key", key])).returncode == 0
    assert ("sesame" in (tmp_path / "tazuna.yaml").read_text()) != in_environment
    assert stopping(Served(tmp_path / "tazuna.yaml")).answer("tiny") == "Hi"
    assert fake.calls[0][1]["Authorization"] == f"Bearer {key}"


def test_a_relative_socket_is_found_from_another_folder(stopping, init, tmp_path):
    stopping(FakeEngine(socket_path=tmp_path / "s"))
    (tmp_path / "etc").mkdir()
    assert init("unix:s", "--config", "etc/t.yaml").returncode == 0
    assert stopping(Served(tmp_path / "etc/t.yaml")).answer("tiny") == "Hi"


def test_a_prefix_is_kept(fake, init, tmp_path, stopping):
    assert init(f"{fake.url}/gpu/v1/").returncode == 0
    assert stopping(Served(tmp_path / "tazuna.yaml")).answer("tiny") == "Hi"
    assert fake.calls[0][0] == "/gpu/v1/chat/completions"


def test_trouble_is_one_line_with_the_remedy_and_leaves_no_file(fake, stopping, init, tmp_path):
    def listing(names, status=200):
        return stopping(Lister(names, status)).url

    for arguments, status, remedy in [
        (["gpu:8000"], 2, "--engine: must start with"),
        ([fake.url, "--engine-key", "two words"], 2, "--engine-key: must be"),
        ([fake.url, "--engine-key", "${a}"], 1, "set TAZUNA_ENGINE_KEY instead"),
        ([fake.url + "/${a}"], 1, "use a URL without it"),
        ([fake.url, "--config", "missing/t.yaml"], 1, "writable folder"),
        ([f"http://127.0.0.1:{free_port()}"], 1, "start it, or correct --engine"),
        ([listing([], 401)], 1, "wants a key; set TAZUNA_ENGINE_KEY"),
        ([listing([], 503)], 1, "may be loading"),
        ([listing([])], 1, "lists no model"),
        ([listing(["x" * 2000])], 1, "too long"),
    ]:
        result = init(*arguments)
        (line,) = result.stderr.splitlines()
        assert result.returncode == status and remedy in line, result
        assert not os.listdir(tmp_path)
