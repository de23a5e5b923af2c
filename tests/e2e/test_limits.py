"""What each user may use."""

from fakes import Held, chunk, read_until
from replies import error_of


def limited(**limits):
    return {"editor": {"limits": limits}, "other": {"limits": limits}}


def allowance(response, unit):
    return [response.getheader(f"x-ratelimit-{what}-{unit}") for what in ("limit", "remaining")]


def counted(count, **delta):
    return chunk(**delta) | {"usage": {"prompt_tokens": 10, "completion_tokens": count}}


def test_concurrent_turns_wait_and_every_ending_frees_its_place(fake, serve):
    waits = {"max_wait": {"normal": "300ms"}}
    gateway = serve(fake.url, profiles=limited(concurrent=2), queue=waits)
    for ended in (5, 10):
        fake.replies = list(held := (Held(), Held()))
        with gateway.open(), gateway.open():
            assert all(call.started.wait(20) for call in held)
            assert gateway.post().status == 504
            assert gateway.post(model="unknown").status == 404
            assert gateway.post("other").status == 200
        gateway.rows(ended)
    assert gateway.post().status == 200


def test_requests_per_minute_and_a_refusal_uses_none(fake, serve):
    gateway = serve(fake.url, profiles=limited(requests_per_minute=2))
    fake.replies = [lambda call: call.send_json(400, {"error": "no"})]
    assert [gateway.post(**it).status for it in ({}, {"model": "x"}, {"n": 0})] == [400, 404, 400]
    assert [allowance(gateway.post(), "requests") for _ in range(2)] == [["2", "1"], ["2", "0"]]

    refused = gateway.post(stream=True)
    assert (refused.status, error_of(refused)["reason"]) == (429, "rate_limit")
    assert 0 < int(refused.getheader("Retry-After")) <= 60
    assert gateway.rows(6)[5]["status"] == "rejected"
    assert gateway.post("other").status == 200


def test_a_shed_request_uses_no_quota(fake, serve):
    profiles = limited(requests_per_minute=2, tokens_per_day=100)
    gateway = serve(fake.url, engine={"slots": 1}, profiles=profiles, queue={"max_waiting": 0})
    gateway.logged("gpu is up")
    fake.replies = [held := Held()]
    with gateway.open("other"):
        assert held.started.wait(20)
        assert {error_of(gateway.post())["reason"] for _ in range(3)} == {"queue_full"}
    gateway.rows(4)
    served = gateway.post()
    assert (allowance(served, "requests"), allowance(served, "tokens")) == (["2", "1"], ["100"] * 2)


def test_tokens_per_day_count_cancelled_turns_and_outlive_a_restart(fake, serve):
    profiles = limited(tokens_per_day=50)
    gateway = serve(fake.url, profiles=profiles)
    fake.replies = [Held(counted(20, reasoning="Hm")), [counted(70, content="Hi"), chunk("stop")]]
    with gateway.open(stream=True) as connection:
        read_until(connection, b"Hm")
    gateway.rows(1)
    admitted = gateway.post()
    assert (admitted.status, allowance(admitted, "tokens")) == (200, ["50", "20"])

    gateway.stop()
    refused = serve(fake.url, profiles=profiles).post()
    assert (refused.status, error_of(refused)["reason"]) == (429, "token_limit")
    assert allowance(refused, "tokens") == ["50", "0"]
    assert refused.getheader("x-ratelimit-reset-tokens") == refused.getheader("Retry-After") + "s"


def test_output_that_had_to_be_thrown_away_is_still_charged(fake, serve):
    gateway = serve(fake.url, profiles=limited(tokens_per_day=1000))
    fake.replies = [[counted(100, content="{"), chunk("stop")]] * 3
    assert gateway.post(response_format={"type": "json_object"}).status == 502
    assert allowance(gateway.post(), "tokens") == ["1000", "690"]
