"""Intent decides thinking, the model and the web, with or without a small model."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from fakes import FakeEngine, Held, answering, calling
from ports import free_port
from replies import ask, recited_answer, says, tool

UNCLEAR = "Dig up what people make of it"
SEARCH = [tool("search_web")]
ON_REQUEST = {"editor": {"tools": {"network": "on_request", "other": "allow"}}}


def verdict(web):
    return answering(json.dumps({"task": "lookup", "web": web}))


@pytest.fixture
def small(stopping):
    side = stopping(FakeEngine())
    side.replies = [verdict(False)]  # for the warm-up
    return side


@pytest.fixture
def with_model(fake, serve, small):
    def start(url=None, timeout="20s", opens_web=True, profiles=ON_REQUEST):
        gateway = serve(
            fake.url,
            engines={"side": {"url": url or small.url, "slots": 1}},
            models={"small": {"engines": ["side"]}},
            intent={"model": "small", "timeout": timeout, "opens_web": opens_web},
            profiles=profiles | {"closed": {}},
        )
        gateway.logged("side is unreachable" if url else "intent model is warm")
        return gateway

    return start


def test_auto_thinks_by_the_clients_wish_else_by_the_task(fake, serve):
    gateway = serve(fake.url, profiles={"editor": {"thinking": {"mode": "auto"}}})
    ask(gateway, text="Summarise this: it rained.")
    ask(gateway, text="Prove that 2 is prime.")
    ask(gateway, text="Summarise this: it rained.", reasoning_effort="high")
    ask(gateway, text="Prove that 2 is prime.", reasoning_effort="none")
    thinks = [body["chat_template_kwargs"]["enable_thinking"] for body in fake.bodies]
    assert thinks == [False, True, True, False]
    assert gateway.rows(4)[0]["intent"] == {"task": "summarise", "web": False, "by": "rules"}


def test_auto_thinks_when_in_doubt_and_for_an_editor(fake, serve):
    gateway = serve(fake.url, profiles={"editor": {"thinking": {"mode": "auto"}}})
    editor = {"extra_headers": {"User-Agent": "opencode/1"}}
    for text, fields, thinks in (
        ("Why does this test fail?", {}, True),
        ("The second one, but backwards", {}, True),
        ("Who wrote Kokoro?", {}, False),
        ("Who wrote Kokoro?", editor, True),
        ("Translate this into French: the test fails.", editor, False),
    ):
        ask(gateway, text=text, **fields)
        assert fake.bodies[-1]["chat_template_kwargs"]["enable_thinking"] == thinks, text


def test_a_router_chooses_among_the_users_own_models(fake, serve):
    models = {
        "small": {"engines": ["gpu"]},
        "any": {"by_task": {"default": "m", "summarise": "small"}},
    }
    gateway = serve(fake.url, models=models, profiles={"strict": {"models": ["any", "m"]}})
    for user, text in (("editor", "要約して"), ("editor", "分析して"), ("strict", "要約して")):
        gateway.post(user, model="any", messages=says(text))
    assert [body["model"] for body in fake.bodies] == ["small", "tiny", "tiny"]
    assert [row["model"] for row in gateway.rows(3)] == ["small", "m", "m"]


def test_the_model_decides_only_unclear_cases_once_and_widens_nothing(fake, small, with_model):
    gateway = with_model()
    small.replies = [verdict(True)]
    attached = UNCLEAR + "\n<attachment>Private</attachment>"
    for user, text in (
        ("editor", attached),
        ("editor", attached),
        ("editor", "Do not search the web."),
        ("closed", UNCLEAR),
    ):
        ask(gateway, user, text, tools=SEARCH)
    assert ["tools" in body for body in fake.bodies] == [True, True, False, False]
    assert len(small.bodies) == 2 and "Private" not in json.dumps(small.bodies[1])
    assert small.bodies[1]["response_format"]["type"] == "json_schema"
    assert [row["intent"]["by"] for row in gateway.rows(4)] == ["model", "model", "rules", "rules"]


def test_the_models_verdict_opens_the_web_only_under_opens_web(small, with_model):
    offering = {"tools": {"network": "on_request", "offer_web": True}}
    gateway = with_model(opens_web=False, profiles=ON_REQUEST | {"offering": offering})
    small.replies = [verdict(True)]
    closed, offered = (
        ask(gateway, it, "Sniff out the buzz on it", tools=SEARCH) for it in ("editor", "offering")
    )
    assert closed.tazuna["withheld_tools"] == offered.tazuna["withheld_tools"] == ["search_web"]
    assert (closed.answer, "Shall I look it up?" in offered.answer) == ("Hi", True)
    assert [row["intent"]["by"] for row in gateway.rows(2)] == ["rules", "model"]


def test_the_log_and_the_ledger_say_when_the_model_opened_the_web(small, with_model):
    gateway = with_model()
    small.replies = [verdict(True)]
    assert gateway.row(ask(gateway, text=UNCLEAR, tools=SEARCH).id)["intent"]["web_by"] == "model"
    gateway.logged("network tools were granted.*the intent model")


@pytest.mark.parametrize("fault", ["late", "unparsable", "down", "busy"])
def test_without_a_verdict_the_turn_goes_on_closed(fake, small, with_model, fault):
    url = f"http://127.0.0.1:{free_port()}" if fault == "down" else None
    gateway = with_model(url, "100ms" if fault == "late" else "20s")
    held = Held()
    small.replies = [answering("Yes!")] * 3 if fault == "unparsable" else [held]
    with gateway.open(model="small" if fault == "busy" else "unknown"):
        assert fault != "busy" or held.started.wait(20)
        reply = ask(gateway, text=UNCLEAR, tools=SEARCH)
    assert (reply.answer, reply.tazuna["withheld_tools"]) == ("Hi", ["search_web"])
    assert gateway.row(reply.id)["intent"]["by"] == fault
    assert ("late_verdicts=1" in gateway.log) == (fault == "late")


def test_a_missing_verdict_holds_for_the_whole_tool_loop(fake, small, with_model):
    gateway = with_model()
    small.replies = [*[answering("Yes!")] * 3, verdict(True)]
    fake.replies = [calling("lookup")]
    tools = [*SEARCH, tool("lookup")]
    first = json.loads(gateway.post(messages=says(UNCLEAR), tools=tools).text)
    assert ask(gateway, text=UNCLEAR, tools=tools).tazuna["withheld_tools"] == []

    message = first["choices"][0]["message"]
    result = {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "x"}
    later = ask(gateway, messages=[*says(UNCLEAR), message, result], tools=tools)
    assert later.tazuna["withheld_tools"] == ["search_web"]


def test_a_client_that_leaves_cancels_the_question(fake, small, with_model):
    gateway = with_model()
    small.replies = [held := Held()]
    with gateway.open(messages=says(UNCLEAR), tools=SEARCH):
        assert held.started.wait(20)
    assert held.hung_up.wait(20)
    assert (gateway.rows(1)[0]["status"], fake.bodies) == ("cancelled", [])


def test_intent_answer_and_judge_share_one_slot(fake, serve):
    def by_role(call):
        schema = json.dumps(call.body.get("response_format"))
        judgement = answering('{"accept":true,"reason":""}')
        call.stream(
            *judgement
            if "accept" in schema
            else verdict(True)
            if "web" in schema
            else answering("Hi")
        )

    fake.replies = [by_role] * 99
    strict = {"limits": {"concurrent": 1}, "output": {"judge": {"model": "m", "rule": "Be kind."}}}
    gateway = serve(
        fake.url,
        engine={"slots": 1},
        intent={"model": "m", "timeout": "20s", "opens_web": True},
        profiles={"editor": ON_REQUEST["editor"] | strict},
    )
    gateway.logged("intent model is warm")
    first = gateway.row(ask(gateway, text=UNCLEAR, tools=SEARCH).id)
    assert [call["outcome"] for call in first["internal"]] == ["answered", "accepted"]
    with ThreadPoolExecutor(6) as pool:
        replies = pool.map(lambda n: ask(gateway, text=f"{UNCLEAR} {n}", tools=SEARCH), range(12))
        assert [reply.answer for reply in replies] == ["Hi"] * 12


@pytest.mark.parametrize("kind", ["llama.cpp", "ollama"])
def test_a_real_engine_takes_the_question_and_its_schema(kind, recite, serve):
    r = recite(kind, context=16384)
    intent = {"model": "m", "timeout": "60s", "opens_web": True}
    gateway = serve(r.tap.url, intent=intent, profiles=ON_REQUEST)
    gateway.logged("intent model (is warm|could not)")
    reply = ask(gateway, text=UNCLEAR, tools=SEARCH)
    assert reply.answer == recited_answer(4)
    # The reciter's choices under a grammar mean nothing, and it may spend its tokens on blanks.
    assert gateway.row(reply.id)["intent"]["by"] in ("model", "unparsable")


def test_a_message_is_not_read_where_its_intent_could_change_nothing(fake, serve):
    profiles = {
        "summariser": {"thinking": {"mode": "off"}},
        "fixed": {"thinking": {"learn": False}},
    }
    gateway = serve(fake.url, profiles=profiles)
    rows = [gateway.row(ask(gateway, it, "Summarise this.").id) for it in (*profiles, "editor")]
    assert [it["intent"]["task"] for it in rows] == ["unread", "unread", "summarise"]
