"""Output is filtered and judged."""

import json

import pytest
from fakes import FakeEngine, Held, answering, chunk, read_until
from ports import free_port
from replies import ask, recited_answer, recited_thought

JSON_AGE = {
    "type": "json_schema",
    "json_schema": {"name": "x", "schema": {"properties": {"age": {"type": "integer"}}}},
}


def output(**rules):
    return {"editor": {"output": rules}}


def verdict(accept):
    return answering(json.dumps({"accept": accept, "reason": "rude"}))


@pytest.fixture
def judged(fake, serve, stopping):
    """A gateway, and the engine of its judge."""

    def start(url=None, **judge):
        side = stopping(FakeEngine())
        gateway = serve(
            fake.url,
            engines={"side": {"url": url or side.url}},
            models={"small": {"engines": ["side"]}},
            profiles=output(judge={"model": "small", "rule": "Be polite."} | judge),
        )
        return gateway, side

    return start


def test_redaction_holds_across_every_leg_boundary(kind, recite, serve):
    r = recite(kind)
    secrets = ["thaab thaac thaad", "anaab anaac"]
    gateway = serve(r.tap.url, profiles=output(redact_patterns=secrets))
    thought = recited_thought(8).replace(secrets[0], "[redacted]")
    answer = recited_answer(4).replace(secrets[1], "[redacted]")
    for cut in range(2, 20):
        r.tap.limits[:] = [cut]
        assert ask(gateway, text=r.text, stream=True).output[:2] == (thought, answer)
    assert gateway.rows(1)[0]["redactions"] == 2


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("phase", ["reasoning", "content"])
def test_a_blocked_match_ends_the_reply_and_stops_the_engine(fake, serve, phase, stream):
    fake.replies = [
        held := Held(*(chunk(**{phase: it}) for it in ("So ｔｏｐ", "\u200b secret", "!")))
    ]
    gateway = serve(fake.url, profiles=output(block_patterns=["top secret"]))
    reply = ask(gateway, stream=stream)
    assert (reply.thought + reply.answer, reply.finish) == ("So ", "content_filter")
    assert held.hung_up.wait(20)
    assert gateway.row(reply.id)["status"] == "blocked"


def test_thought_that_comes_after_the_answer_is_filtered_too(fake, serve):
    fake.replies = [[chunk(content="Well."), *answering("", "to ann@b.jp")]]
    reply = ask(serve(fake.url, profiles=output(redact=["emails"])), stream=True)
    assert (reply.thought, reply.answer) == ("to [redacted]", "Well.")


def test_only_what_might_match_is_held_and_a_failure_does_not_release_it(fake, serve):
    fake.replies = [held := Held(chunk(content="Key: ghp_abc"), then="reset")]
    with serve(fake.url, profiles=output(redact=["secrets"])).open(stream=True) as connection:
        seen = read_until(connection, b'"Key: "')
        held.release.set()
        assert b"ghp" not in seen + read_until(connection, b"[DONE]")


def test_json_that_breaks_its_schema_is_made_again_from_the_thought(fake, serve):
    gateway = serve(fake.url, profiles=output(redact=["emails"]))
    fake.replies = [answering('{"age":"9"}', "Hmm"), answering(r'{"to":"a\u0040b.jp"}')]
    fake.replies += [answering('{"age":9,"to":"a@b.jp"}')]
    reply = ask(gateway, response_format=JSON_AGE, stream=True)
    assert (reply.thought, reply.answer) == ("Hmm", '{"age":9,"to":"[redacted]"}')
    assert all(it in fake.bodies[1]["messages"][0]["content"] for it in ("Hmm", "$.age"))

    fake.replies = [answering('{"age":"9"}')] * 3
    failed = gateway.post(response_format=JSON_AGE)
    assert failed.status == 502 and "breaks its schema" in failed.text


def test_a_rejected_answer_is_made_again_unseen(fake, judged):
    gateway, judge = judged()
    fake.replies = [answering("Go away", "Hmm"), answering("Welcome")]
    judge.replies = [verdict(False), verdict(True)]
    reply = ask(gateway, stream=True)
    assert (reply.thought, reply.answer) == ("Hmm", "Welcome")
    assert all(it in json.dumps(judge.bodies[0]) for it in ("Be polite.", "Go away", "Hello"))
    assert all(it in json.dumps(fake.bodies[1]) for it in ("Hmm", "rude"))
    row = gateway.row(reply.id)
    assert [call["outcome"] for call in row["internal"]] == ["rejected", "accepted"]
    assert len(gateway.rows(1)) == 1


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        ([verdict(False)] * 3, "output_rejected"),
        ([answering("Fine by me")] * 3, "judge_failed"),
        ([Held()], "judge_failed"),
        (None, "judge_failed"),
    ],
    ids=["rejects", "unparsable", "late", "down"],
)
def test_an_answer_that_is_not_accepted_is_an_explicit_error(judged, replies, reason):
    gateway, judge = judged(None if replies else f"http://127.0.0.1:{free_port()}", timeout="2s")
    judge.replies = list(replies or [])
    response = gateway.post(stream=True)
    assert reason in response.text and '"Hi"' not in response.text


def test_a_client_that_leaves_cancels_its_judge(judged):
    gateway, judge = judged()
    judge.replies = [held := Held()]
    with gateway.open():
        assert held.started.wait(20)
    assert held.hung_up.wait(20)
    assert gateway.rows(1)[0]["internal"][0]["outcome"] == "cancelled"


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("cut", [{"stop": [".com"]}, {"max_tokens": 21}], ids=["stop", "limit"])
def test_a_client_cannot_cut_an_address_short_to_see_it(fake, serve, cut, stream):
    fake.replies = [answering("To first.last@example.com today")]
    gateway = serve(fake.url, profiles=output(redact=["emails"]))
    assert ask(gateway, stream=stream, **cut).answer == "To [redacted]"


def test_a_client_cannot_cut_a_thought_short_to_see_a_key(fake, serve):
    fake.replies = [answering("Hi", thought="Use AKIA" + "Q" * 16)]
    gateway = serve(fake.url, profiles=output(redact=["secrets"]))
    assert ask(gateway, extra_body={"thinking_token_budget": 23}).thought == "Use [redacted]"
