"""What only some engines have: SGLang's fields, llama.cpp's router, and a model's own sampling."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from engines import Engine, make_reciter, program
from processes import eventually
from replies import ask, error_of, recited_answer


def test_a_models_defaults_fill_in_what_a_request_leaves_out(fake, serve):
    model = {
        "defaults": {"temperature": 0.7, "top_k": 20, "repetition_penalty": 1.1},
        "defaults_when_thinking": {"temperature": 0.6, "top_p": 0.95},
    }
    gateway = serve(fake.url, model=model)

    def sampling(**fields):
        assert gateway.post(**fields).status == 200
        names = ("temperature", "top_p", "top_k", "repetition_penalty")
        return [fake.bodies[-1].get(name) for name in names]

    assert sampling() == [0.6, 0.95, 20, 1.1]
    assert sampling(reasoning_effort="none") == [0.7, None, 20, 1.1]
    assert sampling(temperature=0, repeat_penalty=1) == [0, 0.95, 20, None]


def test_a_configured_switch_replaces_the_usual_one(fake, serve):
    reasoning = {"on": {"mode": "deep", "depth": 3}, "off": {"mode": "flat"}}
    gateway = serve(fake.url, model={"reasoning": reasoning})
    gateway.post()
    gateway.post(reasoning_effort="none", chat_template_kwargs={"mode": "deep", "depth": 9})
    assert [body["chat_template_kwargs"] for body in fake.bodies] == list(reasoning.values())


def test_sglang_gets_a_priority_and_each_users_salt(recite, serve):
    r = recite("sglang")
    profiles = {"editor": {"priority": "interactive"}, "job": {"priority": "batch"}}
    gateway = serve(r.tap.url, profiles=profiles)
    for user in profiles:
        ask(gateway, user, r.text)
    first, second = re.findall(r"request priority=(\w+) salt=(\w+)", r.tap.engine.log)[-2:]
    assert int(first[0]) > int(second[0]) + 10
    assert first[1] != second[1] and "None" not in (first[1], second[1])


def test_sglang_is_told_to_abort_what_the_gateway_hangs_up_on(recite, serve):
    r = recite("sglang", endless=1)
    aborts_before = r.tap.engine.log.count("POST /abort_request")
    reply = ask(serve(r.tap.url, profiles={"editor": {"thinking": {"max": 20}}}), text=r.text)
    assert reply.answer == recited_answer(4)
    assert r.tap.engine.log.count("POST /abort_request") == aborts_before + 1
    eventually(lambda: f"abort rid={r.tap.bodies[0]['rid']}" in r.tap.engine.log)


class Router(Engine):
    """Serves the reciter as "one", with one slot, and as "three", with three."""

    def __init__(self, folder, variable):
        super().__init__(folder)
        model = make_reciter(folder, ["--think", "8", "--answer", "4"])
        presets = "".join(
            f"[{name}]\nmodel = {shutil.copy(model, folder / f'{name}.gguf')}\nparallel = {slots}\n"
            f"ctx-size = {slots * 1024}\nthreads = 1\n"
            for name, slots in (("one", 1), ("three", 3))
        )
        (folder / "presets.ini").write_text(presets)
        flags = ["--offline", "--models-preset", folder / "presets.ini", "--host", "127.0.0.1"]
        self.start([program(variable), *flags, "--port", self.port], {"HOME": str(folder)})


@pytest.mark.parametrize("variable", ["TAZUNA_LLAMA_SERVER", "TAZUNA_BUILT_LLAMA_SERVER"])
def test_each_model_of_a_router_has_its_own_slots(variable, stopping, serve, tmp_path):
    router = stopping(Router(tmp_path, variable))
    models = {name: {"engines": ["gpu"], "upstream": name} for name in ("three", "missing")}
    gateway = serve(router.url, model={"upstream": "one"}, models=models)
    assert "loading" not in json.dumps(router.call("/v1/models", None))
    with ThreadPoolExecutor(6) as pool:
        replies = pool.map(lambda model: ask(gateway, model=model), ["m", "three"] * 3)
        assert {reply.answer for reply in replies} == {recited_answer(4)}
    gateway.logged("is up kind=llama.cpp model=one slots=1")
    gateway.logged("is up kind=llama.cpp model=three slots=3")
    assert gateway.row(ask(gateway).id)["ceiling"] < 1024
    assert error_of(gateway.post(model="missing"))["reason"] == "unknown_upstream"

    assert gateway.admin("/api/engines/gpu/drain", {}).status == 200
    assert gateway.get("/api/now")["engines"][0]["trusted_slots"] == 0
