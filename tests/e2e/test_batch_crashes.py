"""Batches on a real llama.cpp, while their gateways are killed and restarted."""

import contextlib
import http.client
import json
import random
import re
import time
from collections import defaultdict

import pytest
from batches import BATCHING, chat_line, ended, lines_in, messages_of, submit
from fakes import Tap, is_sample
from processes import Gateway, eventually
from replies import ask

WORDS = 330
SECONDS_PER_WORD = 0.02
MAX_REDONE_WORDS = 5 / SECONDS_PER_WORD
LINES = [chat_line(f"book {n}") for n in range(6)]
SETTINGS = {"profiles": {"editor": BATCHING | {"thinking": {"break_loops": False}}}}


class SlowTap(Tap):
    """Gives a line's words at the pace of a large model, and counts those that come twice."""

    def __init__(self, engine):
        self.reached, self.redone = defaultdict(int), []
        super().__init__(engine)

    def pass_on(self, call, body):
        if call.path != "/v1/chat/completions" or is_sample(body):
            super().pass_on(call, body)
            return
        name = body["messages"][0]["content"]
        words = len(re.findall(r" th\w{3}", body["messages"][-1].get("reasoning_content", "")))
        self.redone.append(self.reached[name] - words)
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.engine.port)) as it:
            it.request("POST", call.path, json.dumps(body))
            events = it.getresponse().read().split(b"\n\n")[:-1]
        call.begin()
        for event in events:
            call.write(event + b"\n\n")
            self.reached[name] = words = words + len(re.findall(rb" th\w{3}", event))
            time.sleep(SECONDS_PER_WORD if name.startswith("book") else 0)
        call.end()


@pytest.fixture
def tap(recite, stopping):
    return stopping(SlowTap(recite("llama.cpp", think=WORDS).tap.engine))


def kill_points(seed):
    """Words of the furthest line. By the second, a line with no saves would redo too much."""
    dice = random.Random(seed)
    return [dice.randint(1, 150), dice.randint(260, 310)]


def until_reached(tap, words):
    eventually(lambda: max(tap.reached.values(), default=0) >= words, 90)


def furthest_thought(gateway):
    return max((it["thinking_tokens"] for it in gateway.get("/api/now")["turns"]), default=0)


def check_results(gateway, batch, tap):
    client = gateway.client()
    batch = ended(client, batch, 180)
    unbroken = ask(gateway)
    results = messages_of(client, batch)
    assert [name for name, _ in results] == [it["custom_id"] for it in LINES]
    for _, message in results:
        assert (message["reasoning"], message["content"]) == (unbroken.thought, unbroken.answer)
    assert max(tap.redone) <= MAX_REDONE_WORDS

    turns = [it["response"]["request_id"] for it in lines_in(client, batch.output_file_id)]
    rows = [gateway.row(it) for it in turns]
    assert {it["status"] for it in rows} == {"ok"} and any(it["resumed_tokens"] for it in rows)
    eventually(lambda: gateway.get("/api/users")[0]["requests"] == len(LINES) + 1)
    assert gateway.get("/api/users")[0]["thinking_tokens"] >= (len(LINES) + 1) * WORDS


def test_a_killed_gateway_goes_on_from_its_saved_transcripts(tap, serve):
    gateway = serve(tap.url, **SETTINGS)
    batch = submit(gateway.client(), LINES)
    for words in kill_points(seed=1):
        until_reached(tap, words)
        gateway.kill()
        gateway = serve(tap.url, **SETTINGS)
    check_results(gateway, batch, tap)


def test_another_gateway_finishes_the_work_of_a_killed_one(tap, pair, stopping):
    gateways = pair(tap.url, **SETTINGS)
    batch = submit(gateways[0].client(), LINES)
    for words in kill_points(seed=2):
        until_reached(tap, words)
        gateways.sort(key=furthest_thought)
        killed = gateways.pop()
        killed.kill()
        store = killed.config["store"]
        gateways.append(stopping(Gateway(killed.folder, tap.url, store=store, **SETTINGS)))
    check_results(gateways[0], batch, tap)


def test_an_orderly_restart_keeps_a_background_response_at_its_last_token(tap, serve):
    gateway = serve(tap.url, **SETTINGS)
    queued = gateway.client().responses.create(model="m", input="book", background=True)
    until_reached(tap, 200)
    thought = gateway.get("/api/now")["turns"][0]["thinking_tokens"]
    assert gateway.stop() == 0

    gateway = serve(tap.url, **SETTINGS)
    client = gateway.client()
    done = eventually(lambda: (it := client.responses.retrieve(queued.id)).output and it, 60)
    assert done.output[0].content[0].text == ask(gateway).thought
    assert gateway.row(queued.id.removeprefix("resp_"))["resumed_tokens"] >= thought
