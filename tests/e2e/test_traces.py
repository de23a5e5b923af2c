"""Spans, as OpenTelemetry's own package decodes them."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from fakes import FakeReciter, Held, answering
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status
from ports import free_port
from processes import eventually
from replies import ask

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


class Collector(ThreadingHTTPServer):
    """Takes OTLP over HTTP. While `awake` is clear, it keeps each sender waiting."""

    daemon_threads = True

    class Export(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def log_message(self, *_):
            pass

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.server.posts.append((self.path, self.headers, body))
            self.server.awake.wait(30)
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Export)
        self.url, self.posts = f"http://127.0.0.1:{self.server_port}", []
        self.awake = threading.Event()
        self.awake.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        pass

    def stop(self):
        self.awake.set()
        self.shutdown()

    def spans(self):
        exports = [ExportTraceServiceRequest.FromString(body) for *_, body in self.posts]
        sources = [source for export in exports for source in export.resource_spans]
        assert all(attributes(it.resource)["service.name"] == "tazuna" for it in sources)
        return [span for it in sources for scope in it.scope_spans for span in scope.spans]

    def turns(self):
        return [it for it in self.spans() if it.kind == Span.SPAN_KIND_SERVER]


def plain(value):
    found = getattr(value, value.WhichOneof("value"))
    return [plain(it) for it in found.values] if hasattr(found, "values") else found


def attributes(holder):
    return {it.key: plain(it.value) for it in holder.attributes}


@pytest.fixture
def collector(stopping):
    return stopping(Collector())


def test_a_turn_is_a_span_with_its_waits_and_legs_as_children(collector, serve, stopping):
    engine = stopping(FakeReciter())
    engine.faults = [("reset", 4)]
    tracing = {"url": f"{collector.url}/v1/traces", "headers": {"X-Key": "${COLLECTOR_KEY}"}}
    gateway = serve(engine.url, tracing=tracing, env={"COLLECTOR_KEY": "two words"})
    reply = ask(
        gateway, text="A private question", extra_headers={"traceparent": f"00-{TRACE}-{PARENT}-01"}
    )

    (turn,) = eventually(collector.turns)
    assert (turn.name, turn.trace_id.hex(), turn.parent_span_id.hex()) == ("chat m", TRACE, PARENT)
    assert (
        attributes(turn).items()
        >= {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": "m",
            "gen_ai.response.id": reply.id,
            "gen_ai.response.finish_reasons": ["stop"],
            "gen_ai.usage.input_tokens": reply.tokens[0],
            "gen_ai.usage.output_tokens": reply.tokens[1],
            "user.name": "editor",
        }.items()
    )

    row = gateway.row(reply.id)
    children = [it for it in collector.spans() if it.parent_span_id == turn.span_id]
    waits = [f"wait {it['cause']}" for it in row["waits"]]
    assert waits and [it.name for it in children] == [*waits, "leg gpu", "leg gpu"]
    assert [it.status.code for it in (turn, *children[-2:])] == [0, Status.STATUS_CODE_ERROR, 0]
    assert len({it.span_id for it in children}) == len(children)
    for child in children:
        assert child.trace_id == turn.trace_id
        assert turn.start_time_unix_nano <= child.start_time_unix_nano
        assert child.end_time_unix_nano <= turn.end_time_unix_nano

    path, headers, body = collector.posts[0]
    assert (path, headers["Content-Type"], headers["X-Key"]) == (
        "/v1/traces",
        "application/x-protobuf",
        "two words",
    )
    assert not any(text in body for text in (b"private", b"thaa", b"anaa", b"editor-key"))


def test_each_choice_and_each_refusal_is_a_span_and_the_engine_gets_it_as_parent(
    collector, fake, serve
):
    gateway = serve(fake.url, tracing={"url": collector.url})
    fake.replies = [answering("Hi")] * 2
    gateway.post(n=2)
    gateway.post(model="a private name")
    assert gateway.stop() == 0  # The last batch goes at the exit.

    *choices, refused = collector.turns()
    parents = {f"00-{it.trace_id.hex()}-{it.span_id.hex()}-01" for it in choices}
    assert len(parents) == 2 and parents == {headers["traceparent"] for _, headers, _ in fake.calls}
    assert (refused.name, attributes(refused)["error.type"]) == ("chat", "model_not_found")
    assert not refused.parent_span_id and b"private" not in collector.posts[-1][2]


def test_turns_go_on_while_the_collector_keeps_the_gateway_waiting(collector, fake, serve):
    collector.awake.clear()
    gateway = serve(fake.url, tracing={"url": collector.url})
    gateway.post()
    eventually(lambda: collector.posts)
    assert [gateway.post().status for _ in range(20)] == [200] * 20
    assert len(collector.posts) == 1
    collector.awake.set()
    eventually(lambda: len(collector.turns()) == 21)

    collector.awake.clear()
    gateway.post()
    assert gateway.stop() == 0


def test_a_dead_collector_is_logged_once_and_counted_until_a_reload_names_another(
    collector, fake, serve
):
    gateway = serve(fake.url, tracing={"url": f"http://127.0.0.1:{free_port()}"})
    for dropped in (1, 2):
        assert gateway.post().status == 200
        eventually(
            lambda n=dropped: f"tazuna_dropped_traces_total {n}" in gateway.admin("/metrics").text
        )
    assert gateway.log.count("the collector takes no spans") == 1

    gateway.config["tracing"]["url"] = collector.url
    assert gateway.reload()
    fake.replies = [held := Held()]
    with gateway.open():
        assert held.started.wait(20)
    assert attributes(eventually(collector.turns)[0])["tazuna.status"] == "cancelled"
