"""What a request costs in nginx, SMG, LiteLLM and Tazuna, and how Tazuna's cost grows."""

import argparse
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import bodies
import postgres
import servers
from servers import Server

Start = Callable[[Path, int], Server]
LAST_WRITES_SECONDS = 0.7  # Tazuna stores a turn's session and learning after its reply.


@dataclass
class Cost:
    cpu_us: float  # for each request
    median_us: float
    memory_mb: float  # when all connections were open
    per_second: float


def drive(server: Server, body: bytes, connections: int, requests: int, ramp_ms: int = 0) -> Cost:
    command = ["taskset", "-c", servers.LOAD_CORE, str(servers.BUILD / "drive")]
    command += [f"http://127.0.0.1:{server.port}", *map(str, (connections, requests, ramp_ms))]
    before, start = server.cpu_us(), time.monotonic()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as driver:
        assert driver.stdin and driver.stdout
        driver.stdin.write(body)
        driver.stdin.close()
        driver.stdout.readline()
        memory = server.memory_mb()
        median = float(driver.stdout.read())
    count, seconds = connections * requests, time.monotonic() - start
    time.sleep(LAST_WRITES_SECONDS)
    return Cost((server.cpu_us() - before) / count, median, memory, count / seconds)


@contextmanager
def running(start: Start, engine: Server) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, start(Path(folder), engine.port) as server:
        drive(server, bodies.small(), 1, 20)
        drive(server, bodies.agent(200_000), 1, 5)
        yield server


def one_round(proxy: Server, engine: Server, is_slow: bool) -> dict[str, float]:
    """LiteLLM gets a share of the load, since one core cannot carry all of it."""
    share = 20 if is_slow else 1
    direct = drive(engine, bodies.small(), 1, 2000).median_us
    alone = drive(proxy, bodies.small(), 1, 2000 // share)
    small, large = bodies.small(), bodies.agent(200_000)
    paced = drive(proxy, bodies.small(200, 20), 10 if is_slow else 100, 1, 200)
    return {
        "CPU per 1 KB request, 1 connection, µs": alone.cpu_us,
        "CPU per 1 KB request, 16 connections, µs": drive(proxy, small, 16, 500 // share).cpu_us,
        "CPU per 200 KB request, 1 connection, µs": drive(proxy, large, 1, 600 // share).cpu_us,
        "CPU per 200 KB request, 4 connections, µs": drive(proxy, large, 4, 400 // share).cpu_us,
        "CPU per chunk, 100 streams, µs": paced.cpu_us / 200,
        "Added median latency, µs": alone.median_us - direct,
    }


def compare(engine: Server, starts: dict[str, Start], rounds: int) -> None:
    figures: dict[str, dict[str, list[float]]] = {}
    with ExitStack() as stack:
        proxies = {name: stack.enter_context(running(it, engine)) for name, it in starts.items()}
        for _ in range(rounds):
            for name, proxy in proxies.items():
                for what, value in one_round(proxy, engine, name == "LiteLLM").items():
                    figures.setdefault(what, {}).setdefault(name, []).append(value)
    for name, start in starts.items():
        with running(start, engine) as proxy:
            memory = drive(proxy, bodies.small(30, 1000), 1000, 1, 15_000).memory_mb
            figures.setdefault("Memory with 1,000 streams, MB", {})[name] = [memory]

    others = [name for name in starts if name != "Tazuna"]
    print("| |", " | ".join([*starts, *(f"× {name}" for name in others)]), "|")
    print("|---" * (1 + len(starts) + len(others)) + "|")
    for what, by_name in figures.items():
        cells = [f"{statistics.median(values):.0f}" for values in by_name.values()]
        for name in others:
            ratios = [a / b for a, b in zip(by_name["Tazuna"], by_name[name], strict=True)]
            cells.append(f"{statistics.median(ratios):.2g}")
        print(f"| {what} |", " | ".join(cells), "|", flush=True)


def scale(engine: Server) -> None:
    print("\n| Tazuna | Small | Ten times that | Ratio |\n|---|---|---|---|")

    def row(what: str, small: float, large: float) -> None:
        print(f"| {what} | {small:.0f} | {large:.0f} | {large / small:.1f} |", flush=True)

    with running(servers.tazuna, engine) as proxy:
        idle = proxy.memory_mb()
        # Each stream takes two descriptors.
        tenth = min(1000, (resource.getrlimit(resource.RLIMIT_NOFILE)[0] - 100) // 20)
        few, many = (drive(proxy, bodies.small(20, 1000), n, 1, 8000) for n in (tenth, 10 * tenth))
        row(
            f"{tenth:,} streams at 1 token/s: CPU, ms",
            few.cpu_us * tenth / 1000,
            many.cpu_us * tenth / 100,
        )
        row("the same: memory over idle, MB", few.memory_mb - idle, many.memory_mb - idle)
        sizes = (drive(proxy, bodies.agent(size), 1, 200) for size in (200_000, 2_000_000))
        row("a 200 KB request: CPU, µs", *(it.cpu_us for it in sizes))
    for what, redacts in (("a 20,000-token thought: CPU, ms", False), ("with redaction", True)):
        with running(partial(servers.tazuna, redacts=redacts), engine) as proxy:
            row(
                what,
                *(drive(proxy, bodies.small(n), 1, 5).cpu_us / 1000 for n in (20_000, 200_000)),
            )


def shared_store(engine: Server, rounds: int) -> None:
    programs = postgres.find_programs()
    assert programs, "PostgreSQL is not installed"
    print("\n| Profile | SQLite, µs | PostgreSQL, µs | Added, µs | Turns a second on PostgreSQL |")
    print("|---" * 5 + "|")
    with ExitStack() as stack:
        server = postgres.Postgres(programs)
        stack.callback(server.stop)
        for what, is_limited in (("no limits", False), ("a rate and a token limit", True)):
            with ExitStack() as both:
                starts = (
                    partial(servers.tazuna, store=it, is_limited=is_limited)
                    for it in ("tazuna.db", server.new_database())
                )
                proxies = [both.enter_context(running(it, engine)) for it in starts]
                times = [
                    [drive(it, bodies.small(), 1, 200).median_us for it in proxies]
                    for _ in range(rounds)
                ]
                most = drive(proxies[1], bodies.small(), 20, 200).per_second
            alone, shared = map(statistics.median, zip(*times, strict=True))
            cells = (f"{it:.0f}" for it in (alone, shared, shared - alone, most))
            print(f"| {what} |", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--quick", action="store_true", help="only against nginx")
    options = parser.parse_args()
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    starts: dict[str, Start] = {"Tazuna": servers.tazuna, "nginx": servers.nginx}
    if not options.quick:
        starts |= {"SMG": servers.smg, "LiteLLM": servers.litellm}
    with servers.engine() as engine:
        compare(engine, starts, options.rounds)
        if not options.quick:
            scale(engine)
            shared_store(engine, options.rounds)


if __name__ == "__main__":
    main()
