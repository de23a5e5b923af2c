"""A batch's cost in memory as it grows, and an editor's first token beside one."""

import contextlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import servers
from first_token import first_token_ms, tokens

SLOTS = 16
LINE_BYTES = 4000  # so that 50,000 lines are over 200 MB
LONG_THOUGHT = "[[100000 20]]"  # as the mock engine reads it
ROUNDS = 30


def write_lines(path: Path, count: int, text: str) -> None:
    body = {"model": "m", "messages": [{"role": "user", "content": text}]}
    with path.open("w") as file:
        for number in range(count):
            line = {"custom_id": str(number), "url": "/v1/chat/completions", "body": body}
            print(json.dumps(line), file=file)


@contextlib.contextmanager
def serving(engine: servers.Server) -> Iterator[tuple[servers.Server, Path]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.tazuna(Path(folder), engine.port, slots=SLOTS) as gateway,
    ):
        yield gateway, Path(folder) / "lines.jsonl"


def submit(gateway: servers.Server, file: Path) -> subprocess.Popen[bytes]:
    command = [
        f"{servers.BUILD}/tazuna",
        "batch",
        str(file),
        "--url",
        f"http://127.0.0.1:{gateway.port}",
    ]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def measure_memory(engine: servers.Server, count: int) -> None:
    with serving(engine) as (gateway, file):
        write_lines(file, count, "[[40 0]] " + "Some words. " * (LINE_BYTES // 12))
        start = time.monotonic()
        with submit(gateway, file) as client:
            results = sum(1 for _ in client.stdout or [])
        if (client.returncode, results) != (0, count):
            raise RuntimeError(f"{results} results of {count}")
        status = Path(f"/proc/{gateway.process.pid}/status").read_text()
        peak_mb = int(status.split("VmHWM:")[1].split()[0]) / 1024
        size_mb, seconds = file.stat().st_size / 1e6, time.monotonic() - start
        print(f"{count:>7} lines, {size_mb:4.0f} MB: peak memory {peak_mb:.0f} MB, {seconds:.0f} s")


def print_first_tokens(name: str, url: str) -> None:
    times = []
    for _ in range(ROUNDS):
        time.sleep(0.3)  # for the line that was preempted to run again
        times.append(first_token_ms(url, "m", "[[20 0]]"))
    print(
        f"first token {name:<28}median {statistics.median(times):5.1f} ms, worst {max(times):5.1f}"
    )


def measure_first_token(engine: servers.Server) -> None:
    with serving(engine) as (gateway, file):
        url = f"http://127.0.0.1:{gateway.port}/v1"
        with contextlib.ExitStack() as streams:
            for _ in range(SLOTS):
                stream = tokens(url, "m", LONG_THOUGHT, "batch")
                next(streams.enter_context(contextlib.closing(stream)))
            print_first_tokens("beside batch-class requests:", url)
        write_lines(file, 1000, LONG_THOUGHT)
        with submit(gateway, file) as client:
            time.sleep(2)  # for it to fill the slots
            print_first_tokens("beside a batch:", url)
            client.terminate()


def main() -> None:
    os.environ["TAZUNA_KEY"] = "sk-bench"
    with servers.engine() as engine:
        for count in (5_000, 50_000):
            measure_memory(engine, count)
        measure_first_token(engine)


if __name__ == "__main__":
    main()
