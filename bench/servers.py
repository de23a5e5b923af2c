"""Starts the servers of the proxy benchmark. A proxy has one core, and the load another."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ports import free_port

BUILD = Path(__file__).parents[1] / "build/release"
*_, LOAD_CORE, PROXY_CORE = map(str, sorted(os.sched_getaffinity(0)))

NGINX = """daemon off; worker_processes 1; pid nginx.pid; error_log stderr;
events {{ worker_connections 4096; }}
http {{
  access_log off; keepalive_requests 1000000; client_max_body_size 32m; client_body_buffer_size 4m;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
  scgi_temp_path .;
  upstream engine {{ server 127.0.0.1:{engine}; keepalive 256; keepalive_requests 1000000; }}
  server {{
    listen 127.0.0.1:{port} backlog=4096;
    location / {{
      proxy_pass http://engine; proxy_http_version 1.1; proxy_set_header Connection "";
      proxy_buffering off;
    }}
  }}
}}"""


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait(60)

    def folders(self) -> list[Path]:
        """In /proc, its own and its workers'."""
        own = Path(f"/proc/{self.process.pid}")
        children = (own / f"task/{self.process.pid}/children").read_text().split()
        return [own, *(Path(f"/proc/{it}") for it in children)]

    def cpu_us(self) -> float:
        threads = (it for folder in self.folders() for it in folder.glob("task/*/schedstat"))
        return sum(int(it.read_text().split()[0]) for it in threads) / 1000

    def memory_mb(self) -> float:
        pages = sum(int((it / "statm").read_text().split()[1]) for it in self.folders())
        return pages * os.sysconf("SC_PAGESIZE") / 2**20


def start(command: list[str | Path], port: int, folder: Path, **variables: str) -> Server:
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            ["taskset", "-c", PROXY_CORE, *command],
            cwd=folder,
            stdout=log,
            stderr=log,
            env=os.environ | variables,
        )
    deadline = time.monotonic() + 180
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return Server(process, port)
        time.sleep(0.05)
    process.kill()
    raise RuntimeError(f"{command[0]} did not start:\n{(folder / 'log').read_text()}")


def engine() -> Server:
    process = subprocess.Popen(
        ["taskset", "-c", LOAD_CORE, BUILD / "mock_engine"], stdout=subprocess.PIPE
    )
    assert process.stdout
    return Server(process, int(process.stdout.readline()))


def nginx(folder: Path, engine_port: int) -> Server:
    port = free_port()
    (folder / "nginx.conf").write_text(NGINX.format(engine=engine_port, port=port))
    return start([os.environ["NGINX"], "-p", folder, "-c", "nginx.conf"], port, folder)


def litellm(folder: Path, engine_port: int) -> Server:
    port = free_port()
    upstream = {"model": "hosted_vllm/m", "api_base": f"http://127.0.0.1:{engine_port}/v1"}
    config = {
        "model_list": [{"model_name": "m", "litellm_params": upstream}],
        "general_settings": {"master_key": "sk-bench"},
        "litellm_settings": {"telemetry": False},
    }
    (folder / "litellm.yaml").write_text(json.dumps(config))
    flags = f"--config litellm.yaml --host 127.0.0.1 --port {port} --telemetry False".split()
    # Or it would fetch its lists from the internet.
    local = dict.fromkeys(
        (
            f"LITELLM_LOCAL_{it}"
            for it in ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "BLOG_POSTS")
        ),
        "True",
    )
    return start([os.environ["LITELLM"], *flags], port, folder, **local)


def smg(folder: Path, engine_port: int) -> Server:
    """As a plain round-robin router, with no key."""
    port = free_port()
    flags = f"""launch --host 127.0.0.1 --port {port} --worker-urls http://127.0.0.1:{engine_port}
        --policy round_robin --backend vllm --disable-tokenizer-autoload --log-level warn
        --prometheus-host 127.0.0.1 --prometheus-port {free_port()}""".split()
    server = start([os.environ["SMG"], *flags], port, folder, HF_HUB_OFFLINE="1")
    # It listens before it has met the engine.
    for _ in range(600):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", "/readiness")
            if connection.getresponse().status == 200:
                return server
        time.sleep(0.1)
    server.process.kill()
    raise RuntimeError(f"SMG did not take the engine:\n{(folder / 'log').read_text()}")


def tazuna(
    folder: Path,
    engine_port: int,
    redacts: bool = False,
    store: str = "tazuna.db",
    is_limited: bool = False,
    slots: int = 10_000,
) -> Server:
    """The example's editor profile. Sessions, learning, loops, ledger, log and metrics are on."""
    port = free_port()
    tools = dict.fromkeys(("read", "write", "shell", "other"), "allow") | {"network": "on_request"}
    profile = {"priority": "interactive", "thinking": {"max": 250_000}, "tools": tools}
    output = {"output": {"redact": ["secrets", "emails", "cards"]}} if redacts else {}
    limits = (
        {"limits": {"requests_per_minute": 10**5, "tokens_per_day": 10**9}} if is_limited else {}
    )
    config = {
        "listen": f"127.0.0.1:{port}",
        "store": store,
        "admin": {"listen": "127.0.0.1:0", "key": "admin"},
        "engines": {"gpu": {"url": f"http://127.0.0.1:{engine_port}", "slots": slots}},
        "models": {"m": {"engines": ["gpu"]}},
        "profiles": {"editor": profile | output | limits | {"routes": ["chat", "batches"]}},
        "users": {"bench": {"profile": "editor", "key": "sk-bench"}},
    }
    (folder / "tazuna.yaml").write_text(json.dumps(config))
    return start([BUILD / "tazuna", "serve", "--config", "tazuna.yaml"], port, folder)
