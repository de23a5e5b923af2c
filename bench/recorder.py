"""Stands before an engine, and can give again what that once replied."""

import contextlib
import json
import select
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REPLAY = "/replay"  # Under this prefix, only a call that is new reaches the engine.


class Recorder(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, engine_port: int) -> None:
        super().__init__(("127.0.0.1", 0), Call)
        self.engine_port = engine_port
        self.replies: dict[str, bytes] = {}
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Call(BaseHTTPRequestHandler):
    server: Recorder

    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        if self.path.startswith(f"{REPLAY}/slots"):
            self.send_error(404)  # A replayed call took no slot.
        else:
            self.forward(b"")

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        # A leg's limit depends on how long the trials before it took.
        key = json.dumps(json.loads(body) | {"max_tokens": None})
        if self.path.startswith(REPLAY) and key in self.server.replies:
            with contextlib.suppress(OSError):
                self.connection.sendall(self.server.replies[key])
        else:
            self.server.replies[key] = self.forward(body)

    def forward(self, body: bytes) -> bytes:
        """Returns the reply's bytes. A hang-up reaches the engine at once."""
        head = (
            f"{self.command} {self.path.removeprefix(REPLAY)} HTTP/1.1\r\n"
            "Host: 127.0.0.1\r\nConnection: close\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        reply = b""
        engine = socket.create_connection(("127.0.0.1", self.server.engine_port))
        with engine, contextlib.suppress(OSError):
            engine.sendall(head.encode() + body)
            while self.connection not in select.select([engine, self.connection], [], [])[0]:
                if not (more := engine.recv(65536)):
                    break
                reply += more
                self.connection.sendall(more)
        return reply
