"""Follows docs/guide.md as a reader would, and checks the links of every page."""

import contextlib
import json
import os
import re
import shlex
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from engines import Vllm
from fakes import Tap
from ports import free_port
from processes import ROOT, TAZUNA, Process, bearer, eventually, fetch
from replies import recited_answer, recited_thought

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.M | re.S)
GUIDE = (ROOT / "docs/guide.md").read_text()
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


class Reader:
    """Takes the guide's blocks in order. Only their ports are changed."""

    def __init__(self, folder):
        self.folder, self.blocks, self.prelude = folder, BLOCK.findall(GUIDE), ""
        self.ports = {"8700": free_port(), "8701": free_port()}
        (folder / "bin").mkdir()
        (folder / "bin/tazuna").symlink_to(TAZUNA.resolve())
        path = [folder / "bin", os.path.dirname(sys.executable), os.environ["PATH"]]
        self.env = {"PATH": os.pathsep.join(map(str, path))}

    def take(self, language):
        found, text = self.blocks.pop(0)
        assert found == language, text
        return re.sub(r"(?<=127.0.0.1:)\d+", lambda port: str(self.ports[port[0]]), text)

    def save(self, language, name):
        (self.folder / name).write_text(self.take(language))

    def shell(self, script):
        return ["bash", "-ec", f"cd {shlex.quote(str(self.folder))}\n{self.prelude}{script}"]

    def run(self, script=None):
        """Returns what it printed, on one line."""
        command = self.shell(script or self.take("sh"))
        result = subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=280)
        assert result.returncode == 0, result
        return " ".join(result.stdout.split())

    def sees(self, output):
        """The next block shows that output. A … is any text, but not across a [label] of ask.py."""
        shown = self.take("text")
        gap = r"(?:(?!\[\w+\] ).)*"
        lines = [
            ".*" if line == "…" else gap.join(map(re.escape, " ".join(line.split()).split("…")))
            for line in shown.splitlines()
        ]
        assert re.fullmatch(" ?".join(lines), output), (shown, output)
        return output


@contextlib.contextmanager
def holding(tap, word):
    """Holds the next stream at that word. Gives the event of its arrival there."""
    arrived, released = threading.Event(), threading.Event()

    def watch(data):
        if word.encode() in data:
            tap.on_chunk = lambda _: None
            arrived.set()
            released.wait(60)

    tap.on_chunk = watch
    try:
        yield arrived
    finally:
        released.set()


def test_the_guide_works_as_it_is_printed(stopping, tmp_path):
    reader = Reader(tmp_path)
    _, _, model, *flags = shlex.split(reader.take("sh").replace("\\\n", ""))
    flags += ["--served-model-name", model, "--tps", "1000"]
    tap = stopping(Tap(stopping(Vllm(tmp_path, "vllm", flags))))
    reader.ports["8000"] = tap.port
    whole_reply = f"[reasoning] {recited_thought(40)} [content] {recited_answer(8)} [tazuna]"

    # 1. Configure and start
    reader.save("yaml", "tazuna.yaml")
    reader.run()
    reader.prelude = reader.take("sh")
    warnings = re.findall(r"warning +(\w+)", reader.run())
    assert sorted(warnings) == ["context", "key"]
    gateway = stopping(
        Process(reader.shell(f"exec {reader.take('sh')}"), tmp_path / "log", reader.env)
    )
    gateway.logged(f"http://127.0.0.1:{reader.ports['8701']}")
    reader.save("python", "ask.py")

    # 2. Who thinks, and 3. Who may use the web
    _, editor, *_ = [reader.sees(reader.run()) for _ in range(5)]
    assert whole_reply in editor
    assert ["tools" in body for body in tap.bodies[-3:]] == [False, True, False]

    # 4. Who goes first
    admin = bearer(reader.run("echo $TAZUNA_ADMIN_KEY"))
    with ThreadPoolExecutor() as pool, contextlib.ExitStack() as holds:
        runs = []
        for _ in ("book-job", "dev-laptop"):
            arrived = holds.enter_context(holding(tap, "thaak"))
            runs.append(pool.submit(reader.run, reader.take("sh")))
            assert arrived.wait(60)
        now = json.loads(fetch(reader.ports["8701"], "/api/now", headers=admin).text)
        states = {turn["user"]: turn["state"] for turn in now["turns"]}
        assert states["book-job"] == "waiting" != states["dev-laptop"]
    book, editor = (it.result() for it in runs)
    assert whole_reply in editor
    assert recited_answer(8) in book and "[reasoning]" not in book
    assert "thaak" in tap.engine.render(tap.bodies[-1])
    listing = reader.take("sh")
    reader.sees(eventually(lambda: "book-job" in (output := reader.run(listing)) and output))

    # 5. What happens in a crash
    tap.crash_at("thaak")
    assert whole_reply in reader.sees(reader.run())
    assert gateway.stop() == 0  # The ledger's last row is then written.
    reader.sees(reader.run())
    assert reader.blocks == []


def test_both_languages_have_the_same_commands():
    assert BLOCK.findall((ROOT / "docs/guide.ja.md").read_text()) == BLOCK.findall(GUIDE)


def test_the_guides_services_are_the_examples():
    guide = yaml.safe_load(dict(BLOCK.findall(GUIDE))["yaml"])
    example = yaml.safe_load((ROOT / "tazuna.example.yaml").read_text())
    assert guide["users"] == example["users"]
    for name, profile in guide["profiles"].items():
        full = example["profiles"][name]
        assert profile.get("priority") == full.get("priority")
        for part in ("thinking", "tools"):
            assert profile.get(part, {}).items() <= full.get(part, {}).items()


def prose_of(page):
    return BLOCK.sub("", page.read_text())


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []
