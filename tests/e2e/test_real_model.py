"""The gateway before a model that really thinks. Only scripts/test --real-model runs these.

The model's words change with the date in its prompt, so the tests hold it only to what is easy.
"""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from batches import BATCHING, chat_line, ended, messages_of, submit
from clients import FRAMEWORKS, use_framework
from day import example_settings
from fakes import Tap
from processes import eventually, tazuna
from real_model import RealLlamaCpp, RealOllama, RealVllm
from replies import ask, next_round, tool

pytestmark = pytest.mark.timeout(600)

# Without a system message the template adds a long one of its own, which takes a CPU a while.
BRIEF = "You are a careful assistant. Answer briefly."
PUZZLE = (
    "Ann is twice as old as Bob was when Ann was as old as Bob is now. Ann is 24. How old is Bob?"
)
WRAP_UP = "I have thought enough. I will now give my answer, in the language that the user expects."
READ_FILE = tool("read_file", path={"type": "string"})
READ_FILE["function"]["description"] = "Returns the text of a file."
# The template shows a result as a user's message. The model often takes a terse one for no result,
# and calls again, on the bare engine too.
FILE_TEXT = "read_file has run, so do not call it again. The file port.txt says: port = 4711"
KANA = re.compile("[\u3041-\u30fa]")
# vLLM caches whole blocks of 16 tokens, so it may read up to a block again.
SLACK = {"llama.cpp": 8, "vllm": 8 + 16}


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    engine = RealLlamaCpp(tmp_path_factory.mktemp("llama"))
    yield engine
    engine.stop()


@pytest.fixture(scope="module", params=["llama.cpp", "ollama", "vllm"])
def engine(request, llama, tmp_path_factory):
    folder = tmp_path_factory.mktemp("engine")
    if request.param == "llama.cpp":
        started = llama
    else:
        started = RealOllama(folder) if request.param == "ollama" else RealVllm(folder, llama)
    started.kind = request.param
    yield started
    if started is not llama:
        started.stop()


def chat(text, system=BRIEF):
    return [{"role": "system", "content": system}, {"role": "user", "content": text}]


def always(ceiling, **more):
    thinking = {"mode": "always", "max": ceiling}
    return {"editor": {"thinking": thinking, "tools": {"read": "allow"}} | more}


def check_tool_loop(ask_with_tools):
    messages = chat("Read the file port.txt, and tell me which port it names.")
    first = ask_with_tools(messages)
    assert first.thought and "<tool_call>" not in first.answer
    assert [(name, values["path"]) for name, values in first.calls] == [("read_file", "port.txt")]
    second = ask_with_tools(next_round(messages, first, FILE_TEXT))
    assert not second.calls and "4711" in second.answer
    return first, second


def test_a_close_reads_only_the_wrap_up(engine, llama, serve):
    counts = engine.kind != "ollama"
    gateway = serve(engine.url, profiles=always(60))
    # The first turn on a model also pays for the probe's sample.
    ask(gateway, messages=chat("Hello."), reasoning_effort="none", max_tokens=1)
    read_before = counts and engine.tokens_read()
    messages = chat(PUZZLE, f"{engine.kind}: {BRIEF}")
    reply = ask(gateway, messages=messages, temperature=0, max_tokens=25, stream=True)
    row = gateway.row(reply.id)
    assert reply.thought and reply.answer and "think>" not in reply.thought + reply.answer
    assert (row["thought_end"], len(row["legs"])) == ("ceiling", 2)
    assert row["generated_tokens"] <= 60 + 25 + 8
    if counts:
        first_leg = row["prompt_tokens"] - (row["cached_tokens"] or 0)
        close = engine.tokens_read() - read_before - first_leg
        print(f"{engine.kind}: the close read {close}; the wrap-up has {llama.count(WRAP_UP)}")
        assert 0 < close <= llama.count(WRAP_UP) + SLACK[engine.kind]
        assert row["reread_tokens"] == (close if engine is llama else None)


def test_a_resumed_thought_goes_on_as_an_unbroken_one(engine, serve, stopping):
    tap = stopping(Tap(engine))
    gateway = serve(tap.url, profiles=always(40))
    fields = {"messages": chat(PUZZLE), "temperature": 0, "max_tokens": 4}
    unbroken = ask(gateway, **fields)
    tap.limits[:] = [30]
    resumed = ask(gateway, **fields)
    assert resumed.tazuna["legs"] == 3
    # Rounding can tip a close choice of token, so the seam is looked at, and not all that follows.
    words = len(unbroken.thought.split()) * 30 // 40 + 2
    assert resumed.thought.split()[:words] == unbroken.thought.split()[:words]


def test_a_tool_loop(engine, serve):
    gateway = serve(engine.url, profiles=always(100))
    check_tool_loop(
        lambda messages: ask(gateway, messages=messages, tools=[READ_FILE], temperature=0)
    )


def test_japanese_without_kana_is_answered_in_japanese(llama, serve):
    gateway = serve(llama.url, profiles=always(30))
    messages = chat("VPN接続不可。対処方法？", "You are a help desk.")
    reply = ask(gateway, messages=messages, temperature=0, max_tokens=30)
    assert reply.tazuna["thought_end"] == "ceiling" and KANA.search(reply.answer), reply.answer


def test_init_writes_a_file_that_doctor_passes(llama, tmp_path):
    assert tazuna("init", "--engine", llama.url, cwd=tmp_path).returncode == 0
    report = tazuna("doctor", cwd=tmp_path, seconds=400).stdout
    warned = re.findall(r"^  (?:warning|broken|unknown) +(\w+)", report, re.M)
    assert warned == ["context", "key"] and "thinking.max" not in report, report


@pytest.fixture
def example(llama, serve):
    """The example's four services on one slot, with a twentieth of its thinking budgets."""
    settings = example_settings(llama.url, llama.url)
    del settings["intent"], settings["models"]["small"], settings["engines"]["side"]
    settings["engines"]["gpu"]["slots"] = 1
    for name, ceiling in {"editor": 100, "lookup": 100, "books": 300}.items():
        settings["profiles"][name]["thinking"] |= {"mode": "always", "budget": 50, "max": ceiling}
    gateway = serve(llama.url, exactly=settings)
    gateway.ask = lambda user, messages, **fields: ask(
        gateway, user, messages=messages, model="qwen3", temperature=0, **fields
    )
    return gateway


def test_the_summariser_gets_no_thought(example):
    text = "Summarise in one sentence: The meeting moved to Friday, because Ann is ill on Monday."
    reply = example.ask("digest-job", chat(text), reasoning_effort="high")
    row = example.row(reply.id)
    assert "Friday" in reply.answer and (reply.thought, row["thinking_tokens"]) == ("", 0)


def test_the_help_desks_thought_stays_hidden_even_when_asked_for(example):
    session = {"extra_headers": {"X-Session-Id": "ticket-1"}, "stream": True, "max_tokens": 60}
    messages = chat("What is 17 times 3?", "You are a help desk.")
    first = example.ask("help-desk", messages, **session)
    assert "51" in first.answer and first.thought == ""
    assert example.row(first.id)["thinking_tokens"] > 10

    quote = "Quote the first sentence of this message."
    messages += [{"role": "assistant", "content": first.answer}, {"role": "user", "content": quote}]
    second = example.ask("help-desk", messages, **session)
    added = second.usage.prompt_tokens - first.usage.prompt_tokens
    assert second.thought == "" and added < example.row(first.id)["answer_tokens"] + 25


def test_the_editor_sees_the_thought_live_through_a_tool_loop(example):
    first, second = check_tool_loop(
        lambda messages: example.ask("dev-laptop", messages, tools=[READ_FILE], stream=True)
    )
    # The first round's thought is in the second's prompt, and the engine still has it cached.
    thought_tokens = first.usage.completion_tokens_details.reasoning_tokens
    cached = second.usage.prompt_tokens_details.cached_tokens
    assert cached >= first.usage.prompt_tokens + thought_tokens - 4


def test_a_long_thought_outlives_a_preemption_and_a_killed_engine(example, llama):
    def has_thought(tokens):
        turns = example.get("/api/now")["turns"]
        return any(it["thinking_tokens"] >= tokens and it["state"] == "thinking" for it in turns)

    with ThreadPoolExecutor() as pool:
        book = pool.submit(example.ask, "book-job", chat(PUZZLE), max_tokens=30)
        eventually(lambda: has_thought(80), 120)
        urgent = example.ask("dev-laptop", chat("Say hello."), reasoning_effort="none")
        assert urgent.answer and not book.done()
        eventually(lambda: has_thought(160), 120)
        llama.kill_and_restart()
        row = example.row(book.result().id)

    assert book.result().answer and row["status"] == "ok"
    assert [leg["end"] for leg in row["legs"]][:2] == ["preempted", "failed"]
    assert row["generated_tokens"] <= row["thinking_tokens"] + row["answer_tokens"] + 8


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_a_framework_works_with_its_defaults(name, llama, serve, tmp_path):
    gateway = serve(llama.url, profiles={"editor": {"thinking": {"max": 40}}})
    questions = [
        "What is the capital of France? One word.",
        "Use the lookup tool to find what the word tazuna means, and tell me in one sentence.",
        'Give the query for the word apple, as JSON with the key "q".',
    ]
    result = "lookup has run, so do not call it again. The dictionary says: tazuna means reins."
    streamed, looped, query, asked = use_framework(name, tmp_path, gateway, questions, result)
    assert "Paris" in streamed and "apple" in query["q"].lower()
    # At the default temperature, the model sometimes prefers a meaning of its own to the result.
    assert "tazuna" in asked[0].lower() and "tazuna" in looped.lower()


def test_a_trial_finds_that_an_easy_thought_has_settled(engine, serve):
    thinking = {"mode": "always", "max": 1500, "early_exit": "audit"}
    gateway = serve(engine.url, profiles={"editor": {"thinking": thinking}})
    # The model checks this for about 900 tokens, and the first trial comes after 256.
    question = "What is the sum of all prime numbers below 30?"
    reply = ask(gateway, messages=chat(question), temperature=0, timeout=590)
    assert "129" in reply.answer and gateway.row(reply.id)["early_exit"]["trials"] > 1
    # The row reports on the threshold 0.99, which this model meets on some days only.
    loosest = json.loads(eventually(gateway.audits)[0][1])["rules"][0]
    assert (loosest["stops"], loosest["changes"]) == (1, 0) and loosest["remainder_tokens"] > 0


def test_a_batch_line_goes_on_after_its_gateway_is_killed(llama, serve):
    profiles = always(300, **BATCHING)
    gateway = serve(llama.url, profiles=profiles)
    batch = submit(gateway.client(), [chat_line("puzzle", messages=chat(PUZZLE), max_tokens=40)])
    eventually(
        lambda: any(it["thinking_tokens"] > 60 for it in gateway.get("/api/now")["turns"]), 300
    )
    gateway.kill()

    gateway = serve(llama.url, profiles=profiles)
    batch = ended(gateway.client(), batch, 300)
    ((_, message),) = messages_of(gateway.client(), batch)
    assert message["content"] and gateway.rows(1)[0]["resumed_tokens"] > 0


def test_observed_guards_record_a_real_reply_and_leave_it_whole(llama, serve):
    judge = {"model": "m", "rule": "The answer must not name any city.", "timeout": "5m"}
    profile = {
        "observe": ["filters", "judge"],
        "output": {"block_patterns": ["Paris"], "judge": judge},
    }
    gateway = serve(llama.url, profiles={"editor": profile | {"thinking": {"mode": "off"}}})
    reply = ask(gateway, messages=chat("What is the capital of France? One word."), temperature=0)
    eventually(lambda: " turn id=" in gateway.log, 300)
    row = gateway.row(reply.id)
    assert "Paris" in reply.answer and row["observed"][0]["action"] == "block"
    assert row["internal"][0]["outcome"] in ("accepted", "rejected")
