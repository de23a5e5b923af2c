"""A reply with several choices: each is a turn of its own, under the user's limits."""

import json

import pytest
from fakes import Held, answering, calling, chunk
from processes import bearer, eventually, fetch
from replies import error_of, events, recited_answer, says, tool


@pytest.mark.parametrize("stream", [False, True])
def test_each_choice_has_its_own_ceiling_and_row(recite, serve, stream):
    r = recite("llama.cpp", endless=1)
    gateway = serve(r.tap.url, profiles={"editor": {"thinking": {"max": 5}}})
    response = gateway.post(n=3, seed=7, stream=stream, stream_options={"include_usage": True})
    bodies = events(response)[:-1] if stream else [json.loads(response.text)]
    answers = [""] * 3
    for choice in (it for body in bodies for it in body["choices"]):
        answers[choice["index"]] += choice["delta" if stream else "message"].get("content", "")
    assert answers == [recited_answer(4)] * 3
    assert len({it["id"] for it in bodies}) == 1
    assert {it["seed"] for it in r.tap.bodies} == {7, 8, 9}

    rows = gateway.rows(3)
    assert [it["thought_end"] for it in rows] == ["ceiling"] * 3
    written = sum(it["thinking_tokens"] + it["answer_tokens"] for it in rows)
    usage = bodies[-1]["usage"]
    assert (usage["prompt_tokens"], usage["completion_tokens"]) == (
        rows[0]["prompt_tokens"],
        written,
    )


def test_each_choice_counts_as_a_request(fake, serve):
    gateway = serve(fake.url, profiles={"editor": {"limits": {"requests_per_minute": 2}}})
    assert error_of(gateway.post(n=3))["param"] == "n"
    assert gateway.post().status == 200
    assert error_of(gateway.post(n=2))["reason"] == "rate_limit"
    assert [gateway.post().status for _ in "ab"] == [200, 429]


def test_a_batch_of_prompts_counts_its_body_once(fake, serve):
    fake.replies = [[{"choices": [{"text": "a", "finish_reason": "stop"}]}]] * 128
    profiles = {"editor": {"routes": ["completions"]}}
    gateway = serve(fake.url, profiles=profiles, queue={"max_waiting_bytes": "16MiB"})
    body = {"model": "m", "prompt": ["word " * 4000] * 128}
    response = fetch(gateway.port, "/v1/completions", body, bearer("editor-key"))
    assert [it["index"] for it in json.loads(response.text)["choices"]] == list(range(128))


def test_choices_wait_for_the_users_limit_on_concurrency(fake, serve):
    fake.replies = [held := Held(chunk(role="assistant"), then="reset")]
    gateway = serve(fake.url, profiles={"editor": {"limits": {"concurrent": 1}}})
    with gateway.open(n=3):
        assert held.started.wait(20)
        eventually(lambda: len(gateway.get("/api/now")["turns"]) == 3)
        assert len(fake.bodies) == 1
    held.release.set()
    assert [it["status"] for it in gateway.rows(3)] == ["cancelled"] * 3


# Promise 4.
def test_no_choice_gets_a_withheld_tool(fake, serve):
    fake.replies = [calling("search_web")] * 2
    response = serve(fake.url).post(n=2, tools=[tool("search_web")])
    assert [it["message"]["content"] for it in json.loads(response.text)["choices"]] == ["Hi"] * 2
    assert not any("tools" in it for it in fake.bodies)


@pytest.mark.parametrize("stream", [False, True])
def test_one_failure_ends_all_the_choices(fake, serve, stream):
    def refuse_once_the_other_runs(call):
        held.started.wait(20)
        call.send_json(400, {"error": {"message": "no"}})

    fake.replies = [refuse_once_the_other_runs, held := Held(*answering("a")[:1])]
    response = serve(fake.url).post(n=2, stream=stream)
    assert '"reason":"invalid_request"' in response.text and held.hung_up.wait(20)


def test_too_many_choices_are_refused(fake, serve):
    assert error_of(serve(fake.url).post(n=129, messages=says("Hi")))["param"] == "n"
