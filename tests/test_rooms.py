"""Holds the includes to the order of the layers and rooms in docs/architecture.md."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src"
OUTER_LAYERS = {
    "app": ["cli", "doctor", "admin", "samples"],
    "gateway": ["api", "batch", "pipeline", "fleet", "state"],
    "io": ["net", "store", "telemetry"],
}
INNER_LAYERS = {
    "core": ["turn", "schedule", "policy", "intent", "budget", "guard", "session"],
    "formats": ["dialect", "engine", "clients", "reasoning", "config"],
    "base": ["chat", "wire", "util"],
}
ROOMS = [f"{layer}/{it}" for layer, rooms in (OUTER_LAYERS | INNER_LAYERS).items() for it in rooms]
FILES = sorted(SOURCE.rglob("*.?pp"))


def room_of(file, top=SOURCE):
    return "/".join(file.relative_to(top).parts[:2])


def test_every_folder_is_a_room():
    assert {room_of(file) for file in FILES} == set(ROOMS)


def test_the_unit_tests_mirror_the_rooms():
    tests = ROOT / "tests"
    assert {room_of(file, tests) for file in tests.rglob("*_test.cpp")} <= set(ROOMS)


def test_a_room_includes_only_from_layers_below_it_and_rooms_to_its_right():
    for file in FILES:
        for other in re.findall(r'#include "(\w+/\w+)/', file.read_text()):
            assert ROOMS.index(other) >= ROOMS.index(room_of(file)), f"{file} includes {other}/"


def test_the_inner_layers_have_no_sockets_clock_or_disk():
    outside = re.compile(r"<boost/(asio|beast)|<sqlite|<thread>|<fstream>|<unistd|_clock::now")
    for file in FILES:
        if room_of(file).split("/")[0] in INNER_LAYERS:
            assert not outside.search(file.read_text()), file


def test_turns_take_their_time_from_the_loops_clock():
    for file in FILES:
        if room_of(file) in {"gateway/pipeline", "gateway/fleet", "gateway/state"}:
            assert not re.search(r"steady_now|unix_ms_now|_clock::now", file.read_text()), file


def test_only_the_reasoning_room_spells_a_marker_or_a_switch():
    spelled = re.compile(r'^[^/\n]*"[^"\n]*(</?think>|enable_thinking)', re.MULTILINE)
    # That list of request fields has the engines' names, whatever the model.
    others = [file for file in FILES if file != SOURCE / "base/chat/fields.cpp"]
    assert {room_of(it) for it in others if spelled.search(it.read_text())} == {"formats/reasoning"}


def test_no_two_headers_define_a_type_of_one_name():
    """The linker would quietly use one's destructor for the other."""
    headers = [file.read_text() for file in FILES if file.suffix == ".hpp"]
    pattern = re.compile(r"^(?:struct|class|enum class) (\w+)[^;\n]*\{", re.MULTILINE)
    names = Counter(name for text in headers for name in pattern.findall(text))
    assert [name for name, count in names.items() if count > 1] == []


def test_beast_is_in_no_header():
    assert not [f for f in FILES if f.suffix == ".hpp" and "boost/beast" in f.read_text()]
