import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from dialects import Chat, Messages, OllamaChat, Responses
from engines import SCRIPTED, VLLM_VARIABLES, LlamaCpp, Ollama, Sglang, Vllm
from fakes import FakeEngine, Tap
from family_table import family_table
from postgres import Postgres, find_programs
from processes import Gateway

pytest.register_assert_rewrite("day")

LARGE_KINDS = ("current-vllm", "sglang")  # Each takes 2 GB.
MAX_LARGE_ENGINES = 5


@pytest.fixture
def stopping():
    """Takes something that was started, and stops it after the test."""
    started = []
    yield lambda thing: started.append(thing) or thing
    for thing in reversed(started):
        thing.stop()


@pytest.fixture
def serve(tmp_path):
    gateways = []

    def start(url, **settings):
        gateways.append(Gateway(tmp_path, url, **settings))
        return gateways[-1]

    yield start
    for gateway in gateways:
        assert gateway.process.returncode == -signal.SIGKILL or gateway.stop() == 0, gateway.log
        assert "internal error" not in gateway.log


@pytest.fixture
def fake(stopping):
    return stopping(FakeEngine())


@pytest.fixture(scope="module")
def postgres():
    server = Postgres(find_programs() or pytest.skip("PostgreSQL is not installed"))
    yield server
    server.stop()


@pytest.fixture
def pair(postgres, tmp_path):
    """Starts gateways at the same moment, on a database that has no tables yet."""
    gateways, store = [], postgres.new_database()

    def start(url, **settings):
        def one(name):
            (tmp_path / name).mkdir()
            gateways.append(
                gateway := Gateway(tmp_path / name, url, **({"store": store} | settings))
            )
            return gateway

        with ThreadPoolExecutor() as pool:
            return list(pool.map(one, "ab"))

    yield start
    for gateway in gateways:
        assert gateway.process.returncode == -9 or gateway.stop() == 0, gateway.log
        assert not re.search("internal error|hunter2", gateway.log)


@pytest.fixture(scope="session")
def engines(tmp_path_factory):
    """Real engines by their arguments. They stay running for later tests."""
    running = {}

    def get(kind, script=(), flags=()):
        if (key := (kind, script, flags)) not in running:
            folder = tmp_path_factory.mktemp("engine")
            if kind == "llama.cpp":
                running[key] = LlamaCpp(folder, script, flags)
            elif kind == "ollama":
                running[key] = Ollama(folder, script, built_in="built-in" in flags)
            elif kind == "sglang":
                running[key] = Sglang(folder, flags)
            else:
                running[key] = Vllm(folder, kind, flags)
        running[key] = running.pop(key)  # The latest used comes last.
        for old in [it for it in running if it[0] in LARGE_KINDS][:-MAX_LARGE_ENGINES]:
            running.pop(old).stop()
        return running[key]

    yield get
    for engine in running.values():
        engine.stop()


@dataclass
class Recital:
    """A real engine behind a tap, and the question that makes it recite a script."""

    tap: Tap
    text: str


@pytest.fixture(params=["llama.cpp", "ollama", *SCRIPTED])
def kind(request):
    return request.param


@pytest.fixture(params=[Chat, Messages, Responses, OllamaChat])
def dialect(request):
    return request.param


@pytest.fixture(params=VLLM_VARIABLES)
def vllm_kind(request):
    return request.param


@pytest.fixture
def recite(engines, stopping):
    def start(
        kind,
        think=8,
        answer=4,
        tool=0,
        endless=0,
        context=8192,
        opens=0,
        flags=(),
        slow=0,
        template="reciter",
        settles=0,
        **vllm,
    ):
        shape = ("--context", str(context)) + ("--opens-think",) * opens
        shape += ("--template", template) * (template != "reciter")
        if kind not in SCRIPTED:
            script = ("--think", str(think), "--answer", str(answer), *shape)
            script += (
                ("--tool", "lookup") * tool + ("--endless",) * endless + ("--ffn", "16384") * slow
            )
            script += ("--settles", str(settles)) if settles else ()
            return Recital(stopping(Tap(engines(kind, script, flags))), "Hello")
        options = {"think": think, "answer": answer, "tool": tool, "endless": endless} | vllm
        options |= {"settles": settles} if settles else {}
        text = "[[" + " ".join(f"{name}={value}" for name, value in options.items()) + "]]"
        return Recital(stopping(Tap(engines(kind, flags=shape + flags))), text)

    return start


def pytest_terminal_summary(terminalreporter):
    """Prints the table of docs/measurements.md, after scripts/test --families."""
    reports = [report for group in terminalreporter.stats.values() for report in group]
    if "TAZUNA_ALL_FAMILIES" in os.environ:
        terminalreporter.write_line(family_table(reports))
