"""`tazuna doctor`, on real engines that are set up well and badly, and on fakes for faults."""

import json
import threading

import pytest
from engines import SCRIPTED, VLLM_VARIABLES
from fakes import FakeEngine, FakeReciter, Held, answering, calling, chunk, sse
from ports import free_port
from processes import tazuna

EDITOR = {"tools": {"other": "allow"}, "thinking": {"max": 4000}}
THINKING = answering("5", thought="Add.")
CALLING = calling("lookup", q="abc")


class Report(dict):
    """The findings by their check."""

    @property
    def statuses(self):
        return {check: finding["status"] for check, finding in self.items()}

    def says(self, check, status, fix=""):
        assert self[check]["status"] == status, self[check]
        return fix in (self[check]["fix"] or "")


@pytest.fixture
def configure(tmp_path):
    def write(url, upstream="tiny", profile=EDITOR, more=None, **engine):
        config = {
            "engines": {"gpu": {"url": url} | engine},
            "models": {"m": {"engines": ["gpu"], "upstream": upstream}},
            "profiles": {"editor": profile},
        }
        for section, entries in (more or {}).items():
            config[section] |= entries
        (tmp_path / "t.yaml").write_text(json.dumps(config))
        return tmp_path / "t.yaml"

    return write


def findings_for(config):
    result = tazuna("doctor", "--config", config, "--json")
    report = json.loads(result.stdout)
    broken = [it for it in report["findings"] if it["status"] == "broken"]
    assert (result.returncode, report["ok"], result.stderr) == (int(bool(broken)), not broken, "")
    assert all(it["fix"] for it in report["findings"] if it["status"] in ("warning", "broken"))
    return report["findings"]


@pytest.fixture
def doctor(configure):
    def run(url, **settings):
        return Report({it["check"]: it for it in findings_for(configure(url, **settings))})

    return run


@pytest.fixture
def caller(engines):
    """A real engine whose model thinks, and then calls the tool."""

    def start(kind, *flags):
        if kind in SCRIPTED:
            return engines(kind, flags=("--tool", "1", *flags))
        return engines(kind, ("--think", "8", "--tool", "lookup"), flags)

    return start


def test_a_sound_engine_passes_but_for_its_open_port(kind, caller, doctor):
    report = doctor(caller(kind).url)
    assert report.says("key", "warning", "OLLAMA_HOST" if kind == "ollama" else "--api-key")
    assert kind.removeprefix("current-") in report["reachable"]["detail"]
    for check in ("reachable", "answer", "reasoning", "continuation", "tools"):
        assert report.says(check, "ok")
    if kind == "ollama":  # Its default is small.
        assert report.says("context", "warning", "OLLAMA_CONTEXT_LENGTH")
    else:
        assert report["context"]["detail"] == "8192 tokens." and report.says("context", "ok")


def test_a_context_below_the_ceiling_names_the_engines_flag(kind, caller, doctor):
    report = doctor(caller(kind).url, profile={"thinking": {"max": 60000}})
    flags = {"llama.cpp": " -c", "ollama": "OLLAMA_CONTEXT_LENGTH", "sglang": "--context-length"}
    flag = flags.get(kind, "--max-model-len")
    assert report.says("context", "warning", flag) and "60000" in report["context"]["detail"]


@pytest.mark.parametrize("kind", ["ollama", *VLLM_VARIABLES])
def test_a_wrong_model_name_gets_the_nearest(kind, caller, doctor):
    report = doctor(caller(kind).url, upstream="tiby")
    assert report.says("answer", "broken", "models.m.upstream")
    assert report.says("answer", "broken", "tiny") and "tools" not in report


def test_vllm_without_its_parsers_and_with_a_key(vllm_kind, caller, doctor):
    flags = ("--reasoning-parser", "none", "--no-enable-auto-tool-choice", "--api-key", "sesame")
    url = caller(vllm_kind, *flags).url
    report = doctor(url, key="sesame")
    assert report.says("reasoning", "warning", "--reasoning-parser")
    assert report.says("continuation", "ok")
    assert report.says("tools", "broken", "--enable-auto-tool-choice")
    assert report.says("key", "warning", "--uds") and "/invocations" in report["key"]["detail"]
    assert doctor(url, key="sesame", profile={}).says("tools", "warning")


def test_vllm_with_parsers_for_another_model(caller, doctor):
    url = caller("vllm", "--opens-think", "--tool-call-parser", "pythonic").url
    report = doctor(url)
    assert report.says("reasoning", "warning", "deepseek_r1")
    assert report.says("tools", "warning", "--tool-call-parser")
    assert "answer text" in report["tools"]["detail"]


def test_llama_cpp_with_a_key(caller, doctor):
    url = caller("llama.cpp", "--api-key", "sesame").url
    assert set(doctor(url, key="sesame").statuses.values()) == {"ok"}
    for key in ({}, {"key": "wrong"}):
        assert doctor(url, **key).says("reachable", "broken", "engines.gpu.key")


def test_llama_cpp_without_jinja(caller, doctor):
    report = doctor(caller("llama.cpp", "--no-jinja").url)
    assert report.says("tools", "broken", "--jinja")


def test_a_context_too_small_for_tools_is_not_blamed_on_the_parser(caller, doctor):
    report = doctor(caller("llama.cpp", "-c", "256").url)
    assert report.says("tools", "broken", "Raise llama-server's -c")


def test_the_wrong_kind_cannot_continue(caller, doctor):
    assert doctor(caller("llama.cpp").url, kind="openai").says("continuation", "warning", "kind")


def test_an_engine_that_is_down_does_not_hide_the_others(fake, configure):
    down = {"engines": {"down": {"url": f"http://127.0.0.1:{free_port()}"}}}
    first, second, *_ = findings_for(configure(fake.url, more=down))
    assert (first["engine"], first["model"], first["status"]) == ("down", None, "broken")
    assert "engines.down.url" in first["fix"]
    assert (second["engine"], second["check"], second["status"]) == ("gpu", "reachable", "ok")


def test_a_model_that_neither_thinks_nor_calls_is_not_broken(fake, doctor):
    assert doctor(fake.url).statuses == {
        "reachable": "ok",
        "answer": "ok",
        "format": "unknown",
        "reasoning": "unknown",
        "tools": "unknown",
        "context": "unknown",
        "key": "warning",
    }
    assert [body["max_tokens"] for body in fake.bodies] == [512, 512, 512, 1]


def test_a_thought_that_comes_as_the_answer_is_broken(fake, doctor):
    fake.replies = [answering("Add them.</think>5")]
    assert doctor(fake.url).says("reasoning", "broken", "--reasoning-parser")


@pytest.mark.parametrize(("second", "status"), [(CALLING, "ok"), (None, "broken")])
def test_a_damaged_call_gets_a_second_try(fake, doctor, second, status):
    function = {"name": "lookup", "arguments": '{"q": '}
    damaged = [chunk(tool_calls=[{"index": 0, "function": function}]), chunk("tool_calls")]
    fake.replies = [THINKING, damaged, second or damaged]
    assert doctor(fake.url).says("tools", status)


@pytest.mark.parametrize(
    ("models", "status"), [(["m"], "broken"), (["other"], "warning"), (["spare"], "broken")]
)
def test_tools_are_needed_only_where_a_profile_can_lead(fake, configure, models, status):
    more = {"other": {"engines": ["gpu"]}, "spare": {"engines": ["gpu"], "fallback": ["m"]}}
    fake.replies = [THINKING, lambda call: call.send_json(400, {"error": "no tools"})]
    config = configure(fake.url, profile=EDITOR | {"models": models}, more={"models": more})
    tools = next(it for it in findings_for(config) if it["check"] == "tools")
    assert (tools["model"], tools["status"]) == ("m", status)


@pytest.mark.parametrize("fault", FakeReciter.QUICK_FAULTS)
def test_a_continuation_that_fails_is_broken(stopping, doctor, fault):
    engine = stopping(FakeReciter())
    engine.faults = [(None, None), (fault, 1)]
    report = doctor(engine.url)
    assert report.says("answer", "ok") and report.says("continuation", "broken", "llama-server")
    assert engine.bodies[1]["continue_final_message"] == "reasoning_content"


def test_an_empty_reply_is_broken(fake, doctor):
    fake.replies = [[chunk("stop")]]
    assert doctor(fake.url).says("answer", "broken")


def test_a_model_for_embeddings_is_not_broken(fake, doctor):
    fake.replies = [
        lambda call: call.send_json(400, {"error": "does not support chat"}),
        lambda call: call.send_json(200, {"data": [{"embedding": [0.5]}]}),
    ]
    report = doctor(fake.url)
    assert report.says("answer", "unknown") and "embeddings" in report["answer"]["detail"]


def test_silence_is_given_up_on(fake, doctor):
    fake.replies = [held := Held()]
    report = doctor(fake.url, stall_timeout="1s")
    assert report.says("answer", "broken", "restart") and "1 s" in report["answer"]["detail"]
    assert held.hung_up.wait(10) and len(fake.bodies) == 1


def repeating(data, hung_up):
    """A reply that outlasts the time that a command is given."""

    def reply(call):
        call.begin()
        try:
            for _ in range(600):
                call.write(data)
                hung_up.wait(0.05)
        except OSError:
            hung_up.set()
            raise

    return reply


@pytest.mark.parametrize(
    ("data", "timeout", "status"),
    [
        (b": ping\n\n", "1s", "broken"),
        (sse(chunk(reasoning=" so")), "1s", "ok"),
        (sse(chunk(reasoning=" so")) * 50, "5m", "ok"),
    ],
    ids=["only-pings", "slow", "ignores-its-limit"],
)
def test_an_endless_reply_is_ended(fake, doctor, data, timeout, status):
    fake.replies = [repeating(data, hung_up := threading.Event())]
    assert doctor(fake.url, stall_timeout=timeout).says("answer", status)
    assert hung_up.wait(10)


def test_only_the_last_test_goes_without_the_key(fake, doctor):
    fake.replies = [THINKING, CALLING, lambda call: call.send_json(401, {})]
    assert doctor(fake.url, key="sesame").says("key", "ok")
    sent = [headers["Authorization"] for _, headers, _ in fake.calls]
    assert sent == ["Bearer sesame", "Bearer sesame", None]


def test_a_socket_needs_no_key(stopping, tmp_path, doctor):
    engine = stopping(FakeEngine(socket_path=tmp_path / "s"))
    assert doctor(engine.url).says("key", "ok")


def test_the_text_names_the_fix_and_repeats_no_secret(fake, configure):
    said = f"\x1b[2Jno \x9btools for sesame at {fake.url}"
    fake.replies = [THINKING, lambda call: call.send_json(400, {"error": said})]
    result = tazuna("doctor", "--config", configure(fake.url, key="sesame"))
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    at = lines.index(
        "broken tools It replied with status 400: \ufffd[2Jno \ufffdtools for [hidden] at [hidden]"
    )
    assert lines[at + 1].startswith("Fix: ") and "--tool-call-parser" in lines[at + 1]
    assert lines[0] == "Engine gpu" and "Engine gpu, model m" in lines
    assert (result.returncode, lines[-1]) == (1, "Broken: 1. Warnings: 3.")


def test_a_bad_configuration_is_a_mistake(configure):
    result = tazuna("doctor", "--config", configure("gpu:8000"))
    assert result.returncode == 2 and "engines.gpu.url" in result.stderr and not result.stdout
