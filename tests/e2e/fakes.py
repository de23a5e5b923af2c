"""Servers that stand where an engine would: a fake for faults, and a tap before a real engine."""

import contextlib
import http.client
import json
import socket
import socketserver
import struct
import threading
from http.server import BaseHTTPRequestHandler

from replies import recited

GENERATING = ("/v1/chat/completions", "/v1/completions", "/api/chat", "/api/generate")
SAMPLE_QUESTION = "What is 17 times 23?"  # of the short generation in a probe


def is_sample(body):
    return any(SAMPLE_QUESTION in str(it["content"]) for it in body.get("messages", [])[-1:])


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def answering(text, thought=None):
    """A reply with this answer, a character to a chunk."""
    thinking = [chunk(reasoning=c) for c in thought or ""]
    return [*thinking, *(chunk(content=c) for c in text), chunk("stop")]


def calling(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return [chunk(tool_calls=[{"index": 0, "function": function}]), chunk("tool_calls")]


def sse(*events):
    texts = (e if isinstance(e, str) else json.dumps(e, ensure_ascii=False) for e in events)
    return "".join(f"data: {text}\n\n" for text in texts).encode()


class Call(BaseHTTPRequestHandler):
    """One request to a server, with the ways to reply to it."""

    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def setup(self):
        super().setup()
        if self.connection.family == socket.AF_INET:
            self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.requests_before = -1

    def do_GET(self):
        self.raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.body = json.loads(self.raw) if self.raw else None
        self.requests_before += 1
        try:
            self.server.owner.serve(self)
        except OSError:
            self.close_connection = True

    do_POST = do_GET

    def send_json(self, status, body):
        self.begin(status, "application/json")
        self.write(json.dumps(body).encode())
        self.end()

    def begin(self, status=200, content_type="text/event-stream"):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def write(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def end(self):
        self.write(b"")

    def stream(self, *events):
        self.begin()
        self.write(sse(*events))
        self.end()

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True
        self.rfile.close()
        self.connection.close()

    def wait_for_hang_up(self):
        with contextlib.suppress(OSError):
            self.connection.recv(1)
        self.close_connection = True


class Server:
    def __init__(self, socket_path=None, tls=None, port=0):
        kind = socketserver.ThreadingUnixStreamServer if socket_path else ReusableTcpServer
        self.server = kind(str(socket_path) if socket_path else ("127.0.0.1", port), Call)
        self.server.owner, self.server.daemon_threads = self, True
        self.server.handle_error = lambda *_: None
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.port = None if socket_path else self.server.server_address[1]
        self.url = f"unix:{socket_path}" if socket_path else f"http://127.0.0.1:{self.port}"
        self.bodies = []  # of the calls that generate
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.server.shutdown()
        self.server.server_close()


class ReusableTcpServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    request_queue_size = 128


def plain_answer(call):
    call.stream(chunk(content="Hi"), chunk("stop"), "[DONE]")


class FakeEngine(Server):
    """Gives each chat call the next of `replies`: a list of events, or a function of the call."""

    def __init__(self, **options):
        self.replies, self.calls = [], []
        super().__init__(**options)

    def serve(self, call):
        if call.path.endswith("/v1/models"):
            call.send_json(200, {"data": [{"id": "tiny", "owned_by": "fake"}]})
            return
        if call.body is None:
            call.send_json(404, {})
            return
        self.calls.append((call.path, call.headers, call.raw))
        self.bodies.append(call.body)
        reply = self.replies.pop(0) if self.replies else plain_answer
        reply(call) if callable(reply) else call.stream(*reply)


class Held:
    """A reply that sends its first events, and then waits: for a hang-up, or to reset."""

    def __init__(self, *first, then="wait"):
        self.first, self.then = first, then
        self.started, self.release, self.hung_up = (threading.Event() for _ in range(3))

    def __call__(self, call):
        if self.first:
            call.begin()
            call.write(sse(*self.first))
        self.started.set()
        if self.then == "reset":
            self.release.wait(20)
            call.reset()
        else:
            call.wait_for_hang_up()
            self.hung_up.set()


def read_until(connection, marker):
    data = b""
    while marker not in data[-len(marker) - 65536 :]:
        more = connection.recv(65536)
        assert more, data[-500:]
        data += more
    return data


class FakeReciter(Server):
    """Speaks as llama.cpp does, and recites ten words of thought and ten of answer.

    Each call takes the next of `faults`, a kind and the number of words before it. A question of
    the form [id, faults] brings its own. The question "poison" breaks every running call.
    """

    QUICK_FAULTS = ("reset", "clean-end", "error-frame", "abort", "5xx")
    FAULTS = (*QUICK_FAULTS, "stall")
    faults_by_question = {}

    def __init__(self):
        self.faults, self.open_calls, self.gate, self.dead = [], [], threading.Event(), False
        self.gate.set()  # While it is clear, calls wait after their first word.
        super().__init__()

    def serve(self, call):
        if self.dead:
            call.reset()
        elif call.path == "/v1/models":
            call.send_json(200, {"data": [{"id": "tiny", "owned_by": "llamacpp"}]})
        elif call.path == "/props":
            call.send_json(200, {"total_slots": 4})
        elif call.path == "/apply-template":
            call.send_json(200, {"prompt": self.render(call.body)})
        elif call.body is None:
            call.send_json(404, {})
        elif is_sample(call.body):
            call.stream(chunk(reasoning="So"), chunk("length"), "[DONE]")
        elif call.body["messages"][0]["content"] == "poison":
            self.bodies.append(call.body)
            for victim in [*self.open_calls, call]:
                with contextlib.suppress(OSError):
                    victim.connection.shutdown(socket.SHUT_RDWR)
        else:
            self.bodies.append(call.body)
            self.recite(call)

    @staticmethod
    def render(body):
        messages, goes_on = body["messages"], body.get("continue_final_message")
        whole = messages[:-1] if goes_on else messages
        prompt = "".join(f"{json.dumps(it)}\n" for it in whole) + "model:"
        if not goes_on:
            thinks = body.get("chat_template_kwargs", {}).get("enable_thinking", True)
            return prompt + ("" if thinks else "<think></think>")
        prompt += "<think>" + messages[-1]["reasoning_content"]
        return prompt + (f"</think>{messages[-1]['content']}" if goes_on == "content" else "")

    def next_fault(self, question):
        faults = self.faults
        if question.startswith("["):
            faults = self.faults_by_question.setdefault(question, json.loads(question)[1])
        return faults.pop(0) if faults else (None, None)

    def recite(self, call):
        messages = call.body["messages"]
        prefill = messages[-1].get("reasoning_content", "") + messages[-1]["content"]
        words = [chunk(reasoning=f" {word}") for word in recited("th", 10).split()]
        words += [chunk(content=f" {word}") for word in recited("an", 10).split()]
        done = len(prefill.split()) if len(messages) > 1 else 0
        fault, after = self.next_fault(messages[0]["content"])
        events = [
            word | {"usage": {"prompt_tokens": 7 + done, "completion_tokens": count + 1}}
            for count, word in enumerate(words[done:][:after])
        ]
        if fault == "5xx":
            call.send_json(500, {"error": {"message": "boom"}})
            return
        call.begin()
        if not self.gate.is_set():
            self.open_calls.append(call)
            call.write(sse(events.pop(0)))
            self.gate.wait(30)
        endings = {
            None: [chunk("stop"), "[DONE]"],
            "error-frame": [{"error": {"message": "boom", "code": 500}}, "[DONE]"],
            "abort": [chunk("abort"), "[DONE]"],
        }
        self.dead = fault == "die"
        call.write(b": hello\n\n" + sse(*events, *endings.get(fault, [])))
        if fault in ("reset", "die"):
            call.close_connection = True
        elif fault == "stall":
            call.wait_for_hang_up()
        else:
            call.end()


class Tap(Server):
    """Passes calls on to a real engine. `limits` become the engine's own limit on the next ones."""

    def __init__(self, engine):
        self.engine, self.limits, self.stalls = engine, [], 0
        self.on_chunk = lambda _: None
        super().__init__()

    def serve(self, call):
        body = call.body
        if call.path not in GENERATING or "_debug_render_only" in body or is_sample(body):
            self.pass_on(call, body)
            return
        self.bodies.append(self.engine.readable(body))
        if self.stalls:
            self.stalls -= 1
            call.wait_for_hang_up()
            return
        if self.limits and "options" in body:
            body = body | {"options": body["options"] | {"num_predict": self.limits.pop(0)}}
        elif self.limits:
            body = body | {"max_tokens": self.limits.pop(0)}
        with self.engine.generating():
            self.pass_on(call, body)

    def pass_on(self, call, body):
        upstream = http.client.HTTPConnection("127.0.0.1", self.engine.port)
        with contextlib.closing(upstream):
            data = body and json.dumps(body)
            upstream.request(call.command, call.path, data, {"Content-Type": "application/json"})
            response = upstream.getresponse()
            call.begin(response.status, response.getheader("Content-Type"))
            while data := response.read1():
                call.write(data)
                self.on_chunk(data)
            call.end()

    def crash_at(self, word):
        """Kills the engine once, as that word passes, and starts it again."""

        def watch(data):
            if word.encode() in data:
                self.on_chunk = lambda _: None
                self.engine.kill_and_restart()
                raise ConnectionResetError

        self.on_chunk = watch
