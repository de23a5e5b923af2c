"""Holds tazuna.schema.json to the loader, by what `tazuna check` says of the same files."""

import json
import os
import re

import pytest
import yaml
from jsonschema import Draft7Validator
from processes import ROOT, tazuna

SCHEMA = json.loads((ROOT / "tazuna.schema.json").read_text())
VALIDATOR = Draft7Validator(SCHEMA)
NAME = "x"  # of the one engine, model, profile and user

# What no schema can tell: how values relate, and what RE2 takes.
BEYOND_A_SCHEMA = re.compile(
    r"unknown (engine|profile|team|(other )?model)|is the same as|is (below|above) the budget"
    r"|needs `network: on_request`|is not an RE2|matches an empty text|belongs in a profile"
)


def resolved(node):
    return SCHEMA["definitions"][node["$ref"].split("/")[-1]] | node if "$ref" in node else node


def walk(node, path=()):
    node = resolved(node)
    yield path, node
    if isinstance(member := node.get("additionalProperties"), dict):
        yield from walk(member, (*path, NAME))
    for key, child in node.get("properties", {}).items():
        yield from walk(child, (*path, key))


def choices(node):
    """The words that the schema offers for a value."""
    node = resolved(node)
    return set(node.get("enum", [])).union(*map(choices, node.get("anyOf", [])))


NODES = dict(walk(SCHEMA))
SECTIONS = [path for path, node in NODES.items() if "properties" in node]
VALUES = [path for path, node in NODES.items() if "additionalProperties" not in node]
PROBES = [
    *(None, "", " ", "two words", "1_000", "unlimited", "Asia/Tokyo", 1.5, True, "off", {"a": 1}),
    *(-1, 0, 1, *(limit + over for limit in (10**5, 10**6, 10**9, 10**12) for over in (0, 1))),
    *("300ms", "5 m", "30d", "0s", "1w", "64KiB", "64KB", 2**40, 2**40 + 1),
    *("127.0.0.1:80", "[::1]:80", "*", "*.example.com", "unix:/s", "https://a.example", "ftp://a"),
    *([], [None], [[]], ["chat"], ["secrets"], ["https://a.example"]),
    *sorted(set().union(*(choices(NODES[path]) for path in VALUES))),
]


def config_with(values):
    config = {}
    for path, value in values.items():
        section = config
        for key in path[:-1]:
            section = section.setdefault(key, {})
        section[path[-1]] = value
    return config


@pytest.fixture
def check(tmp_path):
    """Gives the loader's mistakes in a configuration, by the key's path."""

    def mistakes(config):
        text = json.dumps(config)
        (tmp_path / "t.yaml").write_text(text)
        env = os.environ | {name: name.lower() for name in re.findall(r"\$\{(\w+)\}", text)}
        result = tazuna("check", "--config", "t.yaml", cwd=tmp_path, env=env)
        found = re.findall(r"^t\.yaml:\d+: ([\w.]+): (.*)", result.stderr, re.M)
        assert result.returncode == (2 if found else 0), result.stderr
        return {tuple(path.split(".")): problem for path, problem in found}

    return mistakes


def allowed(problem):
    return set(problem.partition("allowed: ")[2].split(", "))


def test_it_is_a_schema_and_describes_every_key():
    Draft7Validator.check_schema(SCHEMA)
    assert [p for p, node in NODES.items() if "description" not in node and p[-1] != NAME] == []


@pytest.mark.parametrize("path", SECTIONS, ids=lambda path: ".".join(path) or "top")
def test_both_know_the_same_keys_and_require_the_same(check, path):
    node, stray = NODES[path], (*path, "stray")
    mistakes = check(config_with({stray: 1}))
    assert node["additionalProperties"] is False
    assert allowed(mistakes[stray]) == set(node["properties"])
    missing = {p[-1] for p, problem in mistakes.items() if p[:-1] == path and "missing" in problem}
    may_be_inherited = {"model", "rule"} if path[-1:] == ("judge",) else set()
    assert missing - may_be_inherited == set(node.get("else", node).get("required", []))


def test_both_offer_the_same_choices(check):
    for path in VALUES:
        problem = check(config_with({path: "stray"})).get(path, "")
        offered = choices(NODES[path])
        if offered or ("allowed: " in problem and not BEYOND_A_SCHEMA.search(problem)):
            assert allowed(problem) - {"on_request"} == offered - {"on_request"}, path


@pytest.mark.parametrize("value", PROBES, ids=repr)
def test_both_refuse_the_same_values(check, value):
    # A model with by_task is read another way, so those keys get a file of their own.
    for routes in (False, True):
        paths = {path for path in VALUES if ("by_task" in path) == routes}
        config = config_with(dict.fromkeys(paths, value))
        mistakes = check(config)
        unknowable = {path for path, problem in mistakes.items() if BEYOND_A_SCHEMA.search(problem)}
        by_schema = {tuple(error.path) for error in VALIDATOR.iter_errors(config)}
        assert by_schema & paths - unknowable == mistakes.keys() & paths - unknowable


def test_any_value_may_come_from_the_environment():
    refused = {
        tuple(error.path)
        for error in VALIDATOR.iter_errors(config_with(dict.fromkeys(VALUES, "${NAME}")))
    }
    assert refused.isdisjoint(VALUES)


def test_both_accept_every_example(check):
    files = [ROOT / "tazuna.example.yaml", *ROOT.glob("packaging/**/tazuna.yaml")]
    texts = [file.read_text() for file in files]
    for page in [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")]:
        texts += re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)
    assert len(texts) > len(files)
    for config in map(yaml.safe_load, texts):
        VALIDATOR.validate(config)
        assert check(config) == {}
