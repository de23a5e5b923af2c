"""Streams for one user, a chunk every 5 ms, while another sends the heaviest requests there are.

python3 bench/neighbours.py [WORD]   only the kinds with that word in their name
"""

import asyncio
import contextlib
import json
import multiprocessing
import os
import resource
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.connection import Connection
from pathlib import Path

import servers
from heavy_requests import CHAT, KINDS, Heavy, chat
from ports import free_port

NOTHING, HEADS = "nothing", "12,000 unfinished headers, with no key"


class HeavyEngine(BaseHTTPRequestHandler):
    """Passes for llama.cpp, and gives every turn the same reply."""

    stream = b""

    def log_message(self, *_: object) -> None:
        pass

    def reply(self, body: bytes) -> None:
        with contextlib.suppress(OSError):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + body)

    def do_GET(self) -> None:
        self.reply(b'{"data":[{"id":"heavy","owned_by":"llamacpp"}]}')

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/v1/embeddings":
            self.reply(b'{"data":[{"embedding":[' + b"0.12345678," * ((60 << 20) // 11) + b"0]}]}")
        elif self.path == "/apply-template":
            prompt = "".join(it for it in ("ProbeThought", "ProbeAnswer") if it.encode() in body)
            self.reply(json.dumps({"prompt": prompt}).encode())
        else:
            self.reply(self.stream)


def head_of(user: str, heavy: Heavy) -> bytes:
    return (
        f"POST {heavy.path} HTTP/1.1\r\nAuthorization: Bearer {user}\r\nConnection: close\r\n"
        f"{heavy.headers}Content-Length: {len(heavy.body)}\r\n\r\n"
    ).encode()


async def send_all(port: int, heavy: Heavy) -> str:
    """Sends all copies at once, and returns how many got each status."""
    loop = asyncio.get_running_loop()

    async def send(connection: socket.socket) -> str:
        connection.setblocking(False)
        await loop.sock_connect(connection, ("127.0.0.1", port))
        with contextlib.suppress(OSError):  # It may be refused before all of it is sent.
            await loop.sock_sendall(connection, head_of("heavy", heavy))
            await loop.sock_sendall(connection, heavy.body)
        status = (await loop.sock_recv(connection, 12))[9:].decode()
        while heavy.reads and await loop.sock_recv(connection, 1 << 20):
            pass
        return status

    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(socket.socket()) for _ in range(heavy.copies)]
        counts = Counter(await asyncio.gather(*map(send, connections)))
    return ", ".join(f"{count} x {status}" for status, count in sorted(counts.items()))


def send_heads(port: int) -> str:
    with contextlib.ExitStack() as stack:
        for _ in range(12_000):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            with contextlib.suppress(OSError):
                connection.sendall(b"GET / HTTP/1.1\r\nCookie: " + b"a" * 60_000)
    return "-"


def be_the_neighbour(kind: str, pipe: Connection) -> None:
    """In a process of its own, with its engine, so that it never delays the measuring."""
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    os.sched_setaffinity(0, {int(servers.LOAD_CORE)})
    heavy = KINDS[kind]() if kind in KINDS else Heavy(b"")
    choices = [*({"delta": it} for it in heavy.deltas), {"delta": {}, "finish_reason": "stop"}]
    HeavyEngine.stream = "".join(
        f"data: {json.dumps({'choices': [it]})}\n\n" for it in choices
    ).encode()
    engine = ThreadingHTTPServer(("127.0.0.1", 0), HeavyEngine)
    threading.Thread(target=engine.serve_forever, daemon=True).start()
    pipe.send(engine.server_port)
    port = pipe.recv()
    if kind == NOTHING:
        time.sleep(3)
        pipe.send("-")
    else:
        pipe.send(send_heads(port) if kind == HEADS else asyncio.run(send_all(port, heavy)))


def gateway(folder: Path, quiet_port: int, heavy_port: int) -> servers.Server:
    port = free_port()
    ports = {"quiet": quiet_port, "heavy": heavy_port}
    profile = {
        "routes": ["chat", "embeddings"],
        "thinking": {"max": 250_000},
        "session": {"keep_history": True},
        "tools": {"other": "allow"},
        "output": {"redact": ["secrets", "emails", "cards"]},
    }
    config = {
        "listen": f"127.0.0.1:{port}",
        "engines": {name: {"url": f"http://127.0.0.1:{it}"} for name, it in ports.items()},
        "models": {name: {"engines": [name]} for name in ports},
        "profiles": {"quiet": {"thinking": {"max": 250_000}}, "heavy": profile},
        "users": {name: {"profile": name, "key": name} for name in ports},
    }
    (folder / "tazuna.yaml").write_text(json.dumps(config))
    return servers.start([servers.BUILD / "tazuna", "serve"], port, folder)


def measure(kind: str, quiet_port: int) -> None:
    pipe, other_end = multiprocessing.Pipe()
    neighbour = multiprocessing.Process(target=be_the_neighbour, args=(kind, other_end))
    neighbour.start()
    with (
        tempfile.TemporaryDirectory() as folder,
        gateway(Path(folder), quiet_port, pipe.recv()) as it,
    ):
        endless = Heavy(chat("[[200000 5]]", model="quiet"), path=CHAT)
        with socket.create_connection(("127.0.0.1", it.port)) as stream:
            stream.sendall(head_of("quiet", endless) + endless.body)
            while b"reasoning" not in stream.recv(65536):
                pass
            pipe.send(it.port)
            longest, last = 0.0, time.monotonic()
            while not pipe.poll() and neighbour.is_alive():
                if not stream.recv(65536):
                    raise RuntimeError("the bystander's stream ended")
                longest, last = max(longest, time.monotonic() - last), time.monotonic()
        status = (it.folders()[0] / "status").read_text()
        peak_mb = int(status.split("VmHWM:")[1].split()[0]) // 1024
        print(f"{kind:<46}{longest * 1000:>8.0f}{peak_mb:>10}   {pipe.recv()}", flush=True)
        neighbour.join()


def main() -> None:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    print(f"{'beside':<46}{'gap, ms':>8}{'peak, MB':>10}   statuses")
    with servers.engine() as quiet:
        for kind in (NOTHING, *KINDS, HEADS):
            if "".join(sys.argv[1:2]) in kind:
                measure(kind, quiet.port)


if __name__ == "__main__":
    main()
