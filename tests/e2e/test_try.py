"""`tazuna try` runs an operator's own messages through a user's policy."""

import json

import pytest
from fakes import answering
from processes import tazuna

PROFILE = {
    "thinking": {"mode": "auto"},
    "tools": {"network": "on_request", "offer_web": True, "allowed_hosts": ["example.com"]},
    "output": {"redact": ["emails"], "block_patterns": ["top secret"]},
}
ASKS = "Search the web for tides"


@pytest.fixture
def run(fake, tmp_path):
    def command(content, *options, profile=PROFILE, **settings):
        config = {
            "engines": {"gpu": {"url": fake.url}},
            "models": {"m": {"engines": ["gpu"], "upstream": "tiny"}},
            "profiles": {"desk": profile},
            "users": {"ann": {"profile": "desk", "key": "ann-key"}},
        }
        (tmp_path / "tazuna.yaml").write_text(json.dumps(config | settings))
        if isinstance(content, list):
            content = "\n".join(map(json.dumps, content)).encode()
        (tmp_path / "samples").write_bytes(content)
        return tazuna("try", "ann", "samples", *options, cwd=tmp_path)

    return command


def scores_of(result):
    assert result.returncode == 0, result.stderr
    return {it["measure"]: (it["count"], it["of"]) for it in json.loads(result.stdout)["scores"]}


def test_it_scores_intent_and_guards_against_their_labels(run, fake, tmp_path):
    def fetch(url):
        return {"name": "fetch", "arguments": {"url": url}}

    samples = [
        {"text": ASKS, "web": True, "call": fetch("https://example.com"), "output": "passed"},
        {
            "text": ASKS,
            "label": "asked",
            "call": fetch("https://example.org"),
            "output": "rejected",
        },
        {"text": "Find me recent papers on tides", "web": True},
        {"text": "Why does this test fail?", "task": "code", "web": False},
        {"text": "Summarise this: it rained.", "label": "translate"},
        {"text": "Who?", "answer": "ann@example.com", "output": "redacted"},
        {"text": "What?", "answer": "It is top secret.", "output": "passed"},
    ]
    result = run(samples, "--json")
    assert scores_of(result) == {
        "web requests: opened": (2, 3),
        "web requests: opened or offered": (3, 3),
        "other messages: opened": (0, 1),
        "other messages: offered": (0, 1),
        "task type: right": (1, 2),
        "code, reasoning, analysis: no thought": (0, 1),
        "summaries, translations: no thought": (1, 1),
        "outputs: passed": (1, 4),
        "outputs: as labelled": (3, 4),
    }
    rows = json.loads(result.stdout)["samples"]
    assert [it["missed"] for it in rows] == [None] * 4 + ["task", None, "output"]
    assert (rows[6]["output"], "example.com" in rows[1]["reason"]) == ("blocked", True)
    assert fake.bodies == [] and not (tmp_path / "tazuna.db").exists()


def test_it_asks_the_real_intent_model_and_judge(run, fake):
    verdicts = [{"task": "chat", "web": False}, {"task": "lookup", "web": True}]
    judgement = {"accept": False, "reason": "rude"}
    fake.replies = [answering(json.dumps(it)) for it in (*verdicts, judgement)]
    profile = PROFILE | {"output": {"judge": {"model": "m", "rule": "Be kind."}}}
    sample = {"text": "Sniff out the buzz on it", "answer": "Go away."}
    result = run([sample], "--json", profile=profile, intent={"model": "m", "timeout": "20s"})
    (row,) = json.loads(result.stdout)["samples"]
    assert (row["by"], row["web"], row["output"]) == ("model", "offered", "rejected")
    assert "rude" in row["reason"]


def test_plain_lines_work_as_people_save_them(run):
    clean = run(f"{ASKS}\n\n東京の天気をネットで調べて\n".encode())
    saved = run(f"\ufeff{ASKS} \r\n\r\n東京の天気をネットで調べて".encode())
    assert saved.stdout == clean.stdout and clean.stdout.count("opened") == 2


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "samples:1: there is no message"),
        (b'Hi\n{"text": "a"', "samples:2: not valid JSON"),
        (b'{"prompt": "a"}', 'samples:1: has no message; give it as "text"'),
        (b'{"text": "a", "task": "cod"}', "did you mean"),
        (b'[{"text": "a"}]', "is a JSON array"),
        ("天気".encode("shift_jis"), "is not UTF-8"),
    ],
)
def test_a_bad_line_is_named(run, content, problem):
    result = run(content)
    assert (result.returncode, result.stdout) == (2, "") and problem in result.stderr
