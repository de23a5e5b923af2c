"""Mixed users, batches and early exit, with engine kills and reloads, on both stores.

TAZUNA_SOAK_SECONDS=1200 makes it the full soak.
"""

import collections
import contextlib
import csv
import http.client
import json
import os
import random
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from batches import BATCHING, chat_line, ended, messages_of, submit
from engines import LlamaCpp
from processes import bearer, eventually
from replies import recited, recited_answer, says

SECONDS = int(os.environ.get("TAZUNA_SOAK_SECONDS", 20))
SESSION = {"session": {"expire_after": "3s"}}
OBSERVED = {"observe": ["filters"], "output": {"block_patterns": ["anaab"]}} | SESSION
PROFILES = {
    "editor": {"priority": "interactive", "thinking": {"early_exit": "audit", "break_loops": False}}
    | OBSERVED,
    "desk": {
        "thinking": {"show": False, "early_exit": "on", "break_loops": False},
        "output": {"redact": ["emails"]},
    }
    | SESSION,
    "books": {"priority": "batch", "thinking": {"break_loops": False}} | BATCHING | SESSION,
}
TEAM = {
    "teams": {"lab": {"limits": {"concurrent": 2, "tokens_per_month": 10**12}}},
    "users": {it: {"profile": it, "key": f"{it}-key", "team": "lab"} for it in PROFILES},
}
WORDS, PARAGRAPH = 260, 200
THOUGHT = f"So{recited('th', PARAGRAPH)}!\n\n{recited('th', WORDS)[6 * PARAGRAPH :]}."


def read_reply(response, is_stream, pause):
    """Its thought and answer, or else its error."""
    if not is_stream or response.status != 200:
        events = [json.load(response)]
    else:
        lines = [line for line in response if not time.sleep(pause)]
        assert lines[-2] == b"data: [DONE]\n"
        events = [json.loads(line[6:]) for line in lines if line.startswith(b"data: {")]
    if "error" in events[-1]:
        return events[-1]["error"]["reason"]
    if events[-1].get("tazuna", {}).get("thought_end") == "settled":
        return "settled"
    parts = [it["choices"][0]["delta" if is_stream else "message"] for it in events]
    return tuple("".join(it.get(name, "") for it in parts) for name in ("reasoning", "content"))


def one_turn(gateway, dice):
    """Returns its id, and what became of it."""
    user, habit = dice.choice(list(PROFILES)), dice.choice(["plain"] * 3 + ["slow", "leaves"])
    is_stream = habit != "plain" or dice.random() < 0.5
    body = {"model": "m", "messages": says(f"Solve {dice.randrange(50)} + 1."), "stream": is_stream}
    connection = http.client.HTTPConnection("127.0.0.1", gateway.port, timeout=120)
    with contextlib.closing(connection):
        connection.request("POST", "/v1/chat/completions", json.dumps(body), bearer(f"{user}-key"))
        with connection.getresponse() as response:
            turn = response.getheader("X-Request-Id")
            if habit == "leaves":
                return turn, "left"
            reply = read_reply(response, is_stream, 0.003 if habit == "slow" else 0)
    if isinstance(reply, str):
        return turn, reply
    thought = "" if user == "desk" else THOUGHT
    assert (reply[0].strip(), reply[1]) == (thought, recited_answer(10))
    return turn, "exact"


def one_batch(gateway):
    """Returns how many lines it had."""
    client = gateway.client("books")
    batch = ended(client, submit(client, [chat_line(f"line {n}") for n in range(3)]), 200)
    results = [
        (name, it["reasoning"].strip(), it["content"]) for name, it in messages_of(client, batch)
    ]
    assert results == [(f"line {n}", THOUGHT, recited_answer(10)) for n in range(3)]
    client.close()
    return len(results)


@pytest.mark.parametrize("is_shared", [False, True], ids=["sqlite", "postgres"])
@pytest.mark.timeout(SECONDS + 300)
def test_each_reply_is_exact_or_an_error_with_one_row_and_nothing_leaks(
    request, serve, stopping, tmp_path, is_shared
):
    script = ("--think", str(WORDS), "--settles", str(PARAGRAPH), "--answer", "10")
    engine = stopping(LlamaCpp(tmp_path, script, ("-np", "2")))
    store = request.getfixturevalue("postgres").new_database() if is_shared else "tazuna.db"
    gateway = serve(engine.url, profiles=PROFILES, store=store, **TEAM)
    turns, memory, done = [], [], threading.Event()

    def descriptors():
        return len(os.listdir(f"/proc/{gateway.process.pid}/fd"))

    def client(seed):
        dice = random.Random(seed)
        while not done.wait(dice.random() * 0.4):
            turns.append(one_turn(gateway, dice))

    def batches():
        lines = 0
        while not done.is_set():
            lines += one_batch(gateway)
        return lines

    gateway.logged("gpu is up")
    at_rest = descriptors()
    with ThreadPoolExecutor(9) as pool:
        lines = pool.submit(batches)
        clients = [pool.submit(client, seed) for seed in range(8)]
        try:
            for second in range(SECONDS):
                done.wait(1)
                memory.append(
                    int(gateway.proc("statm").split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20
                )
                gateway.config["engines"]["gpu"]["slots"] = 1 + second // 3 % 2
                assert second % 3 or gateway.reload()
                if second % 15 == 7:
                    engine.kill_and_restart()
        finally:
            done.set()
        for it in clients:
            it.result()

    outcomes = collections.Counter(outcome for _, outcome in turns)
    early, late = (statistics.median(memory[SECONDS * n // 4 :][: SECONDS // 4]) for n in (1, 3))
    print(dict(outcomes), f"MB: {early:.1f}, {late:.1f}; descriptors: {at_rest}, {descriptors()}")
    assert outcomes["exact"] + outcomes["settled"] > 0.75 * (len(turns) - outcomes["left"])
    assert late < early + 8
    # A few idle connections to the engine stay.
    eventually(lambda: descriptors() <= at_rest + 4)
    assert gateway.get("/api/savings")["early_exit"]["trial_tokens"] > 0
    assert gateway.stop() == 0
    ledger = csv.DictReader(gateway.command("requests", "--csv").stdout.splitlines())
    rows = {it["id"]: it["status"] for it in ledger}
    assert {rows[turn] for turn, outcome in turns if outcome == "exact"} == {"ok"}
    for turn, _ in turns:
        del rows[turn]
    assert list(rows.values()) == ["ok"] * lines.result()
