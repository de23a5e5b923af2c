"""Early exit, on real engines whose reciter answers a trial with {7} and closes."""

import contextlib
import json
import sqlite3
import subprocess

import pytest
from processes import TAZUNA, eventually
from replies import ask, recited, recited_answer, tool

WORDS, PARAGRAPH = 420, 200
THOUGHT = f"So{recited('th', PARAGRAPH)}!\n\n{recited('th', WORDS)[6 * PARAGRAPH :]}."


def profile(mode):
    return {"thinking": {"early_exit": mode, "break_loops": False}}


@pytest.fixture
def settling(recite):
    def start(kind):
        speed = {} if kind in ("llama.cpp", "ollama") else {"tps": 5000}
        recital = recite(kind, think=WORDS, settles=PARAGRAPH, **speed)
        recital.text = f"{recital.text} Solve 6 + 1."
        return recital

    return start


def until_cut(gateway, text, tries=100, **fields):
    """Returns the first reply that is cut, and how many were audited before it."""
    for audits in range(tries):
        reply = ask(gateway, text=text, **fields)
        if reply.tazuna["thought_end"] == "settled":
            return reply, audits
    pytest.fail("no thought was cut")


def make_safe(gateway):
    """Stops the gateway, and turns its one audit into a thousand."""
    eventually(gateway.audits)
    gateway.stop()
    rule = {"stops": 1000, "changes": 0, "remainder_tokens": 200_000}
    counts = json.dumps({"audits": 1000, "rules": [rule] * 12})
    with contextlib.closing(sqlite3.connect(gateway.folder / "tazuna.db")) as store, store:
        store.execute("UPDATE audits SET counts = ?", (counts,))


@pytest.mark.parametrize("stream", [False, True])
def test_an_audit_changes_no_reply_and_says_what_a_cut_would_save(kind, settling, serve, stream):
    recital = settling(kind)
    gateway = serve(recital.tap.url, profiles={"editor": profile("audit"), "plain": profile("off")})
    audited, plain = (ask(gateway, it, recital.text, stream) for it in ("editor", "plain"))
    assert audited.output == plain.output == (THOUGHT, recited_answer(4), [], "stop")
    assert audited.tokens[1] == pytest.approx(plain.tokens[1], abs=2)

    row = gateway.row(audited.id)
    assert gateway.row(plain.id)["early_exit"] is None
    assert (row["thought_end"], row["extensions"]) == ("natural", 0)
    assert [leg["end"] for leg in row["legs"]] == ["paused", "trial", "finished", "trial"]
    found = row["early_exit"]
    assert (found["audit"], found["changed"]) == (True, False)
    assert found["would_save"] == pytest.approx(WORDS - 256, abs=8)
    assert found["net_tokens"] == -found["trial_tokens"] < 0
    assert row["generated_tokens"] >= WORDS + found["trial_tokens"]


def test_a_settled_thought_is_closed_with_its_answer(kind, settling, serve):
    recital = settling(kind)
    first = serve(recital.tap.url, profiles={"editor": profile("on")})
    ask(first, text=recital.text)
    make_safe(first)

    gateway = serve(recital.tap.url, profiles={"editor": profile("on")})
    reply, _ = until_cut(gateway, recital.text, stream=True)
    assert THOUGHT.startswith(reply.thought) and len(reply.thought.split()) <= 256
    assert (reply.answer, reply.finish) == (recited_answer(4), "stop")
    body = recital.tap.bodies[-1]
    prompt = body.get("prompt") or recital.tap.engine.render(body)
    assert "!\n\n**Final Answer**\n\\boxed{7}\n\nI have thought enough." in prompt


def test_it_calibrates_itself_and_keeps_that_over_a_restart(settling, serve):
    recital = settling("llama.cpp")
    gateway = serve(recital.tap.url, profiles={"editor": profile("on")})
    reply, audits = until_cut(gateway, recital.text)
    assert audits >= 39
    found = gateway.row(reply.id)["early_exit"]
    assert found["net_tokens"] == pytest.approx(WORDS - 256 - found["trial_tokens"], abs=8)

    saved = eventually(lambda: (it := gateway.get("/api/savings")["early_exit"])["turns"] and it)
    assert (saved["audited_stops"], saved["changed_answers"]) == (audits, 0)
    assert saved["tokens"] == found["net_tokens"] + found["trial_tokens"] - saved["trial_tokens"]
    assert 'tazuna_early_exits_total{model="m",result="cut"} 1' in gateway.admin("/metrics").text
    assert gateway.get("/api/users")[0]["early_exit_tokens"] == saved["tokens"]

    gateway.stop()
    restarted = serve(recital.tap.url, profiles={"editor": profile("on")})
    restarted.logged("is up")
    assert until_cut(restarted, recital.text)[1] < 20
    assert restarted.command("forget", "editor").returncode == 0
    assert [user for user, _ in restarted.audits()] == [""]


def test_gateways_on_one_store_share_their_audits(settling, pair):
    recital = settling("llama.cpp")
    first, second = pair(recital.tap.url, profiles={"editor": profile("on")})
    until_cut(first, recital.text)

    def knows_them():
        decisions = second.row(ask(second, text=recital.text).id)["decisions"]
        return "have not yet shown" not in decisions[-1]["reason"]

    eventually(knows_them)
    assert len(second.rows(1)) < 39  # too few to calibrate by itself


def test_the_cue_follows_the_conversations_language(settling, serve):
    recital = settling("llama.cpp")
    gateway = serve(recital.tap.url, profiles={"editor": profile("audit")})
    ask(gateway, text="りんごが6個とみかんが1個あります。果物は全部で何個ですか。")
    trial = recital.tap.bodies[1]
    assert trial["messages"][-1]["reasoning_content"].endswith("\n\n**最終回答**\n\\boxed")
    assert (trial["temperature"], trial["max_tokens"]) == (0, 20)


@pytest.mark.parametrize(
    ("text", "fields", "reason"),
    [
        ("Write a function in Python.", {}, "its task type has no short answer"),
        ("Write a poem.", {}, "its task type has no short answer"),
        ("Solve 6 + 1.", {"tools": [tool("lookup")]}, "the request has tools"),
        ("What is 6 + 1? What is 2 + 2?", {}, "it asks for several answers"),
    ],
)
def test_what_has_no_short_answer_is_left_alone(settling, serve, text, fields, reason):
    gateway = serve(settling("llama.cpp").tap.url, profiles={"editor": profile("on")})
    row = gateway.row(ask(gateway, text=text, **fields).id)
    assert (len(row["legs"]), row["early_exit"]) == (1, None)
    assert {"about": "early exit", "choice": "off", "reason": reason} in row["decisions"]


@pytest.mark.parametrize("fault", ["refused", "reset", "silent"])
def test_after_a_trial_that_fails_the_thought_goes_on(settling, serve, fault):
    recital = settling("llama.cpp")
    pass_on = recital.tap.pass_on

    def fail_trials(call, body):
        if not (body or {}).get("logprobs"):
            pass_on(call, body)
        elif fault == "refused":
            call.send_json(500, {"error": {"message": "no logprobs"}})
        else:
            call.reset() if fault == "reset" else call.wait_for_hang_up()

    recital.tap.pass_on = fail_trials
    settings = {"engine": {"stall_timeout": "2s"}, "profiles": {"editor": profile("on")}}
    gateway = serve(recital.tap.url, **settings)
    reply = ask(gateway, text=recital.text, stream=True)
    assert reply.output == (THOUGHT, recited_answer(4), [], "stop")
    assert "trial" in [leg["end"] for leg in gateway.row(reply.id)["legs"]]
    assert "a leg failed" not in gateway.log


def test_the_replay_charges_trials_and_counts_a_wrong_stop(tmp_path):
    def thought(is_right):
        probe = {"at": 400, "answer": "7", "p": 1, "closed": None, "tokens": 10}
        probes = [probe | {"same": is_right, "correct": is_right}]
        return {"think_tokens": 1000, "finished": True, "correct": True, "probes": probes}

    file = tmp_path / "probes.jsonl"
    file.write_text("\n".join(json.dumps(thought(n > 0)) for n in range(4)))
    command = [TAZUNA.with_name("replay_early_exit"), file, "--json"]
    scores = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert scores["fixed"] == {"saved": 0.59, "points": -25}
    # One stop in four is wrong, so calibration cuts nothing, and only pays for its audits.
    assert scores["calibrated"]["points"] == 0 > scores["calibrated"]["saved"]
