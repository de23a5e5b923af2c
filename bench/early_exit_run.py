"""Measures early exit on a real model, through the real gateway.

    python3 bench/early_exit_run.py RESULTS --problems FILE --engine-port PORT [--count 60]
    python3 bench/early_exit_run.py RESULTS

The engine is a llama.cpp on loopback with four slots, whose model has the alias "m". Each problem
runs once under `audit`. If the usual threshold would have stopped it, the same thought is replayed
to a gateway under `on`, and the model answers from the cut. RESULTS grows by a line for each, so a
run that was stopped goes on where it was. Without an engine, it only prints the report.
"""

import argparse
import contextlib
import json
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from early_exit_report import report
from ports import free_port
from recorder import REPLAY, Recorder
from servers import BUILD, Server

Row = dict[str, Any]
SLOTS = 4
CEILING = 1280
# A long answer would take a CPU as long as the thought. A system message would shorten both.
BRIEFLY = {
    "en": "Reply with only the number.",
    "ja": "数値だけを答えてください。",
    "zh": "请只回答数字。",
}
KINDS = [
    f"{task}, {language}"
    for task in ("reasoning", "analysis", "lookup")
    for language in ("other", "japanese", "chinese")
]
WEATHER = {"type": "function", "function": {"name": "get_weather", "parameters": {}}}
LEFT_ALONE: list[Row] = [
    {"question": "Write a Python function that merges two sorted lists."},
    {"question": "What does `[i * i for i in range(4)][-1]` give, and is it the fastest way?"},
    {"question": "配列から重複を取り除く関数を JavaScript で書いて。"},
    {"question": "How many degrees warmer is Osaka than Oslo now?", "tools": [WEATHER]},
    {"question": "What is 17 times 23, plus the temperature in Lima?", "tools": [WEATHER]},
    {"question": "Write a short story about a lighthouse keeper who counts ships."},
    {"question": "What should I say in a toast at my brother's wedding?"},
    {"question": "写一首关于秋天的短诗。"},
    {"question": "How does a heat pump warm a house when it is cold outside?"},
    {"question": "A pen costs 3 and a book 8. What do 4 pens cost? What do 5 books cost?"},
]


@dataclass
class Gateway:
    port: int
    admin_port: int

    def call(self, port: int, path: str, key: str, body: Row | None = None) -> tuple[Row, str]:
        data = json.dumps(body).encode() if body else None
        headers = {"Authorization": f"Bearer {key}"}
        request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", data, headers)
        with urllib.request.urlopen(request) as reply:
            return json.load(reply), reply.headers["X-Request-Id"]

    def ask(self, question: str, **fields: object) -> Row:
        """The turn's ledger row, with its text."""
        messages = [{"role": "user", "content": question}]
        body = {"model": "m", "messages": messages, "temperature": 0.6, "max_tokens": 300} | fields
        reply, turn = self.call(self.port, "/v1/chat/completions", "bench-key", body)
        while True:
            with contextlib.suppress(urllib.error.HTTPError):
                row, _ = self.call(self.admin_port, f"/api/requests/{turn}", "admin-key")
                return row | {"message": reply["choices"][0]["message"]}
            time.sleep(0.05)


@contextlib.contextmanager
def serving(folder: Path, url: str, mode: str) -> Iterator[Gateway]:
    gateway = Gateway(free_port(), free_port())
    thinking = {"mode": "always", "max": CEILING, "early_exit": mode}
    config = {
        "listen": f"127.0.0.1:{gateway.port}",
        "admin": {"listen": f"127.0.0.1:{gateway.admin_port}", "key": "admin-key"},
        "engines": {"cpu": {"url": url, "stall_timeout": "30m"}},
        "models": {"m": {"engines": ["cpu"]}},
        "profiles": {"bench": {"thinking": thinking, "tools": {"other": "allow"}}},
        "users": {"bench": {"profile": "bench", "key": "bench-key"}},
    }
    (folder / "tazuna.yaml").write_text(json.dumps(config))
    with (folder / "log").open("w") as log:
        process = subprocess.Popen([BUILD / "tazuna", "serve"], cwd=folder, stderr=log)
    with Server(process, gateway.port):
        while "is up" not in (text := (folder / "log").read_text()):
            if process.poll() is not None:
                raise RuntimeError(text)
            time.sleep(0.05)
        yield gateway


def copy_with_safe_counts(audited: Path, folder: Path) -> None:
    """A store whose audits say that 0.99 is the loosest safe threshold."""
    rules = [{"stops": 1000, "changes": 500 if place < 3 else 0} for place in range(12)]
    counts = json.dumps({"audits": 1000, "rules": rules})
    source, store = (sqlite3.connect(it / "tazuna.db") for it in (audited, folder))
    with contextlib.closing(source), contextlib.closing(store), store:
        while not (model := source.execute("SELECT model FROM audits").fetchone()):
            time.sleep(0.1)
        source.backup(store)
        store.execute("DELETE FROM audits")
        for kind in KINDS:
            store.execute("INSERT INTO audits VALUES (?, ?, '', ?, 1)", (model[0], kind, counts))


def ask_with_cuts(audited: Path, url: str, question: str, **fields: object) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        copy_with_safe_counts(audited, Path(folder))
        with serving(Path(folder), url + REPLAY, "on") as gateway:
            while True:
                row = gateway.ask(question, **fields)
                if not (row["early_exit"] or {}).get("audit"):  # One turn in 20 is.
                    return row


def record(results: Path, problems: list[Row], engine_port: int) -> None:
    lines = results.read_text().splitlines() if results.exists() else []
    done = {json.loads(line)["question"] for line in lines}
    recorder = Recorder(engine_port)

    def run(problem: Row) -> Row:
        if "answer" not in problem:
            fields: Row = problem | {"thinking_token_budget": 400, "max_tokens": 8}
            return problem | {"alone": ask_with_cuts(Path(folder), recorder.url, **fields)}
        question = f"{problem['question']}\n{BRIEFLY[problem['lang']]}"
        whole = gateway.ask(question)
        found = whole["early_exit"] or {}
        # A thought that reached the ceiling has no audit, though it may have settled before.
        may_stop = "would_save" in found or (found and whole["thought_end"] != "natural")
        cut = ask_with_cuts(Path(folder), recorder.url, question) if may_stop else None
        return problem | {"whole": whole, "cut": cut}

    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder), recorder.url, "audit") as gateway,
        ThreadPoolExecutor(SLOTS) as pool,
    ):
        runs = [pool.submit(run, it) for it in problems if it["question"] not in done]
        for finished in as_completed(runs):
            if error := finished.exception():
                print(f"a prompt failed, and is left for the next run: {error!r}", file=sys.stderr)
                continue
            with results.open("a") as file:
                print(json.dumps(finished.result(), ensure_ascii=False), file=file)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--problems", type=Path, help="JSON lines: question, answer and lang")
    parser.add_argument("--engine-port", type=int)
    parser.add_argument("--count", type=int, default=60)
    options = parser.parse_args()
    if options.problems and options.engine_port:
        problems = [json.loads(it) for it in options.problems.read_text().splitlines() if it]
        # The others come early, and after the first audit, whose store they need.
        first, rest = problems[: 2 * SLOTS], problems[2 * SLOTS : options.count]
        record(options.results, [*first, *LEFT_ALONE, *rest], options.engine_port)
    report([json.loads(it) for it in options.results.read_text().splitlines()])


if __name__ == "__main__":
    main()
