"""The Files and Batch APIs, through the official library."""

import contextlib
import json
import sqlite3
import threading

import openai
import pytest
from batches import BATCHING, CHAT, as_file, chat_line, ended, lines_in, messages_of, submit
from fakes import FakeReciter, Held, answering, chunk
from processes import bearer, eventually, fetch, tazuna
from replies import ask, error_of, recited_answer, recited_thought


@pytest.fixture(params=["sqlite", "postgres"])
def store(request):
    if request.param == "sqlite":
        return {}
    return {"store": request.getfixturevalue("postgres").new_database()}


@pytest.fixture
def start(fake, serve):
    def gateway(profile=None, url=None, **settings):
        profiles = {"editor": BATCHING | (profile or {}), "other": BATCHING, "plain": {}}
        return serve(url or fake.url, profiles=profiles, **settings)

    return gateway


def chat_lines(count):
    return [chat_line(f"line {n}") for n in range(count)]


def rows_in(gateway, table):
    with contextlib.closing(sqlite3.connect(gateway.folder / "tazuna.db")) as store:
        return store.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_a_batch_runs_from_upload_to_results(fake, start, store):
    gateway = start({"output": {"redact": ["emails"]}}, engine={"slots": 1}, **store)
    client = gateway.client()
    lines = [*chat_lines(5), chat_line("猫", stream=True), chat_line("bad", logprobs=True)]
    fake.replies = [answering("Ask ann@example.com", thought="So")] * 6
    batch = submit(client, lines, metadata={"night": "1"})
    assert (batch.status, batch.request_counts.total) == ("in_progress", 7)

    batch = ended(client, batch)
    counts = batch.request_counts
    assert (batch.status, counts.completed, counts.failed) == ("completed", 6, 1)
    assert batch.metadata == {"night": "1"} and batch.completed_at >= batch.created_at
    results = messages_of(client, batch)
    assert [name for name, _ in results] == [it["custom_id"] for it in lines[:6]]
    assert all(it["reasoning"] == "So" and "@" not in it["content"] for _, it in results)
    (error,) = lines_in(client, batch.error_file_id)
    assert (error["custom_id"], error["response"]["status_code"]) == ("bad", 400)
    assert error["error"]["message"].startswith("logprobs")

    row = gateway.row(lines_in(client, batch.output_file_id)[0]["response"]["request_id"])
    assert (row["user"], row["priority"], row["path"]) == ("editor", "batch", CHAT)
    assert len(gateway.rows(7)) == 7
    assert client.files.content(batch.input_file_id).content == as_file(lines)


@pytest.mark.parametrize(
    ("url", "body", "kind"),
    [
        ("/v1/responses", {"input": "Hello"}, "response"),
        ("/v1/completions", {"prompt": "Hello", "max_tokens": 3}, "text_completion"),
        ("/v1/embeddings", {"input": ["a", "b"]}, "list"),
    ],
)
def test_lines_can_be_of_each_route(recite, start, url, body, kind):
    flags = ("--embeddings", "--pooling", "mean") if "embed" in url else ()
    client = start(url=recite("llama.cpp", flags=flags).tap.url).client()
    line = {"custom_id": "a", "method": "POST", "url": url, "body": {"model": "m"} | body}
    batch = ended(client, submit(client, [line], url))
    assert lines_in(client, batch.output_file_id)[0]["response"]["body"]["object"] == kind


@pytest.mark.parametrize("seconds", [None, 3600.0])
def test_a_lifetime_may_be_null_or_a_float(start, seconds):
    client = start().client()
    batch = submit(client, chat_lines(1), output_expires_after={"seconds": seconds})
    assert ended(client, batch).status == "completed"


def test_a_file_as_people_save_it_gives_the_same_results(start):
    client = start().client()
    first, second = (json.dumps(it) for it in chat_lines(2))
    for text in (f"\ufeff{first}\r\n\r\n  \r\n{second}", f"\n{first}\n\ufeff{second}\n\n\n"):
        batch = ended(client, submit(client, text.encode()))
        assert [name for name, _ in messages_of(client, batch)] == ["line 0", "line 1"]
        assert client.files.content(batch.input_file_id).content == text.encode()


def test_bad_lines_are_reported_by_number_before_any_work(fake, start, store):
    client = start(**store).client()
    good = chat_line("a")
    lines = [
        as_file([good]),
        b"\n",
        b'{"custom_id": "b", \n',
        as_file([good]),
        as_file([chat_line("c", model="gpt-4o")]),
        as_file([chat_line("d", messages="Hi")]),
        as_file([{"custom_id": "e", "url": "/v1/responses", "body": {"model": "m", "input": "x"}}]),
        '{"custom_id": "猫"}\n'.encode("shift_jis"),
        as_file([chat_line("f", n=2)]),
    ]
    batch = submit(client, b"".join(lines))
    assert (batch.status, batch.output_file_id, fake.bodies) == ("failed", None, [])
    causes = ["not valid JSON", "also on line 1", "gpt-4o", "messages", "endpoint", "UTF-8", "n:"]
    assert [it.line for it in batch.errors.data] == list(range(3, 10))
    assert all(cause in it.message for cause, it in zip(causes, batch.errors.data, strict=True))
    assert "is empty" in submit(client, b"\r\n").errors.data[0].message


def test_lines_are_read_as_slots_free_up_and_an_editor_goes_first(stopping, start):
    engine = stopping(FakeReciter())
    gateway = start({"priority": "interactive"}, engine.url, engine={"slots": 2})
    engine.gate.clear()
    client = gateway.client("other")
    batch = submit(client, chat_lines(60))
    eventually(lambda: len(engine.open_calls) == 2)
    now = gateway.get("/api/now")
    assert (now["running"], now["waiting"]) == (2, 2)

    with gateway.open(stream=True):
        eventually(lambda: engine.bodies[-1]["messages"][0]["content"] == "Hello")
    engine.gate.set()
    assert ended(client, batch).request_counts.completed == 60


def test_a_cancel_stops_the_engine_and_keeps_the_results_so_far(fake, start, store):
    gateway = start(engine={"slots": 1}, **store)
    client = gateway.client()
    fake.replies = [answering("Hi"), held := Held(chunk(reasoning="Hm"))]
    batch = submit(client, chat_lines(9))
    assert held.started.wait(20)
    eventually(lambda: client.batches.retrieve(batch.id).request_counts.completed == 1)
    with pytest.raises(openai.BadRequestError, match="cancel it"):
        client.files.delete(batch.input_file_id)

    batch = client.batches.cancel(batch.id)
    assert (batch.status, len(messages_of(client, batch))) == ("cancelled", 1)
    assert held.hung_up.wait(20)
    eventually(lambda: gateway.get("/api/now")["turns"] == [])
    assert gateway.rows(2)[1]["status"] == "cancelled"


@pytest.mark.parametrize("limit", [{"tokens_per_day": 1}, {"requests_per_minute": 2}])
def test_a_limit_that_is_used_up_makes_it_wait(start, limit):
    gateway = start({"limits": limit}, engine={"slots": 1})
    client = gateway.client()
    batch = submit(client, chat_lines(8))
    (name,) = limit
    eventually(lambda: name in (gateway.get("/api/batches")[0]["waits_for"] or ""))
    counts = client.batches.retrieve(batch.id).request_counts
    assert counts.failed == 0 and counts.completed <= 2

    del gateway.config["profiles"]["editor"]["limits"]
    assert gateway.reload()
    assert ended(client, batch).request_counts.completed == 8
    assert [it["status"] for it in gateway.rows(8)] == ["ok"] * 8


def test_it_waits_out_an_engine_that_is_down(stopping, start):
    engine = stopping(FakeReciter())
    engine.dead = True
    gateway = start(url=engine.url, retry={"wait": "100ms"})
    client = gateway.client()
    batch = submit(client, chat_lines(3))
    eventually(lambda: gateway.get("/api/batches")[0]["waits_for"])
    engine.dead = False
    assert ended(client, batch).request_counts.completed == 3


def test_it_waits_out_an_engine_that_refuses_the_gateways_key(fake, start):
    gateway = start()
    fake.replies = [lambda call: call.send_json(401, {"error": {"message": "no"}})]
    assert (
        ended(gateway.client(), submit(gateway.client(), chat_lines(2))).request_counts.completed
        == 2
    )


def test_it_waits_while_its_user_has_no_room_for_results(fake, start):
    gateway = start(engine={"slots": 1})
    client, go_on = gateway.client(), threading.Event()
    ballast = client.files.create(file=b"{}", purpose="batch")
    fake.replies = [lambda call: go_on.wait(20) and call.stream(*answering("Hi"))]
    batch = submit(client, chat_lines(8))
    with contextlib.closing(sqlite3.connect(gateway.folder / "tazuna.db")) as store, store:
        store.execute("UPDATE files SET bytes = 2 << 30 WHERE id = ?", (ballast.id,))
    eventually(lambda: "2 GiB" in (gateway.get("/api/batches")[0]["waits_for"] or ""))
    go_on.set()
    client.files.delete(ballast.id)
    assert ended(client, batch).request_counts.completed == 8


def test_it_leaves_its_user_some_of_their_rate(start):
    gateway = start({"limits": {"requests_per_minute": 10}})
    submit(gateway.client(), chat_lines(20))
    eventually(lambda: gateway.get("/api/batches")[0]["waits_for"])
    assert ask(gateway).answer == "Hi"


def test_files_and_batches_are_their_users_alone(start):
    gateway = start()
    client, other = gateway.client(), gateway.client("other")
    batch = ended(client, submit(client, chat_lines(1)))
    for call, subject in (
        (other.files.retrieve, batch.input_file_id),
        (other.files.content, batch.output_file_id),
        (other.files.delete, batch.input_file_id),
        (other.batches.retrieve, batch.id),
        (other.batches.cancel, batch.id),
    ):
        with pytest.raises(openai.NotFoundError):
            call(subject)
    with pytest.raises(openai.NotFoundError):
        other.batches.create(
            input_file_id=batch.input_file_id, endpoint=CHAT, completion_window="24h"
        )
    assert list(other.files.list()) == list(other.batches.list()) == []
    with pytest.raises(openai.PermissionDeniedError, match="add batches"):
        submit(gateway.client("plain"), chat_lines(1))
    assert fetch(gateway.port, "/v1/files").status == 401


def test_lists_have_pages(start, store):
    client = start(**store).client()
    batches = [ended(client, submit(client, chat_lines(1))) for _ in range(3)]
    assert [it.id for it in client.batches.list(limit=2)] == [it.id for it in reversed(batches)]
    files = [it.id for it in client.files.list(limit=2, order="asc")]
    assert files == [name for it in batches for name in (it.input_file_id, it.output_file_id)]
    for file in client.files.list(limit=1, purpose="batch"):
        assert file.filename == "books.jsonl" and client.files.delete(file.id).deleted
    assert {it.purpose for it in client.files.list()} == {"batch_output"}


def test_files_expire_and_go_with_forget(fake, start):
    gateway = start()
    client = gateway.client()
    brief = {"anchor": "created_at", "seconds": 1}
    client.files.create(file=as_file(chat_lines(1)), purpose="batch", expires_after=brief)
    batch = submit(client, chat_lines(1), output_expires_after=brief)
    eventually(
        lambda: (
            [it.id for it in client.files.list()] == [batch.input_file_id]
            and not list(client.batches.list())
        )
    )
    eventually(lambda: rows_in(gateway, "file_lines") == 1)

    fake.replies = [held := Held(chunk(reasoning="Hm"))]
    submit(client, chat_lines(1))
    assert held.started.wait(20)
    assert gateway.command("forget", "editor").returncode == 0
    assert held.hung_up.wait(20)
    assert [rows_in(gateway, it) for it in ("files", "file_lines", "batches", "open_lines")] == [
        0
    ] * 4


def test_a_revoked_keys_batch_stops(fake, start, store):
    gateway = start(**store)
    made = json.loads(gateway.admin("/api/keys", {"user": "other", "profile": "other"}).text)
    fake.replies = [held := Held(chunk(reasoning="Hm"))]
    batch = submit(gateway.client().with_options(api_key=made["key"]), chat_lines(1))
    assert held.started.wait(20)
    gateway.admin(f"/api/keys/{made['id']}", method="DELETE")
    batch = ended(gateway.client("other"), batch)
    assert (batch.status, batch.errors.data[0].code) == ("cancelled", "invalid_api_key")
    assert held.hung_up.wait(20)


def test_what_is_too_large_is_refused_quickly(start):
    gateway = start()
    form = bearer("editor-key") | {"Content-Type": "multipart/form-data; boundary=b"}
    unsent = fetch(gateway.port, "/v1/files", b"", form | {"Content-Length": str(300 << 20)})
    assert (unsent.status, "256 MiB" in error_of(unsent)["message"]) == (413, True)
    with pytest.raises(openai.BadRequestError, match="purpose"):
        gateway.client().files.create(file=b"{}", purpose="fine-tune")
    eventually(lambda: rows_in(gateway, "files") == 0)

    file = gateway.client().files.create(file=b"{}", purpose="batch")
    with contextlib.closing(sqlite3.connect(gateway.folder / "tazuna.db")) as store, store:
        store.execute("UPDATE files SET bytes = 2 << 30")
    with pytest.raises(openai.RateLimitError, match="2 GiB"):
        gateway.client().files.create(file=b"{}", purpose="batch")
    gateway.client().files.delete(file.id)
    assert gateway.client().files.create(file=b"{}", purpose="batch").bytes == 2
    with pytest.raises(openai.APIStatusError, match="100000 lines"):
        gateway.client().files.create(file=b"{}\n" * 100_001, purpose="batch")


def test_a_file_larger_than_a_request_comes_back_whole(start, store):
    client = start(**store).client()
    content = as_file(chat_line(f"line {n}", user="猫" * 40_000) for n in range(300))
    file = client.files.create(file=content, purpose="batch")
    assert file.bytes == len(content) > 32 << 20
    assert client.files.content(file.id).content == content


def test_the_command_submits_waits_and_prints(recite, start, tmp_path):
    gateway = start(url=recite("llama.cpp").tap.url)
    file = tmp_path / "books.jsonl"

    def run(subject):
        return tazuna("batch", subject, "--url", gateway.url, env={"TAZUNA_KEY": "editor-key"})

    file.write_bytes(as_file(chat_lines(3)))
    result = run(file)
    assert result.returncode == 0 and "#] 3 of 3" in result.stderr
    message = json.loads(result.stdout.splitlines()[2])["response"]["body"]["choices"][0]["message"]
    assert (message["reasoning"].strip(), message["content"]) == (
        recited_thought(8),
        recited_answer(4),
    )
    assert run(result.stderr.split(":")[0]).stdout == result.stdout

    file.write_bytes(as_file(chat_lines(1) * 2))
    result = run(file)
    assert result.returncode == 2 and f"{file}:2: custom_id" in result.stderr


def test_a_background_response_is_fetched_later(fake, start, store):
    gateway = start(**store)
    client, go_on = gateway.client("plain"), threading.Event()
    fake.replies = [lambda call: go_on.wait(20) and call.stream(*answering("Hi", thought="So"))]
    queued = client.responses.create(model="m", input="Hello", background=True)
    assert (queued.status, queued.background, queued.output) == ("queued", True, [])
    eventually(lambda: client.responses.retrieve(queued.id).status == "in_progress")
    with pytest.raises(openai.NotFoundError):
        gateway.client().responses.retrieve(queued.id)

    go_on.set()
    done = eventually(lambda: (it := client.responses.retrieve(queued.id)).output and it)
    assert (done.id, done.status, done.output_text) == (queued.id, "completed", "Hi")
    assert gateway.row(queued.id.removeprefix("resp_"))["priority"] == "batch"
    client.responses.create(model="m", input="More", previous_response_id=queued.id)
    assert [it["role"] for it in fake.bodies[-1]["messages"]] == ["user", "assistant", "user"]
    assert list(gateway.client().batches.list()) == []


def test_a_background_response_can_be_cancelled_or_fail(fake, start):
    client = start().client()
    fake.replies = [held := Held(chunk(reasoning="Hm"))]
    running = client.responses.create(model="m", input="Hello", background=True)
    assert held.started.wait(20)
    assert client.responses.cancel(running.id).status == "cancelled"
    assert held.hung_up.wait(20)
    assert client.responses.retrieve(running.id).status == "cancelled"

    lost = client.responses.create(
        model="m", input="x", background=True, previous_response_id="resp_0"
    )
    error = eventually(lambda: client.responses.retrieve(lost.id).error)
    assert "previous_response_id" in error.message
    with pytest.raises(openai.NotFoundError, match="model"):
        client.responses.create(model="none", input="Hello", background=True)


def test_a_background_response_keeps_its_headers_and_hides_what_its_profile_hides(fake, start):
    client = start({"tools": {"shell": "on_switch"}, "thinking": {"show": False}}).client()
    fake.replies = [answering("Hi", thought="Secret")]
    tools = [{"type": "function", "name": "bash", "parameters": {"type": "object"}}]
    switch = {"X-Tazuna-Tools": "shell"}
    queued = client.responses.create(
        model="m", input="x", tools=tools, background=True, extra_headers=switch
    )
    done = eventually(lambda: (it := client.responses.retrieve(queued.id)).output and it)
    assert "tools" in fake.bodies[0] and "Secret" not in done.model_dump_json()


@pytest.mark.parametrize("background", [False, True])
def test_a_stored_response_can_be_read_and_deleted(start, background):
    gateway = start()
    client = gateway.client()
    made = client.responses.create(model="m", input="Hello", background=background)
    assert eventually(lambda: client.responses.retrieve(made.id).output_text) == "Hi"
    with pytest.raises(openai.NotFoundError):
        gateway.client("other").responses.delete(made.id)
    client.responses.delete(made.id)
    with pytest.raises(openai.NotFoundError):
        client.responses.retrieve(made.id)
    with pytest.raises(openai.BadRequestError, match="was not found"):
        client.responses.create(model="m", input="More", previous_response_id=made.id)


def test_lines_leave_the_users_sessions_alone(fake, start):
    gateway = start()
    fake.replies = [answering("Hi", thought="So")] * 2
    ended(gateway.client(), submit(gateway.client(), chat_lines(1)))
    ask(gateway)
    gateway.stop()
    assert rows_in(gateway, "memories") == 1
